//! From a [`Database`](super::Database) to the traits that its public handle implements.

/// A backend's public handle.
pub(in crate::backend) trait OnDatabase:
    crate::checkpoint::Checkpointer
{
    fn database(&self) -> &impl super::Database;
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
            use crate::store::{
                Item, Namespace, NamespaceQuery, Search, StoreBackend, StoreError, Write,
            };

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
                    crate::checkpoint::check_thread_id(thread)?;
                    self.database.claim(thread, owner, create, self.lease).await
                }

                async fn renew(
                    &self,
                    claims: &[(&str, Owner)],
                ) -> Result<Vec<Standing>, StorageError> {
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

                fn handle_id(&self) -> Option<crate::checkpoint::HandleId> {
                    Some(self.warm.id())
                }

                fn warm_threads(&self) -> Option<&WarmThreads> {
                    Some(&self.warm)
                }
            }

            #[async_trait::async_trait]
            impl StoreBackend for $handle {
                async fn get(
                    &self,
                    namespace: &Namespace,
                    key: &str,
                ) -> Result<Option<Item>, StoreError> {
                    Ok(sql::get(&*self.database, namespace, key).await?)
                }

                async fn put(&self, write: Write) -> Result<bool, StoreError> {
                    Ok(sql::put(&*self.database, write).await?)
                }

                async fn delete(
                    &self,
                    namespace: &Namespace,
                    key: &str,
                ) -> Result<bool, StoreError> {
                    Ok(sql::delete_item(&*self.database, namespace, key).await?)
                }

                async fn search(
                    &self,
                    search: &Search,
                    vector: Option<&[f32]>,
                ) -> Result<Vec<Item>, StoreError> {
                    sql::search(&*self.database, search, vector).await
                }

                async fn samples(
                    &self,
                    prefix: &Namespace,
                    _: &[f32],
                ) -> Result<Vec<Item>, StoreError> {
                    Ok(sql::samples(&*self.database, prefix).await?)
                }

                async fn similarity(
                    &self,
                    item: &Item,
                    vector: &[f32],
                ) -> Result<Option<f32>, StoreError> {
                    Ok(sql::similarity(&*self.database, item, vector).await?)
                }

                async fn namespaces(
                    &self,
                    query: &NamespaceQuery,
                ) -> Result<Vec<Namespace>, StoreError> {
                    Ok(sql::namespaces(&*self.database, query).await?)
                }
            }
        };
    };
}

pub(in crate::backend) use serve_from_database;
