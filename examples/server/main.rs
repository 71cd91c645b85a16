//! Serves the ready-made agent to LangGraph's SDKs, with the inspector at `/inspector`.
//!
//! `cargo run --example server [PORT]`
//!
//! | Variable | Meaning |
//! |---|---|
//! | `GRAPH_DB` | The SQLite file. The default is `server.db`. |
//! | `GRAPH_TOKENS` | `token:user,token:user`. Each user then has threads and a store of their own. |
//! | `GRAPH_OPERATORS` | `user,user`. These may also set breakpoints and edit as a node, as the inspector can. |
//! | `GRAPH_ORIGIN` | Where your front end is served from, such as `http://localhost:3000`. |
//! | `GRAPH_REVEAL` | If set, private keys and the causes of errors are shown, for debugging. |

mod report;
#[path = "../support/mod.rs"]
mod support;

use graph_runtime::model::{Request, Scripted, ScriptedReply, call, say};
use graph_runtime::prelude::*;
use graph_runtime::server::axum::http::request::Parts;
use graph_runtime::server::{Identity, Server};
use std::env;
use std::time::Duration;

/// Multiplies two whole numbers.
#[tool]
fn multiply(a: i64, b: i64) -> Result<i64> {
    Ok(a.checked_mul(b).ok_or("the product is too large")?)
}

/// Refunds an order.
#[tool]
fn refund(
    /// The order's number.
    order: i64,
) -> String {
    format!("Order {order} is refunded.")
}

#[tokio::main]
async fn main() -> Result<()> {
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .init();
    let port: u16 = env::args().nth(1).map_or(Ok(2024), |port| port.parse())?;
    let model =
        support::model_or(Scripted::from_fn(stand_in).with_word_delay(Duration::from_millis(20)))?;
    let agent = Agent::new(
        model,
        ToolNode::new(tools![multiply, refund])?.with_approval(["refund"])?,
    );

    let mut server =
        Server::new(Sqlite::open(env::var("GRAPH_DB").unwrap_or("server.db".into())).await?)
            .graph("agent", async move |_| Ok(ReAct::new(agent)))
            .graph("report", async |_| Ok(report::Report::new()));
    if let Ok(tokens) = env::var("GRAPH_TOKENS") {
        let operators = env::var("GRAPH_OPERATORS").unwrap_or_default();
        server = server.auth_with_operators(async move |request| {
            Ok(user_of(&request, &tokens).map(|user| identity(user, &operators)))
        });
    }
    if let Ok(origin) = env::var("GRAPH_ORIGIN") {
        server = server.allow_origin(&origin);
    }
    if env::var_os("GRAPH_REVEAL").is_some() {
        server = server.reveal_private_keys().reveal_errors();
    }
    println!(
        "The API is at http://127.0.0.1:{port}, and the inspector at http://127.0.0.1:{port}/inspector"
    );
    Ok(server.serve(port).await?)
}

/// Put your own check of a session or a signed token here.
fn user_of(request: &Parts, tokens: &str) -> Option<String> {
    let header = |name| request.headers.get(name)?.to_str().ok();
    let given = header("x-api-key").or_else(|| header("authorization")?.strip_prefix("Bearer "))?;
    let mut known = tokens.split(',').filter_map(|pair| pair.split_once(':'));
    known
        .find(|(token, _)| *token == given)
        .map(|(_, user)| user.into())
}

fn identity(user: String, operators: &str) -> Identity {
    if operators.split_terminator(',').any(|name| name == user) {
        Identity::operator(user)
    } else {
        Identity::user(user)
    }
}

fn stand_in(request: &Request) -> ScriptedReply {
    let (question, results) = support::last_turn(request);
    let numbers: Vec<i64> = question
        .split(|c: char| !c.is_ascii_digit())
        .flat_map(str::parse)
        .collect();
    let refund = |order: &i64| call("refund", json!({"order": order}));
    match (&numbers[..], &results[..]) {
        ([a, b], []) if question.contains("times") => call("multiply", json!({"a": a, "b": b})),
        ([a, b], [product]) => say(format!("{a} times {b} is {product}.")),
        ([first, others @ ..], []) if question.to_lowercase().contains("refund") => others
            .iter()
            .map(refund)
            .fold(refund(first), ScriptedReply::and),
        (_, [_, ..]) => say(results.join(" ")),
        _ => say(format!("You said: {question}")),
    }
}
