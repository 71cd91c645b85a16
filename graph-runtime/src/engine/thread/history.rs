//! Snapshots of a thread.

use super::ancestors::Ancestors;
use super::reader::RecordReader;
use crate::checkpoint::{Checkpointer, Record, settled};
use crate::engine::format::StoredFrontier;
use crate::engine::persistence::PendingIndex;
use crate::engine::scope::Scope;
use crate::engine::wiring::Wiring;
use crate::engine::{CheckpointId, Definition, Interrupt, Origin, RunError, Unreadable};
use crate::state::stored::{self, StoredWrites};
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use std::borrow::Cow;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A thread at one point in its history.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Snapshot<S> {
    /// For [`Thread::at`](super::Thread::at).
    pub id: CheckpointId,
    /// The snapshot that this one follows. After a fork it is not the one before it in the history.
    pub parent: Option<CheckpointId>,
    /// The whole state, private keys included.
    pub values: S,
    /// The nodes that have yet to finish the next step, one for each task. Empty when the run is over.
    pub next: Vec<String>,
    /// The open questions. Only the newest snapshot has any.
    pub interrupts: Vec<Interrupt>,
    /// What made the snapshot.
    pub origin: Origin,
    /// The number of steps since the last input.
    pub step: u64,
    /// When the snapshot was made.
    pub created_at: SystemTime,
    /// The questions that were answered on the way here from the snapshot before, with their answers.
    pub answered: Vec<(Interrupt, serde_json::Value)>,
    /// The questions that were left unanswered for good on the way here.
    pub abandoned: Vec<Interrupt>,
    /// The run that made the snapshot, if a server or a worker ran it.
    pub run_id: Option<String>,
    /// How long that run took to get here from the snapshot before.
    pub took: Option<Duration>,
    /// The tasks of the next step, finished ones included.
    pub(crate) tasks: Vec<TaskProgress>,
}

/// How far a task of the step in progress has got.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct TaskProgress {
    pub node: String,
    /// Whether the step still waits for it.
    pub is_due: bool,
    /// What it has written to the thread's state so far, such as the results of its finished tool calls.
    pub writes: Vec<StoredWrites>,
}

/// A thread's snapshots, newest first, read as they are asked for.
///
/// A snapshot that cannot be read is an error in its place, and older ones still follow.
#[must_use = "a stream does nothing until it is read"]
pub struct History<S> {
    /// What a page had read when it met an error.
    held_back: VecDeque<Snapshot<S>>,
    older: BoxStream<'static, Result<Snapshot<S>, RunError>>,
}

impl<S> Unpin for History<S> {}

impl<S> History<S> {
    /// The next older snapshot.
    pub async fn next(&mut self) -> Option<Result<Snapshot<S>, RunError>> {
        StreamExt::next(self).await
    }

    /// The next `limit` snapshots, or fewer at the start of the thread.
    ///
    /// If one of them cannot be read, this is its error, and the next call gives the page without it.
    pub async fn page(&mut self, limit: usize) -> Result<Vec<Snapshot<S>>, RunError> {
        while self.held_back.len() < limit
            && let Some(snapshot) = self.older.next().await
        {
            self.held_back.push_back(snapshot?);
        }
        Ok(self
            .held_back
            .drain(..limit.min(self.held_back.len()))
            .collect())
    }
}

impl<S> Stream for History<S> {
    type Item = Result<Snapshot<S>, RunError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        match self.held_back.pop_front() {
            Some(snapshot) => Poll::Ready(Some(Ok(snapshot))),
            None => self.older.poll_next_unpin(cx),
        }
    }
}

/// Readers hold no claim, so a prune or a delete between two reads looks like damage. It does not last.
const REREADS: usize = 2;

/// A thread's snapshots up to `at`, for a reader that has no `Deps`.
pub(crate) struct HistoryReader<G> {
    backend: Arc<dyn Checkpointer>,
    thread: String,
    pub(super) at: Option<CheckpointId>,
    with_values: bool,
    graph: PhantomData<fn() -> G>,
}

struct Cursor<G: Definition> {
    source: HistoryReader<G>,
    /// The snapshot that was given out last.
    previous: Option<u64>,
    /// Its ancestors, which spare the next one a read if it is among them.
    ancestors: Ancestors,
}

impl<G: Definition> HistoryReader<G> {
    pub fn new(backend: Arc<dyn Checkpointer>, thread: String, at: Option<CheckpointId>) -> Self {
        Self {
            backend,
            thread,
            at,
            with_values: true,
            graph: PhantomData,
        }
    }

    /// Without values no state is rebuilt, and each snapshot has the default one.
    pub fn with_values(self, with_values: bool) -> Self {
        Self {
            with_values,
            ..self
        }
    }

    pub(super) fn reader(&self) -> RecordReader<'_> {
        RecordReader {
            backend: &*self.backend,
            thread: &self.thread,
        }
    }

    pub async fn state(self) -> Result<Snapshot<G::State>, RunError> {
        let thread = self.thread.clone();
        self.history()
            .next()
            .await
            .unwrap_or(Err(RunError::ThreadNotFound { thread }))
    }

    pub async fn values(self) -> Result<G::State, RunError> {
        Ok(self
            .state_if_any()
            .await?
            .map(|snapshot| snapshot.values)
            .unwrap_or_default())
    }

    pub async fn interrupts(self) -> Result<Vec<Interrupt>, RunError> {
        Ok(self
            .state_if_any()
            .await?
            .map(|snapshot| snapshot.interrupts)
            .unwrap_or_default())
    }

    async fn state_if_any(self) -> Result<Option<Snapshot<G::State>>, RunError> {
        let wants_newest = self.at.is_none();
        match self.state().await {
            Err(RunError::ThreadNotFound { .. }) if wants_newest => Ok(None),
            snapshot => snapshot.map(Some),
        }
    }

    pub fn history(self) -> History<G::State> {
        let cursor = Cursor {
            source: self,
            previous: None,
            ancestors: Ancestors::default(),
        };
        let snapshots = futures_util::stream::unfold(cursor, |mut cursor| async move {
            let item = cursor.advance().await.transpose()?;
            // Only one snapshot is lost to bad data. Any other error would come again.
            if !matches!(item, Ok(_) | Err(RunError::Unreadable { .. })) {
                cursor.previous = Some(0);
            }
            Some((item, cursor))
        });
        History {
            held_back: VecDeque::new(),
            older: snapshots.fuse().boxed(),
        }
    }
}

