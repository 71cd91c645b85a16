//! The ids and namespaces by which clients tell tasks apart.

use crate::{Path, Task};
use compact_str::CompactString;
use uuid::Uuid;

pub(super) struct RunIds {
    pub id: Box<str>,
    pub thread_id: Box<str>,
    pub graph_id: CompactString,
}

/// What a task, or one run of a subgraph, is called.
pub(super) struct Names {
    /// A subgraph's id is that of the task that runs it.
    pub id: Uuid,
    /// `name:id` for each subgraph on the way, outermost first.
    pub namespace: Vec<String>,
}

impl Names {
    pub fn of_graph(run: &RunIds, path: &Path) -> Self {
        let id = Uuid::try_parse(&run.id)
            .unwrap_or_else(|_| Uuid::new_v5(&Uuid::NAMESPACE_OID, run.id.as_bytes()));
        let mut names = Self {
            id,
            namespace: Vec::new(),
        };
        for (name, visit) in path.outwards().collect::<Vec<_>>().into_iter().rev() {
            names.id = inner_id(names.id, visit.step, visit.index);
            // The name of a called graph is any text, and this goes in an event's first line.
            let name = name.replace(
                |letter: char| letter.is_control() || matches!(letter, '|' | ':'),
                "_",
            );
            names.namespace.push(format!("{name}:{}", names.id));
        }
        names
    }

    pub fn of_task(run: &RunIds, task: &Task) -> Self {
        let graph = Self::of_graph(run, &task.path);
        Self {
            id: inner_id(graph.id, task.step, task.index),
            ..graph
        }
    }
}

fn inner_id(outer: Uuid, step: u64, index: usize) -> Uuid {
    Uuid::new_v5(
        &outer,
        [step.to_be_bytes(), (index as u64).to_be_bytes()].as_flattened(),
    )
}
