//! `.ci/with-temporal cargo bench --features temporal --bench temporal`
//!
//! Prints one line of JSON for each figure. `docs/performance.md` describes them.

mod fleet;
mod graph;
#[path = "../../tests/support/postgres.rs"]
mod postgres;

use fleet::Fleet;
use futures::{StreamExt, stream};
use graph::{Loop, Rounds};
use graph_runtime::checkpoint::DEFAULT_LEASE;
use graph_runtime::prelude::*;
use std::time::{Duration, Instant};

const SLOTS: usize = 4;
const WAIT_MS: u64 = 100;
const WINDOW: Duration = Duration::from_secs(8);
const SAMPLES: usize = 41;
const LONG_RUN: u32 = 500;

#[tokio::main]
async fn main() {
    if fleet::work_if_child().await {
        return;
    }
    let one = runs_per_second(1, SLOTS, WAIT_MS).await;
    let three = runs_per_second(3, SLOTS, WAIT_MS).await;
    report(
        "scaling",
        json!({ "one_worker_per_s": one, "three_workers_per_s": three, "ratio": round(three / one) }),
    );
    report(
        "ceiling",
        json!({ "runs_per_s": runs_per_second(3, 32, 0).await }),
    );
    added_cost().await;
    for (signal, lease) in [
        ("TERM", DEFAULT_LEASE),
        ("KILL", DEFAULT_LEASE),
        ("KILL", Duration::from_secs(3)),
    ] {
        let seconds = round(failover(signal, lease).await.as_secs_f64());
        report(
            "failover",
            json!({ "signal": signal, "lease_s": lease.as_secs(), "seconds": seconds }),
        );
    }
}

fn report(figure: &str, mut values: serde_json::Value) {
    values["figure"] = figure.into();
    println!("{values}");
}

fn round(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

/// Runs of three steps, from enough callers that every slot has another run waiting.
async fn runs_per_second(workers: usize, slots: usize, wait_ms: u64) -> f64 {
    let fleet = Fleet::start(workers, slots, DEFAULT_LEASE).await;
    let run = async |number: u64| {
        let input = Rounds::update().steps(3).wait_ms(wait_ms);
        assert_eq!(
            fleet
                .thread(number)
                .invoke(input)
                .await
                .unwrap()
                .done()
                .unwrap()
                .done,
            3
        );
        Instant::now()
    };
    let (callers, began) = (workers * slots * 2, Instant::now());
    let (from, until) = (began + WINDOW / 4, began + WINDOW / 4 + WINDOW);
    let numbers = stream::iter(0..).take_while(|_| std::future::ready(Instant::now() < until));
    let ends: Vec<_> = numbers.map(run).buffer_unordered(callers).collect().await;
    round(
        ends.iter()
            .filter(|end| (from..until).contains(end))
            .count() as f64
            / WINDOW.as_secs_f64(),
    )
}

/// One run at a time, each on a new thread, on a worker and in this process by turns.
async fn added_cost() {
    let fleet = Fleet::start(1, SLOTS, DEFAULT_LEASE).await;
    let local = Loop::new().with_checkpointer(fleet.postgres.clone());
    let medians = async |steps: u32, samples: usize| {
        let mut times = [Vec::new(), Vec::new()];
        for sample in 0..samples {
            let (id, input) = (format!("{steps}-{sample}"), || {
                Rounds::update().steps(steps)
            });
            times[0].push(time(steps, local.thread(format!("local-{id}")).invoke(input())).await);
            times[1].push(time(steps, fleet.thread(id).invoke(input())).await);
        }
        times.map(|mut times| *times.select_nth_unstable_by(samples / 2, f64::total_cmp).1)
    };
    let (short, long) = (medians(1, SAMPLES).await, medians(LONG_RUN + 1, 5).await);
    let step = [0, 1].map(|side| (long[side] - short[side]) / f64::from(LONG_RUN));
    for (figure, [local, remote]) in [("run", short), ("step", step)] {
        report(
            figure,
            json!({ "local_ms": round(local), "worker_ms": round(remote), "added_ms": round(remote - local) }),
        );
    }
}

async fn time(steps: u32, run: impl Future<Output = Result<Outcome<Rounds>, RunError>>) -> f64 {
    let began = Instant::now();
    assert_eq!(run.await.unwrap().done().unwrap().done, steps);
    began.elapsed().as_secs_f64() * 1000.0
}

/// From the signal to the first step that another worker commits.
async fn failover(signal: &str, lease: Duration) -> Duration {
    let fleet = Fleet::start(2, SLOTS, lease).await;
    let thread = fleet.thread("failover");
    let run = thread
        .start(Rounds::update().steps(900).wait_ms(WAIT_MS))
        .await
        .unwrap();
    let next_process_after = async |process| loop {
        match thread.state().await {
            Ok(state) if ![0, process].contains(&state.values.process) => {
                return state.values.process;
            }
            _ => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    };
    let first = next_process_after(0).await;
    let began = Instant::now();
    fleet.signal(first, signal);
    next_process_after(first).await;
    let took = began.elapsed();
    assert!(run.cancel().await.unwrap());
    took
}
