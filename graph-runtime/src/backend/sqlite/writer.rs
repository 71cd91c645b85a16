//! The one thread that writes. Whatever queues up while it waits for the disk shares the next transaction.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::eraser::Eraser;
use super::reserve::Reserve;
use super::{connection, query};
use crate::checkpoint::StorageError;

const MAX_BATCH: usize = 512;
const STAY_AWAKE: Duration = Duration::from_micros(100);

/// What a write must outlast.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Durability {
    /// A crash of the process. A power cut ends every claim anyway.
    Process,
    /// A power cut.
    Disk,
}

/// Whether a write may draw on the reserve when the disk is full.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Space {
    /// It adds data, and may not.
    Grows,
    /// It removes data, or is a step on the way there, such as ending a run.
    Needed,
}

pub(super) struct Writer {
    pub was_full: Arc<AtomicBool>,
    /// Taken on drop.
    running: Option<(Queue, JoinHandle<()>)>,
}

type Queue = Sender<Box<dyn Job>>;

trait Job: Send {
    fn durability(&self) -> Durability;
    fn space(&self) -> Space;

    /// May be called again after a rollback.
    fn run(&mut self, connection: &Connection) -> rusqlite::Result<()>;

    fn answer(self: Box<Self>, outcome: Result<(), StorageError>);
}

struct WriteJob<T, F> {
    durability: Durability,
    space: Space,
    work: F,
    output: Option<T>,
    caller: oneshot::Sender<Result<T, StorageError>>,
}

impl<T: Send, F: Fn(&Connection) -> rusqlite::Result<T> + Send> Job for WriteJob<T, F> {
    fn durability(&self) -> Durability {
        self.durability
    }

    fn space(&self) -> Space {
        self.space
    }

    fn run(&mut self, connection: &Connection) -> rusqlite::Result<()> {
        self.output = Some((self.work)(connection)?);
        Ok(())
    }

    fn answer(self: Box<Self>, outcome: Result<(), StorageError>) {
        let Self { caller, output, .. } = *self;
        caller
            .send(outcome.and_then(|()| output.ok_or_else(stopped)))
            .ok();
    }
}

fn stopped() -> StorageError {
    StorageError::backend("the thread that writes to SQLite has stopped")
}

impl Writer {
    pub(super) async fn start(path: PathBuf) -> Result<Self, StorageError> {
        let (jobs, queue) = mpsc::channel();
        let (report, opened) = oneshot::channel();
        let was_full = Arc::<AtomicBool>::default();
        let flag = was_full.clone();
        let serve = move || match Session::open(path, flag) {
            Ok(session) => {
                report.send(Ok(())).ok();
                session.serve(&queue);
            }
            Err(error) => drop(report.send(Err(error))),
        };
        let thread = std::thread::Builder::new()
            .name("graph-sqlite".into())
            .spawn(serve);
        let thread = thread.map_err(StorageError::backend)?;
        opened.await.map_err(|_| stopped())??;
        Ok(Self {
            was_full,
            running: Some((jobs, thread)),
        })
    }

    /// Runs `work` in a transaction. Calls take effect in the order of their first polls, even if dropped later.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        durability: Durability,
        space: Space,
        work: impl Fn(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StorageError> {
        let (caller, answer) = oneshot::channel();
        let (jobs, _) = self.running.as_ref().ok_or_else(stopped)?;
        jobs.send(Box::new(WriteJob {
            durability,
            space,
            work,
            output: None,
            caller,
        }))
        .map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }
}

impl Drop for Writer {
    /// Waits for the queue to drain and the file to close, so that it can be moved or copied right afterwards.
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.running.take() {
            drop(jobs);
            // Waking a caller whose runtime is gone can drop its handle on the writer's own thread.
            if thread.thread().id() != std::thread::current().id() {
                thread.join().ok();
            }
        }
    }
}

/// A run's next commit often follows within microseconds, and waking this thread would add a tenth to its cost.
fn next_job(
    queue: &Receiver<Box<dyn Job>>,
    deadline: Option<Instant>,
) -> Result<Box<dyn Job>, RecvTimeoutError> {
    let idle_since = Instant::now();
    while idle_since.elapsed() < STAY_AWAKE {
        if let Ok(job) = queue.try_recv() {
            return Ok(job);
        }
        std::thread::yield_now();
    }
    match deadline {
        Some(deadline) => queue.recv_timeout(deadline.saturating_duration_since(Instant::now())),
        None => Ok(queue.recv()?),
    }
}

