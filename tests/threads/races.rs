//! Edits and deploys cannot bring about a step that the race check has not covered.

use crate::nodes::*;
use graph_runtime::{Definition, Graph, Unreadable};

on_every_backend!(
    an_edit_as_a_node_keeps_to_its_write_set,
    an_edit_cannot_leave_another_arms_work_waiting,
    a_step_that_would_race_or_repeat_a_node_is_refused,
    a_step_that_is_harmless_under_the_new_graph_goes_on,
    a_finished_tasks_writes_count_even_if_its_node_has_changed,
);

fn noted(_: &Trace, cx: &Context<Calls>) -> Update![Trace: note] {
    cx.record(cx.task().node);
    Trace::update().note(cx.task().node)
}

async fn an_edit_as_a_node_keeps_to_its_write_set(db: Database) {
    graph! { Pair<Trace, Calls> { #[pause_before] node a = counted, b = noted; START -> [a, b] -> END; } }
    let thread = db.thread(&Pair::new(Calls::default())).await;
    paused(thread.invoke(Trace::update()).await);
    let before = db.contents().await;
    for (update, key) in [
        (Trace::update().note("x"), "`note`"),
        (Trace::update().replace_log(vec![]), "`replace_log`"),
    ] {
        assert_fails!(thread.update_state_as("a", update).await, RunError::InvalidEdit { reason, .. } if reason.contains(key));
    }
    assert_eq!(db.contents().await, before);
    thread
        .update_state_as("a", Trace::update().log(["by hand"]))
        .await
        .unwrap();
    assert_eq!(done(thread.resume([]).await).log, ["by hand"]);
}

async fn an_edit_cannot_leave_another_arms_work_waiting(db: Database) {
    graph! { Arms<Trace, Calls> {
        node left = counted, right = counted, ask;
        #[defer]
        node after_left = noted, after_right = noted;
        START -> match |state| state.total == 0 { true => left, false => right };
        left -> [ask, after_left];
        right -> after_right -> END;
        ask -> END;
        after_left -> END;
    } }
    let thread = db.thread(&Arms::new(Calls::default())).await;
    paused(thread.invoke(Trace::update()).await);
    let before = db.contents().await;
    assert_fails!(
        thread.update_state_as("right", Trace::update()).await,
        RunError::InvalidEdit { reason, .. } if reason.contains("`after_left`") && reason.contains("`abandon`")
    );
    assert_eq!(db.contents().await, before);

    thread
        .update_state_as("left", Trace::update())
        .await
        .unwrap();
    thread.abandon().await.unwrap();
    thread
        .update_state_as("right", Trace::update())
        .await
        .unwrap();
    assert_eq!(done(thread.resume([]).await).note, "after_right");
}

graph! { SideBySide<Trace, Calls> { #[pause_before] node a = counted, b = counted; START -> [a, b] -> END; } }

/// Pauses at `[a, b]`, and goes on under `graph`, in the same step and in a fork.
async fn deploy<G>(db: &Database, graph: &Graph<G>) -> [Result<Vec<String>, String>; 2]
where
    G: Definition<Deps = Calls, Output = Trace>,
{
    let id = fastrand::u64(..).to_string();
    let handle = db.open().await;
    let pause = paused(
        handle
            .thread(&SideBySide::new(Calls::default()), &id)
            .invoke(Trace::update())
            .await,
    );
    let thread = handle.thread(graph, &id);
    let go_on = async |thread: graph_runtime::Thread<G>| {
        let before = handle.contents(&id).await;
        match thread.resume([]).await {
            Err(
                error @ RunError::Unreadable {
                    source: Unreadable::GraphChanged { .. },
                    ..
                },
            ) => {
                assert_eq!(
                    (handle.contents(&id).await, graph.deps().all().len()),
                    (before, 0)
                );
                Err(error.to_string())
            }
            result => Ok(done(result).log),
        }
    };
    let in_place = go_on(thread.clone()).await;
    thread.abandon().await.ok();
    [in_place, go_on(thread.at(pause.id)).await]
}

async fn a_step_that_would_race_or_repeat_a_node_is_refused(db: Database) {
    graph! { InTurn<Trace, Calls> { node a = counted, x = counted, b = counted; START -> a -> x -> b -> END; } }
    graph! { Merged<Trace, Calls> { #[alias(a, b)] node both = counted; START -> both -> END; } }
    graph! { Arms<Trace, Calls> {
        node a = counted, b = counted, x = noted, y = noted;
        START -> match |state| state.total == 0 { true => a, false => b };
        a -> x -> END;
        b -> y -> END;
    } }
    graph! { Uneven<Trace, Calls> {
        node a = counted, b = counted, x = counted, pay = counted;
        START -> match |state| state.total == 0 { true => a, false => b };
        a -> pay -> END;
        b -> x -> pay;
    } }
    graph! { Deferred<Trace, Calls> {
        node a = counted, b = counted, x = counted;
        #[defer]
        node y = noted, z = noted;
        START -> match |state| state.total == 0 { true => a, false => b };
        a -> y -> END;
        b -> x -> z -> END;
    } }
    let calls = Calls::default;
    let cases = [
        (
            deploy(&db, &InTurn::new(calls())).await,
            "node `b` would run twice",
        ),
        (
            deploy(&db, &Merged::new(calls())).await,
            "node `both` would run twice",
        ),
        (
            deploy(&db, &Arms::new(calls())).await,
            "nodes `x` and `y` would race on key `note`",
        ),
        (
            deploy(&db, &Uneven::new(calls())).await,
            "node `pay` would run twice",
        ),
        (
            deploy(&db, &Deferred::new(calls())).await,
            "nodes `y` and `z` would race on key `note`",
        ),
    ];
    for (results, cause) in cases {
        for error in results.map(Result::unwrap_err) {
            assert!(
                error.contains(cause) && error.contains("`abandon`"),
                "{error}"
            );
        }
    }
}

async fn a_step_that_is_harmless_under_the_new_graph_goes_on(db: Database) {
    graph! { Longer<Trace, Calls> {
        node a = counted, b = counted, first = counted, last = counted;
        START -> [first, b];
        first -> a;
        [a, b] -> last;
        last -> match |state| state.total == 0 { true => END, false => [first, b] };
    } }
    graph! { Arms<Trace, Calls> {
        node a = counted, b = counted, last = counted;
        START -> match |state| state.total == 0 { true => a, false => b };
        a -> last;
        b -> last;
        last -> match |state| state.total == 0 { true => END, false => a };
    } }
    for results in [
        deploy(&db, &Longer::new(Calls::default())).await,
        deploy(&db, &Arms::new(Calls::default())).await,
    ] {
        assert_eq!(results.map(Result::unwrap), [["a", "b", "last"]; 2]);
    }
}

async fn a_finished_tasks_writes_count_even_if_its_node_has_changed(db: Database) {
    graph! { Old<Trace, Calls> { node a = noted, b = ask; START -> [a, b] -> END; } }
    graph! { Changed<Trace, Calls> { node a = counted, b = noted; START -> [a, b] -> END; } }
    let pause = paused(
        db.thread(&Old::new(Calls::default()))
            .await
            .invoke(Trace::update())
            .await,
    );
    let new = Changed::new(Calls::default());
    assert_fails!(
        db.thread(&new).await.resume(yes(&pause)).await,
        RunError::Unreadable { source: Unreadable::GraphChanged { detail, .. }, .. } if detail.contains("key `note`")
    );
    assert_eq!(new.deps().all(), [""; 0]);
}
