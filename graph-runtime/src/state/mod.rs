//! Keys, updates and reducers.
