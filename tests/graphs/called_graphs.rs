//! What a graph that a node calls keeps of its own: its fatal errors, its limits and its cache.

use crate::trace::*;
use graph_runtime::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

fn doomed(_: &Trace, cx: &Context<Calls>) -> Result<()> {
    cx.record("doomed");
    Err(Error::fatal("the card is stolen"))
}

graph! { Doomed<Trace, Calls> { node doomed; START -> doomed -> END; } }

#[tokio::test(start_paused = true)]
async fn a_fatal_error_is_not_retried_however_it_is_passed_on() {
    async fn pass_on(state: &Trace, cx: &Context<Calls>) -> Result<()> {
        let inner = Doomed::new(cx.deps().clone());
        match &*state.note {
            "call" => cx.call("inner", &inner, Trace::update()).await.map(drop),
            "invoke" => Ok(inner.invoke(Trace::update()).await.map(drop)?),
            _ => Ok(doomed(state, cx)
                .map_err(|error| anyhow::Error::from(error).context("while paying"))?),
        }
    }
    graph! { Outer<Trace, Calls> {
        #[retry]
        node pass_on, subgraph = graph Doomed;
        START -> match |state| state.note.is_empty() { true => subgraph, false => pass_on };
        pass_on -> END;
        subgraph -> END;
    } }
    for way in ["call", "invoke", "anyhow", ""] {
        let graph = Outer::new(Calls::default());
        let error = Error::from(graph.invoke(Trace::update().note(way)).await.unwrap_err());
        assert_eq!(
            (graph.deps().count("doomed"), error.is_fatal()),
            (1, true),
            "{way}: {error}"
        );
    }
}

#[tokio::test]
async fn a_fatal_error_in_a_graph_that_a_tool_calls_fails_the_run() {
    use graph_runtime::model::{Scripted, call, say};

    #[tool]
    async fn pay(cx: &Context<Calls>) -> Result<()> {
        cx.call("pay", &Doomed::new(cx.deps().clone()), Trace::update())
            .await
            .map(drop)
    }
    let model = Scripted::new([call("pay", "{}"), say("Paid.")]);
    let agent = ReAct::new(Agent::with_deps(
        model,
        ToolNode::new(tools![pay]).unwrap(),
        Calls::default(),
    ));
    let error = agent
        .invoke(AgentState::ask("Pay"))
        .await
        .unwrap_err()
        .to_string();
    assert!(error.contains("the card is stolen"), "{error}");
}

#[tokio::test]
async fn the_lower_step_limit_holds() {
    graph! { Count<Trace> {
        node one = mark;
        START -> one;
        one -> match |state| state.log.len() < 1500 { true => one, false => END };
    } }
    async fn count(_: &Trace, cx: &Context<Count>) -> Result<()> {
        cx.call("count", cx.deps(), Trace::update()).await.map(drop)
    }
    graph! { Outer<Trace, Count> { node count; START -> count -> END; } }
    let limit_reached = async |outer: usize, inner: Count| {
        let RunError::Node { source, .. } = Outer::new(inner)
            .with_step_limit(outer)
            .invoke(Trace::update())
            .await
            .err()?
        else {
            panic!("the node did not fail");
        };
        let Some(RunError::StepLimit { limit, .. }) = source.downcast_ref() else {
            panic!("{source}")
        };
        Some(*limit)
    };
    assert_eq!(
        limit_reached(1000, Count::new().with_step_limit(6)).await,
        Some(6)
    );
    assert_eq!(
        limit_reached(5, Count::new().with_step_limit(6)).await,
        Some(5)
    );
    assert_eq!(
        limit_reached(2000, Count::new()).await,
        None,
        "a default is no choice"
    );
}

#[derive(Default)]
struct Gauge {
    now: AtomicUsize,
    most: AtomicUsize,
}

#[tokio::test(start_paused = true)]
async fn the_lower_concurrency_limit_holds_also_in_subgraphs() {
    async fn busy(_: i64, cx: &Context<Gauge>) {
        cx.most.fetch_max(cx.now.fetch_add(1, SeqCst) + 1, SeqCst);
        tokio::time::sleep(Duration::from_secs(1)).await;
        cx.now.fetch_sub(1, SeqCst);
    }
    graph! { Wide<Trace, Gauge> { node busy; START -> send(|_| 0..8) -> busy -> END; } }
    graph! { Wider<Trace, Gauge> { node a = graph Wide, b = graph Wide; START -> [a, b] -> END; } }
    async fn call(_: &Trace, cx: &Context<Wider>) -> Result<()> {
        cx.call("wider", cx.deps(), Trace::update()).await.map(drop)
    }
    graph! { Outer<Trace, Wider> { node call; START -> call -> END; } }
    for (outer, inner, most) in [(100, 3, 3), (2, 3, 2), (1, 1, 1)] {
        let graph = Outer::new(Wider::new(Gauge::default()).with_max_concurrency(inner))
            .with_max_concurrency(outer);
        graph.invoke(Trace::update()).await.unwrap();
        assert_eq!(graph.deps().deps().most.load(SeqCst), most);
    }
}

#[tokio::test]
async fn graphs_of_one_type_do_not_get_each_others_cached_results() {
    fn sign(_: &Trace, cx: &Context<&'static str>) -> Update![Trace: note] {
        Trace::update().note(*cx.deps())
    }
    graph! { Signer<Trace, &'static str> { #[cache(key = |_: &Trace| 0)] node sign; START -> sign -> END; } }
    async fn collect(_: &Trace, cx: &Context<[Signer; 2]>) -> Result<Update![Trace: log]> {
        let mut notes = Vec::new();
        for signer in cx.deps() {
            notes.push(cx.call("sign", signer, Trace::update()).await?.note);
        }
        Ok(Trace::update().log(notes))
    }
    graph! { Outer<Trace, [Signer; 2]> { node collect; START -> collect -> END; } }
    let graph = Outer::new(["ada", "bob"].map(Signer::new));
    assert_eq!(
        graph.invoke(Trace::update()).await.unwrap().log,
        ["ada", "bob"]
    );
}
