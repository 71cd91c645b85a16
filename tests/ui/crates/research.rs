//! A graph over another crate's state.

use graph_runtime::prelude::*;
use notes::Notes;

async fn search(site: &'static str, notes: &Notes) -> Result<(Update![Notes: lines, sources], bool)> {
    let line = std::future::ready(format!("{site}: {}", notes.topic)).await;
    Ok((Notes::update().lines([line]).sources([site]), site.is_empty()))
}

fn excuse(error: &Error) -> Update![Notes: lines] {
    Notes::update().lines([error.to_string()])
}

fn rate() -> Update![Notes: ratings, best, cost] {
    Notes::update().ratings(Some(1)).best(1).cost(0.5)
}

graph! {
    /// Looks a topic up.
    pub Research<Notes> {
        input: [topic];
        output: [lines, ratings];

        #[retry(attempts = 2, backoff = 10ms, factor = 3)]
        #[timeout(5s)]
        #[cache(key = |site, notes| (*site, notes.topic.clone()), ttl = 1h)]
        #[on_error(excuse)]
        node search;
        #[defer]
        node rate;
        node excuse, idle = pass;

        START -> send(|_| ["wiki", "news"]) -> search -> match { true => idle, false => rate };
        rate -> match each |notes| notes.ratings.iter().copied() { 0 => idle, _ => END };
        idle -> END;
        excuse -> END;
    }
}
