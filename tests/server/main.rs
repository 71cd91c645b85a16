//! The server, over real sockets.

#[macro_use]
mod site;
mod graphs;

mod approvals;
mod commands;
mod effects;
mod erasure;
mod fixtures;
mod guards;
mod integers;
mod key_forms;
mod limits;
mod message_forms;
mod message_streams;
mod mutations;
mod operators;
mod privacy;
mod queues;
mod readers;
mod restarts;
mod runs;
mod serde_attributes;
mod store;
mod subgraph_streams;
mod task_results;
mod threads;
mod users;

#[path = "../support/mutate.rs"]
mod mutate;
#[cfg(feature = "postgres")]
#[path = "../support/postgres.rs"]
mod postgres;
#[path = "../support/rounds.rs"]
mod rounds;
