//! Why a task, a step or a run did not reach its end.

use crate::engine::RunError;

/// One step can hold several reasons at once: a failure beside a question, say.
#[derive(Default)]
pub struct Halt {
    /// The first in merge order.
    pub(crate) error: Option<RunError>,
    pub(crate) questions: Vec<String>,
    /// The scopes of the breakpoints that were reached.
    pub(crate) breakpoints: Vec<String>,
}

impl From<RunError> for Box<Halt> {
    #[cold]
    fn from(error: RunError) -> Self {
        Box::new(Halt {
            error: Some(error),
            ..Halt::default()
        })
    }
}

impl Halt {
    pub(crate) fn gather(all: &mut Option<Box<Self>>, next: Box<Self>) {
        let Some(all) = all else {
            return *all = Some(next);
        };
        all.error = all.error.take().or(next.error);
        all.questions.extend(next.questions);
        all.breakpoints.extend(next.breakpoints);
    }

    /// The error of a graph that simply failed. Anything else must reach the outermost graph as it is.
    pub(crate) fn into_failure(mut self: Box<Self>) -> Result<RunError, Box<Self>> {
        let only_failed = self.questions.is_empty() && self.breakpoints.is_empty();
        self.error
            .take_if(|error| only_failed && error.is_failure())
            .ok_or(self)
    }

    pub(crate) fn into_error(self) -> RunError {
        self.error
            .expect("without a thread, every pause is an error")
    }
}
