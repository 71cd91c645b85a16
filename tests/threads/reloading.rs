//! After any mix of calls, each snapshot reads back as the state that the run had in memory.

use crate::nodes::*;
use fastrand::Rng;
use graph_runtime::model::{Message, MessageEdit};
use graph_runtime::{CheckpointId, Events, Thread};
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

on_every_backend!(every_snapshot_equals_the_live_state);

#[derive(State, Clone, Default, Debug, PartialEq)]
struct Mixed {
    #[reducer(append)]
    list: Vec<u32>,
    #[reducer(append)]
    queue: VecDeque<u8>,
    #[reducer(append)]
    text: String,
    #[reducer(sum)]
    sum: i64,
    #[reducer(merge)]
    map: HashMap<u8, String>,
    #[reducer(merge)]
    set: BTreeSet<u8>,
    #[reducer(with = |kept, new| *kept = new.max(*kept))]
    highest: u32,
    #[reducer(with = slide, update = u64)]
    window: Vec<u64>,
    #[reducer(messages)]
    messages: Vec<Message>,
    plain: Option<String>,
}

/// Soon large enough to be stored by patches.
fn slide(window: &mut Vec<u64>, seed: u64) {
    let mut random = Rng::with_seed(seed);
    window.extend(std::iter::repeat_with(|| random.u64(..)).take(60));
    window.drain(..window.len().saturating_sub(400));
}

type Addition = Update![Mixed: list, queue, text, sum, map, set, highest, window, messages];

fn addition(random: &mut Rng) -> Addition {
    (0..random.usize(..4)).fold(Mixed::update(), |update, _| match random.u8(..9) {
        0 => update.list([random.u32(..), random.u32(..)]),
        1 => update.queue([random.u8(..)]),
        2 => update.text("é".repeat(random.usize(..3000))),
        3 => update.sum(random.i64(-9..9)),
        4 => update.map([(random.u8(..6), "m".repeat(random.usize(..9000)))]),
        5 => update.set([random.u8(..20), random.u8(..20)]),
        6 => update.highest(random.u32(..)),
        7 => update.window(random.u64(..)),
        _ => update.messages([
            Message::user(random.u32(..).to_string()).with_id(random.u8(..9).to_string())
        ]),
    })
}

fn any_update(random: &mut Rng, state: &Mixed) -> Update![Mixed] {
    let update: Update![Mixed] = Mixed::update();
    let update = match (random.u8(..12), random.choice(&state.messages)) {
        (0, _) => update.replace_list(vec![random.u32(..)]),
        (1, _) => update.replace_text(String::new()),
        (2, _) => update.replace_map(HashMap::new()),
        (3, _) => update.replace_set(BTreeSet::new()),
        (4, _) => update.messages([MessageEdit::RemoveAll]),
        (5 | 6, Some(message)) => update.messages([MessageEdit::remove(message.id())]),
        (7 | 8, _) => update.plain(random.bool().then(|| "p".repeat(random.usize(..40_000)))),
        (9, _) => update.replace_text(format!("<{}>", state.text)),
        _ => update,
    };
    update.and(addition(random))
}

/// A node's choices follow from the state, so that it asks the same again when it starts over.
fn dice(state: &Mixed, cx: &Context<u64>) -> Rng {
    let place = cx.task().step * 100 + cx.task().index as u64;
    Rng::with_seed(**cx ^ place << 8 ^ (state.text.len() as u64) << 24 ^ (state.sum as u64) << 48)
}

fn alone(state: &Mixed, cx: &Context<u64>) -> Update![Mixed] {
    any_update(&mut dice(state, cx), state)
}

async fn beside(state: &Mixed, cx: &Context<u64>) -> Result<Addition> {
    let mut random = dice(state, cx);
    if random.u8(..4) == 0 {
        cx.interrupt::<String>(()).await?;
    }
    Ok(addition(&mut random))
}

graph! { Inner<Mixed, u64> { node a = beside, b = beside; START -> a -> b -> END; } }
graph! { Shuffle<Mixed, u64> {
    node first = alone, beside, together = graph Inner, inner = graph Inner, last = alone;
    START -> first -> [beside, together];
    beside -> match |state| state.sum % 2 == 0 { true => inner, false => END };
    together -> END;
    inner -> last -> END;
} }

/// What each stored snapshot should hold.
type Expected = BTreeMap<CheckpointId, Mixed>;

/// The state that a run shows after a step is that of the thread's newest snapshot.
async fn follow(
    mut events: Events<Mixed, Outcome<Mixed>>,
    handle: &crate::spy::Spy,
    id: &str,
    expected: &mut Expected,
) {
    use graph_runtime::checkpoint::Checkpointer;
    while let Some(event) = events.next().await {
        if let Event::Values { values, .. } = event.unwrap() {
            let newest = handle
                .head(id)
                .await
                .unwrap()
                .unwrap()
                .last_step
                .unwrap()
                .number;
            expected.insert(newest.to_string().parse().unwrap(), Mixed::clone(&values));
        }
    }
}

async fn every_snapshot_equals_the_live_state(db: Database) {
    let mut handle = db.open().await;
    for seed in 0..if db.is_on_disk() { 2 } else { 30 } {
        let (mut random, graph, id) = (Rng::with_seed(seed), Shuffle::new(seed), seed.to_string());
        let mut expected = Expected::new();
        expected.insert(
            handle
                .thread(&graph, &id)
                .update_state(Mixed::update())
                .await
                .unwrap(),
            Mixed::default(),
        );
        for _ in 0..60 {
            if random.u8(..4) == 0 {
                handle = handle.afresh();
            }
            let mut thread: Thread<Shuffle> = handle.thread(&graph, &id);
            if random.u8(..5) == 0 {
                thread = thread.at(*random.choice(expected.keys()).unwrap());
            }
            let now = thread.state().await.unwrap();
            // An abandoned step keeps what its subgraphs wrote, which only the next run shows.
            let mut before = expected.get(&now.id).unwrap_or(&now.values).clone();
            assert_eq!(now.values, before, "seed {seed}");
            let update = any_update(&mut random, &before);
            let is_over = now.next.is_empty();
            let events = match random.u8(..10) {
                0 => {
                    thread.prune(random.usize(..12)).await.unwrap();
                    let kept = snapshots(&handle.thread(&graph, &id)).await;
                    expected.retain(|id, _| *id >= kept[kept.len() - 1].id);
                    expected
                        .entry(kept[0].id)
                        .or_insert_with(|| kept[0].values.clone());
                    continue;
                }
                choice @ (1..=3) => {
                    before.apply(update.clone()).unwrap();
                    let edited = match choice {
                        1 if now.next != ["first"] => thread.update_state_as("first", update).await,
                        _ => thread.update_state(update).await,
                    };
                    expected.insert(edited.unwrap(), before);
                    continue;
                }
                4 if !is_over => {
                    thread.abandon().await.unwrap();
                    handle.thread(&graph, &id).stream(Mixed::update())
                }
                _ if is_over => thread.stream(update),
                _ => thread.stream_resume(
                    now.interrupts
                        .iter()
                        .take(1)
                        .map(|asked| asked.answer("yes")),
                ),
            };
            follow(events.only(Kinds::VALUES), &handle, &id, &mut expected).await;
        }
        let reloaded = snapshots(&handle.afresh().thread(&graph, &id)).await;
        let reloaded: Expected = reloaded
            .into_iter()
            .map(|snapshot| (snapshot.id, snapshot.values))
            .collect();
        for (at, live) in &expected {
            assert_eq!(reloaded.get(at), Some(live), "seed {seed}, checkpoint {at}");
        }
    }
}
