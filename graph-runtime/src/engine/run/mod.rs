//! The loop that every run goes through, with or without a thread, as a graph or a subgraph.

mod alone;
mod breakpoint;
mod checkpoint;
mod concurrency;
mod execute;
mod frame;
mod guard;
mod halt;
mod hazards;
mod lanes;
mod merge;
mod migrate;
mod pace;
mod pending;
mod plan;
mod queue;
mod route;
pub(super) mod saved;
mod sprint;
mod stored_agenda;

pub(super) use checkpoint::Keeper;
pub use execute::Access;
pub(super) use frame::{Frame, Shared};
pub(super) use guard::ThreadGuard;
pub use halt::Halt;
pub(super) use migrate::{StoredStep, migrate_step};
pub(super) use plan::Agenda;
pub(super) use stored_agenda::{StoredAgenda, node_called};

use super::blueprint::{Blueprint, Exit};
use super::context::Seat;
use super::wiring::NodeId;
use super::{Context, Origin, RunError};
use crate::state::live::Live;
use crate::state::update::Writes;
use crate::state::{State, StateError};
use pace::Pace;
use plan::{Decision, Job};

/// How many of its last steps a run at the step limit reports.
const STEPS_REPORTED: u64 = 6;

pub(super) struct Run<'a, S: State, D: 'static> {
    blueprint: &'static Blueprint<S, D>,
    pub live: &'a mut Live<S>,
    cx: Context<D>,
    pub agenda: Agenda,
    /// The step that is running, or has just run.
    pub step: u64,
    pub keeper: Keeper<'a, S>,
    steps_left: u64,
    pace: Pace,
    on_thread: bool,
    has_breakpoints: bool,
    /// Whether the thread counts this step among those that have started a node.
    is_started: bool,
}

impl<'a, S: State, D> Run<'a, S, D> {
    pub fn new(
        blueprint: &'static Blueprint<S, D>,
        live: &'a mut Live<S>,
        cx: Context<D>,
        keeper: Keeper<'a, S>,
    ) -> Self {
        let thread = cx.seat.ledger().thread();
        let for_this_run = thread.is_some_and(|thread| {
            !thread.pause_before.is_empty() || !thread.pause_after.is_empty()
        });
        let (on_thread, has_breakpoints) =
            (thread.is_some(), blueprint.has_breakpoints || for_this_run);
        live.is_on_thread = on_thread;
        let (steps_left, pace) = (cx.seat.frame.settings.step_limit(), Pace::default());
        Self {
            blueprint,
            live,
            cx,
            agenda: Agenda::default(),
            step: 0,
            keeper,
            steps_left,
            pace,
            on_thread,
            has_breakpoints,
            is_started: false,
        }
    }

    /// Takes in the input and follows the edges from `START`.
    pub async fn begin(&mut self, input: Writes<S>) -> Result<(), Box<Halt>> {
        self.merge(None, input, &Exit::Plain)?;
        self.validate()?;
        let is_saved = self.on_thread && self.save_unrouted_input().await?;
        self.leave_start(if is_saved {
            Origin::Step
        } else {
            Origin::Input
        })
        .await
    }

    pub async fn leave_start(&mut self, origin: Origin) -> Result<(), Box<Halt>> {
        self.cx.seat.enter("START", 0, 0);
        let decision = route::decide(
            self.blueprint,
            None,
            Decision::default(),
            &*self.live.value,
            &mut self.cx,
        )
        .await?;
        self.agenda.follow(self.blueprint.wiring, None, decision);
        self.agenda.close(self.blueprint.wiring);
        self.checkpoint(origin).await
    }

