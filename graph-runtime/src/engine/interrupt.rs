//! A question that pauses a thread, and its answer.

use super::RunError;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A question that a node asked with [`Context::interrupt`](crate::Context::interrupt).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interrupt {
    /// Identifies this asking of this question, in every process.
    pub id: String,
    /// The subgraphs that the node is inside, outermost first.
    pub path: Vec<String>,
    /// The node that asked.
    pub node: String,
    /// What it asked.
    pub question: Value,
}

impl Interrupt {
    /// The question, as the type that it was asked with.
    pub fn question_as<T: serde::de::DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        T::deserialize(&self.question)
    }

    /// An answer to this question, for [`Thread::resume`](crate::Thread::resume).
    pub fn answer(&self, value: impl Serialize) -> Answer {
        Answer::new(&self.id, value)
    }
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

    pub(crate) fn into_parts(self) -> Result<(String, serde_json::Value), RunError> {
        match self.value {
            Ok(value) => Ok((self.id, value)),
            Err(source) => Err(RunError::InvalidAnswer {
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
