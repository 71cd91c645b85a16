//! The run log. A run's epoch is the column `shift`, its spec `work`, its info `about`, and its events are frames.

use super::statement::damaged;
use super::{
    Cell, Database, NewThread, OnDatabase, Row, Statement, claims, events, readiness, thread_search,
};
use crate::checkpoint::runs::{
    Admission, AttemptStart, EventBatch, FencingToken, NewRun, OpenRun, RunLog, RunProgress,
    RunRecord, RunStatus, ThreadSearch, ThreadStatus, check_ending, check_run_name, scan_threads,
};
use crate::checkpoint::{Head, Metadata, Owner, StorageError, check_thread_id};
use async_trait::async_trait;
use bytes::Bytes;
use std::time::Duration;

/// Spelt as in the partial index that it selects.
pub(in crate::backend) const UNFINISHED: &str = "status IN ('pending', 'running')";

/// In the order of the variants.
const STATUSES: [(RunStatus, &str); 6] = [
    (RunStatus::Pending, "pending"),
    (RunStatus::Running, "running"),
    (RunStatus::Done, "done"),
    (RunStatus::Paused, "paused"),
    (RunStatus::Failed, "failed"),
    (RunStatus::Cancelled, "cancelled"),
];

pub(in crate::backend) fn status_name(status: RunStatus) -> &'static str {
    STATUSES[status as usize].1
}

pub(in crate::backend) fn status(row: &mut Row) -> Result<RunStatus, StorageError> {
    let name = row.text()?;
    let status = STATUSES.iter().find(|(_, known)| *known == name);
    Ok(status
        .ok_or_else(|| damaged("an unknown status of a run"))?
        .0)
}

/// These and [`last_step`] are about the row named `run`.
const IS_HELD: &str = "(held_until > graph_now() OR EXISTS (
    SELECT 1 FROM graph_threads WHERE id = run.thread AND owner IS NOT NULL AND expires_at > graph_now()))";
/// With a plain `max(key)`, the planner may walk the whole table by key.
const BEHIND: &str = "(SELECT max(other.key + 0) FROM graph_runs AS other
    WHERE other.thread = run.thread AND other.key < run.key AND other.status IN ('pending', 'running'))";

pub(in crate::backend) fn last_step<D: Database>(_: &D, thread: &str) -> String {
    let step = D::DIALECT.last_step.replace("$1", thread);
    format!("coalesce((SELECT number FROM ({step}) AS step), 0)")
}

/// Selects what [`record`] reads.
pub(in crate::backend) fn select(
    database: &impl Database,
    condition: &str,
    parameters: impl Into<Vec<Cell>>,
) -> Statement {
    let last_step = last_step(database, "run.thread");
    let sql = format!(
        "SELECT key, thread, id, token, about, status, created_at, updated_at, outcome, shift, is_cancelled, watched,
                last_frame, CASE WHEN {UNFINISHED} THEN {BEHIND} END,
                CASE WHEN {UNFINISHED} AND stuck_at = {last_step} THEN losses ELSE 0 END,
                CASE WHEN {UNFINISHED} AND {IS_HELD} THEN 1 ELSE 0 END
         FROM graph_runs AS run WHERE {condition}"
    );
    Statement::new(sql, parameters)
}

pub(in crate::backend) fn record(row: &mut Row) -> Result<RunRecord, StorageError> {
    Ok(RunRecord {
        key: row.count()?,
        thread: row.text()?,
        id: row.text()?,
        token: row.token()?,
        info: row.bytes()?,
        status: status(row)?,
        created_at: row.time()?,
        updated_at: row.time()?,
        outcome: row.optional(Row::bytes)?.unwrap_or_default(),
        epoch: row.count()?,
        is_cancelled: row.flag()?,
        watched: row.int()? as u8,
        last_event: row.count()?,
        behind: row.optional(Row::count)?,
        losses: row.count()?,
        is_held: row.flag()?,
    })
}

pub(in crate::backend) async fn records(
    database: &impl Database,
    condition: &str,
    parameters: impl Into<Vec<Cell>>,
) -> Result<Vec<RunRecord>, StorageError> {
    let rows = database.read(select(database, condition, parameters)).await;
    rows?.iter_mut().map(record).collect()
}

