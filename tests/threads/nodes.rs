//! Nodes, graphs and assertions that many tests share.

pub use crate::database::{Database, THREAD};
pub use crate::trace::*;
pub use graph_runtime::checkpoint::Status;
pub use graph_runtime::prelude::*;
use graph_runtime::{Definition, Pause, Snapshot, Thread};
use std::fmt::Debug;
use std::time::Duration;

macro_rules! assert_fails {
    ($result:expr, $pattern:pat $(if $guard:expr)?) => {{
        let error = $result.map(drop).unwrap_err();
        assert!(matches!(&error, $pattern $(if $guard)?), "{error}");
    }};
}
pub(crate) use assert_fails;

pub type Logged = Result<Update![Trace: log]>;

/// Records the call, and logs the node's name.
pub fn counted(state: &Trace, cx: &Context<Calls>) -> Update![Trace: log] {
    cx.record(cx.task().node);
    mark(state, cx)
}

/// Fails the first time.
pub fn flaky(state: &Trace, cx: &Context<Calls>) -> Logged {
    if cx.record(cx.task().node) == 1 {
        Err("not yet".into())
    } else {
        Ok(mark(state, cx))
    }
}

/// Asks `node?`, and logs `node=answer`.
pub async fn ask(_: &Trace, cx: &Context<Calls>) -> Logged {
    let node = cx.task().node;
    cx.record(node);
    let answer: String = cx.interrupt(format!("{node}?")).await?;
    Ok(Trace::update().log([format!("{node}={answer}")]))
}

/// Asks for its item, and logs `item=answer`.
pub async fn ask_for(item: i64, cx: &Context<Calls>) -> Logged {
    cx.record(item.to_string());
    let answer: String = cx.interrupt(item).await?;
    Ok(Trace::update().log([format!("{item}={answer}")]))
}

/// Does not end until someone records `go`.
pub async fn gated(state: &Trace, cx: &Context<Calls>) -> Update![Trace: log] {
    let update = counted(state, cx);
    happened(cx, "go").await;
    update
}

pub async fn happened(calls: &Calls, what: &str) {
    eventually(|| std::future::ready(calls.count(what) > 0)).await;
}

pub async fn eventually<F: Future<Output = bool>>(holds: impl Fn() -> F) {
    let deadline = tokio::time::Instant::now() + Duration::from_secs(60);
    while !holds().await {
        assert!(tokio::time::Instant::now() < deadline, "it never happened");
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

graph! { pub Line<Trace, Calls> {
    node a = counted, b = counted, c = counted;
    START -> a -> b -> c -> END;
} }

graph! { pub Approval<Trace, Calls> {
    node draft = counted, ask, send_it = counted;
    START -> draft -> ask -> send_it -> END;
} }

graph! { pub Gated<Trace, Calls> {
    node first = counted, gated, last = counted;
    START -> first -> gated -> last -> END;
} }

#[track_caller]
pub fn paused<O: Debug>(result: Result<Outcome<O>, RunError>) -> Pause {
    match result.unwrap() {
        Outcome::Paused(pause) => pause,
        Outcome::Done(output) => panic!("it ended with {output:?}"),
    }
}

#[track_caller]
pub fn done<O>(result: Result<Outcome<O>, RunError>) -> O {
    match result.unwrap() {
        Outcome::Done(output) => output,
        Outcome::Paused(pause) => panic!("it paused: {pause:?}"),
    }
}

pub fn questions(pause: &Pause) -> Vec<serde_json::Value> {
    pause
        .interrupts
        .iter()
        .map(|interrupt| interrupt.question.clone())
        .collect()
}

pub fn yes(pause: &Pause) -> Vec<Answer> {
    pause
        .interrupts
        .iter()
        .map(|interrupt| interrupt.answer("yes"))
        .collect()
}

pub async fn status<G: Definition>(thread: &Thread<G>) -> Status {
    thread.info().await.unwrap().unwrap().status
}

/// Newest first.
pub async fn snapshots<G: Definition>(thread: &Thread<G>) -> Vec<Snapshot<G::State>> {
    thread.history().page(usize::MAX).await.unwrap()
}
