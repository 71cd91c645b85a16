//! Gets a thread's records into its checkpointer, in order and in as few commits as it can.

use crate::checkpoint::{Commit, Lease, Record, Status, StorageError};
use parking_lot::Mutex;

/// When a call's records are committed.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::engine) enum Saving {
    EachStep,
    /// When the run stops, and around its side effects.
    OnExit,
    /// All at once or not at all, as an edit is.
    Atomically,
}

pub(super) struct CommitBuffer {
    /// Whoever holds this commits for all who wait. It holds the commit, so that its lists are reused.
    in_flight: tokio::sync::Mutex<Commit>,
    unsaved: Mutex<Unsaved>,
}

/// Records stay here until their commit has returned. A commit that is dropped midway is simply made again.
struct Unsaved {
    commit: Commit,
    next_note: u64,
    has_notes: bool,
}

impl CommitBuffer {
    pub fn new(stored_notes: &[Record]) -> Self {
        let unsaved = Unsaved {
            // A thread that is left in this status reads as stopped.
            commit: Commit {
                status: Some(Status::Running),
                ..Commit::default()
            },
            next_note: stored_notes.last().map_or(1, |note| note.number + 1),
            has_notes: !stored_notes.is_empty(),
        };
        Self {
            in_flight: tokio::sync::Mutex::default(),
            unsaved: Mutex::new(unsaved),
        }
    }

    pub fn add_notes(&self, notes: impl IntoIterator<Item = Record>) {
        let mut unsaved = self.unsaved.lock();
        for mut note in notes {
            note.number = unsaved.next_note;
            unsaved.next_note += 1;
            unsaved.has_notes = true;
            unsaved.commit.notes.push(note);
        }
    }

    pub fn add_checkpoint(&self, checkpoint: Record, keep_notes: bool) {
        let mut unsaved = self.unsaved.lock();
        unsaved.commit.steps.push(checkpoint);
        if !keep_notes && std::mem::take(&mut unsaved.has_notes) {
            unsaved.commit.notes.clear();
            unsaved.commit.drop_notes_before = Some(unsaved.next_note);
        }
    }

    /// Whether any commit of this run has been made.
    pub fn has_committed(&self) -> bool {
        self.unsaved.lock().commit.status.is_none()
    }

    /// Returns when all that was added before the call is durable.
    pub async fn commit(&self, lease: &Lease) -> Result<(), StorageError> {
        let commit = &mut *match self.in_flight.try_lock() {
            Ok(commit) => commit,
            Err(_) => self.in_flight.lock().await,
        };
        {
            let due = &self.unsaved.lock().commit;
            commit.steps.clone_from(&due.steps);
            commit.notes.clone_from(&due.notes);
            commit.drop_notes_before = due.drop_notes_before;
            commit.status = due.status;
        }
        if commit.steps.is_empty() && commit.notes.is_empty() && commit.status.is_none() {
            return Ok(());
        }
        lease.commit(commit).await?;
        let left = &mut self.unsaved.lock().commit;
        left.steps.drain(..commit.steps.len().min(left.steps.len()));
        left.notes.retain(|note| {
            commit
                .notes
                .last()
                .is_none_or(|saved| note.number > saved.number)
        });
        left.drop_notes_before
            .take_if(|before| Some(*before) == commit.drop_notes_before);
        left.status.take_if(|status| Some(*status) == commit.status);
        commit.steps.clear();
        commit.notes.clear();
        Ok(())
    }

    /// The last commit of a run: all that is unsaved, and the release of the thread.
    pub fn last_commit(&self, status: Option<Status>) -> Commit {
        Commit {
            status,
            release: true,
            ..self.unsaved.lock().commit.clone()
        }
    }

    pub fn discard(&self) {
        self.unsaved.lock().commit = Commit::default();
    }
}
