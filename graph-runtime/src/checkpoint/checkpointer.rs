use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::{
    Commit, Head, Metadata, Record, StorageError, ThreadInfo, ThreadPage, ThreadQuery, WarmThreads,
    When,
};

/// How long a claim lasts without renewal, unless the backend says otherwise.
pub const DEFAULT_LEASE: Duration = Duration::from_secs(15);

/// The random token that stands for one claim on one thread.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Owner(pub u128);

impl Owner {
    /// A token that nobody else has.
    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4().as_u128())
    }
}

/// The same for two checkpointers only if either can stand in for the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct HandleId(pub(super) usize);

impl HandleId {
    pub(super) fn of(backend: &Arc<dyn Checkpointer>) -> Self {
        backend
            .handle_id()
            .unwrap_or(Self(Arc::as_ptr(backend).addr()))
    }
}

/// The answer to [`Checkpointer::claim`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Claim {
    /// The caller owns the thread. The head's status is the one from before this claim.
    Granted(Head),
    /// This other owner's claim is live.
    Busy(Owner),
    /// There is no such thread, and the caller did not ask to create it.
    Missing,
}

/// What has become of a claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// The owner still has it.
    Held,
    /// The owner still has it, and has been asked to stop.
    CancelRequested,
    /// It was given up or taken.
    Lost,
    /// Only from a commit: the owner still has it, but a commit with a higher serial came first, so nothing was
    /// written.
    Overtaken,
}

/// Storage for threads.
///
/// A claim is *live* for [`lease_duration`](Self::lease_duration) after it was made or renewed, by the database's
/// clock. A claim that is no longer live may be taken; until it is, its owner may still renew and commit.
/// A thread that has never had a step or been labelled is invisible to readers, and goes away with its claim.
///
/// Renewals, and the release after a dropped run, are called on a background thread with a tokio runtime of its
/// own. Check an implementation with `graph_runtime::testing::check_checkpointer`.
#[async_trait]
pub trait Checkpointer: Send + Sync + 'static {
    /// Makes `owner` the thread's owner unless another's claim is live, and clears any request to cancel.
    async fn claim(&self, thread: &str, owner: Owner, create: bool) -> Result<Claim, StorageError>;

    /// Extends each claim that its owner still has. The answers are in the order of `claims`.
    async fn renew(&self, claims: &[(&str, Owner)]) -> Result<Vec<Standing>, StorageError>;

    /// Applies `commit` whole and durably. If `owner` is not the thread's owner, writes nothing and answers
    /// [`Standing::Lost`].
    ///
    /// A commit whose `serial` is lower than one that this owner has already committed must not be applied: its
    /// caller may have given it up and moved on. The answer is [`Standing::Overtaken`].
    async fn commit(
        &self,
        thread: &str,
        owner: Owner,
        serial: u64,
        commit: &Commit,
    ) -> Result<Standing, StorageError>;

    /// Marks the thread's live claim as asked to stop, and returns its owner. With `only`, another owner's claim
    /// counts as none.
    async fn request_cancel(
        &self,
        thread: &str,
        only: Option<Owner>,
    ) -> Result<Option<Owner>, StorageError>;

    /// Removes the thread and all that it holds, or fails with [`StorageError::ClaimLost`] if `owner` is not its
    /// owner.
    async fn delete(&self, thread: &str, owner: Owner) -> Result<(), StorageError>;

    /// Merges `labels` into the thread's metadata, atomically and durably, as [`merge_labels`](super::merge_labels)
    /// does: a null removes its entry. It needs no claim. `None` if `when` does not hold.
    ///
    /// A thread that readers could not see becomes visible, and is stored as [`Done`](super::Status::Done).
    async fn label(
        &self,
        thread: &str,
        labels: &Metadata,
        when: When,
    ) -> Result<Option<ThreadInfo>, StorageError>;

    /// Reads the thread's entry alone.
    async fn info(&self, thread: &str) -> Result<Option<ThreadInfo>, StorageError> {
        Ok(self.head(thread).await?.map(|head| head.info))
    }

    /// Reads the thread's entry, last step and notes, as of one moment.
    async fn head(&self, thread: &str) -> Result<Option<Head>, StorageError>;

    /// Reads steps in ascending order. Numbers that are not stored are left out.
    async fn steps(
        &self,
        thread: &str,
        numbers: RangeInclusive<u64>,
    ) -> Result<Vec<Record>, StorageError>;

    /// Lists threads, newest first. Threads made or deleted between pages do not shift the others.
    async fn threads(&self, query: &ThreadQuery) -> Result<ThreadPage, StorageError>;

    /// How long a claim stays live without renewal.
    fn lease_duration(&self) -> Duration {
        DEFAULT_LEASE
    }

    /// Where the engine may keep decoded threads between runs. Clones of a handle should share one.
    fn warm_threads(&self) -> Option<&WarmThreads> {
        None
    }

    /// Lets the clones of a built-in handle share their renewals. A wrapper must not pass it on, since it may
    /// stand for other threads than what it wraps.
    #[doc(hidden)]
    fn handle_id(&self) -> Option<HandleId> {
        None
    }
}

#[async_trait]
impl<T: Checkpointer + ?Sized> Checkpointer for Arc<T> {
    async fn claim(&self, thread: &str, owner: Owner, create: bool) -> Result<Claim, StorageError> {
        T::claim(self, thread, owner, create).await
    }

    async fn renew(&self, claims: &[(&str, Owner)]) -> Result<Vec<Standing>, StorageError> {
        T::renew(self, claims).await
    }

    async fn commit(
        &self,
        thread: &str,
        owner: Owner,
        serial: u64,
        commit: &Commit,
    ) -> Result<Standing, StorageError> {
        T::commit(self, thread, owner, serial, commit).await
    }

    async fn request_cancel(
        &self,
        thread: &str,
        only: Option<Owner>,
    ) -> Result<Option<Owner>, StorageError> {
        T::request_cancel(self, thread, only).await
    }

    async fn delete(&self, thread: &str, owner: Owner) -> Result<(), StorageError> {
        T::delete(self, thread, owner).await
    }

    async fn label(
        &self,
        thread: &str,
        labels: &Metadata,
        when: When,
    ) -> Result<Option<ThreadInfo>, StorageError> {
        T::label(self, thread, labels, when).await
    }

    async fn info(&self, thread: &str) -> Result<Option<ThreadInfo>, StorageError> {
        T::info(self, thread).await
    }

    async fn head(&self, thread: &str) -> Result<Option<Head>, StorageError> {
        T::head(self, thread).await
    }

    async fn steps(
        &self,
        thread: &str,
        numbers: RangeInclusive<u64>,
    ) -> Result<Vec<Record>, StorageError> {
        T::steps(self, thread, numbers).await
    }

    async fn threads(&self, query: &ThreadQuery) -> Result<ThreadPage, StorageError> {
        T::threads(self, query).await
    }

    fn lease_duration(&self) -> Duration {
        T::lease_duration(self)
    }

    fn warm_threads(&self) -> Option<&WarmThreads> {
        T::warm_threads(self)
    }

    fn handle_id(&self) -> Option<HandleId> {
        T::handle_id(self)
    }
}