impl<G: Definition> Cursor<G> {
    async fn advance(&mut self) -> Result<Option<Snapshot<G::State>>, RunError> {
        let previous = self.previous;
        for _ in 0..REREADS {
            match self.read_next().await {
                Err(RunError::Unreadable {
                    source: Unreadable::Damaged { .. },
                    ..
                }) => self.previous = previous,
                result => return result,
            }
        }
        self.read_next().await
    }

    async fn read_next(&mut self) -> Result<Option<Snapshot<G::State>>, RunError> {
        let HistoryReader {
            backend,
            thread,
            at,
            ..
        } = &self.source;
        let reader = RecordReader {
            backend: &**backend,
            thread,
        };
        let mut ancestors = std::mem::take(&mut self.ancestors);
        let mut notes = Vec::new();
        let end = match self.previous {
            None => {
                settled(backend, thread).await;
                let head = reader.backend.head(reader.thread).await?;
                let Some((last, stored_notes)) =
                    head.and_then(|head| Some((head.last_step?, head.notes)))
                else {
                    return Err(RunError::ThreadNotFound {
                        thread: thread.clone(),
                    });
                };
                if at.is_none_or(|at| at.0 == last.number) {
                    notes = stored_notes;
                }
                reader.chosen(*at, Some(last)).await?
            }
            Some(0 | 1) => None,
            Some(previous) => match ancestors.end().filter(|step| step.number == previous - 1) {
                Some(step) => Some(step.clone()),
                None => match reader.step(previous - 1).await? {
                    // After a prune there are no older steps either.
                    None if !reader
                        .backend
                        .steps(reader.thread, 1..=previous - 1)
                        .await?
                        .is_empty() =>
                    {
                        self.previous = Some(previous - 1);
                        return Err(reader.missing(previous - 1));
                    }
                    step => step,
                },
            },
        };
        let Some(end) = end else { return Ok(None) };
        self.previous = Some(end.number);
        if ancestors.end().is_none_or(|step| step.number != end.number) {
            ancestors = Ancestors::read(reader, end.clone()).await?;
        }
        let snapshot = snapshot::<G>(
            reader,
            &mut ancestors,
            &end,
            &notes,
            self.source.with_values,
        );
        self.ancestors = ancestors;
        snapshot.map(Some)
    }
}

/// Leaves `ancestors` at the parent of `end`.
fn snapshot<G: Definition>(
    reader: RecordReader<'_>,
    ancestors: &mut Ancestors,
    end: &Record,
    notes: &[Record],
    with_values: bool,
) -> Result<Snapshot<G::State>, RunError> {
    let record = reader.parse(end)?;
    let values = if with_values {
        ancestors.values(reader, stored::state)
    } else {
        Ok(Default::default())
    };
    ancestors.go_back(&record);
    let notes = reader.notes(end.number, notes)?;
    Ok(Snapshot {
        id: CheckpointId(end.number),
        parent: record.parent.map(CheckpointId),
        values: values?,
        next: unfinished(G::BLUEPRINT.wiring, &record.next, &notes),
        tasks: progress(G::BLUEPRINT.wiring, &record.next, &notes),
        interrupts: notes.open_questions(),
        origin: record.origin,
        step: record.step,
        created_at: UNIX_EPOCH + Duration::from_millis(record.at),
        answered: record.answered,
        abandoned: record.abandoned,
        took: record
            .run
            .as_ref()
            .map(|run| Duration::from_micros(run.micros)),
        run_id: record.run.map(|run| run.id.to_string()),
    })
}

/// The nodes that a step still waits for. If its routers are all that is left, that is every node.
pub(super) fn unfinished(
    wiring: &Wiring,
    frontier: &StoredFrontier,
    notes: &PendingIndex,
) -> Vec<String> {
    progress(wiring, frontier, notes)
        .into_iter()
        .filter(|task| task.is_due)
        .map(|task| task.node)
        .collect()
}

fn progress(wiring: &Wiring, frontier: &StoredFrontier, notes: &PendingIndex) -> Vec<TaskProgress> {
    if frontier.unrouted {
        return vec![TaskProgress {
            node: "START".into(),
            is_due: true,
            writes: Vec::new(),
        }];
    }
    let has_finished = |index| notes.has_finished(&Scope::outermost(index));
    let all_finished = (0..frontier.tasks.len()).all(has_finished);
    let today = |name: &str| {
        wiring
            .node_called(name)
            .map_or(name.to_owned(), |node| wiring.nodes[node].name.into())
    };
    let mut writes = notes.writes_by_task();
    let task = |(index, (name, _)): (usize, &(Cow<str>, _))| TaskProgress {
        node: today(name),
        is_due: all_finished || !has_finished(index),
        writes: writes.remove(&index).unwrap_or_default(),
    };
    frontier.tasks.iter().enumerate().map(task).collect()
}
