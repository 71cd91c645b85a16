//! A snapshot, as the SDKs' `ThreadState`.

use super::keys::{Question, Spliced, Update, questions};
use super::{Visibility, values, with_values};
use crate::state::State;
use crate::state::json::Part;
use crate::state::stored::StoredWrites;
use crate::state::update::Writes;
use crate::{CheckpointId, Definition, Interrupt, Origin, Snapshot};
use bytes::Bytes;
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use std::collections::HashMap;
use std::fmt::Display;
use std::time::SystemTime;
use uuid::Uuid;

pub(crate) fn state<G: Definition>(
    thread_id: &str,
    graph_id: &str,
    snapshot: &Snapshot<G::State>,
    visibility: Visibility,
) -> serde_json::Result<Bytes> {
    let source = match snapshot.origin {
        Origin::Input => "input",
        Origin::Step => "loop",
        Origin::Edit | Origin::Abandon => "update",
        Origin::Fork => "fork",
    };
    // Front ends edit a message by sending new input from the checkpoint before it, so the first needs one too.
    let parent = snapshot
        .parent
        .or((snapshot.origin == Origin::Input).then_some(CheckpointId::BLANK));
    let mut tasks = tasks(snapshot);
    for (task, progress) in tasks.iter_mut().zip(&snapshot.tasks) {
        task.result = result::<G::State>(&progress.writes, visibility);
    }
    let rest = ThreadState {
        next: snapshot.next.iter().map(|node| node_name(node)).collect(),
        tasks,
        interrupts: questions(&snapshot.interrupts),
        checkpoint: Checkpoint::new(thread_id, snapshot.id),
        parent_checkpoint: parent.map(|parent| Checkpoint::new(thread_id, parent)),
        checkpoint_id: SentId(snapshot.id),
        parent_checkpoint_id: parent.map(SentId),
        created_at: time(snapshot.created_at),
        metadata: Metadata {
            source,
            step: snapshot.step,
            parents: Empty {},
            thread_id,
            graph_id,
            assistant_id: graph_id,
            run_id: snapshot.run_id.as_deref(),
            duration_ms: snapshot.took.map(|took| took.as_micros() as f64 / 1000.0),
        },
    };
    with_values(&values::<G>(&snapshot.values, &[], visibility)?, &rest)
}

/// The open questions, under the ids of the tasks that asked them.
pub(crate) fn interrupts_by_task<S>(snapshot: &Snapshot<S>) -> impl Serialize {
    let asking = tasks(snapshot)
        .into_iter()
        .filter(|task| !task.interrupts.is_empty());
    Members(asking.map(|task| (task.id, task.interrupts)).collect())
}

pub(crate) fn checkpoint(thread_id: &str, id: CheckpointId) -> impl Serialize {
    Checkpoint::new(thread_id, id)
}

pub(crate) fn checkpoint_id(id: CheckpointId) -> impl Serialize {
    SentId(id)
}

pub(crate) fn time(time: SystemTime) -> impl Serialize {
    Text(humantime::format_rfc3339_micros(
        time.max(SystemTime::UNIX_EPOCH),
    ))
}

#[derive(Serialize)]
struct ThreadState<'a, Time> {
    next: Vec<&'a str>,
    tasks: Vec<Task<'a>>,
    interrupts: Vec<Question<'a>>,
    checkpoint: Checkpoint<'a>,
    parent_checkpoint: Option<Checkpoint<'a>>,
    checkpoint_id: SentId,
    parent_checkpoint_id: Option<SentId>,
    created_at: Time,
    metadata: Metadata<'a>,
}

#[derive(Serialize)]
struct Metadata<'a> {
    source: &'static str,
    step: u64,
    parents: Empty,
    thread_id: &'a str,
    graph_id: &'a str,
    assistant_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    run_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration_ms: Option<f64>,
}

#[derive(Serialize)]
struct Checkpoint<'a> {
    thread_id: &'a str,
    checkpoint_ns: &'static str,
    checkpoint_id: SentId,
    checkpoint_map: Empty,
}

impl<'a> Checkpoint<'a> {
    fn new(thread_id: &'a str, id: CheckpointId) -> Self {
        Self {
            thread_id,
            checkpoint_ns: "",
            checkpoint_id: SentId(id),
            checkpoint_map: Empty {},
        }
    }
}

/// Padded with zeros, since `useStream` finds the newest branch by comparing ids as text.
struct SentId(CheckpointId);

impl Serialize for SentId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:010}", self.0))
    }
}

#[derive(Serialize)]
struct Task<'a> {
    id: Text<Uuid>,
    name: &'a str,
    interrupts: Vec<Question<'a>>,
    error: (),
    checkpoint: (),
    state: (),
    result: Option<Box<RawValue>>,
}

fn tasks<S>(snapshot: &Snapshot<S>) -> Vec<Task<'_>> {
    let asker = |asked: &Interrupt| asked.path.first().unwrap_or(&asked.node).clone();
    let shares = share(
        &snapshot.next,
        snapshot
            .interrupts
            .iter()
            .map(|asked| (asker(asked), asked)),
    );
    let mut shares = shares.into_iter();
    let tasks = snapshot.tasks.iter().enumerate().map(|(index, task)| {
        let asked = if task.is_due {
            shares.next().unwrap_or_default()
        } else {
            Vec::new()
        };
        let place = format!("{:?} {} {index}", snapshot.created_at, snapshot.id);
        Task {
            id: Text(Uuid::new_v5(&Uuid::NAMESPACE_OID, place.as_bytes())),
            name: node_name(&task.node),
            interrupts: questions(asked),
            error: (),
            checkpoint: (),
            state: (),
            result: None,
        }
    });
    tasks.collect()
}

/// The visible keys that a task has written so far. Writes that no longer fit the state do not hide the rest of
/// it: the run that goes on from here reports them.
fn result<S: State>(stored: &[StoredWrites], visibility: Visibility) -> Option<Box<RawValue>> {
    if stored.is_empty() {
        return None;
    }
    let mut writes = Writes::<S>::default();
    for stored in stored {
        writes.append(stored.clone().decode().ok()?);
    }
    let update = Update::new(
        Part::of_writes(&writes)
            .filter(|part| visibility.shows(part.key))
            .collect(),
    );
    to_raw_value(&Spliced(|json: &mut Vec<u8>| update.write_object(json))).ok()
}

/// Deals questions out to tasks, both in merge order and named by their node. A question does not say which
/// of a node's tasks asked it, so each task gets one and the last gets the rest.
pub(super) fn share<'a>(
    tasks: &[String],
    asked: impl Iterator<Item = (String, &'a Interrupt)>,
) -> Vec<Vec<&'a Interrupt>> {
    let mut waiting: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, node) in tasks.iter().enumerate().rev() {
        waiting.entry(node).or_default().push(index);
    }
    let mut shares = vec![Vec::new(); tasks.len()];
    for (node, question) in asked {
        let Some(queue) = waiting.get_mut(&*node) else {
            continue;
        };
        let next = if queue.len() > 1 {
            queue.pop()
        } else {
            queue.last().copied()
        };
        next.into_iter()
            .for_each(|index| shares[index].push(question));
    }
    shares
}

fn node_name(name: &str) -> &str {
    if name == "START" { "__start__" } else { name }
}

#[derive(Serialize)]
pub(super) struct Empty {}

/// A value that is sent as its text.
pub(super) struct Text<T>(pub T);

impl<T: Display> Serialize for Text<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

struct Members<K, V>(Vec<(K, V)>);

impl<K: Serialize, V: Serialize> Serialize for Members<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}
