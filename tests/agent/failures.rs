//! A call that goes wrong gets an error as its result.

use graph_runtime::model::{FinishReason, ToolCall};
use graph_runtime::prelude::*;

use crate::support::{
    Chat, Deps, asking, flaky, hang, mail, node, results, run, run_tools, runner,
};
use crate::trace::Calls;

#[tool]
async fn refuse() -> anyhow::Result<String> {
    Err(anyhow::anyhow!("no such file").context("cannot read the order"))
}

#[tool]
async fn crash_later() -> String {
    tokio::task::yield_now().await;
    panic!("async trouble")
}

#[tool]
fn crash() -> String {
    panic!("sync trouble")
}

#[tokio::test]
async fn failures_panics_and_unknown_tools_go_back_to_the_model() {
    let calls = ["refuse", "crash_later", "crash", "mial"].map(|tool| (tool, json!({})));
    let chat = runner(node(tools![refuse, crash_later, crash]))
        .0
        .invoke(asking(calls))
        .await
        .unwrap();
    assert_eq!(
        results(&chat.messages),
        [
            "Error: cannot read the order: no such file",
            "Error: panicked: async trouble",
            "Error: panicked: sync trouble",
            "Error: there is no tool named `mial`; the tools are: `refuse`, `crash_later`, `crash`",
        ]
    );
    assert!(chat.messages[1..].iter().all(Message::is_error));
}

#[tokio::test]
async fn a_tool_never_runs_on_bad_arguments() {
    let deep = format!(
        r#"{{"to": {}{}}}"#,
        "[".repeat(100_000),
        "]".repeat(100_000)
    );
    let cases = [
        (r#"{"to": "x""#, "not valid JSON"),
        (r#"{"to": "x"} {}"#, "not valid JSON"),
        (r#"["x"]"#, "must be a JSON object"),
        ("", "missing field `to`"),
        (
            r#"{"to": 7}"#,
            "to: invalid type: integer `7`, expected a string",
        ),
        (
            r#"{"to": "x", "cc": "y"}"#,
            "unknown field `cc`, expected `to`",
        ),
        (r#"{"to": "x", "to": "y"}"#, "duplicate field `to`"),
        (&deep, "expected a string"),
    ];
    let cases =
        cases.map(|(arguments, why)| (Message::assistant(ToolCall::new("mail", arguments)), why));
    let cut = Message::assistant(ToolCall::new("mail", r#"{"to": "x"}"#))
        .with_finish_reason(FinishReason::Length);
    let (graph, calls) = runner(node(tools![mail]));
    for (reply, why) in cases
        .into_iter()
        .chain([(cut, "cut short by the token limit")])
    {
        let told = results(
            &graph
                .invoke(Chat::update().messages([reply]))
                .await
                .unwrap()
                .messages,
        );
        assert!(told[0].contains(why), "{told:?} lacks {why:?}");
    }
    assert_eq!(calls.all(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_call_times_out_by_default_and_its_sibling_does_not() {
    let told = run(
        node(tools![hang, mail]),
        [("hang", json!({})), ("mail", json!({"to": "x"}))],
    )
    .await;
    assert_eq!(
        told,
        [
            "Error: timed out after 300s. It may still take effect, so do not repeat it without checking.",
            "mailed x"
        ]
    );
}

#[tokio::test]
async fn a_fatal_error_fails_the_node_once_its_siblings_have_ended() {
    let (graph, calls) = runner(node(tools![flaky, mail]));
    let error = graph
        .invoke(asking([("flaky", json!({})), ("mail", json!({"to": "x"}))]))
        .await
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "node `tools` failed in step 1: the disk is gone"
    );
    assert_eq!(calls.count("mail x"), 1);
}

async fn fail_after_tools(chat: &Chat, cx: &Context<Deps>) -> Result<crate::support::Writes> {
    let update = run_tools(chat, cx).await?;
    if cx.calls.record("attempt") == 1 {
        Err("not yet".into())
    } else {
        Ok(update)
    }
}

graph! {
    Retrying<Chat, Deps> {
        #[retry(attempts = 2)]
        node fail_after_tools;
        START -> fail_after_tools -> END;
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_of_the_node_does_not_repeat_finished_calls() {
    let calls = Calls::default();
    let graph = Retrying::new(Deps {
        tools: node(tools![mail]),
        calls: calls.clone(),
    });
    let chat = graph
        .invoke(asking([("mail", json!({"to": "x"}))]))
        .await
        .unwrap();
    assert_eq!(results(&chat.messages), ["mailed x"]);
    assert_eq!(calls.all(), ["mail x", "attempt", "attempt"]);
}
