//! A pending write: what is stored about a step before it commits.

use super::{RunMark, Started, StoredFrontier, envelope};
use crate::checkpoint::Record;
use crate::engine::scope::Scope;
use crate::engine::{Interrupt, RunError};
use crate::state::stored::StoredWrites;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::engine) enum Note {
    /// `repeat` counts the equal questions that the attempt asked before this one.
    Asked {
        scope: Scope,
        repeat: usize,
        interrupt: Interrupt,
    },
    /// A hosted run took up the step.
    Resumed {
        run: RunMark,
    },
    Answered {
        id: String,
        answer: Value,
    },
    /// The answer did not fit.
    Reopened {
        id: String,
    },
    /// The task stopped for these questions alone, and need not run until one has an answer.
    Waiting {
        scope: Scope,
        ids: Vec<String>,
    },
    /// The questions that the run stopped with, and what it had started by then.
    Open {
        ids: Vec<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        started: Option<Started>,
    },
    /// The run stopped at this breakpoint, and passes it next time.
    Held {
        scope: Scope,
    },
    Once {
        scope: Scope,
        name: String,
        result: serde_bytes::ByteBuf,
    },
    Finished {
        scope: Scope,
        finished: Finished,
    },
    /// A subgraph committed a step. A second note on one step is a migration, and replaces its frontier.
    Stepped {
        scope: Scope,
        step: ChildStep,
    },
    /// An edit set some of the keys that waiting writes had set, and these are what is left of them.
    Rewritten {
        place: Place,
        writes: StoredWrites,
    },
}

impl Note {
    pub fn seal(&self) -> Result<Record, RunError> {
        let record = envelope::seal(0, self, 0)?;
        // A question or an answer can nest more deeply than it can be read.
        if let Note::Asked { .. } | Note::Answered { .. } = self {
            envelope::open::<Note>(&record).map_err(|error| RunError::Unstorable {
                reason: error.to_string(),
            })?;
        }
        Ok(record)
    }
}

/// Where waiting writes are filed: as the result in a scope, or as one of the steps of the subgraph there.
#[derive(Serialize, Deserialize)]
pub(in crate::engine) struct Place {
    pub scope: Scope,
    pub step: Option<u64>,
}

/// The result of a task, or of a subtask.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::engine) struct Finished {
    pub writes: StoredWrites,
    /// Whether the writes are to the thread's own state, and not that of a subgraph.
    pub own_state: bool,
    #[serde(rename = "is_part")]
    pub is_subtask: bool,
    /// The pattern of the arm that the node chose.
    pub arm: Option<String>,
    /// The error that goes to the node's handler.
    pub failure: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::engine) struct ChildStep {
    /// Step 0 holds the input.
    #[serde(deserialize_with = "super::envelope::count")]
    pub number: u64,
    pub writes: StoredWrites,
    pub own_state: bool,
    #[serde(rename = "agenda")]
    pub frontier: StoredFrontier,
    /// The version of the state that the frontier and the next step's notes are in, if not that of the writes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
}

impl ChildStep {
    pub fn version(&self) -> u32 {
        self.version.unwrap_or(self.writes.version)
    }
}
