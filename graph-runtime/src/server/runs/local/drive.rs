//! A run's task: attempts until the run ends, is cancelled, or the server stops.

use super::{ActiveRun, Local, POLL};
use crate::backoff::Backoff;
use crate::checkpoint::runs::RunStatus;
use crate::checkpoint::{StorageError, released, settled};
use crate::server::graphs::Checked;
use crate::server::runs::{
    Attempt, Attempted, ErrorBody, Listener, RunEnd, RunSpec, Slot, StoredOutcome,
};
use futures_util::FutureExt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(20), POLL);
const LONGEST_WAIT_IN_POLLS: u32 = 60;
/// After this many errors in a row, the run is left for the next search for stray runs.
const STORAGE_TRIES: u32 = 8;

impl Local {
    pub(super) fn spawn(
        self: Arc<Self>,
        run: Arc<ActiveRun>,
        spec: RunSpec,
        checked: Option<Checked>,
        slot: Option<Arc<Slot>>,
    ) {
        let tasks = self.tasks.clone();
        let is_awaited = spec.is_awaited;
        let mut task = Box::pin(tasks.track_future(async move {
            let end = self
                .drive(&run, &spec, checked)
                .await
                .unwrap_or_else(|error| {
                    tracing::error!(run = run.id, %error, "a run is left unfinished");
                    RunEnd::for_now("StorageError", "the database cannot be reached")
                });
            // Before the readers learn of the end, since their next request may follow at once.
            drop(slot);
            if run.is_adopted && spec.deletes_thread && !end.status.is_unfinished() {
                self.delete_soon(&run.thread);
            }
            self.leave(&run, end);
        }));
        // Its starter has nothing to do but wait, so a run that never waits itself needs no task.
        if !is_awaited || task.as_mut().now_or_never().is_none() {
            tokio::spawn(task);
        }
    }

    /// The request that would have deleted the thread went with its server. If that is alive after all, it has
    /// time to read the result first.
    fn delete_soon(&self, thread: &str) {
        let storage = self.storage.clone();
        let thread = thread.to_owned();
        self.tasks.spawn(async move {
            tokio::time::sleep(2 * POLL).await;
            if let Err(error) = storage.delete_thread(&thread).await {
                tracing::warn!(%error, "could not delete a run's temporary thread");
            }
        });
    }

    async fn drive(
        &self,
        run: &ActiveRun,
        spec: &RunSpec,
        checked: Option<Checked>,
    ) -> Result<RunEnd, StorageError> {
        let graph = self
            .graphs
            .get(&spec.graph)
            .expect("only runs of known graphs are started or adopted");
        let listener = (!spec.is_awaited).then_some(&run.broadcast as &dyn Listener);
        let attempt = Attempt {
            storage: &self.storage,
            graph: &**graph,
            thread: &run.thread,
            run: &run.id,
            spec,
            listener,
            stop: &self.stop,
        };
        // A run that lost its task would block its thread.
        let attempts =
            AssertUnwindSafe(self.attempt_until_ended(run, &attempt, checked)).catch_unwind();
        let (mut status, mut failure) = match attempts.await {
            Ok(Some(end)) => return end,
            Ok(None) => (RunStatus::Cancelled, None),
            Err(_) => (
                RunStatus::Failed,
                Some(ErrorBody::new("InternalError", "the run panicked")),
            ),
        };
        // A dropped attempt saves its finished tasks and frees the thread in the background.
        if failure.is_some() || run.is_cancelled.load(Relaxed) {
            released(&self.storage.threads, &run.thread).await;
        } else {
            // The grace is over, so a task that blocks is not waited for.
            settled(&self.storage.threads, &run.thread).await;
            if self.storage.is_durable {
                return Ok(RunEnd::for_shutdown());
            }
            failure = Some(ErrorBody::new(
                "ServerShuttingDown",
                "the server is shutting down, and the run is lost with it",
            ));
            status = RunStatus::Failed;
        }
        attempt
            .end(RunEnd {
                status,
                outcome: StoredOutcome {
                    failure,
                    ..StoredOutcome::default()
                },
                output: None,
            })
            .await
    }

    /// `None` if the run was cancelled, or the server stopped first.
    async fn attempt_until_ended(
        &self,
        run: &ActiveRun,
        attempt: &Attempt<'_>,
        mut checked: Option<Checked>,
    ) -> Option<Result<RunEnd, StorageError>> {
        let mut retries = 0;
        let mut errors = 0;
        while !self.stop.load(Relaxed) && !run.is_cancelled.load(Relaxed) {
            let mut was_woken = false;
            let attempted = tokio::select! {
                biased;
                attempted = attempt.make(&mut checked) => attempted,
                () = self.must_drop(run, &mut was_woken) => return None,
                () = self.cancelled_elsewhere(run), if self.storage.is_durable => return None,
            };
            errors = if attempted.is_err() { errors + 1 } else { 0 };
            let delay = match attempted {
                Ok(Attempted::Ended(end)) => return Some(Ok(end)),
                Err(error) if errors == STORAGE_TRIES => return Some(Err(error)),
                Ok(Attempted::Stopped) => return None,
                // It is woken when its turn comes, unless the run before it is another process's.
                Ok(Attempted::Queued) => POLL * self.place_in_line(run).min(LONGEST_WAIT_IN_POLLS),
                Ok(Attempted::Busy) | Err(_) => BACKOFF.delay(retries),
            };
            retries += 1;
            if !was_woken {
                tokio::time::timeout(delay, run.wake.notified()).await.ok();
            }
        }
        None
    }

    /// From 1, among the thread's runs in this process.
    fn place_in_line(&self, run: &ActiveRun) -> u32 {
        let live = self.live.lock();
        let ahead = live
            .get(&run.thread)
            .into_iter()
            .flatten()
            .filter(|other| other.created_at < run.created_at);
        1 + ahead.count() as u32
    }

    /// A cancel from another process takes the claim away and then ends the run, so it misses a claim made in between.
    /// That can only be at the start of an attempt.
    async fn cancelled_elsewhere(&self, run: &ActiveRun) {
        tokio::time::sleep(POLL).await;
        match self.storage.runs.run(&run.thread, &run.id).await {
            Ok(Some(record)) if record.status == RunStatus::Cancelled => {
                run.is_cancelled.store(true, Relaxed)
            }
            _ => std::future::pending().await,
        }
    }

    async fn must_drop(&self, run: &ActiveRun, was_woken: &mut bool) {
        while !run.is_cancelled.load(Relaxed) && !self.is_overdue.load(Relaxed) {
            run.wake.notified().await;
            *was_woken = true;
        }
    }
}
