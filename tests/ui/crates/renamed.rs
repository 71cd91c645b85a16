//! Knows graph-runtime as `agents`, and passes it on.

pub use agents::*;

#[derive(agents::State, Clone, Default)]
pub struct Chat {
    #[reducer(messages)]
    messages: Vec<model::Message>,
    total: i64,
}

#[agents::tool]
fn add(a: i64, #[cfg(true)] b: i64) -> agents::Update![Chat: total] {
    Chat::update().total(a + b)
}

pub fn adding() -> Result<agent::ToolNode<(), agents::Update![Chat: messages, total]>> {
    Ok(agent::ToolNode::new(agents::tools![add])?)
}

agents::graph! { pub Idle<Chat> { #[cfg(true)] START -> END; } }
