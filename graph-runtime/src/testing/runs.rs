//! The run log's rules.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use futures_util::future::try_join_all;

use super::{checks, like, same};
use crate::checkpoint::runs::RunStatus::{Cancelled, Done, Pending, Running};
use crate::checkpoint::runs::{
    Admission, AttemptStart, EventBatch, NewRun, RunLog, RunProgress, RunRecord,
};
use crate::checkpoint::{Claim, Commit, Metadata, Owner, Record, When};

pub(super) type Log = Arc<dyn RunLog>;

checks!(Log:
    a_run_is_kept_until_it_ends,
    runs_take_turns,
    one_of_many_is_admitted,
    one_of_many_attempts_begins,
    an_admission_begins_only_a_run_whose_turn_it_is,
    an_attempt_is_a_loss_until_it_is_handed_back_or_its_thread_moves,
    a_hold_lapses,
    a_run_makes_its_thread_once_and_claims_it_only_in_its_turn,
    a_cancel_marks_one_run,
    only_the_current_attempt_publishes,
    events_expire_and_can_be_dropped,
    only_ended_runs_are_forgotten,
    a_temporary_thread_is_spent_once_its_run_has_ended,
);

fn new_run(thread: &str, id: &str) -> NewRun {
    NewRun::new(thread, id, "about".into(), id.to_owned().into())
}

async fn admit(log: &Log, run: NewRun) -> Result<RunRecord> {
    match log.admit(&run).await? {
        Admission::New(record) => Ok(*record),
        other => bail!("a new run is {other:?}"),
    }
}

pub(super) async fn queue(log: &Log, thread: &str, id: &str) -> Result<RunRecord> {
    admit(log, new_run(thread, id)).await
}

async fn now(log: &Log, run: &RunRecord) -> Result<RunRecord> {
    log.run(&run.thread, &run.id)
        .await?
        .context("the run is gone")
}

async fn begin(log: &Log, run: &RunRecord) -> Result<AttemptStart> {
    log.begin(&now(log, run).await?)
        .await?
        .context("an attempt did not begin")
}

fn ids(records: Vec<RunRecord>) -> String {
    records.into_iter().map(|record| record.id).collect()
}

fn release() -> Commit {
    Commit {
        release: true,
        ..Commit::default()
    }
}

fn batch(last_event: u64, bytes: &'static str) -> EventBatch {
    EventBatch {
        bytes: bytes.into(),
        last_event,
        lifetime: Duration::from_secs(600),
        drop_through: 0,
        retractions: None,
    }
}

async fn a_run_is_kept_until_it_ends(log: Log, thread: String) -> Result<()> {
    let new = NewRun {
        watched: 5,
        ..new_run(&thread, "a")
    };
    let run = admit(&log, new.clone()).await?;
    same!(run, RunRecord::new(&new, run.key, run.created_at));
    same!(log.admit(&new_run(&thread, "a")).await?, Admission::Known);
    same!(
        log.admit(&NewRun {
            queues: false,
            ..new_run(&thread, "b")
        })
        .await?,
        Admission::Busy
    );
    same!(now(&log, &run).await?, run);
    same!(log.run("other", "a").await?, None);
    same!(log.spec(run.key).await?, Some("a".into()));

    same!(log.end(run.key, Done, "first".into()).await?, true);
    same!(log.end(run.key, Cancelled, "second".into()).await?, false);
    let ended = now(&log, &run).await?;
    same!((ended.status, &ended.outcome[..]), (Done, &b"first"[..]));
    same!(
        log.progress(&[run.key, i64::MAX as u64]).await?,
        [RunProgress::of(&ended)]
    );
    same!(log.spec(run.key).await?, None);
    same!(log.begin(&ended).await?, None);

    let empty = queue(&log, &thread, "").await?;
    same!(log.spec(empty.key).await?, Some(Bytes::new()));
    Ok(())
}

async fn runs_take_turns(log: Log, thread: String) -> Result<()> {
    let other = format!("{thread}-other");
    let first = queue(&log, &thread, "c").await?;
    queue(&log, &other, "x").await?;
    let second = queue(&log, &thread, "a").await?;
    let third = queue(&log, &thread, "b").await?;
    same!(
        [first.behind, second.behind, third.behind],
        [None, Some(first.key), Some(second.key)]
    );
    let unfinished = async || {
        let own = log
            .unfinished()
            .await?
            .into_iter()
            .filter(|run| run.thread.starts_with(&thread));
        Ok::<String, anyhow::Error>(
            own.map(|run| {
                if run.is_free {
                    run.id.to_uppercase()
                } else {
                    run.id
                }
            })
            .collect(),
        )
    };
    same!(unfinished().await?, "CXab");

    begin(&log, &first).await?;
    log.end(second.key, Cancelled, Bytes::new()).await?;
    same!(unfinished().await?, "cXb");
    same!(now(&log, &third).await?.behind, Some(first.key));
    same!(ids(log.runs(&thread, &[], 0, usize::MAX).await?), "bac");
    same!(ids(log.runs(&thread, &[], 1, 1).await?), "a");
    same!(
        ids(log.runs(&thread, &[Pending, Running], 0, 9).await?),
        "bc"
    );
    same!(
        ids(log.runs(&thread, &[Running, Cancelled], 1, 9).await?),
        "c"
    );

    log.end(first.key, Done, Bytes::new()).await?;
    same!(
        log.first_in_line(&thread).await?,
        Some(RunRecord {
            behind: None,
            ..third
        })
    );
    same!(unfinished().await?, "XB");
    Ok(())
}

