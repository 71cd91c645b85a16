//! Runs that outlive their requests.
//!
//! A route puts a [`RunSpec`] in the run log, and hands the run to a [`Runner`]. Wherever it then runs, it does
//! so by [`Attempt`]s.

mod attempt;
mod broadcast;
mod fault;
mod local;
mod slots;
mod spec;

#[cfg(feature = "temporal")]
pub(crate) use attempt::MAX_LOSSES;
pub(crate) use attempt::{Attempt, Attempted};
pub(crate) use fault::{ErrorBody, Fault};
pub(crate) use local::Local;
pub(crate) use slots::{Slot, Slots};
pub(crate) use spec::{Action, Json, RunInfo, RunSpec, StoredOutcome, Strategy, answers_by_id};

use super::Refusal;
use super::graphs::Checked;
use super::wire::{Frame, Modes};
use crate::checkpoint::runs::{RunRecord, RunStatus};
use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use std::sync::Arc;
use std::time::Duration;

/// Takes a run's events as they are made.
#[async_trait]
pub(crate) trait Listener: Send + Sync {
    /// What is worth rendering just now.
    fn modes(&self) -> Modes;

    /// The run waits for this.
    async fn send(&self, frame: Frame);

    /// Only for a listener whose readers outlast this process.
    #[cfg(feature = "temporal")]
    fn retractions(&self) -> Option<&parking_lot::Mutex<super::wire::Retractions>> {
        None
    }
}

/// A run that has just entered the log.
pub(crate) struct Admitted {
    pub record: RunRecord,
    pub spec: RunSpec,
    pub checked: Checked,
    /// Counts against the server's limits for as long as it is held.
    pub slot: Arc<Slot>,
}

/// What a reader asks of a run's events.
#[derive(Clone, Copy)]
pub(crate) struct Watch {
    pub modes: Modes,
    /// Replays the kept events with higher ids first. Ids begin at 1.
    pub after: Option<u64>,
}

impl Watch {
    pub const END: Self = Self {
        modes: Modes::empty(),
        after: None,
    };
}

/// What a reader is told. [`StreamItem::End`] comes last, unless the reader was too slow and has been dropped.
pub(crate) enum StreamItem {
    /// It has an id if the run keeps its events.
    Frame(Option<u64>, Frame),
    /// Events that were to be replayed are no longer kept.
    Gap,
    End(RunEnd),
}

pub(crate) type RunStream = BoxStream<'static, StreamItem>;

/// The last that a reader gets of a run.
#[derive(Clone)]
pub(crate) struct RunEnd {
    /// Unfinished if the run is to go on elsewhere or later, and the outcome's failure then says why.
    pub status: RunStatus,
    pub outcome: StoredOutcome,
    /// Spares the reader a look at the outcome's checkpoint.
    pub output: Option<Bytes>,
}

impl RunEnd {
    /// As the log has it. A run that it has forgotten was cancelled with its thread.
    pub fn of(record: Option<&RunRecord>) -> Self {
        let outcome = record
            .and_then(|record| StoredOutcome::decode(&record.outcome))
            .unwrap_or_default();
        Self {
            status: record.map_or(RunStatus::Cancelled, |record| record.status),
            outcome,
            output: None,
        }
    }

    pub fn for_shutdown() -> Self {
        Self::for_now("ServerShuttingDown", "the server is shutting down")
    }

    pub fn for_now(error: &str, reason: &str) -> Self {
        let failure = ErrorBody::new(
            error,
            format_args!("{reason}; the run has been accepted and will go on, so join it later"),
        );
        Self {
            status: RunStatus::Running,
            outcome: StoredOutcome {
                failure: Some(failure),
                ..StoredOutcome::default()
            },
            output: None,
        }
    }
}

/// Sees admitted runs through to their ends.
#[async_trait]
pub(crate) trait Runner: Send + Sync {
    /// The queue that its runs wait on, if other processes run them.
    fn queue(&self) -> Option<String> {
        None
    }

    /// A reader that is named here misses no event.
    async fn start(
        self: Arc<Self>,
        run: Admitted,
        reader: Option<Watch>,
    ) -> Result<Option<RunStream>, Refusal>;

    async fn watch(
        self: Arc<Self>,
        thread: &str,
        run: &str,
        reader: Watch,
    ) -> Result<RunStream, Refusal>;

    /// Returns when the run has ended, in whatever way.
    async fn cancel(&self, thread: &str, run: &str) -> Result<(), Refusal>;

    /// Ends every reader's items, and returns when nothing of any run is left in this process.
    async fn shut_down(&self, grace: Duration);
}
