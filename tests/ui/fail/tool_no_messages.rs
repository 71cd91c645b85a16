use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Chat {
    #[reducer(messages)]
    messages: Vec<Message>,
    refunded: bool,
}

#[derive(State, Clone, Default)]
struct Log {
    #[reducer(append)]
    //~ fix: append ==> messages
    messages: Vec<Message>,
}

async fn mute(chat: &Chat, tools: ToolNode<(), Update![Chat: refunded]>, cx: &Context) {
    //~ fix: refunded] ==> messages, refunded]
    let _ = tools.run(chat, cx).await;
    //~ its update does not list the messages key
}

fn wants_tools(log: &Log) -> bool {
    has_tool_calls(log)
    //~ `Log` has no messages
}

fn main() {}

graph! { Logger<Log> {
    START -> match has_tool_calls { true => END, false => END };
    //~ `Log` has no messages
} }
