//! Spaces out the looks that Temporal's workers take at each run's workflow.

use super::Postgres;
use crate::backend::sql::runs::{UNFINISHED, records};
use crate::backend::sql::{Database, Statement};
use crate::checkpoint::StorageError;
use crate::checkpoint::runs::RunRecord;
use std::time::Duration;

/// At the age `$1`, and then whenever the age has tripled or five minutes have passed.
const IS_DUE: &str = "graph_now() >= coalesce(audited_at + least(2 * (audited_at - created_at), 300000), created_at + $1)";

impl Postgres {
    /// A page of the unfinished runs whose workflows are due a look: first at the age `grace`, and then less and
    /// less often.
    pub(crate) async fn due_for_audit(
        &self,
        grace: Duration,
        after_key: u64,
        limit: usize,
    ) -> Result<Vec<RunRecord>, StorageError> {
        let condition = format!(
            "key IN (SELECT key FROM graph_runs WHERE {IS_DUE} AND {UNFINISHED} AND key + 0 > $2
                     ORDER BY key + 0 LIMIT $3)
             ORDER BY key"
        );
        records(
            &*self.database,
            &condition,
            [grace.into(), after_key.into(), limit.into()],
        )
        .await
    }

    /// False if another worker has taken the look that was due.
    pub(crate) async fn begin_audit(
        &self,
        grace: Duration,
        key: u64,
    ) -> Result<bool, StorageError> {
        let sql = format!(
            "UPDATE graph_runs SET audited_at = graph_now() WHERE {IS_DUE} AND key = $2 RETURNING 1"
        );
        let statement = Statement::new(sql, [grace.into(), key.into()]);
        Ok(!self.database.write(vec![statement]).await?.is_empty())
    }

    /// Makes the run due again.
    pub(crate) async fn undo_audit(&self, key: u64) -> Result<(), StorageError> {
        let statement = Statement::new(
            "UPDATE graph_runs SET audited_at = NULL WHERE key = $1",
            [key.into()],
        );
        self.database.write(vec![statement]).await.map(drop)
    }
}
