//! What a typed client needs of a run's end, beyond what the server tells its callers.

use super::stored_error::StoredError;
use crate::server::graphs::RunSuccess;
use crate::server::runs::Fault;
use crate::{CheckpointId, Error, Interrupt, Pause, RunError};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Detail {
    /// Kept here because the thread forgets its open questions once they are answered.
    Paused {
        next: Vec<String>,
        interrupts: Vec<Interrupt>,
    },
    /// The message is for a release that does not know the error.
    Failed { error: Value, message: String },
}

impl Detail {
    pub fn of(result: Result<&RunSuccess, &Fault>) -> Option<Value> {
        result.map_or_else(|fault| Some(Self::of_fault(fault)), Self::of_success)
    }

    fn of_success(success: &RunSuccess) -> Option<Value> {
        let Pause {
            next, interrupts, ..
        } = success.pause.clone()?;
        Some(json!(Self::Paused { next, interrupts }))
    }

    fn of_fault(fault: &Fault) -> Value {
        let error = match fault {
            Fault::Run(error) => error.clone(),
            Fault::Factory(source) => RunError::Setup {
                source: source.clone(),
            },
            Fault::Refused(refusal) => RunError::Setup {
                source: refusal.clone().into(),
            },
            Fault::Unwritable(_) => RunError::Unstorable {
                reason: fault.to_string(),
            },
        };
        json!(Self::Failed {
            message: error.to_string(),
            error: json!(StoredError(error)),
        })
    }

    /// The pause of a run that has left its thread at `id`, or the error of one that failed.
    pub fn into_pause(self, id: Option<CheckpointId>) -> Result<Option<Pause>, RunError> {
        match self {
            Self::Paused { next, interrupts } => Ok(id.map(|id| Pause {
                id,
                next,
                interrupts,
            })),
            Self::Failed { error, message } => Err(match StoredError::deserialize(error) {
                Ok(StoredError(error)) => error,
                Err(_) => RunError::Setup {
                    source: Error::msg(message),
                },
            }),
        }
    }
}
