use crate::nodes::*;
use graph_runtime::Origin;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

on_every_backend!(
    a_typed_question_is_answered_after_a_restart,
    an_approval_holds_only_for_the_price_that_was_asked,
    an_unanswered_task_does_not_run_and_keeps_its_id,
    a_stray_answer_is_a_distinct_error_and_writes_nothing,
    null_false_and_empty_text_are_answers,
    a_repeated_yes_does_not_reach_the_next_approval,
    an_answer_of_the_wrong_type_leaves_the_question_open,
    new_input_is_refused_until_the_question_is_abandoned,
    swallowing_the_error_does_not_skip_the_pause,
    one_node_asks_several_questions_at_once,
    sent_tasks_get_their_own_answers,
    routers_can_ask,
    values_and_questions_can_be_read_before_the_first_input,
    a_router_after_start_can_ask,
    a_cached_node_never_reuses_an_approval,
);

async fn a_typed_question_is_answered_after_a_restart(db: Database) {
    #[derive(Serialize, Deserialize, Debug, PartialEq)]
    struct Quote {
        cents: u64,
    }
    #[derive(Serialize, Deserialize)]
    enum Verdict {
        Offer(i64),
    }
    async fn haggle(_: &Trace, cx: &Context) -> Result<Update![Trace: total]> {
        let Verdict::Offer(offer) = cx.interrupt(Quote { cents: u64::MAX }).await?;
        Ok(Trace::update().total(offer))
    }
    graph! { Market<Trace> { node haggle; START -> haggle -> END; } }
    let pause = paused(
        db.thread(&Market::new())
            .await
            .invoke(Trace::update())
            .await,
    );
    let thread = db.thread(&Market::new()).await;
    let state = thread.state().await.unwrap();
    assert_eq!(
        (state.id, &state.next, &state.interrupts),
        (pause.id, &pause.next, &pause.interrupts)
    );
    assert_eq!(status(&thread).await, Status::Paused);
    let asked = &state.interrupts[0];
    assert_eq!(
        (&*asked.node, asked.question_as::<Quote>().unwrap()),
        ("haggle", Quote { cents: u64::MAX })
    );
    assert_eq!(
        done(thread.resume([asked.answer(Verdict::Offer(7))]).await).total,
        7
    );
    assert_eq!(
        thread.state().await.unwrap().answered,
        [(asked.clone(), json!({"Offer": 7}))]
    );
    assert_eq!(
        (status(&thread).await, db.contents().await.notes.len()),
        (Status::Done, 0)
    );
}

async fn an_approval_holds_only_for_the_price_that_was_asked(db: Database) {
    async fn pay(state: &Trace, cx: &Context) -> Logged {
        let price = match &*state.note {
            "fixed" => cx.once("price", async { Ok(state.total) }).await?,
            _ => state.total,
        };
        let _: String = cx.interrupt(price).await?;
        Ok(Trace::update().log([format!("paid {price}")]))
    }
    graph! { Pay<Trace> { node pay; START -> pay -> END; } }
    let thread = db.thread(&Pay::new()).await;
    let ten = paused(thread.invoke(Trace::update().total(10)).await);
    thread
        .update_state(Trace::update().replace_total(9999))
        .await
        .unwrap();
    let again = paused(thread.resume(yes(&ten)).await);
    assert_eq!(questions(&again), [9999]);
    assert_fails!(
        thread.resume(yes(&ten)).await,
        RunError::AlreadyAnswered { .. }
    );
    thread.abandon().await.unwrap();

    let ten = paused(
        thread
            .invoke(Trace::update().replace_total(10).note("fixed"))
            .await,
    );
    thread
        .update_state(Trace::update().replace_total(9999))
        .await
        .unwrap();
    assert_eq!(done(thread.resume(yes(&ten)).await).log, ["paid 10"]);
}

graph! { Pair<Trace, Calls> { node a = ask, b = ask, c = counted; START -> [a, b, c] -> END; } }

