//! A handle on a real backend that counts what passes through it, and can lose touch with it.

use crate::database::Contents;
use graph_runtime::checkpoint::*;
use graph_runtime::{Definition, Graph, Thread};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

#[derive(Clone)]
pub struct Spy {
    backend: Arc<dyn Checkpointer>,
    warm: WarmThreads,
    meters: Arc<Meters>,
}

#[derive(Default)]
struct Meters {
    bytes_read: AtomicUsize,
    reads: AtomicUsize,
    commits_left: AtomicUsize,
    is_frozen: AtomicBool,
    is_stalled: AtomicBool,
    hangs: AtomicBool,
}

pub fn size(records: &[Record]) -> usize {
    records.iter().map(|record| record.bytes.len()).sum()
}

impl Spy {
    pub fn new(backend: Arc<dyn Checkpointer>) -> Self {
        let meters = Meters {
            commits_left: usize::MAX.into(),
            ..Meters::default()
        };
        Self {
            backend,
            warm: WarmThreads::default(),
            meters: Arc::new(meters),
        }
    }

    /// A handle on the same connections that has decoded and counted nothing.
    pub fn afresh(&self) -> Self {
        Self::new(self.backend.clone())
    }

    /// Another wrapper over the same backend, which passes on its cache as a wrapper would.
    pub fn sibling(&self) -> Self {
        Self {
            warm: self.warm.clone(),
            ..self.afresh()
        }
    }

    pub fn thread<G: Definition>(&self, graph: &Graph<G>, id: &str) -> Thread<G> {
        graph.clone().with_checkpointer(self.clone()).thread(id)
    }

    pub async fn contents(&self, thread: &str) -> Contents {
        let head = self
            .backend
            .head(thread)
            .await
            .unwrap()
            .expect("the thread exists");
        let steps = self.backend.steps(thread, 1..=u64::MAX).await.unwrap();
        Contents {
            steps,
            notes: head.notes,
            status: head.info.status,
        }
    }

    /// Writes to a thread behind the engine's back.
    pub async fn overwrite(&self, thread: &str, commit: Commit) {
        let owner = Owner::random();
        self.backend.claim(thread, owner, true).await.unwrap();
        self.backend
            .commit(
                thread,
                owner,
                0,
                &Commit {
                    release: true,
                    ..commit
                },
            )
            .await
            .unwrap();
    }

    /// Nothing is stored after this many more commits, as if the process had died. The claim is given up, so
    /// that the test need not wait for it to lapse.
    pub fn crashing_after(self, commits: usize) -> Self {
        self.meters.commits_left.store(commits, SeqCst);
        self
    }

    /// Commits get no answer from now on.
    pub fn hang(&self) {
        self.meters.hangs.store(true, SeqCst);
    }

    /// Renewals get no answer, as over a link that is down.
    pub fn stalled(self) -> Self {
        self.meters.is_stalled.store(true, SeqCst);
        self
    }

    /// Lets claims lapse while their owner believes that they are renewed, so that only the backend can stop it.
    pub fn frozen(self) -> Self {
        self.meters.is_frozen.store(true, SeqCst);
        self
    }

    /// The bytes of the steps that were read, and the number of calls that read them.
    pub fn read(&self) -> (usize, usize) {
        (
            self.meters.bytes_read.load(SeqCst),
            self.meters.reads.load(SeqCst),
        )
    }

    fn count(&self, steps: &[Record]) {
        self.meters.bytes_read.fetch_add(size(steps), SeqCst);
        self.meters.reads.fetch_add(1, SeqCst);
    }
}

#[async_trait::async_trait]
impl Checkpointer for Spy {
    async fn claim(&self, thread: &str, owner: Owner, create: bool) -> Result<Claim, StorageError> {
        let claim = self.backend.claim(thread, owner, create).await?;
        if let Claim::Granted(head) = &claim {
            self.count(head.last_step.as_slice());
        }
        Ok(claim)
    }

    async fn renew(&self, claims: &[(&str, Owner)]) -> Result<Vec<Standing>, StorageError> {
        if self.meters.is_stalled.load(SeqCst) {
            return std::future::pending().await;
        }
        if self.meters.is_frozen.load(SeqCst) {
            return Ok(vec![Standing::Held; claims.len()]);
        }
        self.backend.renew(claims).await
    }

    async fn commit(
        &self,
        thread: &str,
        owner: Owner,
        serial: u64,
        commit: &Commit,
    ) -> Result<Standing, StorageError> {
        if self.meters.hangs.load(SeqCst) {
            return std::future::pending().await;
        }
        if self
            .meters
            .commits_left
            .fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1))
            .is_ok()
        {
            return self.backend.commit(thread, owner, serial, commit).await;
        }
        if commit.release {
            self.backend
                .commit(
                    thread,
                    owner,
                    serial,
                    &Commit {
                        release: true,
                        ..Commit::default()
                    },
                )
                .await?;
        }
        Err(StorageError::Unreachable("crashed".into()))
    }

    async fn request_cancel(
        &self,
        thread: &str,
        only: Option<Owner>,
    ) -> Result<Option<Owner>, StorageError> {
        self.backend.request_cancel(thread, only).await
    }

    async fn delete(&self, thread: &str, owner: Owner) -> Result<(), StorageError> {
        self.backend.delete(thread, owner).await
    }

    async fn label(
        &self,
        thread: &str,
        labels: &Metadata,
        when: When,
    ) -> Result<Option<ThreadInfo>, StorageError> {
        self.backend.label(thread, labels, when).await
    }

    async fn head(&self, thread: &str) -> Result<Option<Head>, StorageError> {
        let head = self.backend.head(thread).await?;
        self.count(head.as_ref().map_or(&[], |head| head.last_step.as_slice()));
        Ok(head)
    }

    async fn steps(
        &self,
        thread: &str,
        numbers: RangeInclusive<u64>,
    ) -> Result<Vec<Record>, StorageError> {
        self.backend
            .steps(thread, numbers)
            .await
            .inspect(|steps| self.count(steps))
    }

    async fn threads(&self, query: &ThreadQuery) -> Result<ThreadPage, StorageError> {
        self.backend.threads(query).await
    }

    fn lease_duration(&self) -> Duration {
        self.backend.lease_duration()
    }

    fn warm_threads(&self) -> Option<&WarmThreads> {
        Some(&self.warm)
    }
}
