use crate::database::{Child, tell};
use crate::nodes::*;
use graph_runtime::checkpoint::StorageError;
use std::time::Duration;

on_every_backend!(
    a_running_thread_refuses_all_other_writers,
    queued_runs_lose_no_turn,
    a_node_that_blocks_for_many_leases_keeps_its_claim,
    a_frozen_owner_loses_its_thread_and_stores_nothing,
);
on_disk!(
    a_dead_owners_thread_frees_itself,
    of_two_processes_one_runs_and_one_approves
);

async fn a_running_thread_refuses_all_other_writers(db: Database) {
    let graph = Gated::new(Calls::default());
    let run = tokio::spawn(db.thread(&graph).await.invoke(Trace::update()));
    happened(graph.deps(), "gated").await;
    let rival = db.thread(&graph).await;
    assert_fails!(rival.invoke(Trace::update()).await, RunError::Busy { .. });
    assert_fails!(rival.resume([]).await, RunError::Busy { .. });
    assert_fails!(
        rival.update_state(Trace::update()).await,
        RunError::Busy { .. }
    );
    assert_fails!(rival.abandon().await, RunError::Busy { .. });
    assert_fails!(rival.prune(1).await, RunError::Busy { .. });
    assert_fails!(rival.delete().await, RunError::Busy { .. });
    assert_eq!(rival.state().await.unwrap().next, ["gated"]);
    graph.deps().record("go");
    assert_eq!(done(run.await.unwrap()).log, ["first", "gated", "last"]);
}

async fn queued_runs_lose_no_turn(db: Database) {
    let graph = Line::new(Calls::default());
    let handles = [
        db.thread(&graph).await.queued(),
        db.thread(&graph).await.queued(),
    ];
    let runs = (0..12)
        .map(|turn| tokio::spawn(handles[turn % 2].invoke(Trace::update().total(1 << turn))));
    for run in runs.collect::<Vec<_>>() {
        done(run.await.unwrap());
    }
    let state = db.thread(&graph).await.state().await.unwrap().values;
    assert_eq!(
        (state.total, state.log.concat()),
        ((1 << 12) - 1, "abc".repeat(12))
    );
}

async fn a_node_that_blocks_for_many_leases_keeps_its_claim(db: Database) {
    fn block(state: &Trace, cx: &Context<Calls>) -> Update![Trace: log] {
        let update = counted(state, cx);
        while cx.count("go") == 0 {
            std::thread::sleep(Duration::from_millis(5));
        }
        update
    }
    graph! { Block<Trace, Calls> { node block; START -> block -> END; } }
    let (db, graph) = (db.with_lease_ms(1000), Block::new(Calls::default()));
    let (rival, own_db, own_graph) = (db.thread(&graph).await, db.clone(), graph.clone());
    let owner = std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        runtime.block_on(async {
            own_db
                .thread(&own_graph)
                .await
                .invoke(Trace::update())
                .await
        })
    });
    happened(graph.deps(), "block").await;
    tokio::time::sleep(Duration::from_millis(3000)).await;
    let taken = rival.abandon().await;
    graph.deps().record("go");
    assert_fails!(taken, RunError::Busy { .. });
    assert_eq!(done(owner.join().unwrap()).log, ["block"]);
}

async fn a_frozen_owner_loses_its_thread_and_stores_nothing(db: Database) {
    let (stuck, free) = (Gated::new(Calls::default()), Gated::new(Calls::default()));
    let frozen = db
        .clone()
        .with_lease_ms(200)
        .open()
        .await
        .frozen()
        .thread(&stuck, THREAD);
    let run = tokio::spawn(frozen.invoke(Trace::update()));
    happened(stuck.deps(), "gated").await;
    free.deps().record("go");
    assert_eq!(
        done(db.thread(&free).await.queued().resume([]).await).log,
        ["first", "gated", "last"]
    );

    let before = db.contents().await;
    stuck.deps().record("go");
    assert_fails!(
        run.await.unwrap(),
        RunError::Storage(StorageError::ClaimLost)
    );
    assert_eq!(
        (db.contents().await, stuck.deps().count("last")),
        (before, 0)
    );
}

async fn a_dead_owners_thread_frees_itself(db: Database) {
    async fn first(state: &Trace, cx: &Context<Calls>) -> Update![Trace: log] {
        if cx.count("go") == 0 {
            tell("started");
        }
        gated(state, cx).await
    }
    graph! { First<Trace, Calls> { node first; START -> first -> END; } }
    let graph = First::new(Calls::default());
    let thread = db.clone().with_lease_ms(300).thread(&graph).await;
    if db.role().is_some() {
        return drop(thread.invoke(Trace::update().note("hello")).await);
    }
    let mut owner = db.spawn("owner");
    assert_eq!(owner.hear().await.unwrap(), "started");
    owner.process.kill().await.unwrap();
    eventually(async || status(&thread).await == Status::Stopped).await;
    graph.deps().record("go");
    assert_eq!(done(thread.resume([]).await).note, "hello");
}

/// Each child waits for its input to close, makes one call, and reports its result and the nodes that it ran.
async fn of_two_processes_one_runs_and_one_approves(db: Database) {
    let graph = Approval::new(Calls::default());
    let thread = db.thread(&graph).await;
    if let Some(question) = db.role() {
        tell("ready");
        std::io::stdin().lines().for_each(drop);
        let result = match &*question {
            "start" => thread.invoke(Trace::update().total(1)).await,
            id => thread.resume([Answer::new(id, "yes")]).await,
        };
        let verdict = match result {
            Ok(_) => "ran",
            Err(
                RunError::Busy { .. }
                | RunError::QuestionOpen { .. }
                | RunError::AlreadyAnswered { .. },
            ) => "refused",
            Err(error) => panic!("{error}"),
        };
        return tell(&format!("{verdict} {:?}", graph.deps().all()));
    }
    let race = async |role: &str| {
        let mut rivals = [db.spawn(role), db.spawn(role)];
        futures::future::join_all(rivals.iter_mut().map(Child::hear)).await;
        rivals
            .iter_mut()
            .for_each(|rival| rival.process.stdin = None);
        let mut reports = futures::future::join_all(rivals.iter_mut().map(Child::hear)).await;
        reports.sort();
        reports.into_iter().map(Option::unwrap).collect::<Vec<_>>()
    };
    for turn in 1..=3 {
        assert_eq!(
            race("start").await,
            [r#"ran ["draft", "ask"]"#, "refused []"]
        );
        let question = thread.state().await.unwrap().interrupts.remove(0).id;
        assert_eq!(
            race(&question).await,
            [r#"ran ["ask", "send_it"]"#, "refused []"]
        );
        assert_eq!(thread.state().await.unwrap().values.total, turn);
    }
}
