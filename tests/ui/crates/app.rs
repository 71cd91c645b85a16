//! A public graph over a private state and private dependencies, with a subgraph from another crate.

use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Chat {
    #[reducer(messages)]
    messages: Vec<Message>,
    #[reducer(append)]
    lines: Vec<String>,
    topic: String,
    refunded: bool,
}

struct Deps {
    model: Model,
    tools: ToolNode<Self, Update![Chat: messages, refunded]>,
}

/// Refunds an order once a person agrees.
#[tool]
async fn refund(order: String, cx: &Context<Deps>) -> Result<(String, Update![Chat: refunded])> {
    let agreed: bool = cx.interrupt(format!("Refund {order}?")).await?;
    Ok((format!("refunded: {agreed}"), Chat::update().refunded(agreed)))
}

async fn chatbot(chat: &Chat, cx: &Context<Deps>) -> Result<Update![Chat: messages]> {
    let reply = cx.model.bind_tools(&cx.tools).invoke(&chat.messages).await?;
    Ok(Chat::update().messages([reply]))
}

async fn tools(chat: &Chat, cx: &Context<Deps>) -> Result<Update![Chat: messages, refunded]> {
    cx.tools.run(chat, cx).await
}

graph! {
    /// Answers customers.
    pub Support<Chat, Deps> {
        node chatbot, tools;
        node research = graph research::Research(topic) -> (lines);

        START -> [research, chatbot];
        research -> END;
        chatbot -> match has_tool_calls { true => tools, false => END };
        tools -> chatbot;
    }
}

graph! { Quiet<notes::Labels> { START -> END; } }

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let model = graph_runtime::model::Scripted::new([]).into();
    let support = Support::new(Deps { model, tools: ToolNode::new(tools![refund])? });
    let thread = support.with_checkpointer(InMemory::new()).thread("user-1");
    let outcome = thread.invoke(Chat::update().messages([Message::user("Refund order 17")])).await?;
    let labels = Quiet::new().invoke(notes::Labels::update().first("refund")).await?;
    println!("{}: {}", labels.first, outcome.done().is_some_and(|chat| chat.refunded));
    Ok(())
}
