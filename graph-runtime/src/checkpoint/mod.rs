//! Where threads are kept.
