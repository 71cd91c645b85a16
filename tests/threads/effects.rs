//! No effect is skipped, repeated or given another's key, and none starts without its thread.

use crate::database::tell;
use crate::nodes::*;
use graph_runtime::checkpoint::StorageError;
use std::collections::HashSet;
use std::time::Duration;

on_every_backend!(
    a_name_that_is_used_twice_is_an_error,
    an_effect_that_failed_may_be_tried_again_with_its_key,
    each_effect_has_its_own_key_in_any_order,
    two_effects_cannot_be_handed_the_tasks_key,
    saving_on_exit_keeps_results_and_keys_through_a_crash,
    an_owner_whose_renewals_stall_starts_no_effect,
);
#[cfg(unix)]
on_disk!(a_frozen_process_starts_no_effect_when_it_wakes);

async fn a_name_that_is_used_twice_is_an_error(db: Database) {
    async fn pay(state: &Trace, cx: &Context<Calls>) -> Result<()> {
        for payee in &state.items {
            cx.once("pay", async { Ok(cx.record(payee.to_string())) })
                .await?;
        }
        Ok(())
    }
    graph! { Pay<Trace, Calls> { #[retry] node pay; START -> pay -> END; } }
    let graph = Pay::new(Calls::default());
    let thread = db.thread(&graph).await;
    let errors = [
        thread.invoke(Trace::update().items(vec![1, 2, 3])).await,
        thread.resume([]).await,
    ];
    for error in errors.map(|result| result.unwrap_err().to_string()) {
        assert!(error.contains("put the item in the name"), "{error}");
    }
    assert_eq!(graph.deps().all(), ["1"]);
}

async fn an_effect_that_failed_may_be_tried_again_with_its_key(db: Database) {
    async fn charge(key: &str, calls: &Calls) -> Result<()> {
        if calls.record(key) < 3 {
            Err("declined".into())
        } else {
            Ok(())
        }
    }
    async fn pay(_: &Trace, cx: &Context<Calls>) {
        while cx
            .once("outside", charge(&cx.idempotency_key(), cx))
            .await
            .is_err()
        {}
        while cx
            .once("inside", async { charge(&cx.idempotency_key(), cx).await })
            .await
            .is_err()
        {}
    }
    graph! { Pay<Trace, Calls> { node pay; START -> pay -> END; } }
    let graph = Pay::new(Calls::default());
    done(db.thread(&graph).await.invoke(Trace::update()).await);
    let keys = graph.deps().all();
    assert_eq!((keys.len(), HashSet::<_>::from_iter(keys).len()), (6, 2));
}

async fn each_effect_has_its_own_key_in_any_order(db: Database) {
    /// Each payment fails the first time that it comes with its key.
    async fn pay(state: &Trace, cx: &Context<Calls>) -> Result<()> {
        let mut payees = state.items.clone();
        payees.rotate_left(cx.record("attempt"));
        let payments = payees.iter().map(async |payee| {
            let payment = async {
                tokio::task::yield_now().await;
                if cx.record(cx.idempotency_key()) == 1 {
                    Err("declined".into())
                } else {
                    Ok(())
                }
            };
            cx.once(&format!("pay {payee}"), payment).await
        });
        futures::future::join_all(Vec::from_iter(payments))
            .await
            .into_iter()
            .collect()
    }
    graph! { Pay<Trace, Calls> { node pay; START -> pay -> END; } }
    let graph = Pay::new(Calls::default());
    assert_fails!(
        db.thread(&graph)
            .await
            .invoke(Trace::update().items(vec![1, 2, 3]))
            .await,
        RunError::Node { .. }
    );
    done(db.thread(&graph).await.resume([]).await);
    let keys: HashSet<_> = graph
        .deps()
        .all()
        .into_iter()
        .filter(|call| call != "attempt")
        .collect();
    assert_eq!(
        Vec::from_iter(keys.iter().map(|key| graph.deps().count(key))),
        [2, 2, 2]
    );
}

async fn two_effects_cannot_be_handed_the_tasks_key(db: Database) {
    async fn charge(key: String, calls: &Calls) -> Result<usize> {
        Ok(calls.record(key))
    }
    async fn pay(state: &Trace, cx: &Context<Calls>) -> Result<()> {
        let payment = |name| cx.once(name, charge(cx.idempotency_key(), cx));
        match &*state.note {
            "in turn" => payment("a").await.and(payment("b").await).map(drop),
            _ => futures::try_join!(payment("a"), payment("b")).map(drop),
        }
    }
    graph! { Pay<Trace, Calls> { node pay; START -> pay -> END; } }
    for manner in ["in turn", "at once"] {
        let graph = Pay::new(Calls::default());
        let error = db
            .thread(&graph)
            .await
            .invoke(Trace::update().note(manner))
            .await
            .unwrap_err()
            .to_string();
        assert!(
            error.contains(r#"`once("b")` would share an idempotency key with `once("a")`"#),
            "{error}"
        );
        assert!(graph.deps().all().len() <= 1);
    }
}

async fn charge(_: &Trace, cx: &Context<Calls>) -> Logged {
    let receipt = cx
        .once("charge", async { Ok(cx.record(cx.idempotency_key())) })
        .await?;
    Ok(Trace::update().log([receipt.to_string()]))
}

async fn saving_on_exit_keeps_results_and_keys_through_a_crash(db: Database) {
    graph! { Charges<Trace, Calls> { node a = charge, b = charge, c = charge; START -> a -> b -> c -> END; } }
    // Each charge commits before and after its effect.
    for commits in 1..6 {
        let (graph, id) = (Charges::new(Calls::default()), commits.to_string());
        let dying = db
            .open()
            .await
            .crashing_after(commits)
            .thread(&graph, &id)
            .saving_on_exit();
        assert_fails!(dying.invoke(Trace::update()).await, RunError::Storage(_));
        done(
            db.open()
                .await
                .thread(&graph, &id)
                .saving_on_exit()
                .resume([])
                .await,
        );
        let keys = graph.deps().all();
        assert_eq!(
            (keys.len(), HashSet::<_>::from_iter(keys).len()),
            (3 + commits % 2, 3),
            "after {commits}"
        );
    }
}

async fn an_owner_whose_renewals_stall_starts_no_effect(db: Database) {
    /// Holds its thread for longer than the lease, so that nothing else in the run gets to notice.
    async fn slow(state: &Trace, cx: &Context<Calls>) -> Logged {
        std::thread::sleep(Duration::from_millis(400));
        charge(state, cx).await
    }
    graph! { Slow<Trace, Calls> { node slow; START -> slow -> END; } }
    let (graph, waiting) = (Slow::new(Calls::default()), Gated::new(Calls::default()));
    let stalled = db.clone().with_lease_ms(300).open().await.stalled();
    let thread = stalled.thread(&graph, THREAD);
    assert_fails!(
        thread.invoke(Trace::update()).await,
        RunError::Storage(StorageError::ClaimLost)
    );
    assert_eq!(graph.deps().all(), [""; 0]);

    let never_woken = stalled.thread(&waiting, "waiting").invoke(Trace::update());
    assert_fails!(
        never_woken.await,
        RunError::Storage(StorageError::ClaimLost)
    );
    assert_eq!(done(db.thread(&graph).await.resume([]).await).log, ["1"]);
}

#[cfg(all(unix, any(feature = "sqlite", feature = "postgres")))]
async fn a_frozen_process_starts_no_effect_when_it_wakes(db: Database) {
    async fn pay(_: &Trace, cx: &Context) -> Result<()> {
        tell("frozen");
        signal("-STOP", std::process::id());
        cx.once("pay", async {
            tell("paid");
            Ok(())
        })
        .await
    }
    fn signal(name: &str, process: u32) {
        let command = format!("kill {name} {process}");
        assert!(
            std::process::Command::new("sh")
                .args(["-c", &command])
                .status()
                .unwrap()
                .success()
        );
    }
    graph! { Pay<Trace> { node pay; START -> pay -> END; } }
    // Renewals do not reach the database, since a process that froze in the middle of one would keep SQLite locked.
    let thread = db
        .clone()
        .with_lease_ms(2000)
        .open()
        .await
        .frozen()
        .thread(&Pay::new(), THREAD);
    if db.role().is_some() {
        return tell(
            &thread
                .invoke(Trace::update())
                .await
                .unwrap_err()
                .to_string(),
        );
    }
    let mut owner = db.spawn("owner");
    assert_eq!(owner.hear().await.unwrap(), "frozen");
    assert!(thread.queued().delete().await.unwrap());
    tokio::time::sleep(Duration::from_millis(2000)).await;
    signal("-CONT", owner.process.id().unwrap());
    assert_eq!(
        owner.hear().await.unwrap(),
        StorageError::ClaimLost.to_string()
    );
    assert!(thread.info().await.unwrap().is_none());
}
