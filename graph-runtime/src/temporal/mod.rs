//! Runs threads on many machines, with [Temporal](https://temporal.io) as the queue and Postgres as the memory.
//!
//! A [`Worker`] runs graphs. A [`Client`] starts runs and waits for them, and
//! [`Server::on_temporal`](crate::server::Server::on_temporal) does so for HTTP callers.
//!
//! ```no_run
//! use graph_runtime::prelude::*;
//! use graph_runtime::temporal::{Client, Worker};
//!
//! #[derive(State, Clone, Default, Serialize, Deserialize)]
//! struct Job {
//!     status: String,
//! }
//!
//! fn work(_: &Job) -> Update![Job: status] {
//!     Job::update().status("finished")
//! }
//!
//! graph! { Jobs<Job> { node work; START -> work -> END; } }
//!
//! # #[tokio::main] async fn main() -> Result<()> {
//! let postgres = Postgres::connect("postgres://agent@db.example.com/agents").await?;
//! let client = Client::connect("temporal.example.com:7233", postgres).await?;
//! // On each worker:
//! Worker::new(client.clone()).graph("jobs", async |_| Ok(Jobs::new())).run().await?;
//! // Anywhere else:
//! let outcome = client.thread::<Jobs>("jobs", "job-17").invoke(Job::update()).await?;
//! # Ok(()) }
//! ```

mod audit;
mod client;
mod control;
mod detail;
mod error;
mod offer;
mod run;
mod runner;
mod sdk;
mod stored_error;
mod thread;
mod worker;
mod workflow;

pub use client::Client;
pub use error::TemporalError;
pub use run::RemoteRun;
pub use thread::RemoteThread;
pub use worker::{Host, Worker};

/// The version that [`Client::new`] takes a connection from.
#[doc(no_inline)]
pub use temporalio_client;
