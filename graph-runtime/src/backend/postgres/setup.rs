//! Changes to the tables. They are looked at first, so a role that may not change them can still use them.

use futures_util::future::BoxFuture;
use tokio_postgres::{Client, Error};

use super::pool::Work;
use super::server::Server;
use crate::backend::sql::{self, Database};
use crate::checkpoint::StorageError;

/// The number is arbitrary. Read committed lets the second look see what the lock's last holder did.
const BEGIN: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(7454127460279084151)";

#[derive(Clone, Copy)]
pub(super) enum Setup {
    Tables,
    Vectors,
}

impl Setup {
    async fn pending(self, client: &Client) -> Result<Result<Option<String>, StorageError>, Error> {
        let number = async |sql| client.query_typed_one(sql, &[]).await?.try_get::<_, i64>(0);
        Ok(match self {
            Self::Tables => {
                let exists = "SELECT count(*) FROM pg_tables
                              WHERE schemaname = current_schema() AND tablename = 'graph_schema'";
                let version = match number(exists).await? {
                    0 => 0,
                    _ => number("SELECT version FROM graph_schema").await?,
                };
                sql::migrations(&Server::DIALECT, version)
            }
            Self::Vectors => {
                let exists = "SELECT count(*) FROM pg_attribute
                              WHERE attrelid = 'graph_items'::regclass AND attname = 'vectors'";
                Ok((number(exists).await? == 0).then(|| include_str!("vectors.sql").into()))
            }
        })
    }
}

impl Work for Setup {
    type Output = Result<(), StorageError>;

    fn run<'a>(
        &'a self,
        client: &'a Client,
        _: bool,
    ) -> BoxFuture<'a, Result<Self::Output, Error>> {
        Box::pin(async move {
            let mut pending = self.pending(client).await?;
            if let Ok(Some(_)) = pending {
                client.batch_execute(BEGIN).await?;
                pending = self.pending(client).await?;
                let script = pending.clone().ok().flatten().unwrap_or_default();
                client.batch_execute(&(script + "COMMIT")).await?;
            }
            Ok(pending.map(drop))
        })
    }
}
