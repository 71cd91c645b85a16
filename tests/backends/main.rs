//! The checkpointers and stores, used directly.

mod agreement;
#[cfg(feature = "postgres")]
mod lost_connections;
#[cfg(feature = "postgres")]
#[path = "../support/postgres.rs"]
mod postgres;
#[cfg(feature = "postgres")]
mod postgres_setup;
#[cfg(feature = "postgres")]
mod postgres_tls;
#[cfg(feature = "postgres")]
mod proxy;
mod refusals;
#[cfg(feature = "sqlite")]
mod sqlite_faults;
#[cfg(feature = "sqlite")]
mod sqlite_files;
mod suite;
mod support;
