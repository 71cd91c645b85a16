//! A thread's bytes grow with its changes, and opening it reads little more than its state.
//!
//! Every backend stores the same records, so they are counted in memory.

use crate::nodes::*;
use crate::spy::{Spy, size};
use graph_runtime::model::Message;
use graph_runtime::{Graph, Thread};
use std::collections::BTreeMap;

/// More than a step takes besides its changes.
const STEP: usize = 250;
/// The waste that is not worth a snapshot.
const SLACK: usize = 64 * 1024;
const ITEM: usize = 1000;

#[derive(State, Clone, Default, Debug, PartialEq)]
struct Bulk {
    #[reducer(sum)]
    count: usize,
    #[reducer(append)]
    list: Vec<String>,
    #[reducer(merge)]
    map: BTreeMap<usize, String>,
    #[reducer(messages)]
    messages: Vec<Message>,
    #[reducer(with = Vec::push, update = String)]
    custom: Vec<String>,
    large: String,
}

struct Workload {
    steps: usize,
    change: fn(&Bulk) -> Update![Bulk],
}

fn step(state: &Bulk, cx: &Context<Workload>) -> Update![Bulk] {
    (cx.change)(state).count(1)
}

fn goes_on(state: &Bulk, cx: &Context<Workload>) -> bool {
    state.count < cx.steps
}

graph! { Repeat<Bulk, Workload> {
    node step;
    START -> step;
    step -> match goes_on { true => step, false => END };
} }

fn item() -> String {
    "x".repeat(ITEM)
}

struct Measured {
    handle: Spy,
    graph: Graph<Repeat>,
}

impl Measured {
    async fn run(steps: usize, input: Update![Bulk], change: fn(&Bulk) -> Update![Bulk]) -> Self {
        let graph = Graph::clone(&Repeat::new(Workload { steps, change }).with_step_limit(steps));
        let measured = Self {
            handle: Database::memory().open().await,
            graph,
        };
        let live = done(measured.thread().invoke(input).await);
        assert_eq!(measured.thread().state().await.unwrap().values, live);
        measured
    }

    fn thread(&self) -> Thread<Repeat> {
        self.handle.thread(&self.graph, THREAD)
    }

    /// `written` is what changes and snapshots may take, and `held` the most that the state ever holds.
    async fn assert_bounded(&self, written: usize, held: usize) {
        let steps = self.handle.contents(THREAD).await.steps;
        let allowed = written + steps.len() * STEP;
        assert!(
            size(&steps) <= allowed,
            "{} bytes are stored, and {allowed} allowed",
            size(&steps)
        );
        for step in steps.iter().rev().step_by(steps.len() / 23) {
            let cold = self.handle.afresh();
            cold.thread(&self.graph, THREAD)
                .at(step.number.to_string().parse().unwrap())
                .state()
                .await
                .unwrap();
            let (bytes, reads) = cold.read();
            assert!(
                bytes <= 2 * held + SLACK,
                "opening step {} read {bytes} bytes",
                step.number
            );
            assert!(
                reads <= 4 + 2 * held.max(SLACK) / (16 * 1024),
                "opening step {} took {reads} reads",
                step.number
            );
        }
    }
}

#[tokio::test]
async fn a_growing_list_is_stored_once() {
    let measured = Measured::run(2000, Bulk::update(), |_| Bulk::update().list([item()])).await;
    measured.assert_bounded(2000 * ITEM, 2000 * ITEM).await;
}

#[tokio::test]
async fn a_growing_map_is_stored_once() {
    let measured = Measured::run(2000, Bulk::update(), |state| {
        Bulk::update().map([(state.count, item())])
    })
    .await;
    measured.assert_bounded(2000 * ITEM, 2000 * ITEM).await;
}

#[tokio::test]
async fn a_list_that_grows_through_a_custom_reducer_is_stored_once() {
    let measured = Measured::run(300, Bulk::update(), |_| Bulk::update().custom(item())).await;
    measured.assert_bounded(305 * ITEM, 300 * ITEM).await;
}

