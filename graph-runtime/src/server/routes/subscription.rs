//! Follows a run for one client: to its result, or as server-sent events.

use super::authenticated::{Authenticated, ThreadId};
use super::reply::{self, Reply};
use super::{runs, state};
use crate::CheckpointId;
use crate::checkpoint::runs::{RunRecord, RunStatus};
use crate::server::Refusal;
use crate::server::graphs::View;
use crate::server::runs::{ErrorBody, RunEnd, RunStream, Slot, StreamItem, Watch};
use crate::server::storage::path_segment;
use crate::server::wire::{Frame, Modes};
use axum::body::Body;
use axum::http::{HeaderValue, header};
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::json;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

/// After this long a client that waits is sent the headers, which name the run, so that it can cancel it.
const HEADERS_AFTER: Duration = Duration::from_millis(250);
/// Proxies close connections that stay silent.
const HEARTBEAT: Duration = Duration::from_secs(10);

/// Lives as long as the client's response.
pub(super) struct Subscription {
    pub auth: Authenticated,
    pub thread: ThreadId,
    pub run: RunRecord,
    pub cancels_on_disconnect: bool,
    pub deletes_thread: bool,
    pub _slot: Arc<Slot>,
}

impl Subscription {
    fn path(&self) -> String {
        [
            "/threads/",
            &path_segment(&self.thread.own),
            "/runs/",
            &path_segment(&self.run.id),
        ]
        .concat()
    }

    pub fn locate(&self, response: Response) -> Reply {
        with_path(response, header::CONTENT_LOCATION, self.path())
    }

    /// A run that fails is a 200 all the same: the SDKs repeat a request that gets a 5xx, and would run it twice.
    pub async fn wait(mut self, mut items: RunStream) -> Reply {
        let path = self.path();
        let body = match tokio::time::timeout(HEADERS_AFTER, next_end(&mut items)).await {
            Ok(end) => Body::from(self.result(end).await),
            Err(_) => Body::from_stream(stream::unfold(Some((self, items)), |waiting| async {
                let (mut this, mut items) = waiting?;
                Some(
                    match tokio::time::timeout(HEARTBEAT, next_end(&mut items)).await {
                        Ok(end) => (Ok::<_, Infallible>(this.result(end).await), None),
                        Err(_) => (Ok(Bytes::from_static(b"\n")), Some((this, items))),
                    },
                )
            })),
        };
        with_path(reply::json_body(body), header::CONTENT_LOCATION, path)
    }

    async fn result(&mut self, end: RunEnd) -> Bytes {
        self.cancels_on_disconnect = false;
        let result = match (end.output, end.outcome.failure) {
            (Some(output), _) => Ok(output),
            (None, Some(failure)) => Err(failure),
            _ if end.status == RunStatus::Cancelled => {
                Err(ErrorBody::new("CancelledError", "the run was cancelled"))
            }
            _ => Box::pin(self.read(end.outcome.checkpoint, |view| view.output())).await,
        };
        result.unwrap_or_else(|failure| json!({ "__error__": failure }).to_string().into())
    }

    /// Writes the snapshot that the run ended at.
    async fn read(
        &self,
        at: Option<CheckpointId>,
        write: fn(&dyn View) -> serde_json::Result<Bytes>,
    ) -> Result<Bytes, ErrorBody> {
        let read = async {
            let view = state::view(&self.auth, &self.auth.thread(&self.thread).await?, at).await?;
            write(&*view.ok_or_else(|| self.thread.not_found())?).map_err(Refusal::internal)
        };
        read.await
            .map_err(|refusal| ErrorBody::new("ResultUnavailable", refusal))
    }

    /// `is_first` is false for a reader that reconnects, and has had the `metadata` event.
    pub fn stream(
        self,
        items: RunStream,
        modes: Modes,
        is_resumable: bool,
        is_first: bool,
    ) -> Reply {
        let path = self.path();
        let metadata = json!({ "run_id": self.run.id, "thread_id": self.thread.own, "attempt": 1 });
        let metadata = is_first.then(|| event("metadata", metadata.to_string().as_bytes()));
        // A client that loses the connection before the run's first event needs an id to come back with.
        let metadata = metadata.map(|event| if is_resumable { event.id("0") } else { event });
        let reading = Reading {
            subscription: self,
            items,
            lacks_values: modes.include(Modes::VALUES),
        };
        let events = stream::unfold(Some(reading), |reading| async {
            Some(reading?.next().await)
        });
        let events = stream::iter(metadata)
            .chain(events.flat_map(stream::iter).filter_map(std::future::ready));
        let sse = Sse::new(events.map(Ok::<_, Infallible>))
            .keep_alive(KeepAlive::new().interval(HEARTBEAT));
        // The header keeps nginx from holding tokens back.
        let mut response = ([("x-accel-buffering", "no")], sse).into_response();
        if is_resumable {
            response = with_path(response, header::LOCATION, format!("{path}/stream"))?;
        }
        with_path(response, header::CONTENT_LOCATION, path)
    }
}

