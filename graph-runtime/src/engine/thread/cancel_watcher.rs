//! Lets a run be cancelled while nobody polls it.
//!
//! A run only moves when its future or stream is polled, and the caller of `cancel` may be the very task
//! that would poll it. So a second tokio task waits for the lease to end, and then polls the run itself.

use crate::engine::persistence::ClaimedThread;
use futures_util::FutureExt;
use parking_lot::Mutex;
use std::sync::Arc;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

/// A run sends its thread through this once it owns it.
pub(super) type ClaimSender = oneshot::Sender<Arc<ClaimedThread>>;

pub(super) async fn watched<T: Send + 'static, F>(run: impl FnOnce(ClaimSender) -> F) -> T
where
    F: Future<Output = T> + Send + 'static,
{
    let (sender, claimed) = oneshot::channel();
    let result = Arc::new(Mutex::new(None));
    let slot = result.clone();
    let mut run = Box::pin(run(sender))
        .map(move |value| *slot.lock() = Some(value))
        .shared();
    let mut claimed = Some(claimed);
    // A set aborts its task when it is dropped.
    let mut watcher = None::<JoinSet<_>>;
    let watched = std::future::poll_fn(|cx| {
        let poll = run.poll_unpin(cx);
        // A run that ends in its first poll is never left unpolled.
        if let Some(claimed) = claimed.take_if(|_| poll.is_pending()) {
            let run = run.downgrade();
            watcher.insert(JoinSet::new()).spawn(async move {
                claimed.await.ok()?.ended().await;
                run?.upgrade()?.await;
                Some(())
            });
        }
        poll
    });
    watched.await;
    result
        .lock()
        .take()
        .expect("the run stores its result before it ends")
}
