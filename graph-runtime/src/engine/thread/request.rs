//! What a call asks of a thread.

use super::waiting::Position;
use crate::engine::Answer;
use crate::state::State;
use crate::state::update::Writes;

pub(crate) enum Request<S: State> {
    Input(Writes<S>),
    Resume(Vec<Answer>),
    Edit(Writes<S>),
    EditAs(String, Writes<S>),
    Abandon,
    Command(Command<S>),
    /// The thread has accepted the run's request already, and was left paused or not.
    GoOn {
        is_paused: bool,
    },
}

impl<S: State> Request<S> {
    /// Whether it runs no node, and so is stored whole or not at all.
    pub(super) fn is_edit(&self) -> bool {
        matches!(self, Self::Edit(_) | Self::EditAs(..) | Self::Abandon)
    }

    pub(super) fn is_input(&self) -> bool {
        matches!(self, Self::Input(_) | Self::Command(Command::Restart(_)))
    }

    pub(super) fn may_create_thread(&self) -> bool {
        self.is_input() || matches!(self, Self::Edit(_) | Self::EditAs(..))
    }
}

/// A request with the meaning that LangGraph's clients give it.
pub(crate) enum Command<S: State> {
    /// New input, which gives up any open questions.
    Restart(Writes<S>),
    /// An edit, if there are writes, and then whatever is left to run, which may be nothing.
    Continue { edit: Writes<S>, answers: Answers },
    /// An edit, if there are writes, and then the end of the run.
    End { edit: Writes<S> },
}

pub(crate) enum Answers {
    ById(Vec<Answer>),
    /// The answer to the only open question, from a run that an earlier release accepted without binding it to one.
    Sole(serde_json::Value),
    /// No answer, which passes a breakpoint only if the thread is still where its caller found it.
    PassPause(Position),
    /// What that comes to when the thread has paused somewhere else since.
    StayPaused,
}
