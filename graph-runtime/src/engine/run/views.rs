//! Runs the routers of a parallel step, each on the step's starting state plus its own node's update.

use super::frontier::Decision;
use super::route::{RouterKind, decide};
use super::task::StepTask;
use super::{Run, Stoppable};
use crate::engine::Context;
use crate::engine::blueprint::Blueprint;
use crate::engine::stop_reason::StopReason;
use crate::state::State;
use crate::state::live::Live;
use futures_util::StreamExt;
use parking_lot::Mutex;

/// Each async router that is running holds a copy of the state.
const MAX_VIEWS: usize = 64;

impl<S: State, D> Run<'_, S, D> {
    pub(super) async fn decide_on_own_views(&mut self) -> Stoppable {
        let blueprint = self.blueprint;
        let mut decided = Vec::new();
        let mut with_async_routers = Vec::new();
        for (index, task) in self.tasks.iter().enumerate() {
            let Some(output) = &task.output else { continue };
            match blueprint.router_kind(Some(task.node), &output.exit) {
                RouterKind::None => {}
                RouterKind::Async => with_async_routers.push(index),
                RouterKind::Sync => {
                    self.cx
                        .current
                        .enter(blueprint.name(task.node), self.step, index);
                    decided.push((
                        index,
                        decide_on(self.live, blueprint, &mut self.cx, task).await,
                    ));
                }
            }
        }
        if !with_async_routers.is_empty() {
            decided.extend(self.decide_on_copies(with_async_routers).await);
            decided.sort_by_key(|(index, _)| *index);
        }
        let mut stop = None;
        for (index, decision) in decided {
            match decision {
                Ok(decision) => self.tasks[index].decision = Some(Box::new(decision)),
                Err(reason) => StopReason::gather(&mut stop, reason),
            }
        }
        stop.map_or(Ok(()), Err)
    }

    /// Async routers overlap, so each needs a copy of the state. One that has decided leaves its copy to the next.
    fn decide_on_copies(
        &self,
        tasks: Vec<usize>,
    ) -> impl Future<Output = Vec<(usize, Stoppable<Decision>)>> + Send {
        let Self {
            blueprint,
            cx,
            tasks: all_tasks,
            step,
            ..
        } = self;
        let state = &self.live.value;
        async move {
            let spare_views = &Mutex::new(Vec::new());
            let on_copy = |index: usize| async move {
                let task = &all_tasks[index];
                let mut cx = Context::new(cx.deps.clone(), cx.current.graph.clone());
                cx.current.enter(blueprint.name(task.node), *step, index);
                let mut view = spare_views
                    .lock()
                    .pop()
                    .unwrap_or_else(|| Live::<S>::new(state.clone()));
                view.is_on_thread = cx.current.thread().is_some();
                let decision = decide_on(&mut view, blueprint, &mut cx, task).await;
                spare_views.lock().push(view);
                (index, decision)
            };
            let at_once = cx
                .current
                .graph
                .settings
                .max_concurrency
                .unwrap_or(MAX_VIEWS);
            futures_util::stream::iter(tasks)
                .map(on_copy)
                .buffer_unordered(at_once)
                .collect()
                .await
        }
    }
}

/// Applies the task's update and takes it back, which costs as much as the update and not as the state.
async fn decide_on<S: State, D>(
    view: &mut Live<S>,
    blueprint: &Blueprint<S, D>,
    cx: &mut Context<D>,
    task: &StepTask<S>,
) -> Stoppable<Decision> {
    let Some(output) = &task.output else {
        return Ok(Decision::default());
    };
    let mut decision = Decision::from_exit(&output.exit);
    let mut undo = Vec::new();
    let decided = match view.try_out(output.writes.clone(), &mut undo) {
        Ok(()) => decide(blueprint, Some(task.node), &*view.value, cx, &mut decision).await,
        Err(source) => Err(cx.current.state_error(source).into()),
    };
    view.undo(undo);
    decided.map(|()| decision)
}
