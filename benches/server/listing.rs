//! Counting and sorting many threads.

use crate::client::Connection;
use crate::host::Host;
use crate::load::percentiles;
use futures::{StreamExt, stream};
use std::time::Instant;

const THREADS: usize = 100_000;
const WRITERS: usize = 100;

pub async fn report(backends: &[&str]) {
    println!(
        "\n| {THREADS} threads | Count | Count by metadata | 20 by `updated_at` |\n|---|---|---|---|"
    );
    for kind in backends {
        let host = Host::start(kind);
        let fill = async |writer| {
            let mut connection = Connection::open(host.port).await;
            let thread = format!(r#"{{"metadata":{{"user":"{writer}"}}}}"#);
            for _ in 0..THREADS / WRITERS {
                connection.call("POST /threads", &thread).await;
            }
        };
        stream::iter(0..WRITERS)
            .for_each_concurrent(None, fill)
            .await;

        let mut connection = Connection::open(host.port).await;
        let mut time = async |line, body, is_right: &dyn Fn(&str) -> bool| {
            let mut times = Vec::new();
            for _ in 0..5 {
                let sent = Instant::now();
                let answer = connection.call(line, body).await;
                times.push(sent.elapsed());
                assert!(is_right(answer), "{answer:.300}");
            }
            percentiles(times).0
        };
        let all = time("POST /threads/count", "", &|count| {
            count == THREADS.to_string()
        })
        .await;
        let user = r#"{"metadata":{"user":"7"}}"#;
        let some = time("POST /threads/count", user, &|count| {
            count == (THREADS / WRITERS).to_string()
        })
        .await;
        let newest = r#"{"sort_by":"updated_at","limit":20}"#;
        let sorted = time("POST /threads/search", newest, &|page| {
            page.matches("thread_id").count() == 20
        })
        .await;
        println!("| {kind} | {all:.1?} | {some:.1?} | {sorted:.1?} |");
    }
}
