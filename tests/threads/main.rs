//! Graphs that run on a thread.

#[macro_use]
mod database;
mod nodes;
mod spy;

mod breakpoints;
mod cancelling;
mod damage;
mod deploys;
mod edits;
mod effects;
mod failures;
#[cfg(feature = "sqlite")]
mod fixtures;
mod handles;
mod history;
#[cfg(all(unix, any(feature = "sqlite", feature = "postgres")))]
mod kills;
mod listing;
#[cfg(feature = "postgres")]
mod lost_connections;
mod migrations;
#[cfg(feature = "sqlite")]
mod mutations;
mod once;
mod ownership;
mod questions;
mod races;
mod read_back;
mod reloading;
mod sizes;
mod streams;
mod subgraphs;
mod values;

#[cfg(all(unix, feature = "sqlite"))]
#[path = "../support/full_disk.rs"]
mod full_disk;
#[cfg(feature = "postgres")]
#[path = "../support/postgres.rs"]
mod postgres;
#[cfg(feature = "postgres")]
#[path = "../support/proxy.rs"]
mod proxy;
#[path = "../support/rounds.rs"]
mod rounds;
#[path = "../support/trace.rs"]
mod trace;
