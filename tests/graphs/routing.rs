use crate::trace::*;
use graph_runtime::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

enum Size {
    Small,
    Large(i64),
}

#[tokio::test]
async fn routers_may_be_async_fallible_or_closures_that_borrow() {
    async fn size(state: &Trace, cx: &Context<i64>) -> Result<Size> {
        let value: i64 = state.note.parse()?;
        Ok(if value < *cx.deps() {
            Size::Small
        } else {
            Size::Large(value)
        })
    }
    graph! { Sort<Trace, i64> {
        node small = mark, large = mark, huge = mark, seven = mark;
        START -> match size { Size::Small => small, Size::Large(n) if n > 100 => [large, huge], Size::Large(_) => large };
        small -> match |state| state.note.as_str() { "7" => seven, _ => END };
        large -> match |state: &Trace, cx| state.total > **cx { true | false => END };
        huge -> END;
        seven -> END;
    } }
    let run = |note: &str| Sort::new(10).invoke(Trace::update().note(note));
    assert_eq!(run("7").await.unwrap().log, ["small", "seven"]);
    assert_eq!(run("50").await.unwrap().log, ["large"]);
    assert_eq!(run("500").await.unwrap().log, ["huge", "large"]);
    let error = run("many").await.unwrap_err();
    assert!(
        matches!(&error, RunError::Router { task, source, .. } if task.node == "START" && source.is::<std::num::ParseIntError>())
    );
}

#[tokio::test]
async fn arms_that_name_ok_and_err_match_the_result_itself() {
    graph! { Parse<Trace> {
        node good = mark, bad = mark;
        START -> match |state| state.note.parse::<u8>() { Ok(_) => good, Err(_) => bad };
        good -> END;
        bad -> END;
    } }
    assert_eq!(
        Parse::new()
            .invoke(Trace::update().note("x"))
            .await
            .unwrap()
            .log,
        ["bad"]
    );
}

#[tokio::test]
async fn string_literals_match_an_owned_string() {
    fn pick(state: &Trace) -> (Update![Trace: log], String) {
        (Trace::update(), state.note.to_lowercase())
    }
    graph! { Named<Trace> {
        node pick, yes = mark;
        START -> match |state| state.note.to_uppercase() { "YES" | "NO" => pick, _ => END };
        pick -> match { "yes" => yes, _ => END };
        yes -> END;
    } }
    let run = |note: &str| Named::new().invoke(Trace::update().note(note));
    assert_eq!(run("Yes").await.unwrap().log, ["yes"]);
    assert!(run("No").await.unwrap().log.is_empty());
}

#[tokio::test]
async fn each_copy_of_a_worker_picks_its_own_arm() {
    async fn judge(item: i64) -> Result<(Update![Trace: total], bool)> {
        Ok((Trace::update().total(item), item % 2 == 0))
    }
    graph! { Judge<Trace> {
        node judge, even = mark, odd = mark;
        START -> send(items) -> judge -> match { true => even, false => odd };
        even -> END;
        odd -> END;
    } }
    let run = |items| Judge::new().invoke(Trace::update().items(items));
    assert_eq!(run(vec![1, 2, 3]).await.unwrap().log, ["even", "odd"]);
    assert_eq!(run(vec![2, 4]).await.unwrap().log, ["even"]);
    assert!(run(vec![]).await.unwrap().log.is_empty());
}

#[tokio::test]
async fn an_arm_can_send() {
    graph! { Maybe<Trace> {
        node w = work, none = mark;
        START -> match each |state| state.items.iter().map(|item| *item > 0) { true => send(items) -> w, false => none };
        w -> END;
        none -> END;
    } }
    assert_eq!(
        Maybe::new()
            .invoke(Trace::update().items(vec![1, 2, 0]))
            .await
            .unwrap()
            .log,
        ["none", "w:1", "w:2", "w:0"]
    );
}

static COPIES: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct Counted;

