//! A cancel stops a run wherever it is.

use crate::cluster::*;
use crate::graphs::*;
use crate::process::Process;
use graph_runtime::prelude::*;
use graph_runtime::temporal::RemoteRun;

async fn assert_cancelled(run: &RemoteRun<Steps>) {
    let result = run.wait().await;
    assert!(
        matches!(result, Err(RunError::Cancelled { .. })),
        "{result:?}"
    );
}

scenario!(
    async fn a_cancel_stops_a_node_and_leaves_the_thread_ready_to_resume() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let thread = cluster.steps("t");
        let run = thread.start(cluster.gated("a")).await.unwrap();
        cluster.witness.sees("a second", 1).await;

        assert!(run.cancel().await.unwrap());
        assert_cancelled(&run).await;
        assert!(!run.cancel().await.unwrap());
        cluster.open("a");
        assert_eq!(
            thread.resume([]).await.unwrap().done().unwrap().log,
            all_steps("a")
        );
        assert_eq!(
            cluster.witness.labels(),
            ["a first", "a second", "a second", "a third"]
        );
    }
);

scenario!(
    async fn a_queued_run_is_cancelled_without_a_worker_and_the_others_keep_their_turns() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let thread = cluster.steps("t").queued();
        let mut runs = Vec::new();
        for name in ["a", "b", "c", "d"] {
            runs.push(thread.start(cluster.gated(name)).await.unwrap());
        }
        assert!(runs[0].cancel().await.unwrap());
        assert_cancelled(&runs[0]).await;

        let _worker = cluster.start_worker().await;
        cluster.witness.sees("b second", 1).await;
        assert!(runs[2].cancel().await.unwrap());
        cluster.workflows("Completed", 2).await;
        cluster.open("b");
        cluster.open("d");
        assert_eq!(
            runs[3].wait().await.unwrap().done().unwrap().log,
            ["b", "d"].map(all_steps).concat()
        );
    }
);

scenario!(
    async fn a_run_whose_only_worker_died_is_cancelled_all_the_same() {
        let cluster = Cluster::new(SHORT_LEASE).await;
        let worker = Process::start(&cluster);
        let run = cluster.steps("t").start(cluster.gated("a")).await.unwrap();
        cluster.witness.sees("a second", 1).await;
        worker.kill().await;

        assert!(run.cancel().await.unwrap());
        assert_cancelled(&run).await;
        let _worker = cluster.start_worker().await;
        cluster.workflows("Completed", 1).await;
        assert_eq!(cluster.witness.count("a third"), 0);
    }
);

scenario!(
    async fn cancelling_or_terminating_the_workflow_in_temporal_cancels_the_run() {
        for (command, lease) in [("cancel", ENDLESS_LEASE), ("terminate", SHORT_LEASE)] {
            let cluster = Cluster::new(lease).await;
            let _worker = cluster.start_worker().await;
            let run = cluster.steps("t").start(cluster.gated("a")).await.unwrap();
            cluster.witness.sees("a second", 1).await;

            let workflow = cluster.workflows("Running", 1).await.remove(0);
            cluster
                .temporal(&["workflow", command, "--workflow-id", &workflow])
                .await;
            assert_cancelled(&run).await;
            assert!(
                cluster
                    .steps("t")
                    .invoke(job("b", Plan::Pass))
                    .await
                    .is_ok()
            );
        }
    }
);