async fn one_of_many_is_admitted(log: Log, thread: String) -> Result<()> {
    for round in 0..10 {
        let thread = format!("{thread}-{round}");
        let runs: Vec<_> = (0..16)
            .map(|number| NewRun {
                queues: false,
                ..new_run(&thread, &(number / 2).to_string())
            })
            .collect();
        let answers = try_join_all(runs.iter().map(|run| log.admit(run))).await?;
        let count = |wanted| answers.iter().filter(|answer| **answer == wanted).count();
        same!([count(Admission::Known), count(Admission::Busy)], [1, 14]);
    }
    Ok(())
}

async fn one_of_many_attempts_begins(log: Log, thread: String) -> Result<()> {
    let run = queue(&log, &thread, "a").await?;
    let starts = try_join_all((0..8).map(|_| log.begin(&run))).await?;
    let run = now(&log, &run).await?;
    same!(
        Vec::from_iter(starts.into_iter().flatten()),
        [AttemptStart::new(&run, None)]
    );
    same!((run.status, run.epoch, run.is_held), (Running, 1, true));
    Ok(())
}

async fn an_admission_begins_only_a_run_whose_turn_it_is(log: Log, thread: String) -> Result<()> {
    let eager = |id| NewRun {
        begins: true,
        ..new_run(&thread, id)
    };
    let first = admit(&log, eager("a")).await?;
    same!(now(&log, &first).await?, first);
    like!(
        (first.status, first.epoch, first.losses, first.is_held),
        (Running, 1, 1, true) | (Pending, 0, 0, false)
    );
    let second = admit(&log, eager("b")).await?;
    same!((second.status, second.epoch), (Pending, 0));
    Ok(())
}

async fn an_attempt_is_a_loss_until_it_is_handed_back_or_its_thread_moves(
    log: Log,
    thread: String,
) -> Result<()> {
    let run = queue(&log, &thread, "a").await?;
    let standing = async || now(&log, &run).await.map(|run| (run.losses, run.is_held));
    let lost = begin(&log, &run).await?;
    let current = begin(&log, &run).await?;
    log.hand_back(lost.token, 0).await?;
    same!(standing().await?, (2, true));
    log.hand_back(current.token, 1).await?;
    same!(standing().await?, (1, false));

    let owner = Owner::random();
    log.claim(&thread, owner, true).await?;
    same!(standing().await?, (1, true));
    let steps = vec![Record {
        number: 1,
        bytes: "step".into(),
    }];
    log.commit(&thread, owner, 0, &Commit { steps, ..release() })
        .await?;
    same!(standing().await?, (0, false));
    begin(&log, &run).await?;
    same!(standing().await?, (1, true));
    Ok(())
}

async fn a_hold_lapses(log: Log, thread: String) -> Result<()> {
    let run = queue(&log, &thread, "a").await?;
    begin(&log, &run).await?;
    tokio::time::sleep(log.lease_duration() + Duration::from_millis(50)).await;
    let run = now(&log, &run).await?;
    same!((run.losses, run.is_held), (1, false));
    Ok(())
}

async fn a_cancel_marks_one_run(log: Log, thread: String) -> Result<()> {
    let first = queue(&log, &thread, "a").await?;
    let second = queue(&log, &thread, "b").await?;
    same!(log.cancel_run(first.key).await?, true);
    same!(log.begin(&first).await?, None);
    same!(
        [
            now(&log, &first).await?.is_cancelled,
            now(&log, &second).await?.is_cancelled
        ],
        [true, false]
    );
    log.end(first.key, Cancelled, Bytes::new()).await?;
    same!(log.cancel_run(first.key).await?, false);
    Ok(())
}