/// Applies `change` to the unfinished run with the key `$1`, and returns its first row.
async fn update(
    database: &impl Database,
    change: &str,
    rest: &str,
    parameters: Vec<Cell>,
) -> Result<Option<Row>, StorageError> {
    let sql =
        format!("UPDATE graph_runs AS run SET {change} WHERE key = $1 AND work IS NOT NULL {rest}");
    Ok(database
        .write(vec![Statement::new(sql, parameters)])
        .await?
        .pop())
}

#[async_trait]
impl<H: OnDatabase> RunLog for H {
    async fn admit(&self, run: &NewRun) -> Result<Admission, StorageError> {
        run.check_limits()?;
        self.database().admit(run, self.lease_duration()).await
    }

    async fn admit_and_claim(
        &self,
        run: &NewRun,
        new_thread: Option<&Metadata>,
        owner: Owner,
    ) -> Result<Option<(Admission, Option<Head>)>, StorageError> {
        run.check_limits()?;
        let thread = new_thread
            .map(|labels| NewThread::new(&run.thread, labels))
            .transpose()?;
        self.database()
            .admit_and_claim(run, thread, owner, self.lease_duration())
            .await
    }

    async fn run(&self, thread: &str, id: &str) -> Result<Option<RunRecord>, StorageError> {
        check_run_name(thread, id)?;
        Ok(records(
            self.database(),
            "thread = $1 AND id = $2",
            [thread.into(), id.into()],
        )
        .await?
        .pop())
    }

    async fn runs(
        &self,
        thread: &str,
        statuses: &[RunStatus],
        offset: usize,
        limit: usize,
    ) -> Result<Vec<RunRecord>, StorageError> {
        check_thread_id(thread)?;
        let mut condition = String::from("thread = $1");
        if !statuses.is_empty() {
            let names: Vec<_> = statuses.iter().map(|&status| status_name(status)).collect();
            condition += &format!(" AND status IN ('{}')", names.join("', '"));
            if statuses.iter().all(|status| status.is_unfinished()) {
                condition += &format!(" AND {UNFINISHED}");
            }
        }
        condition += " ORDER BY key DESC LIMIT $2 OFFSET $3";
        records(
            self.database(),
            &condition,
            [thread.into(), limit.into(), offset.into()],
        )
        .await
    }

    async fn first_in_line(&self, thread: &str) -> Result<Option<RunRecord>, StorageError> {
        check_thread_id(thread)?;
        let condition = format!(
            "key = (SELECT min(key + 0) FROM graph_runs WHERE thread = $1 AND {UNFINISHED})"
        );
        Ok(records(self.database(), &condition, [thread.into()])
            .await?
            .pop())
    }

    async fn unfinished(&self) -> Result<Vec<OpenRun>, StorageError> {
        // Ordered by the key itself, the planner would rather walk the whole table than sort.
        let sql = format!(
            "SELECT key, thread, id,
                    CASE WHEN key > min(key) OVER (PARTITION BY thread) OR {IS_HELD} THEN 0 ELSE 1 END
             FROM graph_runs AS run WHERE {UNFINISHED} ORDER BY key + 0"
        );
        let open = |row: &mut Row| {
            Ok(OpenRun {
                key: row.count()?,
                thread: row.text()?,
                id: row.text()?,
                is_free: row.flag()?,
            })
        };
        self.database()
            .read(Statement::new(sql, []))
            .await?
            .iter_mut()
            .map(open)
            .collect()
    }

    async fn spec(&self, run: u64) -> Result<Option<Bytes>, StorageError> {
        let sql = "SELECT work FROM graph_runs WHERE key = $1 AND work IS NOT NULL";
        let mut rows = self
            .database()
            .read(Statement::new(sql, [run.into()]))
            .await?;
        rows.first_mut().map(Row::bytes).transpose()
    }

