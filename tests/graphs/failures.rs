use crate::trace::*;
use graph_runtime::prelude::*;
use graph_runtime::{Panicked, TimedOut};
use std::io::ErrorKind;
use std::time::Duration;
use tokio::time::{Instant, sleep};

fn broken(_: &Trace) -> std::io::Result<Update![Trace: log]> {
    Err(ErrorKind::NotFound.into())
}

#[tokio::test]
async fn an_error_carries_its_node_path_step_and_source() {
    async fn with_anyhow(state: &Trace) -> anyhow::Result<Update![Trace: log]> {
        anyhow::Context::context(broken(state), "while reading")
    }
    graph! { Inner<Trace> {
        node fine = mark, with_anyhow;
        START -> fine -> with_anyhow -> END;
    } }
    graph! { Outer<Trace> {
        node inner = graph Inner;
        START -> inner -> END;
    } }
    let error = Outer::new().invoke(Trace::update()).await.unwrap_err();
    let RunError::Node { task, source, .. } = &error else {
        panic!("{error}")
    };
    assert_eq!(
        (task.path.names(), task.node, task.step),
        (vec!["inner"], "with_anyhow", 2)
    );
    assert_eq!(
        source.downcast_ref::<std::io::Error>().unwrap().kind(),
        ErrorKind::NotFound
    );
    assert_eq!(
        error.to_string(),
        "node `inner/with_anyhow` failed in step 2: while reading: entity not found"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_panic_is_its_nodes_error() {
    async fn later() {
        tokio::task::yield_now().await;
        panic!("late {}", 1);
    }
    fn sooner() {
        panic!("early");
    }
    graph! { Panics<Trace> {
        node later, sooner, fine = mark;
        START -> match each items { 0 => later, 1 => sooner, _ => fine };
        later -> END;
        sooner -> END;
        fine -> END;
    } }
    for (items, node, message) in [
        (vec![0], "later", "late 1"),
        (vec![1], "sooner", "early"),
        (vec![0, 2], "later", "late 1"),
    ] {
        let RunError::Node { task, source, .. } = Panics::new()
            .invoke(Trace::update().items(items))
            .await
            .unwrap_err()
        else {
            panic!()
        };
        assert_eq!(
            (
                task.node,
                &*source.downcast_ref::<Panicked>().unwrap().message
            ),
            (node, message)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn siblings_of_a_failed_task_finish() {
    async fn pay(_: &Trace, cx: &Context<Calls>) {
        sleep(Duration::from_secs(5)).await;
        cx.record("paid");
    }
    graph! { Both<Trace, Calls> {
        node broken, pay;
        START -> [broken, pay] -> END;
    } }
    let calls = Calls::default();
    assert_eq!(
        Both::new(calls.clone())
            .invoke(Trace::update())
            .await
            .unwrap_err()
            .task()
            .unwrap()
            .node,
        "broken"
    );
    assert_eq!(calls.all(), ["paid"]);
}

fn flaky(state: &Trace, cx: &Context<Calls>) -> Result<Update![Trace: log]> {
    match cx.record("try") as i64 {
        attempt if attempt > state.total => Ok(Trace::update().log([cx.idempotency_key()])),
        _ if state.note == "fatal" => Err(Error::fatal("no use")),
        _ => Err(state.note.clone().into()),
    }
}

graph! { Retrying<Trace, Calls> {
    #[retry(attempts = 4, backoff = 1s, factor = 3, max_backoff = 5s, jitter = false, when = |error| error.to_string() != "final")]
    node flaky;
    START -> flaky -> END;
} }

#[tokio::test(start_paused = true)]
async fn retries_back_off_until_the_attempts_or_the_predicate_give_out() {
    for (failures, note, succeeds, tries, seconds) in [
        (3, "busy", true, 4, 1 + 3 + 5),
        (4, "busy", false, 4, 9),
        (1, "final", false, 1, 0),
        (1, "fatal", false, 1, 0),
    ] {
        let (calls, began) = (Calls::default(), Instant::now());
        let result = Retrying::new(calls.clone())
            .invoke(Trace::update().total(failures).note(note))
            .await;
        assert_eq!(
            (
                result.is_ok(),
                calls.count("try"),
                began.elapsed().as_secs()
            ),
            (succeeds, tries, seconds),
            "{note}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn jitter_spreads_delays_over_the_upper_half() {
    graph! { Jittery<Trace, Calls> {
        #[retry(attempts = 40, backoff = Duration::from_secs(8), factor = 1.0)]
        node flaky;
        START -> flaky -> END;
    } }
    let (mut events, mut delays) = (
        Jittery::new(Calls::default()).stream(Trace::update().total(30)),
        Vec::new(),
    );
    while let Some(event) = events.next().await {
        if let Event::Retrying { delay, .. } = event.unwrap() {
            delays.push(delay.as_secs_f64());
        }
    }
    assert_eq!(delays.len(), 30);
    assert!(
        delays.iter().all(|delay| (4.0..=8.0).contains(delay))
            && delays.iter().any(|delay| *delay != delays[0])
    );
}

#[tokio::test(start_paused = true)]
async fn a_retried_task_keeps_its_payload_its_key_and_its_once_results() {
    async fn charge(item: String, cx: &Context<Calls>) -> Result<Update![Trace: log]> {
        let receipt = cx
            .once("charge", async { Ok(cx.record(format!("charge {item}"))) })
            .await?;
        if cx.record(cx.idempotency_key()) < 3 {
            return Err("again".into());
        }
        Ok(Trace::update().log([format!("{item}{receipt}")]))
    }
    graph! { Charges<Trace, Calls> {
        #[retry]
        node charge;
        START -> send(|_| ["a", "b"].map(String::from)) -> charge -> END;
    } }
    let calls = Calls::default();
    assert_eq!(
        Charges::new(calls.clone())
            .invoke(Trace::update())
            .await
            .unwrap()
            .log,
        ["a1", "b1"]
    );
    assert_eq!(calls.all().len(), 2 + 2 * 3);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_applies_to_each_attempt() {
    async fn slow(_: &Trace, cx: &Context<Calls>) {
        cx.record("began");
        sleep(Duration::from_secs(60)).await;
        cx.record("ended");
    }
    graph! { Slow<Trace, Calls> {
        #[timeout(1.5s)]
        #[retry(attempts = 2)]
        node slow;
        START -> slow -> END;
    } }
    let calls = Calls::default();
    let RunError::Node { source, .. } = Slow::new(calls.clone())
        .invoke(Trace::update())
        .await
        .unwrap_err()
    else {
        panic!()
    };
    assert_eq!(
        source.downcast_ref::<TimedOut>().unwrap().after,
        Duration::from_millis(1500)
    );
    assert_eq!(calls.all(), ["began", "began"]);
}

fn recover(error: &Error, _: &Trace) -> Update![Trace: log] {
    let all = std::iter::once(error).chain(error.others());
    Trace::update().log(all.map(|error| format!("{}: {error}", error.failed_node().unwrap())))
}

#[tokio::test]
async fn a_handler_runs_once_in_place_of_the_failed_nodes_successors() {
    fn picky(item: i64) -> Result<Update![Trace: total]> {
        if item < 0 {
            Err(format!("{item} is negative").into())
        } else {
            Ok(Trace::update().total(item))
        }
    }
    graph! { Handled<Trace> {
        #[on_error(recover)]
        node picky;
        node recover, after = mark;
        START -> send(items) -> picky -> after -> END;
        recover -> END;
    } }
    let run = |items| Handled::new().invoke(Trace::update().items(items));
    assert_eq!(run(vec![-1]).await.unwrap().log, ["picky: -1 is negative"]);
    assert_eq!(
        run(vec![-1, 5, -2]).await.unwrap().log,
        ["after", "picky: -1 is negative", "picky: -2 is negative"]
    );
}

#[tokio::test]
async fn a_failed_subgraph_leaves_nothing_behind_for_its_handler() {
    fn inspect(error: Error, state: &Trace) -> Update![Trace: note] {
        Trace::update().note(format!("{:?} {}", state.log, error.is::<std::io::Error>()))
    }
    graph! { Inner<Trace> {
        node first = mark, broken;
        START -> first -> broken -> END;
    } }
    graph! { Outer<Trace> {
        #[on_error(inspect)]
        node inner = graph Inner;
        node inspect;
        START -> inner -> END;
        inspect -> END;
    } }
    assert_eq!(
        Outer::new().invoke(Trace::update()).await.unwrap().note,
        "[] true"
    );
}

#[tokio::test]
async fn pausing_without_a_thread_is_an_error() {
    async fn ask(_: &Trace, cx: &Context) -> Update![Trace: note] {
        Trace::update().note(cx.interrupt::<String>("name?").await.unwrap_or_default())
    }
    graph! { Asks<Trace> {
        node ask;
        #[pause_before]
        node gated = mark;
        START -> match |state| state.total { 0 => ask, _ => gated };
        ask -> END;
        gated -> END;
    } }
    for (total, node) in [(0, "ask"), (1, "gated")] {
        let result = Asks::new().invoke(Trace::update().total(total)).await;
        assert!(matches!(result, Err(RunError::NeedsThread { task, .. }) if task.node == node));
    }
    let update = ask(&Trace::default(), &Context::test(()).with_answer("tester")).await;
    assert_eq!(update.get(Trace::KEYS.note).unwrap(), "tester");
}
