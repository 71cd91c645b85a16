//! Times runs, and prints each case as a line of JSON.

use serde_json::{Map, Value, json};
use std::time::{Duration, Instant};

const FEWEST_RUNS: usize = 3;
const MOST_RUNS: usize = 201;
const ENOUGH_TIME: Duration = Duration::from_secs(2);

pub struct Timer {
    seconds: Vec<f64>,
    notes: Map<String, Value>,
    began: Instant,
}

impl Timer {
    pub fn new() -> Self {
        Self {
            seconds: Vec::new(),
            notes: Map::new(),
            began: Instant::now(),
        }
    }

    pub fn wants_more(&self) -> bool {
        let runs = self.seconds.len();
        runs < FEWEST_RUNS || (runs < MOST_RUNS && self.began.elapsed() < ENOUGH_TIME)
    }

    pub async fn time<T>(&mut self, run: impl Future<Output = T>) -> T {
        if self.seconds.is_empty() {
            self.began = Instant::now();
        }
        let start = Instant::now();
        let result = run.await;
        self.seconds.push(start.elapsed().as_secs_f64());
        self.notes
            .entry("rss_mb")
            .or_insert_with(|| json!(peak_memory_mb()));
        result
    }

    /// Adds a field to the case's line.
    pub fn note(&mut self, name: &str, value: impl Into<Value>) {
        self.notes.insert(name.into(), value.into());
    }

    pub fn print(mut self, system: &str, workload: &str, n: usize) {
        self.seconds.sort_by(f64::total_cmp);
        let runs = self.seconds.len();
        if runs > 0 {
            let median = self.seconds[(runs - 1) / 2].midpoint(self.seconds[runs / 2]);
            let notes: String = self
                .notes
                .iter()
                .map(|(name, value)| format!(", {name:?}: {value}"))
                .collect();
            let case = format!(r#""system": {system:?}, "workload": {workload:?}, "n": {n}"#);
            println!(r#"{{{case}, "seconds": {median:.9}, "runs": {runs}{notes}}}"#);
        }
    }
}

/// Linux only.
fn peak_memory_mb() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.split("VmHWM:").nth(1)?.split_whitespace().next()?;
    Some((kilobytes.parse::<f64>().ok()? / 102.4).round() / 10.0)
}