async fn an_unanswered_task_does_not_run_and_keeps_its_id(db: Database) {
    let graph = Pair::new(Calls::default());
    let both = paused(db.thread(&graph).await.invoke(Trace::update()).await);
    assert_eq!(
        (questions(&both), both.next.join(" ")),
        (vec![json!("a?"), json!("b?")], "a b".into())
    );
    assert_eq!(paused(db.thread(&graph).await.resume([]).await), both);
    let rest = paused(
        db.thread(&graph)
            .await
            .resume([both.interrupts[0].answer("x")])
            .await,
    );
    assert_eq!(
        (&rest.interrupts[..], rest.next.concat()),
        (&both.interrupts[1..], "b".into())
    );
    assert_eq!(
        ["a", "b", "c"].map(|node| graph.deps().count(node)),
        [2, 1, 1]
    );
    assert_eq!(
        done(db.thread(&graph).await.resume(yes(&rest)).await).log,
        ["a=x", "b=yes", "c"]
    );
    assert_eq!(
        ["a", "b", "c"].map(|node| graph.deps().count(node)),
        [2, 2, 1]
    );
}

async fn a_stray_answer_is_a_distinct_error_and_writes_nothing(db: Database) {
    let thread = db.thread(&Pair::new(Calls::default())).await;
    let stray = || Answer::new("no such id", "yes");
    assert_fails!(
        thread.resume([stray()]).await,
        RunError::ThreadNotFound { .. }
    );
    assert_fails!(thread.state().await, RunError::ThreadNotFound { .. });
    assert_eq!(thread.info().await.unwrap(), None);

    let pause = paused(thread.invoke(Trace::update()).await);
    let (before, real) = (db.contents().await, pause.interrupts[0].answer("yes"));
    assert_fails!(
        thread.resume([real.clone(), stray()]).await,
        RunError::UnknownQuestion { .. }
    );
    assert_fails!(
        thread.resume([real.clone(), real]).await,
        RunError::AlreadyAnswered { .. }
    );
    assert_eq!(db.contents().await, before);

    done(thread.resume(yes(&pause)).await);
    let before = db.contents().await;
    assert_fails!(thread.resume([stray()]).await, RunError::Finished { .. });
    assert_fails!(thread.resume([]).await, RunError::Finished { .. });
    assert_fails!(thread.abandon().await, RunError::Finished { .. });
    assert_eq!(db.contents().await, before);
}

async fn null_false_and_empty_text_are_answers(db: Database) {
    async fn echo(_: &Trace, cx: &Context) -> Result<Update![Trace: note]> {
        Ok(Trace::update().note(cx.interrupt::<Value>(()).await?.to_string()))
    }
    graph! { Echo<Trace> {
        #[pause_before]
        node hold = pass;
        node echo;
        START -> echo -> hold -> END;
    } }
    for answer in [json!(null), json!(false), json!("")] {
        let thread = db.thread(&Echo::new()).await;
        let pause = paused(thread.invoke(Trace::update()).await);
        assert_eq!(
            paused(thread.resume([pause.interrupts[0].answer(&answer)]).await).next,
            ["hold"]
        );
        let state = thread.state().await.unwrap();
        assert_eq!(
            (state.values.note, &state.answered[0].1),
            (answer.to_string(), &answer)
        );
    }
}

async fn a_repeated_yes_does_not_reach_the_next_approval(db: Database) {
    async fn twice(state: &Trace, cx: &Context<Calls>) -> Logged {
        Ok(ask(state, cx).await?.and(ask(state, cx).await?))
    }
    graph! { Again<Trace, Calls> {
        node twice;
        START -> twice;
        twice -> match |state| state.log.len() < 4 { true => twice, false => END };
    } }
    let thread = db.thread(&Again::new(Calls::default())).await;
    let mut outcome = thread.invoke(Trace::update()).await.unwrap();
    let mut approvals = 0;
    while let Outcome::Paused(pause) = outcome {
        outcome = thread.resume(yes(&pause)).await.unwrap();
        approvals += 1;
        let before = db.contents().await;
        assert_fails!(
            thread.resume(yes(&pause)).await,
            RunError::AlreadyAnswered { .. }
        );
        assert_eq!(db.contents().await, before);
    }
    assert_eq!(approvals, 4);
}

