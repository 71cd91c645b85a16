//! Runs graphs.

pub mod wiring;
