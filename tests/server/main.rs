//! The server, over real sockets.

#[macro_use]
mod site;
mod graphs;

mod commands;
mod guards;
mod limits;
mod mutations;
mod privacy;
mod queues;
mod readers;
mod restarts;
mod runs;
mod store;
mod threads;
mod users;

#[path = "../support/mutate.rs"]
mod mutate;
#[cfg(feature = "postgres")]
#[path = "../support/postgres.rs"]
mod postgres;
