//! Pieces of a task that pause and are saved each on their own, such as tool calls.

use super::{Context, Deps, GraphContext, TaskContext};
use crate::engine::format::{Finished, Note};
use crate::engine::scope::Scope;
use crate::engine::stop_reason::StopReason;
use crate::engine::{RunError, Task};
use crate::state::State;
use crate::state::stored::StoredWrites;
use crate::state::update::{Writes, find_clash};
use crate::{Error, Result};
use futures_util::future::BoxFuture;
use smallvec::SmallVec;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// Subtasks that run side by side inside one task.
pub(crate) struct Subtasks<'a> {
    current: &'a TaskContext,
    task: Scope,
    /// The scopes of the subtasks that earlier attempts began, by name.
    known: parking_lot::Mutex<HashMap<String, Scope>>,
    unfinished: AtomicUsize,
    /// Identifies a subtask by its order among its siblings, which an edit can change.
    name_of: &'a (dyn Fn(usize) -> String + Sync),
    /// Whether each subtask has started. Empty once they are all joined.
    started: SmallVec<[AtomicBool; 4]>,
}

/// One subtask. Its context has questions, `once` names and an idempotency key of its own.
pub(crate) struct Subtask<'a, D: 'static> {
    subtasks: &'a Subtasks<'a>,
    order: usize,
    cx: Context<D>,
}

/// How a subtask ended.
pub(crate) enum SubtaskEnd<S: State> {
    Done(Writes<S>),
    Failed(Error),
    Stopped(Box<StopReason>),
}

impl<D> Context<D> {
    pub(crate) fn shared_deps(&self) -> &Deps<D> {
        &self.deps
    }

    pub(crate) fn subtasks<'a>(
        &'a self,
        count: usize,
        name_of: &'a (dyn Fn(usize) -> String + Sync),
    ) -> Subtasks<'a> {
        let current = &self.current;
        let task = current.scope();
        let known = if current.pending().has_entries() {
            current.pending().index().subtasks_of(&task)
        } else {
            HashMap::new()
        };
        let started = (0..count).map(|_| AtomicBool::new(false)).collect();
        Subtasks {
            current,
            task,
            known: known.into(),
            unfinished: count.into(),
            name_of,
            started,
        }
    }

    /// Runs `work` with questions and `once` names of its own, and does not store its result. If it pauses, the
    /// task stops here, after `before_pause`.
    pub(crate) async fn run_apart<T>(
        &self,
        name: &str,
        work: impl for<'a> FnOnce(&'a Self) -> BoxFuture<'a, Result<T>>,
        before_pause: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let mut cx = context_of_subtask(
            &self.current,
            self.current.scope().subtask(0, name),
            &self.deps,
        );
        let result = cx.current.supervise(work(&cx)).await;
        let Some(stop) = cx.current.end_attempt() else {
            return result;
        };
        if stop.is_pause() {
            before_pause.await?;
        }
        Err(self.current.stop(stop).await)
    }
}

fn context_of_subtask<D>(outer: &TaskContext, scope: Scope, deps: &Deps<D>) -> Context<D> {
    let mut current = TaskContext::new(outer.graph.clone());
    current.enter(outer.node, outer.step, outer.index);
    current.subtask = Some(scope);
    current.spare_permit = outer.spare_permit.clone();
    current.may_retry = outer.may_retry;
    Context {
        deps: deps.clone(),
        current,
    }
}

impl Subtasks<'_> {
    pub fn open<D>(&self, order: usize, deps: &Deps<D>) -> Subtask<'_, D> {
        let name = (self.name_of)(order);
        let scope = self
            .known
            .lock()
            .remove(&name)
            .unwrap_or_else(|| self.task.subtask(order, &name));
        Subtask {
            subtasks: self,
            order,
            cx: context_of_subtask(self.current, scope, deps),
        }
    }

    /// The writes of all subtasks, in order. If one failed this fails, and if one paused the task stops here.
    /// `describe` names a subtask in the error for two that write one plain key.
    pub async fn join<S: State>(
        mut self,
        ends: impl IntoIterator<Item = SubtaskEnd<S>>,
        describe: impl Fn(usize) -> String,
    ) -> Result<SmallVec<[Writes<S>; 1]>> {
        let mut written = SmallVec::new();
        let mut stop = None;
        for end in ends {
            match end {
                SubtaskEnd::Done(writes) => written.push(writes),
                SubtaskEnd::Failed(error) => return Err(error),
                SubtaskEnd::Stopped(next) => StopReason::gather(&mut stop, next),
            }
        }
        if let Some(stop) = stop {
            return Err(self.current.stop(stop).await);
        }
        let Some(clash) = (written.len() > 1)
            .then(|| find_clash(written.iter()))
            .flatten()
        else {
            self.started.clear();
            return Ok(written);
        };
        Err(Error::fatal(RunError::Conflict {
            path: self.current.graph.path.clone(),
            step: self.current.step,
            key: clash.key,
            first: describe(clash.first).into(),
            second: describe(clash.second).into(),
        }))
    }
}

