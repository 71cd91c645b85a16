//! A cached node does to a conversation what it would do if it ran.

use crate::trace::Calls;
use graph_runtime::model::ToolCall;
use graph_runtime::prelude::*;
use std::collections::HashSet;

#[derive(State, Clone, Default)]
struct Chat {
    #[reducer(messages)]
    messages: Vec<Message>,
}

type Edits = fn(&[Message]) -> Vec<MessageEdit>;

struct Deps {
    edits: Edits,
    calls: Calls,
}

fn edit(chat: &Chat, cx: &Context<Deps>) -> Update![Chat: messages] {
    cx.calls.record("edit");
    Chat::update().messages((cx.edits)(&chat.messages))
}

fn always(_: &Chat) -> u8 {
    0
}

graph! { Cached<Chat, Deps> {
    #[cache(key = always)]
    node edit;
    START -> edit -> END;
} }

fn cached(edits: Edits) -> (impl AsyncFn(&[Message]) -> Vec<Message>, Calls) {
    let calls = Calls::default();
    let graph = Cached::new(Deps {
        edits,
        calls: calls.clone(),
    });
    (
        async move |before: &[Message]| {
            graph
                .invoke(Chat::update().messages(before))
                .await
                .unwrap()
                .messages
        },
        calls,
    )
}

fn texts(messages: &[Message]) -> Vec<String> {
    messages
        .iter()
        .map(|message| message.text().into())
        .collect()
}

#[tokio::test]
async fn a_reused_reply_is_added_with_new_ids_for_it_and_its_calls() {
    let (run, calls) = cached(|_| {
        let call = ToolCall::new("look", "{}");
        vec![
            Message::assistant(call.clone()).into(),
            Message::tool(call.id(), "seen").into(),
        ]
    });
    let messages = run(&run(&[]).await).await;
    assert_eq!(
        (texts(&messages).join(","), calls.count("edit")),
        (",seen,,seen".into(), 1)
    );
    let asked: Vec<_> = messages
        .iter()
        .flat_map(Message::tool_calls)
        .map(ToolCall::id)
        .collect();
    assert_eq!(
        asked,
        messages
            .iter()
            .filter_map(Message::tool_call_id)
            .collect::<Vec<_>>()
    );
    assert_ne!(asked[0], asked[1]);
}

#[tokio::test]
async fn an_edit_is_reused_only_where_its_message_is() {
    let (run, calls) = cached(|seen| {
        vec![
            seen[0].clone().with_text("edited").into(),
            MessageEdit::remove(seen[1].id()),
        ]
    });
    let conversation = || [Message::user("a"), Message::user("b")];
    let first = conversation();
    for (before, runs) in [(&first, 1), (&first, 1), (&conversation(), 2)] {
        let after = run(before).await;
        assert_eq!(
            (after, calls.count("edit")),
            (vec![before[0].clone().with_text("edited")], runs)
        );
    }
}

#[tokio::test]
async fn a_result_is_reused_only_for_its_own_call() {
    let (run, _) = cached(|seen| {
        vec![Message::tool(seen[0].tool_calls().next().unwrap().id(), "seen").into()]
    });
    for id in ["first", "second"] {
        let after = run(&[Message::assistant(ToolCall::new("look", "{}").with_id(id))]).await;
        assert_eq!(after[1].tool_call_id(), Some(id));
    }
}

#[tokio::test]
async fn an_id_that_the_node_chose_repeats_only_if_the_node_repeats_it() {
    let (fixed, _) = cached(|_| vec![Message::system("summary").with_id("summary").into()]);
    assert_eq!(fixed(&fixed(&fixed(&[]).await).await).await.len(), 1);
    let (counted, _) = cached(|seen| {
        vec![
            Message::assistant("hi")
                .with_id(seen.len().to_string())
                .into(),
        ]
    });
    assert_eq!(counted(&counted(&counted(&[]).await).await).await.len(), 3);
}

#[tokio::test]
async fn sent_tasks_that_share_a_result_each_add_a_message() {
    fn reply(_: u8, _: &Chat) -> Update![Chat: messages] {
        Chat::update().messages([Message::assistant("hi")])
    }
    fn same(_: &Chat) -> Vec<u8> {
        vec![1, 1, 1]
    }
    graph! { Fan<Chat> {
        #[cache(key = |item, _| *item)]
        node reply;
        START -> send(same) -> reply -> END;
    } }
    let graph = Fan::new();
    let mut ids = HashSet::new();
    for _ in 0..2 {
        let chat = graph.invoke(Chat::update()).await.unwrap();
        ids.extend(chat.messages.iter().map(|message| message.id().to_owned()));
    }
    assert_eq!(ids.len(), 6);
}

#[tokio::test]
async fn a_cached_subgraph_still_edits_its_own_draft() {
    fn draft(_: &Chat, cx: &Context<Calls>) -> Update![Chat: messages] {
        cx.record("draft");
        Chat::update().messages([Message::assistant("draft")])
    }
    fn polish(chat: &Chat) -> Update![Chat: messages] {
        Chat::update().messages(
            chat.messages
                .last()
                .map(|last| last.clone().with_text("final")),
        )
    }
    graph! { Writer<Chat, Calls> { node draft, polish; START -> draft -> polish -> END; } }
    graph! { Outer<Chat, Calls> {
        #[cache(key = always)]
        node writer = graph Writer;
        START -> writer -> END;
    } }
    let calls = Calls::default();
    let thread = Outer::new(calls.clone())
        .with_checkpointer(InMemory::new())
        .thread("t");
    for _ in 0..2 {
        thread
            .invoke(Chat::update().messages([Message::user("go")]))
            .await
            .unwrap()
            .done()
            .unwrap();
    }
    assert_eq!(
        texts(&thread.state().await.unwrap().values.messages),
        ["go", "final", "go", "final"]
    );
    assert_eq!(calls.count("draft"), 1);
}
