//! Lets a run be cancelled while nobody polls it.
//!
//! A run only moves when its future or stream is polled, and the caller of `cancel` may be the very task
//! that would poll it. So a second tokio task waits for the lease to end, and then polls the run itself.

use crate::engine::run::Shared;
use futures_util::FutureExt;
use parking_lot::Mutex;
use std::sync::Arc;
use tokio::sync::oneshot;

/// A run sends its shared part through this once it owns its thread.
pub(super) type Backup = oneshot::Sender<Arc<Shared>>;

pub(super) async fn with_backup<T: Send + 'static, F>(run: impl FnOnce(Backup) -> F) -> T
where
    F: Future<Output = T> + Send + 'static,
{
    let (backup, claimed) = oneshot::channel::<Arc<Shared>>();
    let result = Arc::new(Mutex::new(None));
    let slot = result.clone();
    let mut run = Box::pin(run(backup))
        .map(move |value| *slot.lock() = Some(value))
        .shared();
    let (mut claimed, mut _watcher) = (Some(claimed), None);
    let watched = std::future::poll_fn(|cx| {
        let poll = run.poll_unpin(cx);
        // A run that ends in its first poll is never left unpolled.
        if let Some(claimed) = claimed.take_if(|_| poll.is_pending()) {
            let weak = run.downgrade();
            _watcher = Some(AbortOnDrop(tokio::spawn(async move {
                claimed
                    .await
                    .ok()?
                    .ledger
                    .thread()?
                    .outbox
                    .lease
                    .ended()
                    .await;
                weak?.upgrade()?.await;
                Some(())
            })));
        }
        poll
    });
    watched.await;
    result
        .lock()
        .take()
        .expect("the run stores its result before it ends")
}

struct AbortOnDrop<T>(tokio::task::JoinHandle<T>);

impl<T> Drop for AbortOnDrop<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
