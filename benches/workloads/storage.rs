//! Threads and the store, on each backend. Postgres cases need `GRAPH_TEST_POSTGRES`, a server's URL.

use crate::agent::{self, Agent, Chat};
use crate::timer::Timer;
use graph_runtime::checkpoint::Checkpointer;
use graph_runtime::prelude::*;
use graph_runtime::store::{Filter, Search};
use serde_json::{Value, json};
use std::sync::Arc;

#[cfg(feature = "postgres")]
#[path = "../../tests/support/postgres.rs"]
mod postgres;

crate::cases! {
    "graph-runtime" "agent_memory" [100, 1000, 10_000] => agent_on(Kind::Memory);
    #[cfg(feature = "sqlite")] "graph-runtime" "agent_sqlite" [100, 1000, 10_000] => agent_on(Kind::Sqlite);
    #[cfg(feature = "postgres")] "graph-runtime" "agent_postgres" [1000] => agent_on(Kind::Postgres);
    #[cfg(feature = "sqlite")] "graph-runtime" "threads_sqlite" [1, 64] => threads_at_once(Kind::Sqlite);
    #[cfg(feature = "sqlite")] "graph-runtime" "open_sqlite" [10_000] => open_thread(Kind::Sqlite);
    #[cfg(feature = "postgres")] "graph-runtime" "open_postgres" [10_000] => open_thread(Kind::Postgres);
    "graph-runtime" "chat_memory" [1000] => chat(Kind::Memory);
    #[cfg(feature = "sqlite")] "graph-runtime" "chat_sqlite" [1000] => chat(Kind::Sqlite);
    #[cfg(feature = "postgres")] "graph-runtime" "chat_postgres" [1000] => chat(Kind::Postgres);
    "graph-runtime" "store_memory" [100_000] => store(Kind::Memory);
    #[cfg(feature = "sqlite")] "graph-runtime" "store_sqlite" [100_000] => store(Kind::Sqlite);
    #[cfg(feature = "postgres")] "graph-runtime" "store_postgres" [100_000] => store(Kind::Postgres);
}

#[derive(Clone, Copy)]
enum Kind {
    Memory,
    #[cfg(feature = "sqlite")]
    Sqlite,
    #[cfg(feature = "postgres")]
    Postgres,
}

/// An empty database.
struct Database {
    checkpointer: Arc<dyn Checkpointer>,
    store: Store,
    folder: Option<tempfile::TempDir>,
}

impl Database {
    async fn new(kind: Kind) -> Self {
        fn on(
            backend: impl Checkpointer + Into<Store> + Clone,
            folder: Option<tempfile::TempDir>,
        ) -> Database {
            Database {
                checkpointer: Arc::new(backend.clone()),
                store: backend.into(),
                folder,
            }
        }
        match kind {
            Kind::Memory => on(InMemory::new(), None),
            #[cfg(feature = "sqlite")]
            Kind::Sqlite => {
                let folder = tempfile::tempdir().unwrap();
                on(
                    Sqlite::open(folder.path().join("bench.db")).await.unwrap(),
                    Some(folder),
                )
            }
            #[cfg(feature = "postgres")]
            Kind::Postgres => on(
                Postgres::connect(&postgres::fresh_url().await)
                    .await
                    .unwrap(),
                None,
            ),
        }
    }

    fn agent(&self, turns: usize) -> Agent<Saved> {
        agent::with_turns(turns).with_checkpointer(self.checkpointer.clone())
    }

    /// Closing the last handle folds the write-ahead log into the file.
    async fn note_size(self, timer: &mut Timer) {
        let Self {
            checkpointer,
            store,
            folder: Some(folder),
        } = self
        else {
            return;
        };
        drop((checkpointer, store));
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        let files = std::fs::read_dir(folder.path()).unwrap();
        timer.note(
            "bytes",
            files
                .map(|file| file.unwrap().metadata().unwrap().len())
                .sum::<u64>(),
        );
        timer.note("sqlite", "wal/full");
    }
}

