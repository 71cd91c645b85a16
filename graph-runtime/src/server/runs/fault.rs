//! Why a run or an edit failed, and how much of that its caller is told.

use crate::checkpoint::StorageError;
use crate::server::Refusal;
use crate::server::refusal::log_cause;
use crate::state::StateError;
use crate::{Error, RunError};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use std::fmt::Display;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("the graph's factory failed: {0:#}")]
    Factory(Error),
    #[error("a value has no JSON form: {0}")]
    Unwritable(#[from] serde_json::Error),
}

impl From<StorageError> for Fault {
    fn from(error: StorageError) -> Self {
        Self::Run(error.into())
    }
}

/// An error in the form that the SDKs raise.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ErrorBody {
    pub error: String,
    pub message: String,
}

impl ErrorBody {
    pub fn new(error: &str, message: impl Display) -> Self {
        Self {
            error: error.into(),
            message: message.to_string(),
        }
    }
}

impl Fault {
    /// The error's name and text, if it is about the request and says nothing of the server's insides.
    fn for_caller(&self) -> Option<(&'static str, Refusal)> {
        use RunError::*;
        let meant = |source: &Error| Some(("Refusal", source.downcast_ref::<Refusal>()?.clone()));
        let error = match self {
            Self::Refused(refusal) => return Some(("Refusal", refusal.clone())),
            Self::Factory(source) => return meant(source),
            Self::Unwritable(_) => return None,
            Self::Run(error) => error,
        };
        Some(match error {
            Node { source, .. } | Router { source, .. } => return meant(source),
            // With no step or no node to it, the update is the caller's own.
            State {
                step: 0,
                node: None,
                path,
                source,
                ..
            } if path.is_empty() => ("InvalidUpdateError", invalid_update(source)?),
            Busy { .. } => ("ThreadBusyError", Refusal::busy()),
            ThreadNotFound { .. } => (
                "EmptyInputError",
                Refusal::conflict(
                    "the thread has been deleted, or has no state to go on from and needs `input`",
                ),
            ),
            CheckpointNotFound { checkpoint, .. } => (
                "NotFoundError",
                Refusal::not_found(format_args!("the thread has no checkpoint {checkpoint}")),
            ),
            StepLimit { limit, .. } => (
                "GraphRecursionError",
                Refusal::invalid(format_args!(
                    "the limit of {limit} steps was reached; a run with no input goes on from there"
                )),
            ),
            NoSoleQuestion { open: 0, .. } => (
                "UnknownInterruptError",
                Refusal::conflict("the thread has no open question"),
            ),
            Finished { .. }
            | UnknownQuestion { .. }
            | AlreadyAnswered { .. }
            | NoSoleQuestion { .. } => ("UnknownInterruptError", Refusal::conflict(error)),
            InvalidAnswer { .. }
            | UnknownNode { .. }
            | ChoosesItself { .. }
            | InvalidEdit { .. }
            | CannotPause => ("InvalidUpdateError", Refusal::invalid(error)),
            NeedsOperator { .. } => ("ForbiddenError", Refusal::forbidden(error)),
            UnknownGraph { .. } | WorkersLost { .. } => ("WorkerError", Refusal::conflict(error)),
            _ => return None,
        })
    }

    /// For a run, which has been accepted and so can no longer be refused.
    pub fn into_failure(self, run: &str, exposes_errors: bool) -> ErrorBody {
        if let Some((error, refusal)) = self.for_caller() {
            return ErrorBody::new(error, refusal);
        }
        log_cause("run", run, &self);
        let task = if let Self::Run(error) = &self {
            error.task()
        } else {
            None
        };
        let error = if task.is_some() {
            "NodeError"
        } else {
            "InternalError"
        };
        match task {
            _ if exposes_errors => ErrorBody::new(error, &self),
            Some(task) => ErrorBody::new(
                error,
                format_args!("node `{task}` failed; the log has the cause under run {run}"),
            ),
            None => ErrorBody::new(
                error,
                format_args!("the run failed; the log has the cause under run {run}"),
            ),
        }
    }

    /// For a read or an edit.
    pub fn into_refusal(self, exposes_errors: bool) -> Refusal {
        let edit = match &self {
            Self::Run(RunError::State { source, .. }) => invalid_update(source),
            Self::Run(error @ RunError::Conflict { .. }) => Some(Refusal::conflict(error)),
            _ => None,
        };
        match (edit.or(self.for_caller().map(|(_, refusal)| refusal)), self) {
            (Some(refusal), _) => refusal,
            (None, fault) if exposes_errors => {
                Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, fault)
            }
            (None, Self::Run(RunError::Storage(error))) => error.into(),
            (None, fault) => Refusal::internal(fault),
        }
    }
}

/// What a reducer or `validate` says of a caller's update is written for whoever sent it. A panic is not.
fn invalid_update(error: &StateError) -> Option<Refusal> {
    match error {
        StateError::Invalid { source } | StateError::Reducer { source, .. }
            if source.is::<crate::Panicked>() =>
        {
            None
        }
        StateError::Invalid { .. } | StateError::Reducer { .. } | StateError::Overflow { .. } => {
            Some(Refusal::invalid(error))
        }
        _ => None,
    }
}
