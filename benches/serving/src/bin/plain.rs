//! The limit: a hand-written server that stores a thread, a run, the input and each step, and nothing more.
//!
//! `plain PORT URL CONNECTIONS BATCH`

use axum::extract::{Path, State};
use axum::serve::ListenerExt;
use axum::{Json, Router, routing::post};
use serde_json::{Value, json};
use serving::{STEPS, reply};
use tokio::sync::oneshot;
use tokio_postgres::{Client, NoTls};

const TABLES: &str = "
    CREATE TABLE threads (key bigserial PRIMARY KEY, id text UNIQUE, owner bytea, last_step bigint);
    CREATE TABLE runs (thread text, id bytea, status text, PRIMARY KEY (thread, id));
    CREATE TABLE steps (thread bigint, number bigint, bytes bytea, PRIMARY KEY (thread, number))";

const COMMIT: &str = "
    WITH w AS (SELECT * FROM unnest($1::text[], $2::bytea[], $3::bigint[], $4::bytea[]) AS w(id, owner, number, bytes)),
    t AS (INSERT INTO threads (id, owner, last_step) SELECT id, owner, number FROM w
          ON CONFLICT (id) DO UPDATE SET last_step = excluded.last_step WHERE threads.owner = excluded.owner
          RETURNING key, id),
    r AS (INSERT INTO runs SELECT id, owner, CASE number WHEN 0 THEN 'running' ELSE 'success' END FROM w
          WHERE number IN (0, 3) ON CONFLICT (thread, id) DO UPDATE SET status = excluded.status)
    INSERT INTO steps SELECT t.key, w.number, w.bytes FROM t JOIN w USING (id)";

struct Write {
    thread: String,
    owner: Vec<u8>,
    number: i64,
    bytes: Vec<u8>,
    stored: oneshot::Sender<()>,
}

async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

async fn write(client: Client, queue: async_channel::Receiver<Write>, most: usize) {
    let commit = client.prepare(COMMIT).await.unwrap();
    while let Ok(first) = queue.recv().await {
        let waiting = std::iter::from_fn(|| queue.try_recv().ok()).take(most - 1);
        let batch: Vec<Write> = [first].into_iter().chain(waiting).collect();
        let threads: Vec<_> = batch.iter().map(|write| &write.thread).collect();
        let owners: Vec<_> = batch.iter().map(|write| &write.owner).collect();
        let numbers: Vec<_> = batch.iter().map(|write| write.number).collect();
        let bytes: Vec<_> = batch.iter().map(|write| &write.bytes).collect();
        let rows = client.execute(&commit, &[&threads, &owners, &numbers, &bytes]).await.unwrap();
        assert_eq!(rows as usize, batch.len());
        for write in batch {
            write.stored.send(()).ok();
        }
    }
}

async fn run(
    State(queue): State<async_channel::Sender<Write>>,
    Path(thread): Path<String>,
    Json(mut request): Json<Value>,
) -> Json<Value> {
    let owner = uuid::Uuid::new_v4().as_bytes().to_vec();
    let mut messages = Vec::new();
    for number in 0..=STEPS {
        let message = if number == 0 { request["input"]["messages"][0].take() } else { reply(number - 1) };
        let (stored, is_stored) = oneshot::channel();
        let bytes = serde_json::to_vec(&message).unwrap();
        let write = Write { thread: thread.clone(), owner: owner.clone(), number: number as i64, bytes, stored };
        queue.send(write).await.unwrap();
        is_stored.await.unwrap();
        messages.push(message);
    }
    Json(json!({ "messages": messages }))
}

#[tokio::main]
async fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, port, url, connections, batch] = &arguments[..] else { panic!("plain PORT URL CONNECTIONS BATCH") };
    connect(url).await.batch_execute(TABLES).await.unwrap();
    let (queue, writes) = async_channel::unbounded();
    for _ in 0..connections.parse().unwrap() {
        tokio::spawn(write(connect(url).await, writes.clone(), batch.parse().unwrap()));
    }
    let app = Router::new().route("/threads/{thread}/runs/wait", post(run)).with_state(queue);
    let listener = tokio::net::TcpListener::bind(format!("127.0.0.1:{port}")).await.unwrap();
    axum::serve(listener.tap_io(|socket| socket.set_nodelay(true).unwrap()), app).await.unwrap();
}
