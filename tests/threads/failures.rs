use crate::nodes::*;
use std::time::Duration;

on_every_backend!(
    only_the_failed_node_runs_again,
    a_failed_router_does_not_run_its_node_again,
    a_failed_router_keeps_just_what_its_node_wrote,
    a_question_beside_a_failure_can_be_answered,
    every_finished_task_of_a_wide_step_is_stored_while_one_still_runs,
    a_run_at_the_step_limit_can_go_on,
    arrivals_never_cross_runs,
    a_handler_gets_its_error_after_a_restart,
    new_input_gives_up_a_failed_step,
    the_input_is_stored_before_the_first_node_starts,
    saving_on_exit_stores_nothing_until_the_run_stops,
    a_task_that_outlasts_a_timeout_leaves_nothing_in_the_next_step,
);

async fn only_the_failed_node_runs_again(db: Database) {
    async fn pay(state: &Trace, cx: &Context<Calls>) -> Update![Trace: log] {
        happened(cx, "flaky").await;
        tokio::time::sleep(Duration::from_millis(10)).await;
        counted(state, cx)
    }
    graph! { Both<Trace, Calls> { node pay, flaky; START -> [pay, flaky] -> END; } }
    let graph = Both::new(Calls::default());
    let run = db.thread(&graph).await.invoke(Trace::update());
    assert_fails!(run.await, RunError::Node { task, .. } if task.node == "flaky");
    let thread = db.thread(&graph).await;
    let state = thread.state().await.unwrap();
    assert_eq!(
        (state.values.log.len(), state.next.concat()),
        (0, "flaky".into())
    );
    assert_eq!(status(&thread).await, Status::Failed);
    assert_eq!(done(thread.resume([]).await).log, ["flaky", "pay"]);
    assert_eq!(graph.deps().all(), ["flaky", "pay", "flaky"]);
}

async fn a_failed_router_does_not_run_its_node_again(db: Database) {
    fn unsure(state: &Trace, cx: &Context<Calls>) -> Result<usize> {
        if cx.record("route") == 1 {
            Err("not yet".into())
        } else {
            Ok(state.log.len())
        }
    }
    graph! { Routed<Trace, Calls> {
        node line = graph Line, last = counted;
        START -> line;
        line -> match unsure { 3 => last, _ => END };
        last -> END;
    } }
    let graph = Routed::new(Calls::default());
    assert_fails!(
        db.thread(&graph).await.invoke(Trace::update()).await,
        RunError::Router { .. }
    );
    assert_eq!(
        done(db.thread(&graph).await.resume([]).await).log,
        ["a", "b", "c", "last"]
    );
    assert_eq!(
        graph.deps().all(),
        ["a", "b", "c", "route", "route", "last"]
    );
}

async fn a_failed_router_keeps_just_what_its_node_wrote(db: Database) {
    fn write(state: &Trace, cx: &Context<Calls>) -> Update![Trace: log, total, note] {
        cx.record("write");
        let update: Update![Trace: log, total, note] =
            Trace::update().log(["b", "c"]).total(1).note("new");
        if state.note == "twice" {
            update.log(["d"]).note("newer")
        } else {
            update
        }
    }
    fn unsure(_: &Trace, cx: &Context<Calls>) -> Result<bool> {
        if cx.record("route") == 1 {
            Err("not yet".into())
        } else {
            Ok(true)
        }
    }
    graph! { Routed<Trace, Calls> { node write; START -> write -> match unsure { true => END, false => write }; } }
    let handle = db.open().await;
    for (way, log, note) in [("once", "abc", "new"), ("twice", "abcd", "newer")] {
        let graph = Routed::new(Calls::default());
        let run = handle
            .thread(&graph, way)
            .invoke(Trace::update().log(["a"]).total(10).note(way));
        assert_fails!(run.await, RunError::Router { .. });
        let state = done(handle.afresh().thread(&graph, way).resume([]).await);
        assert_eq!(
            (&*state.log.concat(), state.total, &*state.note),
            (log, 11, note)
        );
        assert_eq!(graph.deps().all(), ["write", "route", "route"]);
    }
}

