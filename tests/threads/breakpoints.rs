use crate::nodes::*;

on_every_backend!(
    a_graph_stops_before_and_after_its_marked_nodes,
    a_breakpoint_in_a_loop_stops_every_time,
    subgraphs_stop_at_their_breakpoints,
    one_run_can_have_breakpoints_of_its_own,
    no_crash_skips_a_breakpoint,
    a_siblings_failure_does_not_skip_a_breakpoint,
);

graph! { Marked<Trace, Calls> {
    #[pause_before]
    node a = counted;
    #[pause_after]
    node b = counted;
    #[pause_before]
    #[pause_after]
    node c = counted;
    START -> a -> b -> c -> END;
} }

async fn a_graph_stops_before_and_after_its_marked_nodes(db: Database) {
    let graph = Marked::new(Calls::default());
    let pause = paused(db.thread(&graph).await.invoke(Trace::update()).await);
    assert_eq!(
        (pause.next.concat(), pause.interrupts, graph.deps().all()),
        ("a".into(), vec![], vec![])
    );
    assert_eq!(paused(db.thread(&graph).await.resume([]).await).next, ["c"]);
    assert_eq!(
        paused(db.thread(&graph).await.resume([]).await).next,
        [""; 0]
    );
    let thread = db.thread(&graph).await;
    assert_eq!(status(&thread).await, Status::Paused);
    assert_eq!(done(thread.resume([]).await).log, ["a", "b", "c"]);
    assert_fails!(thread.resume([]).await, RunError::Finished { .. });
    assert_eq!(
        (status(&thread).await, graph.deps().all().len()),
        (Status::Done, 3)
    );
}

async fn a_breakpoint_in_a_loop_stops_every_time(db: Database) {
    graph! { Loop<Trace, Calls> {
        #[pause_before]
        node ask;
        START -> ask;
        ask -> match |state| state.log.len() < 2 { true => ask, false => END };
    } }
    let thread = db.thread(&Loop::new(Calls::default())).await;
    let mut outcome = thread.invoke(Trace::update()).await.unwrap();
    let mut stops = Vec::new();
    while let Outcome::Paused(pause) = outcome {
        stops.push(pause.interrupts.len());
        thread.update_state(Trace::update().total(1)).await.unwrap();
        outcome = thread.resume(yes(&pause)).await.unwrap();
    }
    assert_eq!(stops, [0, 1, 0, 1]);
}

async fn subgraphs_stop_at_their_breakpoints(db: Database) {
    graph! { Outer<Trace, Calls> {
        node marked = graph Marked, beside = counted;
        START -> [marked, beside] -> END;
    } }
    let graph = Outer::new(Calls::default());
    assert_eq!(
        paused(db.thread(&graph).await.invoke(Trace::update()).await).next,
        ["marked"]
    );
    for so_far in ["beside a b", "beside a b c"] {
        paused(db.thread(&graph).await.resume([]).await);
        assert_eq!(graph.deps().all().join(" "), so_far);
    }
    assert_eq!(
        done(db.thread(&graph).await.resume([]).await).log,
        ["beside", "a", "b", "c"]
    );
}

async fn one_run_can_have_breakpoints_of_its_own(db: Database) {
    graph! { Outer<Trace, Calls> {
        node first = counted, line = graph Line;
        START -> first -> line -> END;
    } }
    let graph = Outer::new(Calls::default());
    let (thread, ran) = (db.thread(&graph).await, || graph.deps().all().join(" "));
    for misspelt in ["frist", "line/z", "first/a", ""] {
        let run = thread.pause_before([misspelt]).invoke(Trace::update());
        assert_fails!(run.await, RunError::UnknownNode { node, .. } if node == misspelt);
    }
    paused(thread.pause_after(["first"]).invoke(Trace::update()).await);
    assert_eq!(ran(), "first");
    paused(thread.pause_after(["line/a"]).resume([]).await);
    assert_eq!(ran(), "first a");
    paused(thread.pause_before(["line/c"]).resume([]).await);
    assert_eq!(ran(), "first a b");
    done(thread.resume([]).await);
    assert_fails!(thread.resume([]).await, RunError::Finished { .. });

    paused(thread.pause_after(["first"]).invoke(Trace::update()).await);
    assert_eq!(done(thread.resume([]).await).log.len(), 8);
    assert_fails!(thread.resume([]).await, RunError::Finished { .. });
}

graph! { Guarded<Trace, Calls> {
    node prepare = counted;
    #[pause_before]
    node launch = counted;
    START -> prepare -> launch -> END;
} }

async fn no_crash_skips_a_breakpoint(db: Database) {
    async fn slow(state: &Trace, cx: &Context<Calls>) -> Update![Trace: log] {
        tokio::time::sleep(std::time::Duration::from_millis(30)).await;
        counted(state, cx)
    }
    graph! { Either<Trace, Calls> {
        node guarded = graph Guarded, slow, prepare = counted;
        #[pause_before]
        node launch = counted;
        START -> match |state| state.total { 0 => [guarded, slow], _ => prepare };
        prepare -> launch -> END;
        guarded -> END;
        slow -> END;
    } }
    let handle = db.open().await;
    for way in [0, 1] {
        for commits in 1.. {
            let (graph, id) = (Either::new(Calls::default()), format!("{way} {commits}"));
            let dying = handle.afresh().crashing_after(commits).thread(&graph, &id);
            if dying.invoke(Trace::update().total(way)).await.is_ok() {
                break;
            }
            paused(handle.thread(&graph, &id).resume([]).await);
            assert_eq!(graph.deps().count("launch"), 0, "{id}");
        }
    }

    let graph = Line::new(Calls::default());
    let dying = handle.afresh().crashing_after(2).thread(&graph, THREAD);
    assert_fails!(
        dying.pause_after(["a"]).invoke(Trace::update()).await,
        RunError::Storage(_)
    );
    assert_eq!(
        paused(handle.thread(&graph, THREAD).resume([]).await).next,
        ["b"]
    );
}

async fn a_siblings_failure_does_not_skip_a_breakpoint(db: Database) {
    graph! { Outer<Trace, Calls> { node guarded = graph Guarded, flaky; START -> [guarded, flaky] -> END; } }
    let thread = db.thread(&Outer::new(Calls::default())).await;
    assert_fails!(thread.invoke(Trace::update()).await, RunError::Node { .. });
    assert_eq!(paused(thread.resume([]).await).next, ["guarded"]);
    assert_eq!(
        done(thread.resume([]).await).log,
        ["flaky", "prepare", "launch"]
    );
}
