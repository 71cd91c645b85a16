//! The tasks of a parallel step, from when they are due until they have ended.

use super::Stoppable;
use super::task::StepTask;
use crate::engine::stop_reason::StopReason;
use crate::engine::wiring::NodeId;
use crate::state::State;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Each core starts on a shard of its own, so that instant tasks do not pass cache lines back and forth.
/// One that runs out helps with the next shard.
pub(super) struct TaskQueue<S: State> {
    slots: Vec<Mutex<Slot<S>>>,
    shards: Vec<Shard>,
}

#[repr(align(128))]
struct Shard {
    next: AtomicUsize,
    end: usize,
}

enum Slot<S: State> {
    Due(StepTask<S>),
    Running(NodeId),
    Ended(Stoppable<StepTask<S>>),
}

impl<S: State> TaskQueue<S> {
    pub fn new(tasks: impl ExactSizeIterator<Item = StepTask<S>>, shards: usize) -> Self {
        let border = |shard: usize| shard * tasks.len() / shards;
        let shard = |at| Shard {
            next: border(at).into(),
            end: border(at + 1),
        };
        Self {
            shards: (0..shards).map(shard).collect(),
            slots: tasks.map(|task| Mutex::new(Slot::Due(task))).collect(),
        }
    }

    pub fn has_more(&self) -> bool {
        self.shards
            .iter()
            .any(|shard| shard.next.load(Relaxed) < shard.end)
    }

    /// The next task and its position. `home` is the caller's own shard, and moves on as those run out.
    #[inline]
    pub fn take(&self, home: &mut usize) -> Option<(usize, StepTask<S>)> {
        for _ in 0..self.shards.len() {
            if *home >= self.shards.len() {
                *home = 0;
            }
            let shard = &self.shards[*home];
            let index = shard.next.fetch_add(1, Relaxed);
            if index < shard.end {
                let mut slot = self.slots[index].lock();
                if let Slot::Due(StepTask { node, .. }) = *slot
                    && let Slot::Due(task) = std::mem::replace(&mut *slot, Slot::Running(node))
                {
                    return Some((index, task));
                }
            }
            *home += 1;
        }
        None
    }

    #[inline]
    pub fn end(&self, index: usize, ended: Stoppable<StepTask<S>>) {
        *self.slots[index].lock() = Slot::Ended(ended);
    }

    /// Moves every task into `tasks`, or gives all that stopped any of them. `lost` explains one that never ended.
    pub fn collect_into(
        &self,
        tasks: &mut Vec<StepTask<S>>,
        lost: impl Fn(usize, NodeId) -> Box<StopReason>,
    ) -> Stoppable {
        let mut stop = None;
        tasks.reserve_exact(self.slots.len());
        for (index, slot) in self.slots.iter().enumerate() {
            match std::mem::replace(&mut *slot.lock(), Slot::Running(0)) {
                Slot::Ended(Ok(task)) => tasks.push(task),
                Slot::Ended(Err(reason)) => StopReason::gather(&mut stop, reason),
                Slot::Due(StepTask { node, .. }) | Slot::Running(node) => {
                    StopReason::gather(&mut stop, lost(index, node))
                }
            }
        }
        stop.map_or(Ok(()), Err)
    }
}
