//! Decides whether this process attempts a run, in the same way for a server and for a worker.

use super::attempt::{Attempt, Starter};
use super::poller::{PollInterval, Poller};
use super::{Control, Fault, RunEnd, RunInfo, RunSpec};
use crate::RunError;
use crate::checkpoint::StorageError;
use crate::checkpoint::runs::{RunRecord, RunStatus};
use crate::server::graphs::{Checked, Graphs, RunSuccess};
use serde_json::Value;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::sync::CancellationToken;

/// After this many lost attempts at one step, a run is given up.
const MAX_LOSSES: u64 = 5;
/// After this many a run is a suspect. A process runs one of those at a time, so that a run which kills its process
/// does not get those beside it given up too.
const SUSPECT_LOSSES: u64 = 3;
/// How often it looks whether its suspect has got past the step.
const SUSPECT_CHECK: Duration = Duration::from_millis(250);
/// Further than any attempt numbers its events.
const EVENTS_PER_EPOCH: u64 = 1 << 32;

/// What a worker stores of a result for typed clients.
pub(crate) type Describe = fn(Result<&RunSuccess, &Fault>) -> Option<Value>;

/// All that one process's attempts share.
pub(crate) struct RunHost {
    pub control: Control,
    pub graphs: Graphs,
    /// The process is shutting down, and attempts end at their next step boundary.
    pub stop: Arc<AtomicBool>,
    /// Its grace period is over too.
    pub overdue: CancellationToken,
    pub(super) poller: Arc<Poller>,
    pub(super) describe: Describe,
    suspects: Semaphore,
}

pub(crate) enum Attempted {
    /// The log has the run's end, from this attempt or another.
    Ended(RunEnd),
    /// It waits behind the run with this key.
    Queued(u64),
    /// Someone else has the run or its thread: perhaps an earlier attempt, dead or alive.
    Held,
    /// Another suspect is running here.
    Suspect,
    /// This build cannot read the run or its thread. Another may be on its way.
    Unfit(Fault),
    /// The process is shutting down.
    HandedBack,
}

impl RunHost {
    pub fn new(control: Control, graphs: Graphs, describe: Describe) -> Self {
        Self {
            poller: Poller::new(control.storage.runs.clone(), PollInterval::OWNER),
            control,
            graphs,
            describe,
            stop: Arc::default(),
            overdue: CancellationToken::new(),
            suspects: Semaphore::new(1),
        }
    }

    /// Any number of attempts may be made at a run, also at once. Its request takes effect once. After an error the
    /// run is unfinished, and worth another attempt.
    pub async fn attempt(&self, thread: &str, id: &str) -> Result<Attempted, StorageError> {
        self.attempt_for(thread, id, None).await
    }

    pub(super) async fn attempt_for(
        &self,
        thread: &str,
        id: &str,
        starter: Option<&Starter>,
    ) -> Result<Attempted, StorageError> {
        let runs = &self.control.storage.runs;
        let Some(run) = runs.run(thread, id).await? else {
            return Ok(Attempted::Ended(RunEnd::cancelled()));
        };
        if let Some(result) = self.look_at(&run).await? {
            return Ok(result);
        }
        let permit = (run.losses >= SUSPECT_LOSSES).then(|| self.suspects.try_acquire());
        let Ok(permit) = permit.transpose() else {
            return Ok(Attempted::Suspect);
        };
        let Some(spec) = runs.spec(run.key).await? else {
            return Ok(Attempted::Held);
        };
        let (mut spec, checked) = match self.read_spec(&spec) {
            Ok(read) => read,
            Err(fault) => return Ok(Attempted::Unfit(fault)),
        };
        // Anyone else who waits for the output reads it from the checkpoint.
        spec.is_awaited &= starter.is_some_and(Starter::has_readers);

        let asked = Instant::now();
        let Some(mut start) = runs.begin(&run).await? else {
            return Ok(Attempted::Held);
        };
        let is_first = run.status == RunStatus::Pending;
        if !is_first && spec.kept.is_some() && RunInfo::decode(&run.info).queue.is_none() {
            // Readers may hold ids that the last attempt never wrote, so none of those is given out again.
            start.last_event = start.last_event.max(run.epoch * EVENTS_PER_EPOCH);
        }
        let attempt = Attempt {
            host: self,
            run: &run,
            spec: &spec,
            asked,
            is_first,
            losses: run.losses,
            starter,
            claimed: Arc::default(),
        };
        tokio::select! {
            result = attempt.make(start, checked) => result,
            never = self.suspect_until_it_moves(&run, permit) => match never {},
        }
    }

    /// What comes of the run without an attempt, if anything.
    async fn look_at(&self, run: &RunRecord) -> Result<Option<Attempted>, StorageError> {
        let end = match run.status {
            RunStatus::Running if run.is_held => return Ok(Some(Attempted::Held)),
            status if !status.is_unfinished() => RunEnd::stored(status, &run.outcome),
            _ if run.is_cancelled => self.control.give_up(run, RunEnd::cancelled()).await?,
            _ if let Some(other) = run.behind => return Ok(Some(Attempted::Queued(other))),
            _ if run.is_held => return Ok(Some(Attempted::Held)),
            _ if run.losses >= MAX_LOSSES => {
                let lost = RunError::WorkersLost {
                    thread: run.thread.clone(),
                    attempts: run.losses,
                };
                self.control
                    .give_up(run, self.failure(&run.id, lost.into(), false))
                    .await?
            }
            _ => return Ok(None),
        };
        Ok(Some(Attempted::Ended(end)))
    }

    fn read_spec(&self, bytes: &[u8]) -> Result<(RunSpec, Checked), Fault> {
        let spec = RunSpec::decode(bytes)?;
        let unknown = || RunError::UnknownGraph {
            graph: spec.graph.to_string(),
        };
        let checked = self
            .graphs
            .get(&spec.graph)
            .ok_or_else(unknown)?
            .check(&spec)?;
        Ok((spec, checked))
    }

    /// Holds the permit until the run's thread has taken a step, which clears the run.
    async fn suspect_until_it_moves(
        &self,
        run: &RunRecord,
        mut permit: Option<SemaphorePermit<'_>>,
    ) -> std::convert::Infallible {
        while permit.is_some() {
            tokio::time::sleep(SUSPECT_CHECK).await;
            let now = self.control.storage.runs.run(&run.thread, &run.id).await;
            permit.take_if(|_| matches!(now, Ok(Some(now)) if now.losses == 0));
        }
        std::future::pending().await
    }

    pub fn failure(&self, run: &str, fault: Fault, exposes_errors: bool) -> RunEnd {
        let detail = (self.describe)(Err(&fault));
        let mut end = RunEnd::failed(fault.into_failure(run, exposes_errors));
        end.outcome.detail = detail;
        end
    }
}