impl Clone for Counted {
    fn clone(&self) -> Self {
        COPIES.fetch_add(1, Relaxed);
        Self
    }
}

#[derive(State, Clone, Default)]
struct Wide {
    #[reducer(append)]
    list: Vec<i64>,
    #[reducer(sum)]
    sum: i64,
    #[reducer(merge)]
    map: BTreeMap<i64, i64>,
    #[reducer(merge)]
    set: BTreeSet<i64>,
    large: Counted,
}

fn add(item: i64) -> Update![Wide: list, sum, map, set] {
    Wide::update()
        .list([item])
        .sum(item)
        .map([(0, item), (item, item)])
        .set([0, item])
}

fn sees_only_its_own(view: &Wide) -> bool {
    let own = view.sum;
    view.list == [0, own]
        && view.map == [(0, own), (own, own)].into()
        && view.set == [0, own].into()
}

#[tokio::test]
async fn a_router_sees_its_own_update_and_no_siblings() {
    async fn sees_later(view: &Wide) -> bool {
        tokio::task::yield_now().await;
        sees_only_its_own(view)
    }
    fn wrong() -> Result<()> {
        Err("saw a sibling's update".into())
    }
    graph! { Now<Wide> {
        node add, wrong;
        START -> send(|_| 1..=50) -> add -> match sees_only_its_own { true => END, false => wrong };
        wrong -> END;
    } }
    graph! { Later<Wide> {
        node add, wrong;
        START -> send(|_| 1..=50) -> add -> match sees_later { true => END, false => wrong };
        wrong -> END;
    } }
    graph! { Around<Wide> {
        node inner = graph Now;
        START -> inner -> END;
    } }
    let input = || Wide::update().list([0]).map([(0, 0)]).set([0]);
    let done = Around::new().invoke(input()).await.unwrap();
    assert_eq!(
        (
            done.sum,
            done.list.len(),
            done.map.len(),
            done.map[&0],
            done.set.len()
        ),
        (1275, 51, 51, 50, 51)
    );
    assert_eq!(
        COPIES.load(Relaxed),
        0,
        "neither a sync router nor a lone subgraph needs a copy of the state"
    );
    assert_eq!(Later::new().invoke(input()).await.unwrap().sum, 1275);

    COPIES.store(0, Relaxed);
    assert_eq!(
        Later::new()
            .with_max_concurrency(3)
            .invoke(input())
            .await
            .unwrap()
            .sum,
        1275
    );
    assert_eq!(
        COPIES.load(Relaxed),
        3,
        "only async routers that overlap need a copy each"
    );
}

#[tokio::test]
async fn a_routers_view_of_a_conversation_leaves_no_trace_in_it() {
    #[derive(State, Clone, Default)]
    struct Chat {
        #[reducer(messages)]
        messages: Vec<Message>,
    }
    fn say(id: &'static str) -> Update![Chat: messages] {
        Chat::update().messages([Message::user("new").with_id(id)])
    }
    fn note(chat: &Chat, cx: &Context<Calls>) -> bool {
        cx.record(
            chat.messages
                .iter()
                .map(|message| format!("{}:{} ", message.id(), message.text()))
                .collect::<String>(),
        );
        true
    }
    graph! { Talk<Chat, Calls> {
        node say, rest = pass;
        START -> send(|_| ["b", "a", "c", "b"]) -> say -> match note { true => END, false => rest };
        rest -> END;
    } }
    let graph = Talk::new(Calls::default());
    let chat = graph
        .invoke(Chat::update().messages([Message::user("old").with_id("a")]))
        .await
        .unwrap();
    assert_eq!(
        graph.deps().all(),
        ["a:old b:new ", "a:new ", "a:old c:new ", "a:old b:new "]
    );
    assert_eq!(
        Vec::from_iter(chat.messages.iter().map(Message::id)),
        ["a", "b", "c"]
    );
}