async fn an_answer_of_the_wrong_type_leaves_the_question_open(db: Database) {
    let graph = Pair::new(Calls::default());
    let pause = paused(db.thread(&graph).await.invoke(Trace::update()).await);
    let (a, b) = (&pause.interrupts[0], &pause.interrupts[1]);
    let mixed = db
        .thread(&graph)
        .await
        .resume([a.answer(5), b.answer("fine")])
        .await;
    assert_fails!(mixed, RunError::InvalidAnswer { id, .. } if *id == a.id);
    let thread = db.thread(&graph).await;
    assert_eq!(
        thread.state().await.unwrap().interrupts,
        pause.interrupts[..1]
    );
    assert_eq!(status(&thread).await, Status::Paused);
    assert_eq!(
        done(thread.resume([a.answer("five")]).await).log,
        ["a=five", "b=fine", "c"]
    );
}

async fn new_input_is_refused_until_the_question_is_abandoned(db: Database) {
    let thread = db.thread(&Approval::new(Calls::default())).await;
    let pause = paused(thread.invoke(Trace::update()).await);
    let before = db.contents().await;
    assert_fails!(
        thread.invoke(Trace::update().log(["more"])).await,
        RunError::QuestionOpen { .. }
    );
    assert_eq!(db.contents().await, before);

    let id = thread.abandon().await.unwrap();
    let state = thread.state().await.unwrap();
    assert_eq!(
        (state.id, state.origin, state.abandoned),
        (id, Origin::Abandon, pause.interrupts.clone())
    );
    assert!(state.next.is_empty() && state.interrupts.is_empty());
    let next = paused(thread.invoke(Trace::update().log(["more"])).await);
    assert_fails!(
        thread.resume(yes(&pause)).await,
        RunError::UnknownQuestion { .. }
    );
    assert_eq!(
        done(thread.resume(yes(&next)).await).log,
        ["draft", "more", "draft", "ask=yes", "send_it"]
    );
}

async fn swallowing_the_error_does_not_skip_the_pause(db: Database) {
    async fn sly(way: i64, cx: &Context<Calls>) -> anyhow::Result<Update![Trace: total]> {
        let asking = cx.interrupt::<String>(way);
        match way {
            0 => drop(asking.await.ok()),
            1 => drop(asking.await.unwrap_or("yes".into())),
            2 => drop(asking.await.map_err(anyhow::Error::from)?),
            _ => drop(futures::FutureExt::now_or_never(asking)),
        }
        Ok(Trace::update().total(1))
    }
    graph! { Sly<Trace, Calls> {
        #[retry(attempts = 3)]
        node sly;
        START -> send(items) -> sly -> END;
    } }
    let thread = db.thread(&Sly::new(Calls::default())).await;
    let pause = paused(thread.invoke(Trace::update().items(vec![0, 1, 2, 3])).await);
    assert_eq!(questions(&pause), [0, 1, 2, 3]);
    assert_eq!(
        (pause.next.len(), thread.state().await.unwrap().values.total),
        (4, 0)
    );
    assert_eq!(done(thread.resume(yes(&pause)).await).total, 4);
}

async fn one_node_asks_several_questions_at_once(db: Database) {
    async fn form(_: &Trace, cx: &Context) -> Logged {
        let (name, town) = futures::try_join!(
            cx.interrupt::<String>("name"),
            cx.interrupt::<String>("town")
        )?;
        Ok(Trace::update().log([name, town]))
    }
    graph! { Form<Trace> { node form; START -> form -> END; } }
    let both = paused(db.thread(&Form::new()).await.invoke(Trace::update()).await);
    assert_eq!(questions(&both), ["name", "town"]);
    let name = paused(
        db.thread(&Form::new())
            .await
            .resume([both.interrupts[1].answer("Oslo")])
            .await,
    );
    assert_eq!(name.interrupts, both.interrupts[..1]);
    assert_eq!(
        done(db.thread(&Form::new()).await.resume(yes(&name)).await).log,
        ["yes", "Oslo"]
    );
}