struct Reading {
    subscription: Subscription,
    items: RunStream,
    /// The reader wants the state and has not been sent it.
    lacks_values: bool,
}

impl Reading {
    async fn next(mut self) -> ([Option<Event>; 2], Option<Self>) {
        let event = match self.items.next().await {
            Some(StreamItem::Frame(
                id,
                Frame {
                    event: name, data, ..
                },
            )) => {
                self.lacks_values &= name != "values";
                id.into_iter()
                    .fold(event(&name, &data), |event, id| event.id(id.to_string()))
            }
            Some(StreamItem::Gap) => event("gap", br#"{"reason":"expired"}"#),
            Some(StreamItem::End(end)) => return (Box::pin(self.close(end)).await, None),
            None => return ([Some(error(&too_slow())), None], None),
        };
        ([Some(event), None], Some(self))
    }

    async fn close(
        mut self,
        RunEnd {
            status, outcome, ..
        }: RunEnd,
    ) -> [Option<Event>; 2] {
        self.subscription.cancels_on_disconnect = false;
        let last = match (outcome.failure, outcome.checkpoint) {
            (Some(failure), _) => Some(error(&failure)),
            (None, at @ Some(_)) if self.lacks_values => {
                let values = self
                    .subscription
                    .read(at, |view| view.streamed_values())
                    .await;
                Some(
                    values
                        .map_or_else(|failure| error(&failure), |values| event("values", &values)),
                )
            }
            (None, _) => None,
        };
        let end =
            json!({ "run_id": self.subscription.run.id, "status": runs::status_name(status) });
        [
            last,
            (!status.is_unfinished()).then(|| event("end", end.to_string().as_bytes())),
        ]
    }
}

fn event(name: &str, json: &[u8]) -> Event {
    // A name can hold a user's text, from `cx.call`.
    Event::default()
        .event(name.replace(['\r', '\n'], " "))
        .data(String::from_utf8_lossy(json))
}

fn error(failure: &ErrorBody) -> Event {
    event("error", json!(failure).to_string().as_bytes())
}

fn too_slow() -> ErrorBody {
    ErrorBody::new(
        "ReaderTooSlow",
        "this stream was not read, so the run went on without it; join the run again",
    )
}

async fn next_end(items: &mut RunStream) -> RunEnd {
    while let Some(item) = items.next().await {
        if let StreamItem::End(end) = item {
            return end;
        }
    }
    RunEnd::for_now("RunUnavailable", "the run could not be followed")
}

fn with_path(mut response: Response, name: header::HeaderName, path: String) -> Reply {
    response.headers_mut().insert(
        name,
        HeaderValue::try_from(path).map_err(Refusal::internal)?,
    );
    Ok(response)
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let Self {
            cancels_on_disconnect,
            deletes_thread,
            ..
        } = *self;
        let has_work = cancels_on_disconnect || deletes_thread;
        let Some(Ok(runtime)) = has_work.then(tokio::runtime::Handle::try_current) else {
            return;
        };
        let app = self.auth.app.clone();

        let run = self.run.clone();
        runtime.spawn(async move {
            let tidy = async {
                if cancels_on_disconnect {
                    app.runner.cancel(&run).await?;
                }
                if deletes_thread {
                    let end =
                        next_end(&mut app.runner.watch(&run, Watch::END).await?)
                            .await;
                    if !end.status.is_unfinished() {
                        app.storage.delete_thread(&run.thread).await?;
                    }
                }
                Ok::<_, Refusal>(())
            };
            tidy.await
                .inspect_err(
                    |error| tracing::warn!(run = run.id, %error, "could not tidy up after a client"),
                )
                .ok();
        });
    }
}
