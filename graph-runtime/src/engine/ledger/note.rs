//! What is stored about a step before it commits.

use super::{Started, envelope};
use crate::checkpoint::Record;
use crate::engine::run::StoredAgenda;
use crate::engine::thread::RunMark;
use crate::engine::{Answer, RunError};
use crate::state::stored::StoredWrites;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A question that a node asked with [`Context::interrupt`](crate::Context::interrupt).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interrupt {
    /// Identifies this asking of this question, in every process.
    pub id: String,
    /// The subgraphs that the node is inside, outermost first.
    pub path: Vec<String>,
    /// The node that asked.
    pub node: String,
    /// What it asked.
    pub question: Value,
}

impl Interrupt {
    /// The question, as the type that it was asked with.
    pub fn question_as<T: serde::de::DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        T::deserialize(&self.question)
    }

    /// An answer to this question, for [`Thread::resume`](crate::Thread::resume).
    pub fn answer(&self, value: impl Serialize) -> Answer {
        Answer::new(&self.id, value)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::engine) enum Note {
    /// `repeat` counts the equal questions that the attempt asked before this one.
    Asked {
        scope: String,
        repeat: usize,
        interrupt: Interrupt,
    },
    /// A named run took up the step.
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
        scope: String,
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
        scope: String,
    },
    Once {
        scope: String,
        name: String,
        result: serde_bytes::ByteBuf,
    },
    Finished {
        scope: String,
        finished: Finished,
    },
    /// A subgraph committed a step. A second note on one step is a migration, and replaces its agenda.
    Stepped {
        scope: String,
        step: ChildStep,
    },
    /// An edit set some of the keys that waiting writes had set, and these are what is left of them.
    Rewritten {
        place: Place,
        writes: StoredWrites,
    },
}

impl Note {
    pub(super) fn seal(&self) -> Result<Record, RunError> {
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
    pub scope: String,
    pub step: Option<u64>,
}

/// The result of a task, or of a part of one.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::engine) struct Finished {
    pub writes: StoredWrites,
    /// Whether the writes are to the thread's own state, and not that of a subgraph.
    pub own_state: bool,
    pub is_part: bool,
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
    pub agenda: StoredAgenda,
    /// The version of the state that the agenda and the next step's notes are in, if not that of the writes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
}

impl ChildStep {
    pub fn version(&self) -> u32 {
        self.version.unwrap_or(self.writes.version)
    }
}
