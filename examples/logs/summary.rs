//! Says what people ask about, and how well they are answered.

use crate::{Log, ranked};
use graph_runtime::prelude::*;
use std::collections::BTreeSet;

const FILLER: [&str; 10] = [
    "about", "does", "from", "have", "that", "this", "what", "when", "where", "which",
];

#[derive(State, Clone, Default)]
pub struct Digest {
    pub logs: Vec<Log>,
    #[reducer(append)]
    pub overview: Vec<String>,
}

fn topics(digest: &Digest) -> Update![Digest: overview] {
    let words = |log: &Log| -> BTreeSet<String> {
        let words = log
            .question
            .split(|letter: char| !letter.is_alphanumeric())
            .map(str::to_lowercase);
        words
            .filter(|word| word.len() > 3 && !FILLER.contains(&word.as_str()))
            .collect()
    };
    let top = ranked(digest.logs.iter().flat_map(words))
        .into_iter()
        .take(3);
    let top: Vec<String> = top
        .map(|(word, count)| format!("{word} ({count})"))
        .collect();
    Digest::update().overview((!top.is_empty()).then(|| format!("Topics: {}", top.join(", "))))
}

fn grades(digest: &Digest) -> Update![Digest: overview] {
    let grades: Vec<f64> = digest.logs.iter().filter_map(|log| log.grade).collect();
    let mean = (!grades.is_empty()).then(|| grades.iter().sum::<f64>() / grades.len() as f64);
    Digest::update().overview(mean.map(|mean| format!("Mean grade: {mean:.2}")))
}

graph! {
    pub Summary<Digest> {
        node topics, grades;
        START -> topics -> grades -> END;
    }
}
