//! Ends a step: makes it durable, and then tells the stream's reader of it.

use super::route::RouterKind;
use super::{Run, Stoppable};
use crate::engine::blueprint::{Body, Exit};
use crate::engine::events::Emitted;
use crate::engine::format::{ChildStep, Note, StoredFrontier};
use crate::engine::persistence::{Background, CheckpointWriter, NewCheckpoint};
use crate::engine::{Kinds, Origin, RunError, SubgraphValues};
use crate::state::State;
use crate::state::stored::StoredWrites;
use crate::state::update::Writes;

/// Where a run's steps go.
pub(in crate::engine) enum StepSink<'a, S: State> {
    /// The outermost graph of a run without a thread.
    None,
    Thread(&'a mut CheckpointWriter),
    /// The run is a subgraph. Its steps are pending writes of its parent's step, and `saved` of `written` are in them.
    Parent {
        written: Writes<S>,
        saved: usize,
    },
}

impl<S: State> StepSink<'_, S> {
    #[inline]
    pub(super) fn collect(&mut self, writes: &Writes<S>) {
        if let Self::Parent { written, .. } = self {
            written.append_copy(writes);
        }
    }
}

impl<S: State, D> Run<'_, S, D> {
    #[inline]
    pub(super) async fn checkpoint(&mut self, origin: Origin) -> Stoppable {
        let mut is_last = true;
        if self.live.is_on_thread {
            is_last = self.save(origin).await?;
        } else if let StepSink::None = self.sink {
            self.cx.current.pending().end_step();
        }
        let graph = &self.cx.current.graph;
        if let Some(sink) = &graph.run.sink {
            if graph.own_sink(Kinds::VALUES).is_some() {
                let values = SubgraphValues(self.live.value.clone());
                sink.push(Emitted::Values(graph.path.clone(), self.step, values));
            }
            // A reader that has taken and dropped the state spares the next step a copy of it.
            sink.drained().await;
        }
        match &graph.run.thread {
            Some(thread) if !is_last => Ok(thread.check_shutdown()?),
            _ => Ok(()),
        }
    }

    /// Returns whether the run is finished.
    async fn save(&mut self, origin: Origin) -> Result<bool, RunError> {
        let run = self.cx.current.run();
        if let (StepSink::Thread(_), Some(thread)) = (&self.sink, &run.thread)
            && run.pending.has_entries()
        {
            // A task that outlasts its subgraph's timeout must not leave its notes in the next step.
            thread.wait_for(Background::Executor).await;
            run.pending.blocking_calls.clear();
        }
        let is_last = self.record(origin)?;
        let run = self.cx.current.run();
        // The last step goes with the commit that follows it at once, unless a reader could see it first.
        if !(is_last || self.is_foregone(origin)) || run.sink.is_some() {
            run.flush().await?;
        }
        Ok(is_last)
    }

    /// Whether this is the start of a subgraph that a crash would only make begin again in the same way.
    fn is_foregone(&self, origin: Origin) -> bool {
        origin == Origin::Input
            && matches!(self.sink, StepSink::Parent { .. })
            && self.cx.current.graph.has_threads_state::<S>()
            && self.blueprint.router_kind(None, &Exit::Plain) == RouterKind::None
    }

    /// Returns whether the run is finished.
    fn record(&mut self, origin: Origin) -> Result<bool, RunError> {
        let frontier = StoredFrontier::encode(&mut self.frontier, self.blueprint)?;
        let is_last = frontier.is_finished();
        let has_started_node = self.has_function_task();
        let current = &self.cx.current;
        match &mut self.sink {
            StepSink::None => {}
            StepSink::Thread(writer) => {
                let checkpoint = NewCheckpoint {
                    origin,
                    step: self.step,
                    frontier,
                    keep_notes: false,
                };
                writer.append(current.pending(), self.live, checkpoint)?;
            }
            StepSink::Parent { written, saved } => {
                let new = written
                    .0
                    .iter()
                    .skip(std::mem::replace(saved, written.0.len()));
                let path = &current.graph.path;
                let unstorable = |source| RunError::State {
                    path: path.clone(),
                    step: self.step,
                    node: None,
                    source,
                };
                let step = ChildStep {
                    number: self.step,
                    writes: StoredWrites::encode_all::<S>(new).map_err(unstorable)?,
                    own_state: current.graph.has_threads_state::<S>(),
                    frontier,
                    version: None,
                };
                current.pending().write(Note::Stepped {
                    scope: current.graph.scope.clone(),
                    step,
                })?;
                if let Some(thread) = current.thread().filter(|_| has_started_node) {
                    thread.update_started(|started| started.steps -= 1);
                }
            }
        }
        Ok(is_last)
    }

    /// On a thread, counts the step among those that have started a node, until it is recorded.
    #[inline]
    pub(super) fn record_start(&self) -> Result<(), RunError> {
        let Some(thread) = self.cx.current.thread() else {
            return Ok(());
        };
        thread.check_lease()?;
        if self.has_function_task() {
            thread.update_started(|started| started.steps += 1);
        }
        Ok(())
    }

    fn has_function_task(&self) -> bool {
        self.tasks
            .iter()
            .any(|task| matches!(self.blueprint.nodes[task.node].body, Body::Function(_)))
    }

    /// An async router can take long, fail or pause, so a thread's input is stored before it runs.
    pub(super) async fn save_unrouted_input(&mut self) -> Result<bool, RunError> {
        let kind = self.blueprint.router_kind(None, &Exit::Plain);
        let (StepSink::Thread(writer), RouterKind::Async) = (&mut self.sink, kind) else {
            return Ok(false);
        };
        let checkpoint = NewCheckpoint {
            origin: Origin::Input,
            step: 0,
            frontier: StoredFrontier::unrouted(),
            keep_notes: false,
        };
        writer.append(self.cx.current.pending(), self.live, checkpoint)?;
        Box::pin(self.cx.current.run().flush()).await?;
        Ok(true)
    }
}
