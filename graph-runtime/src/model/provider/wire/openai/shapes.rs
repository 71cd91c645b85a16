//! The JSON that Chat Completions and Responses have in common.

use std::borrow::Cow;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::model::provider::wire::schema::{InOrder, Subset};
use crate::model::{Block, Image, Message, ModelError, OutputFormat, Role, ToolSpec, Usage};

const STRICT: Subset = Subset {
    all_required: true,
    recursion: true,
    constraints: &[
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "minItems",
        "maxItems",
        "pattern",
    ],
};

#[derive(Serialize)]
pub(super) struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: InOrder<'a>,
}

impl<'a> From<&'a ToolSpec> for Function<'a> {
    fn from(tool: &'a ToolSpec) -> Self {
        Function {
            name: &tool.name,
            description: &tool.description,
            parameters: InOrder(&tool.parameters),
        }
    }
}

/// A schema that strict mode cannot express is sent as it is, as guidance.
#[derive(Serialize)]
pub(super) struct JsonSchema<'a> {
    name: &'a str,
    strict: bool,
    #[serde(serialize_with = "in_order")]
    schema: Value,
}

impl<'a> From<&'a OutputFormat> for JsonSchema<'a> {
    fn from(output: &'a OutputFormat) -> Self {
        let strict = STRICT.rewrite(output.schema());
        JsonSchema {
            name: output.name(),
            strict: strict.is_some(),
            schema: strict.unwrap_or_else(|| output.schema().clone()),
        }
    }
}

fn in_order<S: Serializer>(schema: &Value, serializer: S) -> Result<S::Ok, S::Error> {
    InOrder(schema).serialize(serializer)
}

/// A turn that is only text, as most are. Both protocols take it in this form, which is quick to write.
#[derive(Serialize)]
pub(super) struct Plain<'a> {
    role: &'static str,
    content: &'a str,
}

impl<'a> Plain<'a> {
    pub fn of(message: &'a Message) -> Option<Self> {
        match message.blocks() {
            [Block::Text(content)]
                if message.role() != Role::Tool
                    && message.name().is_none()
                    && !content.is_empty() =>
            {
                Some(Plain {
                    role: message.role().as_str(),
                    content,
                })
            }
            _ => None,
        }
    }
}

/// A message's content: a plain string unless it has images.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum TextOrParts<'a, Part> {
    Text(Cow<'a, str>),
    Parts(Vec<Part>),
}

pub(super) fn images(message: &Message) -> impl Iterator<Item = &Image> {
    message.blocks().iter().filter_map(|block| {
        if let Block::Image(image) = block {
            Some(image)
        } else {
            None
        }
    })
}

pub(super) fn as_url<S: Serializer>(image: &Image, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(image)
}

/// These protocols have no flag for a tool's failure, so the text says it.
pub(super) fn result_text(result: &Message) -> Cow<'_, str> {
    let text = result.text();
    if result.is_error() && !text.starts_with("Error") {
        format!("Error: {text}").into()
    } else {
        text
    }
}

/// Token counts, under either protocol's names. Some gateways send both.
#[derive(Deserialize)]
pub(super) struct Counts {
    input_tokens: Option<u64>,
    prompt_tokens: Option<u64>,
    output_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    input_tokens_details: Option<Details>,
    prompt_tokens_details: Option<Details>,
    output_tokens_details: Option<Details>,
    completion_tokens_details: Option<Details>,
}

#[derive(Deserialize)]
struct Details {
    cached_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
}

impl From<Counts> for Usage {
    fn from(counts: Counts) -> Self {
        let input_details = counts.prompt_tokens_details.or(counts.input_tokens_details);
        let output_details = counts
            .completion_tokens_details
            .or(counts.output_tokens_details);
        Usage {
            input: counts.prompt_tokens.or(counts.input_tokens).unwrap_or(0),
            output: counts
                .completion_tokens
                .or(counts.output_tokens)
                .unwrap_or(0),
            cached: input_details
                .and_then(|details| details.cached_tokens)
                .unwrap_or(0),
            reasoning: output_details
                .and_then(|details| details.reasoning_tokens)
                .unwrap_or(0),
        }
    }
}

pub(super) fn filtered() -> ModelError {
    ModelError::Refused("the provider's content filter stopped the reply".into())
}
