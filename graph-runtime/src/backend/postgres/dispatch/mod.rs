//! The part of the run log that only Temporal's workers and their clients use.

mod frames;

pub(crate) use frames::{Batch, Notification, PollRequest};

use std::time::Duration;

use bytes::Bytes;

use super::Postgres;
use crate::backend::sql::runs::{COLUMNS, NAMED, UNFINISHED, naming, record};
use crate::backend::sql::{Database, Row, Statement};
use crate::checkpoint::StorageError;
use crate::checkpoint::runs::RunRecord;

const LAST_STEP: &str = "(SELECT coalesce(max(number), 0) FROM graph_steps
                          WHERE thread = (SELECT key FROM graph_threads WHERE id = run.thread))";
const IS_HELD: &str = "(SELECT count(*) FROM graph_threads
                        WHERE id = run.thread AND owner IS NOT NULL AND expires_at > graph_now())";
/// At the age `$1`, and then whenever the age has tripled or five minutes have passed.
const IS_DUE: &str = "graph_now() >= coalesce(audited_at + least(2 * (audited_at - created_at), 300000), created_at + $1)";

/// A run, and how it stands with the workers.
pub(crate) struct Dispatch {
    pub record: RunRecord,
    pub key: i64,
    /// Tells this run from any other that had, or will have, its name or its key. Its column is `token`.
    pub unique_id: u128,
    /// How many attempts have got to work on it. Its column is `shift`.
    pub epoch: u64,
    /// How many of those were lost since the thread's last step.
    pub losses: u64,
    /// Whether anyone has a live claim on its thread.
    pub is_held: bool,
    pub is_cancelled: bool,
    pub is_resumable: bool,
    pub last_frame: u64,
}

/// One attempt's right to act for a run, which lasts until the next attempt begins or the run ends.
#[derive(Clone, Copy)]
pub(crate) struct FencingToken {
    pub run: i64,
    pub epoch: u64,
}

/// What an attempt finds when it begins.
pub(crate) struct AttemptStart {
    pub token: FencingToken,
    pub watched: u8,
    pub is_resumable: bool,
    pub last_frame: u64,
    /// Its column is `take_backs`.
    pub retractions: Option<Bytes>,
}

fn select(condition: &str) -> String {
    format!(
        "SELECT {COLUMNS}, key, token, shift, CASE WHEN stuck_at = {LAST_STEP} THEN losses ELSE 0 END, {IS_HELD},
             is_cancelled, is_resumable, last_frame
         FROM graph_runs AS run WHERE {condition}"
    )
}

fn dispatch(row: &mut Row) -> Result<Dispatch, StorageError> {
    Ok(Dispatch {
        record: record(row)?,
        key: row.int()?,
        unique_id: row.token()?,
        epoch: row.count()?,
        losses: row.count()?,
        is_held: row.int()? != 0,
        is_cancelled: row.int()? != 0,
        is_resumable: row.int()? != 0,
        last_frame: row.count()?,
    })
}

impl Postgres {
    pub(crate) async fn dispatch(
        &self,
        thread: &str,
        id: &str,
    ) -> Result<Option<Dispatch>, StorageError> {
        self.database
            .read(naming(select(NAMED), thread, id)?)
            .await?
            .first_mut()
            .map(dispatch)
            .transpose()
    }

    /// The thread's oldest unfinished run.
    pub(crate) async fn first_in_line(
        &self,
        thread: &str,
    ) -> Result<Option<Dispatch>, StorageError> {
        let sql = select(&format!(
            "key = (SELECT min(key) FROM graph_runs WHERE thread = $1 AND {UNFINISHED})"
        ));
        self.database
            .read(Statement::new(sql, [thread.into()]))
            .await?
            .first_mut()
            .map(dispatch)
            .transpose()
    }

    /// It counts as lost until it is [handed back](Self::hand_back). `None` if the run is no longer as it was seen.
    pub(crate) async fn begin_attempt(
        &self,
        seen: &Dispatch,
    ) -> Result<Option<AttemptStart>, StorageError> {
        let sql = format!(
            "UPDATE graph_runs AS run SET shift = shift + 1, losses = $3 + 1, stuck_at = {LAST_STEP}
             WHERE key = $1 AND shift = $2 AND is_cancelled = 0 AND {UNFINISHED}
             RETURNING shift, watched, is_resumable, last_frame, take_backs"
        );
        let statement = Statement::new(
            sql,
            [seen.key.into(), seen.epoch.into(), seen.losses.into()],
        );
        let start = |row: &mut Row| {
            Ok(AttemptStart {
                token: FencingToken {
                    run: seen.key,
                    epoch: row.count()?,
                },
                watched: row.int()? as u8,
                is_resumable: row.int()? != 0,
                last_frame: row.count()?,
                retractions: row.optional(Row::bytes)?,
            })
        };
        self.database
            .write(vec![statement])
            .await?
            .first_mut()
            .map(start)
            .transpose()
    }

