//! The memory of the step in progress: finished tasks, questions, answers and `once` results.
//!
//! On a thread every entry is also stored, so that the step can be picked up in another process.

mod blocking_calls;
mod book;
pub(super) mod envelope;
mod note;
mod on_thread;
mod outbox;
pub(super) mod scope;
mod started;

pub(super) use book::Book;
pub use note::Interrupt;
pub(super) use note::{ChildStep, Finished, Note};
pub(super) use on_thread::{OnThread, Release};
pub(super) use outbox::{Outbox, Saving};
pub(super) use started::Started;

use super::run::Halt;
use super::{CheckpointId, RunError, Task, Unreadable};
use crate::checkpoint::Commit;
use crate::state::stored::StoredWrites;
use blocking_calls::BlockingCalls;
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use uuid::Uuid;

pub(crate) struct Ledger {
    mode: Mode,
    /// Lets a step that noted nothing, which is nearly every one, skip the lock.
    has_entries: AtomicBool,
    book: Mutex<Book>,
    step_key: Mutex<Option<StepKey>>,
    pub(super) blocking_calls: BlockingCalls,
}

enum Mode {
    Unsaved,
    Test(Mutex<VecDeque<Value>>),
    Thread(Box<OnThread>),
}

/// What a step's idempotency keys derive from.
#[derive(Clone, Copy)]
pub(super) struct StepKey {
    pub seed: [u8; 16],
    /// False for a step stored before effects had keys of their own. Its effects may have used their task's key.
    pub covers_effects: bool,
}

