use crate::nodes::*;
use std::collections::HashSet;
use std::time::Duration;

on_every_backend!(
    a_card_is_charged_once_before_two_questions,
    effects_keep_their_results_in_another_order,
    a_result_outlasts_retries_and_a_crash_but_not_its_step,
    a_pause_beside_an_effect_lets_it_finish,
    a_question_inside_an_effect_pauses,
    a_tasks_key_is_the_same_for_all_its_attempts,
    keys_differ_between_threads_steps_tasks_and_forks,
);

async fn effect(cx: &Context<Calls>, name: &str) -> Result<String> {
    cx.once(name, async { Ok(format!("{name}#{}", cx.record(name))) })
        .await
}

async fn a_card_is_charged_once_before_two_questions(db: Database) {
    async fn pay(_: &Trace, cx: &Context<Calls>) -> Logged {
        let receipt = effect(cx, "charge").await?;
        Ok(Trace::update().log([
            receipt,
            cx.interrupt("wrap?").await?,
            cx.interrupt("mail?").await?,
        ]))
    }
    graph! { Pay<Trace, Calls> { node pay; START -> pay -> END; } }
    let graph = Pay::new(Calls::default());
    let wrap = paused(db.thread(&graph).await.invoke(Trace::update()).await);
    let mail = paused(db.thread(&graph).await.resume(yes(&wrap)).await);
    assert_eq!(
        done(db.thread(&graph).await.resume(yes(&mail)).await).log,
        ["charge#1", "yes", "yes"]
    );
    assert_eq!(graph.deps().all(), ["charge"]);
}

async fn effects_keep_their_results_in_another_order(db: Database) {
    async fn both(_: &Trace, cx: &Context<Calls>) -> Logged {
        let [first, second] = if cx.record("attempt") == 1 {
            ["x", "y"]
        } else {
            ["y", "x"]
        };
        let results = [effect(cx, first).await?, effect(cx, second).await?];
        cx.interrupt::<String>("go on?").await?;
        Ok(Trace::update().log(results))
    }
    graph! { Both<Trace, Calls> { node both; START -> both -> END; } }
    let graph = Both::new(Calls::default());
    let pause = paused(db.thread(&graph).await.invoke(Trace::update()).await);
    assert_eq!(
        done(db.thread(&graph).await.resume(yes(&pause)).await).log,
        ["y#1", "x#1"]
    );
}

async fn a_result_outlasts_retries_and_a_crash_but_not_its_step(db: Database) {
    async fn pay(state: &Trace, cx: &Context<Calls>) -> Logged {
        let receipt = effect(cx, "charge").await?;
        flaky(state, cx).map(|_| Trace::update().log([receipt]))
    }
    graph! { Pay<Trace, Calls> {
        #[retry(attempts = 2, backoff = 1ms)]
        node pay;
        START -> pay;
        pay -> match |state| state.log.len() < 2 { true => pay, false => END };
    } }
    let graph = Pay::new(Calls::default());
    let dying = db.open().await.crashing_after(2).thread(&graph, THREAD);
    assert_fails!(dying.invoke(Trace::update()).await, RunError::Storage(_));
    assert_eq!(graph.deps().all(), ["charge", "pay", "pay"]);
    assert_eq!(
        done(db.thread(&graph).await.resume([]).await).log,
        ["charge#1", "charge#2"]
    );
}

async fn a_pause_beside_an_effect_lets_it_finish(db: Database) {
    async fn both(_: &Trace, cx: &Context<Calls>) -> Logged {
        let slow = cx.once("slow", async {
            cx.record("begun");
            tokio::time::sleep(Duration::from_millis(20)).await;
            Ok("paid".to_owned())
        });
        let (paid, answer) = futures::try_join!(slow, cx.interrupt::<String>("go on?"))?;
        Ok(Trace::update().log([paid, answer]))
    }
    graph! { Both<Trace, Calls> { node both; START -> both -> END; } }
    let graph = Both::new(Calls::default());
    let pause = paused(db.thread(&graph).await.invoke(Trace::update()).await);
    assert_eq!(
        done(db.thread(&graph).await.resume(yes(&pause)).await).log,
        ["paid", "yes"]
    );
    assert_eq!(graph.deps().all(), ["begun"]);
}

