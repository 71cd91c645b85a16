//! Runs a reply's open calls side by side, and joins what they write.

use futures_util::stream::{FuturesUnordered, StreamExt};
use smallvec::{SmallVec, smallvec};

use super::ToolNode;
use crate::agent::HasMessages;
use crate::engine::Deps;
use crate::model::{LastTurn, ToolCall};
use crate::state::update::Writes;
use crate::state::{State, StateUpdate};
use crate::{Context, Result};

impl<D, U: StateUpdate<State: HasMessages>> ToolNode<D, U> {
    /// Runs in the task of `cx`, but gives the tools `deps`.
    pub(in crate::agent) async fn run_with<Outer>(
        &self,
        deps: &Deps<D>,
        state: &U::State,
        cx: &Context<Outer>,
    ) -> Result<U> {
        let Some(turn) = LastTurn::of(state.conversation()) else {
            return Ok(U::from_writes(Writes::default()));
        };
        let calls: SmallVec<[&ToolCall; 4]> = turn.open_calls().collect();
        let name_of = |order: usize| turn.name_of(calls[order]);
        let subtasks = cx.subtasks(calls.len(), &name_of);
        let answer = |order: usize| self.answer(subtasks.open(order, deps), calls[order], state);
        let ends = match calls.len() {
            0 => return Ok(U::from_writes(Writes::default())),
            1 => smallvec![answer(0).await],
            count => Box::pin(side_by_side(count, self.max_parallel_calls, answer)).await,
        };
        let describe = |order: usize| {
            format!(
                "call `{}` of tool `{}`",
                calls[order].id(),
                calls[order].name()
            )
        };
        Ok(U::from_writes(results_first(
            subtasks.join(ends, describe).await?,
            turn,
        )))
    }
}

/// The outputs of `count` futures in their order, of which at most `limit` run at a time.
async fn side_by_side<F: Future>(
    count: usize,
    limit: usize,
    start: impl Fn(usize) -> F,
) -> SmallVec<[F::Output; 1]> {
    let (mut running, mut ended) = (FuturesUnordered::new(), Vec::with_capacity(count));
    for order in 0..count {
        if running.len() == limit {
            ended.extend(running.next().await);
        }
        let future = start(order);
        running.push(async move { (order, future.await) });
    }
    while let Some(end) = running.next().await {
        ended.push(end);
    }
    ended.sort_unstable_by_key(|(order, _)| *order);
    ended.into_iter().map(|(_, end)| end).collect()
}

/// Each call's first write is its result. A message that a tool adds must not come between two of those.
fn results_first<S: State + HasMessages>(
    calls: impl IntoIterator<Item = Writes<S>>,
    turn: LastTurn<'_>,
) -> Writes<S> {
    let (mut results, mut others) = (Writes::default(), Writes::default());
    for writes in calls {
        let mut writes = writes.0.into_iter();
        results.0.extend(writes.next());
        others.0.extend(writes);
    }
    let moves: Vec<_> = turn.make_way().collect();
    if !moves.is_empty() {
        results.push(S::write(moves));
    }
    results.append(others);
    results
}
