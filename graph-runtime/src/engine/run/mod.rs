//! The loop that every run goes through, with or without a thread, as a graph or a subgraph.

mod breakpoint;
mod cached_output;
mod call;
mod checkpoint;
mod coop;
mod execute;
mod frontier;
mod hazards;
mod merge;
mod migrate;
mod parallel;
mod plan;
mod policy;
mod reachability;
mod route;
pub(super) mod saved;
mod stand_in;
mod stored_frontier;
mod task;
mod task_queue;
mod views;

pub(super) use checkpoint::StepSink;
pub(super) use frontier::Frontier;
pub(super) use migrate::{StoredStep, migrate_step};

use super::blueprint::Blueprint;
use super::stop_reason::StopReason;
use super::wiring::NodeId;
use super::{Context, Origin, RunError};
use crate::state::live::Live;
use crate::state::update::Writes;
use crate::state::{State, StateError};
use coop::CoopBudget;
use frontier::Decision;
use plan::StepLimit;
use task::StepTask;

type Stoppable<T = ()> = Result<T, Box<StopReason>>;

pub(super) struct Run<'a, S: State, D: 'static> {
    blueprint: &'static Blueprint<S, D>,
    live: &'a mut Live<S>,
    cx: Context<D>,
    pub sink: StepSink<'a, S>,
    /// The step that is running, or has just run.
    step: u64,
    /// That step's tasks, in merge order.
    tasks: Vec<StepTask<S>>,
    /// What is left to run after it.
    frontier: Frontier,
    step_limit: StepLimit,
    has_breakpoints: bool,
}

impl<'a, S: State, D> Run<'a, S, D> {
    pub fn new(
        blueprint: &'static Blueprint<S, D>,
        live: &'a mut Live<S>,
        cx: Context<D>,
        sink: StepSink<'a, S>,
    ) -> Self {
        let controls = cx.current.thread().map(|thread| &thread.controls);
        let has_own_breakpoints =
            controls.is_some_and(|own| !own.pause_before.is_empty() || !own.pause_after.is_empty());
        live.is_on_thread = controls.is_some();
        Self {
            blueprint,
            live,
            sink,
            step: 0,
            tasks: Vec::new(),
            frontier: Frontier::default(),
            step_limit: StepLimit::new(cx.current.graph.settings.step_limit()),
            has_breakpoints: blueprint.has_breakpoints || has_own_breakpoints,
            cx,
        }
    }

    /// Takes steps until nothing is left to do.
    pub async fn drive(&mut self) -> Stoppable {
        let mut coop = CoopBudget::default();
        while self.plan()? {
            self.execute().await?;
            self.merge()?;
            self.route().await?;
            self.checkpoint(Origin::Step).await?;
            if coop.is_spent() {
                tokio::task::yield_now().await;
            }
        }
        Ok(())
    }

    /// Takes in the input and follows the edges from `START`.
    pub async fn begin(&mut self, input: Writes<S>) -> Stoppable {
        self.sink.collect(&input);
        self.replay(input)?;
        self.validate()?;
        let is_saved = self.save_unrouted_input().await?;
        self.leave_start(if is_saved {
            Origin::Step
        } else {
            Origin::Input
        })
        .await
    }

    pub async fn leave_start(&mut self, origin: Origin) -> Stoppable {
        self.cx.current.enter("START", 0, 0);
        let mut decision = Decision::default();
        route::decide(
            self.blueprint,
            None,
            &*self.live.value,
            &mut self.cx,
            &mut decision,
        )
        .await?;
        self.frontier
            .follow(self.blueprint.wiring, None, &mut decision);
        self.frontier.close(self.blueprint.wiring);
        self.checkpoint(origin).await
    }

    /// Goes on from a stored step.
    pub fn restore(&mut self, frontier: Frontier, step: u64) {
        // The run that stored it may have had breakpoints of its own.
        self.has_breakpoints |= frontier.pause_after.is_some();
        self.frontier = frontier;
        self.step = step;
    }

    /// Applies writes that no task of this run made.
    pub fn replay(&mut self, writes: Writes<S>) -> Stoppable {
        self.live
            .apply(writes)
            .map_err(|source| self.state_error(None, source))
    }

    #[inline]
    fn validate(&self) -> Stoppable {
        self.live
            .validate()
            .map_err(|source| self.state_error(None, source))
    }

    #[cold]
    fn state_error(&self, node: Option<NodeId>, source: StateError) -> Box<StopReason> {
        let path = self.cx.current.graph.path.clone();
        let node = node.map(|node| self.blueprint.name(node));
        RunError::State {
            path,
            step: self.step,
            node,
            source,
        }
        .into()
    }
}
