//! Finds the answers that failed, and why.

use crate::{Log, ranked};
use graph_runtime::prelude::*;

const PASSING_GRADE: f64 = 0.5;

#[derive(State, Clone, Default)]
pub struct Analysis {
    pub logs: Vec<Log>,
    failed: Vec<Log>,
    pub findings: Vec<String>,
}

fn select(analysis: &Analysis) -> Update![Analysis: failed] {
    let has_failed = |log: &&Log| log.grade.is_some_and(|grade| grade < PASSING_GRADE);
    Analysis::update().failed(analysis.logs.iter().filter(has_failed).cloned().collect())
}

fn explain(analysis: &Analysis) -> Update![Analysis: findings] {
    let graded = analysis
        .logs
        .iter()
        .filter(|log| log.grade.is_some())
        .count();
    let mut findings = vec![format!(
        "Failures: {} of {graded} graded answers",
        analysis.failed.len()
    )];
    let reason = |log: &Log| match log.feedback.as_deref().map(str::trim) {
        None | Some("") => "no feedback".to_owned(),
        Some(feedback) => feedback.to_lowercase().replace(char::is_control, " "),
    };
    let reasons = ranked(analysis.failed.iter().map(reason))
        .into_iter()
        .take(5);
    findings.extend(reasons.map(|(reason, count)| format!("  {count} x {reason}")));
    Analysis::update().findings(findings)
}

graph! {
    pub Failures<Analysis> {
        node select, explain;
        START -> select -> explain -> END;
    }
}
