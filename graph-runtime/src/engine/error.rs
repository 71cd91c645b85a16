//! Why a run, or a call on a thread, failed.

use super::{CheckpointId, Path, Task};
use crate::Error;
use crate::checkpoint::StorageError;
use crate::state::StateError;

/// Why a run, or a call on a thread, failed.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text explains its fields")]
pub enum RunError {
    /// A node returned an error, panicked or timed out, and had no attempts left and no handler.
    #[error("node `{task}` failed in step {}: {source:#}", task.step)]
    #[non_exhaustive]
    Node { task: Task, source: Error },
    /// The `match` or `send` function after a node returned an error or panicked.
    #[error("routing after `{task}` failed in step {}: {source:#}", task.step)]
    #[non_exhaustive]
    Router { task: Task, source: Error },
    /// An update could not be merged or stored, or left the state invalid. Step 0 is the input.
    #[error("{}{}: {source}", describe_update(*node, *step), path.inside())]
    #[non_exhaustive]
    State {
        path: Path,
        step: u64,
        node: Option<&'static str>,
        source: StateError,
    },
    /// Two writers that the compiler could not see, such as parallel tool calls, both set `key`.
    #[error(
        "{first} and {second} both wrote key `{key}` in step {step}{}, and no reducer combines them",
        path.inside()
    )]
    #[non_exhaustive]
    Conflict {
        path: Path,
        step: u64,
        key: &'static str,
        first: Box<str>,
        second: Box<str>,
    },
    /// The run took `limit` steps and had more to do. `last` holds the nodes of its last steps.
    #[error(
        "the step limit of {limit}{} was reached; the last steps ran {}. If the run should be this long, \
         raise it with `with_step_limit`",
        path.inside(), describe_steps(last)
    )]
    #[non_exhaustive]
    StepLimit {
        path: Path,
        limit: u64,
        last: Vec<Vec<&'static str>>,
    },
    /// Nothing was left to run and no branch had reached `END`, but a join still waited.
    #[error(
        "the run stopped after step {step}{} without reaching END: the join before `{target}` still waits \
         for `{}`",
        path.inside(), missing.join("`, `")
    )]
    #[non_exhaustive]
    UnfilledJoin {
        path: Path,
        step: u64,
        target: &'static str,
        missing: Vec<&'static str>,
    },
    /// A node asked a question, or has a breakpoint, in a run that has no thread to pause on.
    #[error(
        "node `{task}` pauses, which needs a thread: add `with_checkpointer(..)` and run it through `thread(..)`"
    )]
    #[non_exhaustive]
    NeedsThread { task: Task },
    /// The thread's `cancel` stopped the run.
    #[error("the run on thread `{thread}` was cancelled")]
    #[non_exhaustive]
    Cancelled { thread: String },
    /// The server or worker that ran the thread is shutting down, and stopped it between two steps.
    #[error("the run on thread `{thread}` was stopped between two steps, for a shutdown")]
    #[non_exhaustive]
    Stopped { thread: String },
    /// Another run owns the thread, or did when its process died and its claim has yet to run out.
    #[error(
        "thread `{thread}` is busy with another run, or one that was killed moments ago; use `queued()` to wait for it, \
         or `cancel()` to stop it"
    )]
    #[non_exhaustive]
    Busy { thread: String },
    /// Nothing is stored for the thread.
    #[error("thread `{thread}` does not exist")]
    #[non_exhaustive]
    ThreadNotFound { thread: String },
    /// The thread has no such snapshot, or it was pruned.
    #[error("thread `{thread}` has no checkpoint {checkpoint}")]
    #[non_exhaustive]
    CheckpointNotFound {
        thread: String,
        checkpoint: CheckpointId,
    },
    /// `resume` was called on a thread that has nothing left to run.
    #[error(
        "thread `{thread}` is finished, so there is nothing to resume; give it new input instead"
    )]
    #[non_exhaustive]
    Finished { thread: String },
    /// New input arrived while the question `id` was open.
    #[error(
        "thread `{thread}` is waiting for an answer to question {id}; `resume` it with one, or call `abandon` first"
    )]
    #[non_exhaustive]
    QuestionOpen { thread: String, id: String },
    /// An answer's `id` is not that of an open question.
    #[error("thread `{thread}` has no open question with the id `{id}`")]
    #[non_exhaustive]
    UnknownQuestion { thread: String, id: String },
    /// An answer named no question, and the thread has `open` of them, not one.
    #[error(
        "thread `{thread}` has {open} open questions, so an answer without a question's id fits none"
    )]
    #[non_exhaustive]
    NoSoleQuestion { thread: String, open: usize },
    /// The question `id` has its answer already. The new one was not used.
    #[error("question {id} on thread `{thread}` is already answered")]
    #[non_exhaustive]
    AlreadyAnswered { thread: String, id: String },
    /// The answer does not have the type that the node asked for. The question is still open.
    #[error("the answer to question {id} does not fit, so the question is still open: {source}")]
    #[non_exhaustive]
    InvalidAnswer { id: String, source: Error },
    /// A call named a node that the graph does not have.
    #[error("graph `{graph}` has no node `{node}`")]
    #[non_exhaustive]
    UnknownNode { graph: &'static str, node: String },
    /// `update_state_as` named a `node` that picks its own arm, which an update cannot do.
    #[error("node `{node}` picks its own arm, so an update cannot stand in for it")]
    #[non_exhaustive]
    ChoosesItself { node: &'static str },
    /// `update_state_as` would have done what no run of the graph can, and so escaped the race check.
    #[error("the edit cannot stand in for node `{node}`: {reason}")]
    #[non_exhaustive]
    InvalidEdit { node: &'static str, reason: String },
    /// A server's caller who is not an operator asked for something that could get round the graph's checks.
    #[error("only an operator may {action}")]
    #[non_exhaustive]
    NeedsOperator { action: String },
    /// `update_state_as` named a node that was not due, and its router asked a question.
    #[error(
        "the node's router asks a question, and an edit that reroutes a thread cannot wait for the answer"
    )]
    CannotPause,
    /// Something that a thread has to store lacks serde's traits, or would not read back.
    #[error("a thread cannot store this graph's data: {reason}")]
    #[non_exhaustive]
    Unstorable { reason: String },
    /// What is stored does not fit this program, or is damaged. It was left as it is.
    #[error("cannot read checkpoint {checkpoint} of thread `{thread}`: {source}")]
    #[non_exhaustive]
    Unreadable {
        thread: String,
        checkpoint: CheckpointId,
        source: Unreadable,
    },
    /// The run log has no such `run`, or no longer has.
    #[error("thread `{thread}` has no run `{run}`")]
    #[non_exhaustive]
    RunNotFound { thread: String, run: String },
    /// Every Temporal worker that was offered the run lacked its `graph`.
    #[error("no worker on the task queue has a graph named `{graph}`")]
    #[non_exhaustive]
    UnknownGraph { graph: String },
    /// A run for a Temporal worker did not get to its graph: the factory failed, or the run was refused.
    #[error("the run could not be set up: {source:#}")]
    #[non_exhaustive]
    Setup { source: Error },
    /// So many `attempts` in a row ended with a worker or server that died or lost the database, and none finished a step.
    #[error(
        "the run on thread `{thread}` was given up after it lost {attempts} workers or servers in one step, which \
         may be crashing them; resuming the thread tries the step again"
    )]
    #[non_exhaustive]
    WorkersLost { thread: String, attempts: u64 },
    /// The checkpointer failed.
    #[error(transparent)]
    Storage(#[from] StorageError),
}

