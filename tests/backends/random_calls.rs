//! Seeded calls to a backend, whose answers can be compared.

#![allow(dead_code, reason = "some calls serve only the SQL backends")]

use std::time::Duration;

use fastrand::Rng;
use graph_runtime::Store;
use graph_runtime::checkpoint::{
    Checkpointer, Claim, Commit, Head, Owner, Record, Standing, Status, ThreadQuery, When,
};
use graph_runtime::store::{Filter, NamespaceQuery, Put, Search};
use serde_json::{Value, json};

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

fn text(random: &mut Rng) -> &'static str {
    pick(
        random,
        &[
            "", "a", "ab", "a.b", "%", "_", "\0", "a\u{1}", "기억", "\"n\":1",
        ],
    )
}

fn labels(random: &mut Rng, most: usize) -> Vec<&'static str> {
    (0..random.usize(..=most)).map(|_| text(random)).collect()
}

fn value(random: &mut Rng, depth: u8) -> Value {
    let big = 1_u64 << 53;
    let scalars = json!([
        null,
        true,
        0,
        -0.0,
        1,
        1.0,
        10,
        -1,
        1.5,
        1e14,
        100_000_000_000_000_u64,
        big + 1,
        big as f64
    ]);
    match random.u8(..if depth == 0 { 3 } else { 7 }) {
        0 => text(random).into(),
        1 | 2 => pick(random, scalars.as_array().unwrap()),
        3 => json!([value(random, depth - 1)]),
        _ => json!({"n": value(random, depth - 1), "0": value(random, 0)}),
    }
}

fn filter(random: &mut Rng) -> Filter {
    let field = pick(random, &["", "n", "n", "0", "n.n", "n.0"]);
    let depth = random.u8(..4) / 3;
    let operand = value(random, depth);
    match random.u8(..9) {
        0 => Filter::ne(field, operand),
        1 => Filter::gt(field, operand),
        2 => Filter::gte(field, operand),
        3 => Filter::lt(field, operand),
        4 => Filter::lte(field, operand),
        5 => Filter::is_in(field, [operand, value(random, 0)]),
        _ => Filter::eq(field, operand),
    }
}

/// Makes the call that `seed` stands for, and describes the answer without its times and versions.
pub async fn call_store(store: &Store, seed: u64) -> String {
    let random = &mut Rng::with_seed(seed);
    let (offset, limit) = (pick(random, &[0, 0, 1, 7]), pick(random, &[0, 1, 3, 1000]));
    match random.u8(..10) {
        0..4 => {
            let options = [
                Put::new(),
                Put::new(),
                Put::new().if_absent(),
                Put::new().expires_in(Duration::ZERO),
            ];
            let options = pick(random, &options);
            format!(
                "{:?}",
                store
                    .put_with(labels(random, 3), text(random), &value(random, 2), options)
                    .await
                    .map(drop)
            )
        }
        4 => format!(
            "{:?}",
            store.delete(labels(random, 1), text(random)).await.unwrap()
        ),
        5 => {
            let mut pattern = || {
                Vec::from_iter(
                    labels(random, 2)
                        .into_iter()
                        .map(|label| random.bool().then_some(label)),
                )
            };
            let query = NamespaceQuery::matching(pattern())
                .ending_with(pattern())
                .depth(random.usize(..5));
            format!(
                "{:?}",
                store
                    .namespaces(query.offset(offset).limit(limit))
                    .await
                    .unwrap()
            )
        }
        _ => {
            let mut search = Search::under(labels(random, 1)).offset(offset).limit(limit);
            search.filters = (0..random.u8(..3)).map(|_| filter(random)).collect();
            search.after =
                (random.u8(..4) == 0).then(|| (labels(random, 2).into(), text(random).into()));
            let items = store.search::<Value>(search).await.unwrap();
            format!(
                "{:?}",
                Vec::from_iter(
                    items
                        .iter()
                        .map(|item| (&item.namespace, &item.key, &item.value))
                )
            )
        }
    }
}

pub async fn call_checkpointer(backend: &dyn Checkpointer, seed: u64) -> String {
    let random = &mut Rng::with_seed(seed);
    let (thread, first_owner) = pick(
        random,
        &[("", 0), ("a", 2), ("A", 4), ("기억", 6), ("%", 8)],
    );
    let owner = Owner(first_owner + random.u128(..2));
    let statuses = [
        None,
        None,
        Some(Status::Running),
        Some(Status::Paused),
        Some(Status::Done),
        Some(Status::Stopped),
    ];
    let records = |random: &mut Rng| {
        Vec::from_iter((0..random.u8(..3)).map(|_| Record {
            number: random.u64(1..9),
            bytes: text(random).into(),
        }))
    };
    let describe =
        |Head {
             info,
             last_step,
             notes,
             ..
         }| format!("{:?}", (info.status, info.metadata, last_step, notes));
    match random.u8(..24) {
        0..4 => match backend.claim(thread, owner, random.bool()).await.unwrap() {
            Claim::Granted(head) => describe(head),
            refusal => format!("{refusal:?}"),
        },
        4..12 => {
            let commit = Commit {
                steps: records(random),
                drop_steps_before: (random.u8(..4) == 0).then(|| random.u64(..9)),
                drop_notes_before: random.bool().then(|| random.u64(..9)),
                notes: records(random),
                status: pick(random, &statuses),
                release: random.u8(..3) == 0,
            };
            match backend.commit(thread, owner, seed, &commit).await.unwrap() {
                Standing::Held | Standing::CancelRequested if commit.release => "released".into(),
                standing => format!("{standing:?}"),
            }
        }
        12 => format!("{:?}", backend.delete(thread, owner).await),
        13 => format!(
            "{:?}",
            backend
                .request_cancel(thread, random.bool().then_some(owner))
                .await
                .unwrap()
        ),
        14 => format!(
            "{:?}",
            backend
                .renew(&[(thread, owner), ("missing", Owner::random())])
                .await
                .unwrap()
        ),
        15 => format!(
            "{:?}",
            backend
                .steps(thread, random.u64(..5)..=random.u64(..10))
                .await
                .unwrap()
        ),
        20..23 => {
            let labels = [(pick(random, &["k", "k", "j"]).into(), value(random, 0))]
                .into_iter()
                .collect();
            let when = pick(random, &[When::Always, When::IfAbsent, When::IfPresent]);
            let info = backend.label(thread, &labels, when).await.unwrap();
            format!("{:?}", info.map(|info| (info.status, info.metadata)))
        }
        23 => format!(
            "{:?}",
            backend
                .info(thread)
                .await
                .unwrap()
                .map(|info| (info.status, info.metadata))
        ),
        16 | 17 => format!("{:?}", backend.head(thread).await.unwrap().map(describe)),
        _ => {
            let mut query = ThreadQuery::new().limit(random.usize(..4));
            query.status = pick(random, &statuses);
            query
                .metadata
                .extend(random.bool().then(|| ("k".into(), value(random, 0))));
            let page = backend.threads(&query).await.unwrap();
            format!(
                "{:?}",
                (
                    Vec::from_iter(page.threads.iter().map(|t| (&t.id, t.status))),
                    page.next.is_some()
                )
            )
        }
    }
}
