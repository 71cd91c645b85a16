//! A tool that is not async cannot be stopped, so nobody may be told that it was.

use graph_runtime::checkpoint::Status;
use graph_runtime::prelude::*;
use std::sync::LazyLock;
use std::time::Duration;

use crate::support::{Chat, Deps, asking, node, on_thread, results, run, run_tools, until};
use crate::trace::Calls;

/// Shared by the tests, each of which has accounts of its own.
static BANK: LazyLock<Calls> = LazyLock::new(Calls::default);

/// Takes until the test lets it go.
#[tool]
fn transfer(account: String) -> String {
    BANK.record(format!("began {account}"));
    while BANK.count(&format!("go {account}")) == 0 {
        std::thread::sleep(Duration::from_millis(1));
    }
    BANK.record(format!("paid {account}"));
    format!("paid {account}")
}

fn to(account: &str) -> (&'static str, serde_json::Value) {
    ("transfer", json!({"account": account}))
}

const A_WHILE: Duration = Duration::from_millis(100);

#[tokio::test]
async fn after_its_timeout_the_model_is_told_that_it_goes_on() {
    let told = run(
        node(tools![transfer]).with_timeout(Duration::from_secs(1)),
        [to("slow")],
    )
    .await;
    BANK.record("go slow");
    assert!(
        told[0].starts_with("Error: timed out after 1s. It is still running and may still take"),
        "{told:?}"
    );
}

#[test]
fn one_that_got_no_thread_in_time_never_runs() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(1)
        .build()
        .unwrap();
    let tools = node(tools![transfer]).with_timeout(Duration::from_secs(1));
    let told = runtime.block_on(run(tools, [to("first"), to("second")]));
    assert_eq!(told[1], "Error: timed out after 1s. It did not run.");
    BANK.record("go first");
    BANK.record("go second");
    runtime.block_on(runtime.spawn_blocking(|| {})).unwrap();
    assert_eq!(
        (BANK.count("paid first"), BANK.count("began second")),
        (1, 0)
    );
}

#[tokio::test]
async fn a_cancel_waits_for_it_and_keeps_its_result() {
    let (thread, _) = on_thread(node(tools![transfer]));
    let run = tokio::spawn(thread.invoke(asking([to("cancelled")])));
    until(&BANK, "began cancelled").await;
    let mut cancel = Box::pin(thread.cancel());
    assert!(
        tokio::time::timeout(A_WHILE, &mut cancel).await.is_err(),
        "it returned before the effect"
    );
    BANK.record("go cancelled");
    assert!(cancel.await.unwrap());
    assert!(matches!(
        run.await.unwrap(),
        Err(RunError::Cancelled { .. })
    ));

    let chat = thread.resume([]).await.unwrap().done().unwrap();
    assert_eq!(
        (results(&chat.messages), BANK.count("began cancelled")),
        (vec!["paid cancelled".into()], 1)
    );
}

#[tokio::test]
async fn a_dropped_run_keeps_its_thread_until_it_has_ended() {
    let (thread, _) = on_thread(node(tools![transfer]).with_max_parallel_calls(1));
    tokio::select! {
        _ = thread.invoke(asking([to("dropped"), to("behind")])) => panic!("the run ended"),
        () = until(&BANK, "began dropped") => {}
    }
    assert_eq!(
        thread.info().await.unwrap().unwrap().status,
        Status::Running
    );
    let mut next = Box::pin(thread.invoke(Chat::update()));
    assert!(
        tokio::time::timeout(A_WHILE, &mut next).await.is_err(),
        "two runs at once"
    );
    BANK.record("go dropped");
    let told = results(&next.await.unwrap().done().unwrap().messages);
    assert_eq!(
        told,
        [
            "paid dropped",
            "This call was cancelled before it began. It did not run."
        ]
    );
}

#[tokio::test]
async fn a_retry_after_the_nodes_timeout_waits_for_it() {
    graph! { Impatient<Chat, Deps> {
        #[timeout(30ms)]
        #[retry(attempts = 100000, backoff = 1ms, factor = 1)]
        node run_tools;
        START -> run_tools -> END;
    } }
    let graph = Impatient::new(Deps {
        tools: node(tools![transfer]),
        calls: Calls::default(),
    });
    let thread = graph.clone().with_checkpointer(InMemory::new()).thread("t");
    let unsaved = tokio::spawn(graph.invoke(asking([to("unsaved")])));
    let saved = tokio::spawn(thread.invoke(asking([to("saved")])));
    tokio::time::sleep(2 * A_WHILE).await;
    BANK.record("go unsaved");
    BANK.record("go saved");
    assert_eq!(
        results(&unsaved.await.unwrap().unwrap().messages),
        ["paid unsaved"]
    );
    assert_eq!(
        results(&saved.await.unwrap().unwrap().done().unwrap().messages),
        ["paid saved"]
    );
    assert_eq!(
        (BANK.count("began unsaved"), BANK.count("began saved")),
        (1, 1)
    );
}

#[tokio::test]
async fn a_resume_after_the_nodes_timeout_waits_for_it() {
    graph! { Impatient<Chat, Deps> { #[timeout(500ms)] node run_tools; START -> run_tools -> END; } }
    let graph = Impatient::new(Deps {
        tools: node(tools![transfer]),
        calls: Calls::default(),
    });
    let thread = graph.with_checkpointer(InMemory::new()).thread("t");
    let error = thread.invoke(asking([to("late")])).await.unwrap_err();
    assert!(error.to_string().contains("timed out"), "{error}");

    let mut resumed = thread.resume([]);
    assert!(tokio::time::timeout(A_WHILE, &mut resumed).await.is_err());
    BANK.record("go late");
    assert_eq!(
        results(&resumed.await.unwrap().done().unwrap().messages),
        ["paid late"]
    );
    assert_eq!(BANK.count("began late"), 1);
}
