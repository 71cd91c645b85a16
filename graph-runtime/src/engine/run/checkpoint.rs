//! Makes a merged step durable, and then tells the stream's reader of it.

use super::route::Effort;
use super::{Agenda, Halt, Run, StoredAgenda};
use crate::engine::blueprint::{Body, Done, Exit};
use crate::engine::events::Emitted;
use crate::engine::ledger::{ChildStep, Ledger, Note};
use crate::engine::thread::{NewStep, Trail};
use crate::engine::wiring::NodeId;
use crate::engine::{Kinds, Origin, RunError, SubgraphValues};
use crate::state::State;
use crate::state::stored::StoredWrites;
use crate::state::update::Writes;

/// Who takes a run's steps.
pub(in crate::engine) enum Keeper<'a, S: State> {
    Nobody,
    Thread(&'a mut Trail),
    /// The run is a subgraph. Its steps are notes about its parent's step, and `saved` of its writes are in them.
    Parent {
        written: Writes<S>,
        saved: usize,
    },
}

impl<S: State> Keeper<'_, S> {
    #[inline]
    pub(super) fn collect(&mut self, writes: &Writes<S>) {
        if let Self::Parent { written, .. } = self {
            written.append_copy(writes);
        }
    }

    /// Ends a step that is not stored. A subgraph's notes last as long as its parent's step.
    #[inline]
    pub(super) fn forget_step(&self, ledger: &Ledger) {
        if let Self::Nobody = self {
            ledger.turn_page();
        }
    }
}

