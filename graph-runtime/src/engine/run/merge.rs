//! Ends a parallel step: routes each task on its own view, then merges all updates in order.

use super::plan::Decision;
use super::route::{Effort, decide};
use super::{Halt, Run, lanes, state_error};
use crate::engine::blueprint::{Done, Exit};
use crate::engine::wiring::NodeId;
use crate::engine::{Context, RunError};
use crate::state::State;
use crate::state::live::Live;
use crate::state::update::find_clash;
use futures_util::StreamExt;
use parking_lot::Mutex;

/// Each async router that is running holds a copy of the state.
const MAX_VIEWS: usize = 64;

impl<S: State, D> Run<'_, S, D> {
    pub(super) async fn step_together(&mut self) -> Result<(), Box<Halt>> {
        let jobs = std::mem::take(&mut self.agenda.jobs);
        self.cx.seat.enter("", self.step, 0);
        let results = lanes::run_all(self.blueprint, &self.live.value, &self.cx, jobs).await?;

        if let Some(clash) = find_clash(results.iter().map(|(_, done)| &done.writes)) {
            let name =
                |index: usize| format!("node `{}`", self.blueprint.name(results[index].0)).into();
            let (path, step) = (self.cx.seat.frame.path.clone(), self.step);
            let (first, second) = (name(clash.first), name(clash.second));
            return Err(RunError::Conflict {
                path,
                step,
                key: clash.key,
                first,
                second,
            }
            .into());
        }
        let decisions = self.decide_all(&results).await?;
        self.merge_all(results, decisions)?;
        self.validate()
    }

    fn merge_all(
        &mut self,
        mut results: Vec<(NodeId, Done<S>)>,
        decisions: Vec<(usize, Decision)>,
    ) -> Result<(), Box<Halt>> {
        if results.iter().any(|(_, done)| !done.writes.is_empty()) {
            let mut writer = self.live.writer();
            for (node, Done { writes, .. }) in &mut results {
                self.keeper.collect(writes);
                let name = Some(self.blueprint.name(*node));
                writer
                    .drain(writes)
                    .map_err(|source| state_error(&self.cx.seat, name, self.step, source))?;
            }
        }
        let (mut decisions, mut followed) = (decisions.into_iter().peekable(), None);
        for (index, (node, Done { exit, .. })) in results.into_iter().enumerate() {
            match (decisions.next_if(|(decided, _)| *decided == index), &exit) {
                (Some((_, decision)), _) => self.follow(node, exit, decision),
                // Copies of a worker that only has fixed edges all lead to the same place.
                (None, Exit::Plain) if followed.replace(node) == Some(node) => {}
                (None, _) => {
                    let decision = Decision::from_exit(&exit);
                    self.follow(node, exit, decision);
                }
            }
        }
        Ok(())
    }

    /// The decisions of the tasks that have routers or sends, by position.
    async fn decide_all(
        &mut self,
        results: &[(NodeId, Done<S>)],
    ) -> Result<Vec<(usize, Decision)>, Box<Halt>> {
        let (blueprint, step) = (self.blueprint, self.step);
        let (mut outcomes, mut waiting) = (Vec::new(), Vec::new());
        for (index, (node, done)) in results.iter().enumerate() {
            match blueprint.effort(Some(*node), &done.exit) {
                Effort::None => {}
                Effort::Async => waiting.push(index),
                // Applying the update and taking it back costs as much as the update, not as the state.
                Effort::Sync => {
                    let mut undo = Vec::new();
                    let tried = self.live.try_out(done.writes.clone(), &mut undo);
                    tried.map_err(|source| self.state_error(Some(*node), source))?;
                    self.cx.seat.enter(blueprint.name(*node), step, index);
                    let so_far = Decision::from_exit(&done.exit);
                    outcomes.push((
                        index,
                        decide(
                            blueprint,
                            Some(*node),
                            so_far,
                            &*self.live.value,
                            &mut self.cx,
                        )
                        .await,
                    ));
                    self.live.undo(undo);
                }
            }
        }

        // A router that has decided leaves its copy of the state to the next.
        let (state, cx, views) = (&self.live.value, &self.cx, &Mutex::new(Vec::new()));
        let on_own_view = |index: usize| async move {
            let (node, done) = &results[index];
            let mut cx = Context::new(cx.held_deps.clone(), cx.seat.frame.clone());
            cx.seat.enter(blueprint.name(*node), step, index);
            let mut view = views
                .lock()
                .pop()
                .unwrap_or_else(|| Live::<S>::new(state.clone()));
            view.is_on_thread = cx.seat.ledger().is_thread();
            let mut undo = Vec::new();
            if let Err(source) = view.try_out(done.writes.clone(), &mut undo) {
                return (
                    index,
                    Err(cx.seat.frame.state_error(&cx.seat, source).into()),
                );
            }
            let so_far = Decision::from_exit(&done.exit);
            let decision = decide(blueprint, Some(*node), so_far, &*view.value, &mut cx).await;
            view.undo(undo);
            views.lock().push(view);
            (index, decision)
        };
        if !waiting.is_empty() {
            let at_once = cx.seat.frame.settings.max_concurrency.unwrap_or(MAX_VIEWS);
            let routers = futures_util::stream::iter(waiting)
                .map(on_own_view)
                .buffer_unordered(at_once);
            outcomes.extend(routers.collect::<Vec<_>>().await);
            outcomes.sort_by_key(|(index, _)| *index);
        }

        let (mut decisions, mut halt) = (Vec::with_capacity(outcomes.len()), None);
        for (index, outcome) in outcomes {
            match outcome {
                Ok(decision) => decisions.push((index, decision)),
                Err(stopped) => Halt::gather(&mut halt, stopped),
            }
        }
        halt.map_or(Ok(decisions), Err)
    }
}
