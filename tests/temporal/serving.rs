//! A server hands its runs to the workers.

use crate::cluster::*;
use crate::graphs::*;
use crate::site::Site;
use graph_runtime::prelude::*;
use graph_runtime::server::{Limits, Server};
use serde_json::Value;
use std::sync::Arc;

scenario!(
    async fn one_replica_starts_a_run_and_another_answers_its_question() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let (_worker, one, other) = (
            cluster.start_worker().await,
            cluster.replica().await,
            cluster.replica().await,
        );

        let input = json!({ "name": "a", "plan": "Ask" });
        let paused = one
            .post(
                "/threads/t/runs/wait",
                json!({ "assistant_id": "steps", "input": input, "if_not_exists": "create" }),
            )
            .await;
        assert_eq!(paused["__interrupt__"][0]["value"], "Which?");
        let done = other
            .post(
                "/threads/t/runs/wait",
                json!({ "assistant_id": "steps", "command": { "resume": "yes" } }),
            )
            .await;
        assert_eq!(
            (&done["log"], &done["text"]),
            (&json!(all_steps("a")), &json!("yes"))
        );
        assert_eq!(cluster.witness.count("a third"), 1);

        let threadless = one
            .post(
                "/runs/wait",
                json!({ "assistant_id": "steps", "input": { "name": "b" } }),
            )
            .await;
        assert_eq!(threadless["log"], json!(all_steps("b")));
        assert_eq!(cluster.number("SELECT count(*) FROM graph_frames").await, 0);
    }
);

scenario!(
    async fn a_failure_is_hidden_from_http_callers_and_not_from_a_typed_client() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let (_worker, site) = (cluster.start_worker().await, cluster.replica().await);

        let input = json!({ "name": "a", "plan": "Fail" });
        let run = site
            .post(
                "/threads/t/runs",
                json!({ "assistant_id": "steps", "input": input, "if_not_exists": "create" }),
            )
            .await;
        let id = run["run_id"].as_str().unwrap();
        let error = cluster.steps("t").run(id).wait().await.unwrap_err();
        assert!(
            error
                .to_string()
                .ends_with("the supplier is down: no route"),
            "{error}"
        );
        for path in [
            format!("/threads/t/runs/{id}/join"),
            format!("/threads/t/runs/{id}"),
        ] {
            let told = site.get(&path).await.to_string();
            assert!(
                told.contains("NodeError") && !told.contains("supplier"),
                "{told}"
            );
        }
    }
);

scenario!(
    async fn a_run_outlasts_its_replica_and_another_cancels_it() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let (_worker, one, other) = (
            cluster.start_worker().await,
            cluster.replica().await,
            cluster.replica().await,
        );
        let events = one
            .stream(
                "POST /threads/t/runs/stream",
                cluster.request("steps", "a", &["updates"]),
            )
            .await;
        let run = events.run.clone();
        cluster.witness.sees("a second", 1).await;

        one.service().shut_down().await;
        assert_eq!(
            events.rest().await.pop().unwrap().data["error"],
            "ServerShuttingDown"
        );
        assert_eq!(other.get(&run).await["status"], "running");
        other.post(&format!("{run}/cancel"), Value::Null).await;
        assert_eq!(other.get(&run).await["status"], "interrupted");
    }
);

scenario!(
    async fn a_server_that_runs_its_own_runs_leaves_the_workers_runs_alone() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let run = cluster
            .steps("t")
            .start(job("a", Plan::Pass))
            .await
            .unwrap();
        let site = Site::start(add_to(
            Server::new(cluster.address.database().await),
            Arc::new(drop),
        ))
        .await;
        site.post(
            "/runs/wait",
            json!({ "assistant_id": "steps", "input": { "name": "b" } }),
        )
        .await;

        let _worker = cluster.start_worker().await;
        assert!(run.wait().await.is_ok());
        assert_eq!(cluster.witness.labels(), all_steps("a"));
    }
);

scenario!(
    async fn a_user_sees_the_thread_that_a_typed_client_ran_for_them() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let server = cluster.server(cluster.client.clone());
        let site = Site::start(
            server.auth(async |request| Ok(Some(request.headers["x-user"].to_str()?.into()))),
        )
        .await;
        assert!(
            cluster
                .steps("t")
                .with_identity("ada")
                .invoke(job("a", Plan::Pass))
                .await
                .is_ok()
        );

        let listed = site.user("ada").post("/threads/search", json!({})).await;
        assert_eq!(
            (&listed[0]["thread_id"], &listed[0]["values"]["log"]),
            (&json!("t"), &json!(all_steps("a")))
        );
        assert_eq!(
            site.user("bob").call("GET /threads/t", Value::Null).await.0,
            404
        );
    }
);

scenario!(
    async fn a_background_run_counts_against_the_limit_until_it_ends() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let site = Site::start(
            cluster
                .server(cluster.client.clone())
                .with_limits(Limits::default().runs(1)),
        )
        .await;
        let start = async |name| {
            site.call("POST /runs", cluster.request("steps", name, &["values"]))
                .await
                .0
        };

        assert_eq!((start("a").await, start("b").await), (200, 429));
        cluster.open("a");
        cluster.open("b");
        eventually("a free slot", async || {
            (start("b").await == 200).then_some(())
        })
        .await;
    }
);
