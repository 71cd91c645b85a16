//! The tasks of a parallel step, and their outcomes.

use super::Halt;
use super::execute::Outcome;
use super::plan::Job;
use crate::engine::blueprint::Done;
use crate::engine::wiring::NodeId;
use crate::state::State;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Each core starts on a stretch of its own, so that instant tasks do not pass cache lines back and forth.
/// One that runs out helps with the next stretch.
pub(super) struct Queue<S: State> {
    slots: Vec<Mutex<(NodeId, Slot<S>)>>,
    stretches: Vec<Stretch>,
}

#[repr(align(128))]
struct Stretch {
    next: AtomicUsize,
    end: usize,
}

enum Slot<S: State> {
    Due(Job),
    Taken,
    Ended(Outcome<S>),
}

impl<S: State> Queue<S> {
    pub fn new(jobs: Vec<Job>, stretches: usize) -> Self {
        let border = |stretch: usize| stretch * jobs.len() / stretches;
        let stretches = (0..stretches)
            .map(|at| Stretch {
                next: border(at).into(),
                end: border(at + 1),
            })
            .collect();
        Self {
            slots: jobs
                .into_iter()
                .map(|job| Mutex::new((job.node, Slot::Due(job))))
                .collect(),
            stretches,
        }
    }

    pub fn has_more(&self) -> bool {
        self.stretches
            .iter()
            .any(|stretch| stretch.next.load(Relaxed) < stretch.end)
    }

    /// The next task and its position. `home` is the caller's own stretch, and moves on as those run out.
    #[inline]
    pub fn take(&self, home: &mut usize) -> Option<(usize, Job)> {
        for _ in 0..self.stretches.len() {
            if *home >= self.stretches.len() {
                *home = 0;
            }
            let stretch = &self.stretches[*home];
            let index = stretch.next.fetch_add(1, Relaxed);
            if index < stretch.end
                && let Slot::Due(job) =
                    std::mem::replace(&mut self.slots[index].lock().1, Slot::Taken)
            {
                return Some((index, job));
            }
            *home += 1;
        }
        None
    }

    #[inline]
    pub fn end(&self, index: usize, outcome: Outcome<S>) {
        self.slots[index].lock().1 = Slot::Ended(outcome);
    }

    /// Every task's result in order, or all that stopped any of them. `lost` explains a task that never ended.
    pub fn results(
        &self,
        lost: impl Fn(usize, NodeId) -> Box<Halt>,
    ) -> Result<Vec<(NodeId, Done<S>)>, Box<Halt>> {
        let (mut results, mut halt) = (Vec::with_capacity(self.slots.len()), None);
        for (index, slot) in self.slots.iter().enumerate() {
            let (node, slot) = &mut *slot.lock();
            match std::mem::replace(slot, Slot::Taken) {
                Slot::Ended(Ok(done)) => results.push((*node, done)),
                Slot::Ended(Err(stopped)) => Halt::gather(&mut halt, stopped),
                Slot::Due(_) | Slot::Taken => Halt::gather(&mut halt, lost(index, *node)),
            }
        }
        halt.map_or(Ok(results), Err)
    }
}
