//! A person accepts, edits or rejects a call before it runs.

use graph_runtime::prelude::*;

use crate::support::{
    Chat, Node, ask, asking, mail, node, on_thread, questions, reply, results, runner,
};

fn guarded() -> Node {
    node(tools![mail, ask]).with_approval(["mail"]).unwrap()
}

fn to(whom: &str) -> (&'static str, serde_json::Value) {
    ("mail", json!({"to": whom}))
}

#[tokio::test]
async fn each_call_is_accepted_edited_or_rejected_on_its_own() {
    let (thread, calls) = on_thread(guarded());
    let pause = thread
        .invoke(asking(["a", "b", "c", "d"].map(to)))
        .await
        .unwrap()
        .paused()
        .unwrap();
    assert_eq!(
        questions(&pause)[0],
        json!({"tool": "mail", "call_id": "c0", "arguments": {"to": "a"}})
    );
    assert_eq!(
        pause.interrupts[1]
            .question_as::<ApprovalRequest>()
            .unwrap()
            .arguments["to"],
        "b"
    );
    assert_eq!(calls.all(), [""; 0]);

    let answers = [
        pause.interrupts[0].answer(Approval::Accept),
        pause.interrupts[1].answer(Approval::edit(json!({"to": "z"}))),
        pause.interrupts[2].answer(Approval::reject("not them")),
        pause.interrupts[3].answer(json!({"action": "reject"})),
    ];
    let chat = thread.resume(answers).await.unwrap().done().unwrap();
    assert_eq!(
        results(&chat.messages),
        [
            "mailed a",
            "[The user changed this call's arguments to {\"to\":\"z\"}]\nmailed z",
            "Error: the user rejected this call, so it did not run: not them",
            "Error: the user rejected this call, so it did not run",
        ]
    );
    assert_eq!(calls.all(), ["mail a", "mail z"]);
}

#[tokio::test]
async fn an_unclear_answer_leaves_the_question_open() {
    let (thread, calls) = on_thread(guarded());
    let asked = &thread
        .invoke(asking([to("a")]))
        .await
        .unwrap()
        .paused()
        .unwrap()
        .interrupts[0];
    for answer in [
        json!(true),
        json!({}),
        json!({"action": "approve"}),
        json!({"action": "accept", "arguments": {"to": "z"}}),
        json!({"action": "edit", "arguments": "z"}),
    ] {
        assert!(matches!(
            thread.resume([asked.answer(answer)]).await,
            Err(RunError::InvalidAnswer { .. })
        ));
    }
    assert_eq!(calls.all(), [""; 0]);
    assert!(
        thread
            .resume([asked.answer(json!({"action": "accept"}))])
            .await
            .unwrap()
            .done()
            .is_some()
    );
    assert_eq!(calls.all(), ["mail a"]);
}

#[tokio::test]
async fn an_approval_holds_only_for_the_arguments_shown() {
    let (thread, calls) = on_thread(guarded());
    let input = Chat::update().messages([reply([to("a")]).with_id("reply")]);
    let pause = thread.invoke(input).await.unwrap().paused().unwrap();
    thread
        .update_state(Chat::update().messages([reply([to("everyone")]).with_id("reply")]))
        .await
        .unwrap();
    let again = thread
        .resume([pause.interrupts[0].answer(Approval::Accept)])
        .await
        .unwrap()
        .paused()
        .unwrap();
    assert_eq!(questions(&again)[0]["arguments"], json!({"to": "everyone"}));
    assert_eq!(calls.all(), [""; 0]);
}

#[tokio::test]
async fn an_approval_does_not_carry_over_to_the_next_reply() {
    let (thread, calls) = on_thread(guarded());
    for turn in 0..2 {
        let pause = thread
            .invoke(asking([to("a")]))
            .await
            .unwrap()
            .paused()
            .unwrap();
        assert_eq!(calls.count("mail a"), turn);
        assert!(
            thread
                .resume([pause.interrupts[0].answer(Approval::Accept)])
                .await
                .unwrap()
                .done()
                .is_some()
        );
    }
}

#[tokio::test]
async fn an_approved_tool_can_ask_a_question_of_its_own() {
    let (thread, _) = on_thread(guarded().with_approval(["ask"]).unwrap());
    let pause = thread
        .invoke(asking([("ask", json!({"question": "A?"}))]))
        .await
        .unwrap()
        .paused()
        .unwrap();
    let edit = pause.interrupts[0].answer(Approval::edit(json!({"question": "B?"})));
    let pause = thread.resume([edit]).await.unwrap().paused().unwrap();
    assert_eq!(questions(&pause), ["B?"]);
    let chat = thread
        .resume([pause.interrupts[0].answer("yes")])
        .await
        .unwrap()
        .done()
        .unwrap();
    assert!(results(&chat.messages)[0].ends_with("\"B?\"}]\nyes"));
}

#[tokio::test]
async fn arguments_that_do_not_fit_are_neither_put_to_a_person_nor_run() {
    let (thread, calls) = on_thread(guarded());
    let pause = thread
        .invoke(asking([("mail", json!({"to": 1})), to("a")]))
        .await
        .unwrap()
        .paused()
        .unwrap();
    assert_eq!(pause.interrupts.len(), 1);
    let chat = thread
        .resume([pause.interrupts[0].answer(Approval::edit(json!({"to": 2})))])
        .await
        .unwrap();
    assert!(
        results(&chat.done().unwrap().messages)
            .iter()
            .all(|result| result.contains("expected a string"))
    );
    assert_eq!(calls.all(), [""; 0]);
}

#[tokio::test]
async fn without_a_thread_nothing_is_approved() {
    let (graph, calls) = runner(guarded());
    assert!(matches!(
        graph.invoke(asking([to("a")])).await,
        Err(RunError::NeedsThread { .. })
    ));
    assert_eq!(calls.all(), [""; 0]);
}

#[test]
fn a_misspelt_tool_is_an_error() {
    assert_eq!(
        guarded().with_approval(["mial"]).unwrap_err().to_string(),
        "cannot ask for approval: there is no tool named `mial`; the tools are: `mail`, `ask`"
    );
}

#[tokio::test]
async fn a_person_is_never_shown_a_rounded_integer() {
    #[tool]
    async fn pay(account: u128) -> String {
        account.to_string()
    }
    let call = graph_runtime::model::ToolCall::new("pay", r#"{"account": 18446744073709551617}"#);
    let input = || Chat::update().messages([Message::assistant(call.clone())]);
    let (thread, _) = on_thread(node(tools![pay]).with_approval(["pay"]).unwrap());
    let refused = thread.invoke(input()).await.unwrap().done().unwrap();
    assert!(results(&refused.messages)[0].contains("`account` does not fit in 64 bits"));
    let unasked = runner(node(tools![pay])).0.invoke(input()).await.unwrap();
    assert_eq!(results(&unasked.messages), ["18446744073709551617"]);
}
