use crate::trace::*;
use graph_runtime::Cache;
use graph_runtime::prelude::*;
use std::time::Duration;

fn lookup(state: &Trace, cx: &Context<Calls>) -> Update![Trace: log] {
    Trace::update().log([format!("{}#{}", state.note, cx.record("lookup"))])
}

fn note(state: &Trace) -> String {
    state.note.clone()
}

graph! { First<Trace, Calls> {
    #[cache(key = note, ttl = 1m)]
    node lookup;
    START -> lookup -> END;
} }

graph! { Second<Trace, Calls> {
    #[cache(key = note)]
    node lookup;
    START -> lookup -> END;
} }

#[tokio::test(start_paused = true)]
async fn a_result_is_reused_for_its_key_until_it_expires() {
    let graph = First::new(Calls::default());
    let run = async |note: &str| {
        graph
            .invoke(Trace::update().note(note))
            .await
            .unwrap()
            .log
            .concat()
    };
    assert_eq!(
        [run("a").await, run("b").await, run("a").await],
        ["a#1", "b#2", "a#1"]
    );
    tokio::time::sleep(Duration::from_secs(61)).await;
    assert_eq!(run("a").await, "a#3");
}

#[tokio::test]
async fn graphs_that_share_a_cache_never_see_each_others_results() {
    let (cache, calls) = (Cache::new(), Calls::default());
    let first = async || {
        First::new(calls.clone())
            .with_cache(cache.clone())
            .invoke(Trace::update())
            .await
            .unwrap()
            .log
    };
    assert_eq!(first().await, ["#1"]);
    assert_eq!(
        Second::new(calls.clone())
            .with_cache(cache.clone())
            .invoke(Trace::update())
            .await
            .unwrap()
            .log,
        ["#2"]
    );
    assert_eq!(first().await, ["#1"]);
    assert_eq!(
        First::new(calls.clone())
            .invoke(Trace::update())
            .await
            .unwrap()
            .log,
        ["#3"],
        "its own cache"
    );
    cache.clear();
    assert_eq!(first().await, ["#4"]);
}

#[tokio::test]
async fn a_sent_task_is_cached_by_its_payload_and_failures_are_not() {
    fn square(item: i64, cx: &Context<Calls>) -> Result<Update![Trace: total]> {
        if cx.record(item.to_string()) == 1 && item == 3 {
            Err("once".into())
        } else {
            Ok(Trace::update().total(item * item))
        }
    }
    fn itself(item: &i64) -> i64 {
        *item
    }
    graph! { Squares<Trace, Calls> {
        #[cache(key = itself)]
        node square;
        #[cache(key = |item, state| (*item, state.note.len()))]
        node work;
        START -> send(items) -> square -> END;
        START -> send(items) -> work -> END;
    } }
    let calls = Calls::default();
    let graph = Squares::new(calls.clone());
    assert!(
        graph
            .invoke(Trace::update().items(vec![2, 3]))
            .await
            .is_err()
    );
    assert_eq!(
        graph
            .invoke(Trace::update().items(vec![2, 3]))
            .await
            .unwrap()
            .total,
        13 + 5
    );
    assert_eq!(calls.all(), ["2", "3", "3"]);
}
