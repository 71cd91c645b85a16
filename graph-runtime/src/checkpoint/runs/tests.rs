//! The run log is private to the crate, so its rules are checked here, on each backend.

use futures_util::future::join_all;

use super::RunStatus::{Cancelled, Done, Pending, Running};
use super::*;
use crate::InMemory;
use crate::checkpoint::{Checkpointer, Commit, Metadata, Owner, When};

fn new_run(thread: &str, id: &str, queues: bool) -> NewRun {
    NewRun {
        id: id.into(),
        thread: thread.into(),
        info: "about".into(),
        spec: id.to_owned().into(),
        queues,
    }
}

fn ids(records: Result<Vec<RunRecord>, StorageError>) -> String {
    records
        .unwrap()
        .into_iter()
        .map(|record| record.id)
        .collect()
}

/// The handles stand for two processes.
async fn check<B: RunLog + Checkpointer>(handles: [B; 2]) {
    let thread = || uuid::Uuid::new_v4().to_string();
    a_run_is_kept_until_it_ends(&handles[0], &thread()).await;
    runs_take_turns(&handles[0], &thread(), &thread()).await;
    only_ended_runs_are_forgotten(&handles[0], &thread()).await;
    for _ in 0..10 {
        one_of_many_is_admitted(&handles, &thread()).await;
    }
}

async fn a_run_is_kept_until_it_ends(log: &impl RunLog, thread: &str) {
    let Admission::New(run) = log.admit(new_run(thread, "a", false)).await.unwrap() else {
        panic!("not new")
    };
    assert_eq!(
        (run.status, &run.info[..], &run.outcome[..]),
        (Pending, &b"about"[..], &b""[..])
    );
    assert_eq!(
        log.admit(new_run(thread, "a", false)).await.unwrap(),
        Admission::Known(run.clone())
    );
    assert_eq!(
        log.admit(new_run(thread, "b", false)).await.unwrap(),
        Admission::Busy
    );
    assert_eq!(log.run(thread, "a").await.unwrap(), Some(run));
    assert_eq!(log.run("other", "a").await.unwrap(), None);
    assert_eq!(log.spec(thread, "a").await.unwrap().unwrap(), "a");

    assert!(log.end(thread, "a", Running, Bytes::new()).await.is_err());
    assert!(log.end(thread, "a", Done, "first".into()).await.unwrap());
    assert!(
        !log.end(thread, "a", Cancelled, "second".into())
            .await
            .unwrap()
    );
    let ended = log.run(thread, "a").await.unwrap().unwrap();
    assert_eq!((ended.status, &ended.outcome[..]), (Done, &b"first"[..]));
    assert_eq!(log.spec(thread, "a").await.unwrap(), None);
    assert!(matches!(
        log.run(thread, "\0").await,
        Err(StorageError::Invalid(_))
    ));

    log.admit(new_run(thread, "", false)).await.unwrap();
    assert_eq!(
        log.spec(thread, "").await.unwrap().unwrap(),
        "",
        "an empty spec is still a spec"
    );
}

async fn runs_take_turns(log: &impl RunLog, thread: &str, other: &str) {
    for (thread, id) in [(thread, "c"), (other, "x"), (thread, "a"), (thread, "b")] {
        log.admit(new_run(thread, id, true)).await.unwrap();
    }
    let begin = async |id| log.begin(thread, id).await.unwrap();
    assert_eq!(
        [begin("a").await, begin("c").await, begin("c").await],
        [Turn::NotYet, Turn::First, Turn::Again]
    );
    let unfinished = async || -> String {
        let runs = log.unfinished().await.unwrap().into_iter();
        runs.filter(|run| [thread, other].contains(&&*run.thread))
            .map(|run| run.id)
            .collect()
    };
    assert_eq!(unfinished().await, "cxab");

    log.end(thread, "a", Cancelled, Bytes::new()).await.unwrap();
    assert_eq!(
        [begin("a").await, begin("b").await, begin("z").await],
        [Turn::Over, Turn::NotYet, Turn::Over]
    );
    assert_eq!(ids(log.runs(thread, &[], 0, usize::MAX).await), "bac");
    assert_eq!(ids(log.runs(thread, &[], 1, 1).await), "a");
    assert_eq!(ids(log.runs(thread, &[Pending, Running], 0, 9).await), "bc");
    assert_eq!(
        ids(log.runs(thread, &[Running, Cancelled], 1, 9).await),
        "c"
    );
    log.end(thread, "c", Done, Bytes::new()).await.unwrap();
    assert_eq!(begin("b").await, Turn::First);
    assert_eq!(unfinished().await, "xb");
}

async fn only_ended_runs_are_forgotten(log: &(impl RunLog + Checkpointer), thread: &str) {
    let add_ended = async |id| {
        log.admit(new_run(thread, id, true)).await.unwrap();
        log.end(thread, id, Done, Bytes::new()).await.unwrap();
    };
    let left = async || ids(log.runs(thread, &[], 0, 9).await);
    log.admit(new_run(thread, "u", true)).await.unwrap();
    join_all(["a", "b"].map(add_ended)).await;
    log.forget(thread, Some("a")).await.unwrap();
    log.forget(thread, Some("u")).await.unwrap();
    assert_eq!(left().await, "bu");

    let owner = Owner::random();
    log.claim(thread, owner, true).await.unwrap();
    log.commit(
        thread,
        owner,
        0,
        &Commit {
            release: true,
            ..Commit::default()
        },
    )
    .await
    .unwrap();
    assert_eq!(
        left().await,
        "bu",
        "a claim that stored nothing deletes no thread"
    );
    log.forget(thread, None).await.unwrap();
    assert_eq!(left().await, "u");

    add_ended("c").await;
    log.label(thread, &Metadata::new(), When::Always)
        .await
        .unwrap();
    log.claim(thread, owner, false).await.unwrap();
    log.delete(thread, owner).await.unwrap();
    assert_eq!(left().await, "u");
}

async fn one_of_many_is_admitted(logs: &[impl RunLog; 2], thread: &str) {
    let admit =
        |number: usize| logs[number % 2].admit(new_run(thread, &(number / 2).to_string(), false));
    let answers: Vec<_> = join_all((0..16).map(admit))
        .await
        .into_iter()
        .map(Result::unwrap)
        .collect();
    let count = |is_wanted: fn(&&Admission) -> bool| answers.iter().filter(is_wanted).count();
    assert_eq!(
        (
            count(|it| matches!(it, Admission::New(_))),
            count(|it| **it == Admission::Busy)
        ),
        (1, 14)
    );
}

#[tokio::test]
async fn in_memory() {
    let backend = InMemory::new();
    check([backend.clone(), backend]).await;
}

#[cfg(feature = "sqlite")]
#[tokio::test]
async fn in_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    let open = async || {
        crate::Sqlite::open(folder.path().join("runs.db"))
            .await
            .unwrap()
    };
    check([open().await, open().await]).await;
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs PostgreSQL and PgBouncer: set GRAPH_TEST_POSTGRES and GRAPH_TEST_PGBOUNCER"]
async fn in_postgres_directly_and_through_a_pooler() {
    let open = async |variable| {
        crate::Postgres::connect(std::env::var(variable).expect(variable))
            .await
            .unwrap()
    };
    check([
        open("GRAPH_TEST_PGBOUNCER").await,
        open("GRAPH_TEST_POSTGRES").await,
    ])
    .await;
}
