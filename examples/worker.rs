//! Runs a graph on Temporal workers. Start Postgres and `temporal server start-dev`, set `DATABASE_URL`, and then
//! in as many terminals as you like:
//!
//! | `cargo run --features temporal --example worker` | Does |
//! |---|---|
//! | | Works until Ctrl-C. Kill one in the middle of an order, and another goes on. |
//! | `order NAME` | Places an order, approves it when asked, and waits for it to ship. |
//! | `serve PORT` | Serves the same graph over HTTP, with the inspector. |
//!
//! Temporal is at `localhost:7233`, unless `TEMPORAL_ADDRESS` or a profile says otherwise.

use graph_runtime::prelude::*;
use graph_runtime::server::Server;
use graph_runtime::temporal::{Client, Host, Worker};
use std::env;
use std::time::Duration;

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Order {
    items: Vec<String>,
    #[reducer(append)]
    log: Vec<String>,
}

async fn work(what: String) -> Update![Order: log] {
    println!("{what}");
    tokio::time::sleep(Duration::from_secs(2)).await;
    Order::update().log([format!("{what}, in process {}", std::process::id())])
}

async fn pick(item: String) -> Update![Order: log] {
    work(format!("picking the {item}")).await
}

async fn approve(order: &Order, cx: &Context) -> Result<Update![Order: log]> {
    let approver: String = cx
        .interrupt(format!("Who approves {} items?", order.items.len()))
        .await?;
    Ok(Order::update().log([format!("approved by {approver}")]))
}

async fn ship(_: &Order) -> Update![Order: log] {
    work("shipping".into()).await
}

graph! {
    Shipping<Order> {
        node pick, approve, ship;

        START -> send(|order| order.items.clone()) -> pick -> approve -> ship -> END;
    }
}

/// The workers and the servers need the same graphs.
fn with_graphs<H: Host>(host: H) -> H {
    host.graph("shipping", async |_| Ok(Shipping::new()))
}

/// Each call has a request id, so running this again with the same name repeats nothing.
async fn order(client: &Client, name: &str) -> Result<()> {
    let thread = client.thread::<Shipping>("shipping", name);
    let items = ["lamp", "desk", "chair"].map(String::from).to_vec();
    let mut outcome = thread
        .with_request_id("place")
        .invoke(Order::update().items(items))
        .await?;
    loop {
        match outcome {
            Outcome::Paused(pause) => {
                let question = &pause.interrupts[0];
                println!("asked: {}", question.question);
                outcome = thread
                    .with_request_id(&question.id)
                    .resume([question.answer("the example")])
                    .await?;
            }
            Outcome::Done(order) => {
                println!("{}", order.log.join("\n"));
                return Ok(());
            }
        }
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .init();
    let url = env::var("DATABASE_URL").map_err(|_| "set DATABASE_URL to a postgres:// URL")?;
    let client = Client::from_env(Postgres::connect(url).await?).await?;
    let arguments: Vec<_> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => Ok(with_graphs(Worker::new(client)).slots(8).run().await?),
        ["order", name] => order(&client, name).await,
        ["serve", port] => Ok(with_graphs(Server::on_temporal(client))
            .serve(port.parse()?)
            .await?),
        _ => Err("usage: worker [order NAME | serve PORT]".into()),
    }
}