async fn a_question_inside_an_effect_pauses(db: Database) {
    async fn nested(_: &Trace, cx: &Context<Calls>) -> Logged {
        let inner = cx.once("inner", cx.interrupt::<String>("sure?"));
        Ok(Trace::update().log([cx.once("outer", inner).await?]))
    }
    graph! { Nested<Trace, Calls> { node nested; START -> nested -> END; } }
    let thread = db.thread(&Nested::new(Calls::default())).await;
    let run = tokio::time::timeout(Duration::from_secs(60), thread.invoke(Trace::update()));
    let pause = paused(run.await.expect("the effect is not waited for"));
    assert_eq!(done(thread.resume(yes(&pause)).await).log, ["yes"]);
}

async fn a_tasks_key_is_the_same_for_all_its_attempts(db: Database) {
    async fn pay(_: &Trace, cx: &Context<Calls>) -> Logged {
        if cx.record(cx.idempotency_key()) <= 2 {
            return Err("declined".into());
        }
        Ok(Trace::update().log([cx.interrupt::<String>("sure?").await?]))
    }
    graph! { Pay<Trace, Calls> {
        #[retry(attempts = 2, backoff = 1ms)]
        node pay;
        START -> pay -> END;
    } }
    graph! { Shop<Trace, Calls> { node pay = graph Pay; START -> pay -> END; } }
    let graph = Shop::new(Calls::default());
    assert_fails!(
        db.thread(&graph).await.invoke(Trace::update()).await,
        RunError::Node { .. }
    );
    let pause = paused(db.thread(&graph).await.resume([]).await);
    db.thread(&graph)
        .await
        .update_state(Trace::update().note("edited"))
        .await
        .unwrap();
    db.thread(&graph).await.prune(1).await.unwrap();
    done(db.thread(&graph).await.resume(yes(&pause)).await);
    let keys = graph.deps().all();
    assert_eq!(keys, vec![keys[0].clone(); 4]);
}

async fn keys_differ_between_threads_steps_tasks_and_forks(db: Database) {
    fn key(_: &Trace, cx: &Context<Calls>) -> Update![Trace: total] {
        cx.record(cx.idempotency_key());
        Trace::update()
    }
    graph! { Inner<Trace, Calls> { node a = key, b = key; START -> a -> b -> END; } }
    graph! { Keys<Trace, Calls> {
        node a = key, b = key, c = key, inner = graph Inner;
        START -> a -> [b, c, inner] -> END;
    } }
    let (graph, handle) = (Keys::new(Calls::default()), db.open().await);
    let (one, other) = (handle.thread(&graph, "one"), handle.thread(&graph, "other"));
    for thread in [&one, &one, &other] {
        done(thread.invoke(Trace::update()).await);
    }
    let start = snapshots(&one).await.pop().unwrap().id;
    for _ in 0..2 {
        done(one.at(start).resume([]).await);
    }
    one.delete().await.unwrap();
    done(one.invoke(Trace::update()).await);
    assert_eq!(
        graph.deps().all().into_iter().collect::<HashSet<_>>().len(),
        6 * 5
    );
}

#[tokio::test]
async fn a_key_that_is_read_before_a_loop_serves_one_effect() {
    let cx = Context::test(Calls::default());
    let key = cx.idempotency_key();
    let mut results = Vec::new();
    for payee in ["ada", "bob"] {
        let name = format!("pay {payee}");
        results.push(cx.once(&name, async { Ok(cx.record(&*key)) }).await);
    }
    let error = results[1].as_ref().unwrap_err().to_string();
    assert!(error.contains("would share an idempotency key"), "{error}");
    assert_eq!(cx.count(&key), 1);
    assert_eq!(effect(&cx, "mail").await.unwrap(), "mail#1");
}
