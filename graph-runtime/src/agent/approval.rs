//! What a person is asked before a tool runs, and what they can answer.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The question that a [`ToolNode`](super::ToolNode) asks before a tool that needs approval. Read it with
/// [`Interrupt::question_as`](crate::Interrupt::question_as), and answer with an [`Approval`].
///
/// As JSON: `{"tool": "refund", "call_id": "call_1", "arguments": {"order": "17"}}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// The tool's name.
    pub tool: String,
    /// The id of the model's call.
    pub call_id: String,
    /// The object that the tool gets if the call is accepted.
    pub arguments: Value,
}

/// The answer to an [`ApprovalRequest`]. Any other answer leaves the question open.
///
/// ```
/// use graph_runtime::prelude::*;
///
/// assert_eq!(json!(Approval::Accept), json!({"action": "accept"}));
/// assert_eq!(json!(Approval::edit(json!({"a": 1}))), json!({"action": "edit", "arguments": {"a": 1}}));
/// assert_eq!(json!(Approval::reject("Too much")), json!({"action": "reject", "reason": "Too much"}));
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", from = "Strict")]
#[non_exhaustive]
pub enum Approval {
    /// Runs the call as shown.
    Accept,
    /// Runs the call with other arguments. Its result tells the model so.
    #[non_exhaustive]
    Edit {
        /// An object, which takes the place of all the model's arguments.
        arguments: Value,
    },
    /// Does not run the call.
    #[non_exhaustive]
    Reject {
        /// What the model is told. It may be empty or left out.
        reason: String,
    },
}

impl Approval {
    /// Runs the call with these arguments.
    pub fn edit(arguments: Value) -> Self {
        Approval::Edit { arguments }
    }

    /// Does not run the call, and tells the model why.
    pub fn reject(reason: impl Into<String>) -> Self {
        Approval::Reject {
            reason: reason.into(),
        }
    }
}

/// serde lets a unit variant carry any fields, so an "accept" with new arguments would run the old ones.
#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
#[serde(expecting = r#"an object whose "action" is "accept", "edit" or "reject""#)]
enum Strict {
    Accept {},
    Edit { arguments: Map<String, Value> },
    Reject { reason: Option<String> },
}

impl From<Strict> for Approval {
    fn from(answer: Strict) -> Self {
        match answer {
            Strict::Accept {} => Approval::Accept,
            Strict::Edit { arguments } => Approval::edit(arguments.into()),
            Strict::Reject { reason } => Approval::reject(reason.unwrap_or_default()),
        }
    }
}
