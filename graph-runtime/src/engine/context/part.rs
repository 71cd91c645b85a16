//! Parts of a task that pause and are saved each on their own, such as tool calls.

use super::{Context, Deps, Seat};
use crate::engine::ledger::{Finished, scope};
use crate::engine::run::{Frame, Halt};
use crate::engine::{RunError, Task};
use crate::state::State;
use crate::state::stored::StoredWrites;
use crate::state::update::{Writes, find_clash};
use crate::{Error, Result};
use futures_util::future::BoxFuture;
use smallvec::SmallVec;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// Parts that run side by side inside one task.
pub(crate) struct Parts<'a> {
    seat: &'a Seat,
    task: String,
    /// The scopes of the parts that earlier attempts began, by name.
    known: parking_lot::Mutex<HashMap<String, String>>,
    unfinished: AtomicUsize,
    /// Identifies a part by its order among its siblings, which an edit can change.
    name_of: &'a (dyn Fn(usize) -> String + Sync),
    /// Whether each part has started. Empty once they are all joined.
    started: SmallVec<[AtomicBool; 4]>,
}

/// One part. Its context has questions, `once` names and an idempotency key of its own.
pub(crate) struct Part<'a, D: 'static> {
    parts: &'a Parts<'a>,
    order: usize,
    cx: Context<D>,
}

/// How a part ended.
pub(crate) enum PartEnd<S: State> {
    Done(Writes<S>),
    Failed(Error),
    Halted(Box<Halt>),
}

impl<D> Context<D> {
    pub(crate) fn shared_deps(&self) -> &Deps<D> {
        &self.held_deps
    }

    pub(crate) fn parts<'a>(
        &'a self,
        count: usize,
        name_of: &'a (dyn Fn(usize) -> String + Sync),
    ) -> Parts<'a> {
        let (seat, task) = (&self.seat, self.seat.scope());
        let known = if seat.ledger().has_entries() {
            seat.ledger().parts_of(&task)
        } else {
            HashMap::new()
        };
        let started = (0..count).map(|_| AtomicBool::new(false)).collect();
        Parts {
            seat,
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
        let mut cx = context_of_part(
            &self.seat,
            scope::part(&self.seat.scope(), 0, name),
            &self.held_deps,
        );
        let result = cx.seat.supervise(work(&cx)).await;
        let Some(halt) = cx.seat.end_attempt() else {
            return result;
        };
        if !(halt.questions.is_empty() && halt.breakpoints.is_empty()) {
            before_pause.await?;
        }
        Err(self.seat.halt(halt).await)
    }
}

fn context_of_part<D>(outer: &Seat, scope: String, deps: &Deps<D>) -> Context<D> {
    let mut seat = Seat::new(outer.frame.clone());
    seat.enter(outer.node, outer.step, outer.index);
    (seat.part, seat.spare_permit) = (Some(scope.into()), outer.spare_permit.clone());
    seat.may_retry = outer.may_retry;
    Context {
        held_deps: deps.clone(),
        seat,
    }
}

impl Parts<'_> {
    pub fn open<D>(&self, order: usize, deps: &Deps<D>) -> Part<'_, D> {
        let name = (self.name_of)(order);
        let scope = self
            .known
            .lock()
            .remove(&name)
            .unwrap_or_else(|| scope::part(&self.task, order, &name));
        Part {
            parts: self,
            order,
            cx: context_of_part(self.seat, scope, deps),
        }
    }

    /// The writes of all parts, in order. If one failed this fails, and if one paused the task stops here.
    /// `describe` names a part in the error for two that write one plain key.
    pub async fn join<S: State>(
        mut self,
        ends: impl IntoIterator<Item = PartEnd<S>>,
        describe: impl Fn(usize) -> String,
    ) -> Result<SmallVec<[Writes<S>; 1]>> {
        let (mut written, mut halt) = (SmallVec::new(), None);
        for end in ends {
            match end {
                PartEnd::Done(writes) => written.push(writes),
                PartEnd::Failed(error) => return Err(error),
                PartEnd::Halted(next) => Halt::gather(&mut halt, next),
            }
        }
        if let Some(halt) = halt {
            return Err(self.seat.halt(halt).await);
        }
        let Some(clash) = (written.len() > 1)
            .then(|| find_clash(written.iter()))
            .flatten()
        else {
            self.started.clear();
            return Ok(written);
        };
        let (path, step) = (self.seat.frame.path.clone(), self.seat.step);
        let (first, second) = (describe(clash.first).into(), describe(clash.second).into());
        Err(Error::fatal(RunError::Conflict {
            path,
            step,
            key: clash.key,
            first,
            second,
        }))
    }
}

