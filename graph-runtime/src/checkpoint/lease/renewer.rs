//! The background thread that renews every lease in the process, whatever the runs' own runtimes are doing.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle};
use tokio::sync::Notify;

use super::clock::{RENEWALS_PER_LEASE, SentAt};
use super::state::LeaseState;
use crate::checkpoint::{Checkpointer, HandleId, Owner, StorageError};

const MIN_INTERVAL: Duration = Duration::from_millis(1);
const MAX_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Schedule {
    leases: HashMap<Owner, Scheduled>,
    /// Those whose release is under way in the background. Every read looks here, so they are kept apart.
    abandoned: HashMap<Owner, Arc<LeaseState>>,
    /// Outlives the lease that set it, so that a stream of short runs does not wake the thread for each.
    next_round: Option<Instant>,
}

struct Scheduled {
    lease: Arc<LeaseState>,
    due: Instant,
    /// Until then a renewal is under way, and another would only queue behind it.
    renewing_until: Option<Instant>,
}

static SCHEDULE: LazyLock<Mutex<Schedule>> = LazyLock::new(Mutex::default);
static RESCHEDULED: Notify = Notify::const_new();
static RUNTIME: LazyLock<Result<Handle, StorageError>> = LazyLock::new(|| {
    let (sender, receiver) = std::sync::mpsc::channel();
    let run = move || match Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => {
            sender.send(Ok(runtime.handle().clone())).ok();
            runtime.block_on(keep_renewing());
        }
        Err(error) => drop(sender.send(Err(StorageError::backend(error)))),
    };
    std::thread::Builder::new()
        .name("graph-leases".into())
        .spawn(run)
        .map_err(StorageError::backend)?;
    receiver.recv().map_err(StorageError::backend)?
});

/// Starts the thread on first use.
pub(super) fn start() -> Result<(), StorageError> {
    RUNTIME.as_ref().map(drop).map_err(Clone::clone)
}

/// Runs `work` as far as it goes without waiting, and leaves the rest to the background. A backend that never
/// waits is thus done on return, which tests with paused time rely on.
pub(super) fn detach(work: impl Future<Output = ()> + Send + 'static) {
    let Ok(runtime) = &*RUNTIME else { return };
    let mut work = Box::pin(work);
    let _context = runtime.enter();
    if std::thread::panicking() || work.as_mut().now_or_never().is_none() {
        runtime.spawn(work);
    }
}

pub(super) fn insert(lease: Arc<LeaseState>) {
    let due = Instant::now() + interval(&lease);
    let mut schedule = SCHEDULE.lock();
    schedule.leases.insert(
        lease.owner,
        Scheduled {
            lease,
            due,
            renewing_until: None,
        },
    );
    if schedule.next_round.is_none_or(|round| due < round) {
        schedule.next_round = Some(due);
        RESCHEDULED.notify_one();
    }
}

pub(super) fn remove(owner: Owner) {
    let mut schedule = SCHEDULE.lock();
    schedule.leases.remove(&owner);
    if !schedule.abandoned.is_empty() {
        schedule.abandoned.remove(&owner);
    }
}

pub(super) fn note_abandoned(owner: Owner) {
    let Schedule {
        leases, abandoned, ..
    } = &mut *SCHEDULE.lock();
    abandoned.extend(leases.get(&owner).map(|entry| (owner, entry.lease.clone())));
}

pub(super) fn find(owner: Owner) -> Option<Arc<LeaseState>> {
    SCHEDULE
        .lock()
        .leases
        .get(&owner)
        .map(|entry| entry.lease.clone())
}

pub(super) fn interval(lease: &LeaseState) -> Duration {
    (lease.duration / RENEWALS_PER_LEASE).clamp(MIN_INTERVAL, MAX_INTERVAL)
}

async fn keep_renewing() {
    loop {
        let next_round = SCHEDULE.lock().next_round;
        match next_round {
            None => RESCHEDULED.notified().await,
            Some(round) => {
                if tokio::time::timeout_at(round.into(), RESCHEDULED.notified())
                    .await
                    .is_err()
                {
                    take_due().for_each(|batch| drop(tokio::spawn(renew(batch))));
                }
            }
        }
    }
}

/// One batch for each handle. Leases that are nearly due come along, so thousands share a few rounds.
fn take_due() -> impl Iterator<Item = Vec<Arc<LeaseState>>> {
    let now = Instant::now();
    let mut batches = HashMap::<_, Vec<_>>::new();
    let mut schedule = SCHEDULE.lock();
    for Scheduled {
        lease,
        due,
        renewing_until,
    } in schedule.leases.values_mut()
    {
        if lease.is_granted() {
            lease.end_if_expired();
        }
        let interval = interval(lease);
        if *due > now + interval / 2 {
            continue;
        }
        *due = now + interval;
        if lease.is_granted() && renewing_until.is_none_or(|until| until <= now) {
            *renewing_until = Some(now + interval * 2);
            batches
                .entry(HandleId::of(&lease.backend))
                .or_default()
                .push(lease.clone());
        }
    }
    schedule.next_round = schedule.leases.values().map(|entry| entry.due).min();
    batches.into_values()
}

async fn renew(batch: Vec<Arc<LeaseState>>) {
    let claims: Vec<_> = batch
        .iter()
        .map(|lease| (&*lease.thread, lease.owner))
        .collect();
    let sent = SentAt::now();
    match batch[0].backend.renew(&claims).await {
        Ok(standings) => batch
            .iter()
            .zip(standings)
            .for_each(|(lease, standing)| lease.renewed(sent, standing)),
        Err(error) => {
            tracing::warn!(%error, threads = batch.len(), "could not renew claims; trying again")
        }
    }
    let mut schedule = SCHEDULE.lock();
    for lease in &batch {
        if let Some(entry) = schedule.leases.get_mut(&lease.owner) {
            entry.renewing_until = None;
        }
    }
}

/// The leases on this thread whose release is under way in the background.
pub(super) fn abandoned(backend: &Arc<dyn Checkpointer>, thread: &str) -> Vec<Arc<LeaseState>> {
    // Each graph wraps its clone of a handle anew, but clones share their warm threads.
    let is_same =
        |other: &Arc<dyn Checkpointer>| match backend.warm_threads().zip(other.warm_threads()) {
            Some((one, other)) => one.id() == other.id(),
            None => HandleId::of(backend) == HandleId::of(other),
        };
    let schedule = SCHEDULE.lock();
    let on_thread = schedule
        .abandoned
        .values()
        .filter(|lease| *lease.thread == *thread);
    on_thread
        .filter(|lease| is_same(&lease.backend))
        .cloned()
        .collect()
}
