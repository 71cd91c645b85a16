use crate::nodes::*;
use graph_runtime::{Origin, Snapshot};

on_every_backend!(
    history_comes_newest_first_in_pages,
    a_replay_runs_on_from_a_snapshot_and_keeps_the_other_branch,
    a_fork_takes_new_input_or_an_edit,
    a_replay_asks_its_questions_again,
    a_warm_handle_sees_what_others_wrote,
    pruning_keeps_the_state_and_open_questions,
    pruning_keeps_forks_from_dropped_steps,
    readers_never_take_a_prune_for_damage,
    a_deleted_thread_starts_over,
);

fn logs(snapshots: &[Snapshot<Trace>]) -> Vec<String> {
    snapshots
        .iter()
        .map(|snapshot| snapshot.values.log.concat())
        .collect()
}

async fn history_comes_newest_first_in_pages(db: Database) {
    let graph = Line::new(Calls::default());
    for turn in ["1", "2"] {
        done(
            db.thread(&graph)
                .await
                .invoke(Trace::update().log([turn]))
                .await,
        );
    }
    let thread = db.thread(&graph).await;
    let mut history = thread.history();
    let page = history.page(5).await.unwrap();
    assert_eq!(
        logs(&page),
        ["1abc2abc", "1abc2ab", "1abc2a", "1abc2", "1abc"]
    );
    let places: Vec<_> = page
        .iter()
        .map(|snapshot| (snapshot.step, snapshot.next.concat()))
        .collect();
    assert_eq!(
        places,
        [(3, ""), (2, "c"), (1, "b"), (0, "a"), (3, "")].map(|(step, next)| (step, next.into()))
    );
    assert_eq!(
        [page[2].origin, page[3].origin],
        [Origin::Step, Origin::Input]
    );
    assert!(
        page.windows(2)
            .all(|pair| pair[0].parent == Some(pair[1].id))
    );
    assert_eq!(logs(&history.page(5).await.unwrap()), ["1ab", "1a", "1"]);
    assert_eq!(history.page(5).await.unwrap(), []);

    let cursor = page[4].id.to_string().parse().unwrap();
    assert_eq!(
        logs(&thread.at(cursor).history().page(2).await.unwrap()),
        ["1abc", "1ab"]
    );
    for absent in ["0", "9", "18446744073709551615"] {
        let thread = thread.at(absent.parse().unwrap());
        assert_fails!(thread.state().await, RunError::CheckpointNotFound { .. });
        assert_fails!(
            thread.invoke(Trace::update()).await,
            RunError::CheckpointNotFound { .. }
        );
    }
}

async fn a_replay_runs_on_from_a_snapshot_and_keeps_the_other_branch(db: Database) {
    let graph = Line::new(Calls::default());
    let thread = db.thread(&graph).await;
    done(thread.invoke(Trace::update()).await);
    let before = snapshots(&thread).await;
    assert_eq!(
        done(thread.at(before[2].id).resume([]).await).log.concat(),
        "abc"
    );
    assert_eq!(graph.deps().all().concat(), "abcbc");
    let after = snapshots(&db.thread(&graph).await).await;
    assert_eq!(
        (logs(&after[..3]), &after[3..]),
        (logs(&before[..3]), &before[..])
    );
    assert_eq!(
        (after[2].origin, after[2].parent),
        (Origin::Fork, Some(before[2].id))
    );
}

async fn a_fork_takes_new_input_or_an_edit(db: Database) {
    let graph = Line::new(Calls::default());
    let thread = db.thread(&graph).await;
    done(thread.invoke(Trace::update().log(["1"])).await);
    let first_turn = snapshots(&thread).await;
    done(thread.invoke(Trace::update().log(["2"])).await);
    assert_eq!(
        done(
            thread
                .at(first_turn[0].id)
                .invoke(Trace::update().log(["3"]))
                .await
        )
        .log
        .concat(),
        "1abc3abc"
    );

    thread
        .at(first_turn[2].id)
        .update_state(Trace::update().log(["!"]))
        .await
        .unwrap();
    assert_eq!(
        done(db.thread(&graph).await.resume([]).await).log.concat(),
        "1a!bc"
    );
    thread
        .at(first_turn[2].id)
        .update_state_as("b", Trace::update().log(["B"]))
        .await
        .unwrap();
    assert_eq!(
        done(db.thread(&graph).await.resume([]).await).log.concat(),
        "1aBc"
    );
    assert!(logs(&snapshots(&thread).await).contains(&"1abc2abc".into()));
}

