use crate::nodes::*;
use graph_runtime::Origin;

on_every_backend!(
    an_edit_keeps_pending_tasks_and_question_ids,
    an_edit_can_start_a_thread,
    an_edit_wins_over_what_finished_tasks_set,
    an_edit_that_a_waiting_replace_would_lose_is_refused,
    a_refused_edit_or_input_changes_nothing,
    an_edit_stands_in_for_a_lone_node_or_subgraph,
    an_edit_stands_in_for_one_of_several_tasks,
    an_edit_stands_in_for_the_sent_task_that_is_left,
    an_edit_as_another_node_reroutes,
    a_router_may_ask_after_an_edit_as_the_node_that_is_due,
);

graph! { Three<Trace, Calls> {
    node a = ask, b = ask, c = counted, last = counted;
    START -> [a, b, c] -> last -> END;
} }

async fn an_edit_keeps_pending_tasks_and_question_ids(db: Database) {
    let graph = Three::new(Calls::default());
    let pause = paused(
        db.thread(&graph)
            .await
            .invoke(Trace::update().total(1))
            .await,
    );
    let id = db
        .thread(&graph)
        .await
        .update_state(Trace::update().log(["edit"]).total(2))
        .await
        .unwrap();
    let thread = db.thread(&graph).await;
    let state = thread.state().await.unwrap();
    assert_eq!(
        (state.id, state.parent, state.origin),
        (id, Some(pause.id), Origin::Edit)
    );
    assert_eq!(
        (state.values.total, &state.next, &state.interrupts),
        (3, &pause.next, &pause.interrupts)
    );
    assert_eq!(status(&thread).await, Status::Paused);
    assert_eq!(
        done(thread.resume(yes(&pause)).await).log,
        ["edit", "a=yes", "b=yes", "c", "last"]
    );
    assert_eq!(graph.deps().count("c"), 1);
}

async fn an_edit_can_start_a_thread(db: Database) {
    let thread = db.thread(&Line::new(Calls::default())).await;
    thread
        .update_state(Trace::update().log(["seed"]))
        .await
        .unwrap();
    assert_eq!(status(&thread).await, Status::Done);
    thread
        .update_state_as("b", Trace::update().log(["as b"]))
        .await
        .unwrap();
    assert_eq!(done(thread.resume([]).await).log, ["seed", "as b", "c"]);
}

async fn an_edit_wins_over_what_finished_tasks_set(db: Database) {
    fn write(_: &Trace) -> Update![Trace: note, total] {
        Trace::update().note("task").total(1)
    }
    graph! { Write<Trace> { node write; START -> write -> END; } }
    graph! { Halfway<Trace, Calls> { node write, ask; START -> write -> ask -> END; } }
    graph! { Beside<Trace, Calls> {
        node write, ask, same = graph Write, halfway = graph Halfway;
        node mapped = graph Write -> (note, total);
        START -> match |state| state.items[0] {
            0 => [write, ask], 1 => [same, ask], 2 => [mapped, ask], _ => halfway,
        };
        write -> END; ask -> END; same -> END; mapped -> END; halfway -> END;
    } }
    let graph = Beside::new(Calls::default());
    for way in 0..4 {
        let pause = paused(
            db.thread(&graph)
                .await
                .invoke(Trace::update().items(vec![way]))
                .await,
        );
        db.thread(&graph)
            .await
            .update_state(Trace::update().note("edit"))
            .await
            .unwrap();
        let state = done(db.thread(&graph).await.resume(yes(&pause)).await);
        assert_eq!((&*state.note, state.total), ("edit", way + 1));
    }
}

async fn an_edit_that_a_waiting_replace_would_lose_is_refused(db: Database) {
    fn reset(_: &Trace) -> Update![Trace: replace_total] {
        Trace::update().replace_total(0)
    }
    graph! { Reset<Trace, Calls> { node reset, ask; START -> [reset, ask] -> END; } }
    let thread = db.thread(&Reset::new(Calls::default())).await;
    let pause = paused(thread.invoke(Trace::update()).await);
    assert_fails!(
        thread.update_state(Trace::update().total(5)).await,
        RunError::Conflict { key: "total", .. }
    );
    thread
        .update_state(Trace::update().replace_total(5))
        .await
        .unwrap();
    assert_eq!(done(thread.resume(yes(&pause)).await).total, 5);
}

async fn a_refused_edit_or_input_changes_nothing(db: Database) {
    let thread = db.thread(&Three::new(Calls::default())).await;
    let pause = paused(thread.invoke(Trace::update().total(1)).await);
    thread.update_state_as("a", Trace::update()).await.unwrap();
    thread.update_state(Trace::update()).await.unwrap();
    let before = db.contents().await;
    for thread in [thread.clone(), thread.at(pause.id)] {
        assert_fails!(
            thread.update_state(Trace::update().total(i64::MAX)).await,
            RunError::State { .. }
        );
        for node in ["b", "last"] {
            let edit = thread.update_state_as(node, Trace::update().total(i64::MAX));
            assert_fails!(edit.await, RunError::State { .. });
        }
        assert_fails!(
            thread.update_state_as("z", Trace::update()).await,
            RunError::UnknownNode { .. }
        );
    }
    assert_fails!(
        thread
            .at(pause.id)
            .invoke(Trace::update().total(i64::MAX))
            .await,
        RunError::State { .. }
    );
    assert_eq!(db.contents().await, before);
}

