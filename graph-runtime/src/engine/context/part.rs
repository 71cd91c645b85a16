//! Parts of a task that pause and are saved each on their own, such as tool calls.

use super::{Context, Seat};
use crate::engine::RunError;
use crate::engine::ledger::{Finished, scope};
use crate::engine::run::Halt;
use crate::state::State;
use crate::state::stored::StoredWrites;
use crate::state::update::{Writes, find_clash};
use crate::{Error, Result};
use futures_util::future::BoxFuture;

impl<D> Context<D> {
    /// Runs `work` with a context of its own, so that its questions, `once` names and idempotency key
    /// are apart from its siblings'. `order` and `name` identify it among them.
    ///
    /// Once it has returned writes it never runs again in this step: not on a retry of the node, nor on
    /// resume. If the step is abandoned, those writes are still applied, by `order`. When it pauses, this
    /// future stays pending, and the node stops once its other running parts have ended. A panic is
    /// returned as an error.
    pub(crate) async fn part<'env, S: State>(
        &self,
        order: usize,
        name: &str,
        work: impl for<'a> FnOnce(&'a Context<D>, &'a &'env ()) -> BoxFuture<'a, Result<Writes<S>>>,
    ) -> Result<Writes<S>> {
        let alive = self.seat.keep_alive();
        let result = self.run_part(scope::part(&self.seat.scope(), order, name), work).await;
        drop(alive);
        // The last part to end is saved by its step's commit, or by whatever prevents that commit.
        let result = match result {
            Ok(Ok(writes)) if self.seat.is_busy_or_halted() => {
                let _alive = self.seat.keep_alive();
                self.seat.ledger().flush().await.map(|()| Ok(writes)).map_err(Into::into)
            }
            other => other,
        };
        match result {
            Ok(result) => result,
            Err(halt) => Err(self.seat.halt(halt).await),
        }
    }

    async fn run_part<'env, S: State>(
        &self,
        scope: String,
        work: impl for<'a> FnOnce(&'a Context<D>, &'a &'env ()) -> BoxFuture<'a, Result<Writes<S>>>,
    ) -> Result<Result<Writes<S>>, Box<Halt>> {
        let (outer, ledger) = (&self.seat, self.seat.ledger());
        if let Some(finished) = ledger.recall(&scope)? {
            return Ok(Ok(finished.writes.decode().map_err(|error| ledger.unreadable(error))?));
        }
        if let Some(writes) = ledger.recall_unsaved(&scope) {
            return Ok(Ok(writes));
        }
        let mut seat = Seat::new(outer.frame.clone());
        seat.enter(outer.node, outer.step, outer.index);
        (seat.part, seat.spare_permit) = (Some(scope.as_str().into()), outer.spare_permit.clone());
        let mut cx = Context { held_deps: self.held_deps.clone(), seat };
        let result = match crate::error::catching(|| work(&cx, &&())) {
            Ok(work) => cx.seat.supervise(work).await,
            Err(panic) => Err(panic),
        };
        if let Some(halt) = cx.seat.end_attempt() {
            ledger.note_halt(scope, &halt)?;
            return Err(halt);
        }
        match &result {
            Ok(writes) if ledger.is_thread() => {
                let writes =
                    StoredWrites::encode(writes).map_err(|source| outer.frame.state_error(outer, source))?;
                let own_state = outer.frame.has_threads_state::<S>();
                ledger
                    .finish(scope, Finished { writes, own_state, is_part: true, arm: None, failure: None })?;
            }
            Ok(writes) if outer.may_retry => ledger.keep_unsaved(scope, writes.clone()),
            _ => {}
        }
        Ok(result)
    }

    /// Joins the writes of parts that ran side by side, in order. `describe` names one in an error.
    pub(crate) fn join_parts<S: State>(
        &self,
        parts: Vec<Writes<S>>,
        describe: impl Fn(usize) -> String,
    ) -> Result<Writes<S>> {
        if let Some(clash) = find_clash(parts.iter()) {
            let (path, step) = (self.seat.frame.path.clone(), self.seat.step);
            let (first, second) = (describe(clash.first).into(), describe(clash.second).into());
            return Err(Error::fatal(RunError::Conflict { path, step, key: clash.key, first, second }));
        }
        let mut parts = parts.into_iter();
        let mut all = parts.next().unwrap_or_default();
        parts.for_each(|part| all.append(part));
        Ok(all)
    }
}
