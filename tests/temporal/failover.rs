//! Worker processes are killed, frozen and shut down.

use crate::cluster::*;
use crate::graphs::*;
use crate::process::{Process, STOPPING};
use graph_runtime::prelude::*;

scenario!(
    async fn another_worker_goes_on_from_the_last_step_of_one_that_was_killed() {
        let cluster = Cluster::new(SHORT_LEASE).await;
        let doomed = Process::start(&cluster);
        let run = cluster.steps("t").start(cluster.gated("a")).await.unwrap();
        cluster.witness.sees("a second", 1).await;
        doomed.kill().await;

        let heir = Process::start(&cluster);
        cluster.open("a");
        assert_eq!(
            run.wait().await.unwrap().done().unwrap().log,
            all_steps("a")
        );
        assert_eq!(cluster.witness.sees("a third", 1).await.process, heir.id);
        assert_eq!(cluster.witness.count("a first"), 1);
    }
);

scenario!(
    async fn a_frozen_worker_commits_nothing_when_it_wakes() {
        let cluster = Cluster::at(Address {
            slots: 1,
            ..Address::new(SHORT_LEASE).await
        })
        .await;
        let frozen = Process::start(&cluster);
        let thread = cluster.steps("t");
        let run = thread.start(cluster.gated("a")).await.unwrap();
        let stale = cluster.witness.sees("a second", 1).await.attempt;
        frozen.signal("STOP");

        let heir = Process::start(&cluster);
        cluster.open("a");
        let output = run.wait().await.unwrap().done().unwrap();
        assert!(output.log == all_steps("a") && !output.attempts[1..].contains(&stale));
        let history = thread.history().page(10).await.unwrap();
        heir.kill().await;

        // It has one slot, so it has dealt with the stale attempt by the time that it runs another.
        frozen.signal("CONT");
        assert!(
            cluster
                .steps("other")
                .invoke(job("b", Plan::Pass))
                .await
                .is_ok()
        );
        assert_eq!(thread.history().page(10).await.unwrap(), history);
        assert_eq!(run.wait().await.unwrap().done().unwrap(), output);
        assert!(
            !cluster
                .witness
                .all()
                .iter()
                .any(|seen| seen.label == "a third" && seen.attempt == stale)
        );
    }
);

scenario!(
    async fn a_worker_that_froze_before_it_claimed_the_thread_does_not_apply_the_input_again() {
        let cluster = Cluster::at(Address {
            slots: 1,
            ..Address::new(SHORT_LEASE).await
        })
        .await;
        let frozen = Process::start(&cluster);
        let thread = cluster
            .steps("t")
            .with_config([("gate", json!(cluster.gate("factory")))]);
        let run = thread.start(job("a", Plan::Pass)).await.unwrap();
        cluster.witness.sees("factory", 1).await;
        frozen.signal("STOP");

        cluster.open("factory");
        let heir = Process::start(&cluster);
        assert!(run.wait().await.is_ok());
        heir.kill().await;
        frozen.signal("CONT");
        assert!(
            cluster
                .steps("other")
                .invoke(job("b", Plan::Pass))
                .await
                .is_ok()
        );
        assert_eq!(thread.state().await.unwrap().values.log, all_steps("a"));
    }
);

scenario!(
    async fn sigterm_hands_a_run_over_between_steps_without_waiting_for_a_lease() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let leaving = Process::start(&cluster);
        let run = cluster.steps("t").start(cluster.gated("a")).await.unwrap();
        cluster.witness.sees("a second", 1).await;

        leaving.signal("TERM");
        cluster.witness.sees(STOPPING, 1).await;
        cluster.open("a");
        assert!(leaving.ended().await.success());
        assert_eq!(cluster.witness.count("a third"), 0);

        let _heir = cluster.start_worker().await;
        assert_eq!(
            run.wait().await.unwrap().done().unwrap().log,
            all_steps("a")
        );
        assert_eq!(
            all_steps("a").map(|label| cluster.witness.count(&label)),
            [1, 1, 1]
        );
    }
);

scenario!(
    async fn a_step_that_outlasts_the_grace_period_starts_over_elsewhere() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let leaving = Working::start(
            cluster
                .worker_at(&cluster.address)
                .await
                .shutdown_grace(SHORT_LEASE / 10),
        );
        let run = cluster.steps("t").start(cluster.gated("a")).await.unwrap();
        cluster.witness.sees("a second", 1).await;
        leaving.stop().await;

        let _heir = cluster.start_worker().await;
        cluster.open("a");
        assert_eq!(
            run.wait().await.unwrap().done().unwrap().log,
            all_steps("a")
        );
        assert_eq!(
            cluster.witness.labels(),
            ["a first", "a second", "a second", "a third"]
        );
    }
);

scenario!(
    #[patience = 2]
    async fn a_run_that_keeps_killing_its_workers_is_given_up_and_its_neighbour_is_not() {
        let cluster = Cluster::new(SHORT_LEASE).await;
        let supervisor = async {
            loop {
                Process::start(&cluster).ended().await;
            }
        };
        let runs = async {
            let neighbour = cluster
                .steps("neighbour")
                .start(cluster.gated("n"))
                .await
                .unwrap();
            cluster.witness.sees("n second", 1).await;
            let poison = cluster
                .steps("t")
                .start(job("a", Plan::KillWorker))
                .await
                .unwrap();
            // Runs that are under suspicion take turns, so the neighbour must be able to finish.
            cluster.witness.sees("a second", 4).await;
            cluster.open("n");
            (poison.wait().await.unwrap_err(), neighbour.wait().await)
        };
        let (error, neighbour) = tokio::select! {
            results = runs => results,
            () = supervisor => unreachable!(),
        };
        assert!(
            matches!(error, RunError::WorkersLost { attempts: 5, .. }),
            "{error}"
        );
        assert!(neighbour.is_ok());
        assert_eq!(cluster.steps("t").state().await.unwrap().next, ["second"]);
    }
);
