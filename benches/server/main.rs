//! Times the server over loopback, beside a bare axum handler. Each server is a process of its own.
//!
//! `cargo bench --features postgres --bench server -- [rate] [streams] [stall] [sizes] [chats] [listing]`

mod chats;
mod client;
mod host;
mod listing;
mod load;
mod provider;
mod sizes;
mod streams;

#[path = "../../tests/support/postgres.rs"]
mod postgres;

fn main() {
    let arguments: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    if let [role, kind] = &arguments[..]
        && role == "host"
    {
        return host::run(kind.clone());
    }
    measure(&arguments);
}

#[tokio::main(flavor = "current_thread")]
async fn measure(arguments: &[String]) {
    let is_chosen =
        |name: &str| arguments.is_empty() || arguments.iter().any(|chosen| chosen == name);
    let mut backends = vec!["memory", "sqlite"];
    backends.extend(std::env::var_os("GRAPH_TEST_POSTGRES").map(|_| "postgres"));
    if is_chosen("rate") {
        load::compare(&backends).await;
    }
    if is_chosen("streams") {
        streams::hold_open(&backends).await;
    }
    if is_chosen("stall") {
        streams::stall(&backends).await;
    }
    if is_chosen("sizes") {
        sizes::report(&backends).await;
    }
    if is_chosen("chats") && backends.contains(&"postgres") {
        chats::report().await;
    }
    if is_chosen("listing") {
        listing::report(&backends).await;
    }
}
