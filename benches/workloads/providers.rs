//! What the provider clients cost over bare reqwest with serde_json, against a loopback server with canned replies.
//!
//! The bare side is as lean as a hand-written client gets: typed, borrowed structs and only the fields it needs.

use std::borrow::Cow;
use std::time::Instant;

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::serve::ListenerExt;
use futures::StreamExt;
use graph_runtime::model::{Endpoint, Message, Model, ReplyEvent, ToolSpec, ToolSpecs};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::timer::Timer;

crate::cases! {
    "graph-runtime+openai" "model_turn" [21, 1001] => turn("openai");
    "graph-runtime+openai-chat" "model_turn" [21, 1001] => turn("openai-chat");
    "graph-runtime+anthropic" "model_turn" [21, 1001] => turn("anthropic");
    "graph-runtime+openai" "model_stream" [10_000] => stream("openai");
    "graph-runtime+openai-chat" "model_stream" [10_000] => stream("openai-chat");
    "graph-runtime+anthropic" "model_stream" [10_000] => stream("anthropic");
}

const WORD: &str = " word";
const SENTENCE: &str =
    "The quick brown fox jumps over the lazy dog, and then it does so once again.";
const KEY: &str = "sk-benchmark";

/// A protocol's canned replies, in the shapes that its provider sends.
struct Protocol {
    provider: &'static str,
    path: &'static str,
    whole: Value,
    opening: Vec<Value>,
    token: Value,
    closing: Vec<Value>,
    /// The bare client's way to the text of a whole reply, and of an event.
    read_whole: fn(&[u8]) -> Option<Cow<'_, str>>,
    read_event: fn(&[u8]) -> Option<Cow<'_, str>>,
}

/// Declares a struct of one borrowed field.
macro_rules! shape {
    ($($name:ident { $field:ident: $type:ty })*) => {$(
        #[derive(Deserialize)]
        struct $name<'a> {
            #[serde(borrow, default)]
            $field: $type,
        }
    )*};
}

fn read<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Option<T> {
    serde_json::from_slice(json).ok()
}

