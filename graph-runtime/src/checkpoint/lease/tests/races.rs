//! Explores, with shuttle, the orders in which owners' claims and commits can reach a backend.
//!
//! Shuttle schedules only its own tasks. So the lease outlasts the test, and a background release lands at once.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt;
use shuttle::future::{block_on, spawn, yield_now};
use shuttle::rand::{Rng, thread_rng};
use shuttle::scheduler::{PctScheduler, RandomScheduler, Scheduler};

use crate::InMemory;
use crate::checkpoint::lease::{Acquired, Lease};
use crate::checkpoint::{
    Checkpointer, Claim, Commit, Head, Metadata, Owner, Record, Standing, StorageError, ThreadInfo,
    ThreadPage, ThreadQuery, When,
};

const THREAD: &str = "t";
const WRITERS: usize = 3;
const SCHEDULES: usize = 2000;
const SEED: u64 = 7;

type Answer<T> = Result<T, StorageError>;

/// A backend at the far end of a network, where a commit lands at any time after it is sent, and perhaps twice.
struct Distant(InMemory);

#[async_trait]
impl Checkpointer for Distant {
    async fn claim(&self, thread: &str, owner: Owner, create: bool) -> Answer<Claim> {
        yield_now().await;
        let claim = self.0.claim(thread, owner, create).await;
        yield_now().await;
        claim
    }

    async fn commit(
        &self,
        thread: &str,
        owner: Owner,
        serial: u64,
        commit: &Commit,
    ) -> Answer<Standing> {
        let is_background_release = serial > u64::from(u32::MAX);
        if is_background_release {
            return self.0.commit(thread, owner, serial, commit).await;
        }
        let send = || {
            let (backend, commit) = (self.0.clone(), commit.clone());
            spawn(async move { backend.commit(THREAD, owner, serial, &commit).await })
        };
        if !commit.release && thread_rng().gen_bool(0.3) {
            drop(send());
        }
        send().await.unwrap()
    }

    async fn renew(&self, claims: &[(&str, Owner)]) -> Answer<Vec<Standing>> {
        self.0.renew(claims).await
    }

    async fn request_cancel(&self, thread: &str, only: Option<Owner>) -> Answer<Option<Owner>> {
        self.0.request_cancel(thread, only).await
    }

    async fn delete(&self, thread: &str, owner: Owner) -> Answer<()> {
        Checkpointer::delete(&self.0, thread, owner).await
    }

    async fn label(
        &self,
        thread: &str,
        labels: &Metadata,
        when: When,
    ) -> Answer<Option<ThreadInfo>> {
        self.0.label(thread, labels, when).await
    }

    async fn info(&self, thread: &str) -> Answer<Option<ThreadInfo>> {
        self.0.info(thread).await
    }

    async fn head(&self, thread: &str) -> Answer<Option<Head>> {
        self.0.head(thread).await
    }

    async fn steps(&self, thread: &str, numbers: RangeInclusive<u64>) -> Answer<Vec<Record>> {
        self.0.steps(thread, numbers).await
    }

    async fn threads(&self, query: &ThreadQuery) -> Answer<ThreadPage> {
        self.0.threads(query).await
    }

    fn lease_duration(&self) -> Duration {
        self.0.lease_duration()
    }
}

fn step(number: u64, text: String) -> Commit {
    let bytes = text.into();
    Commit {
        steps: vec![Record { number, bytes }],
        ..Commit::default()
    }
}

fn release() -> Commit {
    Commit {
        release: true,
        ..Commit::default()
    }
}

/// Adds steps after the head that it is granted, and returns those that were confirmed.
async fn write(backend: Arc<dyn Checkpointer>, writer: usize) -> Vec<Record> {
    let mut confirmed = Vec::new();
    for turn in 0..3 {
        let acquired = Lease::acquire(backend.clone(), THREAD, true, false).await;
        let Acquired::Granted(lease, head) = acquired.unwrap() else {
            continue;
        };
        for number in head.last_number() + 1..=head.last_number() + 2 {
            if thread_rng().gen_bool(0.5) {
                // Its caller goes away once it is sent, and the step is then stored in another form.
                lease.commit(&step(number, "dropped".into())).now_or_never();
            }
            let commit = step(number, format!("{writer} {turn}"));
            match lease.commit(&commit).await {
                Ok(()) => confirmed.extend(commit.steps),
                Err(error) => assert!(matches!(error, StorageError::ClaimLost), "{error}"),
            }
        }
        if thread_rng().gen_bool(0.5) {
            lease.commit(&release()).await.ok();
        }
    }
    confirmed
}

/// Takes the thread from its owner behind its back, as a lapse does.
async fn evict(backend: InMemory) {
    for _ in 0..thread_rng().gen_range(0..30) {
        yield_now().await;
    }
    if let Claim::Busy(owner) = backend.claim(THREAD, Owner(0), true).await.unwrap() {
        backend
            .commit(THREAD, owner, u64::from(u32::MAX), &release())
            .await
            .unwrap();
    } else {
        backend
            .commit(THREAD, Owner(0), 0, &release())
            .await
            .unwrap();
    }
}

async fn confirmed_steps_stand() {
    let stored = InMemory::new().with_lease(Duration::from_secs(3600));
    let backend: Arc<dyn Checkpointer> = Arc::new(Distant(stored.clone()));
    let writers: Vec<_> = (0..WRITERS)
        .map(|writer| spawn(write(backend.clone(), writer)))
        .collect();
    evict(stored.clone()).await;
    let mut confirmed = Vec::new();
    for writer in writers {
        confirmed.extend(writer.await.unwrap());
    }

    let steps = stored.steps(THREAD, 1..=100).await.unwrap();
    assert!(
        steps
            .iter()
            .map(|step| step.number)
            .eq(1..=steps.len() as u64),
        "a gap in {steps:?}"
    );
    for step in &confirmed {
        assert!(steps.contains(step), "{step:?} is not among {steps:?}");
    }
    let claim = stored.claim(THREAD, Owner(0), true).await.unwrap();
    assert!(matches!(claim, Claim::Granted(_)), "the thread is not free");
}

fn explore(scheduler: impl Scheduler + 'static) {
    let mut config = shuttle::Config::new();
    config.stack_size = 1 << 20;
    shuttle::Runner::new(scheduler, config).run(|| block_on(confirmed_steps_stand()));
}

#[test]
fn no_order_of_late_and_repeated_commits_undoes_a_confirmed_step() {
    explore(RandomScheduler::new_from_seed(SEED, SCHEDULES));
    explore(PctScheduler::new_from_seed(SEED, 4, SCHEDULES));
}
