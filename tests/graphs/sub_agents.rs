//! Dependencies that hold the very graphs that they belong to.

use graph_runtime::model::ToolCall;
use graph_runtime::prelude::*;
use std::collections::HashMap;
use std::sync::Arc;

#[derive(State, Clone, Default)]
struct Team {
    #[reducer(sum)]
    heads: u32,
}

#[tokio::test]
async fn a_graph_calls_graphs_of_its_own_type() {
    #[derive(Default)]
    struct Deps {
        helpers: Vec<Lead>,
        deputy: Option<Box<Lead>>,
        shared: Option<Arc<Lead<Saved>>>,
        by_name: HashMap<&'static str, Lead>,
        _own_thread: Option<Thread<Lead>>,
    }
    fn positions(_: &Team, cx: &Context<Deps>) -> std::ops::Range<usize> {
        0..cx.helpers.len()
    }
    async fn ask_helper(at: usize, cx: &Context<Deps>) -> Result<Update![Team: heads]> {
        Ok(Team::update().heads(
            cx.call("helper", &cx.helpers[at], Team::update())
                .await?
                .heads,
        ))
    }
    async fn ask_others(_: &Team, cx: &Context<Deps>) -> Result<Update![Team: heads]> {
        let mut update = Team::update().heads(1);
        for other in cx.deputy.as_deref().into_iter().chain(cx.by_name.values()) {
            update = update.heads(cx.call("other", other, Team::update()).await?.heads);
        }
        if let Some(shared) = &cx.shared {
            update = update.heads(cx.call("shared", shared, Team::update()).await?.heads);
        }
        Ok(update)
    }
    graph! {
        Lead<Team, Deps> {
            output: [heads];
            node ask_helper, ask_others;
            START -> ask_others -> END;
            START -> send(positions) -> ask_helper -> END;
        }
    }

    let alone = || Lead::new(Deps::default());
    let lead = Lead::new(Deps {
        helpers: vec![
            alone(),
            Lead::new(Deps {
                helpers: vec![alone()],
                ..Deps::default()
            }),
        ],
        deputy: Some(Box::new(alone())),
        shared: Some(Arc::new(alone().with_checkpointer(InMemory::new()))),
        by_name: [("ada", alone())].into(),
        _own_thread: None,
    });
    assert_eq!(lead.invoke(Team::update()).await.unwrap().heads, 7);
    let thread = lead.with_checkpointer(InMemory::new()).thread("t");
    assert_eq!(
        thread
            .invoke(Team::update())
            .await
            .unwrap()
            .done()
            .unwrap()
            .heads,
        7
    );
}

#[tokio::test]
async fn two_graphs_hold_each_other() {
    struct WriterDeps(Option<Critic>);
    struct CriticDeps(Writer);
    async fn write(_: &Team, cx: &Context<WriterDeps>) -> Result<Update![Team: heads]> {
        let Some(critic) = &cx.deps().0 else {
            return Ok(Team::update().heads(1));
        };
        Ok(Team::update()
            .heads(1)
            .heads(cx.call("critic", critic, Team::update()).await?.heads))
    }
    async fn review(_: &Team, cx: &Context<CriticDeps>) -> Result<Update![Team: heads]> {
        Ok(Team::update()
            .heads(10)
            .heads(cx.call("writer", &cx.deps().0, Team::update()).await?.heads))
    }
    graph! { Writer<Team, WriterDeps> { node write; START -> write -> END; } }
    graph! { Review<Team, CriticDeps> { node review; START -> review -> END; } }
    graph! { Critic<Team, CriticDeps> { node inner = graph Review; START -> inner -> END; } }

    let critic = Critic::new(CriticDeps(Writer::new(WriterDeps(None))));
    assert_eq!(
        Writer::new(WriterDeps(Some(critic)))
            .invoke(Team::update())
            .await
            .unwrap()
            .heads,
        12
    );
}

#[tokio::test]
async fn a_tool_calls_a_graph_of_its_own_graphs_type() {
    #[derive(State, Clone, Default)]
    struct Chat {
        #[reducer(messages)]
        messages: Vec<Message>,
    }
    struct Deps {
        helpers: Vec<Lead>,
        tools: ToolNode<Deps, Update![Chat: messages]>,
    }
    fn asking() -> Update![Chat] {
        Chat::update().messages([Message::assistant(ToolCall::new("delegate", json!({})))])
    }
    #[tool]
    async fn delegate(cx: &Context<Deps>) -> Result<String> {
        let Some(helper) = cx.helpers.first() else {
            return Ok("done".into());
        };
        Ok(format!(
            "helper: {}",
            cx.call("helper", helper, asking()).await?.messages[1].text()
        ))
    }
    async fn act(chat: &Chat, cx: &Context<Deps>) -> Result<Update![Chat: messages]> {
        cx.tools.run(chat, cx).await
    }
    graph! { Lead<Chat, Deps> { node act; START -> act -> END; } }

    let lead = |helpers| {
        Lead::new(Deps {
            helpers,
            tools: ToolNode::new(tools![delegate]).unwrap(),
        })
    };
    let chat = lead(vec![lead(Vec::new())]).invoke(asking()).await.unwrap();
    assert_eq!(chat.messages[1].text(), "helper: done");
}
