//! A model, a tool that asks a person and writes the state, and a thread that outlives its process.

use graph_runtime::model::{Scripted, call, say};
use graph_runtime::prelude::*;

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Chat {
    #[reducer(messages)]
    messages: Vec<Message>,
    #[reducer(append)]
    sources: Vec<String>,
    refunded: bool,
}

struct Deps {
    model: Model,
    tools: ToolNode<Deps, Update![Chat: messages, refunded]>,
}

/// Refunds an order once a person agrees.
#[tool]
async fn refund(
    /// The order's number.
    order: String,
    cx: &Context<Deps>,
) -> Result<(String, Update![Chat: refunded])> {
    let agreed: bool = cx.interrupt(format!("Refund {order}?")).await?;
    Ok((
        format!("refunded: {agreed}"),
        Chat::update().refunded(agreed),
    ))
}

async fn chatbot(chat: &Chat, cx: &Context<Deps>) -> Result<Update![Chat: messages]> {
    let reply = cx
        .model
        .bind_tools(&cx.tools)
        .invoke(&chat.messages)
        .await?;
    Ok(Chat::update().messages([reply]))
}

async fn tools(chat: &Chat, cx: &Context<Deps>) -> Result<Update![Chat: messages, refunded]> {
    cx.tools.run(chat, cx).await
}

graph! {
    pub Support<Chat, Deps> {
        #[retry(attempts = 3)]
        node chatbot;
        node tools;

        START -> chatbot;
        chatbot -> match has_tool_calls { true => tools, false => END };
        tools -> chatbot;
    }
}

#[tokio::test]
async fn a_refund_waits_for_a_person_and_goes_on_from_another_handle() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let script = Scripted::new([call("refund", json!({"order": "17"})), say("Refunded.")]);
    let open = async || {
        let deps = Deps {
            model: Model::new(script.clone()),
            tools: ToolNode::new(tools![refund])?,
        };
        let support = Support::new(deps)
            .with_checkpointer(Sqlite::open(folder.path().join("chat.db")).await?);
        Ok::<_, Error>(support.thread("user-1"))
    };

    let input = Chat::update().messages([Message::user("Refund order 17")]);
    let Outcome::Paused(pause) = open().await?.invoke(input).await? else {
        panic!("nobody was asked")
    };
    assert_eq!(pause.interrupts[0].question, "Refund 17?");

    let chat = open()
        .await?
        .resume([pause.interrupts[0].answer(true)])
        .await?
        .done()
        .unwrap();
    assert!(chat.refunded);
    assert_eq!(crate::support::results(&chat.messages), ["refunded: true"]);
    assert_eq!(script.requests()[1].messages, chat.messages[..3]);
    assert_eq!(
        script.requests()[0].tools[0].parameters["required"],
        json!(["order"])
    );
    Ok(())
}
