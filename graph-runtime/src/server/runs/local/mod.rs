//! Attempts runs in the server's own process.

mod drive;
mod runtime;
mod sweep;

use super::attempt::Starter;
use super::broadcast::Broadcast;
use super::poller::{PollInterval, Poller};
use super::{Admitted, Control, RunEnd, RunHost, RunStream, Runner, Watch};
use crate::checkpoint::runs::{NewRun, RunRecord};
use crate::server::graphs::Graphs;
use crate::server::storage::Storage;
use crate::server::wire::Modes;
use crate::server::{Refusal, ServeError};
use async_trait::async_trait;
use parking_lot::Mutex;
use runtime::RunRuntime;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How long a shutdown waits for the runs that it has dropped. One whose node blocks takes longer.
const DROP_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct Local {
    host: RunHost,
    /// For runs that wait behind another process's. It polls on the runs' runtime, as readers must not.
    turns: Arc<Poller>,
    /// By key.
    active: Mutex<HashMap<u64, Arc<ActiveRun>>>,
    /// The runs that were found to be for another process, and when.
    passed_over: Mutex<HashMap<u64, Instant>>,
    runtime: Handle,
    tasks: TaskTracker,
    /// The server is shutting down.
    stopping: CancellationToken,
    /// Its runs have stopped too.
    closing: CancellationToken,
}

/// A run that has a task here.
struct ActiveRun {
    key: u64,
    thread: String,
    id: String,
    starter: Starter,
    /// Its task is over.
    left: CancellationToken,
}

impl Local {
    pub async fn start(storage: Storage, graphs: Graphs) -> Result<Arc<Self>, ServeError> {
        let runtime = RunRuntime::start()?;
        let local = Arc::new(Self {
            turns: Poller::new(storage.runs.clone(), PollInterval::READER),
            host: RunHost::new(Control::new(storage), graphs, |_| None),
            active: Mutex::default(),
            passed_over: Mutex::default(),
            runtime: runtime.handle(),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
            closing: CancellationToken::new(),
        });
        local.start_sweeping(runtime).await?;
        Ok(local)
    }

    fn control(&self) -> &Control {
        &self.host.control
    }

    fn find(&self, key: u64) -> Option<Arc<ActiveRun>> {
        self.active.lock().get(&key).cloned()
    }

    /// A sweep may have adopted a run that is being admitted. The log lets only one of the two tasks attempt it.
    fn enter(
        &self,
        key: u64,
        thread: String,
        id: String,
        broadcast: Option<Broadcast>,
    ) -> Arc<ActiveRun> {
        let starter = Starter {
            broadcast,
            ..Starter::default()
        };
        let run = Arc::new(ActiveRun {
            key,
            thread,
            id,
            starter,
            left: CancellationToken::new(),
        });
        self.active.lock().insert(key, run.clone());
        run
    }

    fn leave(&self, run: &Arc<ActiveRun>, end: RunEnd) {
        let mut active = self.active.lock();
        if active
            .get(&run.key)
            .is_some_and(|listed| Arc::ptr_eq(listed, run))
        {
            active.remove(&run.key);
        }
        drop(active);
        if let Some(broadcast) = &run.starter.broadcast {
            broadcast.end(end);
        }
        run.left.cancel();
    }

    /// Lets go of the runs whose nodes block their tasks. That is no loss, since the process is not crashing.
    async fn abandon_blocked_runs(&self) {
        let blocked: Vec<_> = self.active.lock().values().cloned().collect();
        let hand_back = blocked.iter().map(|run| self.hand_back(run));
        tokio::time::timeout(DROP_TIMEOUT, futures_util::future::join_all(hand_back))
            .await
            .ok();
        blocked
            .iter()
            .for_each(|run| self.leave(run, RunEnd::for_shutdown()));
    }
}

#[async_trait]
impl Runner for Local {
    fn prepare(&self, run: &mut NewRun, _: Modes) {
        run.begins = true;
    }

    async fn start(
        self: Arc<Self>,
        admitted: Admitted,
        reader: Option<Watch>,
    ) -> Option<RunStream> {
        let RunRecord {
            key, thread, id, ..
        } = &admitted.record;
        let broadcast = Broadcast::default();
        let items = reader.map(|reader| broadcast.read(reader.modes));
        let run = self.enter(*key, thread.clone(), id.clone(), Some(broadcast));
        self.spawn(run, Some(admitted));
        items
    }

    async fn watch(&self, run: &RunRecord, reader: Watch) -> Result<RunStream, Refusal> {
        let active = self.find(run.key).filter(|_| reader.after.is_none());
        match active
            .as_ref()
            .and_then(|run| run.starter.broadcast.as_ref())
        {
            Some(broadcast) => Ok(broadcast.read(reader.modes)),
            None => Ok(self.control().watch(run, reader, &self.closing).await?),
        }
    }

    async fn cancel(&self, run: &RunRecord) -> Result<(), Refusal> {
        let active = self.find(run.key);
        if let Some(active) = &active {
            active.starter.cancel.cancel();
        }
        self.control().cancel(run).await?;
        if let Some(active) = &active {
            active.left.cancelled().await;
        }
        Ok(())
    }

    async fn shut_down(&self, grace: Duration) {
        self.host.stop.store(true, Relaxed);
        self.stopping.cancel();
        self.tasks.close();
        if tokio::time::timeout(grace, self.tasks.wait())
            .await
            .is_err()
        {
            self.host.overdue.cancel();
            if tokio::time::timeout(DROP_TIMEOUT, self.tasks.wait())
                .await
                .is_err()
            {
                self.abandon_blocked_runs().await;
            }
        }
        self.closing.cancel();
    }
}
