use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Chat {
    #[reducer(messages)]
    messages: Vec<Message>,
    refunded: bool,
}

#[tool]
fn refund() -> (String, Update![Chat: refunded]) {
    ("done".into(), Chat::update().refunded(true))
}

#[tool]
fn anything() -> Update![Chat] {
    //~ fix: Update![Chat] ==> Update![Chat: messages]
    Chat::update()
}

fn narrow() -> Result<ToolNode<(), Update![Chat: messages]>> {
    //~ fix: messages] ==> messages, refunded]
    ToolNode::new(tools![refund, anything])
    //~ tool `refund` writes `refunded`, which its `ToolNode` does not list
    //~ tool `anything` may write every key
}

fn main() {}