impl Drop for Subtasks<'_> {
    fn drop(&mut self) {
        let Some(thread) = self.current.thread().filter(|_| !self.started.is_empty()) else {
            return;
        };
        thread.update_started(|started| {
            for (order, has_started) in self.started.iter().enumerate() {
                *started.subtasks.entry((self.name_of)(order)).or_default() |=
                    has_started.load(Relaxed);
            }
        });
    }
}

impl<D> Subtask<'_, D> {
    pub fn context(&self) -> &Context<D> {
        &self.cx
    }

    /// How the subtask ended in an earlier attempt, unless it has to run again.
    pub async fn recall<S: State>(&self) -> Option<SubtaskEnd<S>> {
        let pending = self.cx.current.pending();
        let scope = self.cx.current.subtask.as_ref()?;
        if !pending.has_entries() {
            return None;
        }
        // An attempt that timed out may have left the subtask running.
        Box::pin(pending.blocking_calls.wait_for(scope)).await;
        let end = match pending.recall(scope) {
            Ok(Some(finished)) => match finished.writes.decode() {
                Ok(writes) => SubtaskEnd::Done(writes),
                Err(error) => SubtaskEnd::Stopped(self.cx.current.run().unreadable(error).into()),
            },
            Ok(None) => SubtaskEnd::Done(pending.recall_unsaved(scope)?),
            Err(stop) => SubtaskEnd::Stopped(stop),
        };
        self.set_started(matches!(end, SubtaskEnd::Done(_)));
        self.subtasks.unfinished.fetch_sub(1, Relaxed);
        Some(end)
    }

    /// Returns when the subtask may start on its side effects, and stops it if it may not.
    pub async fn start(&self) -> Result<()> {
        self.cx.current.prepare_effect().await?;
        self.set_started(true);
        Ok(())
    }

    pub(super) fn set_started(&self, has_started: bool) {
        self.subtasks.started[self.order].store(has_started, Relaxed);
    }

    /// Runs users' code, which a pause elsewhere in the task does not cut short. A panic is its error. After
    /// a pause of its own the result means nothing, and [`Self::end`] ignores it.
    pub async fn supervise<T>(&self, work: impl Future<Output = Result<T>> + Unpin) -> Result<T> {
        let _alive = self.subtasks.current.keep_alive();
        self.cx.current.supervise(work).await
    }

    /// Once a subtask has ended with writes it never runs again in this step: not on a retry of the node, nor
    /// on resume. If the step is abandoned, those writes are still applied.
    pub async fn end<S: State>(mut self, result: Result<Writes<S>>) -> SubtaskEnd<S> {
        let outer = self.subtasks.current;
        let is_last = self.subtasks.unfinished.fetch_sub(1, Relaxed) == 1;
        let writes = match (self.cx.current.end_attempt(), result) {
            (None, Ok(writes)) => writes,
            (None, Err(error)) => return SubtaskEnd::Failed(error),
            (Some(stop), _) => {
                let noted = outer.pending().write_stop(self.cx.current.scope(), &stop);
                return SubtaskEnd::Stopped(noted.map_or_else(Into::into, |()| stop));
            }
        };
        if (outer.thread().is_some() || outer.may_retry)
            && let Err(error) = keep_result(
                &outer.graph,
                &outer.task(),
                self.cx.current.scope(),
                &writes,
            )
        {
            return SubtaskEnd::Stopped(error.into());
        }
        // The last subtask to end is stored by its step's commit, or by whatever prevents that commit.
        if outer.thread().is_some() && (!is_last || outer.is_busy_or_stopped()) {
            let _alive = outer.keep_alive();
            if let Err(error) = Box::pin(outer.run().flush()).await {
                return SubtaskEnd::Stopped(error.into());
            }
        }
        SubtaskEnd::Done(writes)
    }
}

/// Notes a subtask's result, so that no later attempt at its task runs it again.
pub(super) fn keep_result<S: State>(
    graph: &GraphContext,
    task: &Task,
    scope: Scope,
    writes: &Writes<S>,
) -> Result<(), RunError> {
    let pending = &graph.run.pending;
    if graph.run.thread.is_none() {
        pending.keep_unsaved(scope, writes.clone());
        return Ok(());
    }
    let unstorable = |source| RunError::State {
        path: task.path.clone(),
        step: task.step,
        node: Some(task.node),
        source,
    };
    let writes = StoredWrites::encode(writes).map_err(unstorable)?;
    let own_state = graph.has_threads_state::<S>();
    let finished = Finished {
        writes,
        own_state,
        is_subtask: true,
        arm: None,
        failure: None,
    };
    pending.write(Note::Finished { scope, finished })
}