async fn an_edit_stands_in_for_a_lone_node_or_subgraph(db: Database) {
    graph! { Outer<Trace, Calls> {
        node ask, approval = graph Approval, last = counted;
        START -> ask -> approval -> last -> END;
    } }
    let graph = Outer::new(Calls::default());
    let mut pause = paused(db.thread(&graph).await.invoke(Trace::update()).await);
    for (node, next) in [("ask", "approval"), ("approval", "last")] {
        db.thread(&graph)
            .await
            .update_state_as(node, Trace::update().log([node]))
            .await
            .unwrap();
        let thread = db.thread(&graph).await;
        let state = thread.state().await.unwrap();
        assert_eq!(
            (state.next.concat(), state.interrupts),
            (next.into(), vec![])
        );
        assert_eq!(
            (state.origin, &state.abandoned),
            (Origin::Edit, &pause.interrupts)
        );
        pause = thread.resume([]).await.unwrap().paused().unwrap_or(pause);
    }
    assert_eq!(
        db.thread(&graph).await.state().await.unwrap().values.log,
        ["ask", "approval", "last"]
    );
}

async fn an_edit_stands_in_for_one_of_several_tasks(db: Database) {
    let graph = Three::new(Calls::default());
    let pause = paused(db.thread(&graph).await.invoke(Trace::update()).await);
    db.thread(&graph)
        .await
        .update_state_as("b", Trace::update().log(["as b"]))
        .await
        .unwrap();
    let thread = db.thread(&graph).await;
    let state = thread.state().await.unwrap();
    assert_eq!(
        (state.next.concat(), &state.interrupts[..]),
        ("a".into(), &pause.interrupts[..1])
    );
    assert_fails!(
        thread.resume([pause.interrupts[1].answer("late")]).await,
        RunError::UnknownQuestion { .. }
    );

    thread
        .update_state_as("a", Trace::update().log(["as a"]))
        .await
        .unwrap();
    let state = thread.state().await.unwrap();
    assert_eq!(
        (state.next.concat(), state.abandoned.len()),
        ("last".into(), 2)
    );
    assert_eq!(
        done(thread.resume([]).await).log,
        ["as a", "as b", "c", "last"]
    );
    assert_eq!(graph.deps().all().len(), 4);
}

async fn an_edit_stands_in_for_the_sent_task_that_is_left(db: Database) {
    graph! { Each<Trace, Calls> {
        node ask_for, beside = counted;
        START -> send(items) -> ask_for -> END;
        START -> beside -> END;
    } }
    let thread = db.thread(&Each::new(Calls::default())).await;
    let pause = paused(thread.invoke(Trace::update().items(vec![1, 2, 3])).await);
    paused(
        thread
            .resume([0, 2].map(|at| pause.interrupts[at].answer("yes")))
            .await,
    );
    thread
        .update_state_as("ask_for", Trace::update().log(["by hand"]))
        .await
        .unwrap();
    assert_eq!(
        thread.state().await.unwrap().values.log,
        ["beside", "1=yes", "by hand", "3=yes"]
    );
    assert_eq!(status(&thread).await, Status::Done);
}

async fn an_edit_as_another_node_reroutes(db: Database) {
    graph! { Triage<Trace, Calls> {
        node sort = counted, ask, other = counted;
        START -> sort;
        sort -> match |state| state.note.is_empty() { true => ask, false => other };
        ask -> END;
        other -> END;
    } }
    let thread = db.thread(&Triage::new(Calls::default())).await;
    let pause = paused(thread.invoke(Trace::update()).await);
    thread
        .update_state_as("sort", Trace::update().note("elsewhere"))
        .await
        .unwrap();
    let state = thread.state().await.unwrap();
    assert_eq!(
        (state.next.concat(), state.abandoned),
        ("other".into(), pause.interrupts)
    );
    assert_eq!(done(thread.resume([]).await).log, ["sort", "other"]);
}

async fn a_router_may_ask_after_an_edit_as_the_node_that_is_due(db: Database) {
    async fn confirm(_: &Trace, cx: &Context<Calls>) -> Result<bool> {
        cx.once("look", async { Ok(()) }).await?;
        Ok(cx.interrupt::<String>("really?").await? == "yes")
    }
    graph! { Confirm<Trace, Calls> {
        node ask, last = ask;
        START -> ask;
        ask -> match confirm { true => last, false => END };
        last -> END;
    } }
    let thread = db.thread(&Confirm::new(Calls::default())).await;
    paused(thread.invoke(Trace::update()).await);
    thread
        .update_state_as("ask", Trace::update().log(["by hand"]))
        .await
        .unwrap();
    let really = thread.state().await.unwrap().interrupts.remove(0);
    assert_eq!(
        (&really.question, status(&thread).await),
        (&"really?".into(), Status::Paused)
    );
    let last = paused(thread.resume([really.answer("yes")]).await);

    let before = db.contents().await;
    assert_fails!(
        thread.update_state_as("ask", Trace::update()).await,
        RunError::CannotPause
    );
    assert_eq!(db.contents().await, before);
    assert_eq!(
        done(thread.resume(yes(&last)).await).log,
        ["by hand", "last=yes"]
    );
}
