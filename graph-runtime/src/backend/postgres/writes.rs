//! The writes that each run makes, as rows for `graph_write`, and what its answers mean.

use super::group_commit::{Write, WriteRow};
use super::server::Server;
use crate::backend::sql::threads::{self, StoredHead, head_statement};
use crate::backend::sql::{self, Database, NewThread, Row, runs};
use crate::checkpoint::runs::{Admission, EventBatch, FencingToken, NewRun, RunRecord, RunStatus};
use crate::checkpoint::{
    Claim, Commit, Head, Owner, Record, Standing, Status, StorageError, ThreadInfo,
};
use bytes::Bytes;
use std::time::Duration;

impl WriteRow {
    fn new<const N: usize>(kind: &'static str, numbers: [u64; N]) -> Self {
        let numbers = std::array::from_fn(|at| numbers.get(at).copied());
        Self {
            kind,
            numbers,
            ..Self::default()
        }
    }

    fn token(self, token: u128) -> Self {
        Self {
            token: Some(token),
            ..self
        }
    }

    fn text(self, text: Option<impl Into<String>>) -> Self {
        Self {
            text: text.map(Into::into),
            ..self
        }
    }

    fn bytes(self, bytes: Option<&Bytes>) -> Self {
        Self {
            bytes: [bytes.cloned(), None],
            ..self
        }
    }
}

impl Write {
    fn durable(thread: &str, rows: Vec<WriteRow>) -> Self {
        Self {
            thread: thread.into(),
            rows,
            is_durable: true,
            releases: false,
        }
    }

    /// For what a crash of the database may undo.
    fn transient(thread: &str, rows: Vec<WriteRow>) -> Self {
        Self {
            is_durable: false,
            ..Self::durable(thread, rows)
        }
    }
}

/// Capped so that it can be added to the time.
fn millis(span: Duration) -> u64 {
    span.as_millis().min(1 << 50) as u64
}

pub(super) async fn create_thread(
    server: &Server,
    thread: NewThread<'_>,
) -> Result<Option<ThreadInfo>, StorageError> {
    let mut rows = vec![
        WriteRow::new("create", [])
            .token(thread.token)
            .text(Some(thread.text)),
    ];
    rows.extend(
        thread
            .tags
            .iter()
            .map(|&tag| WriteRow::new("tag", [tag.unsigned_abs()])),
    );
    let mut answer = server
        .group_commit
        .write(Write::durable(thread.id, rows))
        .await?;
    if answer.optional(Row::int)? != Some(1) {
        return Ok(None);
    }
    Ok(Some(ThreadInfo {
        id: thread.id.into(),
        metadata: thread.metadata,
        created_at: answer.time()?,
        updated_at: answer.time()?,
        status: Status::Done.reported(answer.flag()?),
    }))
}

pub(super) async fn claim(
    server: &Server,
    thread: &str,
    owner: Owner,
    create: bool,
    lease: Duration,
) -> Result<Claim, StorageError> {
    let row = WriteRow::new("claim", [millis(lease), create.into()]).token(owner.0);
    let mut answer = server
        .group_commit
        .write(Write::transient(thread, vec![row]))
        .await?;
    Ok(match answer.int()? {
        0 => Claim::Granted(head(thread, answer)?),
        1 => match StoredHead::read(server.read(head_statement::<Server>(thread)).await?)? {
            Some(stored) if stored.thread_row.owner == Some(owner) => {
                Claim::Granted(stored.into_head(false))
            }
            _ => return Err(StorageError::ClaimLost),
        },
        2 => Claim::Busy(Owner(answer.keep_last(1).token()?)),
        _ => Claim::Missing,
    })
}

fn head(thread: &str, mut answer: Row) -> Result<Head, StorageError> {
    let created_at = answer.time()?;
    let updated_at = answer.time()?;
    let number = answer.optional(Row::count)?;
    let status = threads::status(&mut answer)?.reported(false);
    let info = ThreadInfo {
        id: thread.into(),
        status,
        metadata: answer.json()?,
        created_at,
        updated_at,
    };
    let last_step = number
        .zip(answer.optional(Row::bytes)?)
        .map(|(number, bytes)| Record { number, bytes });
    Ok(Head::new(info, last_step, Vec::new()))
}

pub(super) async fn commit(
    server: &Server,
    thread: &str,
    owner: Owner,
    serial: u64,
    commit: &Commit,
) -> Result<Standing, StorageError> {
    let numbers = [
        serial,
        commit.has_content().into(),
        commit.always_touches().into(),
        commit.release.into(),
    ];
    let mut rows = vec![
        WriteRow::new("commit", numbers)
            .token(owner.0)
            .text(commit.status.map(sql::status_name)),
    ];
    rows.extend(
        commit
            .drop_steps_before
            .map(|number| WriteRow::new("drop steps", [number])),
    );
    rows.extend(
        commit
            .drop_notes_before
            .map(|number| WriteRow::new("drop notes", [number])),
    );
    for (kind, records) in [("step", &commit.steps), ("note", &commit.notes)] {
        rows.extend(
            records
                .iter()
                .map(|record| WriteRow::new(kind, [record.number]).bytes(Some(&record.bytes))),
        );
    }
    let write = Write {
        releases: commit.release,
        ..Write::durable(thread, rows)
    };
    Ok(match server.group_commit.write(write).await?.int()? {
        0 => Standing::Held,
        1 => Standing::CancelRequested,
        3 => Standing::Overtaken,
        _ => Standing::Lost,
    })
}

pub(super) async fn admit(
    server: &Server,
    run: &NewRun,
    lease: Duration,
) -> Result<Admission, StorageError> {
    let row = WriteRow {
        kind: "admit",
        token: Some(run.token),
        numbers: [
            Some(run.queues.into()),
            run.begins.then(|| millis(lease)),
            Some(run.watched.into()),
            Some(run.is_temporary.into()),
        ],
        text: Some(run.id.clone()),
        bytes: [Some(run.info.clone()), Some(run.spec.clone())],
    };
    let mut answer = server
        .group_commit
        .write(Write::durable(&run.thread, vec![row]))
        .await?;
    let has_begun = match answer.int()? {
        2 => return Ok(Admission::Known),
        3 => return Ok(Admission::Busy),
        code => code == 1,
    };
    let mut record = RunRecord::new(run, answer.count()?, answer.time()?);
    record.behind = answer.optional(Row::count)?;
    if has_begun {
        record = RunRecord {
            status: RunStatus::Running,
            epoch: 1,
            losses: 1,
            is_held: true,
            ..record
        };
    }
    Ok(Admission::New(Box::new(record)))
}

pub(super) async fn end_run(
    server: &Server,
    run: u64,
    status: RunStatus,
    outcome: Bytes,
) -> Result<bool, StorageError> {
    let row = WriteRow::new("end", [run])
        .text(Some(runs::status_name(status)))
        .bytes(Some(&outcome));
    server
        .group_commit
        .write(Write::durable("", vec![row]))
        .await?
        .flag()
}

pub(super) async fn append_events(
    server: &Server,
    attempt: FencingToken,
    batch: &EventBatch,
) -> Result<(), StorageError> {
    let rows = vec![
        WriteRow::new("publish", [attempt.run, attempt.epoch, batch.last_event])
            .bytes(batch.retractions.as_ref()),
        WriteRow::new(
            "frames",
            [batch.last_event, millis(batch.lifetime), batch.drop_through],
        )
        .bytes(Some(&batch.bytes)),
    ];
    server
        .group_commit
        .write(Write::transient("", rows))
        .await
        .map(drop)
}
