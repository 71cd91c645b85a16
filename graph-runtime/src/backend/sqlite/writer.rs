//! The one thread that writes. Whatever queues up while it waits for the disk shares the next transaction.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::eraser::Eraser;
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

pub(super) struct Writer {
    /// Taken on drop.
    running: Option<(Queue, JoinHandle<()>)>,
}

type Queue = Sender<Box<dyn Job>>;

trait Job: Send {
    fn durability(&self) -> Durability;

    /// May be called again after a rollback.
    fn run(&mut self, connection: &Connection) -> rusqlite::Result<()>;

    fn answer(self: Box<Self>, outcome: Result<(), StorageError>);
}

struct WriteJob<T, F> {
    durability: Durability,
    work: F,
    output: Option<T>,
    caller: oneshot::Sender<Result<T, StorageError>>,
}

impl<T: Send, F: Fn(&Connection) -> rusqlite::Result<T> + Send> Job for WriteJob<T, F> {
    fn durability(&self) -> Durability {
        self.durability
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
        let serve = move || match Session::open(path) {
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
            running: Some((jobs, thread)),
        })
    }

    /// Runs `work` in a transaction. Calls take effect in the order of their first polls, even if dropped later.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        durability: Durability,
        work: impl Fn(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StorageError> {
        let (caller, answer) = oneshot::channel();
        let (jobs, _) = self.running.as_ref().ok_or_else(stopped)?;
        jobs.send(Box::new(WriteJob {
            durability,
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
}

impl Session {
    fn open(path: PathBuf) -> Result<Self, StorageError> {
        let mut connection = connection::open_for_writing(&path)?;
        let eraser =
            Eraser::start(&mut connection).map_err(|error| query::explain(&error, &path))?;
        Ok(Self {
            connection,
            path,
            durability: Durability::Disk,
            eraser,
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
        let mut outcome = self.begin(durability);
        if outcome.is_ok() {
            outcome = batch
                .iter_mut()
                .try_for_each(|job| job.run(&self.connection));
            outcome = outcome.and_then(|()| self.execute("COMMIT"));
            if outcome.is_err() {
                // Some errors have rolled back already.
                self.execute("ROLLBACK").ok();
                if batch.len() > 1 {
                    return batch.into_iter().for_each(|job| self.settle(vec![job]));
                }
            }
        }
        if self.eraser.take_delete() {
            self.eraser.erase_now(&mut self.connection);
        } else if durability == Durability::Disk {
            self.eraser.note_write();
        }
        let outcome = outcome.map_err(|error| query::explain(&error, &self.path));
        batch
            .into_iter()
            .for_each(|job| job.answer(outcome.clone()));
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