async fn agent_on(timer: &mut Timer, turns: usize, kind: Kind) {
    while timer.wants_more() {
        let database = Database::new(kind).await;
        let thread = database.agent(turns).thread("bench");
        timer
            .time(async { thread.invoke(Chat::says(0)).await })
            .await
            .unwrap()
            .done()
            .unwrap()
            .check(turns);
        thread.state().await.unwrap().values.check(turns);
        drop(thread);
        database.note_size(timer).await;
    }
}

/// Each of `threads` threads takes 200 tool turns.
#[cfg(feature = "sqlite")]
async fn threads_at_once(timer: &mut Timer, threads: usize, kind: Kind) {
    const TURNS: usize = 200;
    timer.note("steps", threads * (2 * TURNS + 1));
    while timer.wants_more() {
        let database = Database::new(kind).await;
        let graph = database.agent(TURNS);
        let start = |id: usize| tokio::spawn(graph.thread(id.to_string()).invoke(Chat::says(0)));
        let outcomes = timer
            .time(async { futures::future::try_join_all((0..threads).map(start)).await })
            .await
            .unwrap();
        outcomes
            .into_iter()
            .for_each(|outcome| outcome.unwrap().done().unwrap().check(TURNS));
    }
}

/// Reads and decodes the state of a thread of `steps` steps.
#[cfg(any(feature = "sqlite", feature = "postgres"))]
async fn open_thread(timer: &mut Timer, steps: usize, kind: Kind) {
    let database = Database::new(kind).await;
    let thread = database.agent(steps / 2).thread("bench");
    thread
        .saving_on_exit()
        .invoke(Chat::says(0))
        .await
        .unwrap()
        .done()
        .unwrap();
    while timer.wants_more() {
        timer
            .time(thread.state())
            .await
            .unwrap()
            .values
            .check(steps / 2);
    }
}

/// One thread that gets `turns` separate inputs, each through a graph built for that request.
async fn chat(timer: &mut Timer, turns: usize, kind: Kind) {
    while timer.wants_more() {
        let database = Database::new(kind).await;
        let all_turns = async {
            for turn in 0..turns {
                let outcome = database
                    .agent(0)
                    .thread("bench")
                    .invoke(Chat::says(2 * turn))
                    .await;
                assert_eq!(
                    outcome.unwrap().done().unwrap().messages.len(),
                    2 * turn + 2
                );
            }
        };
        timer.time(all_turns).await;
        database
            .agent(0)
            .thread("bench")
            .state()
            .await
            .unwrap()
            .values
            .check(turns - 1);
    }
}

/// `items` items, a hundred for each user. The time is that of one `get`; the line has two searches too.
async fn store(timer: &mut Timer, items: usize, kind: Kind) {
    let database = Database::new(kind).await;
    let store = &database.store;
    let place = |item: usize| {
        (
            ["users".to_owned(), (item / 100).to_string()],
            (item % 100).to_string(),
        )
    };
    let put = async |item: usize| {
        let (namespace, key) = place(item);
        store
            .put(
                namespace,
                &key,
                &json!({"number": item, "text": "x".repeat(200)}),
            )
            .await
            .unwrap();
    };
    for first in (0..items).step_by(500) {
        futures::future::join_all((first..items.min(first + 500)).map(put)).await;
    }
    let mut random = fastrand::Rng::with_seed(1);
    while timer.wants_more() {
        let item = random.usize(..items);
        let (namespace, key) = place(item);
        assert_eq!(
            timer
                .time(store.get::<Value>(namespace, &key))
                .await
                .unwrap()
                .unwrap()
                .value["number"],
            item
        );
    }
    for (name, whole_store) in [
        ("search_one_user_seconds", false),
        ("search_all_seconds", true),
    ] {
        let mut seconds = Vec::new();
        for _ in 0..11 {
            let item = random.usize(..items);
            let search = if whole_store {
                Search::under(["users"])
            } else {
                Search::under(place(item).0)
            };
            let began = std::time::Instant::now();
            assert_eq!(
                store
                    .search::<Value>(search.filter(Filter::eq("number", item)))
                    .await
                    .unwrap()
                    .len(),
                1
            );
            seconds.push(began.elapsed().as_secs_f64());
        }
        seconds.sort_by(f64::total_cmp);
        timer.note(name, seconds[seconds.len() / 2]);
    }
}
