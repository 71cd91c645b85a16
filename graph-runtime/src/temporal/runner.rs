//! Hands a server's runs to the workers.

use super::Client;
use super::poller::{PollInterval, Poller};
use super::reader::FrameReader;
use super::workflow::RunName;
use crate::backend::postgres::dispatch::{Dispatch, PollRequest};
use crate::server::runs::{Admitted, RunEnd, RunStream, Runner, Slot, StreamItem, Watch};
use crate::server::wire::Modes;
use crate::server::{Refusal, Server};
use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

impl Server {
    /// A server on the client's database whose runs are run by the [workers](super::Worker) of its task queue.
    /// Any replica can stream any run, and a replica that shuts down stops none.
    ///
    /// It needs the same graphs as the workers, to check input and to read and edit state.
    pub fn on_temporal(client: Client) -> Self {
        let background = Poller::new(client.postgres.clone(), PollInterval::BACKGROUND);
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

impl OnTemporal {
    fn read(&self, run: &Dispatch, watch: Watch) -> RunStream {
        FrameReader::items(self.client.poller.clone(), self.closing.clone(), run, watch)
    }
}

#[async_trait]
impl Runner for OnTemporal {
    fn queue(&self) -> Option<String> {
        Some(self.client.queue())
    }

    async fn start(
        self: Arc<Self>,
        run: Admitted,
        reader: Option<Watch>,
    ) -> Result<Option<RunStream>, Refusal> {
        let Admitted {
            record, spec, slot, ..
        } = run;
        let modes =
            spec.kept.unwrap_or_default() | reader.map_or(Modes::empty(), |reader| reader.modes);
        let watching = self.client.postgres.watch(
            &record.thread,
            &record.id,
            modes.bits(),
            spec.kept.is_some(),
        );
        let Some(run) = watching.await? else {
            return Ok(reader.map(|_| forgotten()));
        };
        let mut counted = Counted {
            runner: self.clone(),
            run: run.key,
            slot: Some(slot),
        };
        let items = reader.map(|reader| {
            self.read(&run, reader)
                .inspect(move |item| counted.see(item))
                .boxed()
        });
        self.client.hand_over(run, true).await;
        Ok(items)
    }

    async fn watch(
        self: Arc<Self>,
        thread: &str,
        run: &str,
        reader: Watch,
    ) -> Result<RunStream, Refusal> {
        let run = self
            .client
            .postgres
            .watch(thread, run, reader.modes.bits(), false)
            .await?;
        Ok(run.map_or_else(forgotten, |run| self.read(&run, reader)))
    }

    async fn cancel(&self, thread: &str, run: &str) -> Result<(), Refusal> {
        Ok(self
            .client
            .cancel(&RunName {
                thread: thread.into(),
                id: run.into(),
            })
            .await
            .map(drop)?)
    }

    async fn shut_down(&self, _: Duration) {
        self.closing.cancel();
    }
}

fn forgotten() -> RunStream {
    stream::iter([StreamItem::End(RunEnd::of(None))]).boxed()
}

/// Keeps a run counted against the server's limits until it ends, also once nobody reads it.
struct Counted {
    runner: Arc<OnTemporal>,
    run: i64,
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
        let request = PollRequest {
            run: self.run,
            after_frame: None,
            expected: None,
        };
        runtime.spawn(async move {
            runner
                .closing
                .run_until_cancelled(runner.background.wait_for(request))
                .await;
            drop(slot);
        });
    }
}
