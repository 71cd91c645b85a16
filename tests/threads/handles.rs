//! What one handle does, or suffers, stays with that handle.

use crate::nodes::*;
use crate::spy::Spy;
use graph_runtime::checkpoint::StorageError;
use std::sync::Arc;
use std::time::Duration;

async fn wait(_: &Trace, cx: &Context<Calls>) {
    cx.record("began");
    std::future::pending().await
}

graph! { Endless<Trace, Calls> { node wait; START -> wait -> END; } }

#[tokio::test]
async fn two_wrappers_over_one_backend_renew_only_their_own_leases() {
    let backend = InMemory::new().with_lease(Duration::from_secs(2));
    let healthy = Spy::new(Arc::new(backend));
    let cut_off = healthy.sibling().stalled();
    let graph = Endless::new(Calls::default());
    tokio::select! {
        result = healthy.thread(&graph, "kept").invoke(Trace::update()) => panic!("{result:?}"),
        () = async {
            let lost = cut_off.thread(&graph, "lost").invoke(Trace::update()).await;
            assert_fails!(lost, RunError::Storage(StorageError::ClaimLost));
            tokio::time::sleep(Duration::from_millis(500)).await;
        } => {}
    }
}

#[tokio::test]
async fn an_outage_does_not_block_a_thread_of_the_same_name_on_another_database() {
    let graph = Endless::new(Calls::default());
    let down = Spy::new(Arc::new(InMemory::new()));
    let mut run = Box::pin(down.thread(&graph, "t").invoke(Trace::update()));
    assert!(futures::poll!(&mut run).is_pending());
    assert_eq!(graph.deps().all(), ["began"]);
    down.hang();
    drop(run);

    let other = Spy::new(Arc::new(InMemory::new())).thread(&graph, "t");
    let read = tokio::time::timeout(Duration::from_secs(60), other.info());
    assert!(
        read.await
            .expect("it waited for the other database")
            .unwrap()
            .is_none()
    );
}
