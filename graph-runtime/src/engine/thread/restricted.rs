//! What a caller may do who is not trusted to steer a thread.
//!
//! The rule is that nothing such a caller sends may run a node without the nodes and routers that lead to it.

use super::history::HistoryReader;
use super::session::Session;
use crate::engine::format::StoredFrontier;
use crate::engine::{Definition, RunError, Thread};
use crate::state::live::Live;
use crate::state::update::Writes;

/// Looks at what the caller's writes would do to the state. Its error says what only an operator may do.
pub(crate) type CheckWrites<S> = fn(&mut Live<S>, &Writes<S>) -> Result<(), String>;

fn needs_operator(action: impl Into<String>) -> RunError {
    RunError::NeedsOperator {
        action: action.into(),
    }
}

impl<G: Definition> Thread<G> {
    pub(crate) fn restricted(mut self, check: Option<CheckWrites<G::State>>) -> Self {
        self.options.restriction = check.map(|check| std::sync::Arc::new(check) as _);
        self
    }
}

impl<G: Definition> Session<G> {
    pub(super) fn permit_writes(&mut self, writes: &Writes<G::State>) -> Result<(), RunError> {
        let check = self
            .thread
            .options
            .restriction
            .as_ref()
            .and_then(|check| check.downcast_ref::<CheckWrites<G::State>>());
        check.map_or(Ok(()), |check| {
            check(&mut self.live, writes).map_err(needs_operator)
        })
    }

    /// An edit must come before all that the turn decides, or after its end.
    pub(super) fn permit_edit(&mut self, writes: &Writes<G::State>) -> Result<(), RunError> {
        if self.thread.options.restriction.is_none() {
            return Ok(());
        }
        if let Some(key) = writes.keys().find(|key| !G::BLUEPRINT.input.has(key.slot)) {
            return Err(needs_operator(format!(
                "edit `{}`, which is not an input key",
                key.name
            )));
        }

        let has_progress = !self.writer.forks() && self.pending().index().has_progress();
        if !self.writer.is_finished() && (self.step() > 0 || start_decides::<G>() || has_progress) {
            return Err(needs_operator(
                "edit a turn that is under way; send new input instead",
            ));
        }
        self.permit_writes(writes)
    }

    /// Whether a replay has to ask the routers after `START` again, since a turn's input is stored with their decision.
    pub(super) fn must_reroute_replay(&self) -> bool {
        self.thread.options.restriction.is_some() && self.step() == 0 && start_decides::<G>()
    }

    pub(super) fn permit_replay(&self) -> Result<(), RunError> {
        if self.thread.options.restriction.is_none() || !self.writer.forks() {
            return Ok(());
        }
        check_replay::<G>(&self.stored_frontier(), self.step())
    }
}

impl<G: Definition> HistoryReader<G> {
    /// Refuses early what a restricted run from this snapshot would refuse in its turn.
    pub async fn permit_replay(&self) -> Result<(), RunError> {
        let reader = self.reader();
        let last = reader
            .backend
            .head(reader.thread)
            .await?
            .and_then(|head| head.last_step);
        let newest = last.as_ref().map(|last| last.number);
        match reader.chosen(self.at, last).await? {
            Some(start) if Some(start.number) != newest => {
                let start = reader.parse(&start)?;
                check_replay::<G>(&start.next, start.step)
            }
            _ => Ok(()),
        }
    }
}

fn start_decides<G: Definition>() -> bool {
    G::BLUEPRINT.start_router.is_some() || G::BLUEPRINT.wiring.start.has_sends
}

/// `step` is the number of steps between the turn's input and `frontier`.
fn check_replay<G: Definition>(frontier: &StoredFrontier, step: u64) -> Result<(), RunError> {
    let blueprint = G::BLUEPRINT;
    let is_replayable = |name: &str| {
        blueprint
            .wiring
            .node_called(name)
            .is_ok_and(|node| blueprint.replayable.contains(&node))
    };
    if step == 0 || frontier.is_finished() {
        return Ok(());
    }
    match frontier.tasks.iter().find(|(name, _)| !is_replayable(name)) {
        None if frontier.has_only_tasks() => Ok(()),
        None => Err(needs_operator(
            "replay from a checkpoint where a join or a deferred node waits",
        )),
        Some((name, _)) => Err(needs_operator(format!(
            "replay from node `{name}`, which is not `#[replayable]`; start from the turn's input instead"
        ))),
    }
}
