//! The memory of the step in progress: finished tasks, questions, answers and `once` results.
//!
//! On a thread each of these is also stored, as a note, so that the step can be taken up in another process.

use super::blocking_calls::BlockingCalls;
use super::{ClaimedThread, PendingIndex};
use crate::engine::format::{Finished, Note, Started};
use crate::engine::scope::Scope;
use crate::engine::stop_reason::StopReason;
use crate::engine::{Interrupt, RunError, Task};
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use uuid::Uuid;

#[derive(Default)]
pub(in crate::engine) struct PendingWrites {
    /// Where the notes go.
    thread: Option<Arc<ClaimedThread>>,
    /// Lets a step that noted nothing, which is nearly every one, skip the lock.
    has_entries: AtomicBool,
    index: Mutex<PendingIndex>,
    step_key: Mutex<Option<StepKey>>,
    pub blocking_calls: BlockingCalls,
}

/// What a step's idempotency keys derive from.
#[derive(Clone, Copy)]
pub(in crate::engine) struct StepKey {
    pub seed: [u8; 16],
    /// False for a step stored before effects had keys of their own. Its effects may have used their task's key.
    pub has_effect_keys: bool,
}

impl PendingWrites {
    /// `index` holds the notes that the thread has stored.
    pub fn on_thread(thread: Arc<ClaimedThread>, index: PendingIndex) -> Self {
        thread.set_started(index.started.clone());
        Self {
            thread: Some(thread),
            has_entries: AtomicBool::new(!index.is_empty()),
            index: Mutex::new(index),
            ..Self::default()
        }
    }

    pub fn index(&self) -> MutexGuard<'_, PendingIndex> {
        self.index.lock()
    }

    #[inline]
    pub fn has_entries(&self) -> bool {
        self.has_entries.load(Relaxed)
    }

    /// Has the step's end look here, although nothing has been written.
    pub fn expect_entries(&self) {
        self.has_entries.store(true, Relaxed);
    }

    pub fn write(&self, note: Note) -> Result<(), RunError> {
        if let Some(thread) = &self.thread {
            thread.buffer.add_notes([note.seal()?]);
        }
        self.enter(note);
        Ok(())
    }

    /// Writes notes that must reach storage in one commit.
    pub fn write_all(&self, notes: Vec<Note>) -> Result<(), RunError> {
        if let Some(thread) = &self.thread {
            let records: Result<Vec<_>, _> = notes.iter().map(Note::seal).collect();
            thread.buffer.add_notes(records?);
        }
        notes.into_iter().for_each(|note| self.enter(note));
        Ok(())
    }

    fn enter(&self, note: Note) {
        self.expect_entries();
        let mut index = self.index();
        if let Note::Answered { id, .. } = &note {
            index.new_answers.insert(id.clone());
        }
        index.enter(note);
    }

    /// Stores what has started, or with `None` withdraws that, since more is about to.
    pub fn write_started(&self, started: Option<Started>) -> Result<(), RunError> {
        let ids = self.index().open.clone();
        self.write(Note::Open { ids, started })
    }

    /// Notes what a task that has stopped waits for.
    pub fn write_stop(&self, scope: Scope, stop: &StopReason) -> Result<(), RunError> {
        let only_waits = stop.error.is_none() && stop.breakpoints.is_empty();
        let ids = if only_waits {
            stop.questions.clone()
        } else {
            Vec::new()
        };
        self.write(Note::Waiting { scope, ids })
    }

    /// Forgets a step of the outermost graph that has ended.
    #[inline]
    pub fn end_step(&self) {
        if self.has_entries() {
            self.clear();
        }
    }

    #[cold]
    fn clear(&self) {
        self.blocking_calls.clear();
        self.has_entries.store(false, Relaxed);
        *self.index() = PendingIndex::default();
        *self.step_key.lock() = None;
    }

    pub(super) fn set_step_key(&self, key: StepKey) {
        *self.step_key.lock() = Some(key);
    }

    pub fn idempotency_key(&self, scope: &Scope) -> String {
        self.expect_entries();
        let random = || StepKey {
            seed: Uuid::new_v4().into_bytes(),
            has_effect_keys: true,
        };
        let seed = self.step_key.lock().get_or_insert_with(random).seed;
        Uuid::new_v5(&Uuid::from_bytes(seed), scope.to_string().as_bytes()).to_string()
    }

    pub fn has_effect_keys(&self) -> bool {
        self.step_key.lock().is_none_or(|key| key.has_effect_keys)
    }

    /// What became of a task or subtask before: its result, or the questions that it still waits for.
    pub fn recall(&self, scope: &Scope) -> Result<Option<Finished>, Box<StopReason>> {
        let index = self.index();
        let Some(notes) = index.scopes.get(scope) else {
            return Ok(None);
        };
        let still_waits =
            !notes.waiting.is_empty() && !notes.waiting.iter().any(|id| index.is_answered(id));
        if notes.finished.is_none() && still_waits {
            return Err(StopReason::for_questions(notes.waiting.clone()));
        }
        Ok(notes.finished.clone())
    }

    /// Keeps a subtask's writes in a run without a thread, where they need not be serializable.
    pub fn keep_unsaved(&self, scope: Scope, writes: impl Any + Send) {
        self.expect_entries();
        self.index().notes_mut(scope).unsaved = Some(Box::new(writes));
    }

    pub fn recall_unsaved<T: Any + Clone>(&self, scope: &Scope) -> Option<T> {
        self.index()
            .scopes
            .get(scope)?
            .unsaved
            .as_ref()?
            .downcast_ref()
            .cloned()
    }

    /// The id of a question, which is new if the task has not asked it before, and its answer so far.
    pub fn ask(
        &self,
        scope: Scope,
        repeat: usize,
        task: &Task,
        question: Value,
    ) -> Result<(String, Option<Value>), RunError> {
        if let Some(asked) = self.index().find_question(&scope, repeat, &question) {
            return Ok(asked);
        }
        let id = Uuid::new_v4().simple().to_string();
        let interrupt = Interrupt {
            id: id.clone(),
            path: task.path.names().into_iter().map(Into::into).collect(),
            node: task.node.into(),
            question,
        };
        self.write(Note::Asked {
            scope,
            repeat,
            interrupt,
        })?;
        Ok((id, None))
    }
}
