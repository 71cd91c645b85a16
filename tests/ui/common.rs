// Included by the cases, so that each holds little more than its mistakes.

use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
pub struct Doc {
    pub topic: String,
    pub summary: String,
    pub score: u32,
    #[reducer(append)]
    pub notes: Vec<String>,
}

pub fn note(_: &Doc) -> Update![Doc: notes] {
    Doc::update().notes(["noted"])
}

pub fn summarise(_: &Doc) -> Update![Doc: summary] {
    Doc::update().summary("short")
}

pub fn study(source: String) -> Update![Doc: notes] {
    Doc::update().notes([source])
}

pub fn sources(doc: &Doc) -> Vec<String> {
    doc.notes.clone()
}

pub fn is_good(doc: &Doc) -> bool {
    doc.score > 7
}

fn main() {}
