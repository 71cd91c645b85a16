//! A model's request to run a tool.

use compact_str::CompactString;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Deserializer;

use super::{ProviderData, fresh_id};
use crate::json::check_integers;

/// A model's request to run a tool. The arguments are kept as the model wrote them, valid or not.
///
/// ```
/// use graph_runtime::model::ToolCall;
///
/// #[derive(serde::Deserialize)]
/// struct Add { a: i32, b: i32 }
///
/// let Add { a, b } = ToolCall::new("add", r#"{"a": 2, "b": 3}"#).parse_arguments()?;
/// assert_eq!(a + b, 5);
/// # Ok::<(), graph_runtime::model::ArgumentsError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    #[serde(default = "fresh_id")]
    pub(crate) id: CompactString,
    pub(crate) name: CompactString,
    pub(crate) arguments: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) cut_short: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) provider_data: Option<Box<ProviderData>>,
}

impl ToolCall {
    /// A call with a new id. `arguments` is JSON text or a `serde_json::Value`.
    pub fn new(name: &str, arguments: impl ToString) -> Self {
        let arguments = arguments.to_string();
        ToolCall {
            id: fresh_id(),
            name: name.into(),
            arguments,
            cut_short: false,
            provider_data: None,
        }
    }

    /// Sets the id.
    #[must_use]
    pub fn with_id(mut self, id: &str) -> Self {
        self.id = id.into();
        self
    }

    /// Replaces the arguments with complete ones, as when a person edits a call.
    #[must_use]
    pub fn with_arguments(mut self, arguments: impl ToString) -> Self {
        self.arguments = arguments.to_string();
        self.cut_short = false;
        self
    }

    /// Attaches what a provider needs back with this call.
    #[must_use]
    pub fn with_provider_data(mut self, data: ProviderData) -> Self {
        self.provider_data = Some(Box::new(data));
        self
    }

    /// The id that the call's result names. It is unique within a reply, but providers may reuse it in another.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments as the model wrote them. To run a tool, use [`parse_arguments`](Self::parse_arguments).
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// Whether the reply was stopped while the model was writing this call.
    pub fn is_cut_short(&self) -> bool {
        self.cut_short
    }

    /// What a provider needs back with this call.
    pub fn provider_data(&self) -> Option<&ProviderData> {
        self.provider_data.as_deref()
    }

    /// Reads the arguments; blank ones count as `{}`. The error's text is meant to go back to the model.
    ///
    /// # Errors
    ///
    /// If the arguments are not JSON, do not fit `T`, or were cut short by the token limit.
    pub fn parse_arguments<'a, T: Deserialize<'a>>(&'a self) -> Result<T, ArgumentsError> {
        if self.cut_short {
            return Err(ArgumentsError::CutShort);
        }
        let text = Some(self.arguments.trim())
            .filter(|text| !text.is_empty())
            .unwrap_or("{}");
        let invalid = || {
            serde_json::from_str::<IgnoredAny>(text)
                .err()
                .map(ArgumentsError::InvalidJson)
        };
        // serde would fill a struct from an array, by position.
        if !text.starts_with('{') {
            return Err(invalid().unwrap_or(ArgumentsError::NotAnObject));
        }
        let arguments = serde_json::from_str(text)
            .map_err(|error| invalid().unwrap_or(ArgumentsError::Mismatch(error)))?;
        // Only a reader lets a `T` that may borrow be tried on another text.
        check_integers("", text.as_bytes(), |json| {
            T::deserialize(&mut Deserializer::from_reader(json)).is_ok()
        })
        .map_err(|rounded| ArgumentsError::Mismatch(serde::de::Error::custom(rounded)))?;
        Ok(arguments)
    }
}

/// Why a tool call's arguments cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ArgumentsError {
    /// The token limit stopped the reply partway through the call.
    #[error(
        "the arguments were cut short by the token limit; call the tool again with shorter ones"
    )]
    CutShort,
    /// The text is not JSON.
    #[error("the arguments are not valid JSON: {0}")]
    InvalidJson(serde_json::Error),
    /// The text is JSON, but not an object.
    #[error("the arguments must be a JSON object")]
    NotAnObject,
    /// The object does not fit the tool's parameters.
    #[error("the arguments do not fit the tool's parameters: {0}")]
    Mismatch(serde_json::Error),
}
