//! Threads that run on Temporal workers. `.ci/temporal.sh` and `.ci/postgres.sh` start the servers.

#![cfg(unix)]

#[macro_use]
mod cluster;
mod dev_server;
mod graphs;
mod process;
mod witness;

mod cancelling;
mod chaos;
mod errors;
mod example;
mod failover;
mod outages;
mod queueing;
mod requests;
mod runs;
mod serving;
mod sizes;
mod streaming;

#[path = "../support/postgres.rs"]
mod postgres;
#[path = "../support/proxy.rs"]
mod proxy;
#[allow(
    dead_code,
    unused_macros,
    reason = "the server's own tests use the rest"
)]
#[path = "../server/site.rs"]
mod site;
