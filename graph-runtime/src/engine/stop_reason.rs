//! Why a task, a step or a run did not reach its end.

use super::RunError;
use super::scope::Scope;

/// One step can hold several reasons at once: a failure beside a question, say.
#[derive(Default)]
pub struct StopReason {
    /// The first in merge order.
    pub(super) error: Option<RunError>,
    /// The ids of the open interrupts.
    pub(super) questions: Vec<String>,
    pub(super) breakpoints: Vec<Scope>,
}

impl From<RunError> for Box<StopReason> {
    #[cold]
    fn from(error: RunError) -> Self {
        Box::new(StopReason {
            error: Some(error),
            ..StopReason::default()
        })
    }
}

impl StopReason {
    pub(super) fn for_questions(questions: Vec<String>) -> Box<Self> {
        Box::new(Self {
            questions,
            ..Self::default()
        })
    }

    pub(super) fn for_breakpoint(breakpoint: Scope) -> Box<Self> {
        Box::new(Self {
            breakpoints: vec![breakpoint],
            ..Self::default()
        })
    }

    /// Adds `next` to the reasons so far.
    pub(super) fn gather(all: &mut Option<Box<Self>>, next: Box<Self>) {
        let Some(all) = all else {
            *all = Some(next);
            return;
        };
        all.error = all.error.take().or(next.error);
        all.questions.extend(next.questions);
        all.breakpoints.extend(next.breakpoints);
    }

    pub(super) fn is_pause(&self) -> bool {
        !self.questions.is_empty() || !self.breakpoints.is_empty()
    }

    /// The error of a graph that simply failed. Anything else must reach the outermost graph as it is.
    pub(super) fn into_failure(mut self: Box<Self>) -> Result<RunError, Box<Self>> {
        let is_pause = self.is_pause();
        self.error
            .take_if(|error| !is_pause && error.is_failure())
            .ok_or(self)
    }

    pub(super) fn into_error(self) -> RunError {
        self.error
            .expect("without a thread, every pause is an error")
    }
}
