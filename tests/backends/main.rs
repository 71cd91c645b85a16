//! The checkpointers and stores, used directly.

mod agreement;
mod embedders;
#[cfg(all(unix, feature = "sqlite"))]
#[path = "../support/full_disk.rs"]
mod full_disk;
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
#[path = "../support/proxy.rs"]
mod proxy;
mod random_calls;
mod refusals;
mod scopes;
#[cfg(feature = "postgres")]
mod shared_commits;
#[cfg(feature = "sqlite")]
mod sqlite_erasure;
#[cfg(feature = "sqlite")]
mod sqlite_faults;
#[cfg(feature = "sqlite")]
mod sqlite_files;
mod suite;
mod support;
