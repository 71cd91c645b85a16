//! Temporal or Postgres goes away for a while.

use crate::cluster::*;
use crate::dev_server::DevServer;
use crate::graphs::*;
use crate::proxy::Proxy;

scenario!(
    async fn a_restart_of_temporal_neither_fails_a_run_nor_repeats_a_node() {
        let mut temporal = DevServer::new().await;
        let cluster = Cluster::at(Address {
            temporal: temporal.address.clone(),
            ..Address::new(SHORT_LEASE).await
        })
        .await;
        // Only Temporal is to lose patience with this worker.
        let worker = cluster
            .worker_at(&Address {
                lease: SHORT_LEASE * 5,
                ..cluster.address.clone()
            })
            .await;
        let _worker = Working::start(worker);
        let ends_during = cluster.steps("a").start(cluster.gated("a")).await.unwrap();
        let ends_after = cluster.steps("b").start(cluster.gated("b")).await.unwrap();
        cluster.witness.sees("a second", 1).await;
        cluster.witness.sees("b second", 1).await;

        temporal.kill().await;
        cluster.open("a");
        assert!(ends_during.wait().await.is_ok());
        let starts_during = cluster
            .steps("c")
            .start(job("c", Plan::Pass))
            .await
            .unwrap();
        tokio::time::sleep(SHORT_LEASE).await;
        temporal.start().await;

        assert!(starts_during.wait().await.is_ok());
        cluster.workflows("Completed", 2).await;
        cluster.open("b");
        assert!(ends_after.wait().await.is_ok());
        cluster.workflows("Completed", 3).await;
        let mut labels = cluster.witness.labels();
        labels.sort();
        assert_eq!(labels, ["a", "b", "c"].map(all_steps).concat());
    }
);

scenario!(
    async fn a_database_that_is_out_of_reach_delays_a_run_and_does_not_fail_it() {
        let direct = Address::new(SHORT_LEASE).await;
        let proxy = Proxy::start(&direct.postgres).await;
        let cluster = Cluster::at(Address {
            postgres: proxy.url.clone(),
            ..direct
        })
        .await;
        let _worker = cluster.start_worker().await;
        let run = cluster.steps("t").start(cluster.gated("a")).await.unwrap();
        cluster.witness.sees("a second", 1).await;

        let outage = async {
            proxy.set_up(false);
            cluster.open("a");
            tokio::time::sleep(SHORT_LEASE * 2).await;
            proxy.set_up(true);
        };
        let (outcome, ()) = tokio::join!(run.wait(), outage);
        assert_eq!(outcome.unwrap().done().unwrap().log, all_steps("a"));
        assert_eq!(cluster.witness.count("a first"), 1);
    }
);
