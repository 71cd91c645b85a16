//! Runs that outlive their requests.
//!
//! A route puts a [`RunSpec`] in the run log, and hands the run to a [`Runner`], which only decides where it is
//! attempted: in this process, or on Temporal's workers. A [`RunHost`] makes the attempts in either place, and
//! [`Control`] is what any process can do to any run.

mod attempt;
mod broadcast;
mod control;
mod fault;
mod host;
mod local;
mod poller;
mod publisher;
mod reader;
mod slots;
mod spec;

pub(crate) use attempt::Listener;
pub(crate) use control::Control;
pub(crate) use fault::{ErrorBody, Fault};
pub(crate) use host::{Attempted, RunHost};
pub(crate) use local::Local;
pub(crate) use poller::{PollInterval, Poller, RETRY};
pub(crate) use slots::{Slot, Slots};
pub(crate) use spec::{Action, Json, RunInfo, RunSpec, StoredOutcome, Strategy, answers_by_id};

use super::Refusal;
use super::budget::Reservation;
use super::graphs::Checked;
use super::wire::{Frame, Modes};
use crate::checkpoint::runs::{NewRun, RunRecord, RunStatus};
use crate::checkpoint::{Head, Lease};
use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A run that has just entered the log.
pub(crate) struct Admitted {
    pub record: RunRecord,
    /// When the log was asked to admit it.
    pub asked: Instant,
    pub spec: RunSpec,
    pub checked: Checked,
    /// The thread's lease and head, if the admission claimed it.
    pub claimed: Option<(Lease, Head)>,
    /// These count against the server's limits for as long as they are held.
    pub slot: Arc<Slot>,
    pub memory: Arc<Reservation>,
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
    pub fn new(status: RunStatus, outcome: StoredOutcome) -> Self {
        Self {
            status,
            outcome,
            output: None,
        }
    }

    pub fn cancelled() -> Self {
        Self::new(RunStatus::Cancelled, StoredOutcome::default())
    }

    pub fn failed(failure: ErrorBody) -> Self {
        Self::new(
            RunStatus::Failed,
            StoredOutcome {
                failure: Some(failure),
                ..StoredOutcome::default()
            },
        )
    }

    /// As the log has it.
    pub fn stored(status: RunStatus, outcome: &[u8]) -> Self {
        Self::new(status, StoredOutcome::decode(outcome).unwrap_or_default())
    }

    pub fn for_shutdown() -> Self {
        Self::for_now("ServerShuttingDown", "the server is shutting down")
    }

    pub fn for_elsewhere() -> Self {
        Self::for_now("RunUnavailable", "another server has the run")
    }

    pub fn for_now(error: &str, reason: &str) -> Self {
        let failure = ErrorBody::new(
            error,
            format_args!("{reason}; the run has been accepted and will go on, so join it later"),
        );
        Self {
            status: RunStatus::Running,
            ..Self::failed(failure)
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

    /// Sets what the run's admission does besides storing it. `modes` are those that its first reader gets, or that
    /// are kept for later ones.
    fn prepare(&self, run: &mut NewRun, modes: Modes);

    /// A reader that is named here misses no event.
    async fn start(self: Arc<Self>, run: Admitted, reader: Option<Watch>) -> Option<RunStream>;

    async fn watch(&self, run: &RunRecord, reader: Watch) -> Result<RunStream, Refusal>;

    /// Returns when the run has ended, in whatever way.
    async fn cancel(&self, run: &RunRecord) -> Result<(), Refusal>;

    /// Ends every reader's items, and returns when nothing of any run is left in this process.
    async fn shut_down(&self, grace: Duration);
}
