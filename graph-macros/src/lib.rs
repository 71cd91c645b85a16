//! The macros of `graph-runtime`. Depend on that crate, which re-exports them.

#[allow(dead_code, unused_imports)]
mod graph;
