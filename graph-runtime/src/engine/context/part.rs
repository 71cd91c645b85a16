//! Parts of a task that pause and are saved each on their own, such as tool calls.

use super::{Context, Deps, Seat};
use crate::engine::RunError;
use crate::engine::ledger::{Finished, scope};
use crate::engine::run::Halt;
use crate::state::State;
use crate::state::stored::StoredWrites;
use crate::state::update::{Writes, find_clash};
use crate::{Error, Result};
use smallvec::SmallVec;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Parts that run side by side inside one task.
pub(crate) struct Parts<'a> {
    seat: &'a Seat,
    task: String,
    /// The scopes of the parts that earlier attempts began, by name.
    known: parking_lot::Mutex<HashMap<String, String>>,
    unfinished: AtomicUsize,
}

/// One part. Its context has questions, `once` names and an idempotency key of its own.
pub(crate) struct Part<'a, D: 'static> {
    parts: &'a Parts<'a>,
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

    pub(crate) fn parts(&self, count: usize) -> Parts<'_> {
        let (seat, task) = (&self.seat, self.seat.scope());
        let known = if seat.ledger().has_entries() { seat.ledger().parts_of(&task) } else { HashMap::new() };
        Parts { seat, task, known: known.into(), unfinished: count.into() }
    }
}

impl Parts<'_> {
    /// `name` identifies the part, even if an edit has changed its `order` among its siblings.
    pub fn open<D>(&self, order: usize, name: &str, deps: &Deps<D>) -> Part<'_, D> {
        let scope = self.known.lock().remove(name).unwrap_or_else(|| scope::part(&self.task, order, name));
        let (outer, mut seat) = (self.seat, Seat::new(self.seat.frame.clone()));
        seat.enter(outer.node, outer.step, outer.index);
        (seat.part, seat.spare_permit) = (Some(scope.into()), outer.spare_permit.clone());
        seat.may_retry = outer.may_retry;
        Part { parts: self, cx: Context { held_deps: deps.clone(), seat } }
    }

    /// The writes of all parts, in order. If one failed this fails, and if one paused the task stops here.
    /// `describe` names a part in the error for two that write one plain key.
    pub async fn join<S: State>(
        &self,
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
        let Some(clash) = (written.len() > 1).then(|| find_clash(written.iter())).flatten() else {
            return Ok(written);
        };
        let (path, step) = (self.seat.frame.path.clone(), self.seat.step);
        let (first, second) = (describe(clash.first).into(), describe(clash.second).into());
        Err(Error::fatal(RunError::Conflict { path, step, key: clash.key, first, second }))
    }
}

impl<D> Part<'_, D> {
    pub fn context(&self) -> &Context<D> {
        &self.cx
    }

    /// How the part ended in an earlier attempt, unless it has to run again.
    pub fn recall<S: State>(&self) -> Option<PartEnd<S>> {
        let (ledger, scope) = (self.cx.seat.ledger(), self.cx.seat.part.as_deref()?);
        if !ledger.has_entries() {
            return None;
        }
        let end = match ledger.recall(scope) {
            Ok(Some(finished)) => match finished.writes.decode() {
                Ok(writes) => PartEnd::Done(writes),
                Err(error) => PartEnd::Halted(ledger.unreadable(error).into()),
            },
            Ok(None) => PartEnd::Done(ledger.recall_unsaved(scope)?),
            Err(halt) => PartEnd::Halted(halt),
        };
        self.parts.unfinished.fetch_sub(1, Relaxed);
        Some(end)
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
        if outer.ledger().is_thread() {
            // The last part to end is stored by its step's commit, or by whatever prevents that commit.
            let waits = !is_last || outer.is_busy_or_halted();
            if let Err(error) = Box::pin(self.save(&writes, waits)).await {
                return PartEnd::Halted(error.into());
            }
        } else if outer.may_retry {
            outer.ledger().keep_unsaved(self.cx.seat.scope(), writes.clone());
        }
        PartEnd::Done(writes)
    }

    async fn save<S: State>(&self, writes: &Writes<S>, waits: bool) -> Result<(), RunError> {
        let outer = self.parts.seat;
        let writes = StoredWrites::encode(writes).map_err(|source| outer.frame.state_error(outer, source))?;
        let own_state = outer.frame.has_threads_state::<S>();
        let finished = Finished { writes, own_state, is_part: true, arm: None, failure: None };
        outer.ledger().finish(self.cx.seat.scope(), finished)?;
        let _alive = outer.keep_alive();
        if waits { outer.ledger().flush().await } else { Ok(()) }
    }
}
