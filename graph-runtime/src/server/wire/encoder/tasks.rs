//! The `tasks` mode: an event when a task starts, and one with its result.

use super::{FrameSink, Names, RunIds};
use crate::server::wire::Modes;
use crate::server::wire::keys::{Question, Spliced, Update, questions};
use crate::server::wire::snapshot::{Empty, Text, share};
use crate::{Interrupt, Task};
use serde::Serialize;
use serde_json::Result;
use std::collections::BTreeMap;
use uuid::Uuid;

#[derive(Serialize)]
struct Report<'a, Stage> {
    id: Text<Uuid>,
    name: &'a str,
    namespace: Vec<String>,
    step: u64,
    #[serde(flatten)]
    stage: Stage,
}

/// Clients know a start by these fields. A node's input is the state, which the `values` mode sends.
#[derive(Serialize)]
struct TaskStart {
    input: (),
    triggers: [(); 0],
}

#[derive(Serialize)]
struct TaskResult<'a, Writes> {
    error: Option<&'a str>,
    result: Writes,
    interrupts: Vec<Question<'a>>,
}

fn report(run: &RunIds, task: &Task, stage: impl Serialize, out: &mut FrameSink<'_>) -> Result<()> {
    out.add(Modes::TASKS, run, &task.path, |json| {
        let Names { id, namespace } = Names::of_task(run, task);
        serde_json::to_writer(
            json,
            &Report {
                id: Text(id),
                name: task.node,
                namespace,
                step: task.step,
                stage,
            },
        )
    })
}

pub(super) fn started(run: &RunIds, task: &Task, out: &mut FrameSink<'_>) -> Result<()> {
    report(
        run,
        task,
        TaskStart {
            input: (),
            triggers: [],
        },
        out,
    )
}

pub(super) fn finished(
    run: &RunIds,
    task: &Task,
    update: &Update<'_>,
    out: &mut FrameSink<'_>,
) -> Result<()> {
    let result = Spliced(|json: &mut Vec<u8>| update.write_object(json));
    report(
        run,
        task,
        TaskResult {
            error: None,
            result,
            interrupts: Vec::new(),
        },
        out,
    )
}

pub(super) fn failed(
    run: &RunIds,
    task: &Task,
    error: &str,
    out: &mut FrameSink<'_>,
) -> Result<()> {
    report(
        run,
        task,
        TaskResult {
            error: Some(error),
            result: Empty {},
            interrupts: Vec::new(),
        },
        out,
    )
}

/// A subgraph's task has the questions of the tasks inside it, and ends after them.
pub(super) fn paused(
    run: &RunIds,
    tasks: Vec<Task>,
    interrupts: &[Interrupt],
    out: &mut FrameSink<'_>,
) -> Result<()> {
    let mut by_depth: BTreeMap<usize, Vec<Task>> = BTreeMap::new();
    for task in tasks {
        by_depth
            .entry(task.path.outwards().count())
            .or_default()
            .push(task);
    }
    for (depth, mut tasks) in by_depth.into_iter().rev() {
        tasks.sort_by_cached_key(merge_order);
        let names: Vec<_> = tasks.iter().map(Task::to_string).collect();
        let asked = interrupts
            .iter()
            .filter(|asked| asked.path.len() >= depth)
            .map(|asked| {
                let way = asked.path.iter().chain([&asked.node]).take(depth + 1);
                (way.map(String::as_str).collect::<Vec<_>>().join("/"), asked)
            });
        for (task, asked) in tasks.iter().zip(share(&names, asked)) {
            report(
                run,
                task,
                TaskResult {
                    error: None,
                    result: Empty {},
                    interrupts: questions(asked),
                },
                out,
            )?;
        }
    }
    Ok(())
}

fn merge_order(task: &Task) -> Vec<usize> {
    let mut order = vec![task.index];
    order.extend(task.path.outwards().map(|(_, visit)| visit.index));
    order.reverse();
    order
}
