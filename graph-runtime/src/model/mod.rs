//! Messages and chat models.

pub(crate) mod alternatives;
pub(crate) mod attempts;
mod call_results;
mod chat_model;
mod edit;
mod error;
mod handle;
mod last_turn;
mod message;
mod prompt;
pub(crate) mod provider;
pub(crate) mod reducer;
mod reuse;
mod scripted;
mod stream;
mod structured;
mod tokens;
mod tool_spec;
mod trim;

pub use chat_model::{ChatModel, OutputFormat, Request, Settings};
pub use edit::MessageEdit;
pub use error::ModelError;
pub use handle::Model;
pub(crate) use last_turn::LastTurn;
pub(crate) use message::langchain;
pub use message::{
    ArgumentsError, Block, Content, FinishReason, Image, Message, ProviderData, Reasoning, Role,
    ToolCall, Usage,
};
pub use prompt::Prompt;
#[cfg(feature = "openai")]
pub use provider::Embeddings;
pub use provider::Endpoint;
pub use scripted::{RecordedRequest, Scripted, ScriptedReply, call, fail, say};
pub use stream::{ReplyEvent, ReplyStream};
pub use structured::Structured;
pub use tokens::Tokens;
pub use tool_spec::{ToolChoice, ToolSpec, ToolSpecs};
pub use trim::{Trim, estimate_tokens, merge_runs};

#[doc(no_inline)]
pub use crate::{Token, TokenKind};
