//! One request id is one run.

use crate::cluster::*;
use crate::graphs::*;
use crate::proxy::Proxy;
use futures::future::join_all;

scenario!(
    async fn starting_again_with_one_id_runs_once_before_and_after_the_end() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let request = cluster.steps("t").with_request_id("order 17");

        let runs = join_all((0..8).map(|_| request.start(cluster.gated("a")))).await;
        cluster.open("a");
        let outcome = request.invoke(job("b", Plan::Pass)).await.unwrap();
        for run in runs {
            assert_eq!(run.unwrap().wait().await.unwrap(), outcome);
        }
        cluster.workflows("Completed", 1).await;
        assert_eq!(request.invoke(job("c", Plan::Pass)).await.unwrap(), outcome);
        assert_eq!(cluster.witness.labels(), all_steps("a"));

        let elsewhere = cluster
            .steps("another")
            .with_request_id("order 17")
            .invoke(job("d", Plan::Pass))
            .await;
        assert_eq!(elsewhere.unwrap().done().unwrap().log, all_steps("d"));
    }
);

scenario!(
    async fn an_id_is_free_again_once_its_thread_is_deleted() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let request = cluster.steps("t").with_request_id("order 17");
        assert!(request.invoke(job("a", Plan::Pass)).await.is_ok());

        let local = Steps::new(Deps::silent()).with_checkpointer(cluster.address.database().await);
        assert!(local.thread("t").delete().await.unwrap());
        assert_eq!(
            request
                .invoke(job("b", Plan::Pass))
                .await
                .unwrap()
                .done()
                .unwrap()
                .log,
            all_steps("b")
        );
    }
);

/// Leaves a run in the run log that Temporal has not heard of.
async fn die_while_starting(cluster: &Cluster) {
    let proxy = Proxy::start(&cluster.address.postgres).await;
    let client = Address {
        postgres: proxy.url.clone(),
        ..cluster.address.clone()
    }
    .connect()
    .await;
    let admitted = proxy.go_down_after("order 17");
    tokio::select! {
        _ = admitted => {}
        _ = client.thread::<Steps>("steps", "t").with_request_id("order 17").start(job("a", Plan::Pass)) => panic!(),
    }
    assert_eq!(cluster.number("SELECT count(*) FROM graph_runs").await, 1);
}

scenario!(
    async fn a_client_that_died_before_it_reached_temporal_can_start_again() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        die_while_starting(&cluster).await;

        assert!(
            cluster
                .steps("t")
                .with_request_id("order 17")
                .invoke(job("b", Plan::Pass))
                .await
                .is_ok()
        );
        assert_eq!(cluster.witness.labels(), all_steps("a"));
    }
);

scenario!(
    async fn a_run_whose_client_died_for_good_does_not_block_its_thread() {
        let cluster = Cluster::new(SHORT_LEASE).await;
        die_while_starting(&cluster).await;
        let _worker = cluster.start_worker().await;

        let output = cluster
            .steps("t")
            .queued()
            .invoke(job("b", Plan::Pass))
            .await
            .unwrap()
            .done()
            .unwrap();
        assert_eq!(output.log, [all_steps("a"), all_steps("b")].concat());
    }
);

scenario!(
    async fn an_id_that_named_one_call_does_not_swallow_the_next() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let (asking, answering) = (
            cluster.steps("t").with_request_id("1"),
            cluster.steps("t").with_request_id("2"),
        );
        let pause = asking
            .invoke(job("a", Plan::Ask))
            .await
            .unwrap()
            .paused()
            .unwrap();
        let answer = || [pause.interrupts[0].answer("yes")];

        let error = asking.resume(answer()).await.unwrap_err();
        assert!(error.to_string().contains("names another call"), "{error}");
        let outcome = answering.resume(answer()).await.unwrap();
        assert_eq!(answering.resume(answer()).await.unwrap(), outcome);
        assert!(answering.invoke(job("b", Plan::Pass)).await.is_err());
    }
);
