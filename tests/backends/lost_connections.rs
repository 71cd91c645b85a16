//! `Postgres` reconnects, and a write whose answer was lost counts once.

use std::time::Duration;

use graph_runtime::checkpoint::{Checkpointer, Claim, Commit, Owner, Standing, StorageError};
use graph_runtime::store::Put;
use graph_runtime::{Postgres, PostgresOptions, Store};

use crate::postgres::{client, fresh_url};
use crate::proxy::Proxy;
use crate::support::{claim, step, step_numbers, write_steps};

struct Rig {
    url: String,
    proxy: Proxy,
    flaky: Postgres,
    direct: Postgres,
}

impl Rig {
    async fn start(options: PostgresOptions) -> Self {
        let url = fresh_url().await;
        let proxy = Proxy::start(&url).await;
        let flaky = Postgres::connect_with(&proxy.url, options).await.unwrap();
        Self {
            direct: Postgres::connect(&url).await.unwrap(),
            url,
            proxy,
            flaky,
        }
    }

    /// Loses the answer to `call`'s statement with `text` in it, and lets it try again only after `meanwhile`.
    async fn lose_answer<T>(
        &self,
        text: &'static str,
        call: impl Future<Output = T>,
        meanwhile: impl Future,
    ) -> T {
        let lost = self.proxy.go_down_after(text);
        let outage = async {
            tokio::time::timeout(Duration::from_secs(30), lost)
                .await
                .expect("the statement is sent")
                .unwrap();
            meanwhile.await;
            self.proxy.set_up(true);
        };
        tokio::join!(call, outage).0
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn a_claim_and_a_step_whose_answers_are_lost_count_once() {
    let rig = Rig::start(PostgresOptions::new()).await;
    let owner = Owner::random();
    let claim = rig
        .lose_answer("graph_write", rig.flaky.claim("t", owner, true), async {})
        .await;
    assert!(matches!(claim, Ok(Claim::Granted(_))), "{claim:?}");

    let landed = async { assert_eq!(step_numbers(&rig.direct, "t").await.unwrap(), [1]) };
    let standing = rig
        .lose_answer(
            "graph_write",
            rig.flaky.commit("t", owner, 0, &step(1, 10)),
            landed,
        )
        .await;
    assert_eq!(standing.unwrap(), Standing::Held);
    assert_eq!(step_numbers(&rig.flaky, "t").await.unwrap(), [1]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn a_release_that_landed_succeeds_though_others_have_run_since() {
    let rig = Rig::start(PostgresOptions::new()).await;
    let owner = claim(&rig.flaky, "t").await;
    let last = Commit {
        release: true,
        ..step(1, 10)
    };
    let others = async {
        write_steps(&rig.direct, "t", 2).await;
        claim(&rig.direct, "t").await;
    };
    let standing = rig
        .lose_answer(
            "graph_write",
            rig.flaky.commit("t", owner, 0, &last),
            others,
        )
        .await;

    assert_eq!(standing.unwrap(), Standing::Held);
    assert_eq!(
        rig.direct.steps("t", 1..=1).await.unwrap(),
        step(1, 1250).steps
    );
    assert!(matches!(
        rig.direct.claim("t", Owner::random(), true).await,
        Ok(Claim::Busy(_))
    ));
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn a_thread_deletion_that_landed_spares_the_next_thread_of_that_id() {
    let rig = Rig::start(PostgresOptions::new()).await;
    let deletion = rig.flaky.delete("t", claim(&rig.flaky, "t").await);
    rig.lose_answer(
        "DELETE FROM graph_threads",
        deletion,
        write_steps(&rig.direct, "t", 1),
    )
    .await
    .unwrap();
    assert_eq!(step_numbers(&rig.direct, "t").await.unwrap(), [1]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn a_store_write_that_landed_is_not_repeated_over_a_later_one() {
    let rig = Rig::start(PostgresOptions::new()).await;
    let (flaky, direct) = (
        Store::new(rig.flaky.clone()),
        Store::new(rig.direct.clone()),
    );
    let later = async || direct.put(["a"], "key", "later").await.unwrap();
    let stored = async || {
        direct
            .get::<String>(["a"], "key")
            .await
            .unwrap()
            .unwrap()
            .value
    };

    for options in [Put::new().if_absent(), Put::new()] {
        rig.lose_answer(
            "WITH done",
            flaky.put_with(["a"], "key", "first", options),
            later(),
        )
        .await
        .unwrap();
        assert_eq!(stored().await, "later");
    }
    assert!(
        rig.lose_answer("WITH done", flaky.delete(["a"], "key"), later())
            .await
            .unwrap()
    );
    assert_eq!(stored().await, "later");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn a_long_outage_is_an_error_and_the_next_call_reconnects() {
    let rig = Rig::start(PostgresOptions::new().retry_for(Duration::from_millis(200))).await;
    rig.proxy.set_up(false);
    assert!(matches!(
        rig.flaky.head("t").await,
        Err(StorageError::Unreachable(_))
    ));
    rig.proxy.set_up(true);
    write_steps(&rig.flaky, "t", 1).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn connections_that_the_server_ends_are_replaced() {
    let rig = Rig::start(PostgresOptions::new()).await;
    let end_others = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                      WHERE datname = current_database() AND pid <> pg_backend_pid()";
    let administrator = client(&rig.url).await;
    let interruptions = async {
        for _ in 0..10 {
            administrator.batch_execute(end_others).await.unwrap();
            tokio::time::sleep(Duration::from_millis(30)).await;
        }
    };
    tokio::join!(write_steps(&rig.direct, "t", 200), interruptions);
    assert_eq!(
        step_numbers(&rig.direct, "t").await.unwrap(),
        Vec::from_iter(1..=200)
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn a_stuck_statement_times_out_and_renewals_pass_it() {
    let timeout = Duration::from_secs(3);
    let rig = Rig::start(
        PostgresOptions::new()
            .pool_size(1)
            .statement_timeout(timeout)
            .retry_for(timeout / 2),
    )
    .await;
    let owner = claim(&rig.flaky, "t").await;
    let locker = client(&rig.url).await;
    locker
        .batch_execute("BEGIN; LOCK graph_steps")
        .await
        .unwrap();

    let mut stuck = rig.flaky.steps("t", 1..=1);
    tokio::select! {
        biased;
        _ = &mut stuck => panic!("the renewal waited for the pool's one connection"),
        standings = async { rig.flaky.renew(&[("t", owner)]).await } => assert_eq!(standings.unwrap(), [Standing::Held]),
    }
    assert!(stuck.await.unwrap_err().to_string().contains("timed out"));
    locker.batch_execute("COMMIT").await.unwrap();
    assert_eq!(rig.flaky.steps("t", 1..=1).await.unwrap(), []);
}