#[tokio::test]
async fn a_custom_reducers_list_is_not_stored_again_by_each_process() {
    let measured = Measured::run(1, Bulk::update(), |_| Bulk::update().custom(item())).await;
    for _ in 0..100 {
        done(
            measured
                .handle
                .afresh()
                .thread(&measured.graph, THREAD)
                .invoke(Bulk::update())
                .await,
        );
    }
    assert_eq!(
        measured.thread().state().await.unwrap().values.custom,
        vec![item(); 101]
    );
    measured.assert_bounded(105 * ITEM, 101 * ITEM).await;
}

#[tokio::test]
async fn a_large_key_that_is_set_to_nearly_the_same_stores_the_difference() {
    fn edit(state: &Bulk) -> Update![Bulk] {
        let (before, after) = state.large.split_at(state.count * ITEM);
        Bulk::update().large([before, "new", &after[2..]].concat())
    }
    let large: String = (0..40_000).map(|number| number.to_string()).collect();
    let size = large.len();
    Measured::run(100, Bulk::update().large(large), edit)
        .await
        .assert_bounded(size + 100 * 40, size)
        .await;
}

#[tokio::test]
async fn a_sliding_window_opens_without_what_has_left_it() {
    fn slide(state: &Bulk) -> Update![Bulk] {
        let leaving = state
            .messages
            .first()
            .filter(|_| state.messages.len() == 100);
        let removal = leaving.map(|oldest| graph_runtime::model::MessageEdit::remove(oldest.id()));
        Bulk::update()
            .messages(removal)
            .messages([Message::user(item())])
    }
    Measured::run(3000, Bulk::update(), slide)
        .await
        .assert_bounded(3 * 3000 * ITEM, 110 * ITEM)
        .await;
}

#[tokio::test]
async fn a_counter_opens_without_its_ten_thousand_steps() {
    Measured::run(10_000, Bulk::update(), |_| Bulk::update())
        .await
        .assert_bounded(0, 100)
        .await;
}

#[tokio::test]
async fn a_large_untouched_key_is_not_stored_with_each_step() {
    let large = 1000 * ITEM;
    let measured = Measured::run(2000, Bulk::update().large("x".repeat(large)), |_| {
        Bulk::update()
    })
    .await;
    measured.assert_bounded(large, large).await;
}

#[tokio::test]
async fn forks_that_rewrite_a_message_share_the_rest() {
    let say = |state: &Bulk| {
        Bulk::update().messages([Message::user(item()).with_id(state.count.to_string())])
    };
    let measured = Measured::run(300, Bulk::update(), say).await;
    let trunk = measured.thread().state().await.unwrap().id;
    for _ in 0..100 {
        let reworded = Bulk::update().messages([Message::user(item()).with_id("299")]);
        measured
            .thread()
            .at(trunk)
            .update_state(reworded)
            .await
            .unwrap();
    }
    measured.assert_bounded(400 * ITEM, 330 * ITEM).await;
}

#[tokio::test]
async fn a_fork_of_a_fork_of_a_fork_opens_in_few_reads() {
    let measured = Measured::run(1, Bulk::update(), |_| Bulk::update()).await;
    let thread = measured.thread();
    let mut tip = thread.state().await.unwrap().id;
    for _ in 0..500 {
        thread.update_state(Bulk::update().count(1)).await.unwrap();
        tip = thread
            .at(tip)
            .update_state(Bulk::update().count(1))
            .await
            .unwrap();
    }
    measured.assert_bounded(0, 100).await;
}

#[tokio::test]
async fn entering_a_subgraph_takes_no_commit_of_its_own() {
    graph! { Inner<Trace, Calls> { node line = graph Line; START -> line -> END; } }
    graph! { Outer<Trace, Calls> { node inner = graph Inner; START -> inner -> END; } }
    // The input, the two steps that others follow, and the end.
    let handle = Database::memory().open().await.crashing_after(4);
    let thread = handle.thread(&Outer::new(Calls::default()), THREAD);
    assert_eq!(
        done(thread.invoke(Trace::update()).await).log,
        ["a", "b", "c"]
    );
}

#[tokio::test]
async fn a_warm_handle_reads_only_the_last_step_for_each_turn() {
    let measured = Measured::run(300, Bulk::update(), |_| Bulk::update().list([item()])).await;
    done(measured.thread().invoke(Bulk::update()).await);
    let before = measured.handle.read().0;
    for _ in 0..10 {
        done(measured.thread().invoke(Bulk::update()).await);
    }
    assert!(measured.handle.read().0 - before < 10 * (ITEM + STEP));
}
