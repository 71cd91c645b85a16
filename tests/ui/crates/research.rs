//! A graph over another crate's state.

use graph_runtime::prelude::*;
use notes::Notes;

async fn search(site: String, notes: &Notes) -> Result<(Update![Notes: lines, sources], bool)> {
    let line = std::future::ready(format!("{site}: {}", notes.topic)).await;
    let is_unknown = site.is_empty();
    Ok((Notes::update().lines([line]).sources([site]), is_unknown))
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
        #[cache(key = |site, notes| (site.clone(), notes.topic.clone()), ttl = 1h)]
        #[on_error(excuse)]
        node search;
        #[defer]
        node rate;
        node excuse, idle = pass;

        START -> send(|_| ["wiki", "news"].map(String::from)) -> search -> match { true => idle, false => rate };
        rate -> match each |notes| notes.ratings.iter().copied() { 0 => idle, _ => END };
        idle -> END;
        excuse -> END;
    }
}

fn cite(site: &'static str) -> Update![Notes: sources] {
    Notes::update().sources([site])
}

graph! {
    /// Sends items that no thread could store, which is fine without one.
    pub Cite<Notes> {
        node cite;
        START -> send(|_| ["wiki"]) -> cite -> END;
    }
}
