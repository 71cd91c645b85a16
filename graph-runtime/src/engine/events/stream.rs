//! The stream that users read. Reading it is what drives the run.

use super::{Emitted, Event, Kinds, Sink};
use crate::engine::RunError;
use crate::state::State;
use futures_util::future::BoxFuture;
use futures_util::{Stream, StreamExt};
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

/// The events of one run, ending in [`Event::Done`] or an error.
///
/// The run moves only as fast as it is read. Dropping the stream cancels it.
#[must_use = "a stream does nothing until it is read"]
pub struct Events<S: State, O> {
    sink: Arc<Sink>,
    run: Option<BoxFuture<'static, Result<O, RunError>>>,
    result: Option<Result<O, RunError>>,
    state: PhantomData<fn() -> S>,
}

impl<S: State, O> Unpin for Events<S, O> {}

impl<S: State, O> Events<S, O> {
    pub(in crate::engine) fn new<F>(run: impl FnOnce(Arc<Sink>) -> F) -> Self
    where
        F: Future<Output = Result<O, RunError>> + Send + 'static,
    {
        let sink = Arc::new(Sink::new());
        Self {
            run: Some(Box::pin(run(sink.clone()))),
            sink,
            result: None,
            state: PhantomData,
        }
    }

    /// Asks for these kinds of event alone. The others are never made, and cost nothing.
    pub fn only(self, kinds: Kinds) -> Self {
        self.sink.choose(kinds);
        self
    }

    /// The next event. It is safe to use in `select!`.
    pub async fn next(&mut self) -> Option<Result<Event<S, O>, RunError>> {
        StreamExt::next(self).await
    }
}

impl<S: State, O> Stream for Events<S, O> {
    type Item = Result<Event<S, O>, RunError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self {
            sink, run, result, ..
        } = &mut *self;
        let event = sink.pop(None).or_else(|| {
            if let Some(Poll::Ready(ended)) = run.as_mut().map(|run| sink.drive(run, cx)) {
                *run = None;
                *result = Some(ended);
            }
            sink.pop(Some(cx.waker()))
        });
        match event {
            Some(event) => Poll::Ready(Some(Ok(typed(event)))),
            None if self.run.is_some() => Poll::Pending,
            None => Poll::Ready(self.result.take().map(|result| result.map(Event::Done))),
        }
    }
}

fn typed<S: State, O>(event: Emitted) -> Event<S, O> {
    const OWN_STATE: &str = "the outermost graph has the stream's state";
    match event {
        Emitted::Started(task) => Event::Started { task },
        Emitted::Retrying(task, attempt, error, delay) => Event::Retrying {
            task,
            attempt,
            error,
            delay,
        },
        Emitted::Ended(task, end) => Event::Ended { task, end },
        Emitted::Update(task, update) if task.path.is_empty() => Event::Update {
            task,
            update: update.into_update::<S>().expect(OWN_STATE),
        },
        Emitted::Update(task, update) => Event::SubgraphUpdate { task, update },
        Emitted::Values(path, step, values) if path.is_empty() => Event::Values {
            step,
            values: values.into_state().expect(OWN_STATE),
        },
        Emitted::Values(path, step, values) => Event::SubgraphValues { path, step, values },
        Emitted::Custom(task, value) => Event::Custom { task, value },
        Emitted::Token(task, token) => Event::Token { task, token },
        Emitted::Retract(task, message_id) => Event::Retract { task, message_id },
    }
}
