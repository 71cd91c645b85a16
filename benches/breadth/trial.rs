//! One workload at one size through one interface.

#[path = "../../tests/support/postgres.rs"]
mod postgres;

use crate::Workload;
use graph_runtime::checkpoint::Checkpointer;
use graph_runtime::prelude::*;
use graph_runtime::{Definition, Graph, Thread};
use std::sync::Arc;
use std::time::Instant;

const MOST_RUNS: usize = 101;
const ENOUGH_SECONDS: f64 = 0.2;
const STEP_LIMIT: usize = 1_000_000;

pub struct Trial {
    pub interface: &'static str,
    backend: Option<Backend>,
    seconds: Vec<f64>,
    began: Instant,
    threads: usize,
}

struct Backend {
    checkpointer: Arc<dyn Checkpointer>,
    store: Store,
}

impl Backend {
    fn new(backend: impl Checkpointer + Into<Store> + Clone) -> Self {
        Self {
            checkpointer: Arc::new(backend.clone()),
            store: backend.into(),
        }
    }
}

/// How many events of each kind a whole run has.
#[derive(Default)]
pub struct Counts {
    pub steps: usize,
    pub tasks: usize,
    pub subgraph_tasks: usize,
    pub custom: usize,
    pub tokens: usize,
}

impl Counts {
    /// For a run with one task in each step.
    pub fn steps(steps: usize) -> Self {
        Self {
            steps,
            tasks: steps,
            ..Self::default()
        }
    }
}

impl Trial {
    pub async fn median(workload: &'static Workload, interface: &'static str, n: usize) -> f64 {
        let folder = tempfile::tempdir().unwrap();
        let backend = match interface {
            "memory" => Some(Backend::new(InMemory::new())),
            "sqlite" => Some(Backend::new(
                Sqlite::open(folder.path().join("bench.db")).await.unwrap(),
            )),
            "postgres" => Some(Backend::new(
                Postgres::connect(&postgres::fresh_url().await)
                    .await
                    .unwrap(),
            )),
            _ => None,
        };
        let mut trial = Self {
            interface,
            backend,
            seconds: Vec::new(),
            began: Instant::now(),
            threads: 0,
        };
        (workload.run)(&mut trial, n).await;
        let mut seconds = trial.seconds;
        seconds.sort_by(f64::total_cmp);
        seconds[(seconds.len() - 1) / 2].midpoint(seconds[seconds.len() / 2])
    }

    pub fn wants_more(&self) -> bool {
        self.seconds.is_empty()
            || (self.seconds.len() < MOST_RUNS
                && self.began.elapsed().as_secs_f64() < ENOUGH_SECONDS)
    }

    pub async fn time<T>(&mut self, run: impl Future<Output = T>) -> T {
        let start = Instant::now();
        if self.seconds.is_empty() {
            self.began = start;
        }
        let result = run.await;
        self.seconds.push(start.elapsed().as_secs_f64());
        result
    }

    pub fn has_backend(&self) -> bool {
        self.backend.is_some()
    }

    fn backend(&self) -> &Backend {
        self.backend
            .as_ref()
            .expect("the workload lists only backends")
    }

    pub fn store(&self) -> Store {
        self.backend().store.clone()
    }

    pub fn new_thread<G: Definition>(&mut self, graph: &Graph<G>) -> Thread<G> {
        self.threads += 1;
        let graph = graph.clone().with_step_limit(STEP_LIMIT);
        graph
            .with_checkpointer(self.backend().checkpointer.clone())
            .thread(self.threads.to_string())
    }

    /// Times whole runs of `graph`. On a thread, the state is also read back from storage and checked.
    pub async fn runs<S: State, G: Definition<State = S, Output = S>>(
        &mut self,
        graph: &Graph<G>,
        input: G::Input,
        counts: Counts,
        check: impl Fn(&S),
    ) {
        let graph = graph.clone().with_step_limit(STEP_LIMIT);
        let streamed = match self.interface {
            "tasks" => Some((Kinds::TASKS, 2 * counts.tasks)),
            "updates" => Some((Kinds::UPDATES, counts.tasks)),
            "values" => Some((Kinds::VALUES, counts.steps + 1)),
            "subgraphs" => Some((
                Kinds::UPDATES | Kinds::SUBGRAPHS,
                counts.tasks + counts.subgraph_tasks,
            )),
            "custom" => Some((Kinds::CUSTOM, counts.custom)),
            "tokens" => Some((Kinds::TOKENS, counts.tokens)),
            _ => None,
        };
        while self.wants_more() {
            let input = input.clone();
            if let Some((kinds, expected)) = streamed {
                let (state, events) = self.time(read_stream(&graph, input, kinds)).await;
                assert_eq!(events, expected);
                check(&state);
            } else if self.has_backend() {
                let thread = self.new_thread(&graph);
                check(
                    &self
                        .time(async { thread.invoke(input).await })
                        .await
                        .unwrap()
                        .done()
                        .unwrap(),
                );
                check(&thread.state().await.unwrap().values);
                thread.delete().await.unwrap();
            } else {
                check(
                    &self
                        .time(async { graph.invoke(input).await })
                        .await
                        .unwrap(),
                );
            }
        }
    }
}

/// The output, and the number of events before it.
async fn read_stream<G: Definition>(
    graph: &Graph<G>,
    input: G::Input,
    kinds: Kinds,
) -> (G::Output, usize) {
    let (mut events, mut count) = (graph.stream(input).only(kinds), 0);
    loop {
        match events.next().await.unwrap().unwrap() {
            Event::Done(output) => return (output, count),
            _ => count += 1,
        }
    }
}

/// `bytes` of text that begins with `number`.
pub fn text(number: usize, bytes: usize) -> String {
    let mut text = number.to_string();
    text.push_str(&"x".repeat(bytes - text.len()));
    text
}