async fn a_replay_asks_its_questions_again(db: Database) {
    let thread = db.thread(&Approval::new(Calls::default())).await;
    let first = paused(thread.invoke(Trace::update()).await);
    done(thread.at(first.id).resume(yes(&first)).await);
    assert_fails!(
        thread.at(first.id).resume(yes(&first)).await,
        RunError::AlreadyAnswered { .. }
    );
    let second = paused(thread.at(first.id).resume([]).await);
    assert_ne!(second.interrupts[0].id, first.interrupts[0].id);
    let state = done(thread.resume([second.interrupts[0].answer("no")]).await);
    assert_eq!(state.log, ["draft", "ask=no", "send_it"]);
}

async fn a_warm_handle_sees_what_others_wrote(db: Database) {
    let graph = Line::new(Calls::default());
    let (warm, other) = (db.thread(&graph).await, db.thread(&graph).await);
    let add = |total| Trace::update().total(total);
    for thread in [&warm, &warm, &other, &warm] {
        done(thread.invoke(add(1)).await);
    }
    other.delete().await.unwrap();
    for _ in 0..4 {
        done(other.invoke(add(100)).await);
    }
    assert_eq!(done(warm.invoke(add(1)).await).total, 401);
}

async fn pruning_keeps_the_state_and_open_questions(db: Database) {
    graph! { Outer<Trace, Calls> {
        node first = counted, approval = graph Approval, beside = counted;
        START -> first -> [approval, beside] -> END;
    } }
    let graph = Outer::new(Calls::default());
    let thread = db.thread(&graph).await;
    assert_fails!(thread.prune(1).await, RunError::ThreadNotFound { .. });
    let pause = paused(thread.invoke(Trace::update().total(5)).await);
    let before = snapshots(&thread).await;
    thread.prune(usize::MAX).await.unwrap();
    assert_eq!(snapshots(&thread).await, before);

    thread.prune(0).await.unwrap();
    let thread = db.thread(&graph).await;
    let mut expected = before[0].clone();
    expected.parent = None;
    assert_eq!(
        (snapshots(&thread).await, status(&thread).await),
        (vec![expected], Status::Paused)
    );
    assert_fails!(
        thread.at(before[1].id).state().await,
        RunError::CheckpointNotFound { .. }
    );
    assert_eq!(
        done(thread.resume(yes(&pause)).await).log,
        ["first", "draft", "ask=yes", "send_it", "beside"]
    );
    assert_eq!(
        [graph.deps().count("draft"), graph.deps().count("beside")],
        [1, 1]
    );
}

async fn pruning_keeps_forks_from_dropped_steps(db: Database) {
    let thread = db.thread(&Line::new(Calls::default())).await;
    done(thread.invoke(Trace::update()).await);
    for snapshot in snapshots(&thread).await {
        thread
            .at(snapshot.id)
            .update_state(Trace::update().log(["!"]))
            .await
            .unwrap();
    }
    thread.prune(5).await.unwrap();
    assert_eq!(
        logs(&snapshots(&thread).await),
        ["!", "a!", "ab!", "abc!", "abc"]
    );
}

async fn readers_never_take_a_prune_for_damage(db: Database) {
    let thread = db.thread(&Line::new(Calls::default())).await;
    done(thread.invoke(Trace::update()).await);
    let writer = thread.clone();
    let writing = tokio::spawn(async move {
        for _ in 0..30 {
            done(writer.invoke(Trace::update()).await);
            writer.prune(1).await.unwrap();
        }
    });
    while !writing.is_finished() {
        assert!(thread.state().await.unwrap().values.log.len() >= 3);
        tokio::task::yield_now().await;
    }
    writing.await.unwrap();
}

async fn a_deleted_thread_starts_over(db: Database) {
    let thread = db.thread(&Approval::new(Calls::default())).await;
    let old = paused(thread.invoke(Trace::update().total(1)).await);
    assert_eq!(
        [
            thread.delete().await.unwrap(),
            thread.delete().await.unwrap()
        ],
        [true, false]
    );
    assert_fails!(thread.state().await, RunError::ThreadNotFound { .. });
    paused(thread.invoke(Trace::update()).await);
    assert_eq!(thread.state().await.unwrap().values.total, 0);
    assert_fails!(
        thread.resume(yes(&old)).await,
        RunError::UnknownQuestion { .. }
    );
}
