//! Writing a Messages request.

use serde::Serialize;
use serde_json::{Value, json};

use super::turns::{Turn, turns};
use crate::model::provider::wire::body::encode;
use crate::model::provider::wire::json::raw;
use crate::model::provider::wire::schema::{InOrder, Subset};
use crate::model::provider::wire::target::Target;
use crate::model::{Message, OutputFormat, Request, Role, ToolChoice, ToolSpec};

/// The API has no default, and the limit includes thinking.
const DEFAULT_MAX_TOKENS: u32 = 16_384;
const ENFORCED: Subset = Subset {
    all_required: false,
    recursion: false,
    constraints: &[],
};

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    max_tokens: u32,
    messages: Vec<Turn<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<OutputConfig<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stream: bool,
}

pub(super) fn body(target: &Target, request: &Request<'_>, thinks: bool, stream: bool) -> Vec<u8> {
    let schema = request.output.map(OutputFormat::schema);
    let enforced = schema.and_then(|schema| ENFORCED.rewrite(schema));
    let config = OutputConfig {
        format: enforced.as_ref().map(|schema| Format {
            schema: InOrder(schema),
        }),
        effort: request.settings.reasoning_effort.as_deref(),
    };
    let thinking =
        || json!({"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}});
    let body = Body {
        model: &target.model,
        max_tokens: request.settings.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
        messages: turns(&target.provider, request.messages),
        system: system(request, schema.filter(|_| enforced.is_none())),
        output_config: (config.format.is_some() || config.effort.is_some()).then_some(config),
        tools: request.tools.iter().map(Tool::new).collect(),
        tool_choice: tool_choice(request),
        thinking: thinks.then(thinking),
        stream,
    };
    encode(&body, &target.body_fields)
}

/// The system messages, and then a request for any schema that the API cannot enforce.
fn system(request: &Request<'_>, unenforced: Option<&Value>) -> Option<String> {
    let mut texts: Vec<_> = request
        .messages
        .iter()
        .filter(|message| message.role() == Role::System)
        .map(Message::text)
        .filter(|text| !text.trim().is_empty())
        .collect();
    if let Some(schema) = unenforced {
        let schema = raw(&InOrder(schema));
        texts.push(format!("Reply with only JSON that fits this schema:\n{schema}").into());
    }
    (!texts.is_empty()).then(|| texts.join("\n\n"))
}

fn tool_choice(request: &Request<'_>) -> Option<Value> {
    match request.tool_choice {
        _ if request.tools.is_empty() => None,
        ToolChoice::Auto => None,
        ToolChoice::None => Some(json!({"type": "none"})),
        ToolChoice::Required => Some(json!({"type": "any"})),
        ToolChoice::Named(name) => Some(json!({"type": "tool", "name": name})),
    }
}

#[derive(Serialize)]
struct OutputConfig<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<Format<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "json_schema")]
struct Format<'a> {
    schema: InOrder<'a>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    description: &'a str,
    input_schema: InOrder<'a>,
}

impl<'a> Tool<'a> {
    fn new(tool: &'a ToolSpec) -> Self {
        Tool {
            name: &tool.name,
            description: &tool.description,
            input_schema: InOrder(&tool.parameters),
        }
    }
}
