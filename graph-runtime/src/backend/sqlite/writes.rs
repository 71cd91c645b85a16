//! The writes that each run makes, besides its commits. Each is one transaction.

use super::File;
use super::writer::{Durability, Space};
use crate::backend::sql::labels::tag_statements;
use crate::backend::sql::runs::{self, UNFINISHED};
use crate::backend::sql::threads::{StoredHead, THREAD_COLUMNS, ThreadRow, head_statement};
use crate::backend::sql::{Database, NewThread, Statement};
use crate::checkpoint::runs::{Admission, EventBatch, FencingToken, NewRun, RunStatus};
use crate::checkpoint::{Claim, Owner, StorageError, ThreadInfo};
use bytes::Bytes;
use std::time::Duration;

const TAKE: &str = "
    UPDATE graph_threads SET owner = $2, expires_at = graph_now() + $3, cancel_requested = 0, last_serial = 0
    WHERE id = $1 AND (owner IS NULL OR (owner <> $2 AND expires_at <= graph_now())) AND has_content + $4 > 0";

/// `NOT EXISTS` keeps each claim on an old thread from using up a key.
const CREATE_CLAIMED: &str = "
    INSERT INTO graph_threads (id, owner, expires_at, created_at, updated_at)
    SELECT $1, $2, graph_now() + $3, graph_now(), graph_now()
    WHERE NOT EXISTS (SELECT 1 FROM graph_threads WHERE id = $1)
    ON CONFLICT (id) DO NOTHING";

const CREATE_LABELLED: &str = "
    INSERT INTO graph_threads (id, label_token, metadata, status, has_content, expires_at, created_at, updated_at)
    VALUES ($1, $2, $3, 'done', 1, 0, graph_now(), graph_now())
    ON CONFLICT (id) DO UPDATE
    SET label_token = $2, metadata = $3, status = 'done', has_content = 1, updated_at = graph_now()
    WHERE graph_threads.has_content = 0";

/// The run with the key `$1`, while its epoch is `$2`.
const IS_CURRENT: &str = "key = $1 AND shift = $2 AND work IS NOT NULL";

pub(super) async fn create_thread(
    file: &File,
    thread: NewThread<'_>,
) -> Result<Option<ThreadInfo>, StorageError> {
    let NewThread {
        id,
        text,
        tags,
        token,
        ..
    } = thread;
    let mut statements = vec![Statement::new(
        CREATE_LABELLED,
        [id.into(), token.into(), text.into()],
    )];
    statements.extend(tag_statements(id, token, &tags));
    let select =
        format!("SELECT {THREAD_COLUMNS} FROM graph_threads WHERE id = $1 AND label_token = $2");
    statements.push(Statement::new(select, [id.into(), token.into()]));
    let mut rows = file.transact(id, statements).await?;
    Ok(rows
        .first_mut()
        .map(ThreadRow::read)
        .transpose()?
        .map(ThreadRow::into_reported))
}

pub(super) async fn claim(
    file: &File,
    thread: &str,
    owner: Owner,
    create: bool,
    lease: Duration,
) -> Result<Claim, StorageError> {
    loop {
        let mut statements = vec![Statement::new(
            TAKE,
            [thread.into(), owner.into(), lease.into(), create.into()],
        )];
        statements.extend(
            create.then(|| {
                Statement::new(CREATE_CLAIMED, [thread.into(), owner.into(), lease.into()])
            }),
        );
        statements.push(head_statement::<File>(thread));
        match StoredHead::read(file.write(statements).await?)? {
            Some(stored) if stored.thread_row.owner == Some(owner) => {
                return Ok(Claim::Granted(stored.into_head(false)));
            }
            Some(stored) if let Some(rival) = stored.thread_row.live_owner() => {
                return Ok(Claim::Busy(rival));
            }
            // The claim that was in the way lapsed between the statements.
            Some(stored) if create || stored.thread_row.has_content => {}
            _ => return Ok(Claim::Missing),
        }
    }
}

pub(super) async fn admit(
    file: &File,
    run: &NewRun,
    lease: Duration,
) -> Result<Admission, StorageError> {
    let sql = format!(
        "INSERT INTO graph_runs (thread, id, token, about, work, watched, is_temporary, created_at, updated_at,
                                 status, shift, losses, stuck_at, held_until)
         SELECT $1, $2, $3, $4, $5, $6, $7, graph_now(), graph_now(),
                iif(begins, 'running', 'pending'), begins, begins, {}, iif(begins, graph_now() + $10, 0)
         FROM (SELECT is_first, is_first AND $9 AS begins FROM (
             SELECT NOT EXISTS (SELECT 1 FROM graph_runs WHERE thread = $1 AND {UNFINISHED}) AS is_first))
         WHERE is_first OR $8
         ON CONFLICT (thread, id) DO NOTHING",
        runs::last_step(file, "$1")
    );
    let parameters = [
        run.thread.as_str().into(),
        run.id.as_str().into(),
        run.token.into(),
        run.info.clone().into(),
        run.spec.clone().into(),
        run.watched.into(),
        run.is_temporary.into(),
        run.queues.into(),
        run.begins.into(),
        lease.into(),
    ];
    let select = runs::select(file, "thread = $1 AND id = $2", &parameters[..2]);
    let mut rows = file
        .transact(&run.thread, vec![Statement::new(sql, parameters), select])
        .await?;
    Ok(match rows.first_mut().map(runs::record).transpose()? {
        Some(record) if record.token == run.token => Admission::New(Box::new(record)),
        Some(_) => Admission::Known,
        None => Admission::Busy,
    })
}

pub(super) async fn end_run(
    file: &File,
    run: u64,
    status: RunStatus,
    outcome: Bytes,
) -> Result<bool, StorageError> {
    let sql = "UPDATE graph_runs SET status = $2, outcome = $3, work = NULL, take_backs = NULL, updated_at = graph_now()
               WHERE key = $1 AND work IS NOT NULL RETURNING 1";
    let parameters = [run.into(), runs::status_name(status).into(), outcome.into()];
    Ok(!file
        .shrink(Statement::new(sql, parameters))
        .await?
        .is_empty())
}

pub(super) async fn append_events(
    file: &File,
    attempt: FencingToken,
    batch: &EventBatch,
) -> Result<(), StorageError> {
    let statement = |sql: String, more: Vec<_>| {
        let mut statement = Statement::new(sql, [attempt.run.into(), attempt.epoch.into()]);
        statement.parameters.extend(more);
        statement
    };
    let update = statement(
        format!(
            "UPDATE graph_runs SET last_frame = max(last_frame, $3), take_backs = coalesce($4, take_backs)
             WHERE {IS_CURRENT}"
        ),
        vec![batch.last_event.into(), batch.retractions.clone().into()],
    );
    let delete = statement(
        format!(
            "DELETE FROM graph_frames WHERE run = (SELECT key FROM graph_runs WHERE {IS_CURRENT}) AND last_frame <= $3"
        ),
        vec![batch.drop_through.into()],
    );
    let insert = statement(
        format!(
            "INSERT OR IGNORE INTO graph_frames SELECT key, $3, graph_now() + $4, $5 FROM graph_runs WHERE {IS_CURRENT}"
        ),
        vec![
            batch.last_event.into(),
            batch.lifetime.into(),
            batch.bytes.clone().into(),
        ],
    );
    file.run_all(
        Durability::Process,
        Space::Grows,
        vec![update, delete, insert],
    )
    .await
    .map(drop)
}
