//! A busy thread refuses or queues, and waiting takes no slot.

use crate::cluster::*;
use crate::graphs::*;
use graph_runtime::prelude::*;

scenario!(
    async fn queued_runs_hold_no_slot_and_run_in_order() {
        let cluster = Cluster::at(Address {
            slots: 2,
            ..Address::new(ENDLESS_LEASE).await
        })
        .await;
        let _worker = cluster.start_worker().await;
        let thread = cluster.steps("t");
        let mut last = thread.start(cluster.gated("a")).await.unwrap();
        cluster.witness.sees("a second", 1).await;

        assert!(matches!(
            thread.invoke(job("refused", Plan::Pass)).await,
            Err(RunError::Busy { .. })
        ));
        for name in ["b", "c", "d"] {
            last = thread.queued().start(job(name, Plan::Pass)).await.unwrap();
        }
        assert!(
            cluster
                .steps("other")
                .invoke(job("e", Plan::Pass))
                .await
                .is_ok()
        );

        cluster.open("a");
        assert_eq!(
            last.wait().await.unwrap().done().unwrap().log,
            ["a", "b", "c", "d"].map(all_steps).concat()
        );
        cluster.workflows("Completed", 5).await;
    }
);

scenario!(
    async fn a_local_call_keeps_the_thread_busy_too() {
        let cluster = Cluster::at(Address {
            slots: 1,
            ..Address::new(SHORT_LEASE).await
        })
        .await;
        let _worker = cluster.start_worker().await;
        let database = cluster.address.database().await.with_lease(ENDLESS_LEASE);
        let local = tokio::spawn(
            Steps::new(Deps::silent())
                .with_checkpointer(database)
                .thread("t")
                .invoke(cluster.gated("a")),
        );
        let thread = cluster.steps("t");
        eventually("the local run", async || thread.state().await.ok()).await;

        assert!(matches!(
            thread.invoke(job("refused", Plan::Pass)).await,
            Err(RunError::Busy { .. })
        ));
        let queued = thread.queued().start(job("b", Plan::Pass)).await.unwrap();
        assert!(
            cluster
                .steps("other")
                .invoke(job("c", Plan::Pass))
                .await
                .is_ok()
        );

        cluster.open("a");
        assert!(local.await.unwrap().is_ok());
        assert_eq!(
            queued.wait().await.unwrap().done().unwrap().log,
            ["a", "b"].map(all_steps).concat()
        );
    }
);

scenario!(
    async fn a_worker_runs_no_more_than_its_slots() {
        let cluster = Cluster::at(Address {
            slots: 2,
            ..Address::new(ENDLESS_LEASE).await
        })
        .await;
        let _worker = cluster.start_worker().await;
        for name in ["a", "b"] {
            cluster
                .steps(name)
                .start(cluster.gated(name))
                .await
                .unwrap();
            cluster.witness.sees(&format!("{name} second"), 1).await;
        }
        let third = cluster
            .steps("c")
            .start(job("c", Plan::Pass))
            .await
            .unwrap();
        cluster.workflows("Running", 3).await;

        cluster.open("a");
        assert!(third.wait().await.is_ok());
        assert_eq!(
            cluster.witness.labels()[4..],
            ["a third", "c first", "c second", "c third"]
        );
    }
);
