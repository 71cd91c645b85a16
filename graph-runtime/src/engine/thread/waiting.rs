//! What a thread waits for at one moment, which is what a caller who resumes it can have seen.

use super::reader::RecordReader;
use crate::checkpoint::{Checkpointer, Head, Status, settled};
use crate::engine::{CheckpointId, RunError};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The numbers of a thread's last step and last note. Each call that moves the thread changes them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Position(u64, u64);

impl Position {
    pub(super) fn of(head: &Head) -> Self {
        Self(
            head.last_number(),
            head.notes.last().map_or(0, |note| note.number),
        )
    }
}

#[derive(Default)]
pub(crate) struct Waiting {
    pub position: Position,
    /// Whether the checkpoint that was asked about is the thread's newest.
    pub is_newest: bool,
    pub is_paused: bool,
    /// The ids of the open questions.
    pub questions: Vec<String>,
}

impl Waiting {
    /// `None` if there is no such thread. An earlier snapshot `at` waits for nothing.
    pub async fn read(
        backend: &Arc<dyn Checkpointer>,
        thread: &str,
        at: Option<CheckpointId>,
    ) -> Result<Option<Self>, RunError> {
        settled(backend, thread).await;
        let Some(head) = backend.head(thread).await? else {
            return Ok(None);
        };
        let position = Position::of(&head);
        if at.is_some_and(|at| at.0 != position.0) {
            return Ok(Some(Self {
                position,
                ..Self::default()
            }));
        }
        let open = RecordReader {
            backend: &**backend,
            thread,
        }
        .notes(position.0, &head.notes)?
        .open_questions();
        let questions = open.into_iter().map(|question| question.id).collect();
        Ok(Some(Self {
            position,
            is_newest: true,
            is_paused: head.info.status == Status::Paused,
            questions,
        }))
    }
}

/// Why an answer to `id`, which is not an open question, is refused.
pub(crate) async fn not_open(
    backend: &dyn Checkpointer,
    thread: &str,
    id: String,
) -> Result<RunError, RunError> {
    let reader = RecordReader { backend, thread };
    let Some((last, notes)) = backend
        .head(thread)
        .await?
        .and_then(|head| Some((head.last_step?, head.notes)))
    else {
        return Ok(RunError::ThreadNotFound {
            thread: thread.into(),
        });
    };
    let notes = reader.notes(last.number, &notes)?;
    let is_finished = reader.parse(&last)?.next.is_finished();
    Ok(reader
        .not_open(id.clone(), notes.is_answered(&id), last.number, is_finished)
        .await)
}
