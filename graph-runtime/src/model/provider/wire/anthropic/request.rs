//! Writing a Messages request.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::turns::turns;
use crate::model::provider::preset::Protocol;
use crate::model::provider::wire::body::Body;
use crate::model::provider::wire::json::raw;
use crate::model::provider::wire::schema::{InOrder, Subset};
use crate::model::provider::wire::target::Target;
use crate::model::{Message, Request, Role, ToolChoice, ToolSpec};

/// The API has no default, and the limit includes thinking.
const DEFAULT_MAX_TOKENS: u32 = 16_384;
const ENFORCED: Subset = Subset {
    all_required: false,
    recursion: false,
    constraints: &[],
};

pub(super) fn body(target: &Target, request: &Request<'_>, thinks: bool, stream: bool) -> Vec<u8> {
    let mut body = Body::new(target);
    body.set(
        "max_tokens",
        request.settings.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
    );
    body.set("messages", turns(&target.provider, request.messages));

    let system = request
        .messages
        .iter()
        .filter(|message| message.role() == Role::System)
        .map(Message::text);
    let mut system: Vec<_> = system.filter(|text| !text.trim().is_empty()).collect();
    let mut config = OutputConfig {
        format: None,
        effort: request.settings.reasoning_effort.as_deref(),
    };
    if let Some(output) = request.output {
        config.format = Some(output.schema.form(Protocol::Messages, format))
            .filter(|format| format.get() != "null");
        if config.format.is_none() {
            system.push(
                format!(
                    "Reply with only JSON that fits this schema:\n{}",
                    raw(&InOrder(output.schema()))
                )
                .into(),
            );
        }
    }
    body.set_some("system", (!system.is_empty()).then(|| system.join("\n\n")));
    body.set_some(
        "output_config",
        (config.format.is_some() || config.effort.is_some()).then_some(config),
    );

    if let Some(tools) = request.tools.rendered() {
        body.set(
            "tools",
            tools.form(Protocol::Messages, |tools| {
                raw(&Vec::from_iter(tools.iter().map(Tool::new)))
            }),
        );
        match request.tool_choice {
            ToolChoice::Auto => {}
            ToolChoice::None => body.set("tool_choice", json!({"type": "none"})),
            ToolChoice::Required => body.set("tool_choice", json!({"type": "any"})),
            ToolChoice::Named(name) => {
                body.set("tool_choice", json!({"type": "tool", "name": name}))
            }
        }
    }
    if thinks {
        body.set(
            "thinking",
            json!({"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}),
        );
    }
    body.set_some("stream", stream.then_some(true));
    body.finish()
}

/// `null` for a schema that the API cannot enforce.
fn format(schema: &Value) -> Box<RawValue> {
    raw(&ENFORCED.rewrite(schema).as_ref().map(|schema| Format {
        schema: InOrder(schema),
    }))
}

#[derive(Serialize)]
struct OutputConfig<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<&'a RawValue>,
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
