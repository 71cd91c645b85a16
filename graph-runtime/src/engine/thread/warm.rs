//! Keeps a thread's decoded state for its next run, which then need not read its history.

use super::Thread;
use super::session::Session;
use crate::engine::Definition;
use crate::engine::persistence::Parent;
use crate::state::State;
use crate::state::live::Live;

struct Warm<S> {
    /// The checkpoint, and its random seed, which tells it from one of a thread that was deleted and made again.
    number: u64,
    seed: [u8; 16],
    live: Live<S>,
}

impl<G: Definition> Thread<G> {
    /// The state at `parent`, if the last run here has left it.
    pub(super) fn take_warm(&self, parent: &Parent) -> Option<Live<G::State>> {
        let warm = self.graph.checkpointer().warm_threads()?.take(&self.id)?;
        let Warm {
            number,
            seed,
            mut live,
        } = *warm.downcast::<Warm<G::State>>().ok()?;
        (number == parent.number && seed == parent.key.seed && live.reload().is_ok())
            .then_some(live)
    }
}

impl<G: Definition> Session<G> {
    pub fn keep_warm(&mut self) {
        let cache = self.thread.graph.checkpointer().warm_threads();
        let Some((cache, parent)) = cache.zip(self.writer.parent.as_ref()) else {
            return;
        };
        let is_as_stored = !parent.is_outdated
            && self
                .live
                .journal
                .as_ref()
                .is_some_and(|journal| !journal.dirty);
        let stores_all = G::State::SCHEMA
            .keys
            .iter()
            .all(|key| key.stored_as.is_some());
        // Sharing the state costs the output a copy, which a thread that is only run once would not earn back.
        if self.writer.has_created_thread() || !is_as_stored || !stores_all {
            return;
        }
        let shared = Live::new(self.live.value.clone());
        let mut live = std::mem::replace(&mut self.live, shared);
        let weight = parent.replay_cost.state_size()
            + live.journal.as_mut().map_or(0, |journal| journal.rest());
        let warm = Warm {
            number: parent.number,
            seed: parent.key.seed,
            live,
        };
        cache.put(&self.thread.id, Box::new(warm), weight);
    }
}
