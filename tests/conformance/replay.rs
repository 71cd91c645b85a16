//! The generated program's `main`: repeats each recorded run in every way that a graph can be run.

use super::case::{self, Run};
use super::state::{Finished, Question, Tally};
use graph_runtime::prelude::*;
use graph_runtime::{Definition, Events, Graph};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::pin::Pin;

type Input = Update![Tally];
type Running<T> = Pin<Box<dyn Future<Output = Result<T, RunError>>>>;

#[derive(Clone)]
enum Backend {
    Memory(InMemory),
    #[cfg(feature = "sqlite")]
    Sqlite(Sqlite),
}

enum Turn {
    Input(Input),
    Answers(Vec<Answer>),
}

/// One case's graph with its type erased, so that the rest of this file is compiled once. Each call
/// builds the graph anew.
pub trait Subject {
    fn invoke(&self, finished: &Finished, input: Input) -> Running<Tally>;
    fn stream(&self, input: Input) -> Events<Tally, Tally>;
    #[expect(private_interfaces, reason = "the generated code only names the trait")]
    fn turn(
        &self,
        finished: &Finished,
        backend: Backend,
        id: &str,
        turn: Turn,
    ) -> Running<Outcome<Tally>>;
}

impl<G, New: Fn(Finished) -> G> Subject for New
where
    G: Definition<State = Tally, Input = Input, Output = Tally> + Deref<Target = Graph<G>>,
{
    fn invoke(&self, finished: &Finished, input: Input) -> Running<Tally> {
        Box::pin(self(finished.clone()).invoke(input))
    }

    fn stream(&self, input: Input) -> Events<Tally, Tally> {
        self(Finished::default()).stream(input)
    }

    #[expect(private_interfaces)]
    fn turn(
        &self,
        finished: &Finished,
        backend: Backend,
        id: &str,
        turn: Turn,
    ) -> Running<Outcome<Tally>> {
        let graph = Graph::clone(&self(finished.clone()));
        let graph = match backend {
            Backend::Memory(backend) => graph.with_checkpointer(backend),
            #[cfg(feature = "sqlite")]
            Backend::Sqlite(backend) => graph.with_checkpointer(backend),
        };
        match turn {
            Turn::Input(input) => Box::pin(graph.thread(id).invoke(input)),
            Turn::Answers(answers) => Box::pin(graph.thread(id).resume(answers)),
        }
    }
}

fn steps(tasks: &[(u64, &str)]) -> Vec<Vec<String>> {
    let mut steps = BTreeMap::<u64, Vec<String>>::new();
    tasks
        .iter()
        .for_each(|&(step, node)| steps.entry(step).or_default().push(node.into()));
    steps.values_mut().for_each(|nodes| nodes.sort());
    steps.into_values().collect()
}

async fn invoked(subject: &dyn Subject, seed: i64) -> Result<Run> {
    let finished = Finished::default();
    let r#final = subject
        .invoke(&finished, Tally::update().seed(seed))
        .await?;
    Ok(Run {
        seed,
        steps: steps(&finished.lock().unwrap()),
        pauses: Vec::new(),
        r#final,
    })
}

async fn streamed(subject: &dyn Subject, seed: i64) -> Result<Run> {
    let mut events = subject
        .stream(Tally::update().seed(seed))
        .only(Kinds::TASKS);
    let mut started = Vec::new();
    while let Some(event) = events.next().await {
        match event? {
            Event::Started { task, .. } => started.push((task.step, task.node)),
            Event::Done(r#final) => {
                return Ok(Run {
                    seed,
                    steps: steps(&started),
                    pauses: Vec::new(),
                    r#final,
                });
            }
            _ => {}
        }
    }
    Err("the stream ended without a result".into())
}

async fn on_thread(
    subject: &dyn Subject,
    seed: i64,
    id: &str,
    open: impl AsyncFn() -> Result<Backend>,
) -> Result<Run> {
    let finished = Finished::default();
    let mut pauses = Vec::new();
    let mut turn = Turn::Input(Tally::update().seed(seed));
    loop {
        let pause = match subject.turn(&finished, open().await?, id, turn).await? {
            Outcome::Done(r#final) => {
                return Ok(Run {
                    seed,
                    steps: steps(&finished.lock().unwrap()),
                    pauses,
                    r#final,
                });
            }
            Outcome::Paused(pause) => pause,
        };
        let mut asked = Vec::new();
        let mut answers = Vec::new();
        for interrupt in &pause.interrupts {
            let Question { node, value } = Question::deserialize(&interrupt.question)?;
            asked.push((node, value));
            answers.push(interrupt.answer(3 * value + 1));
        }
        asked.sort();
        pauses.push(asked);
        turn = Turn::Answers(answers);
    }
}

/// `subjects` are in the order of the cases.
#[tokio::main]
pub async fn all(subjects: &[&dyn Subject]) {
    let cases = case::load();
    let memory = Backend::Memory(InMemory::new());
    #[cfg(feature = "sqlite")]
    let folder = tempfile::tempdir().unwrap();
    let mut runs = 0;
    let mut failures = 0;
    for (case, &subject) in cases.iter().zip(subjects) {
        for recorded in &case.runs {
            let seed = recorded.seed;
            let id = runs.to_string();
            let mut compare = |way: &str, ours: Result<Run>| {
                if ours.as_ref().ok() != Some(recorded) {
                    eprintln!(
                        "{}, {way}:\n  recorded {recorded:?}\n  got {ours:?}",
                        case.name
                    );
                    failures += 1;
                }
            };
            if recorded.pauses.is_empty() {
                compare("invoked", invoked(subject, seed).await);
                compare("streamed", streamed(subject, seed).await);
            }
            compare(
                "in memory",
                on_thread(subject, seed, &id, async || Ok(memory.clone())).await,
            );
            #[cfg(feature = "sqlite")]
            {
                let open = async || {
                    Ok(Backend::Sqlite(
                        Sqlite::open(folder.path().join("runs.db")).await?,
                    ))
                };
                compare("on SQLite", on_thread(subject, seed, &id, open).await);
            }
            runs += 1;
        }
    }
    assert_eq!(failures, 0, "some runs differ from the recording");
    println!("conformance: {} cases, {runs} runs", subjects.len());
}