    pub(crate) async fn is_current(&self, token: FencingToken) -> Result<bool, StorageError> {
        let sql = format!(
            "SELECT 1 FROM graph_runs WHERE key = $1 AND shift = $2 AND is_cancelled = 0 AND {UNFINISHED}"
        );
        Ok(!self
            .database
            .read(Statement::new(sql, [token.run.into(), token.epoch.into()]))
            .await?
            .is_empty())
    }

    /// Puts the count of losses back to what it was before the attempt.
    pub(crate) async fn hand_back(
        &self,
        token: FencingToken,
        losses: u64,
    ) -> Result<(), StorageError> {
        let sql = "UPDATE graph_runs SET losses = $3 WHERE key = $1 AND shift = $2";
        let statement = Statement::new(sql, [token.run.into(), token.epoch.into(), losses.into()]);
        self.database.write(vec![statement]).await.map(drop)
    }

    /// After this no attempt can begin or claim the thread. False if the run is not unfinished.
    pub(crate) async fn mark_cancelled(
        &self,
        thread: &str,
        id: &str,
    ) -> Result<bool, StorageError> {
        let sql = format!(
            "UPDATE graph_runs SET is_cancelled = 1 WHERE {NAMED} AND {UNFINISHED} RETURNING 1"
        );
        Ok(!self
            .database
            .write(vec![naming(sql, thread, id)?])
            .await?
            .is_empty())
    }

    /// Asks the run's worker for more stream modes, and returns the run as it then stands.
    pub(crate) async fn watch(
        &self,
        thread: &str,
        id: &str,
        modes: u8,
        is_resumable: bool,
    ) -> Result<Option<Dispatch>, StorageError> {
        let sql = format!(
            "UPDATE graph_runs SET watched = watched | $3, is_resumable = is_resumable | $4
             WHERE {NAMED} AND {UNFINISHED} AND (watched | $3 <> watched OR is_resumable < $4)"
        );
        let mut update = naming(sql, thread, id)?;
        update
            .parameters
            .extend([i64::from(modes).into(), is_resumable.into()]);
        let statements = vec![update, naming(select(NAMED), thread, id)?];
        self.database
            .write(statements)
            .await?
            .first_mut()
            .map(dispatch)
            .transpose()
    }

    /// A page of the unfinished runs whose workflows are due a look: first at the age `grace`, and then less and
    /// less often.
    pub(crate) async fn due_for_audit(
        &self,
        grace: Duration,
        after_key: i64,
        limit: usize,
    ) -> Result<Vec<Dispatch>, StorageError> {
        let sql = select(&format!(
            "key IN (SELECT key FROM graph_runs WHERE {IS_DUE} AND {UNFINISHED} AND key + 0 > $2
                     ORDER BY key + 0 LIMIT $3)
             ORDER BY key"
        ));
        let parameters = [grace.into(), after_key.into(), limit.into()];
        self.database
            .read(Statement::new(sql, parameters))
            .await?
            .iter_mut()
            .map(dispatch)
            .collect()
    }

    /// False if another worker has taken the look that was due.
    pub(crate) async fn begin_audit(
        &self,
        grace: Duration,
        key: i64,
    ) -> Result<bool, StorageError> {
        let sql = format!(
            "UPDATE graph_runs SET audited_at = graph_now() WHERE {IS_DUE} AND key = $2 RETURNING 1"
        );
        Ok(!self
            .database
            .write(vec![Statement::new(sql, [grace.into(), key.into()])])
            .await?
            .is_empty())
    }

    /// Makes the run due again.
    pub(crate) async fn undo_audit(&self, key: i64) -> Result<(), StorageError> {
        let statement = Statement::new(
            "UPDATE graph_runs SET audited_at = NULL WHERE key = $1",
            [key.into()],
        );
        self.database.write(vec![statement]).await.map(drop)
    }
}
