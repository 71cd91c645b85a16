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

    /// Such a row adds to the write before it, and has no answer.
    fn part<const N: usize>(kind: &'static str, numbers: [u64; N]) -> Self {
        Self {
            is_part: true,
            ..Self::new(kind, numbers)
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

/// With a claim, for that owner and lease, if the thread's row is new.
fn create_rows(thread: &mut NewThread<'_>, claim: Option<(Owner, Duration)>) -> Vec<WriteRow> {
    let (owner, lease) = claim.unzip();
    let owner = owner.map(|owner| Bytes::copy_from_slice(&owner.0.to_be_bytes()));
    let create = WriteRow::new("create", [lease.map_or(0, millis)])
        .token(thread.token)
        .text(Some(std::mem::take(&mut thread.text)))
        .bytes(owner.as_ref());
    let tags = thread
        .tags
        .iter()
        .map(|&tag| WriteRow::part("tag", [tag.unsigned_abs()]));
    [create].into_iter().chain(tags).collect()
}

/// The thread as it would be with no claim, and its owner. `None` if it existed already.
fn read_creation(
    thread: NewThread<'_>,
    mut answer: Row,
) -> Result<Option<(ThreadInfo, Option<Owner>)>, StorageError> {
    if answer.int()? != 1 {
        return Ok(None);
    }
    let info = ThreadInfo {
        id: thread.id.into(),
        metadata: thread.metadata,
        created_at: answer.time()?,
        updated_at: answer.time()?,
        status: Status::Done,
    };
    Ok(Some((
        info,
        answer.keep_last(1).optional(Row::token)?.map(Owner),
    )))
}

pub(super) async fn create_thread(
    server: &Server,
    mut thread: NewThread<'_>,
) -> Result<Option<ThreadInfo>, StorageError> {
    let write = Write::durable(thread.id, create_rows(&mut thread, None));
    let created = read_creation(thread, server.group_commit.write(write).await?)?;
    Ok(created.map(|(info, owner)| ThreadInfo {
        status: info.status.reported(owner.is_some()),
        ..info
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
    let answer = server
        .group_commit
        .write(Write::transient(thread, vec![row]))
        .await?;
    read_claim(server, thread, owner, answer).await
}

async fn read_claim(
    server: &Server,
    thread: &str,
    owner: Owner,
    mut answer: Row,
) -> Result<Claim, StorageError> {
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
            .map(|number| WriteRow::part("drop steps", [number])),
    );
    rows.extend(
        commit
            .drop_notes_before
            .map(|number| WriteRow::part("drop notes", [number])),
    );
    for (kind, records) in [("step", &commit.steps), ("note", &commit.notes)] {
        rows.extend(
            records
                .iter()
                .map(|record| WriteRow::part(kind, [record.number]).bytes(Some(&record.bytes))),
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
    let write = Write::durable(&run.thread, vec![admit_row("admit", run, lease)]);
    read_admission(run, server.group_commit.write(write).await?)
}

pub(super) async fn admit_and_claim(
    server: &Server,
    run: &NewRun,
    owner: Owner,
    lease: Duration,
) -> Result<(Admission, Option<Head>), StorageError> {
    let claim = WriteRow::new("claim if begun", [millis(lease), 0]).token(owner.0);
    let write = Write::durable(&run.thread, vec![admit_row("admit", run, lease), claim]);
    let [admission, claim] = server.group_commit.write_several(write).await?;
    let admission = read_admission(run, admission)?;
    let has_begun = matches!(&admission, Admission::New(run) if run.status == RunStatus::Running);
    if has_begun && let Claim::Granted(head) = read_claim(server, &run.thread, owner, claim).await?
    {
        return Ok((admission, Some(head)));
    }
    Ok((admission, None))
}

pub(super) async fn create_and_admit(
    server: &Server,
    mut thread: NewThread<'_>,
    run: &NewRun,
    owner: Owner,
    lease: Duration,
) -> Result<Option<(Admission, Option<Head>)>, StorageError> {
    let mut rows = create_rows(&mut thread, run.begins.then_some((owner, lease)));
    rows.push(admit_row("admit if created", run, lease));
    let write = Write::durable(&run.thread, rows);
    let [creation, admission] = server.group_commit.write_several(write).await?;
    let Some((info, holder)) = read_creation(thread, creation)? else {
        return Ok(None);
    };
    let head = (holder == Some(owner)).then(|| Head::new(info, None, Vec::new()));
    Ok(Some((read_admission(run, admission)?, head)))
}

fn admit_row(kind: &'static str, run: &NewRun, lease: Duration) -> WriteRow {
    WriteRow {
        kind,
        is_part: false,
        token: Some(run.token),
        numbers: [
            Some(run.queues.into()),
            run.begins.then(|| millis(lease)),
            Some(run.watched.into()),
            Some(run.is_temporary.into()),
        ],
        text: Some(run.id.clone()),
        bytes: [Some(run.info.clone()), Some(run.spec.clone())],
    }
}

fn read_admission(run: &NewRun, mut answer: Row) -> Result<Admission, StorageError> {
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
    let write = match status {
        RunStatus::Done | RunStatus::Paused => Write::transient("", vec![row]),
        _ => Write::durable("", vec![row]),
    };
    server.group_commit.write(write).await?.flag()
}

pub(super) async fn append_events(
    server: &Server,
    attempt: FencingToken,
    batch: &EventBatch,
) -> Result<(), StorageError> {
    let rows = vec![
        WriteRow::new("publish", [attempt.run, attempt.epoch, batch.last_event])
            .bytes(batch.retractions.as_ref()),
        WriteRow::part(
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
