//! What a scripted model was sent.

use serde_json::Value;

use crate::model::{Message, Prompt, Request, Settings, ToolChoice, ToolSpecs};

/// A request that a [`Scripted`](super::Scripted) model received.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RecordedRequest {
    /// The conversation.
    pub messages: Vec<Message>,
    /// The bound tools.
    pub tools: ToolSpecs,
    /// Whether one had to be called.
    pub tool_choice: ToolChoice,
    /// The schema of the structured output that was asked for.
    pub output_schema: Option<Value>,
    /// The model's settings.
    pub settings: Settings,
}

/// A history that only grew between requests is held once, so memory stays linear in an agent's loop.
#[derive(Default)]
pub(super) struct Recording {
    histories: Vec<Vec<Message>>,
    requests: Vec<CompactRequest>,
}

struct CompactRequest {
    /// The prompt without its history.
    frame: Prompt<'static>,
    history: usize,
    history_length: usize,
    /// The request without its messages.
    request: RecordedRequest,
}

impl Recording {
    pub fn record(&mut self, request: &Request<'_>) {
        let Prompt {
            before,
            history,
            after,
        } = request.messages;
        match self.histories.last_mut() {
            Some(known)
                if known
                    .iter()
                    .zip(history.iter())
                    .all(|(old, new)| old.is_clone_of(new)) =>
            {
                known.extend_from_slice(history.get(known.len()..).unwrap_or_default());
            }
            _ => self.histories.push(history.to_vec()),
        }
        self.requests.push(CompactRequest {
            frame: Prompt {
                before: before.clone(),
                after: after.clone(),
                ..Prompt::new(&[])
            },
            history: self.histories.len() - 1,
            history_length: history.len(),
            request: RecordedRequest {
                messages: Vec::new(),
                tools: request.tools.clone(),
                tool_choice: request.tool_choice.clone(),
                output_schema: request.output.map(|format| format.schema().clone()),
                settings: request.settings.clone(),
            },
        });
    }

    pub fn requests(&self) -> Vec<RecordedRequest> {
        let restore = |compact: &CompactRequest| {
            let history = &self.histories[compact.history][..compact.history_length];
            let messages = [&compact.frame.before, history, &compact.frame.after].concat();
            RecordedRequest {
                messages,
                ..compact.request.clone()
            }
        };
        self.requests.iter().map(restore).collect()
    }
}
