//! Reads one run's frames from Postgres, as fast as its own client takes them and no faster.

use super::poller::Poller;
use super::relay::Frames;
use crate::backend::postgres::dispatch::{Dispatch, News, Question};
use crate::checkpoint::StorageError;
use crate::checkpoint::runs::RunStatus;
use crate::server::runs::{End, Item, Items, Outcome, Watch};
use crate::server::wire::Modes;
use crate::state::codec;
use futures_util::{StreamExt, stream};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

pub(super) struct Reader {
    poller: Arc<Poller>,
    /// The server is shutting down.
    closing: CancellationToken,
    run: i64,
    modes: Modes,
    has_ids: bool,
    /// The last frame that has been dealt with.
    cursor: u64,
}

impl Reader {
    pub fn items(
        poller: Arc<Poller>,
        closing: CancellationToken,
        run: &Dispatch,
        watch: Watch,
    ) -> Items {
        let replay = watch
            .after
            .filter(|after| run.is_resumable && *after <= run.last_frame);
        let gap = (watch.after != replay).then_some(Item::Gap);
        let cursor = replay.unwrap_or(run.last_frame);
        let reader = Self {
            poller,
            closing,
            run: run.key,
            modes: watch.modes,
            has_ids: run.is_resumable,
            cursor,
        };
        let rest = stream::unfold(Some(reader), |reader| async {
            let mut reader = reader?;
            let items = reader.next().await;
            let goes_on = !matches!(items.last(), Some(Item::End(_)));
            Some((stream::iter(items), goes_on.then_some(reader)))
        });
        stream::iter(gap).chain(rest.flatten()).boxed()
    }

    async fn next(&mut self) -> Vec<Item> {
        let after_frame = (!self.modes.is_empty()).then_some(self.cursor);
        let question = Question {
            run: self.run,
            after_frame,
            expected: None,
        };
        let Some(news) = self
            .closing
            .run_until_cancelled(self.poller.ask(question))
            .await
        else {
            return vec![Item::End(End::for_shutdown())];
        };
        news.and_then(|news| self.digest(news))
            .unwrap_or_else(|error| {
                tracing::error!(%error, "could not follow a run");
                vec![Item::End(End::for_now(
                    "StorageError",
                    "the run's events cannot be read",
                ))]
            })
    }

    fn digest(&mut self, news: News) -> Result<Vec<Item>, StorageError> {
        let mut items = Vec::new();
        for batch in &news.batches {
            let Frames { after, frames } = codec::decode(batch).map_err(StorageError::backend)?;
            items.extend((after > self.cursor).then_some(Item::Gap));
            let last = after + frames.len() as u64;
            let unread = (after + 1..)
                .zip(frames)
                .filter(|(id, _)| *id > self.cursor);
            let wanted = unread.filter(|(_, frame)| self.modes.include(frame.needs));
            items.extend(wanted.map(|(id, frame)| Item::Frame(self.has_ids.then_some(id), frame)));
            self.cursor = last;
        }
        if news.batches.is_empty() && self.cursor < news.last_frame {
            items.extend((!self.modes.is_empty()).then_some(Item::Gap));
            self.cursor = news.last_frame;
        }
        let status = news.status.unwrap_or(RunStatus::Cancelled);
        if !status.is_unfinished() && self.cursor >= news.last_frame {
            let outcome = Outcome::decode(&news.outcome).unwrap_or_default();
            items.push(Item::End(End {
                status,
                outcome,
                output: None,
            }));
        }
        Ok(items)
    }
}