shape! {
    Completion { choices: Vec<Choice<'a>> }
    Choice { message: Option<Said<'a>> }
    Chunk { choices: Vec<ChunkChoice<'a>> }
    ChunkChoice { delta: Option<Said<'a>> }
    Said { content: Cow<'a, str> }
    Response { output: Vec<Blocks<'a>> }
    Blocks { content: Vec<Text<'a>> }
    Text { text: Cow<'a, str> }
    TextDelta { delta: Cow<'a, str> }
    BlockDelta { delta: Option<Text<'a>> }
}

fn protocols(tokens: usize) -> [Protocol; 3] {
    let completion = |choice| json!({"id": "chatcmpl-0123456789", "created": 1, "model": "small", "choices": [choice]});
    let response = |text: &str| {
        let item = json!({"type": "message", "id": "msg_1", "content": [{"type": "output_text", "text": text}]});
        json!({"id": "resp_1", "status": "completed", "output": [item], "usage": {"input_tokens": 9, "output_tokens": 9}})
    };
    let streamed = response(&WORD.repeat(tokens));
    [
        Protocol {
            provider: "openai-chat",
            path: "chat/completions",
            whole: completion(
                json!({"index": 0, "message": {"role": "assistant", "content": SENTENCE}, "finish_reason": "stop"}),
            ),
            opening: vec![],
            token: completion(
                json!({"index": 0, "delta": {"content": WORD}, "finish_reason": null}),
            ),
            closing: vec![completion(
                json!({"index": 0, "delta": {}, "finish_reason": "stop"}),
            )],
            read_whole: |json| Some(read::<Completion>(json)?.choices.pop()?.message?.content),
            read_event: |json| Some(read::<Chunk>(json)?.choices.pop()?.delta?.content),
        },
        Protocol {
            provider: "openai",
            path: "responses",
            whole: response(SENTENCE),
            opening: vec![],
            token: json!({"type": "response.output_text.delta", "item_id": "msg_0123456789", "output_index": 0,
                "content_index": 0, "delta": WORD, "logprobs": [], "sequence_number": 1234}),
            closing: vec![
                json!({"type": "response.output_item.done", "item": streamed["output"][0]}),
                json!({"type": "response.completed", "response": streamed}),
            ],
            read_whole: |json| Some(read::<Response>(json)?.output.pop()?.content.pop()?.text),
            read_event: |json| Some(read::<TextDelta>(json)?.delta),
        },
        Protocol {
            provider: "anthropic",
            path: "messages",
            whole: json!({"id": "msg_1", "content": [{"type": "text", "text": SENTENCE}], "stop_reason": "end_turn",
                "usage": {"input_tokens": 9, "output_tokens": 9}}),
            opening: vec![
                json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
            ],
            token: json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": WORD}}),
            closing: vec![json!({"type": "message_stop"})],
            read_whole: |json| Some(read::<Blocks>(json)?.content.pop()?.text),
            read_event: |json| Some(read::<BlockDelta>(json)?.delta?.text),
        },
    ]
}

/// Serves a stream of this many tokens or, with none, the whole reply. Returns the base URL.
async fn serve(protocol: &Protocol, tokens: usize) -> String {
    let events = protocol
        .opening
        .iter()
        .chain(std::iter::repeat_n(&protocol.token, tokens))
        .chain(&protocol.closing);
    let frame = |event: &Value| {
        let name = event["type"]
            .as_str()
            .map(|name| format!("event: {name}\n"))
            .unwrap_or_default();
        format!("{name}data: {event}\n\n")
    };
    let (content_type, body) = match tokens {
        0 => ("application/json", Bytes::from(protocol.whole.to_string())),
        _ => (
            "text/event-stream",
            Bytes::from(events.map(frame).collect::<String>()),
        ),
    };
    let reply = move |_: Bytes| std::future::ready(([(CONTENT_TYPE, content_type)], body.clone()));
    let app = axum::Router::new().fallback(axum::routing::post(reply));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(
        axum::serve(
            listener.tap_io(|socket| socket.set_nodelay(true).unwrap()),
            app,
        )
        .into_future(),
    );
    address
}

#[derive(Serialize)]
struct BareRequest {
    model: &'static str,
    messages: Vec<BareMessage>,
    tools: Value,
}

#[derive(Serialize)]
struct BareMessage {
    role: &'static str,
    content: &'static str,
}

/// Both clients, set up to send the same history and tool to one server.
struct Clients {
    protocol: Protocol,
    model: Model,
    tools: ToolSpecs,
    history: Vec<Message>,
    bare: reqwest::Client,
    url: reqwest::Url,
    request: BareRequest,
}

impl Clients {
    async fn new(provider: &str, messages: usize, tokens: usize) -> Self {
        let protocol = protocols(tokens)
            .into_iter()
            .find(|protocol| protocol.provider == provider)
            .unwrap();
        let base_url = serve(&protocol, tokens).await;
        let schema = json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]});
        let history: Vec<_> = (0..messages)
            .map(|turn| [Message::user, Message::assistant][turn % 2](SENTENCE))
            .collect();
        let messages = history
            .iter()
            .map(|message| BareMessage {
                role: message.role().as_str(),
                content: SENTENCE,
            })
            .collect();
        let tools = json!([{"name": "weather", "description": SENTENCE, "parameters": schema}]);
        Clients {
            url: format!("{base_url}/{}", protocol.path).parse().unwrap(),
            model: Endpoint::new(format!("{provider}:small"))
                .with_base_url(base_url)
                .with_key(KEY)
                .model()
                .unwrap(),
            tools: ToolSpecs::new([ToolSpec::new("weather", SENTENCE, schema)]),
            bare: reqwest::Client::new(),
            request: BareRequest {
                model: "small",
                messages,
                tools,
            },
            protocol,
            history,
        }
    }

    async fn post(&self) -> reqwest::Response {
        self.bare
            .post(self.url.clone())
            .bearer_auth(KEY)
            .json(&self.request)
            .send()
            .await
            .unwrap()
    }

    async fn our_turn(&self) -> usize {
        self.model
            .bind_tools(&self.tools)
            .invoke(&self.history)
            .await
            .unwrap()
            .text()
            .len()
    }

    async fn bare_turn(&self) -> usize {
        (self.protocol.read_whole)(&self.post().await.bytes().await.unwrap())
            .unwrap()
            .len()
    }

    async fn our_stream(&self) -> usize {
        let (mut events, mut length) =
            (self.model.bind_tools(&self.tools).stream(&self.history), 0);
        while let Some(event) = events.next().await {
            if let ReplyEvent::Token(token) = event.unwrap() {
                length += token.text.len();
            }
        }
        length
    }

    async fn bare_stream(&self) -> usize {
        let (mut response, mut unread, mut text) = (self.post().await, Vec::new(), String::new());
        while let Some(chunk) = response.chunk().await.unwrap() {
            unread.extend_from_slice(&chunk);
            let end = unread
                .iter()
                .rposition(|&byte| byte == b'\n')
                .map_or(0, |last| last + 1);
            for data in str::from_utf8(&unread[..end])
                .unwrap()
                .lines()
                .filter_map(|line| line.strip_prefix("data: "))
            {
                text += &(self.protocol.read_event)(data.as_bytes()).unwrap_or_default();
            }
            unread.drain(..end);
        }
        text.len()
    }
}

/// The two sides take turns, so that a busy machine slows both alike. Each returns the length of its text.
async fn compare<Ours, Bare>(
    timer: &mut Timer,
    length: usize,
    ours: impl Fn() -> Ours,
    bare: impl Fn() -> Bare,
) where
    Ours: Future<Output = usize>,
    Bare: Future<Output = usize>,
{
    let (mut our_fastest, mut bare_seconds) = (f64::INFINITY, Vec::new());
    while timer.wants_more() {
        our_fastest = our_fastest.min(timer.time(seconds(ours(), length)).await);
        bare_seconds.push(seconds(bare(), length).await);
    }
    bare_seconds.sort_by(f64::total_cmp);
    timer.note("bare_seconds", bare_seconds[bare_seconds.len() / 2]);
    timer.note("ratio_of_fastest", our_fastest / bare_seconds[0]);
}

async fn seconds(run: impl Future<Output = usize>, length: usize) -> f64 {
    let start = Instant::now();
    assert_eq!(run.await, length);
    start.elapsed().as_secs_f64()
}

async fn turn(timer: &mut Timer, messages: usize, provider: &str) {
    let clients = Clients::new(provider, messages, 0).await;
    compare(
        timer,
        SENTENCE.len(),
        || clients.our_turn(),
        || clients.bare_turn(),
    )
    .await;
}

async fn stream(timer: &mut Timer, tokens: usize, provider: &str) {
    let clients = Clients::new(provider, 21, tokens).await;
    compare(
        timer,
        WORD.len() * tokens,
        || clients.our_stream(),
        || clients.bare_stream(),
    )
    .await;
}
