use graph_runtime::model::*;
use serde_json::json;

use crate::{texts, watch};

#[tokio::test]
async fn replies_come_in_order_until_the_script_ends() {
    let script = Scripted::new([
        call("add", json!({"a": 2})).and(call("add", "{oops")),
        say("5"),
    ]);
    let model = Model::new(script.clone());

    let calls = model.invoke("Go").await.unwrap();
    assert_eq!(
        calls
            .tool_calls()
            .map(ToolCall::arguments)
            .collect::<Vec<_>>(),
        ["{\"a\":2}", "{oops"]
    );
    assert_eq!(
        (calls.finish_reason(), script.remaining()),
        (Some(&FinishReason::ToolCalls), 1)
    );
    assert_eq!(model.invoke("Go").await.unwrap().text(), "5");
    let error = model.invoke("Go").await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "the scripted model was called again after the last of its 2 replies"
    );
}

#[tokio::test]
async fn each_request_is_recorded_as_it_was_even_after_edits() {
    let script = Scripted::new((0..200).map(say));
    let tools = ToolSpecs::new([ToolSpec::new("add", "Adds.", json!({}))]);
    let model = Model::new(script.clone())
        .bind_tools(&tools)
        .with_max_tokens(7);
    let mut rng = fastrand::Rng::with_seed(2);
    let (mut history, mut sent) = (vec![Message::user("Go")], Vec::new());
    for turn in 0..200 {
        let prompt = Prompt::new(&history).preceded_by(Message::system(turn.to_string()));
        sent.push(prompt.iter().cloned().collect::<Vec<_>>());
        let reply = model.invoke(prompt).await.unwrap();
        let at = rng.usize(..history.len());
        match rng.u8(..8) {
            0 => history[at] = history[at].clone().with_content("edited"),
            1 => history.truncate(at + 1),
            _ => history.push(reply),
        }
    }
    let requests = script.requests();
    assert_eq!(
        requests
            .iter()
            .map(|request| request.messages.clone())
            .collect::<Vec<_>>(),
        sent
    );
    assert_eq!(
        (&*requests[0].tools[0].name, requests[0].settings.max_tokens),
        ("add", Some(7))
    );
}

#[tokio::test]
async fn a_computed_reply_streams_word_by_word() {
    let model = Model::new(Scripted::from_fn(|request| {
        say(request.messages.last().unwrap().text())
    }));
    let text = "word ".repeat(1000);
    let watched = watch(model.stream(&text)).await;
    assert_eq!(
        (watched.tokens.len(), watched.joined(&TokenKind::Text)),
        (1000, text.clone())
    );
    assert_eq!(texts(&[watched.reply.unwrap()]), [text]);
}

#[tokio::test(start_paused = true)]
async fn a_word_delay_comes_before_each_word() {
    let second = std::time::Duration::from_secs(1);
    let model = Model::new(Scripted::new([say("one two three")]).with_word_delay(second));
    let start = tokio::time::Instant::now();
    assert_eq!(watch(model.stream("Go")).await.tokens.len(), 3);
    assert_eq!(start.elapsed(), 3 * second);
}

#[tokio::test]
async fn repeated_and_missing_ids_are_replaced() {
    let calls: Content = ["a", "a", ""]
        .map(|id| ToolCall::new("f", "{}").with_id(id))
        .into_iter()
        .collect();
    let same = Message::assistant(calls);
    let model = Model::new(Scripted::from_fn(move |_| same.clone().into()));
    let (first, second) = (
        model.invoke("Go").await.unwrap(),
        model.invoke("Go").await.unwrap(),
    );
    assert_ne!(first.id(), second.id());
    let ids: Vec<_> = first.tool_calls().map(ToolCall::id).collect();
    assert!(ids[0] == "a" && ids[1] != "a" && !ids[2].is_empty() && ids[1] != ids[2]);
}

#[tokio::test]
async fn an_impossible_request_is_refused_before_it_is_sent() {
    let script = Scripted::new([]);
    let model = Model::new(script.clone());
    let bound = model.bind_tools(ToolSpecs::new([ToolSpec::new("add", "", json!({}))]));
    let errors = [
        model.invoke(Vec::new()).await,
        model
            .with_tool_choice(ToolChoice::Required)
            .invoke("Go")
            .await,
        bound
            .with_tool_choice(ToolChoice::named("sub"))
            .invoke("Go")
            .await,
    ];
    assert_eq!(
        errors.map(|result| result.unwrap_err().to_string()),
        [
            "a model needs at least one message to reply to",
            "a tool call is required, but no tools are bound",
            "the tool choice is `sub`, but the bound tools are [\"add\"]",
        ]
    );
    assert!(script.requests().is_empty());
}