struct Session {
    connection: Connection,
    path: PathBuf,
    durability: Durability,
    eraser: Eraser,
    was_full: Arc<AtomicBool>,
}

impl Session {
    fn open(path: PathBuf, was_full: Arc<AtomicBool>) -> Result<Self, StorageError> {
        let mut connection = connection::open_for_writing(&path)?;
        let eraser =
            Eraser::start(&mut connection).map_err(|error| query::explain(&error, &path))?;
        Ok(Self {
            connection,
            path,
            durability: Durability::Disk,
            eraser,
            was_full,
        })
    }

    fn serve(mut self, queue: &Receiver<Box<dyn Job>>) {
        loop {
            match next_job(queue, self.eraser.due()) {
                Ok(first) => self.settle(
                    std::iter::once(first)
                        .chain(queue.try_iter())
                        .take(MAX_BATCH)
                        .collect(),
                ),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return self.eraser.finish(&mut self.connection);
                }
            }
            self.eraser.erase_if_due(&mut self.connection);
        }
    }

    fn settle(&mut self, mut batch: Vec<Box<dyn Job>>) {
        let durability = batch
            .iter()
            .map(|job| job.durability())
            .max()
            .unwrap_or(Durability::Disk);
        let mut outcome = match self.begin(durability) {
            Ok(()) => match self.finish(&mut batch) {
                Err(_) if batch.len() > 1 => {
                    return batch.into_iter().for_each(|job| self.settle(vec![job]));
                }
                outcome => outcome,
            },
            Err(error) => Err(query::explain(&error, &self.path)),
        };
        self.erase_after(durability);
        if let Err(StorageError::DiskFull(_)) = outcome {
            self.was_full.store(true, Relaxed);
            if batch.iter().all(|job| job.space() == Space::Needed) {
                outcome = self
                    .retry_in_reserve(durability, &mut batch)
                    .unwrap_or(outcome);
            }
        }
        batch
            .into_iter()
            .for_each(|job| job.answer(outcome.clone()));
    }

    /// Runs the jobs in the transaction that has begun, and ends it.
    fn finish(&mut self, batch: &mut [Box<dyn Job>]) -> Result<(), StorageError> {
        let ran = batch
            .iter_mut()
            .try_for_each(|job| job.run(&self.connection));
        ran.and_then(|()| self.execute("COMMIT")).map_err(|error| {
            // Some errors have rolled back already.
            self.execute("ROLLBACK").ok();
            query::explain(&error, &self.path)
        })
    }

    /// Returns whether anything was deleted.
    fn erase_after(&mut self, durability: Durability) -> bool {
        let has_deleted = self.eraser.take_delete();
        if has_deleted {
            self.eraser.erase_now(&mut self.connection);
        } else if durability == Durability::Disk {
            self.eraser.note_write();
        }
        has_deleted
    }

    fn retry_in_reserve(
        &mut self,
        durability: Durability,
        batch: &mut [Box<dyn Job>],
    ) -> Option<Result<(), StorageError>> {
        let reserve = Reserve::beside(&self.path);
        let retry = || {
            // Emptying the log frees what it took.
            self.eraser.erase_now(&mut self.connection);
            self.begin(durability)
                .map_err(|error| query::explain(&error, &self.path))?;
            self.finish(batch)?;
            Ok(self.erase_after(durability))
        };
        let result = reserve.spend(retry, |has_deleted| matches!(has_deleted, Ok(true)));
        result.map(|result| result.map(drop))
    }

    fn begin(&mut self, durability: Durability) -> rusqlite::Result<()> {
        if durability != self.durability {
            self.connection.execute_batch(match durability {
                Durability::Process => "PRAGMA synchronous = NORMAL",
                Durability::Disk => "PRAGMA synchronous = FULL",
            })?;
            self.durability = durability;
        }
        self.execute("BEGIN IMMEDIATE")
    }

    fn execute(&self, sql: &str) -> rusqlite::Result<()> {
        self.connection.prepare_cached(sql)?.execute([]).map(drop)
    }
}
