//! The providers, against strict mocks on loopback and a real llama.cpp server.

mod chunking;
mod configuration;
mod dialects;
mod embeddings;
mod extraction;
mod failures;
mod llama;
mod mock;
mod mutations;
mod replay;
mod requests;
mod schemas;

use graph_runtime::model::{Message, ToolSpec, ToolSpecs};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Factors {
    a: i64,
    b: i64,
}

fn tools() -> ToolSpecs {
    ToolSpecs::new([ToolSpec::of::<Factors>("multiply", "Multiply two numbers.")])
}

/// Adds a reply to the history, with a result for each of its calls.
fn answer_calls(history: &mut Vec<Message>, reply: Message) {
    history.push(reply.clone());
    history.extend(reply.tool_calls().map(|call| match call.parse_arguments() {
        Ok(Factors { a, b }) => Message::tool(call.id(), (a * b).to_string()),
        Err(error) => Message::tool_error(call.id(), error.to_string()),
    }));
}
