//! Messages and chat models.
