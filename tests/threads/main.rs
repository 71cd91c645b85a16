//! Graphs that run on a thread.

#[macro_use]
mod database;
mod nodes;
mod spy;

mod breakpoints;
mod cancelling;
mod edits;
mod failures;
mod history;
mod listing;
mod once;
mod ownership;
mod questions;
mod streams;
mod subgraphs;

#[cfg(feature = "postgres")]
#[path = "../support/postgres.rs"]
mod postgres;
#[path = "../support/trace.rs"]
mod trace;