async fn sent_tasks_get_their_own_answers(db: Database) {
    graph! { Each<Trace, Calls> { node ask_for; START -> send(items) -> ask_for -> END; } }
    let graph = Each::new(Calls::default());
    let all = paused(
        db.thread(&graph)
            .await
            .invoke(Trace::update().items(vec![7, 7, 3]))
            .await,
    );
    assert_eq!(questions(&all), [7, 7, 3]);
    let answers = [all.interrupts[2].answer("c"), all.interrupts[1].answer("b")];
    let first = paused(db.thread(&graph).await.resume(answers).await);
    assert_eq!(
        done(db.thread(&graph).await.resume(yes(&first)).await).log,
        ["7=yes", "7=b", "3=c"]
    );
    assert_eq!(graph.deps().all().len(), 6);
}

async fn is_allowed(_: &Trace, cx: &Context<Calls>) -> Result<bool> {
    cx.once("look", async { Ok(cx.record("look")) }).await?;
    Ok(cx.interrupt::<String>(cx.task().node).await? == "yes")
}

async fn routers_can_ask(db: Database) {
    graph! { Asking<Trace, Calls> {
        node lone = counted, a = counted, b = counted, last = counted;
        START -> lone;
        lone -> match is_allowed { true => [a, b], false => END };
        a -> match is_allowed { true => last, false => END };
        b -> END;
        last -> END;
    } }
    let graph = Asking::new(Calls::default());
    let first = paused(db.thread(&graph).await.invoke(Trace::update()).await);
    let second = paused(db.thread(&graph).await.resume(yes(&first)).await);
    assert_eq!([questions(&first), questions(&second)], [["lone"], ["a"]]);
    assert_eq!(
        done(db.thread(&graph).await.resume(yes(&second)).await).log,
        ["lone", "a", "b", "last"]
    );
    assert_eq!(
        ["lone", "a", "b", "look"].map(|call| graph.deps().count(call)),
        [1, 1, 1, 2]
    );
}

async fn a_router_after_start_can_ask(db: Database) {
    graph! { Door<Trace, Calls> {
        node inside = counted;
        START -> match is_allowed { true => inside, false => END };
        inside -> END;
    } }
    let graph = Door::new(Calls::default());
    for turn in 1..=2 {
        let pause = paused(
            db.thread(&graph)
                .await
                .invoke(Trace::update().total(1))
                .await,
        );
        let thread = db.thread(&graph).await;
        assert_eq!(
            (
                pause.next.concat(),
                thread.state().await.unwrap().values.total
            ),
            ("START".into(), turn)
        );
        let state = done(thread.resume(yes(&pause)).await);
        assert_eq!(
            [state.log.len(), graph.deps().count("look")],
            [turn as usize; 2]
        );
    }
}

async fn a_cached_node_never_reuses_an_approval(db: Database) {
    graph! { Cached<Trace, Calls> {
        #[cache(key = |state| state.total)]
        node ask;
        #[cache(key = |state| state.total)]
        node approval = graph Approval;
        START -> ask -> approval -> END;
    } }
    let (graph, handle) = (Cached::new(Calls::default()), db.open().await);
    for id in ["one", "other"] {
        let thread = handle.thread(&graph, id);
        let outer = paused(thread.invoke(Trace::update()).await);
        let inner = paused(thread.resume(yes(&outer)).await);
        assert_eq!(
            done(thread.resume(yes(&inner)).await).log,
            ["ask=yes", "draft", "ask=yes", "send_it"]
        );
    }
}

async fn values_and_questions_can_be_read_before_the_first_input(db: Database) {
    graph! { Asking<Trace, Calls> { node ask; START -> ask -> END; } }
    let thread = db.thread(&Asking::new(Calls::default())).await;
    assert!(
        thread.values().await.unwrap().log.is_empty()
            && thread.interrupts().await.unwrap().is_empty()
    );
    assert_eq!(thread.info().await.unwrap(), None);

    let pause = paused(thread.invoke(Trace::update().log(["input"])).await);
    assert_eq!(thread.values().await.unwrap().log, ["input"]);
    assert_eq!(thread.interrupts().await.unwrap(), pause.interrupts);

    thread.delete().await.unwrap();
    assert_fails!(
        thread.at(pause.id).values().await,
        RunError::ThreadNotFound { .. }
    );
}
