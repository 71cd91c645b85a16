//! The memory of the step in progress: finished tasks, questions, answers and `once` results.
//!
//! On a thread every entry is also stored, so that the step can be picked up in another process.

mod book;
pub(super) mod envelope;
mod note;
mod outbox;
pub(super) mod scope;

pub(super) use book::Book;
pub use note::Interrupt;
pub(super) use note::{ChildStep, Finished, Note};
pub(super) use outbox::Outbox;

use super::run::Halt;
use super::{CheckpointId, RunError, Task, Unreadable};
use crate::checkpoint::{Ended, StorageError};
use crate::state::stored::StoredWrites;
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use uuid::Uuid;

pub(crate) struct Ledger {
    mode: Mode,
    /// Lets a step that noted nothing, which is nearly every one, skip the lock.
    has_entries: AtomicBool,
    book: Mutex<Book>,
    /// What the step's idempotency keys derive from.
    step_key: Mutex<Option<Uuid>>,
}

enum Mode {
    Unsaved,
    Test(Mutex<VecDeque<Value>>),
    Thread(Box<OnThread>),
}

pub(super) struct OnThread {
    pub id: String,
    pub outbox: Outbox,
    /// The checkpoint that the step in progress follows.
    pub checkpoint: AtomicU64,
    /// Nodes to stop at in this run alone, by path.
    pub pause_before: Vec<String>,
    pub pause_after: Vec<String>,
    /// Ends the run at its next step boundary, once set.
    pub stop: Option<Arc<AtomicBool>>,
    /// Each spawned lane holds a receiver, so that the end of the last one can be awaited.
    pub lanes: tokio::sync::watch::Sender<()>,
}

impl OnThread {
    pub fn check_stop(&self) -> Result<(), RunError> {
        match &self.stop {
            Some(stop) if stop.load(Relaxed) => Err(RunError::Stopped { thread: self.id.clone() }),
            _ => Ok(()),
        }
    }

    /// Resolves when the run is cancelled or loses its claim.
    pub async fn ended(&self) -> RunError {
        match self.outbox.lease.ended().await {
            Ended::Cancelled => RunError::Cancelled { thread: self.id.clone() },
            Ended::Lost => StorageError::ClaimLost.into(),
        }
    }
}

impl Ledger {
    fn new(mode: Mode, book: Book) -> Self {
        let has_entries = AtomicBool::new(!book.scopes.is_empty() || book.run.is_some());
        Self { mode, has_entries, book: Mutex::new(book), step_key: Mutex::new(None) }
    }

    pub(super) fn unsaved() -> Self {
        Self::new(Mode::Unsaved, Book::default())
    }

    pub(super) fn for_test(answers: Vec<Value>) -> Self {
        Self::new(Mode::Test(Mutex::new(answers.into())), Book::default())
    }

    pub(super) fn on_thread(thread: OnThread, book: Book) -> Self {
        Self::new(Mode::Thread(Box::new(thread)), book)
    }