async fn every_finished_task_of_a_wide_step_is_stored_while_one_still_runs(db: Database) {
    async fn work(item: i64, cx: &Context<Calls>) -> Update![Trace: total] {
        if item == 0 {
            happened(cx, "go").await;
        }
        Trace::update().total(1)
    }
    graph! { Spread<Trace, Calls> { node work; START -> send(|_| 0..500) -> work -> END; } }
    let graph = Spread::new(Calls::default());
    let (thread, reader) = (db.thread(&graph).await, db.thread(&graph).await);
    let run = tokio::spawn(thread.invoke(Trace::update()));
    eventually(async || {
        reader
            .state()
            .await
            .is_ok_and(|state| state.next == ["work"])
    })
    .await;
    graph.deps().record("go");
    assert_eq!(done(run.await.unwrap()).total, 500);
}

async fn a_question_beside_a_failure_can_be_answered(db: Database) {
    graph! { Both<Trace, Calls> { node ask, flaky; START -> [ask, flaky] -> END; } }
    let thread = db.thread(&Both::new(Calls::default())).await;
    assert_fails!(thread.invoke(Trace::update()).await, RunError::Node { .. });
    let asked = thread.state().await.unwrap().interrupts.remove(0);
    assert_eq!(
        done(thread.resume([asked.answer("yes")]).await).log,
        ["ask=yes", "flaky"]
    );
}

async fn a_run_at_the_step_limit_can_go_on(db: Database) {
    graph! { Outer<Trace, Calls> {
        node x = counted, y = counted, line = graph Line;
        START -> x -> y -> line -> END;
    } }
    let graph = Outer::new(Calls::default()).with_step_limit(2);
    let thread = db.thread(&graph).await;
    assert_fails!(thread.invoke(Trace::update()).await, RunError::StepLimit { path, .. } if path.is_empty());
    assert_eq!(
        (status(&thread).await, thread.state().await.unwrap().step),
        (Status::Stopped, 2)
    );
    assert_fails!(thread.resume([]).await, RunError::StepLimit { path, .. } if path.names() == ["line"]);
    assert_eq!(
        done(db.thread(&graph).await.resume([]).await).log.concat(),
        "xyabc"
    );
    assert_eq!(graph.deps().all().concat(), "xyabc");
}

async fn arrivals_never_cross_runs(db: Database) {
    graph! { Joined<Trace, Calls> {
        node a = counted, b = counted, j = counted;
        START -> match each items { 0 => a, _ => b };
        [a, b] -> j -> END;
    } }
    let graph = Joined::new(Calls::default());
    for (item, absent) in [(0, "b"), (1, "a")] {
        let run = db
            .thread(&graph)
            .await
            .invoke(Trace::update().items(vec![item]));
        assert_fails!(run.await, RunError::UnfilledJoin { missing, .. } if *missing == [absent]);
    }
    assert_fails!(
        db.thread(&graph).await.resume([]).await,
        RunError::UnfilledJoin { .. }
    );
    assert_eq!(graph.deps().all(), ["a", "b"]);
}

async fn a_handler_gets_its_error_after_a_restart(db: Database) {
    fn recover(error: &Error) -> Update![Trace: log] {
        Trace::update().log([format!("{}: {error}", error.failed_node().unwrap())])
    }
    graph! { Handled<Trace, Calls> {
        #[on_error(recover)]
        node flaky;
        #[pause_before]
        node recover;
        node ask;
        START -> [flaky, ask];
        flaky -> END; ask -> END; recover -> END;
    } }
    let graph = Handled::new(Calls::default());
    let pause = paused(db.thread(&graph).await.invoke(Trace::update()).await);
    assert_eq!(
        paused(db.thread(&graph).await.resume(yes(&pause)).await).next,
        ["recover"]
    );
    assert_eq!(
        done(db.thread(&graph).await.resume([]).await).log,
        ["ask=yes", "flaky: not yet"]
    );
}

