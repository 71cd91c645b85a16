//! The run log. Each call is one round trip, except a `begin` that is refused.

use async_trait::async_trait;
use bytes::Bytes;

use super::statement::damaged;
use super::{Cell, Database, OnDatabase, Row, Statement};
use crate::checkpoint::runs::{
    Admission, NewRun, OpenRun, RunLog, RunRecord, RunStatus, Turn, check_ending, check_run_name,
};
use crate::checkpoint::{StorageError, check_thread_id};

pub(in crate::backend) const COLUMNS: &str =
    "id, thread, status, created_at, updated_at, about, outcome";
pub(in crate::backend) const NAMED: &str = "thread = $1 AND id = $2";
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

fn status_name(status: RunStatus) -> &'static str {
    STATUSES[status as usize].1
}

pub(in crate::backend) fn status(row: &mut Row) -> Result<RunStatus, StorageError> {
    let name = row.text()?;
    let status = STATUSES.iter().find(|(_, known)| *known == name);
    Ok(status
        .ok_or_else(|| damaged("an unknown status of a run"))?
        .0)
}

pub(in crate::backend) fn record(row: &mut Row) -> Result<RunRecord, StorageError> {
    Ok(RunRecord {
        id: row.text()?,
        thread: row.text()?,
        status: status(row)?,
        created_at: row.time()?,
        updated_at: row.time()?,
        info: row.bytes()?,
        outcome: row.optional(Row::bytes)?.unwrap_or_default(),
    })
}

/// A statement whose first two parameters name a run.
pub(in crate::backend) fn naming(
    sql: String,
    thread: &str,
    id: &str,
) -> Result<Statement, StorageError> {
    check_run_name(thread, id)?;
    Ok(Statement::new(sql, [thread.into(), id.into()]))
}

/// Of the thread with id `$1`.
fn last_step_number<D: Database>(_: &D) -> String {
    format!(
        "coalesce((SELECT number FROM ({}) AS step), 0)",
        D::DIALECT.last_step
    )
}

#[async_trait]
impl<H: OnDatabase> RunLog for H {
    async fn admit(&self, run: NewRun) -> Result<Admission, StorageError> {
        run.check_limits()?;
        let NewRun {
            id,
            thread,
            info,
            spec,
            queues,
        } = run;
        let token = uuid::Uuid::new_v4().as_u128();
        let sql = format!(
            "INSERT INTO graph_runs (thread, id, token, about, work, created_at, updated_at)
             SELECT $1, $2, $3, $4, $5, graph_now(), graph_now()
             WHERE $6 = 1 OR NOT EXISTS (SELECT 1 FROM graph_runs WHERE thread = $1 AND {UNFINISHED})
             ON CONFLICT (thread, id) DO NOTHING"
        );
        let mut insert = naming(sql, &thread, &id)?;
        insert.parameters.extend([
            token.into(),
            Cell::Bytes(info),
            Cell::Bytes(spec),
            queues.into(),
        ]);
        let select = naming(
            format!("SELECT token, {COLUMNS} FROM graph_runs WHERE {NAMED}"),
            &thread,
            &id,
        )?;
        let mut rows = self
            .database()
            .transact(&thread, vec![insert, select])
            .await?;
        let Some(row) = rows.first_mut() else {
            return Ok(Admission::Busy);
        };
        Ok(if row.token()? == token {
            Admission::New(record(row)?)
        } else {
            Admission::Known(record(row)?)
        })
    }

    async fn run(&self, thread: &str, id: &str) -> Result<Option<RunRecord>, StorageError> {
        let statement = naming(
            format!("SELECT {COLUMNS} FROM graph_runs WHERE {NAMED}"),
            thread,
            id,
        )?;
        self.database()
            .read(statement)
            .await?
            .first_mut()
            .map(record)
            .transpose()
    }

    async fn spec(&self, thread: &str, id: &str) -> Result<Option<Bytes>, StorageError> {
        let sql = format!("SELECT work FROM graph_runs WHERE {NAMED} AND work IS NOT NULL");
        self.database()
            .read(naming(sql, thread, id)?)
            .await?
            .first_mut()
            .map(Row::bytes)
            .transpose()
    }

    /// It need not be durable: the run's first commit makes it so. Sent twice it answers `Again`, which is safe.
    async fn begin(&self, thread: &str, id: &str) -> Result<Turn, StorageError> {
        let sql = format!(
            "UPDATE graph_runs SET status = 'running', attempts = attempts + 1, updated_at = graph_now()
             WHERE {NAMED} AND work IS NOT NULL
                 AND key = (SELECT min(key) FROM graph_runs WHERE thread = $1 AND {UNFINISHED})
             RETURNING attempts"
        );
        if let Some(row) = self
            .database()
            .write(vec![naming(sql, thread, id)?])
            .await?
            .first_mut()
        {
            return Ok(if row.int()? == 1 {
                Turn::First
            } else {
                Turn::Again
            });
        }
        let sql = format!("SELECT 1 FROM graph_runs WHERE {NAMED} AND work IS NOT NULL");
        let waiting = self.database().read(naming(sql, thread, id)?).await?;
        Ok(if waiting.is_empty() {
            Turn::Over
        } else {
            Turn::NotYet
        })
    }

    async fn end(
        &self,
        thread: &str,
        id: &str,
        status: RunStatus,
        outcome: Bytes,
    ) -> Result<bool, StorageError> {
        check_ending(status, &outcome)?;
        let sql = format!(
            "UPDATE graph_runs SET status = $3, outcome = $4, work = NULL, updated_at = graph_now()
             WHERE {NAMED} AND work IS NOT NULL RETURNING 1"
        );
        let mut statement = naming(sql, thread, id)?;
        statement
            .parameters
            .extend([status_name(status).into(), Cell::Bytes(outcome)]);
        self.database().change(statement).await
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
        let sql = format!(
            "SELECT {COLUMNS} FROM graph_runs WHERE {condition} ORDER BY key DESC LIMIT $2 OFFSET $3"
        );
        let statement = Statement::new(sql, [thread.into(), limit.into(), offset.into()]);
        self.database()
            .read(statement)
            .await?
            .iter_mut()
            .map(record)
            .collect()
    }

    async fn unfinished(&self) -> Result<Vec<OpenRun>, StorageError> {
        // Ordered by the key itself, the planner would rather walk the whole table than sort.
        let sql = format!(
            "SELECT id, thread, updated_at FROM graph_runs WHERE {UNFINISHED} ORDER BY key + 0"
        );
        let open = |row: &mut Row| {
            Ok(OpenRun {
                id: row.text()?,
                thread: row.text()?,
                updated_at: row.time()?,
            })
        };
        self.database()
            .read(Statement::new(sql, []))
            .await?
            .iter_mut()
            .map(open)
            .collect()
    }

    async fn count_loss(&self, thread: &str, id: &str) -> Result<Option<u64>, StorageError> {
        let step = last_step_number(self.database());
        let sql = format!(
            "UPDATE graph_runs SET losses = CASE WHEN stuck_at = {step} THEN losses + 1 ELSE 1 END, stuck_at = {step}
             WHERE {NAMED} AND {UNFINISHED} RETURNING losses"
        );
        self.database()
            .write(vec![naming(sql, thread, id)?])
            .await?
            .first_mut()
            .map(Row::count)
            .transpose()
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
        self.database()
            .transact(thread, vec![statement])
            .await
            .map(drop)
    }
}
