//! Takes one call from the model's request to its result.

use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::{ToolNode, result};
use crate::agent::function::{Input, Output, Running};
use crate::agent::tools::Runnable;
use crate::agent::{Approval, ApprovalRequest, HasMessages};
use crate::engine::{BlockingEnd, Subtask, SubtaskEnd};
use crate::error::catching;
use crate::model::ToolCall;
use crate::state::update::Writes;
use crate::state::{State, StateUpdate};
use crate::{Error, Result, TimedOut};

impl<D, U: StateUpdate<State: HasMessages>> ToolNode<D, U> {
    pub(super) async fn answer(
        &self,
        subtask: Subtask<'_, D>,
        call: &ToolCall,
        state: &U::State,
    ) -> SubtaskEnd<U::State> {
        if let Some(end) = subtask.recall().await {
            return end;
        }
        let mut edited = None;
        let attempted = subtask
            .supervise(pin!(self.attempt(&subtask, call, state, &mut edited)))
            .await;
        let writes = attempted.or_else(|error| {
            result::writes(call, Err(error), self.max_result_bytes, edited.as_ref())
        });
        subtask.end(writes).await
    }

    /// Sets `edited` if a person changes the arguments.
    async fn attempt(
        &self,
        subtask: &Subtask<'_, D>,
        call: &ToolCall,
        state: &U::State,
        edited: &mut Option<Value>,
    ) -> Result<Writes<U::State>> {
        let input = Input {
            call,
            state,
            cx: subtask.context(),
        };
        let position = self.table.find(call.name())?;
        let tool = &*self.table.tools[position];
        let approved = match self.needs_approval.contains(&position) {
            true => Some(Box::pin(approve(tool, &input, edited)).await?),
            false => None,
        };
        let call = approved.as_ref().unwrap_or(call);
        subtask.start().await?;
        match tool.start(Input { call, ..input }) {
            Running::Async(running) => {
                let timeout = if tool.keeps_own_time() {
                    Duration::MAX
                } else {
                    self.timeout
                };
                result::writes(
                    call,
                    within(timeout, running).await,
                    self.max_result_bytes,
                    edited.as_ref(),
                )
            }
            Running::Blocking(function) => {
                Box::pin(self.run_blocking(subtask, function, call.clone(), edited.clone())).await
            }
        }
    }

    async fn run_blocking(
        &self,
        subtask: &Subtask<'_, D>,
        function: fn(&ToolCall) -> Result<Output<U::State>>,
        call: ToolCall,
        edited: Option<Value>,
    ) -> Result<Writes<U::State>> {
        let (after, max_bytes) = (self.timeout, self.max_result_bytes);
        // The result is made on that thread too, since the task may be gone by then.
        let work = move || {
            result::writes(
                &call,
                catching(|| function(&call)).flatten(),
                max_bytes,
                edited.as_ref(),
            )
        };
        match subtask.run_blocking(after, work).await {
            BlockingEnd::Returned(writes) => writes,
            BlockingEnd::TimedOut => Err(timed_out(
                after,
                "It is still running and may still take effect, so do not repeat it without checking.",
            )),
            BlockingEnd::NotStarted => Err(timed_out(after, "It did not run.")),
        }
    }
}

async fn within<T>(timeout: Duration, mut running: BoxFuture<'_, Result<T>>) -> Result<T> {
    // A timer would cost a call that is ready at once more than all the rest.
    if let Poll::Ready(output) =
        std::future::poll_fn(|cx| Poll::Ready(running.as_mut().poll(cx))).await
    {
        return output;
    }
    // Dropping the future does not call back a request that it has sent.
    let stopped = |_| {
        timed_out(
            timeout,
            "It may still take effect, so do not repeat it without checking.",
        )
    };
    Box::pin(tokio::time::timeout(timeout, running))
        .await
        .map_err(stopped)?
}

fn timed_out(after: Duration, consequence: &str) -> Error {
    Error::msg(format_args!("{}. {consequence}", TimedOut { after }))
}

/// The call as a person allows it to run.
async fn approve<S: State, D>(
    tool: &dyn Runnable<S, D>,
    &Input { call, cx, .. }: &Input<'_, S, D>,
    edited: &mut Option<Value>,
) -> Result<ToolCall> {
    let arguments: Value = call.parse_arguments()?;
    // Written anew from what is shown, so that a repeated key or a long number cannot be read another way.
    let shown = call.clone().with_arguments(&arguments);
    tool.check(&shown)?;
    let question = ApprovalRequest {
        tool: call.name().into(),
        call_id: call.id().into(),
        arguments,
    };
    match cx.interrupt(question).await.map_err(Error::fatal)? {
        Approval::Accept => Ok(shown),
        Approval::Edit { arguments } => Ok(shown.with_arguments(edited.insert(arguments))),
        Approval::Reject { reason } => {
            let reason = if reason.is_empty() {
                reason
            } else {
                format!(": {reason}")
            };
            Err(format!("the user rejected this call, so it did not run{reason}").into())
        }
    }
}