impl<S: State, D> Run<'_, S, D> {
    /// Goes on from a stored step.
    pub fn restore(&mut self, agenda: Agenda, step: u64) {
        // The run that stored it may have had breakpoints of its own.
        self.has_breakpoints |= agenda.pause_after.is_some();
        (self.agenda, self.step) = (agenda, step);
    }

    /// Counts steps that an earlier attempt took against the step limit.
    pub fn count_taken(&mut self, steps: u64) {
        self.steps_left = self.steps_left.saturating_sub(steps);
    }

    /// Begins a step on a thread, if the run still owns it.
    pub(super) fn note_start(&mut self) -> Result<(), RunError> {
        let Some(thread) = self.cx.seat.ledger().thread() else {
            return Ok(());
        };
        thread.check_lease()?;
        let nodes = self.blueprint.nodes;
        self.is_started = self
            .agenda
            .jobs
            .iter()
            .any(|job| matches!(nodes[job.node].body, Body::Function(_)));
        thread.note_started(|started| started.steps += u64::from(self.is_started));
        Ok(())
    }

    /// An async router can take long, fail or pause, so a thread's input is stored before it runs.
    pub(super) async fn save_unrouted_input(&mut self) -> Result<bool, RunError> {
        let (Keeper::Thread(trail), Effort::Async) =
            (&mut self.keeper, self.blueprint.effort(None, &Exit::Plain))
        else {
            return Ok(false);
        };
        let ledger = self.cx.seat.ledger();
        let agenda = StoredAgenda::unrouted();
        trail.append(
            ledger,
            self.live,
            NewStep {
                origin: Origin::Input,
                step: 0,
                agenda,
                keep_notes: false,
            },
        )?;
        Box::pin(ledger.flush()).await.map(|()| true)
    }

    /// Commits the next step as an edit, with `node` and its update in place of the tasks that were due.
    pub async fn act_as(&mut self, node: NodeId, update: Writes<S>) -> Result<(), Box<Halt>> {
        self.step += 1;
        self.agenda.jobs.clear();
        self.agenda.ghosts.clear();
        self.cx.seat.enter(self.blueprint.name(node), self.step, 0);
        let keeps_work = !self.agenda.deferred.is_empty() || !self.agenda.arrivals.is_empty();
        self.finish_alone(node, Done::plain(update)).await?;
        let wiring = self.blueprint.wiring;
        self.agenda.close(wiring);
        if let Some((one, other)) = self
            .agenda
            .unreachable_pairs(self.blueprint)
            .pop()
            .filter(|_| keeps_work)
        {
            let reason = format!(
                "it would leave {} pending beside {}, which no run of the graph does; `abandon` the step first",
                other.describe(wiring),
                one.describe(wiring)
            );
            return Err(RunError::InvalidEdit {
                node: self.blueprint.name(node),
                reason,
            }
            .into());
        }
        self.commit_edit().await
    }

    /// Commits the next step as an edit. All of its tasks have finished.
    pub async fn commit_finished(&mut self) -> Result<(), Box<Halt>> {
        self.step += 1;
        self.step_together().await?;
        self.agenda.close(self.blueprint.wiring);
        self.commit_edit().await
    }

    async fn commit_edit(&mut self) -> Result<(), Box<Halt>> {
        self.agenda.pause_after = None;
        self.checkpoint(Origin::Edit).await
    }

    pub async fn checkpoint(&mut self, origin: Origin) -> Result<(), Box<Halt>> {
        let mut is_last = true;
        if self.on_thread {
            let ledger = self.cx.seat.ledger();
            if let (Keeper::Thread(_), true, Some(thread)) =
                (&self.keeper, ledger.has_entries(), ledger.thread())
            {
                // A task that outlasts its subgraph's timeout must not leave its notes in the next step.
                thread.lanes.closed().await;
                ledger.blocking_calls.clear();
            }
            is_last = self.record(origin)?;
            let frame = &self.cx.seat.frame;
            // The last step goes with the commit that follows it at once, unless a reader could see it first.
            if !(is_last || self.is_foregone(origin)) || frame.shared.sink.is_some() {
                frame.shared.ledger.flush().await?;
            }
        } else {
            self.keeper.forget_step(self.cx.seat.ledger());
        }
        let frame = &self.cx.seat.frame;
        if let Some(sink) = frame.own_sink(Kinds::VALUES) {
            sink.push(Emitted::Values(
                frame.path.clone(),
                self.step,
                SubgraphValues(self.live.value.clone()),
            ));
        }
        // A reader that has taken and dropped the state spares the next step a copy of it.
        if let Some(sink) = &frame.shared.sink {
            sink.drained().await;
        }
        match frame.shared.ledger.thread() {
            Some(thread) if !is_last => Ok(thread.check_stop()?),
            _ => Ok(()),
        }
    }

    /// Whether this is the start of a subgraph that a crash would only make begin again in the same way.
    fn is_foregone(&self, origin: Origin) -> bool {
        origin == Origin::Input
            && matches!(self.keeper, Keeper::Parent { .. })
            && self.cx.seat.frame.has_threads_state::<S>()
            && self.blueprint.effort(None, &Exit::Plain) == Effort::None
    }

    /// Returns whether the run is finished.
    fn record(&mut self, origin: Origin) -> Result<bool, RunError> {
        let frame = &self.cx.seat.frame;
        let agenda = StoredAgenda::encode(&mut self.agenda, self.blueprint)?;
        let is_last = agenda.is_finished();
        match &mut self.keeper {
            Keeper::Nobody => {}
            Keeper::Thread(trail) => {
                trail.append(
                    &frame.shared.ledger,
                    self.live,
                    NewStep {
                        origin,
                        step: self.step,
                        agenda,
                        keep_notes: false,
                    },
                )?;
            }
            Keeper::Parent { written, saved } => {
                let new = written
                    .0
                    .iter()
                    .skip(std::mem::replace(saved, written.0.len()));
                let unstorable = |source| RunError::State {
                    path: frame.path.clone(),
                    step: self.step,
                    node: None,
                    source,
                };
                let writes = StoredWrites::encode_all::<S>(new).map_err(unstorable)?;
                let step = ChildStep {
                    number: self.step,
                    writes,
                    own_state: frame.has_threads_state::<S>(),
                    agenda,
                    version: None,
                };
                frame.shared.ledger.write(Note::Stepped {
                    scope: frame.scope.clone(),
                    step,
                })?;
                if let Some(thread) = frame.shared.ledger.thread() {
                    thread.note_started(|started| started.steps -= u64::from(self.is_started));
                }
            }
        }
        Ok(is_last)
    }
}
