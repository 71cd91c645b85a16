//! How a run on a thread ends, and what moves it on.

use crate::engine::Interrupt;
use serde::{Deserialize, Serialize};
use std::fmt;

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

/// An answer to one question.
#[derive(Debug, Clone)]
pub struct Answer {
    pub(super) id: String,
    pub(super) value: Result<serde_json::Value, crate::Error>,
}

impl Answer {
    /// An answer to the question with this id, as a web form would deliver it.
    pub fn new(id: impl Into<String>, value: impl Serialize) -> Self {
        Self {
            id: id.into(),
            value: serde_json::to_value(value).map_err(Into::into),
        }
    }

    #[cfg(feature = "temporal")]
    pub(crate) fn into_parts(self) -> Result<(String, serde_json::Value), crate::RunError> {
        match self.value {
            Ok(value) => Ok((self.id, value)),
            Err(source) => Err(crate::RunError::InvalidAnswer {
                id: self.id,
                source,
            }),
        }
    }
}

/// Any iterator, or collection, of [`Answer`]s.
#[diagnostic::on_unimplemented(
    message = "a thread resumes with a list of answers, not with `{Self}`",
    label = "not a list of `Answer`s",
    note = "an answer names its question: `thread.resume([interrupt.answer(value)])`",
    note = "the open questions are in a pause's `interrupts`, and in `thread.interrupts()`; `[]` answers none"
)]
pub trait AnswerList: IntoIterator<Item = Answer> {}

#[diagnostic::do_not_recommend]
impl<I: IntoIterator<Item = Answer>> AnswerList for I {}

/// Identifies a snapshot within its thread. Later snapshots have greater ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CheckpointId(pub(in crate::engine) u64);

impl CheckpointId {
    /// The empty state before a thread's first step. It is never stored, and only a named run starts from it.
    pub(crate) const BLANK: Self = Self(0);
}

impl fmt::Display for CheckpointId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::str::FromStr for CheckpointId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

/// What made a snapshot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Origin {
    /// New input.
    Input,
    /// A step of the graph.
    Step,
    /// `update_state` or `update_state_as`.
    Edit,
    /// `resume` from an earlier snapshot.
    Fork,
    /// `abandon`.
    Abandon,
}
