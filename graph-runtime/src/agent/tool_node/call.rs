//! Takes one call from the model's request to its result.

use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use serde_json::Value;

use super::{ToolNode, result};
use crate::agent::function::{Input, Output};
use crate::agent::tools::Runnable;
use crate::agent::{Approval, ApprovalRequest, HasMessages};
use crate::engine::{Part, PartEnd};
use crate::model::ToolCall;
use crate::state::update::Writes;
use crate::state::{State, StateUpdate};
use crate::{Error, Result, TimedOut};

impl<D, U: StateUpdate<State: HasMessages>> ToolNode<D, U> {
    pub(super) async fn answer(
        &self,
        part: Part<'_, D>,
        call: &ToolCall,
        state: &U::State,
    ) -> PartEnd<U::State> {
        if let Some(end) = part.recall() {
            return end;
        }
        let mut edited = None;
        let input = Input { call, state, cx: part.context() };
        let output = part.supervise(pin!(self.attempt(input, &mut edited))).await;
        let (outcome, own_writes) = match output {
            Ok(Output { content, writes }) => (Ok(content), writes),
            Err(error) if error.is_fatal() => return part.end(Err(error)).await,
            Err(error) => (Err(error), Writes::default()),
        };
        let message = result::message(call, outcome, self.max_result_bytes, edited.as_ref());
        let mut writes = Writes::default();
        writes.push(U::State::write(vec![message.into()]));
        writes.append(own_writes);
        part.end(Ok(writes)).await
    }

    /// Sets `edited` if a person changes the arguments.
    async fn attempt(
        &self,
        input: Input<'_, U::State, D>,
        edited: &mut Option<Value>,
    ) -> Result<Output<U::State>> {
        let position = self.table.find(input.call.name())?;
        let tool = &*self.table.tools[position];
        let approved = match self.needs_approval.contains(&position) {
            true => Some(Box::pin(approve(tool, &input, edited)).await?),
            false => None,
        };
        let mut running = tool.start(Input { call: approved.as_ref().unwrap_or(input.call), ..input });
        // A timer would cost a call that is ready at once more than all the rest.
        if let Poll::Ready(output) = std::future::poll_fn(|cx| Poll::Ready(running.as_mut().poll(cx))).await {
            return output;
        }
        let after = if tool.keeps_own_time() { Duration::MAX } else { self.timeout };
        Box::pin(tokio::time::timeout(after, running)).await.map_err(|_| TimedOut { after })?
    }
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
    let question = ApprovalRequest { tool: call.name().into(), call_id: call.id().into(), arguments };
    match cx.interrupt(question).await.map_err(Error::fatal)? {
        Approval::Accept => Ok(shown),
        Approval::Edit { arguments } => Ok(shown.with_arguments(edited.insert(arguments))),
        Approval::Reject { reason } => {
            let reason = if reason.is_empty() { reason } else { format!(": {reason}") };
            Err(format!("the user rejected this call, so it did not run{reason}").into())
        }
    }
}
