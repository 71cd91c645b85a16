//! The limits on how many nodes run at a time.

use futures_util::future::{BoxFuture, Either, select};
use std::pin::pin;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Where a graph's nodes get their permits. Each limit lies inside that of the graphs around it.
pub(in crate::engine) struct ConcurrencyLimit {
    permits: Arc<Semaphore>,
    /// Whether these are permits that a waiting node has lent, and which therefore satisfy the outer limits too.
    is_lent: bool,
    outer: Option<Arc<Self>>,
}

impl ConcurrencyLimit {
    pub fn of(nodes: usize, outer: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self {
            permits: Arc::new(Semaphore::new(nodes)),
            is_lent: false,
            outer,
        })
    }

    pub fn with_lent(permits: Arc<Semaphore>, outer: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self {
            permits,
            is_lent: true,
            outer,
        })
    }

    pub fn acquire(&self) -> BoxFuture<'_, Vec<OwnedSemaphorePermit>> {
        Box::pin(async move {
            let own = async { Vec::from_iter(self.permits.clone().acquire_owned().await) };
            match &self.outer {
                None => own.await,
                Some(outer) if self.is_lent => match select(pin!(own), outer.acquire()).await {
                    Either::Left((permits, _)) | Either::Right((permits, _)) => permits,
                },
                Some(outer) => {
                    let mut permits = own.await;
                    permits.extend(outer.acquire().await);
                    permits
                }
            }
        })
    }
}