async fn only_the_current_attempt_publishes(log: Log, thread: String) -> Result<()> {
    let run = queue(&log, &thread, "a").await?;
    let first = begin(&log, &run).await?.token;
    log.append_events(
        first,
        &EventBatch {
            retractions: Some("owed".into()),
            ..batch(2, "1-2")
        },
    )
    .await?;
    log.append_events(first, &batch(3, "3")).await?;
    log.append_events(first, &batch(2, "again")).await?;
    log.watch(run.key, 1).await?;
    log.watch(run.key, 4).await?;

    let second = begin(&log, &run).await?;
    same!(
        (second.last_event, second.watched, second.retractions),
        (3, 5, Some("owed".into()))
    );
    log.append_events(first, &batch(9, "stale")).await?;
    log.append_events(second.token, &batch(4, "4")).await?;
    log.end(run.key, Done, Bytes::new()).await?;
    log.append_events(second.token, &batch(5, "late")).await?;
    same!(now(&log, &run).await?.last_event, 4);
    let read = log
        .events(&[(run.key, 1), (run.key, 4), (run.key, 3)])
        .await?;
    same!(read, [vec!["1-2", "3", "4"], vec![], vec!["4"]]);

    log.forget(&thread, None).await?;
    same!(log.events(&[(run.key, 0)]).await?, [Vec::<Bytes>::new()]);
    Ok(())
}

async fn events_expire_and_can_be_dropped(log: Log, thread: String) -> Result<()> {
    let run = queue(&log, &thread, "a").await?;
    let token = begin(&log, &run).await?.token;
    log.append_events(token, &batch(1, "dropped")).await?;
    log.append_events(
        token,
        &EventBatch {
            lifetime: Duration::ZERO,
            ..batch(2, "expired")
        },
    )
    .await?;
    log.append_events(
        token,
        &EventBatch {
            drop_through: 1,
            ..batch(3, "kept")
        },
    )
    .await?;
    log.expire_events().await?;
    same!(log.events(&[(run.key, 0)]).await?, [["kept"]]);
    Ok(())
}

async fn only_ended_runs_are_forgotten(log: Log, thread: String) -> Result<()> {
    let add_ended = async |id| {
        let run = queue(&log, &thread, id).await?;
        Ok::<_, anyhow::Error>(log.end(run.key, Done, Bytes::new()).await?)
    };
    let left = async || log.runs(&thread, &[], 0, 9).await.map(ids);
    queue(&log, &thread, "u").await?;
    add_ended("a").await?;
    add_ended("b").await?;
    log.forget(&thread, Some("a")).await?;
    log.forget(&thread, Some("u")).await?;
    same!(left().await?, "bu");

    // A claim that stored nothing deletes no thread.
    let owner = Owner::random();
    log.claim(&thread, owner, true).await?;
    log.commit(&thread, owner, 0, &release()).await?;
    same!(left().await?, "bu");
    log.forget(&thread, None).await?;
    same!(left().await?, "u");

    add_ended("c").await?;
    log.label(&thread, &Metadata::new(), When::Always).await?;
    log.claim(&thread, owner, false).await?;
    same!(log.delete_if_free(&thread).await?, false);
    log.delete(&thread, owner).await?;
    same!(left().await?, "u");
    Ok(())
}

async fn a_temporary_thread_is_spent_once_its_run_has_ended(
    log: Log,
    thread: String,
) -> Result<()> {
    let is_spent = async |age| {
        log.spent_threads(age)
            .await
            .map(|threads| threads.contains(&thread))
    };
    let lasting = queue(&log, &thread, "a").await?;
    log.end(lasting.key, Done, Bytes::new()).await?;
    let run = admit(
        &log,
        NewRun {
            is_temporary: true,
            ..new_run(&thread, "b")
        },
    )
    .await?;
    same!(is_spent(Duration::ZERO).await?, false);
    log.end(run.key, Done, Bytes::new()).await?;
    same!(
        [
            is_spent(Duration::ZERO).await?,
            is_spent(Duration::from_secs(600)).await?
        ],
        [true, false]
    );
    Ok(())
}

async fn a_run_makes_its_thread_once_and_claims_it_only_in_its_turn(
    log: Log,
    thread: String,
) -> Result<()> {
    let metadata = Metadata::from_iter([("graph".into(), "g".into())]);
    let start = async |id, new_thread, owner| {
        let run = NewRun {
            begins: true,
            ..new_run(&thread, id)
        };
        log.admit_and_claim(&run, new_thread, Owner(owner)).await
    };
    let Some((Admission::New(first), head)) = start("a", Some(&metadata), 1).await? else {
        bail!("a new thread's run was not admitted");
    };
    same!(now(&log, &first).await?, *first);
    same!(
        log.info(&thread).await?.map(|info| info.metadata),
        Some(metadata.clone())
    );
    if let Some(head) = head {
        same!((&head.info.metadata, head.last_step), (&metadata, None));
        like!(
            log.claim(&thread, Owner(9), false).await?,
            Claim::Busy(Owner(1))
        );
        log.commit(&thread, Owner(1), 0, &release()).await?;
    }

    same!(start("b", Some(&metadata), 2).await?, None);
    same!(log.run(&thread, "b").await?, None);
    like!(start("b", None, 2).await?, Some((Admission::New(_), None)));
    like!(
        log.claim(&thread, Owner(9), false).await?,
        Claim::Granted(_)
    );
    Ok(())
}
