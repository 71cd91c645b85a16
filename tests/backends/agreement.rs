//! After the same random calls, a SQL backend answers as the in-memory one does.

#![cfg(any(feature = "sqlite", feature = "postgres"))]

use std::time::Duration;

use fastrand::Rng;
use graph_runtime::checkpoint::{
    Checkpointer, Claim, Commit, Head, Owner, Record, Standing, Status, ThreadQuery,
};
use graph_runtime::store::{Filter, NamespaceQuery, Put, Search, StoreBackend};
use graph_runtime::{InMemory, Store};
use serde_json::{Value, json};

const CALLS: u64 = 2500;
const HOUR: Duration = Duration::from_secs(3600);

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

fn text(random: &mut Rng) -> &'static str {
    pick(random, &["", "a", "ab", "a.b", "%", "_", "\0", "a\u{1}", "기억", "\"n\":1"])
}

fn labels(random: &mut Rng, most: usize) -> Vec<&'static str> {
    (0..random.usize(..=most)).map(|_| text(random)).collect()
}

fn value(random: &mut Rng, depth: u8) -> Value {
    let big = 1_u64 << 53;
    let scalars =
        json!([null, true, 0, -0.0, 1, 1.0, 10, -1, 1.5, 1e14, 100_000_000_000_000_u64, big + 1, big as f64]);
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
async fn call_store(store: &Store, seed: u64) -> String {
    let random = &mut Rng::with_seed(seed);
    let (offset, limit) = (pick(random, &[0, 0, 1, 7]), pick(random, &[0, 1, 3, 1000]));
    match random.u8(..10) {
        0..4 => {
            let options =
                [Put::new(), Put::new(), Put::new().if_absent(), Put::new().expires_in(Duration::ZERO)];
            let options = pick(random, &options);
            format!(
                "{:?}",
                store.put_with(labels(random, 3), text(random), &value(random, 2), options).await.map(drop)
            )
        }
        4 => format!("{:?}", store.delete(labels(random, 1), text(random)).await.unwrap()),
        5 => {
            let query = NamespaceQuery::under(labels(random, 1)).depth(random.usize(..5));
            format!("{:?}", store.namespaces(query.offset(offset).limit(limit)).await.unwrap())
        }
        _ => {
            let mut search = Search::under(labels(random, 1)).offset(offset).limit(limit);
            search.filters = (0..random.u8(..3)).map(|_| filter(random)).collect();
            search.after = (random.u8(..4) == 0).then(|| (labels(random, 2).into(), text(random).into()));
            let items = store.search::<Value>(search).await.unwrap();
            format!(
                "{:?}",
                Vec::from_iter(items.iter().map(|item| (&item.namespace, &item.key, &item.value)))
            )
        }
    }
}

async fn call_checkpointer(backend: &dyn Checkpointer, seed: u64) -> String {
    let random = &mut Rng::with_seed(seed);
    let (thread, first_owner) = pick(random, &[("", 0), ("a", 2), ("A", 4), ("기억", 6), ("%", 8)]);
    let owner = Owner(first_owner + random.u128(..2));
    let statuses =
        [None, None, Some(Status::Running), Some(Status::Paused), Some(Status::Done), Some(Status::Stopped)];
    let records = |random: &mut Rng| {
        Vec::from_iter(
            (0..random.u8(..3)).map(|_| Record { number: random.u64(1..9), bytes: text(random).into() }),
        )
    };
    let describe =
        |Head { info, last_step, notes }| format!("{:?}", (info.status, info.metadata, last_step, notes));
    match random.u8(..20) {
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
                metadata: (random.u8(..3) == 0)
                    .then(|| [("k".into(), value(random, 0))].into_iter().collect()),
                release: random.u8(..3) == 0,
            };
            match backend.commit(thread, owner, seed, &commit).await.unwrap() {
                Standing::Held | Standing::CancelRequested if commit.release => "released".into(),
                standing => format!("{standing:?}"),
            }
        }
        12 => format!("{:?}", backend.delete(thread, owner).await),
        13 => format!("{:?}", backend.request_cancel(thread, random.bool().then_some(owner)).await.unwrap()),
        14 => format!("{:?}", backend.renew(&[(thread, owner), ("missing", Owner::random())]).await.unwrap()),
        15 => format!("{:?}", backend.steps(thread, random.u64(..5)..=random.u64(..10)).await.unwrap()),
        16 | 17 => format!("{:?}", backend.head(thread).await.unwrap().map(describe)),
        _ => {
            let mut query = ThreadQuery::new().limit(random.usize(..4));
            query.status = pick(random, &statuses);
            query.metadata.extend(random.bool().then(|| ("k".into(), value(random, 0))));
            let page = backend.threads(&query).await.unwrap();
            format!(
                "{:?}",
                (Vec::from_iter(page.threads.iter().map(|t| (&t.id, t.status))), page.next.is_some())
            )
        }
    }
}

async fn agrees(backend: impl Checkpointer + StoreBackend + Clone) {
    let model = InMemory::new().with_lease(HOUR);
    let (store, model_store) = (Store::new(backend.clone()), Store::new(model.clone()));
    for seed in 0..CALLS {
        assert_eq!(call_store(&store, seed).await, call_store(&model_store, seed).await, "store call {seed}");
        assert_eq!(
            call_checkpointer(&backend, seed).await,
            call_checkpointer(&model, seed).await,
            "call {seed}"
        );
    }
}

#[cfg(feature = "sqlite")]
#[tokio::test]
async fn sqlite_agrees_with_memory() {
    let (_folder, path) = crate::support::database_path();
    agrees(graph_runtime::Sqlite::open(path).await.unwrap().with_lease(HOUR)).await;
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn postgres_agrees_with_memory() {
    let url = crate::postgres::fresh_url().await;
    agrees(graph_runtime::Postgres::connect(url).await.unwrap().with_lease(HOUR)).await;
}
