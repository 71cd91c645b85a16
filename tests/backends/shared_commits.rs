//! Writes that share a commit on Postgres stay as independent as if they did not.

use crate::postgres::{client, fresh_url};
use crate::proxy::Proxy;
use crate::support::{claim, step, step_numbers};
use futures::future::join_all;
use graph_runtime::checkpoint::{Checkpointer, Commit, Owner, Standing, StorageError};
use graph_runtime::{Postgres, PostgresOptions};
use std::time::Duration;

const THREADS: usize = 40;

/// With one connection, all that comes while a write is under way shares the next.
async fn connect(url: &str) -> Postgres {
    Postgres::connect_with(url, PostgresOptions::new().pool_size(1))
        .await
        .unwrap()
}

async fn claim_all(database: &Postgres) -> Vec<(String, Owner)> {
    let own = async |number: usize| {
        (
            number.to_string(),
            claim(database, &number.to_string()).await,
        )
    };
    join_all((0..THREADS).map(own)).await
}

async fn commit_all(
    database: &Postgres,
    claims: &[(String, Owner)],
    commit: &Commit,
) -> Vec<Result<Standing, StorageError>> {
    join_all(
        claims
            .iter()
            .map(|(thread, owner)| database.commit(thread, *owner, 0, commit)),
    )
    .await
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn writes_that_wait_together_share_a_transaction() {
    let url = fresh_url().await;
    let database = connect(&url).await;
    let claims = claim_all(&database).await;
    let locker = client(&url).await;
    locker
        .batch_execute("BEGIN; LOCK graph_steps")
        .await
        .unwrap();
    let commit = step(1, 10);
    let mut commits = Box::pin(commit_all(&database, &claims, &commit));
    assert!(futures::poll!(&mut commits).is_pending());
    locker.batch_execute("COMMIT").await.unwrap();
    assert!(commits.await.iter().all(Result::is_ok));

    let sql = "SELECT count(*), count(DISTINCT xmin::text) FROM graph_steps";
    let row = locker.query_one(sql, &[]).await.unwrap();
    assert_eq!(row.get::<_, i64>(0), THREADS as i64);
    assert!(row.get::<_, i64>(1) < THREADS as i64 / 2);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn a_write_that_the_server_refuses_fails_alone() {
    let url = fresh_url().await;
    let database = connect(&url).await;
    let claims = claim_all(&database).await;
    let rule = "ALTER TABLE graph_threads ADD CHECK (id <> '17' OR has_content = 0)";
    client(&url).await.batch_execute(rule).await.unwrap();
    for (number, result) in commit_all(&database, &claims, &step(1, 10))
        .await
        .iter()
        .enumerate()
    {
        let stored = step_numbers(&database, &number.to_string()).await.unwrap();
        assert_eq!(
            (result.is_ok(), stored.len()),
            if number == 17 { (false, 0) } else { (true, 1) }
        );
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn a_locked_thread_holds_up_only_its_own_write() {
    let url = fresh_url().await;
    let database = Postgres::connect(&url).await.unwrap();
    let claims = claim_all(&database).await;
    let locker = client(&url).await;
    locker
        .batch_execute("BEGIN; SELECT FROM graph_threads WHERE id = '20' FOR UPDATE")
        .await
        .unwrap();

    let commit = step(1, 10);
    let mut commits: futures::stream::FuturesUnordered<_> = claims
        .iter()
        .map(|(thread, owner)| database.commit(thread, *owner, 0, &commit))
        .collect();
    let mut next = async || {
        let next = tokio::time::timeout(
            Duration::from_secs(20),
            futures::StreamExt::next(&mut commits),
        );
        next.await.expect("a write is held up").unwrap().unwrap()
    };
    for _ in 1..THREADS {
        assert_eq!(next().await, Standing::Held);
    }
    locker.batch_execute("COMMIT").await.unwrap();
    assert_eq!(next().await, Standing::Held);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn each_release_keeps_its_own_answer_when_their_shared_one_is_lost() {
    let url = fresh_url().await;
    let proxy = Proxy::start(&url).await;
    let database = connect(&proxy.url).await;
    let mut claims = claim_all(&database).await;
    claims[30].1 = Owner::random();
    claims.push(("the last of the group".into(), Owner::random()));
    let lost = proxy.go_down_after("the last of the group");
    let outage = async {
        lost.await.unwrap();
        proxy.set_up(true);
    };
    let release = Commit {
        release: true,
        ..step(1, 10)
    };
    let (standings, ()) = tokio::join!(commit_all(&database, &claims, &release), outage);
    for (number, standing) in standings.into_iter().enumerate() {
        let is_owner = number != 30 && number != THREADS;
        assert_eq!(
            standing.unwrap(),
            if is_owner {
                Standing::Held
            } else {
                Standing::Lost
            },
            "{number}"
        );
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn a_server_that_defaults_to_a_stricter_isolation_level_takes_the_same_writes() {
    let url = fresh_url().await;
    let stricter = "DO $$ BEGIN
        EXECUTE format('ALTER DATABASE %I SET default_transaction_isolation = serializable', current_database());
    END $$";
    client(&url).await.batch_execute(stricter).await.unwrap();
    let database = Postgres::connect(&url).await.unwrap();
    let claims = claim_all(&database).await;
    for result in commit_all(&database, &claims, &step(1, 10)).await {
        assert_eq!(result.unwrap(), Standing::Held);
    }
    graph_runtime::testing::check_run_log(database.with_lease(Duration::from_secs(2)))
        .await
        .unwrap();
}