    #[inline]
    pub(super) fn thread(&self) -> Option<&OnThread> {
        match &self.mode {
            Mode::Thread(thread) => Some(thread),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn is_thread(&self) -> bool {
        self.thread().is_some()
    }

    pub(super) fn thread_id(&self) -> Option<&str> {
        self.thread().map(|thread| &*thread.id)
    }

    pub(super) fn is_test(&self) -> bool {
        matches!(self.mode, Mode::Test(_))
    }

    pub(super) fn next_test_answer(&self) -> Option<Value> {
        let Mode::Test(answers) = &self.mode else { return None };
        answers.lock().pop_front()
    }

    pub(super) fn take_test_answers(&self) -> Vec<Value> {
        std::iter::from_fn(|| self.next_test_answer()).collect()
    }

    pub(super) fn book(&self) -> MutexGuard<'_, Book> {
        self.book.lock()
    }

    #[inline]
    pub(super) fn has_entries(&self) -> bool {
        self.has_entries.load(Relaxed)
    }

    pub(super) fn write(&self, note: Note) -> Result<(), RunError> {
        if let Some(thread) = self.thread() {
            let record = envelope::seal(0, &note, 0)?;
            // A question or an answer can nest more deeply than it can be read.
            if let Note::Asked { .. } | Note::Answered { .. } = note {
                envelope::open::<Note>(&record)
                    .map_err(|error| RunError::Unstorable { reason: error.to_string() })?;
            }
            thread.outbox.add_note(record);
        }
        self.has_entries.store(true, Relaxed);
        self.book().enter(note);
        Ok(())
    }

    pub(super) async fn flush(&self) -> Result<(), RunError> {
        match self.thread() {
            Some(thread) => thread.outbox.flush().await,
            None => Ok(()),
        }
    }

    /// Forgets a step of the outermost graph that has ended.
    #[inline]
    pub(super) fn turn_page(&self) {
        if self.has_entries() {
            self.clear();
        }
    }

    #[cold]
    fn clear(&self) {
        self.has_entries.store(false, Relaxed);
        *self.book() = Book::default();
        *self.step_key.lock() = None;
    }

    pub(super) fn set_step_key(&self, key: Uuid) {
        *self.step_key.lock() = Some(key);
    }

    pub(super) fn idempotency_key(&self, scope: &str) -> String {
        self.has_entries.store(true, Relaxed);
        Uuid::new_v5(self.step_key.lock().get_or_insert_with(Uuid::new_v4), scope.as_bytes()).to_string()
    }

    pub(super) fn unreadable(&self, cause: impl Into<Unreadable>) -> RunError {
        let checkpoint = CheckpointId(self.thread().map_or(0, |thread| thread.checkpoint.load(Relaxed)));
        RunError::Unreadable {
            thread: self.thread_id().unwrap_or_default().into(),
            checkpoint,
            source: cause.into(),
        }
    }

    /// What became of a task or part before: its result, or the questions that it still waits for.
    pub(super) fn recall(&self, scope: &str) -> Result<Option<Finished>, Box<Halt>> {
        let book = self.book();
        let Some(page) = book.scopes.get(scope) else { return Ok(None) };
        if page.finished.is_none()
            && !page.waiting.is_empty()
            && !page.waiting.iter().any(|id| book.is_answered(id))
        {
            return Err(Box::new(Halt { questions: page.waiting.clone(), ..Halt::default() }));
        }
        Ok(page.finished.clone())
    }

    /// The scopes of a task's parts that have left notes, by name.
    pub(super) fn parts_of(&self, task: &str) -> HashMap<String, String> {
        let (book, prefix) = (self.book(), scope::parts(task));
        let parts = book.under(&prefix).filter_map(|(inner, _)| scope::part_around(inner, &prefix));
        parts.map(|(name, scope)| (name.into(), scope.into())).collect()
    }

    /// The writes of a task's parts that have ended, in order.
    pub(super) fn finished_parts(&self, task: &str) -> Vec<StoredWrites> {
        let (book, prefix) = (self.book(), scope::parts(task));
        let is_part = |inner: &str| scope::part_around(inner, &prefix).is_some_and(|(_, part)| part == inner);
        let parts = book.under(&prefix).filter(|(inner, _)| is_part(inner));
        parts.filter_map(|(_, page)| Some(page.finished.as_ref()?.writes.clone())).collect()
    }

    pub(super) fn finish(&self, scope: String, finished: Finished) -> Result<(), RunError> {
        self.write(Note::Finished { scope, finished })
    }

    pub(super) fn keep_unsaved(&self, scope: String, writes: impl Any + Send) {
        self.has_entries.store(true, Relaxed);
        self.book().page(scope).unsaved = Some(Box::new(writes));
    }

    pub(super) fn recall_unsaved<T: Any + Clone>(&self, scope: &str) -> Option<T> {
        self.book().scopes.get(scope)?.unsaved.as_ref()?.downcast_ref().cloned()
    }

    pub(super) fn note_halt(&self, scope: String, halt: &Halt) -> Result<(), RunError> {
        let only_waits = halt.error.is_none() && halt.breakpoints.is_empty();
        self.write(Note::Waiting { scope, ids: if only_waits { halt.questions.clone() } else { Vec::new() } })
    }

    /// Whether the step at `prefix` has been stopped at, or begun, before.
    pub(super) fn has_seen(&self, prefix: &str) -> bool {
        self.book().under(prefix).next().is_some()
    }

    pub(super) fn has_asked_under(&self, prefix: &str) -> bool {
        self.book().under(prefix).any(|(_, page)| page.has_asked)
    }

    pub(super) fn child_steps(&self, scope: &str) -> Vec<ChildStep> {
        self.book().scopes.get(scope).map_or(Vec::new(), |page| page.steps.clone())
    }

    /// The id of a question, which is new if the task has not asked it before, and its answer so far.
    pub(super) fn ask(
        &self,
        scope: String,
        repeat: usize,
        task: &Task,
        question: Value,
    ) -> Result<(String, Option<Value>), RunError> {
        {
            let book = self.book();
            let earlier = book.scopes.get(&scope).into_iter().flat_map(|page| &page.asked);
            let mut earlier = earlier.filter_map(|id| book.questions.get(id));
            if let Some(same) =
                earlier.find(|asked| asked.repeat == repeat && asked.interrupt.question == question)
            {
                return Ok((same.interrupt.id.clone(), same.answer.clone()));
            }
        }
        let id = Uuid::new_v4().simple().to_string();
        let path = task.path.names().into_iter().map(Into::into).collect();
        let interrupt = Interrupt { id: id.clone(), path, node: task.node.into(), question };
        self.write(Note::Asked { scope, repeat, interrupt }).map(|()| (id, None))
    }

    pub(super) fn reopen(&self, id: &str) -> Result<(), RunError> {
        self.write(Note::Reopened { id: id.into() })
    }

    pub(super) fn once_result(&self, scope: &str, name: &str) -> Option<Vec<u8>> {
        self.book().scopes.get(scope)?.once.get(name).cloned()
    }

    pub(super) fn save_once(&self, scope: String, name: &str, result: Vec<u8>) -> Result<(), RunError> {
        self.write(Note::Once { scope, name: name.into(), result: result.into() })
    }
}
