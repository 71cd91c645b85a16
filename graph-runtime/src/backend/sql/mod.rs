//! What SQLite and Postgres have in common: the tables, and every statement except those of a commit.
//!
//! Times are milliseconds since 1970, from the SQL function `graph_now()` that each database provides.

mod claims;
mod items;
mod labels;
mod namespace;
#[cfg(feature = "server")]
mod runs;
mod schema;
mod search;
mod statement;
mod threads;

use async_trait::async_trait;

pub(super) use claims::{claim, delete_thread, renew, request_cancel};
pub(super) use items::{Sweeper, delete_item, get, put};
pub(super) use labels::label;
pub(super) use schema::{SCHEMA_VERSION, migrations};
pub(super) use search::{namespaces, search};
pub(super) use statement::{Cell, Row, Statement};
pub(super) use threads::{head, info, status_name, steps, threads};

use crate::checkpoint::{Commit, Owner, Standing, StorageError};

/// The pieces of SQL that differ between the databases.
pub(super) struct Dialect {
    /// The type of a primary key that counts up and is never reused.
    pub(super) counter: &'static str,
    pub(super) bytes: &'static str,
    /// For each schema version, what follows the shared statements.
    pub(super) migrations: [&'static str; SCHEMA_VERSION as usize],
    /// Selects `number, bytes` of the last step of the thread with id `$1`.
    pub(super) last_step: &'static str,
    /// Selects `number, bytes` of the steps `$2` to `$3` of the thread with id `$1`, in order.
    pub(super) steps: &'static str,
    /// The function that finds one text in another.
    pub(super) position: &'static str,
    /// An item's score against the vectors in `$1`.
    pub(super) similarity: &'static str,
    /// The type of the `vectors` column.
    pub(super) vectors: &'static str,
    pub(super) encode_vectors: fn(&[Vec<f32>]) -> Cell,
}

#[async_trait]
pub(super) trait Database: Send + Sync {
    const DIALECT: Dialect;

    async fn read(&self, statement: Statement) -> Result<Vec<Row>, StorageError>;

    /// Runs statements that may be repeated and need not outlast a power cut, and returns the last one's rows.
    async fn write(&self, statements: Vec<Statement>) -> Result<Vec<Row>, StorageError>;

    /// Like `write`, but never kept waiting by a backlog of other calls for a connection.
    async fn write_urgently(&self, statement: Statement) -> Result<Vec<Row>, StorageError> {
        self.write(vec![statement]).await
    }

    /// Runs statements that may be repeated as one durable transaction, and returns the last one's rows. Such
    /// transactions on one thread take turns, and each sees all that those before it wrote.
    async fn transact(&self, thread: &str, statements: Vec<Statement>) -> Result<Vec<Row>, StorageError>;

    /// Runs a statement durably and exactly once, and tells whether it returned its one row.
    async fn change(&self, statement: Statement) -> Result<bool, StorageError>;

    async fn commit(
        &self,
        thread: &str,
        owner: Owner,
        serial: u64,
        commit: &Commit,
    ) -> Result<Standing, StorageError>;

    /// Called when an owner is gone without a release.
    fn forget(&self, _owner: Owner) {}

    /// Makes sure that `graph_items` has its `vectors` column.
    async fn prepare_vectors(&self) -> Result<(), StorageError> {
        Ok(())
    }

    fn item_sweeper(&self) -> &Sweeper;
}

/// A backend's public handle.
#[cfg(feature = "server")]
pub(super) trait OnDatabase: Send + Sync + 'static {
    fn database(&self) -> &impl Database;
}

/// Makes a handle with the fields `database`, `lease` and `warm` a checkpointer and a store.
macro_rules! serve_from_database {
    ($handle:ty) => {
        const _: () = {
            use crate::backend::sql::{self, Database};
            use crate::checkpoint::{
                Checkpointer, Claim, Commit, Head, Metadata, Owner, Record, Standing, StorageError,
                ThreadInfo, ThreadPage, ThreadQuery, WarmThreads, When,
            };
            use crate::store::{Item, Namespace, NamespaceQuery, Search, StoreBackend, StoreError, Write};

            #[cfg(feature = "server")]
            impl sql::OnDatabase for $handle {
                fn database(&self) -> &impl Database {
                    &*self.database
                }
            }

            #[async_trait::async_trait]
            impl Checkpointer for $handle {
                async fn claim(
                    &self,
                    thread: &str,
                    owner: Owner,
                    create: bool,
                ) -> Result<Claim, StorageError> {
                    sql::claim(&*self.database, thread, owner, create, self.lease).await
                }

                async fn renew(&self, claims: &[(&str, Owner)]) -> Result<Vec<Standing>, StorageError> {
                    sql::renew(&*self.database, claims, self.lease).await
                }

                async fn commit(
                    &self,
                    thread: &str,
                    owner: Owner,
                    serial: u64,
                    commit: &Commit,
                ) -> Result<Standing, StorageError> {
                    self.database.commit(thread, owner, serial, commit).await
                }

                async fn request_cancel(
                    &self,
                    thread: &str,
                    only: Option<Owner>,
                ) -> Result<Option<Owner>, StorageError> {
                    sql::request_cancel(&*self.database, thread, only).await
                }

                async fn delete(&self, thread: &str, owner: Owner) -> Result<(), StorageError> {
                    sql::delete_thread(&*self.database, thread, owner).await
                }

                async fn label(
                    &self,
                    thread: &str,
                    labels: &Metadata,
                    when: When,
                ) -> Result<Option<ThreadInfo>, StorageError> {
                    sql::label(&*self.database, thread, labels, when).await
                }

                async fn info(&self, thread: &str) -> Result<Option<ThreadInfo>, StorageError> {
                    sql::info(&*self.database, thread).await
                }

                async fn head(&self, thread: &str) -> Result<Option<Head>, StorageError> {
                    sql::head(&*self.database, thread).await
                }

                async fn steps(
                    &self,
                    thread: &str,
                    numbers: std::ops::RangeInclusive<u64>,
                ) -> Result<Vec<Record>, StorageError> {
                    sql::steps(&*self.database, thread, numbers).await
                }

                async fn threads(&self, query: &ThreadQuery) -> Result<ThreadPage, StorageError> {
                    sql::threads(&*self.database, query).await
                }

                fn lease_duration(&self) -> std::time::Duration {
                    self.lease
                }

                fn warm_threads(&self) -> Option<&WarmThreads> {
                    Some(&self.warm)
                }
            }

            #[async_trait::async_trait]
            impl StoreBackend for $handle {
                async fn get(&self, namespace: &Namespace, key: &str) -> Result<Option<Item>, StoreError> {
                    Ok(sql::get(&*self.database, namespace, key).await?)
                }

                async fn put(&self, write: Write) -> Result<bool, StoreError> {
                    Ok(sql::put(&*self.database, write).await?)
                }

                async fn delete(&self, namespace: &Namespace, key: &str) -> Result<bool, StoreError> {
                    Ok(sql::delete_item(&*self.database, namespace, key).await?)
                }

                async fn search(
                    &self,
                    search: &Search,
                    vector: Option<&[f32]>,
                ) -> Result<Vec<Item>, StoreError> {
                    sql::search(&*self.database, search, vector).await
                }

                async fn namespaces(&self, query: &NamespaceQuery) -> Result<Vec<Namespace>, StoreError> {
                    Ok(sql::namespaces(&*self.database, query).await?)
                }
            }
        };
    };
}

pub(super) use serve_from_database;