    /// It need not be durable: the attempt's first commit makes it so.
    async fn begin(&self, seen: &RunRecord) -> Result<Option<AttemptStart>, StorageError> {
        let change = format!(
            "status = 'running', shift = shift + 1, losses = $3 + 1, stuck_at = {}, held_until = graph_now() + $4,
             updated_at = graph_now()",
            last_step(self.database(), "run.thread")
        );
        let rest =
            "AND shift = $2 AND is_cancelled = 0 RETURNING shift, watched, last_frame, take_backs";
        let parameters = vec![
            seen.key.into(),
            seen.epoch.into(),
            seen.losses.into(),
            self.lease_duration().into(),
        ];
        let Some(mut row) = update(self.database(), &change, rest, parameters).await? else {
            return Ok(None);
        };
        Ok(Some(AttemptStart {
            token: FencingToken {
                run: seen.key,
                epoch: row.count()?,
            },
            watched: row.int()? as u8,
            last_event: row.count()?,
            retractions: row.optional(Row::bytes)?,
        }))
    }

    async fn hand_back(&self, attempt: FencingToken, losses: u64) -> Result<(), StorageError> {
        let parameters = vec![attempt.run.into(), attempt.epoch.into(), losses.into()];
        update(
            self.database(),
            "losses = $3, held_until = 0",
            "AND shift = $2",
            parameters,
        )
        .await
        .map(drop)
    }

    async fn cancel_run(&self, run: u64) -> Result<bool, StorageError> {
        let marked = update(
            self.database(),
            "is_cancelled = 1",
            "RETURNING 1",
            vec![run.into()],
        );
        Ok(marked.await?.is_some())
    }

    async fn end(&self, run: u64, status: RunStatus, outcome: Bytes) -> Result<bool, StorageError> {
        check_ending(status, &outcome)?;
        self.database().end_run(run, status, outcome).await
    }

    async fn forget(&self, thread: &str, id: Option<&str>) -> Result<(), StorageError> {
        check_run_name(thread, id.unwrap_or_default())?;
        let mut statement = Statement::new(
            "DELETE FROM graph_runs WHERE thread = $1 AND work IS NULL",
            [thread.into()],
        );
        if let Some(id) = id {
            let id = statement.bind(id);
            statement.push(&format!(" AND id = {id}"));
        }
        self.database().shrink(statement).await.map(drop)
    }

    async fn watch(&self, run: u64, modes: u8) -> Result<(), StorageError> {
        let parameters = vec![run.into(), modes.into()];
        update(
            self.database(),
            "watched = watched | $2",
            "AND watched | $2 <> watched",
            parameters,
        )
        .await
        .map(drop)
    }

    async fn append_events(
        &self,
        attempt: FencingToken,
        batch: &EventBatch,
    ) -> Result<(), StorageError> {
        self.database().append_events(attempt, batch).await
    }

    async fn progress(&self, runs: &[u64]) -> Result<Vec<RunProgress>, StorageError> {
        events::progress(self.database(), runs).await
    }

    async fn events(&self, after: &[(u64, u64)]) -> Result<Vec<Vec<Bytes>>, StorageError> {
        events::events(self.database(), after).await
    }

    async fn expire_events(&self) -> Result<(), StorageError> {
        events::expire(self.database()).await
    }

    async fn spent_threads(&self, age: Duration) -> Result<Vec<String>, StorageError> {
        let sql = "SELECT thread FROM graph_runs
                   WHERE is_temporary = 1 AND work IS NULL AND updated_at <= graph_now() - $1";
        let mut rows = self
            .database()
            .read(Statement::new(sql, [age.into()]))
            .await?;
        rows.iter_mut().map(Row::text).collect()
    }

    async fn find_threads(
        &self,
        search: &ThreadSearch,
    ) -> Result<Vec<(String, ThreadStatus)>, StorageError> {
        match thread_search::can_decide(search) {
            true => thread_search::find(self.database(), search).await,
            false => Ok(search.page(scan_threads(self, search, search.needed()).await?)),
        }
    }

    async fn count_threads(&self, search: &ThreadSearch) -> Result<u64, StorageError> {
        match thread_search::can_decide(search) {
            true => thread_search::count(self.database(), search).await,
            false => Ok(scan_threads(self, search, usize::MAX).await?.len() as u64),
        }
    }

    async fn delete_if_free(&self, thread: &str) -> Result<bool, StorageError> {
        let is_deleted = claims::delete_if_free(self.database(), thread).await?;
        if let Some(warm) = self.warm_threads().filter(|_| is_deleted) {
            warm.take(thread);
        }
        Ok(is_deleted)
    }

    async fn check_ready(&self) -> Result<(), StorageError> {
        readiness::check(self.database()).await
    }
}
