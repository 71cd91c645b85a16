//! Reading a reply as it is written.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::Stream;
use futures_util::future::{BoxFuture, MaybeDone, maybe_done};
use tokio::sync::mpsc;

use super::tokens::{Pieces, Report};
use super::{Message, Model, ModelError, Prompt};
use crate::Token;

/// An item of [`Model::stream`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ReplyEvent {
    /// A piece of the reply.
    Token(Token),
    /// The attempt failed: discard its tokens. A retry, a fallback or an error follows.
    #[non_exhaustive]
    Retract {
        /// The id that those tokens carried.
        message_id: Arc<str>,
    },
    /// The whole reply. This is the last item.
    Done(Message),
}

/// A reply's tokens, and then the whole reply or an error. Dropping it cancels the call.
///
/// ```
/// use futures_util::StreamExt;
/// use graph_runtime::model::{Model, ReplyEvent, Scripted, say};
///
/// # #[tokio::main] async fn main() -> Result<(), graph_runtime::model::ModelError> {
/// let mut events = Model::new(Scripted::new([say("One, two")])).stream("Count to two");
/// let mut shown = String::new();
/// while let Some(event) = events.next().await {
///     match event? {
///         ReplyEvent::Token(token) => shown += &token.text,
///         ReplyEvent::Retract { .. } => shown.clear(),
///         _ => {}
///     }
/// }
/// assert_eq!(shown, "One, two");
/// # Ok(()) }
/// ```
#[must_use = "streams do nothing unless polled"]
pub struct ReplyStream<'a> {
    call: MaybeDone<BoxFuture<'a, Result<Message, ModelError>>>,
    reports: mpsc::Receiver<Report>,
    message_id: Arc<str>,
    pieces: <Pieces as IntoIterator>::IntoIter,
}

impl<'a> ReplyStream<'a> {
    pub(super) fn new(model: Model, prompt: Prompt<'a>) -> Self {
        let (reader, reports) = mpsc::channel(1);
        let mut sinks = model.sinks();
        sinks.reader = Some(reader);
        let call: BoxFuture<'a, _> =
            Box::pin(async move { model.complete(&prompt, None, &sinks).await });
        ReplyStream {
            call: maybe_done(call),
            reports,
            message_id: Arc::default(),
            pieces: Default::default(),
        }
    }
}

impl Stream for ReplyStream<'_> {
    type Item = Result<ReplyEvent, ModelError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if let Some((kind, text)) = self.pieces.next() {
            return Poll::Ready(Some(Ok(ReplyEvent::Token(Token::new(
                self.message_id.clone(),
                kind,
                text,
            )))));
        }
        if self.reports.is_empty() && matches!(self.call, MaybeDone::Future(_)) {
            let _ = Pin::new(&mut self.call).poll(cx);
        }
        // Only the call sends events, and only while it is polled here, so the channel need not wake this task.
        match self.reports.try_recv() {
            Ok(Report::Retract(message_id)) => {
                Poll::Ready(Some(Ok(ReplyEvent::Retract { message_id })))
            }
            Ok(Report::Pieces(message_id, pieces)) => {
                self.message_id = message_id;
                self.pieces = pieces.into_iter();
                self.poll_next(cx)
            }
            Err(_) if matches!(self.call, MaybeDone::Future(_)) => Poll::Pending,
            Err(_) => Poll::Ready(
                Pin::new(&mut self.call)
                    .take_output()
                    .map(|end| end.map(ReplyEvent::Done)),
            ),
        }
    }
}
