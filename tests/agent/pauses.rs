//! Each call pauses, and is saved, on its own.

use std::time::Duration;

use graph_runtime::prelude::*;

use crate::support::{
    Chat, Deps, ask, asking, flaky, mail, node, on_thread, questions, results, runner,
};

#[tool]
async fn ask_slowly(cx: &Context<Deps>, call: &graph_runtime::model::ToolCall) -> Result<String> {
    let attempt = cx.calls.record(call.id());
    // The first call is the first to ask, and the last to end.
    let is_slow = (call.id() == "c0") == (attempt > 1);
    tokio::time::sleep(Duration::from_secs(if is_slow { 9 } else { 1 })).await;
    cx.interrupt("Which?").await
}

#[tokio::test(start_paused = true)]
async fn equal_questions_show_at_once_and_each_call_gets_its_own_answer() {
    let (thread, _) = on_thread(node(tools![ask_slowly]));
    let pause = thread
        .invoke(asking(vec![("ask_slowly", json!({})); 2]))
        .await
        .unwrap()
        .paused()
        .unwrap();
    assert_eq!(questions(&pause), ["Which?", "Which?"]);
    let answers = [
        pause.interrupts[1].answer("second"),
        pause.interrupts[0].answer("first"),
    ];
    let chat = thread.resume(answers).await.unwrap().done().unwrap();
    assert_eq!(results(&chat.messages), ["first", "second"]);
}

#[tokio::test]
async fn a_call_runs_again_only_when_its_own_question_is_answered() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..40 {
        let asks: Vec<bool> = (0..random.usize(1..8)).map(|_| random.bool()).collect();
        let call = |(at, asks): (usize, &bool)| match asks {
            true => ("ask", json!({"question": at.to_string()})),
            false => ("mail", json!({"to": at.to_string()})),
        };
        let (thread, calls) =
            on_thread(node(tools![ask, mail]).with_max_parallel_calls(random.usize(1..4)));
        let mut outcome = thread
            .invoke(asking(asks.iter().enumerate().map(call)))
            .await
            .unwrap();
        let mut open = asks.iter().filter(|asks| **asks).count();
        while let Outcome::Paused(pause) = &outcome {
            assert_eq!(pause.interrupts.len(), open);
            let chosen = random.choice(&pause.interrupts).unwrap();
            outcome = thread
                .resume([chosen.answer(&chosen.question)])
                .await
                .unwrap();
            open -= 1;
        }
        for (at, result) in results(&outcome.done().unwrap().messages)
            .into_iter()
            .enumerate()
        {
            let runs = (
                calls.count(&format!("ask {at}")),
                calls.count(&format!("mail {at}")),
            );
            let expected = if asks[at] {
                (at.to_string(), (2, 0))
            } else {
                (format!("mailed {at}"), (0, 1))
            };
            assert_eq!((result, runs), expected);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn waiting_for_a_person_is_not_a_timeout() {
    let (thread, _) = on_thread(node(tools![ask, ask_slowly]).with_timeout(Duration::from_secs(5)));
    let calls = [
        ("ask", json!({"question": "Sure?"})),
        ("ask_slowly", json!({})),
    ];
    let pause = thread
        .invoke(asking(calls))
        .await
        .unwrap()
        .paused()
        .unwrap();
    tokio::time::sleep(Duration::from_secs(3600)).await;
    let chat = thread
        .resume([pause.interrupts[0].answer("yes")])
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(
        results(&chat.messages),
        [
            "yes",
            "Error: timed out after 5s. It may still take effect, so do not repeat it without checking."
        ]
    );
}

#[tool]
async fn charge(cx: &Context<Deps>) -> Result<(usize, String)> {
    let receipt = cx
        .once("charge", async { Ok(cx.calls.record("charge")) })
        .await?;
    let key: String = cx.interrupt(cx.idempotency_key()).await?;
    Ok((receipt, key))
}

#[tokio::test]
async fn each_call_has_its_own_effects_and_idempotency_key() {
    let (thread, calls) = on_thread(node(tools![charge]));
    let pause = thread
        .invoke(asking(vec![("charge", json!({})); 2]))
        .await
        .unwrap()
        .paused()
        .unwrap();
    assert_ne!(pause.interrupts[0].question, pause.interrupts[1].question);
    let chat = thread
        .resume(pause.interrupts.iter().map(|asked| asked.answer("ok")))
        .await
        .unwrap();
    assert_eq!(
        results(&chat.done().unwrap().messages),
        [r#"[1,"ok"]"#, r#"[2,"ok"]"#]
    );
    assert_eq!(calls.count("charge"), 2);
}

#[tokio::test]
async fn resuming_after_a_fatal_error_runs_only_the_failed_call() {
    let (thread, calls) = on_thread(node(tools![mail, flaky, ask]));
    let input = asking([
        ("mail", json!({"to": "x"})),
        ("flaky", json!({})),
        ("ask", json!({"question": "?"})),
    ]);
    thread.invoke(input).await.unwrap_err();
    let pause = thread.resume([]).await.unwrap().paused().unwrap();
    let chat = thread
        .resume([pause.interrupts[0].answer("yes")])
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(results(&chat.messages), ["mailed x", "recovered", "yes"]);
    assert_eq!((calls.count("mail x"), calls.count("flaky")), (1, 2));
}

#[tokio::test]
async fn answering_a_call_by_hand_does_not_repeat_its_finished_sibling() {
    let (thread, calls) = on_thread(node(tools![ask, mail]));
    let input = asking([
        ("ask", json!({"question": "?"})),
        ("mail", json!({"to": "x"})),
    ]);
    let pause = thread.invoke(input).await.unwrap().paused().unwrap();
    thread
        .update_state(Chat::update().messages([Message::tool("c0", "by hand")]))
        .await
        .unwrap();
    let chat = thread
        .resume([pause.interrupts[0].answer("unused")])
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(results(&chat.messages), ["by hand", "mailed x"]);
    assert_eq!(calls.count("mail x"), 1);
}

#[tokio::test]
async fn a_question_without_a_thread_fails_the_run() {
    let error = runner(node(tools![ask]))
        .0
        .invoke(asking([("ask", json!({"question": "?"}))]))
        .await;
    assert!(matches!(error, Err(RunError::NeedsThread { .. })));
}
