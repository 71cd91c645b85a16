use crate::trace::*;
use futures::TryStreamExt;
use graph_runtime::TaskEnd;
use graph_runtime::prelude::*;
use std::time::Duration;

#[derive(State, Clone, Default, Debug)]
struct Inner {
    word: String,
}

async fn speak(_: &Inner, cx: &Context) -> Update![Inner: word] {
    cx.emit(42_u8).await;
    Inner::update().word("hi")
}

graph! { Speaker<Inner> { node speak; START -> speak -> END; } }

graph! { Outer<Trace> {
    node first = mark;
    node child = graph Speaker -> (note = word);
    START -> first -> child -> END;
} }

async fn described(kinds: Kinds) -> Vec<String> {
    let describe = |event| match event {
        Event::Started { task, .. } => format!("start {task}"),
        Event::Ended {
            task,
            end: TaskEnd::Finished,
            ..
        } => format!("end {task}"),
        Event::Update { task, update, .. } => format!("{task} {update:?}"),
        Event::Values { step, values, .. } => {
            format!("values {step} {:?}", (values as std::sync::Arc<Trace>).log)
        }
        Event::SubgraphUpdate { task, update, .. } => {
            format!("{task} {:?}", update.get::<Inner>().unwrap())
        }
        Event::SubgraphValues {
            path, step, values, ..
        } => {
            format!("{path} {step} {:?}", values.get::<Inner>().unwrap().word)
        }
        Event::Custom { task, value, .. } => format!("{task} says {}", value.get::<u8>().unwrap()),
        Event::Done(Trace { note, .. }) => format!("done {note}"),
        other => panic!("{other:?}"),
    };
    Outer::new()
        .stream(Trace::update())
        .only(kinds)
        .map_ok(describe)
        .try_collect()
        .await
        .unwrap()
}

#[tokio::test]
async fn every_kind_of_event_comes_in_order_and_typed() {
    let expected = [
        "values 0 []",
        "start first",
        r#"first Update { log: ["first"] }"#,
        "end first",
        r#"values 1 ["first"]"#,
        "start child",
        r#"child 0 """#,
        "start child/speak",
        "child/speak says 42",
        r#"child/speak Update { word: "hi" }"#,
        "end child/speak",
        r#"child 1 "hi""#,
        r#"child Update { note: "hi" }"#,
        "end child",
        r#"values 2 ["first"]"#,
        "done hi",
    ];
    assert_eq!(described(Kinds::ALL).await, expected);
}

#[tokio::test]
async fn only_the_chosen_kinds_are_made() {
    assert_eq!(
        described(Kinds::CUSTOM).await,
        ["child/speak says 42", "done hi"]
    );
    assert_eq!(
        described(Kinds::TASKS).await,
        [
            "start first",
            "end first",
            "start child",
            "end child",
            "done hi"
        ]
    );
    assert_eq!(described(Kinds::UPDATES | Kinds::SUBGRAPHS).await.len(), 4);
}

#[tokio::test]
async fn a_failure_ends_its_task_and_then_the_stream() {
    fn broken() -> Result<()> {
        Err("no".into())
    }
    graph! { Broken<Trace> { node broken; START -> broken -> END; } }
    let mut events = Broken::new().stream(Trace::update()).only(Kinds::TASKS);
    assert!(matches!(
        events.next().await,
        Some(Ok(Event::Started { .. }))
    ));
    assert!(matches!(
        events.next().await,
        Some(Ok(Event::Ended {
            end: TaskEnd::Failed(_),
            ..
        }))
    ));
    assert!(matches!(
        events.next().await,
        Some(Err(RunError::Node { .. }))
    ));
    assert!(events.next().await.is_none());
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_stalls_stalls_the_run() {
    async fn chatter(_: &Trace, cx: &Context<Calls>) {
        for number in 0..10_000 {
            cx.record("event");
            cx.emit(number).await;
        }
    }
    fn item(_: usize, cx: &Context<Calls>) {
        cx.record("event");
    }
    graph! { Chatty<Trace, Calls> {
        node one = chatter, two = chatter, item;
        START -> match |state| state.total { 0 => one, 1 => [one, two], _ => send(|_| 0..10_000) -> item };
        one -> END;
        two -> END;
        item -> END;
    } }
    for shape in 0..3 {
        let calls = Calls::default();
        let mut events = Chatty::new(calls.clone()).stream(Trace::update().total(shape));
        for _ in 0..300 {
            events.next().await.unwrap().unwrap();
        }
        tokio::time::sleep(Duration::from_secs(10)).await;
        assert!(
            (100..500).contains(&calls.count("event")),
            "shape {shape}: {}",
            calls.count("event")
        );
    }
}
