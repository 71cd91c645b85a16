//! The server, over real sockets.

#[macro_use]
mod site;
mod graphs;

mod commands;
mod guards;
mod limits;
mod privacy;
mod queues;
mod readers;
mod restarts;
mod runs;
mod threads;
mod users;

#[cfg(feature = "postgres")]
#[path = "../support/postgres.rs"]
mod postgres;