impl Ledger {
    fn new(mode: Mode, book: Book) -> Self {
        let has_entries = AtomicBool::new(
            !book.scopes.is_empty() || book.run.is_some() || book.started.is_some(),
        );
        Self {
            mode,
            has_entries,
            book: Mutex::new(book),
            step_key: Mutex::new(None),
            blocking_calls: BlockingCalls::default(),
        }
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
        let Mode::Test(answers) = &self.mode else {
            return None;
        };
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
            thread.outbox.add_notes([note.seal()?]);
        }
        self.enter(note);
        Ok(())
    }

    /// Writes notes that must reach storage in one commit.
    pub(super) fn write_all(&self, notes: Vec<Note>) -> Result<(), RunError> {
        if let Some(thread) = self.thread() {
            thread.outbox.add_notes(
                notes
                    .iter()
                    .map(Note::seal)
                    .collect::<Result<Vec<_>, _>>()?,
            );
        }
        notes.into_iter().for_each(|note| self.enter(note));
        Ok(())
    }

    fn enter(&self, note: Note) {
        self.expect_entries();
        let mut book = self.book();
        if let Note::Answered { id, .. } = &note {
            book.new_answers.insert(id.clone());
        }
        book.enter(note);
    }

    pub(super) async fn flush(&self) -> Result<(), RunError> {
        match self.thread() {
            Some(thread) => thread.outbox.flush().await,
            None => Ok(()),
        }
    }

    /// Like [`Self::flush`], also in a run that otherwise saves only on exit.
    pub(super) async fn flush_for_effect(&self) -> Result<(), RunError> {
        match self.thread() {
            Some(thread) => thread.outbox.flush_for_effect().await,
            None => Ok(()),
        }
    }

    /// Waits until a side effect may start: the step that it belongs to is stored, so that a run which is taken up
    /// again comes to the same effect with the same key, and the run still owns its thread.
    pub(super) async fn prepare_effect(&self) -> Result<(), RunError> {
        let Some(thread) = self.thread() else {
            return Ok(());
        };
        if thread.outbox.saving == Saving::OnExit {
            Box::pin(thread.outbox.flush_for_effect()).await?;
        }
        thread.check_lease()
    }

    /// Stores what has started, or with `None` withdraws that, since more is about to.
    pub(super) fn write_started(&self, started: Option<Started>) -> Result<(), RunError> {
        let ids = self.book().open.clone();
        self.write(Note::Open { ids, started })
    }

    /// The last commit of a run.
    pub(super) fn closing(
        &self,
        thread: &OnThread,
        Release {
            status,
            is_finished,
        }: Release,
    ) -> Commit {
        let started = thread.started.lock().take();
        if status.is_none() {
            thread.outbox.discard();
        } else if !is_finished && started.is_some() {
            // Without the note, open calls are only reported with more caution.
            self.write_started(started).ok();
        }
        thread.outbox.closing(status)
    }

    /// Frees the thread of a run that was dropped, unless one of its tasks is still running.
    pub(super) fn release_if_idle(&self) {
        let Some(thread) = self.thread() else { return };
        let release = thread
            .release
            .lock()
            .take_if(|_| !thread.has_running_tasks());
        if let Some(release) = release {
            thread.outbox.lease.abandon(self.closing(thread, release));
        }
    }

    /// Has the step's end look at the ledger, although nothing has been noted.
    pub(super) fn expect_entries(&self) {
        self.has_entries.store(true, Relaxed);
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
        self.blocking_calls.clear();
        self.has_entries.store(false, Relaxed);
        *self.book() = Book::default();
        *self.step_key.lock() = None;
    }

    pub(super) fn set_step_key(&self, key: StepKey) {
        *self.step_key.lock() = Some(key);
    }

    pub(super) fn idempotency_key(&self, scope: &str) -> String {
        self.expect_entries();
        let random = || StepKey {
            seed: Uuid::new_v4().into_bytes(),
            covers_effects: true,
        };
        let seed = self.step_key.lock().get_or_insert_with(random).seed;
        Uuid::new_v5(&Uuid::from_bytes(seed), scope.as_bytes()).to_string()
    }

    pub(super) fn has_keys_for_effects(&self) -> bool {
        self.step_key.lock().is_none_or(|key| key.covers_effects)
    }

    pub(super) fn unreadable(&self, cause: impl Into<Unreadable>) -> RunError {
        let checkpoint = CheckpointId(
            self.thread()
                .map_or(0, |thread| thread.checkpoint.load(Relaxed)),
        );
        RunError::Unreadable {
            thread: self.thread_id().unwrap_or_default().into(),
            checkpoint,
            source: cause.into(),
        }
    }

    /// What became of a task or part before: its result, or the questions that it still waits for.
    pub(super) fn recall(&self, scope: &str) -> Result<Option<Finished>, Box<Halt>> {
        let book = self.book();
        let Some(page) = book.scopes.get(scope) else {
            return Ok(None);
        };
        if page.finished.is_none()
            && !page.waiting.is_empty()
            && !page.waiting.iter().any(|id| book.is_answered(id))
        {
            return Err(Box::new(Halt {
                questions: page.waiting.clone(),
                ..Halt::default()
            }));
        }
        Ok(page.finished.clone())
    }

    /// The scopes of a task's parts that have left notes, by name.
    pub(super) fn parts_of(&self, task: &str) -> HashMap<String, String> {
        let (book, prefix) = (self.book(), scope::parts(task));
        let parts = book
            .under(&prefix)
            .filter_map(|(inner, _)| scope::part_around(inner, &prefix));
        parts
            .map(|(name, scope)| (name.into(), scope.into()))
            .collect()
    }

    /// The scopes and writes of a task's parts that have ended, in order.
    pub(super) fn finished_parts(&self, task: &str) -> Vec<(String, StoredWrites)> {
        let (book, prefix) = (self.book(), scope::parts(task));
        let is_part =
            |inner: &str| scope::part_around(inner, &prefix).is_some_and(|(_, part)| part == inner);
        let parts = book.under(&prefix).filter(|(inner, _)| is_part(inner));
        parts
            .filter_map(|(scope, page)| {
                Some((scope.clone(), page.finished.as_ref()?.writes.clone()))
            })
            .collect()
    }

    pub(super) fn finish(&self, scope: String, finished: Finished) -> Result<(), RunError> {
        self.write(Note::Finished { scope, finished })
    }

    pub(super) fn keep_unsaved(&self, scope: String, writes: impl Any + Send) {
        self.expect_entries();
        self.book().page(scope).unsaved = Some(Box::new(writes));
    }

    pub(super) fn recall_unsaved<T: Any + Clone>(&self, scope: &str) -> Option<T> {
        self.book()
            .scopes
            .get(scope)?
            .unsaved
            .as_ref()?
            .downcast_ref()
            .cloned()
    }

    pub(super) fn note_halt(&self, scope: String, halt: &Halt) -> Result<(), RunError> {
        let only_waits = halt.error.is_none() && halt.breakpoints.is_empty();
        self.write(Note::Waiting {
            scope,
            ids: if only_waits {
                halt.questions.clone()
            } else {
                Vec::new()
            },
        })
    }

    /// Whether the step at `prefix` has been stopped at, or begun, before.
    pub(super) fn has_seen(&self, prefix: &str) -> bool {
        self.book().under(prefix).next().is_some()
    }

    pub(super) fn has_asked_under(&self, prefix: &str) -> bool {
        self.book().under(prefix).any(|(_, page)| page.has_asked)
    }

    pub(super) fn child_steps(&self, scope: &str) -> Vec<ChildStep> {
        self.book()
            .scopes
            .get(scope)
            .map_or(Vec::new(), |page| page.steps.clone())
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
            let earlier = book
                .scopes
                .get(&scope)
                .into_iter()
                .flat_map(|page| &page.asked);
            let mut earlier = earlier.filter_map(|id| book.questions.get(id));
            if let Some(same) =
                earlier.find(|asked| asked.repeat == repeat && asked.interrupt.question == question)
            {
                return Ok((same.interrupt.id.clone(), same.answer.clone()));
            }
        }
        let id = Uuid::new_v4().simple().to_string();
        let path = task.path.names().into_iter().map(Into::into).collect();
        let interrupt = Interrupt {
            id: id.clone(),
            path,
            node: task.node.into(),
            question,
        };
        self.write(Note::Asked {
            scope,
            repeat,
            interrupt,
        })
        .map(|()| (id, None))
    }

    pub(super) fn reopen(&self, id: &str) -> Result<(), RunError> {
        self.write(Note::Reopened { id: id.into() })
    }

    pub(super) fn once_result(&self, scope: &str, name: &str) -> Option<Vec<u8>> {
        self.book().scopes.get(scope)?.once.get(name).cloned()
    }

    pub(super) fn save_once(
        &self,
        scope: String,
        name: &str,
        result: Vec<u8>,
    ) -> Result<(), RunError> {
        self.write(Note::Once {
            scope,
            name: name.into(),
            result: result.into(),
        })
    }
}
