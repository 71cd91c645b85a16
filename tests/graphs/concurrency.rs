use crate::trace::*;
use graph_runtime::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::time::Duration;
use tokio::time::{Instant, sleep, timeout};

#[derive(Clone, Default)]
struct Gauge {
    now: Arc<AtomicUsize>,
    peak: Arc<AtomicUsize>,
}

async fn nap(_: &Trace, cx: &Context<Gauge>) -> Update![Trace: total] {
    cx.peak.fetch_max(cx.now.fetch_add(1, SeqCst) + 1, SeqCst);
    sleep(Duration::from_millis(100)).await;
    cx.now.fetch_sub(1, SeqCst);
    Trace::update().total(1)
}

graph! { Three<Trace, Gauge> {
    node a = nap, b = nap, c = nap;
    START -> [a, b, c] -> END;
} }

#[tokio::test(start_paused = true)]
async fn branches_overlap_up_to_the_limit() {
    for (limit, peak, millis) in [(usize::MAX, 3, 100), (2, 2, 200), (1, 1, 300)] {
        let (gauge, began) = (Gauge::default(), Instant::now());
        Three::new(gauge.clone())
            .with_max_concurrency(limit)
            .invoke(Trace::update())
            .await
            .unwrap();
        assert_eq!(
            (gauge.peak.load(SeqCst), began.elapsed().as_millis()),
            (peak, millis)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_limit_spans_subgraphs_and_called_graphs_without_deadlock() {
    async fn caller(_: &Trace, cx: &Context<Gauge>) -> Result<Update![Trace: total]> {
        let graph = Three::new(cx.deps().clone());
        let (one, two) = tokio::try_join!(
            cx.call("one", &graph, Trace::update()),
            cx.call("two", &graph, Trace::update())
        )?;
        Ok(Trace::update().total(one.total + two.total))
    }
    graph! { Nested<Trace, Gauge> {
        node left = graph Three, right = graph Three, caller;
        START -> [left, right, caller] -> END;
    } }
    for limit in [1, 2, 5] {
        let gauge = Gauge::default();
        let done = Nested::new(gauge.clone())
            .with_max_concurrency(limit)
            .invoke(Trace::update())
            .await
            .unwrap();
        assert_eq!((done.total, gauge.peak.load(SeqCst)), (12, limit));
    }
}

#[tokio::test(start_paused = true)]
async fn thousands_of_waiting_tasks_all_overlap() {
    async fn item(_: usize, state: &Trace, cx: &Context<Gauge>) -> Update![Trace: total] {
        nap(state, cx).await
    }
    graph! { Many<Trace, Gauge> {
        node item;
        START -> send(|_| 0..5000) -> item -> END;
    } }
    let gauge = Gauge::default();
    assert_eq!(
        Many::new(gauge.clone())
            .invoke(Trace::update())
            .await
            .unwrap()
            .total,
        5000
    );
    assert_eq!(gauge.peak.load(SeqCst), 5000);
}

/// Each node blocks its thread until the other arrives, so this only ends if they run on two threads.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn nodes_that_never_wait_run_on_separate_threads() {
    fn meet(_: &Trace, cx: &Context<Barrier>) -> Update![Trace: total] {
        Trace::update().total(cx.wait().is_leader().into())
    }
    graph! { Meet<Trace, Barrier> {
        node a = meet, b = meet;
        START -> [a, b] -> END;
    } }
    for _ in 0..200 {
        assert_eq!(
            tokio::spawn(Meet::new(Barrier::new(2)).invoke(Trace::update()))
                .await
                .unwrap()
                .unwrap()
                .total,
            1
        );
    }
}

#[tokio::test(start_paused = true)]
async fn dropping_a_run_cancels_its_tasks() {
    let gauge = Gauge::default();
    assert!(
        timeout(
            Duration::from_millis(50),
            Three::new(gauge.clone()).invoke(Trace::update())
        )
        .await
        .is_err()
    );
    sleep(Duration::from_secs(1)).await;
    assert_eq!(gauge.now.load(SeqCst), 3, "none got past its sleep");
    assert_eq!(
        Arc::strong_count(&gauge.now),
        1,
        "and nothing of the run is left"
    );
}

#[tokio::test]
async fn a_loop_that_never_waits_can_still_be_cancelled() {
    graph! { Busy<Trace> {
        node spin = pass;
        START -> spin -> match |state| state.total { 0 => spin, _ => END };
    } }
    let run = Busy::new()
        .with_step_limit(usize::MAX)
        .invoke(Trace::update());
    assert!(timeout(Duration::from_millis(20), run).await.is_err());
}
