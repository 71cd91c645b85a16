//! The `graph!` macro.

mod analysis;
