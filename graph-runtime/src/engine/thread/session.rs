//! One call's hold on a thread: it is opened, given its request, and closed.

use super::cancel_watcher::ClaimSender;
use super::request::Request;
use super::{Pause, Thread};
use crate::checkpoint::Status;
use crate::engine::context::GraphContext;
use crate::engine::events::Sink;
use crate::engine::format::StoredFrontier;
use crate::engine::persistence::{CheckpointWriter, ClaimedThread, NewCheckpoint, PendingWrites};
use crate::engine::run::{Frontier, Run, StepSink};
use crate::engine::{CheckpointId, Context, Definition, Origin, Path, RunError};
use crate::state::StateError;
use crate::state::live::Live;
use std::sync::Arc;

pub(super) struct Session<G: Definition> {
    pub thread: Thread<G>,
    pub claimed: Arc<ClaimedThread>,
    pub graph: Arc<GraphContext>,
    pub writer: CheckpointWriter,
    pub live: Live<G::State>,
    pub phase: Phase,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    /// Only a new checkpoint makes the call count as having changed the thread.
    Open,
    /// The call has taken up the step in progress.
    Changed,
    /// It is known which status the thread is left in, or that it is left as it was found.
    Closing(Option<Status>),
}

/// Where a run that did not fail has left its thread.
pub(crate) struct FinalState<S> {
    pub id: CheckpointId,
    pub state: Arc<S>,
    pub pause: Option<Pause>,
}

/// Claims the thread, runs the graph on it, and lets it go.
pub(super) async fn run<G: Definition>(
    thread: Thread<G>,
    mut request: Request<G::State>,
    sink: Option<Arc<Sink>>,
    watcher: ClaimSender,
) -> Result<FinalState<G::State>, RunError> {
    let mut session = Session::open(thread, &mut request, sink).await?;
    let claimed = session.claimed.clone();
    watcher.send(claimed.clone()).ok();
    let result = tokio::select! {
        biased;
        error = claimed.ended() => Err(error.into()),
        result = session.dispatch(request) => result,
    };
    let pause = session.close(result, Status::Done).await?;
    session.keep_warm();
    Ok(FinalState {
        id: CheckpointId(
            session
                .writer
                .parent
                .as_ref()
                .map_or(0, |parent| parent.number),
        ),
        state: std::mem::take(&mut session.live.value),
        pause,
    })
}

/// Claims the thread, changes it without running a node, and lets it go.
pub(super) async fn edit<G: Definition>(
    thread: Thread<G>,
    mut request: Request<G::State>,
) -> Result<CheckpointId, RunError> {
    let mut session = Session::open(thread, &mut request, None).await?;
    let result = session.dispatch(request).await;
    let status = if session.writer.is_finished() {
        Status::Done
    } else if session.pending().index().is_paused() {
        Status::Paused
    } else {
        Status::Stopped
    };
    session.close(result, status).await?;
    session.keep_warm();
    Ok(CheckpointId(session.writer.last))
}

impl<G: Definition> Session<G> {
    pub fn pending(&self) -> &PendingWrites {
        &self.graph.run.pending
    }

    pub fn context(&self) -> Context<G::Deps> {
        Context::new(self.thread.graph.deps.share(), self.graph.clone())
    }

    pub fn run(&mut self) -> Run<'_, G::State, G::Deps> {
        let cx = self.context();
        Run::new(
            G::BLUEPRINT,
            &mut self.live,
            cx,
            StepSink::Thread(&mut self.writer),
        )
    }

    /// The number of the step before the one in progress.
    pub fn step(&self) -> u64 {
        self.writer.parent.as_ref().map_or(0, |parent| parent.step)
    }

    /// What runs next.
    pub fn stored_frontier(&self) -> StoredFrontier {
        self.writer
            .parent
            .as_ref()
            .map(|parent| parent.frontier.clone())
            .unwrap_or_default()
    }

    pub fn decode(&self, stored: &StoredFrontier) -> Result<Frontier, RunError> {
        stored
            .decode(G::BLUEPRINT)
            .map_err(|cause| self.claimed.unreadable(cause))
    }

    /// Adds a checkpoint that no step made.
    pub fn append(
        &mut self,
        origin: Origin,
        frontier: StoredFrontier,
        keep_notes: bool,
    ) -> Result<(), RunError> {
        let checkpoint = NewCheckpoint {
            origin,
            step: self.step(),
            frontier,
            keep_notes,
        };
        self.writer
            .append(&self.graph.run.pending, &mut self.live, checkpoint)
    }

    pub fn state_error(&self, source: StateError) -> RunError {
        RunError::State {
            path: Path::default(),
            step: self.step(),
            node: None,
            source,
        }
    }
}
