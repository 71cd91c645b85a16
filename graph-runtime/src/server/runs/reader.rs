//! Reads one run's events from the run log, as fast as its own client takes them and no faster.

use super::poller::{Notification, PollRequest, Poller};
use super::publisher::Frames;
use super::{RunEnd, RunInfo, RunStream, StreamItem, Watch};
use crate::checkpoint::StorageError;
use crate::checkpoint::runs::RunRecord;
use crate::server::wire::Modes;
use crate::state::codec;
use futures_util::{StreamExt, stream};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

pub(super) struct FrameReader {
    poller: Arc<Poller>,
    /// The server is shutting down.
    closing: CancellationToken,
    run: u64,
    modes: Modes,
    has_ids: bool,
    /// The last frame that has been dealt with.
    cursor: u64,
}

impl FrameReader {
    pub fn items(
        poller: Arc<Poller>,
        closing: CancellationToken,
        run: &RunRecord,
        watch: Watch,
    ) -> RunStream {
        let RunInfo {
            is_resumable,
            queue,
            ..
        } = RunInfo::decode(&run.info);
        // A server's own runs send a reader their events before they write them.
        let may_be_unwritten = queue.is_none() && run.status.is_unfinished();
        let replay = watch
            .after
            .filter(|after| is_resumable && (*after <= run.last_event || may_be_unwritten));
        let gap = (watch.after != replay).then_some(StreamItem::Gap);
        let cursor = replay.unwrap_or(run.last_event);
        let reader = Self {
            poller,
            closing,
            run: run.key,
            modes: watch.modes,
            has_ids: is_resumable,
            cursor,
        };
        let rest = stream::unfold(Some(reader), |reader| async {
            let mut reader = reader?;
            let items = reader.next().await;
            let goes_on = !matches!(items.last(), Some(StreamItem::End(_)));
            Some((stream::iter(items), goes_on.then_some(reader)))
        });
        stream::iter(gap).chain(rest.flatten()).boxed()
    }

    async fn next(&mut self) -> Vec<StreamItem> {
        let after_event = (!self.modes.is_empty()).then_some(self.cursor);
        let request = PollRequest {
            run: self.run,
            after_event,
            expected: None,
        };
        let Some(notification) = self
            .closing
            .run_until_cancelled(self.poller.wait_for(request))
            .await
        else {
            return vec![StreamItem::End(RunEnd::for_shutdown())];
        };
        notification
            .and_then(|notification| self.digest(notification))
            .unwrap_or_else(|error| {
                tracing::error!(%error, "could not follow a run");
                vec![StreamItem::End(RunEnd::for_now(
                    "StorageError",
                    "the run's events cannot be read",
                ))]
            })
    }

    fn digest(&mut self, notification: Notification) -> Result<Vec<StreamItem>, StorageError> {
        let mut items = Vec::new();
        for batch in &notification.batches {
            let Frames { after, frames } = codec::decode(batch).map_err(StorageError::backend)?;
            items.extend((after > self.cursor).then_some(StreamItem::Gap));
            let last = after + frames.len() as u64;
            let unread = (after + 1..)
                .zip(frames)
                .filter(|(id, _)| *id > self.cursor);
            let wanted = unread.filter(|(_, frame)| self.modes.include(frame.needs));
            items.extend(
                wanted.map(|(id, frame)| StreamItem::Frame(self.has_ids.then_some(id), frame)),
            );
            self.cursor = last;
        }
        let Some(run) = notification.progress else {
            items.push(StreamItem::End(RunEnd::cancelled()));
            return Ok(items);
        };
        let has_ended = !run.status.is_unfinished();
        // Its events have expired, or were lost before they were written.
        let is_missing =
            self.cursor < run.last_event || (has_ended && self.cursor > run.last_event);
        if notification.batches.is_empty() && is_missing {
            items.extend((!self.modes.is_empty()).then_some(StreamItem::Gap));
            self.cursor = run.last_event;
        }
        if has_ended && self.cursor >= run.last_event {
            items.push(StreamItem::End(RunEnd::stored(run.status, &run.outcome)));
        }
        Ok(items)
    }
}
