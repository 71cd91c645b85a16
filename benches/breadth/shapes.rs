//! Steps that are wide, and graphs that are deep.

use crate::trial::{Counts, Trial, text};
use graph_runtime::prelude::*;

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Work {
    #[reducer(append)]
    items: Vec<usize>,
    #[reducer(messages)]
    messages: Vec<Message>,
    goal: usize,
}

fn check_items(work: &Work) {
    assert!(work.goal > 0 && work.items.iter().copied().eq(0..work.goal));
}

fn item(number: usize, _: &Work) -> Update![Work: items] {
    Work::update().items([number])
}

graph! { Spread<Work> { node item; START -> send(|work| 0..work.goal) -> item -> END; } }

/// One step of `n` sent tasks, each of which appends a number.
pub async fn sent_tasks(trial: &mut Trial, n: usize) {
    let counts = Counts {
        tasks: n,
        ..Counts::steps(1)
    };
    trial
        .runs(&Spread::new(), Work::update().goal(n), counts, check_items)
        .await;
}

fn message(number: usize) -> Message {
    Message::user(text(number, 100)).with_id(number.to_string())
}

async fn reply(number: usize, work: &Work, cx: &Context) -> Update![Work: messages] {
    cx.emit(number).await;
    Work::update().messages([message(work.goal + number)])
}

fn sees_only_its_own(work: &Work) -> bool {
    work.messages.len() == work.goal + 1
}

async fn sees_only_its_own_later(work: &Work) -> bool {
    sees_only_its_own(work)
}

fn wrong_view(_: &Work) -> Result<Update![Work: goal]> {
    Err(Error::msg("a router saw the wrong messages"))
}

graph! { Route<Work> {
    node reply, wrong_view;
    START -> send(|work| 0..work.goal) -> reply -> match sees_only_its_own { true => END, false => wrong_view };
    wrong_view -> END;
} }

graph! { RouteLater<Work> {
    node reply, wrong_view;
    START -> send(|work| 0..work.goal) -> reply;
    reply -> match sees_only_its_own_later { true => END, false => wrong_view };
    wrong_view -> END;
} }

fn routed(n: usize) -> (Update![Work], Counts, impl Fn(&Work)) {
    let input = Work::update().goal(n).messages((0..n).map(message));
    let check = move |end: &Work| assert!(end.messages.iter().cloned().eq((0..2 * n).map(message)));
    (
        input,
        Counts {
            tasks: n,
            custom: n,
            ..Counts::steps(1)
        },
        check,
    )
}

/// `n` sent tasks each add to a conversation of `n` messages, and each has a router that reads it.
pub async fn routers(trial: &mut Trial, n: usize) {
    let (input, counts, check) = routed(n);
    trial.runs(&Route::new(), input, counts, check).await;
}

pub async fn async_routers(trial: &mut Trial, n: usize) {
    let (input, counts, check) = routed(n);
    trial.runs(&RouteLater::new(), input, counts, check).await;
}

fn leaf(work: &Work) -> Update![Work: items] {
    Work::update().items([work.items.len()])
}

graph! { Depth10<Work> { node leaf; START -> leaf -> END; } }

macro_rules! around {
    ($($outer:ident($inner:ident))*) => {
        $(graph! { $outer<Work> { node inner = graph $inner; START -> inner -> END; } })*
    };
}

around! {
    Depth9(Depth10) Depth8(Depth9) Depth7(Depth8) Depth6(Depth7) Depth5(Depth6)
    Depth4(Depth5) Depth3(Depth4) Depth2(Depth3) Depth1(Depth2)
}

graph! { Nested<Work> {
    node inner = graph Depth1;
    START -> inner -> match |work| work.items.len() < work.goal { true => inner, false => END };
} }

/// `n` runs of a node that is ten subgraphs deep.
pub async fn nested(trial: &mut Trial, n: usize) {
    let counts = Counts {
        subgraph_tasks: 10 * n,
        ..Counts::steps(n)
    };
    trial
        .runs(&Nested::new(), Work::update().goal(n), counts, check_items)
        .await;
}
