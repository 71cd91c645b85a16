//! The server, over real sockets.

#[macro_use]
mod site;
mod graphs;

mod approvals;
mod commands;
#[cfg(unix)]
mod crashes;
mod effects;
mod erasure;
mod fixtures;
mod guards;
#[cfg(unix)]
mod health;
mod integers;
mod key_forms;
mod limits;
#[cfg(target_os = "linux")]
mod memory;
mod message_forms;
mod message_streams;
mod mutations;
mod operators;
mod own_backend;
mod privacy;
#[cfg(unix)]
mod process;
mod queues;
mod readers;
mod replicas;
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
#[cfg(feature = "postgres")]
#[path = "../support/proxy.rs"]
mod proxy;
#[path = "../support/rounds.rs"]
mod rounds;
