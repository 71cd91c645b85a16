//! Binds a run that resumes a thread to what the thread waits for when the run is accepted.
//!
//! A run may wait its turn behind others. Left unbound, it would answer whatever was asked by then.

use super::authenticated::{Authenticated, ThreadId};
use super::run_request::Plan;
use crate::RunError;
use crate::checkpoint::runs::RunStatus;
use crate::engine::hosting::{Waiting, not_open};
use crate::server::Refusal;
use crate::server::runs::{Action, Fault, answers_by_id};
use serde_json::{Value, json};
use std::collections::HashSet;
use uuid::Uuid;

const ENDED: [RunStatus; 4] = [
    RunStatus::Done,
    RunStatus::Paused,
    RunStatus::Failed,
    RunStatus::Cancelled,
];

/// Returns the id that the run must have, if it resumes a pause. A second request for the same pause gets the same
/// id, so the run log admits only one of them, whichever servers they reach.
pub(super) async fn bind(
    auth: &Authenticated,
    thread: &ThreadId,
    plan: &mut Plan,
) -> Result<Option<Uuid>, Fault> {
    let Action::Continue { resume, .. } = &mut plan.spec.action else {
        return Ok(None);
    };
    let storage = &auth.app.storage;
    // Part of the id, so that a request can be made again after a run that changed nothing. It is read first: the
    // end of a twin must not give this request a new id while it still sees the question as open.
    let last_ended = storage
        .runs
        .runs(&thread.stored, &ENDED, 0, 1)
        .await?
        .pop()
        .map(|run| run.id);
    let waiting = match Waiting::read(&storage.threads, &thread.stored, plan.spec.at).await? {
        Some(waiting) => waiting,
        None if plan.creates_thread => Waiting::default(),
        None => return Err(thread.not_found().into()),
    };
    // The newest checkpoint is named only to say where the caller is. It must not become a replay while the run waits.
    if waiting.is_newest {
        plan.spec.at = None;
    }
    let answered = match resume {
        Some(resume) => address(resume, &waiting, auth, thread).await?,
        None => {
            plan.spec.seen = Some(waiting.position);
            Vec::new()
        }
    };
    let pause = json!([thread.stored, last_ended, waiting.position, answered]);
    let resumes_pause = waiting.is_paused || !answered.is_empty();
    Ok(resumes_pause.then(|| Uuid::new_v5(&Uuid::nil(), pause.to_string().as_bytes())))
}

/// Makes `resume` name its questions, and returns their ids.
async fn address(
    resume: &mut Value,
    waiting: &Waiting,
    auth: &Authenticated,
    thread: &ThreadId,
) -> Result<Vec<String>, Fault> {
    let Some(answers) = answers_by_id(resume) else {
        let [id] = &waiting.questions[..] else {
            return Err(RunError::NoSoleQuestion {
                thread: thread.own.clone(),
                open: waiting.questions.len(),
            }
            .into());
        };
        *resume = json!({ id: resume.take() });
        return Ok(vec![id.clone()]);
    };
    let open: HashSet<_> = waiting.questions.iter().collect();
    if let Some(id) = answers.keys().find(|id| !open.contains(id)) {
        return Err(
            not_open(&*auth.app.storage.threads, &thread.stored, id.clone())
                .await?
                .into(),
        );
    }
    Ok(waiting
        .questions
        .iter()
        .filter(|id| answers.contains_key(*id))
        .cloned()
        .collect())
}

pub(super) fn already_resumed() -> Refusal {
    Refusal::conflict("the pause is already answered: another run is resuming it")
}
