//! One worker's time with a run: it drives the engine until the run ends, or has to be let go.

use super::crew::{Crew, Setback};
use super::detail::Detail;
use super::relay::Relay;
use super::workflow::{Ticket, Verdict};
use crate::RunError;
use crate::backend::postgres::dispatch::{Dispatch, Question, Shift};
use crate::checkpoint::{StorageError, released, settled};
use crate::engine::{Fence, RunTag};
use crate::server::graphs::Hosted;
use crate::server::runs::{Attempt, Attempted, Fault, Listener, Order};
use futures_util::FutureExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long a worker that is overdue still tries to pass on a run's last frames.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Why the engine was dropped in the middle of a step.
enum Interruption {
    Cancelled,
    Superseded,
    Overdue,
}

impl Crew {
    pub async fn work_shift(
        &self,
        ticket: &Ticket,
        run: &Dispatch,
        graph: &dyn Hosted,
        first_since: Option<Instant>,
    ) -> Result<Verdict, Setback> {
        let (client, thread, id) = (&self.client, &*run.record.thread, &*run.record.id);
        let order = match client
            .storage
            .runs
            .order(thread, id)
            .await?
            .map(|bytes| Order::decode(&bytes))
        {
            // Whoever waits for the output reads it from the checkpoint.
            Some(Ok(order)) => Order {
                is_awaited: false,
                ..order
            },
            Some(Err(error)) if ticket.is_last_offer() => {
                return self.give_up(run, error.into()).await;
            }
            // A later release may have written it, and its workers may be on their way.
            Some(Err(_)) => return Ok(Verdict::Refused),
            None => return self.over(thread).await,
        };
        let briefing = client
            .postgres
            .begin_shift(run)
            .await?
            .ok_or(Setback::Superseded)?;
        let shift = briefing.shift;
        let relay = Relay::start(client.postgres.clone(), briefing, &order);
        let listener = Some(&relay as &dyn Listener);
        let attempt = Attempt {
            storage: &client.storage,
            graph,
            thread,
            run: id,
            order: &order,
            listener,
            stop: &self.stop,
        };
        let tag = RunTag {
            id: id.into(),
            first_since,
            stop: self.stop.clone(),
            fence: Some(self.fence(shift)),
        };

        let result = tokio::select! {
            biased;
            interruption = self.interruption(shift, &relay) => Err(interruption),
            () = self.overdue.cancelled() => Err(Ok(Interruption::Overdue)),
            result = attempt.run_graph(tag, None) => Ok(result),
        };
        // A dropped engine saves its finished tasks and frees the thread in the background.
        match result {
            Err(Ok(Interruption::Cancelled)) => released(thread).await,
            _ => settled(thread).await,
        }
        // Readers stop at the run's end, so its frames come first.
        tokio::select! {
            () = relay.finish() => {}
            () = self.overdue.cancelled().then(|()| tokio::time::sleep(LAST_WORDS)) => {}
        }

        let result = match result {
            Ok(Err(Fault::Run(RunError::Storage(StorageError::ClaimLost)))) => {
                return Err(Setback::Superseded);
            }
            Ok(result) => result,
            Err(interruption) => match interruption? {
                Interruption::Cancelled => Err(RunError::Cancelled {
                    thread: thread.into(),
                }
                .into()),
                Interruption::Overdue => Err(RunError::Stopped {
                    thread: thread.into(),
                }
                .into()),
                Interruption::Superseded => return Err(Setback::Superseded),
            },
        };
        let detail = result
            .as_ref()
            .map_or_else(|fault| Some(Detail::of_fault(fault)), Detail::of_finish);
        let verdict = match attempt.settle(result, detail).await? {
            Attempted::Ended(_) => return self.over(thread).await,
            Attempted::Stopped => Ok(Verdict::HandedBack),
            Attempted::Busy | Attempted::Queued => Err(Setback::Held),
        };
        client.postgres.hand_back(shift, run.losses).await?;
        verdict
    }

    /// A worker that froze before it claimed the thread may find it free when it wakes, and its run long over.
    fn fence(&self, shift: Shift) -> Fence {
        let postgres = self.client.postgres.clone();
        Arc::new(move || {
            let postgres = postgres.clone();
            async move {
                postgres
                    .is_current(shift)
                    .await?
                    .then_some(())
                    .ok_or(StorageError::ClaimLost.into())
            }
            .boxed()
        })
    }

    /// Passes on what readers ask for, until there is a reason to stop.
    async fn interruption(
        &self,
        shift: Shift,
        relay: &Relay,
    ) -> Result<Interruption, StorageError> {
        loop {
            let expected = Some((shift.number, relay.modes().bits()));
            let news = self
                .poller
                .ask(Question {
                    run: shift.run,
                    after_frame: None,
                    expected,
                })
                .await?;
            if news.shift != shift.number
                || news.status.is_none_or(|status| !status.is_unfinished())
            {
                return Ok(Interruption::Superseded);
            }
            if news.is_cancelled {
                return Ok(Interruption::Cancelled);
            }
            relay.set_modes(news.watched);
        }
    }
}
