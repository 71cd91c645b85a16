//! Anthropic's Messages API.

mod reply;
mod request;
mod turns;

use async_trait::async_trait;
use reqwest::header::{HeaderMap, HeaderValue};

use super::exchange::exchange;
use super::target::Target;
use crate::model::{Block, ChatModel, Message, ModelError, Prompt, Request, Tokens, ToolChoice};

const VERSION: &str = "2026-10-21";
const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";
/// Models from before adaptive thinking, which neither bind their thinking nor accept the remedy.
const OLDER_MODELS: [&str; 5] = ["claude-3", "-4-0", "-4-1", "-4-5", "-4-2025"];

pub(super) struct Anthropic {
    target: Target,
    /// The target's headers with the beta that `block_binding` needs.
    binding_headers: HeaderMap,
    thinks_adaptively: bool,
}

impl Anthropic {
    pub fn new(mut target: Target) -> Self {
        target
            .headers
            .entry("anthropic-version")
            .or_insert(HeaderValue::from_static(VERSION));
        let mut binding_headers = target.headers.clone();
        binding_headers.append("anthropic-beta", HeaderValue::from_static(BINDING_BETA));
        let thinks_adaptively = match target.body_fields.get("thinking") {
            Some(own) => {
                own.is_object()
                    && own
                        .get("type")
                        .is_none_or(|kind| kind == "adaptive" || kind == "enabled")
            }
            None => true,
        } && !OLDER_MODELS
            .iter()
            .any(|older| target.model.contains(older));
        Anthropic {
            target,
            binding_headers,
            thinks_adaptively,
        }
    }

    async fn send(&self, request: &Request<'_>, tokens: &Tokens) -> Result<Message, ModelError> {
        let target = &self.target;
        // Thinking is bound to all that came before it, so without the remedy a trimmed history is rejected.
        let thinks = self.thinks_adaptively
            && (request.settings.reasoning_effort.is_some() || self.replays_thinking(request));
        let headers = if thinks {
            &self.binding_headers
        } else {
            &target.headers
        };
        let body = request::body(target, request, thinks, tokens.are_wanted());
        exchange(
            target,
            headers,
            body,
            reply::Reply::new(&target.provider),
            tokens,
        )
        .await
    }

    fn replays_thinking(&self, request: &Request<'_>) -> bool {
        request.messages.iter().flat_map(Message::blocks).any(|block| {
            matches!(block, Block::Reasoning(reasoning)
                if reasoning.provider_data.as_ref().is_some_and(|data| *data.provider == self.target.provider))
        })
    }
}

#[async_trait]
impl ChatModel for Anthropic {
    async fn reply(&self, request: &Request<'_>, tokens: &Tokens) -> Result<Message, ModelError> {
        let reply = self.send(request, tokens).await;
        // Some models refuse to be forced to call a tool. Those are asked to in words.
        let refuses_force = matches!(&reply, Err(ModelError::Rejected { status: 400, message }) if message.contains("tool_choice"));
        let instruction = match request.tool_choice {
            ToolChoice::Required if refuses_force => "Reply by calling one of the tools.".into(),
            ToolChoice::Named(name) if refuses_force => {
                format!("Reply by calling the tool `{name}`.")
            }
            _ => return reply,
        };
        let messages = &Prompt::from(request.messages).followed_by(Message::user(instruction));
        self.send(
            &Request {
                messages,
                tool_choice: &ToolChoice::Auto,
                ..*request
            },
            tokens,
        )
        .await
    }
}
