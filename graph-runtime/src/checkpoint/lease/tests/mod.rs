//! What the exported suite cannot reach, since it has one handle and real time.

mod races;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Acquired, Lease};
use crate::InMemory;
use crate::checkpoint::{Checkpointer, Commit, Head, Record};

async fn own(backend: &(impl Checkpointer + Clone), queue: bool) -> (Lease, Head) {
    match Lease::acquire(Arc::new(backend.clone()), "t", true, queue)
        .await
        .unwrap()
    {
        Acquired::Granted(lease, head) => (lease, head),
        Acquired::Busy | Acquired::Missing => panic!("the thread was not granted"),
    }
}

fn step(number: u64) -> Commit {
    Commit {
        steps: vec![Record {
            number,
            bytes: "x".into(),
        }],
        ..Commit::default()
    }
}

#[tokio::test(start_paused = true)]
async fn a_claim_lasts_an_hour_of_paused_time_and_is_handed_on_in_none() {
    let (backend, started, hour) = (
        InMemory::new(),
        Instant::now(),
        Duration::from_millis(3_600_123),
    );
    let (first, _) = own(&backend, false).await;
    let run = async {
        sleep(hour).await;
        first.abandon(|| step(1));
    };
    let ((), (_second, head)) = tokio::join!(run, own(&backend, true));
    assert_eq!(
        (head.last_step.as_ref(), started.elapsed()),
        (step(1).steps.first(), hour)
    );
}

#[tokio::test(start_paused = true)]
async fn a_queue_on_one_backend_does_not_hold_up_another() {
    let (busy, free) = (InMemory::new(), InMemory::new());
    let _owner = own(&busy, false).await;
    tokio::select! {
        biased;
        _ = own(&busy, true) => panic!("two owners at once"),
        _ = own(&free, true) => {}
        () = sleep(Duration::from_secs(1)) => panic!("the free thread was held up"),
    }
}

#[cfg(feature = "sqlite")]
#[tokio::test]
async fn another_handle_waits_for_a_background_release() {
    let folder = tempfile::tempdir().unwrap();
    let open = async || {
        crate::Sqlite::open(folder.path().join("test.db"))
            .await
            .unwrap()
    };
    let handles = [open().await, open().await];
    for number in 1..=100 {
        let (lease, head) = own(&handles[number as usize % 2], false).await;
        assert_eq!(head.last_step.map_or(0, |step| step.number), number - 1);
        lease.abandon(|| step(number));
    }
}
