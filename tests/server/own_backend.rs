//! A backend that is written outside the crate, with only the methods that it must have.

use crate::graphs::{Bench, background, done, job};
use crate::site::Site;
use async_trait::async_trait;
use bytes::Bytes;
use graph_runtime::checkpoint::runs::*;
use graph_runtime::checkpoint::*;
use graph_runtime::server::Server;
use graph_runtime::store::{
    Item, Namespace, NamespaceQuery, Search, StoreBackend, StoreError, Write,
};
use graph_runtime::{InMemory, testing};
use serde_json::json;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Notes the name of each call, and never begins a run as it admits it.
#[derive(Clone)]
struct Metered {
    inner: InMemory,
    calls: Arc<Mutex<Vec<&'static str>>>,
}

impl Metered {
    fn new() -> Self {
        Self {
            inner: InMemory::new().with_lease(Duration::from_secs(2)),
            calls: Arc::default(),
        }
    }
}

macro_rules! forward {
    ($trait:ident, $error:ty; { $($own:tt)* } $($name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {
        #[async_trait]
        impl $trait for Metered {
            $($own)*
            $(async fn $name(&self, $($argument: $type),*) -> Result<$output, $error> {
                self.calls.lock().unwrap().push(stringify!($name));
                $trait::$name(&self.inner, $($argument),*).await
            })*
        }
    };
}

forward! { Checkpointer, StorageError;
    {
        fn lease_duration(&self) -> Duration {
            self.inner.lease_duration()
        }
    }
    claim(thread: &str, owner: Owner, create: bool) -> Claim;
    renew(claims: &[(&str, Owner)]) -> Vec<Standing>;
    commit(thread: &str, owner: Owner, serial: u64, commit: &Commit) -> Standing;
    request_cancel(thread: &str, only: Option<Owner>) -> Option<Owner>;
    delete(thread: &str, owner: Owner) -> ();
    label(thread: &str, labels: &Metadata, when: When) -> Option<ThreadInfo>;
    head(thread: &str) -> Option<Head>;
    steps(thread: &str, numbers: RangeInclusive<u64>) -> Vec<Record>;
    threads(query: &ThreadQuery) -> ThreadPage;
}

forward! { RunLog, StorageError;
    {
        async fn admit(&self, run: &NewRun) -> Result<Admission, StorageError> {
            let mut run = run.clone();
            run.begins = false;
            self.inner.admit(&run).await
        }
    }
    run(thread: &str, id: &str) -> Option<RunRecord>;
    runs(thread: &str, statuses: &[RunStatus], offset: usize, limit: usize) -> Vec<RunRecord>;
    first_in_line(thread: &str) -> Option<RunRecord>;
    unfinished() -> Vec<OpenRun>;
    spec(run: u64) -> Option<Bytes>;
    begin(seen: &RunRecord) -> Option<AttemptStart>;
    hand_back(attempt: FencingToken, losses: u64) -> ();
    cancel_run(run: u64) -> bool;
    end(run: u64, status: RunStatus, outcome: Bytes) -> bool;
    forget(thread: &str, id: Option<&str>) -> ();
    watch(run: u64, modes: u8) -> ();
    append_events(attempt: FencingToken, batch: &EventBatch) -> ();
    progress(runs: &[u64]) -> Vec<RunProgress>;
    events(after: &[(u64, u64)]) -> Vec<Vec<Bytes>>;
    expire_events() -> ();
    spent_threads(age: Duration) -> Vec<String>;
}

forward! { StoreBackend, StoreError;
    {}
    get(namespace: &Namespace, key: &str) -> Option<Item>;
    put(write: Write) -> bool;
    delete(namespace: &Namespace, key: &str) -> bool;
    search(search: &Search, similar_to: Option<&[f32]>) -> Vec<Item>;
    namespaces(query: &NamespaceQuery) -> Vec<Namespace>;
}

#[tokio::test]
async fn it_passes_the_exported_checks() {
    testing::check_run_log(Metered::new()).await.unwrap();
}

#[tokio::test]
async fn a_server_runs_on_it() {
    let backend = Metered::new();
    let bench = Bench::default();
    let site = Site::start(bench.serve(Server::new(backend.clone()))).await;
    background(&site, job("remember gate")).await;
    let queued = background(&site, job("b")).await;
    bench.open("gate");
    assert_eq!(
        site.get(&format!("{queued}/join")).await,
        done("remember gate b")
    );
    assert_eq!(site.post("/threads/count", json!({})).await, 1);
    site.ok("DELETE /threads/t", json!(null)).await;

    let calls = backend.calls.lock().unwrap();
    let count = |name| calls.iter().filter(|call| **call == name).count();
    assert_eq!(["begin", "end", "put", "delete"].map(count), [2, 2, 1, 1]);
}
