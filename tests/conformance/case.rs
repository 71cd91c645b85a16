//! The recorded cases, as `README.md` describes them.

use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    pub nodes: Vec<Node>,
    pub edges: Vec<(String, String)>,
    pub joins: Vec<Join>,
    pub routes: BTreeMap<String, Route>,
    pub sends: BTreeMap<String, String>,
    pub race: Option<[String; 2]>,
    pub runs: Vec<Run>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Node {
    pub name: String,
    pub writes: Vec<String>,
    pub worker: bool,
    pub asks: bool,
    pub defer: bool,
}

#[derive(Deserialize)]
pub struct Join {
    pub from: Vec<String>,
    pub to: String,
}

#[derive(Deserialize)]
pub struct Route {
    pub by: String,
    pub arms: Vec<Vec<String>>,
}

#[derive(Deserialize, Debug, PartialEq)]
pub struct Run {
    pub seed: i64,
    pub steps: Vec<Vec<String>>,
    pub pauses: Vec<Vec<(String, i64)>>,
    pub r#final: super::state::Tally,
}

pub fn load() -> Vec<Case> {
    let bundled = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance/cases.jsonl");
    let path = std::env::var("CONFORMANCE_CASES").unwrap_or(bundled.into());
    let text = std::fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("cannot read {path}: {error}"));
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let cases: Vec<Case> = lines
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(!cases.is_empty(), "{path} holds no cases");
    cases
}