impl Drop for Parts<'_> {
    fn drop(&mut self) {
        let Some(thread) = self
            .seat
            .ledger()
            .thread()
            .filter(|_| !self.started.is_empty())
        else {
            return;
        };
        thread.note_started(|started| {
            for (order, has_started) in self.started.iter().enumerate() {
                *started.parts.entry((self.name_of)(order)).or_default() |=
                    has_started.load(Relaxed);
            }
        });
    }
}

impl<D> Part<'_, D> {
    pub fn context(&self) -> &Context<D> {
        &self.cx
    }

    /// How the part ended in an earlier attempt, unless it has to run again.
    pub async fn recall<S: State>(&self) -> Option<PartEnd<S>> {
        let (ledger, scope) = (self.cx.seat.ledger(), self.cx.seat.part.as_deref()?);
        if !ledger.has_entries() {
            return None;
        }
        // An attempt that timed out may have left the part running.
        Box::pin(ledger.blocking_calls.wait_for(scope)).await;
        let end = match ledger.recall(scope) {
            Ok(Some(finished)) => match finished.writes.decode() {
                Ok(writes) => PartEnd::Done(writes),
                Err(error) => PartEnd::Halted(ledger.unreadable(error).into()),
            },
            Ok(None) => PartEnd::Done(ledger.recall_unsaved(scope)?),
            Err(halt) => PartEnd::Halted(halt),
        };
        self.set_started(matches!(end, PartEnd::Done(_)));
        self.parts.unfinished.fetch_sub(1, Relaxed);
        Some(end)
    }

    /// Returns when the part may start on its side effects, and stops it if it may not.
    pub async fn start(&self) -> Result<()> {
        self.cx.seat.prepare_effect().await?;
        self.set_started(true);
        Ok(())
    }

    pub(super) fn set_started(&self, has_started: bool) {
        self.parts.started[self.order].store(has_started, Relaxed);
    }

    /// Runs users' code, which a pause elsewhere in the task does not cut short. A panic is its error. After
    /// a pause of its own the result means nothing, and [`Self::end`] ignores it.
    pub async fn supervise<T>(&self, work: impl Future<Output = Result<T>> + Unpin) -> Result<T> {
        let _alive = self.parts.seat.keep_alive();
        self.cx.seat.supervise(work).await
    }

    /// Once a part has ended with writes it never runs again in this step: not on a retry of the node, nor
    /// on resume. If the step is abandoned, those writes are still applied.
    pub async fn end<S: State>(mut self, result: Result<Writes<S>>) -> PartEnd<S> {
        let outer = self.parts.seat;
        let is_last = self.parts.unfinished.fetch_sub(1, Relaxed) == 1;
        let writes = match (self.cx.seat.end_attempt(), result) {
            (None, Ok(writes)) => writes,
            (None, Err(error)) => return PartEnd::Failed(error),
            (Some(halt), _) => {
                let noted = outer.ledger().note_halt(self.cx.seat.scope(), &halt);
                return PartEnd::Halted(noted.map_or_else(Into::into, |()| halt));
            }
        };
        if (outer.ledger().is_thread() || outer.may_retry)
            && let Err(error) =
                keep_result(&outer.frame, &outer.task(), self.cx.seat.scope(), &writes)
        {
            return PartEnd::Halted(error.into());
        }
        // The last part to end is stored by its step's commit, or by whatever prevents that commit.
        if outer.ledger().is_thread() && (!is_last || outer.is_busy_or_halted()) {
            let _alive = outer.keep_alive();
            if let Err(error) = Box::pin(outer.ledger().flush()).await {
                return PartEnd::Halted(error.into());
            }
        }
        PartEnd::Done(writes)
    }
}

/// Notes a part's result, so that no later attempt at its task runs it again.
pub(super) fn keep_result<S: State>(
    frame: &Frame,
    task: &Task,
    scope: String,
    writes: &Writes<S>,
) -> Result<(), RunError> {
    let ledger = &frame.shared.ledger;
    if !ledger.is_thread() {
        ledger.keep_unsaved(scope, writes.clone());
        return Ok(());
    }
    let unstorable = |source| RunError::State {
        path: task.path.clone(),
        step: task.step,
        node: Some(task.node),
        source,
    };
    let writes = StoredWrites::encode(writes).map_err(unstorable)?;
    let own_state = frame.has_threads_state::<S>();
    ledger.finish(
        scope,
        Finished {
            writes,
            own_state,
            is_part: true,
            arm: None,
            failure: None,
        },
    )
}
