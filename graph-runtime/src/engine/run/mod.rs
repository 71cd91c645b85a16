//! The loop that every run goes through, with or without a thread, as a graph or a subgraph.

mod breakpoint;
mod checkpoint;
mod execute;
mod frame;
mod halt;
mod lanes;
mod merge;
mod plan;
mod route;
pub(super) mod saved;
mod stored_agenda;

pub(super) use checkpoint::Keeper;
pub use execute::Access;
pub(super) use frame::{Frame, Shared};
pub use halt::Halt;
pub(super) use plan::Agenda;
pub(super) use stored_agenda::{StoredAgenda, node_called};

use super::blueprint::{Blueprint, Done, Exit};
use super::wiring::NodeId;
use super::{Context, Origin, RunError};
use crate::state::live::Live;
use crate::state::update::Writes;
use crate::state::{State, StateError};
use execute::{bare_function, call, give_up, judge, perform};
use plan::Decision;
use route::Effort;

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
    on_thread: bool,
    has_breakpoints: bool,
}

impl<'a, S: State, D> Run<'a, S, D> {
    pub fn new(
        blueprint: &'static Blueprint<S, D>,
        live: &'a mut Live<S>,
        cx: Context<D>,
        keeper: Keeper<'a, S>,
    ) -> Self {
        let thread = cx.seat.ledger().thread();
        let for_this_run =
            thread.is_some_and(|thread| !thread.pause_before.is_empty() || !thread.pause_after.is_empty());
        let (on_thread, has_breakpoints) = (thread.is_some(), blueprint.has_breakpoints || for_this_run);
        Self { blueprint, live, cx, agenda: Agenda::default(), step: 0, keeper, on_thread, has_breakpoints }
    }

    /// Takes in the input and follows the edges from `START`.
    pub async fn begin(&mut self, input: Writes<S>) -> Result<(), Box<Halt>> {
        self.merge(None, input, &Exit::Plain)?;
        self.validate()?;
        let is_saved = self.on_thread && self.save_unrouted_input().await?;
        self.leave_start(if is_saved { Origin::Step } else { Origin::Input }).await
    }

    pub async fn leave_start(&mut self, origin: Origin) -> Result<(), Box<Halt>> {
        self.cx.seat.enter("START", 0, 0);
        let decision =
            route::decide(self.blueprint, None, Decision::default(), &*self.live.value, &mut self.cx).await?;
        self.agenda.follow(self.blueprint.wiring, None, decision);
        self.agenda.close(self.blueprint.wiring);
        self.checkpoint(origin).await
    }

