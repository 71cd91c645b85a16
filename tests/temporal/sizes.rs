//! What Temporal holds grows neither with a run's data nor with its steps.

use crate::cluster::*;
use crate::graphs::*;
use graph_runtime::prelude::*;

/// The number of events and of bytes in the history of each of the cluster's workflows.
async fn histories(cluster: &Cluster, count: usize) -> Vec<(u64, u64)> {
    let mut sizes = Vec::new();
    for id in cluster.workflows("Completed", count).await {
        let described = cluster
            .temporal(&["workflow", "describe", "--workflow-id", &id])
            .await;
        let number = |key| {
            described["workflowExecutionInfo"][key]
                .as_str()
                .unwrap()
                .parse()
                .unwrap()
        };
        sizes.push((number("historyLength"), number("historySizeBytes")));
    }
    sizes
}

scenario!(
    #[patience = 3]
    async fn fifty_megabytes_of_input_and_state_stay_out_of_temporal() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let (thread, text) = (cluster.steps("t"), "0123456789".repeat(5_000_000));

        let input = Job::update().name("a").text(text.clone());
        assert!(
            thread
                .pause_before(["third"])
                .invoke(input)
                .await
                .unwrap()
                .paused()
                .is_some()
        );
        let output = thread.resume([]).await.unwrap().done().unwrap();
        assert!(output.text == text && output.log == all_steps("a"));
        for (_, bytes) in histories(&cluster, 2).await {
            assert!(bytes < 5000, "{bytes}");
        }
    }
);

scenario!(
    #[patience = 3]
    async fn three_thousand_steps_take_as_many_events_as_three() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;

        let long = cluster
            .client
            .thread::<Counter>("counter", "long")
            .invoke(Job::update().count_to(3000))
            .await;
        assert_eq!(long.unwrap().done().unwrap().total, 3000);
        assert!(
            cluster
                .steps("short")
                .invoke(job("b", Plan::Pass))
                .await
                .is_ok()
        );
        let events: Vec<_> = histories(&cluster, 2)
            .await
            .into_iter()
            .map(|(events, _)| events)
            .collect();
        assert_eq!(events, [11, 11]);
    }
);