/// So that `?` turns it into an [`Error`], although it holds one.
impl Unpin for RunError {}

impl RunError {
    /// The task that the error is about, if there is one.
    pub fn task(&self) -> Option<&Task> {
        match self {
            Self::Node { task, .. } | Self::Router { task, .. } | Self::NeedsThread { task } => {
                Some(task)
            }
            _ => None,
        }
    }

    pub(crate) fn unstorable_type(what: String) -> Self {
        Self::Unstorable {
            reason: format!("{what}, which lacks `Serialize` or `Deserialize`"),
        }
    }

    /// Whether this is the graph's own failure, which a parent's `retry` and `on_error` may deal with.
    pub(super) fn is_failure(&self) -> bool {
        use RunError::*;
        matches!(
            self,
            Node { .. }
                | Router { .. }
                | State { .. }
                | Conflict { .. }
                | StepLimit { .. }
                | UnfilledJoin { .. }
        )
    }
}

// Here, since the module that defines `Error` knows nothing of runs.
impl Error {
    /// Whether the error was made by [`Error::fatal`], or wraps one that was. So a graph that fails for a fatal error
    /// is fatal to the node or tool that ran it.
    pub fn is_fatal(&self) -> bool {
        self.is_marked_fatal()
            || matches!(
                self.downcast_ref(),
                Some(RunError::Node { source, .. } | RunError::Router { source, .. }) if source.is_fatal()
            )
    }
}

/// The message, because this is what `unwrap` and a failing `main` print.
impl std::fmt::Debug for RunError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

fn describe_update(node: Option<&str>, step: u64) -> String {
    match (node, step) {
        (Some(node), _) => format!("cannot apply the update of `{node}` in step {step}"),
        (None, 0) => "cannot accept the input".into(),
        (None, _) => format!("cannot commit the changes at step {step}"),
    }
}

fn describe_steps(steps: &[Vec<&str>]) -> String {
    let describe = |nodes: &Vec<&str>| match nodes[..] {
        [node] => node.to_string(),
        _ => format!("[{}]", nodes.join(", ")),
    };
    if steps.is_empty() {
        "nothing".into()
    } else {
        steps.iter().map(describe).collect::<Vec<_>>().join(" -> ")
    }
}

/// Why a stored checkpoint cannot be used.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text explains its fields")]
pub enum Unreadable {
    /// A stored key is unknown, or its value does not fit.
    #[error(transparent)]
    State(#[from] StateError),
    /// The thread was about to run a `node` that the graph no longer has.
    #[error(
        "it continues at node `{node}`, which graph `{graph}` does not have; if the node was renamed, put \
         `#[alias({node})]` on it"
    )]
    #[non_exhaustive]
    UnknownNode { graph: &'static str, node: String },
    /// The step in progress relies on a payload, an arm or a join that has changed, or would now race or run a node
    /// twice.
    #[error(
        "the graph has changed under the step in progress: {detail}; let the earlier version finish the step, or \
         `abandon` it and choose where to go on with `update_state_as`"
    )]
    #[non_exhaustive]
    GraphChanged { detail: String },
    /// The step in progress has stored `what` under an earlier version of the `state`, and the migration does not say
    /// what that means today.
    #[error(
        "the step in progress holds {what} from version {version} of `{state}`; have the migration convert it, or \
         call `keep_in_progress` there if its meaning is the same"
    )]
    #[non_exhaustive]
    NotMigrated {
        what: String,
        state: &'static str,
        version: u32,
    },
    /// A later release of this crate wrote it, in format `found`.
    #[error(
        "it is stored in format {found}, and this release reads up to {known}: upgrade graph-runtime"
    )]
    #[non_exhaustive]
    NewerFormat { found: u8, known: u8 },
    /// A record fails its checksum, or is missing.
    #[error("it is damaged: {detail}")]
    #[non_exhaustive]
    Damaged { detail: String },
}
