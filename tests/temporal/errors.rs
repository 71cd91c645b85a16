//! Errors come back as they are on a local thread.

use crate::cluster::*;
use crate::graphs::*;
use graph_runtime::__private::codec;
use graph_runtime::Panicked;
use graph_runtime::prelude::*;
use graph_runtime::state::StateError;
use graph_runtime::temporal::{Client, Worker};
use serde_json::Value;
use std::mem::discriminant;

#[track_caller]
fn assert_same(remote: &RunError, local: &RunError) {
    assert_eq!(remote.to_string(), local.to_string());
    assert_eq!(
        (discriminant(remote), remote.task()),
        (discriminant(local), local.task())
    );
}

scenario!(
    async fn a_failure_keeps_its_variant_fields_and_message() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let local = Nested::new(Deps::silent()).with_checkpointer(InMemory::new());
        let fail = async |plan| {
            let name = format!("{plan:?}");
            let remote = cluster
                .client
                .thread::<Nested>("nested", &name)
                .invoke(job(&name, plan))
                .await
                .unwrap_err();
            assert_same(
                &remote,
                &local
                    .thread(&name)
                    .invoke(job(&name, plan))
                    .await
                    .unwrap_err(),
            );
            remote
        };

        let RunError::Node { task, source, .. } = fail(Plan::Fail).await else {
            panic!()
        };
        assert_eq!(
            (task.path.names(), task.node, task.step),
            (vec!["inner"], "second", 2)
        );
        assert_eq!(source.to_string(), "the supplier is down");
        assert_eq!(source.source().unwrap().to_string(), "no route");
        assert!(
            matches!(fail(Plan::FailForGood).await, RunError::Node { source, .. } if source.is_fatal())
        );
        assert!(
            matches!(fail(Plan::Panic).await, RunError::Node { source, .. } if source.is::<Panicked>())
        );
        let overflow = fail(Plan::Overflow).await;
        assert!(matches!(
            overflow,
            RunError::State {
                source: StateError::Overflow { key: "total", .. },
                ..
            }
        ));
    }
);

scenario!(
    async fn a_refusal_is_the_one_that_a_local_thread_gives() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let remote = cluster.steps("t");
        let local = Steps::new(Deps::silent())
            .with_checkpointer(cluster.address.database().await)
            .thread("t");
        macro_rules! both_refuse {
        ($variant:ident, $($call:tt)*) => {{
            let error = remote$($call)*.await.unwrap_err();
            assert!(matches!(error, RunError::$variant { .. }), "{error}");
            assert_same(&error, &local$($call)*.await.unwrap_err());
        }};
    }

        both_refuse!(ThreadNotFound, .resume([]));
        both_refuse!(UnknownNode, .pause_after(["fourth"]).invoke(job("a", Plan::Pass)));
        let question = remote
            .invoke(job("a", Plan::Ask))
            .await
            .unwrap()
            .paused()
            .unwrap()
            .interrupts
            .remove(0);
        both_refuse!(QuestionOpen, .invoke(job("b", Plan::Pass)));
        both_refuse!(UnknownQuestion, .resume([Answer::new("other", "yes")]));
        both_refuse!(InvalidAnswer, .resume([question.answer(17)]));
        both_refuse!(InvalidAnswer, .resume([question.answer(std::collections::HashMap::from([((1, 2), 3)]))]));
        both_refuse!(CheckpointNotFound, .at("99".parse().unwrap()).resume([]));
        assert!(remote.resume([question.answer("yes")]).await.is_ok());
        both_refuse!(AlreadyAnswered, .resume([question.answer("no")]));
        both_refuse!(Finished, .resume([]));
    }
);

// The fixture has every variant in the form that 0.1.0 stored, and last one that no release knows.
scenario!(
    async fn errors_that_a_release_stored_are_read() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let thread = cluster.steps("t").with_request_id("r");
        thread.invoke(job("a", Plan::Fail)).await.unwrap_err();

        for line in include_str!("fixtures/errors-0.1.0.jsonl").lines() {
            let case: Value = serde_json::from_str(line).unwrap();
            let failed = json!({"error": case["error"], "message": "the stored message"});
            let mut outcome = Vec::new();
            codec::encode(&json!({"detail": {"failed": failed}}), &mut outcome).unwrap();
            let hex: String = outcome.iter().map(|byte| format!("{byte:02x}")).collect();
            let update =
                format!("UPDATE graph_runs SET outcome = decode('{hex}', 'hex') RETURNING key");
            cluster.number(&update).await;

            let error = thread.run("r").wait().await.unwrap_err().to_string();
            assert!(
                error.contains(case["says"].as_str().unwrap()),
                "{line}: {error}"
            );
        }
    }
);

scenario!(
    async fn a_failing_node_follows_its_own_retry_policy_and_no_other() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let thread = cluster.steps("t");

        assert!(matches!(
            thread.invoke(job("a", Plan::Fail)).await,
            Err(RunError::Node { .. })
        ));
        cluster.workflows("Completed", 1).await;
        assert_eq!(
            cluster.witness.labels(),
            ["a first", "a second", "a second", "a second"]
        );
        assert_eq!(thread.state().await.unwrap().next, ["second"]);
    }
);

scenario!(
    async fn a_failing_factory_fails_the_run() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let error = cluster
            .steps("t")
            .with_config([("broken", true)])
            .invoke(job("a", Plan::Pass))
            .await
            .unwrap_err();
        assert!(error.to_string().ends_with("the key is missing"), "{error}");
    }
);

scenario!(
    async fn a_graph_that_no_worker_has_is_an_error_and_one_that_some_have_is_found() {
        let cluster = Cluster::new(SHORT_LEASE / 3).await;
        let older = Worker::new(cluster.address.connect().await)
            .graph("nested", async |_| Ok(Nested::new(Deps::silent())));
        let _older = Working::start(older);

        let error = cluster
            .steps("t")
            .invoke(job("a", Plan::Pass))
            .await
            .unwrap_err();
        assert!(
            matches!(&error, RunError::UnknownGraph { graph, .. } if graph == "steps"),
            "{error}"
        );

        let _newer = cluster.start_worker().await;
        assert!(
            cluster
                .steps("t")
                .invoke(job("b", Plan::Pass))
                .await
                .is_ok()
        );
    }
);

scenario!(
    async fn a_connection_that_fails_says_why() {
        let address = Address::new(ENDLESS_LEASE).await;
        let not_listening = tokio::net::TcpSocket::new_v4().unwrap();
        not_listening.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let closed = not_listening.local_addr().unwrap().to_string();
        let error = Client::connect(&closed, address.database().await)
            .await
            .unwrap_err()
            .to_string();
        assert!(
            error.contains(&closed) && error.contains("refused"),
            "{error}"
        );
        let error = Client::connect("not an address", address.database().await)
            .await
            .unwrap_err()
            .to_string();
        assert!(error.contains("address"), "{error}");
    }
);
