//! A loopback server that speaks the three protocols, and rejects what the real APIs reject.

mod anthropic;
mod chat;
mod responses;
mod rules;

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use axum::serve::ListenerExt;
use fastrand::Rng;
use futures::{StreamExt, stream};
use graph_runtime::model::{Endpoint, Model};
use serde_json::{Value, json};

pub const KEY: &str = "sk-test-0123456789";
/// One model for each protocol.
pub const PROTOCOLS: [&str; 3] = ["openai:gpt", "compatible:qwen", "anthropic:claude-opus-5-5"];

/// What the model says, in no protocol yet.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub reasoning: Option<String>,
    pub text: String,
    /// Each call's id and arguments. The tool is always `multiply`.
    pub calls: Vec<(String, String)>,
    pub out_of_tokens: bool,
}

impl Answer {
    pub fn text(text: impl ToString) -> Self {
        Answer {
            text: text.to_string(),
            ..Answer::default()
        }
    }

    pub fn call(id: &str, arguments: &str) -> Self {
        Answer::default().and_call(id, arguments)
    }

    pub fn and_call(mut self, id: &str, arguments: &str) -> Self {
        self.calls.push((id.into(), arguments.into()));
        self
    }

    pub fn after_thinking(self, reasoning: &str) -> Self {
        Answer {
            reasoning: Some(reasoning.into()),
            ..self
        }
    }
}

#[derive(Clone)]
pub enum Step {
    /// Streamed if the request says so, in pieces and chunks of random length.
    Answer(Answer),
    /// A stream that goes wrong after its first two tokens of text.
    Broken(Fault),
    Raw {
        status: u16,
        headers: Vec<(&'static str, String)>,
        body: String,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Ends,
    Resets,
    Hangs,
    ReportsOverload,
}

impl From<Answer> for Step {
    fn from(answer: Answer) -> Self {
        Step::Answer(answer)
    }
}

impl Step {
    pub fn json(status: u16, body: impl ToString) -> Self {
        Step::Raw {
            status,
            headers: vec![("content-type", "application/json".into())],
            body: body.to_string(),
        }
    }

    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let body = events
            .into_iter()
            .map(|event| format!("data: {event}\n\n"))
            .collect();
        Step::Raw {
            status: 200,
            headers: vec![("content-type", "text/event-stream".into())],
            body,
        }
    }

    pub fn with_header(mut self, name: &'static str, value: &str) -> Self {
        let Step::Raw { headers, .. } = &mut self else {
            panic!("only a raw step has headers")
        };
        headers.push((name, value.into()));
        self
    }
}

#[derive(Clone)]
pub struct Seen {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
    pub peer: SocketAddr,
}

/// An answer in one protocol: unstreamed, and as the data of events.
pub struct Rendered {
    pub whole: Value,
    pub events: Vec<Value>,
}

struct Shared {
    steps: VecDeque<Step>,
    seen: Vec<Seen>,
    rng: Rng,
}

pub struct Mock {
    pub url: String,
    shared: Arc<Mutex<Shared>>,
}

impl Mock {
    pub async fn start(steps: impl IntoIterator<Item = impl Into<Step>>) -> Self {
        let steps = steps.into_iter().map(Into::into).collect();
        let shared = Arc::new(Mutex::new(Shared {
            steps,
            seen: Vec::new(),
            rng: Rng::with_seed(7),
        }));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let listener = listener.tap_io(|socket| socket.set_nodelay(true).unwrap());
        let app = axum::Router::new()
            .fallback(axum::routing::post(serve))
            .with_state(shared.clone());
        tokio::spawn(
            axum::serve(
                listener,
                app.into_make_service_with_connect_info::<SocketAddr>(),
            )
            .into_future(),
        );
        Mock { url, shared }
    }

    pub fn endpoint(&self, name: &str) -> Endpoint {
        Endpoint::new(name).with_base_url(&self.url).with_key(KEY)
    }

    pub fn model(&self, name: &str) -> Model {
        self.endpoint(name)
            .model()
            .unwrap()
            .with_retry_delay(Duration::ZERO)
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.shared.lock().unwrap().seen.clone()
    }

