//! Takes up runs that were accepted and that nobody runs.

use super::runtime::RunRuntime;
use super::{ActiveRun, Local};
use crate::checkpoint::StorageError;
use crate::checkpoint::runs::OpenRun;
use crate::server::runs::{Attempted, RunInfo};
use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

const SWEEPS_PER_LEASE: u32 = 10;
const LONGEST_INTERVAL: Duration = Duration::from_secs(1);
/// A pause is also this many times as long as the sweep before it took, up to a lease.
const REST: u32 = 20;
const SWEEPS_PER_TIDY: u32 = 5;
/// How long a run that is for another process is left alone.
const PASSED_OVER_FOR: Duration = Duration::from_secs(60);

impl Local {
    /// Adopts every free run now, and stray ones from then on. The runs' runtime lasts as long as the server, and as
    /// the runtime that this is called on.
    pub(super) async fn start_sweeping(
        self: &Arc<Self>,
        runtime: RunRuntime,
    ) -> Result<(), StorageError> {
        self.free_runs()
            .await?
            .into_iter()
            .for_each(|run| self.adopt(run));
        let lease = self.control().storage.threads.lease_duration();
        let local = Arc::downgrade(self);
        tokio::spawn(async move {
            keep_sweeping(local, lease).await;
            drop(runtime);
        });
        Ok(())
    }

    async fn free_runs(&self) -> Result<Vec<OpenRun>, StorageError> {
        let runs = &self.control().storage.runs;
        let mut open = if runs.is_durable() {
            runs.unfinished().await?
        } else {
            Vec::new()
        };
        let mut passed_over = self.passed_over.lock();
        passed_over.retain(|_, since| since.elapsed() < PASSED_OVER_FOR);
        open.retain(|run| run.is_free && !passed_over.contains_key(&run.key));
        Ok(open)
    }

    fn adopt(self: &Arc<Self>, run: OpenRun) {
        if self.find(run.key).is_none() && !self.stopping.is_cancelled() {
            let run = self.enter(run.key, run.thread, run.id, None);
            self.clone().spawn(run, None);
        }
    }

    /// The runs behind a stray one are likely strays too.
    pub(super) async fn adopt_next(self: &Arc<Self>, thread: &str) {
        if let Ok(Some(next)) = self.control().storage.runs.first_in_line(thread).await {
            self.adopt(OpenRun::of(&next));
        }
    }

    /// A run of another graph is left to the servers that have it, and a run on a queue to its workers.
    pub(super) async fn take_up(&self, run: &ActiveRun) -> Result<Attempted, StorageError> {
        let record = self
            .control()
            .storage
            .runs
            .run(&run.thread, &run.id)
            .await?;
        let info = record.map(|record| RunInfo::decode(&record.info));
        if info
            .is_some_and(|info| info.queue.is_some() || self.host.graphs.get(&info.graph).is_none())
        {
            self.passed_over.lock().insert(run.key, Instant::now());
            return Ok(Attempted::Held);
        }
        self.next_attempt(run).await
    }
}

async fn keep_sweeping(local: Weak<Local>, lease: Duration) {
    let interval = (lease / SWEEPS_PER_LEASE).min(LONGEST_INTERVAL);
    let mut pause = interval;
    let mut seen = HashSet::new();
    let mut tidying = tokio::task::JoinSet::new();
    for round in (0..SWEEPS_PER_TIDY).cycle() {
        tokio::time::sleep(pause).await;
        let Some(local) = local.upgrade() else { return };
        if local.stopping.is_cancelled() {
            continue;
        }
        let began = Instant::now();
        match local.free_runs().await {
            // A run that is free in one sweep may be about to begin where it was accepted.
            Ok(free) => {
                let before = std::mem::replace(&mut seen, free.iter().map(|run| run.key).collect());
                free.into_iter()
                    .filter(|run| before.contains(&run.key))
                    .for_each(|run| local.adopt(run));
            }
            Err(error) => tracing::warn!(%error, "could not search for stray runs"),
        }
        pause = interval.max((began.elapsed() * REST).min(lease));
        // Apart, since deleting a thread waits for whoever owns it.
        tidying.try_join_next();
        if round == 0 && tidying.is_empty() {
            let control = local.control().clone();
            tidying.spawn(async move { control.tidy().await });
        }
    }
}