async fn new_input_gives_up_a_failed_step(db: Database) {
    graph! { Inner<Trace, Calls> { node early = counted, flaky; START -> early -> flaky -> END; } }
    graph! { Outer<Trace, Calls> { node inner = graph Inner, beside = counted; START -> [inner, beside] -> END; } }
    let thread = db.thread(&Outer::new(Calls::default())).await;
    assert_fails!(thread.invoke(Trace::update()).await, RunError::Node { .. });
    let state = done(thread.invoke(Trace::update().log(["again"])).await);
    assert_eq!(state.log, ["early", "again", "beside", "early", "flaky"]);
}

async fn the_input_is_stored_before_the_first_node_starts(db: Database) {
    let graph = Line::new(Calls::default());
    let dying = async |commits| {
        db.open()
            .await
            .crashing_after(commits)
            .thread(&graph, THREAD)
    };
    assert_fails!(
        dying(0).await.invoke(Trace::update().note("hello")).await,
        RunError::Storage(_)
    );
    assert_eq!(graph.deps().all(), [""; 0]);
    assert_fails!(
        dying(1).await.invoke(Trace::update().note("hello")).await,
        RunError::Storage(_)
    );
    assert_eq!(graph.deps().all(), ["a"]);
    let thread = db.thread(&graph).await;
    assert_eq!(status(&thread).await, Status::Stopped);
    assert_eq!(done(thread.resume([]).await).note, "hello");
}

async fn saving_on_exit_stores_nothing_until_the_run_stops(db: Database) {
    let graph = Approval::new(Calls::default());
    let one_commit = async || {
        db.open()
            .await
            .crashing_after(1)
            .thread(&graph, THREAD)
            .saving_on_exit()
    };
    let pause = paused(one_commit().await.invoke(Trace::update()).await);
    assert_eq!(
        db.thread(&graph).await.state().await.unwrap().interrupts,
        pause.interrupts
    );
    done(one_commit().await.resume(yes(&pause)).await);
    let history = snapshots(&db.thread(&graph).await).await;
    assert_eq!(
        history
            .iter()
            .map(|snapshot| snapshot.values.log.len())
            .collect::<Vec<_>>(),
        [3, 2, 1, 0]
    );
    assert_eq!(db.contents().await.notes, []);
}

async fn a_task_that_outlasts_a_timeout_leaves_nothing_in_the_next_step(db: Database) {
    fn late(state: &Trace, cx: &Context<Calls>) -> Update![Trace: log] {
        tokio::task::block_in_place(|| std::thread::sleep(Duration::from_millis(400)));
        counted(state, cx)
    }
    graph! { Late<Trace, Calls> { node late, quick = pass; START -> [late, quick] -> END; } }
    graph! { Next<Trace, Calls> { node a = ask, b = pass; START -> [a, b] -> END; } }
    fn recover(_: &Error) -> Update![Trace: total] {
        Trace::update()
    }
    graph! { Outer<Trace, Calls> {
        #[timeout(200ms)]
        #[on_error(recover)]
        node late = graph Late;
        node recover, next = graph Next;
        START -> late -> next -> END;
        recover -> next;
    } }
    let thread = db.thread(&Outer::new(Calls::default())).await;
    let pause = paused(thread.invoke(Trace::update()).await);
    assert_eq!(done(thread.resume(yes(&pause)).await).log, ["a=yes"]);
}

#[cfg(feature = "sqlite")]
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn slow_tasks_that_never_wait_are_stored_as_they_end() {
    fn work(_: i64, cx: &Context<Calls>) -> Update![Trace: total] {
        let is_late = cx.record("work") > 24;
        std::thread::sleep(Duration::from_millis(10));
        while is_late && cx.count("go") == 0 {
            std::thread::sleep(Duration::from_millis(1));
        }
        Trace::update().total(1)
    }
    graph! { Spread<Trace, Calls> { node work; START -> send(|_| 0..40) -> work -> END; } }

    let (db, graph) = (Database::sqlite(""), Spread::new(Calls::default()));
    let handle = db.open().await;
    let run = tokio::spawn(handle.thread(&graph, THREAD).invoke(Trace::update()));
    while graph.deps().count("work") <= 24 {
        std::thread::sleep(Duration::from_millis(1));
    }
    let stored = handle.contents(THREAD).await.notes.len();
    graph.deps().record("go");
    done(run.await.unwrap());
    assert!(stored >= 8, "{stored} of 24 are stored");
}
