//! How a run on a thread ends, and what moves it on.

use crate::engine::{CheckpointId, Interrupt};

/// How a run on a thread ended.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome<O> {
    /// It reached its end, with this output.
    Done(O),
    /// It waits for [`Thread::resume`](super::Thread::resume).
    Paused(Pause),
}

impl<O> Outcome<O> {
    /// The output, if the run reached its end.
    pub fn done(self) -> Option<O> {
        match self {
            Self::Done(output) => Some(output),
            Self::Paused(_) => None,
        }
    }

    /// The pause, if the run is waiting.
    pub fn paused(self) -> Option<Pause> {
        match self {
            Self::Done(_) => None,
            Self::Paused(pause) => Some(pause),
        }
    }
}

/// Where a thread is waiting.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Pause {
    /// The checkpoint that the waiting step follows.
    pub id: CheckpointId,
    /// The nodes that have yet to finish, one for each task.
    pub next: Vec<String>,
    /// The open questions, in merge order. There are none at a breakpoint.
    pub interrupts: Vec<Interrupt>,
}
