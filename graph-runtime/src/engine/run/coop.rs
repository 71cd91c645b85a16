//! Keeps a loop of nodes that never wait from holding its thread, where it could not be cancelled.
//!
//! tokio's own budget counts steps, and so yields far too often for instant nodes and too seldom for slow ones.

use std::time::{Duration, Instant};

const TASKS_BETWEEN_LOOKS: u32 = 16;
const LONGEST_TURN: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct CoopBudget {
    tasks: u32,
    since: Option<Instant>,
}

impl CoopBudget {
    /// Counts a task, and says whether it is time to yield.
    #[inline]
    pub fn is_spent(&mut self) -> bool {
        self.tasks = self.tasks.wrapping_add(1);
        self.tasks.is_multiple_of(TASKS_BETWEEN_LOOKS) && self.has_had_its_turn()
    }

    fn has_had_its_turn(&mut self) -> bool {
        let now = Instant::now();
        let is_over = now - *self.since.get_or_insert(now) >= LONGEST_TURN;
        if is_over {
            self.since = Some(now);
        }
        is_over
    }
}
