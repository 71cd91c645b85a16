//! Runs runs in the server's own process.

mod drive;
mod recover;

use super::broadcast::Broadcast;
use super::{Admitted, RunEnd, RunStream, Runner, StreamItem, Watch};
use crate::checkpoint::runs::{RunRecord, RunStatus};
use crate::checkpoint::{self, StorageError};
use crate::server::Refusal;
use crate::server::graphs::Graphs;
use crate::server::storage::Storage;
use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, SystemTime};
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;

/// How often the log is read for what another process does.
const POLL: Duration = Duration::from_secs(1);
/// How much is kept of the events of all resumable runs that have ended.
const ENDED_BYTES: u64 = 64 << 20;

pub(crate) struct Local {
    storage: Storage,
    graphs: Graphs,
    /// By thread.
    live: Mutex<HashMap<String, SmallVec<[Arc<ActiveRun>; 1]>>>,
    ended: quick_cache::sync::Cache<(String, String), Arc<ActiveRun>, KeptBytes>,
    tasks: TaskTracker,
    /// The server is shutting down.
    stop: Arc<AtomicBool>,
    /// Its grace is over too.
    is_overdue: AtomicBool,
}

/// A run that has a task here.
struct ActiveRun {
    id: String,
    thread: String,
    created_at: SystemTime,
    /// Another process accepted it, and may still be running it.
    is_adopted: bool,
    is_cancelled: AtomicBool,
    /// Has the task look again at its flags, and at its place in the queue.
    wake: Notify,
    broadcast: Broadcast,
}

#[derive(Clone)]
struct KeptBytes;

impl quick_cache::Weighter<(String, String), Arc<ActiveRun>> for KeptBytes {
    fn weight(&self, _: &(String, String), run: &Arc<ActiveRun>) -> u64 {
        (run.broadcast.kept_bytes().unwrap_or(0) + size_of::<ActiveRun>()) as u64
    }
}

impl Local {
    pub async fn start(storage: Storage, graphs: Graphs) -> Result<Arc<Self>, StorageError> {
        let local = Arc::new(Self {
            storage,
            graphs,
            live: Mutex::default(),
            // Few items to size for, since each shard has to fit the largest.
            ended: quick_cache::sync::Cache::with_weighter(128, ENDED_BYTES, KeptBytes),
            tasks: TaskTracker::new(),
            stop: Arc::default(),
            is_overdue: AtomicBool::new(false),
        });
        if local.storage.is_durable {
            local.recover().await?;
        }
        Ok(local)
    }

    fn find(&self, thread: &str, id: &str) -> Option<Arc<ActiveRun>> {
        self.live
            .lock()
            .get(thread)?
            .iter()
            .find(|run| run.id == id)
            .cloned()
    }

    fn enter(&self, record: RunRecord, broadcast: Broadcast, is_adopted: bool) -> Arc<ActiveRun> {
        let RunRecord {
            id,
            thread,
            created_at,
            ..
        } = record;
        let run = Arc::new(ActiveRun {
            id,
            thread,
            created_at,
            is_adopted,
            is_cancelled: AtomicBool::new(false),
            wake: Notify::new(),
            broadcast,
        });
        self.live
            .lock()
            .entry(run.thread.clone())
            .or_default()
            .push(run.clone());
        run
    }

    fn leave(&self, run: &Arc<ActiveRun>, end: RunEnd) {
        if run.broadcast.kept_bytes().is_some() && !end.status.is_unfinished() {
            self.ended
                .insert((run.thread.clone(), run.id.clone()), run.clone());
        }
        let mut live = self.live.lock();
        if let Some(line) = live.get_mut(&run.thread) {
            line.retain(|other| !Arc::ptr_eq(other, run));
            // Only the log knows the order of runs that came at the same moment.
            match line.iter().map(|other| other.created_at).min() {
                Some(first) => line
                    .iter()
                    .filter(|other| other.created_at == first)
                    .for_each(|next| next.wake.notify_one()),
                None => _ = live.remove(&run.thread),
            }
        }
        drop(live);
        run.broadcast.end(end);
    }

    fn wake_all(&self) {
        self.live
            .lock()
            .values()
            .flatten()
            .for_each(|run| run.wake.notify_one());
    }

    /// The end of a run that another process has.
    async fn end_elsewhere(self: Arc<Self>, thread: String, id: String) -> RunEnd {
        while !self.stop.load(Relaxed) {
            tokio::time::sleep(POLL / 4).await;
            match self.storage.runs.run(&thread, &id).await {
                Ok(record)
                    if record
                        .as_ref()
                        .is_none_or(|record| !record.status.is_unfinished()) =>
                {
                    return RunEnd::of(record.as_ref());
                }
                Ok(_) => {}
                Err(error) => tracing::warn!(run = id, %error, "could not read a run"),
            }
        }
        RunEnd::for_shutdown()
    }
}

#[async_trait]
impl Runner for Local {
    async fn start(
        self: Arc<Self>,
        run: Admitted,
        reader: Option<Watch>,
    ) -> Result<Option<RunStream>, Refusal> {
        let Admitted {
            record,
            spec,
            checked,
            slot,
        } = run;
        let live = self.enter(record, Broadcast::new(spec.kept), false);
        let items = reader.map(|reader| live.broadcast.read(reader));
        self.spawn(live, spec, Some(checked), Some(slot));
        Ok(items)
    }

    async fn watch(
        self: Arc<Self>,
        thread: &str,
        id: &str,
        reader: Watch,
    ) -> Result<RunStream, Refusal> {
        if let Some(run) = self
            .find(thread, id)
            .or_else(|| self.ended.get(&(thread.into(), id.into())))
        {
            return Ok(run.broadcast.read(reader));
        }
        let record = self.storage.runs.run(thread, id).await?;
        let missed = stream::iter(reader.after.map(|_| StreamItem::Gap));
        Ok(match record {
            Some(record) if record.status.is_unfinished() => missed
                .chain(
                    stream::once(self.end_elsewhere(record.thread, record.id)).map(StreamItem::End),
                )
                .boxed(),
            record => missed
                .chain(stream::iter([StreamItem::End(RunEnd::of(record.as_ref()))]))
                .boxed(),
        })
    }

    async fn cancel(&self, thread: &str, id: &str) -> Result<(), Refusal> {
        let run = self.find(thread, id);
        let Storage { runs, threads, .. } = &self.storage;
        if run.as_ref().is_none_or(|run| run.is_adopted) {
            if runs
                .run(thread, id)
                .await?
                .is_some_and(|record| record.status == RunStatus::Running)
            {
                checkpoint::cancel(threads, thread).await?;
            }
            runs.end(thread, id, RunStatus::Cancelled, Bytes::new())
                .await?;
        }
        if let Some(run) = run {
            run.is_cancelled.store(true, Relaxed);
            run.wake.notify_one();
            run.broadcast.read(Watch::END).count().await;
        }
        Ok(())
    }

    async fn shut_down(&self, grace: Duration) {
        self.stop.store(true, Relaxed);
        self.tasks.close();
        self.wake_all();
        if tokio::time::timeout(grace, self.tasks.wait())
            .await
            .is_err()
        {
            self.is_overdue.store(true, Relaxed);
            self.wake_all();
            self.tasks.wait().await;
        }
    }
}