    /// Takes steps until nothing is left to do.
    pub async fn drive(&mut self) -> Result<(), Box<Halt>> {
        let mut last_steps = Vec::new();
        let is_observed = self.on_thread || self.cx.seat.frame.shared.sink.is_some();
        let may_sprint = !is_observed && !self.has_breakpoints && self.cx.seat.frame.is_quiet;
        while self.plan(&mut last_steps)? {
            if self.on_thread {
                self.note_start()?;
            }
            if let [Job { node, .. }] = self.agenda.jobs[..] {
                let is_free = may_sprint && self.agenda.ghosts.is_empty() && !self.live.is_shared();
                match self.blueprint.sprinter(node).filter(|_| is_free) {
                    Some(function) => self.sprint(node, function).await?,
                    None => self.step_alone().await?,
                }
            } else {
                Box::pin(self.step_together()).await?;
            }
            self.agenda.close(self.blueprint.wiring);
            if is_observed {
                self.checkpoint(Origin::Step).await?;
            } else {
                self.keeper.forget_step(self.cx.seat.ledger());
            }
            if self.pace.is_due() {
                tokio::task::yield_now().await;
            }
        }
        Ok(())
    }

    /// Whether there is another step to take.
    #[inline]
    fn plan(&mut self, last: &mut Vec<Vec<&'static str>>) -> Result<bool, Box<Halt>> {
        if self.has_breakpoints {
            self.stop_at_breakpoint()?;
        }
        if self.agenda.jobs.is_empty() {
            let Some((target, missing)) = self.agenda.unfilled_join(self.blueprint.wiring) else {
                return Ok(false);
            };
            let path = self.cx.seat.frame.path.clone();
            return Err(RunError::UnfilledJoin {
                path,
                step: self.step,
                target,
                missing,
            }
            .into());
        }
        if self.steps_left <= STEPS_REPORTED {
            self.near_limit(last)?;
        }
        self.steps_left -= 1;
        self.step += 1;
        Ok(true)
    }

    #[cold]
    fn near_limit(&self, last: &mut Vec<Vec<&'static str>>) -> Result<(), RunError> {
        let frame = &self.cx.seat.frame;
        if self.steps_left == 0 {
            let limit = frame.settings.step_limit();
            return Err(RunError::StepLimit {
                path: frame.path.clone(),
                limit,
                last: std::mem::take(last),
            });
        }
        let mut nodes: Vec<_> = self
            .agenda
            .jobs
            .iter()
            .map(|job| self.blueprint.name(job.node))
            .collect();
        nodes.dedup();
        last.push(nodes);
        Ok(())
    }

    /// Applies writes that were committed before.
    pub fn replay(&mut self, writes: Writes<S>) -> Result<(), Box<Halt>> {
        self.live
            .apply(writes)
            .map_err(|source| self.state_error(None, source))
    }

    #[inline]
    fn merge(
        &mut self,
        node: Option<NodeId>,
        writes: Writes<S>,
        exit: &Exit,
    ) -> Result<(), Box<Halt>> {
        self.keeper.collect(&writes);
        if let Exit::Applied = exit {
            return Ok(());
        }
        self.live
            .apply(writes)
            .map_err(|source| self.state_error(node, source))
    }

    #[inline]
    fn validate(&self) -> Result<(), Box<Halt>> {
        self.live
            .validate()
            .map_err(|source| self.state_error(None, source))
    }

    #[inline]
    fn follow(&mut self, node: NodeId, exit: Exit, decision: Decision) {
        match exit {
            Exit::Failed(error) => self.agenda.fail_over(self.blueprint.wiring, node, error),
            _ => self
                .agenda
                .follow(self.blueprint.wiring, Some(node), decision),
        }
        if self.has_breakpoints && self.pauses_after(node) {
            self.agenda.pause_after = Some(node);
        }
    }

    fn state_error(&self, node: Option<NodeId>, source: StateError) -> Box<Halt> {
        state_error(
            &self.cx.seat,
            node.map(|node| self.blueprint.name(node)),
            self.step,
            source,
        )
    }
}

#[cold]
fn state_error(
    seat: &Seat,
    node: Option<&'static str>,
    step: u64,
    source: StateError,
) -> Box<Halt> {
    RunError::State {
        path: seat.frame.path.clone(),
        step,
        node,
        source,
    }
    .into()
}