    pub fn last(&self) -> Seen {
        self.seen().pop().unwrap()
    }
}

async fn serve(
    State(shared): State<Arc<Mutex<Shared>>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    uri: Uri,
    headers: HeaderMap,
    text: String,
) -> Response {
    let Shared { steps, seen, rng } = &mut *shared.lock().unwrap();
    let request = Seen {
        uri,
        headers,
        body: serde_json::from_str(&text).unwrap(),
        text,
        peer,
    };
    seen.push(request.clone());
    let step = match check(&request) {
        Ok(()) => steps.pop_front().expect("the mock has run out of steps"),
        Err((status, message)) => Step::json(
            status,
            json!({"error": {"type": "invalid_request_error", "message": message}}),
        ),
    };
    match step {
        Step::Raw {
            status,
            headers,
            body,
        } => {
            let response = Response::builder().status(status);
            headers
                .into_iter()
                .fold(response, |response, (name, value)| {
                    response.header(name, value)
                })
                .body(body.into())
                .unwrap()
        }
        Step::Answer(answer) => {
            let Rendered { whole, events } =
                render(&request, &answer, &mut |text| split(text, rng));
            if request.body["stream"] == true {
                event_stream(&events, None, rng)
            } else {
                Response::new(serde_json::to_string_pretty(&whole).unwrap().into())
            }
        }
        Step::Broken(fault) => {
            let answer = Answer::text("one two three");
            let mut events = render(&request, &answer, &mut |text| {
                text.split_inclusive(' ').map(Into::into).collect()
            })
            .events;
            events.truncate(
                events
                    .iter()
                    .position(|event| event.to_string().contains("three"))
                    .unwrap(),
            );
            if let Fault::ReportsOverload = fault {
                events.push(match request.uri.path() {
                    "/v1/responses" => json!({"type": "error", "code": "server_error", "message": "Try again"}),
                    _ => json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
                });
            }
            event_stream(&events, Some(fault), rng)
        }
    }
}

fn check(request: &Seen) -> Result<(), (u16, String)> {
    let authorization = request
        .headers
        .get("authorization")
        .map(|value| value.to_str().unwrap());
    if authorization != Some(&format!("Bearer {KEY}")) {
        return Err((
            401,
            format!("Incorrect API key provided: {authorization:?}"),
        ));
    }
    let checked = match request.uri.path() {
        "/v1/chat/completions" => chat::check(&request.body),
        "/v1/responses" => responses::check(&request.body),
        "/v1/messages" => anthropic::check(request),
        "/v1/embeddings" => rules::only(
            &request.body,
            &["model", "input", "encoding_format", "dimensions"],
        ),
        path => return Err((404, format!("no such path: {path}"))),
    };
    checked.map_err(|message| (400, message))
}

type Split<'a> = &'a mut dyn FnMut(&str) -> Vec<String>;

pub fn render(request: &Seen, answer: &Answer, split: Split<'_>) -> Rendered {
    match request.uri.path() {
        "/v1/chat/completions" => chat::render(&request.body, answer, split),
        "/v1/responses" => responses::render(answer, split),
        _ => anthropic::render(&request.body, answer, split),
    }
}

fn split(text: &str, rng: &mut Rng) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    characters
        .chunk_by(|_, _| rng.u8(..3) > 0)
        .map(String::from_iter)
        .collect()
}

/// Uses every freedom of the format, and ends chunks anywhere, also inside a character.
fn event_stream(events: &[Value], fault: Option<Fault>, rng: &mut Rng) -> Response {
    let mut text = String::from(if rng.bool() { "\u{feff}" } else { "" });
    for event in events {
        let data = match event.as_str() {
            Some(marker) => marker.into(),
            None if rng.u8(..4) == 0 => format!("{event:#}"),
            None => event.to_string(),
        };
        text.extend(
            data.split('\n')
                .map(|line| format!("data:{}{line}\n", if rng.bool() { " " } else { "" })),
        );
        text.extend(
            event["type"]
                .as_str()
                .map(|name| format!("event: {name}\n")),
        );
        text += if rng.u8(..4) == 0 {
            "\n: keep-alive\n\n"
        } else {
            "\n"
        };
    }
    let mut rest = Bytes::from(text.replace('\n', rng.choice(["\n", "\r\n", "\r"]).unwrap()));
    let longest = rng.choice([2, 16, 300, 100_000]).unwrap();
    let chunks: Vec<_> = std::iter::from_fn(|| {
        (!rest.is_empty()).then(|| Ok(rest.split_to(rng.usize(1..=longest).min(rest.len()))))
    })
    .collect();
    let end = match fault {
        Some(Fault::Hangs) => stream::pending().boxed(),
        // The wait lets the earlier chunks leave first.
        Some(Fault::Resets) => stream::once(tokio::time::sleep(Duration::from_millis(50)))
            .map(|()| Err("reset"))
            .boxed(),
        _ => stream::empty().boxed(),
    };
    let body = Body::from_stream(stream::iter(chunks).chain(end));
    Response::builder()
        .header("content-type", "text/event-stream; charset=utf-8")
        .body(body)
        .unwrap()
}
