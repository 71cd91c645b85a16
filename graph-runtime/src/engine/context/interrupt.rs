//! Asking a person, and waiting for the answer.

use super::Context;
use crate::engine::RunError;
use crate::engine::format::Note;
use crate::engine::stop_reason::StopReason;
use crate::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Any type that is `DeserializeOwned`.
#[diagnostic::on_unimplemented(
    message = "cannot read the answer to this question as `{Self}`",
    label = "needs an answer type that is `Deserialize`",
    note = "name the answer's type, as in `let agreed: bool = cx.interrupt(question).await?;`",
    note = "to pause without a question, mark a node `#[pause_before]`"
)]
pub trait IsAnswer: DeserializeOwned {}

#[diagnostic::do_not_recommend]
impl<A: DeserializeOwned> IsAnswer for A {}

impl<D> Context<D> {
    /// Asks a question and returns its answer, pausing the thread until there is one. The answer is of
    /// any type that is `DeserializeOwned`.
    ///
    /// The node stops at the `await`, and **starts over** when the thread is resumed. Put side effects
    /// that come before it in [`once`](Self::once). An answer holds for the question that was asked: if
    /// the node now asks something else, the thread pauses again. Without a thread the run fails.
    ///
    /// ```
    /// # use graph_runtime::prelude::*;
    /// # #[derive(State, Clone, Default)]
    /// # struct Order { price: u32, approved: bool }
    /// async fn approve(order: &Order, cx: &Context) -> Result<Update![Order: approved]> {
    ///     let approved: bool = cx.interrupt(format!("Pay {}?", order.price)).await?;
    ///     Ok(Order::update().approved(approved))
    /// }
    /// ```
    pub fn interrupt<A: IsAnswer>(
        &self,
        question: impl Serialize,
    ) -> impl Future<Output = Result<A>> + Send {
        let question = serde_json::to_value(question);
        async move {
            let question = question
                .map_err(|error| Error::fatal(format!("the question is not JSON: {error}")))?;
            let stop = match self.answer_to(question) {
                Ok(answer) => return Ok(answer),
                Err(stop) => stop,
            };
            Err(self.current.stop(stop).await)
        }
    }

    fn answer_to<A: DeserializeOwned>(&self, question: Value) -> Result<A, Box<StopReason>> {
        let current = &self.current;
        let test_answers = current.run().test_answers.as_ref();
        if let Some(answer) = test_answers.and_then(|answers| answers.lock().pop_front()) {
            let invalid = |error: serde_json::Error| RunError::InvalidAnswer {
                id: "test".into(),
                source: error.into(),
            };
            return Ok(A::deserialize(answer).map_err(invalid)?);
        }
        if current.thread().is_none() {
            return Err(RunError::NeedsThread {
                task: current.task(),
            }
            .into());
        }
        // Questions are told apart by what they ask, so their order may change between attempts.
        let repeat = current.with_attempt(|attempt| {
            let repeat = attempt
                .asked
                .iter()
                .filter(|asked| **asked == question)
                .count();
            attempt.asked.push(question.clone());
            repeat
        });
        let (id, answer) =
            current
                .pending()
                .ask(current.scope(), repeat, &current.task(), question)?;
        let mut stop = StopReason::for_questions(vec![id.clone()]);
        match answer.map(A::deserialize) {
            Some(Ok(answer)) => return Ok(answer),
            Some(Err(error)) => {
                current.pending().write(Note::Reopened { id: id.clone() })?;
                stop.error = Some(RunError::InvalidAnswer {
                    id,
                    source: error.into(),
                });
            }
            None => {}
        }
        Err(stop)
    }
}
