//! Hands a server's runs to the workers.

use super::Client;
use super::workflow::RunName;
use crate::checkpoint::runs::{NewRun, RunRecord};
use crate::server::runs::{
    Admitted, PollInterval, Poller, RunStream, Runner, Slot, StreamItem, Watch,
};
use crate::server::wire::Modes;
use crate::server::{Refusal, Server};
use async_trait::async_trait;
use futures_util::StreamExt;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

impl Server {
    /// A server on the client's database whose runs are run by the [workers](super::Worker) of its task queue.
    /// Any replica can stream any run, and a replica that shuts down stops none.
    ///
    /// It needs the same graphs as the workers, to check input and to read and edit state.
    pub fn on_temporal(client: Client) -> Self {
        let background = Poller::new(client.storage().runs.clone(), PollInterval::BACKGROUND);
        let server = Self::new(client.postgres.clone());
        server.with_runner(Arc::new(OnTemporal {
            client,
            background,
            closing: CancellationToken::new(),
        }))
    }
}

struct OnTemporal {
    client: Client,
    /// Follows the runs that nobody reads.
    background: Arc<Poller>,
    closing: CancellationToken,
}

#[async_trait]
impl Runner for OnTemporal {
    fn queue(&self) -> Option<String> {
        Some(self.client.queue())
    }

    fn prepare(&self, run: &mut NewRun, modes: Modes) {
        run.watched = modes.bits();
    }

    async fn start(self: Arc<Self>, run: Admitted, reader: Option<Watch>) -> Option<RunStream> {
        let Admitted { record, slot, .. } = run;
        let mut counted = Counted {
            runner: self.clone(),
            run: record.key,
            slot: Some(slot),
        };
        let items = reader.map(|reader| {
            let items = self.client.control.read(&record, reader, &self.closing);
            items.inspect(move |item| counted.see(item)).boxed()
        });
        self.client.hand_over(record, true).await;
        items
    }

    async fn watch(&self, run: &RunRecord, reader: Watch) -> Result<RunStream, Refusal> {
        Ok(self
            .client
            .control
            .watch(run, reader, &self.closing)
            .await?)
    }

    async fn cancel(&self, run: &RunRecord) -> Result<(), Refusal> {
        Ok(self.client.cancel(&RunName::of(run)).await.map(drop)?)
    }

    async fn shut_down(&self, _: Duration) {
        self.closing.cancel();
    }
}

/// Keeps a run counted against the server's limits until it ends, also once nobody reads it.
struct Counted {
    runner: Arc<OnTemporal>,
    run: u64,
    slot: Option<Arc<Slot>>,
}

impl Counted {
    fn see(&mut self, item: &StreamItem) {
        self.slot.take_if(|_| matches!(item, StreamItem::End(_)));
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        let (Some(slot), Ok(runtime)) = (self.slot.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        let runner = self.runner.clone();
        let run = self.run;
        runtime.spawn(async move {
            runner
                .closing
                .run_until_cancelled(runner.background.end_of(run))
                .await;
            drop(slot);
        });
    }
}
