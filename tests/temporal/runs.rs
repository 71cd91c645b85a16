//! A remote thread gives what a local one gives.

use crate::cluster::*;
use crate::graphs::*;
use graph_runtime::prelude::*;

scenario!(
    async fn a_run_returns_its_output_and_leaves_an_ordinary_thread() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let thread = cluster.steps("t");

        let output = thread
            .invoke(job("a", Plan::Pass))
            .await
            .unwrap()
            .done()
            .unwrap();
        assert_eq!(output.log, all_steps("a"));
        assert_eq!(cluster.witness.labels(), all_steps("a"));
        assert_eq!(thread.state().await.unwrap().values, output);
        assert_eq!(thread.history().page(10).await.unwrap().len(), 4);

        let local = Steps::new(Deps::silent())
            .with_checkpointer(cluster.address.database().await)
            .thread("t");
        let output = local
            .invoke(job("b", Plan::Pass))
            .await
            .unwrap()
            .done()
            .unwrap();
        assert_eq!(output.log, [all_steps("a"), all_steps("b")].concat());
    }
);

scenario!(
    async fn a_paused_thread_holds_no_worker_and_any_other_resumes_it() {
        let cluster = Cluster::at(Address {
            slots: 1,
            ..Address::new(ENDLESS_LEASE).await
        })
        .await;
        let worker = cluster.start_worker().await;
        let thread = cluster.steps("t");

        let pause = thread
            .invoke(job("a", Plan::Ask))
            .await
            .unwrap()
            .paused()
            .unwrap();
        let state = thread.state().await.unwrap();
        assert_eq!(
            (pause.id, &pause.next, &pause.interrupts),
            (state.id, &state.next, &state.interrupts)
        );
        assert_eq!(pause.interrupts[0].question, "Which?");
        assert!(
            cluster
                .steps("other")
                .invoke(job("b", Plan::Pass))
                .await
                .unwrap()
                .done()
                .is_some()
        );
        cluster.workflows("Completed", 2).await;
        worker.stop().await;

        let _worker = cluster.start_worker().await;
        let output = thread
            .resume([pause.interrupts[0].answer("this one")])
            .await
            .unwrap()
            .done()
            .unwrap();
        assert_eq!(
            (output.log, &*output.text),
            (all_steps("a").into(), "this one")
        );
    }
);

scenario!(
    async fn a_handle_gives_its_own_runs_outcome_after_the_thread_has_moved_on() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let thread = cluster.steps("t");

        let asking = thread.start(job("a", Plan::Ask)).await.unwrap();
        let paused = asking.wait().await.unwrap();
        let answer = paused.clone().paused().unwrap().interrupts[0].answer("yes");
        let answering = thread.start_resume([answer]).await.unwrap();
        let done = answering.wait().await.unwrap();
        assert!(thread.invoke(job("b", Plan::Pass)).await.is_ok());

        let elsewhere = cluster
            .address
            .connect()
            .await
            .thread::<Steps>("steps", "t");
        assert_eq!(elsewhere.run(asking.id()).wait().await.unwrap(), paused);
        assert_eq!(elsewhere.run(answering.id()).wait().await.unwrap(), done);
        let error = elsewhere.run("nothing").wait().await.unwrap_err();
        assert_eq!(error.to_string(), "thread `t` has no run `nothing`");
    }
);

scenario!(
    async fn breakpoints_and_forks_reach_the_worker() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let thread = cluster.steps("t");

        let pause = thread
            .pause_before(["third"])
            .invoke(job("a", Plan::Pass))
            .await
            .unwrap()
            .paused()
            .unwrap();
        assert_eq!(pause.next, ["third"]);
        assert_eq!(
            thread.resume([]).await.unwrap().done().unwrap().log,
            all_steps("a")
        );
        assert_eq!(
            thread
                .at(pause.id)
                .resume([])
                .await
                .unwrap()
                .done()
                .unwrap()
                .log,
            all_steps("a")
        );
        assert_eq!(
            cluster.witness.labels(),
            ["a first", "a second", "a third", "a third"]
        );
    }
);

scenario!(
    async fn the_factory_sees_the_identity_and_the_config() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let thread = cluster
            .steps("t")
            .with_identity("ada")
            .with_config([("tone", "dry")]);

        let output = thread
            .invoke(job("a", Plan::NameCaller))
            .await
            .unwrap()
            .done()
            .unwrap();
        assert_eq!(output.text, r#"Some("ada") {"tone":"dry"}"#);
        assert_eq!(thread.state().await.unwrap().values, output);
        let others = cluster.steps("t").with_identity("bob").state().await;
        assert!(matches!(others, Err(RunError::ThreadNotFound { .. })));
    }
);

scenario!(
    async fn a_question_is_read_and_given_up_and_its_thread_deleted() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let thread = cluster.steps("t").with_identity("a b");
        assert!(
            thread.values().await.unwrap().log.is_empty() && thread.info().await.unwrap().is_none()
        );

        let pause = thread
            .invoke(job("a", Plan::Ask))
            .await
            .unwrap()
            .paused()
            .unwrap();
        assert_eq!(thread.interrupts().await.unwrap(), pause.interrupts);
        assert_eq!(thread.info().await.unwrap().unwrap().id, thread.stored_id());
        thread.abandon().await.unwrap();
        assert!(thread.interrupts().await.unwrap().is_empty());

        let run = thread.start(cluster.gated("b")).await.unwrap();
        assert!(thread.delete().await.unwrap());
        assert!(run.wait().await.is_err() && thread.info().await.unwrap().is_none());
        assert!(!thread.delete().await.unwrap());
    }
);

scenario!(
    async fn a_misspelt_graph_does_not_take_the_thread() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let astray = cluster
            .client
            .thread::<Steps>("stpes", "t")
            .start(job("a", Plan::Pass))
            .await
            .unwrap();
        assert!(astray.cancel().await.unwrap());
        assert!(
            cluster
                .steps("t")
                .invoke(job("b", Plan::Pass))
                .await
                .is_ok()
        );
    }
);
