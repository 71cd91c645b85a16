use crate::database::tell;
use crate::nodes::*;
use std::time::Duration;

on_every_backend!(
    a_cancelled_run_frees_its_thread_and_can_go_on,
    a_stream_that_nobody_reads_can_be_cancelled,
    cancel_waits_for_busy_tasks_and_keeps_what_they_finished,
    a_loop_that_never_waits_can_be_cancelled,
    a_dropped_run_frees_its_thread_and_keeps_finished_tasks,
    a_run_that_is_dropped_at_any_moment_loses_nothing,
);
on_disk!(another_process_can_cancel);

async fn a_cancelled_run_frees_its_thread_and_can_go_on(db: Database) {
    let graph = Gated::new(Calls::default());
    let thread = db.thread(&graph).await;
    assert!(!thread.cancel().await.unwrap());
    let run = tokio::spawn(thread.invoke(Trace::update()));
    happened(graph.deps(), "gated").await;
    assert_eq!(status(&thread).await, Status::Running);
    assert!(thread.cancel().await.unwrap());
    assert_eq!(status(&thread).await, Status::Cancelled);
    graph.deps().record("go");
    assert_eq!(
        done(thread.resume([]).await).log,
        ["first", "gated", "last"]
    );
    assert_fails!(run.await.unwrap(), RunError::Cancelled { .. });
}

async fn a_stream_that_nobody_reads_can_be_cancelled(db: Database) {
    let thread = db.thread(&Gated::new(Calls::default())).await;
    let mut events = thread.stream(Trace::update()).only(Kinds::VALUES);
    events.next().await.unwrap().unwrap();
    assert!(thread.cancel().await.unwrap());
    assert_eq!(status(&thread).await, Status::Cancelled);
    assert_fails!(events.next().await.unwrap(), RunError::Cancelled { .. });
}

async fn cancel_waits_for_busy_tasks_and_keeps_what_they_finished(db: Database) {
    fn crunch(state: &Trace, cx: &Context<Calls>) -> Update![Trace: log] {
        cx.record("crunching");
        std::thread::sleep(Duration::from_millis(200));
        counted(state, cx)
    }
    graph! { Inner<Trace, Calls> { node crunch, gated; START -> [crunch, gated] -> END; } }
    graph! { Outer<Trace, Calls> { node inner = graph Inner, z = gated; START -> [inner, z] -> END; } }
    let graph = Outer::new(Calls::default());
    let thread = db.thread(&graph).await;
    let run = tokio::spawn(thread.invoke(Trace::update()));
    happened(graph.deps(), "crunching").await;
    thread.cancel().await.unwrap();
    assert_eq!(graph.deps().count("crunch"), 1);
    assert_fails!(run.await.unwrap(), RunError::Cancelled { .. });
    graph.deps().record("go");
    assert_eq!(
        done(db.thread(&graph).await.resume([]).await).log,
        ["crunch", "gated", "z"]
    );
    assert_eq!(graph.deps().count("crunch"), 1);
}

async fn a_loop_that_never_waits_can_be_cancelled(db: Database) {
    fn spin(_: &Trace, cx: &Context<Calls>) -> Update![Trace: total] {
        cx.record("spin");
        Trace::update().total(1)
    }
    graph! { Spin<Trace, Calls> {
        node spin;
        START -> spin;
        spin -> match |state| state.total > 0 { true => spin, false => END };
    } }
    for id in ["each step", "on exit"] {
        let graph = Spin::new(Calls::default()).with_step_limit(usize::MAX);
        let thread = db.open().await.thread(&graph, id);
        let runner = if id == "on exit" {
            thread.saving_on_exit()
        } else {
            thread.clone()
        };
        let run = tokio::spawn(runner.invoke(Trace::update()));
        happened(graph.deps(), "spin").await;
        thread.cancel().await.unwrap();
        assert_eq!(
            thread.state().await.unwrap().values.total as usize,
            graph.deps().count("spin")
        );
        assert_fails!(run.await.unwrap(), RunError::Cancelled { .. });
    }
}

async fn a_dropped_run_frees_its_thread_and_keeps_finished_tasks(db: Database) {
    graph! { Both<Trace, Calls> { node quick = counted, gated; START -> [quick, gated] -> END; } }
    let graph = Both::new(Calls::default());
    let thread = db.thread(&graph).await;
    let quick_is_saved = eventually(async || {
        thread
            .state()
            .await
            .is_ok_and(|state| state.next == ["gated"])
    });
    tokio::select! {
        _ = thread.invoke(Trace::update()) => panic!("the gate is shut"),
        () = quick_is_saved => {}
    }
    assert_eq!(status(&thread).await, Status::Cancelled);
    graph.deps().record("go");
    assert_eq!(done(thread.resume([]).await).log, ["gated", "quick"]);
    assert_eq!(graph.deps().count("quick"), 1);
}

async fn a_run_that_is_dropped_at_any_moment_loses_nothing(db: Database) {
    let handle = db.open().await;
    for polls in 1.. {
        let graph = Approval::new(Calls::default());
        let thread = handle.thread(&graph, &polls.to_string());
        let (mut run, mut left) = (Box::pin(thread.invoke(Trace::update())), polls);
        let has_ended = std::future::poll_fn(move |cx| {
            left -= 1;
            let has_ended = run.as_mut().poll(cx).is_ready();
            if has_ended || left == 0 {
                has_ended.into()
            } else {
                std::task::Poll::Pending
            }
        });
        let has_ended = has_ended.await;
        let pause = match thread.resume([]).await {
            Err(RunError::ThreadNotFound { .. }) => paused(thread.invoke(Trace::update()).await),
            resumed => paused(resumed),
        };
        assert_eq!(
            done(thread.resume(yes(&pause)).await).log,
            ["draft", "ask=yes", "send_it"]
        );
        assert_eq!(graph.deps().count("draft"), 1);
        if has_ended {
            break;
        }
    }
}

async fn another_process_can_cancel(db: Database) {
    let graph = Gated::new(Calls::default());
    let thread = db.clone().with_lease_ms(3000).thread(&graph).await;
    if db.role().is_some() {
        let was_running = thread.cancel().await.unwrap();
        return tell(&format!("{was_running} {:?}", status(&thread).await));
    }
    let run = tokio::spawn(thread.invoke(Trace::update()));
    happened(graph.deps(), "gated").await;
    assert_eq!(db.spawn("cancel").hear().await.unwrap(), "true Cancelled");
    assert_fails!(run.await.unwrap(), RunError::Cancelled { .. });
}