    /// Takes steps until nothing is left to do.
    pub async fn drive(&mut self) -> Result<(), Box<Halt>> {
        let mut steps_left = self.cx.seat.frame.shared.settings.step_limit;
        let mut last_steps = Vec::new();
        let is_observed = self.on_thread || self.cx.seat.frame.shared.sink.is_some();
        while self.plan(&mut steps_left, &mut last_steps)? {
            if self.agenda.jobs.len() > 1 {
                Box::pin(self.step_together()).await?;
            } else if let Some(mut job) = self.agenda.jobs.pop() {
                let (blueprint, node, cx) = (self.blueprint, job.node, &mut self.cx);
                cx.seat.enter(blueprint.name(node), self.step, 0);
                let done = match bare_function(&blueprint.nodes[node], cx) {
                    Some(function) => {
                        let result = call!(function, &*self.live.value, cx, &mut job.payload);
                        judge(cx, result).or_else(|fault| give_up(blueprint, node, cx, fault))?
                    }
                    None => perform(blueprint, Access::Alone(self.live), cx, job).await?,
                };
                if let Err(done) = self.try_finish_alone(node, done)? {
                    Box::pin(self.finish_alone(node, done)).await?;
                }
            }
            self.agenda.close(self.blueprint.wiring);
            if is_observed {
                Box::pin(self.checkpoint(Origin::Step)).await?;
            } else {
                self.forget_step();
            }
            // Without this, a loop of nodes that never wait could not be cancelled or timed out.
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }

    /// Whether there is another step to take.
    #[inline]
    fn plan(&mut self, steps_left: &mut u64, last: &mut Vec<Vec<&'static str>>) -> Result<bool, Box<Halt>> {
        if self.has_breakpoints {
            self.stop_at_breakpoint()?;
        }
        if self.agenda.jobs.is_empty() {
            let Some((target, missing)) = self.agenda.unfilled_join(self.blueprint.wiring) else {
                return Ok(false);
            };
            let path = self.cx.seat.frame.path.clone();
            return Err(RunError::UnfilledJoin { path, step: self.step, target, missing }.into());
        }
        if *steps_left <= STEPS_REPORTED {
            self.near_limit(*steps_left, last)?;
        }
        *steps_left -= 1;
        self.step += 1;
        Ok(true)
    }

    #[cold]
    fn near_limit(&self, steps_left: u64, last: &mut Vec<Vec<&'static str>>) -> Result<(), RunError> {
        let frame = &self.cx.seat.frame;
        if steps_left == 0 {
            let limit = frame.shared.settings.step_limit;
            return Err(RunError::StepLimit { path: frame.path.clone(), limit, last: std::mem::take(last) });
        }
        let mut nodes: Vec<_> = self.agenda.jobs.iter().map(|job| self.blueprint.name(job.node)).collect();
        nodes.dedup();
        last.push(nodes);
        Ok(())
    }

    /// Ends the step of a lone task without waiting, or hands the task back if that cannot be done.
    #[inline]
    fn try_finish_alone(&mut self, node: NodeId, done: Done<S>) -> Result<Result<(), Done<S>>, Box<Halt>> {
        let blueprint = self.blueprint;
        let router = blueprint.routers[node].as_ref().filter(|_| !matches!(done.exit, Exit::Failed(_)));
        if blueprint.wiring.nodes[node].exits.has_sends
            || router.is_some_and(|router| router.is_async || self.on_thread)
        {
            return Ok(Err(done));
        }
        self.merge(Some(node), done.writes, &done.exit)?;
        self.validate()?;
        let mut decision = Decision::from_exit(&done.exit);
        if let Some(router) = router {
            self.cx.seat.routing = true;
            let arms = execute::start(router, &*self.live.value, &self.cx, &mut None).into_ready();
            decision.arms = route::routed(&mut self.cx, arms)?;
        }
        self.follow(node, done.exit, decision);
        Ok(Ok(()))
    }

    /// Ends the step of a lone task. The merged state is then the very view that its routers need.
    async fn finish_alone(&mut self, node: NodeId, done: Done<S>) -> Result<(), Box<Halt>> {
        let effort = self.blueprint.effort(Some(node), &done.exit);
        let spare = (self.on_thread && effort != Effort::None).then(|| done.clone());
        self.merge(Some(node), done.writes, &done.exit)?;
        self.validate()?;
        let mut decision = Decision::from_exit(&done.exit);
        if effort != Effort::None {
            self.cx.seat.enter(self.blueprint.name(node), self.step, 0);
            // If routing fails, pauses or is cancelled, the node must not run again.
            let save = |cx: &Context<D>| {
                spare.iter().try_for_each(|done| saved::save(self.blueprint, node, &cx.seat, done))
            };
            if effort == Effort::Async {
                save(&self.cx)?;
            }
            let decided =
                route::decide(self.blueprint, Some(node), decision, &*self.live.value, &mut self.cx).await;
            if decided.is_err() {
                self.cx.seat.routing = false;
                save(&self.cx)?;
            }
            decision = decided?;
        }
        self.follow(node, done.exit, decision);
        Ok(())
    }

    /// Applies writes that were committed before.
    pub fn replay(&mut self, writes: Writes<S>) -> Result<(), Box<Halt>> {
        self.live.apply(writes).map_err(|source| self.state_error(None, source))
    }

    #[inline]
    fn merge(&mut self, node: Option<NodeId>, writes: Writes<S>, exit: &Exit) -> Result<(), Box<Halt>> {
        if let Keeper::Parent { written, .. } = &mut self.keeper {
            written.append(writes.clone());
        }
        if let Exit::Applied = exit {
            return Ok(());
        }
        self.live.apply(writes).map_err(|source| self.state_error(node, source))
    }

    #[inline]
    fn validate(&self) -> Result<(), Box<Halt>> {
        self.live.validate().map_err(|source| self.state_error(None, source))
    }

    #[inline]
    fn follow(&mut self, node: NodeId, exit: Exit, decision: Decision) {
        match exit {
            Exit::Failed(error) => self.agenda.fail_over(self.blueprint.wiring, node, error),
            _ => self.agenda.follow(self.blueprint.wiring, Some(node), decision),
        }
        if self.has_breakpoints && self.pauses_after(node) {
            self.agenda.pause_after = Some(node);
        }
    }

    #[cold]
    fn state_error(&self, node: Option<NodeId>, source: StateError) -> Box<Halt> {
        let (path, node) = (self.cx.seat.frame.path.clone(), node.map(|node| self.blueprint.name(node)));
        RunError::State { path, step: self.step, node, source }.into()
    }
}
