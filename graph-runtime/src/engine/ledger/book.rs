//! What a step's notes add up to. Writing a note and loading it go through the same code.

use super::note::{ChildStep, Finished, Interrupt, Note, Place};
use super::{Started, scope};
use crate::engine::thread::RunMark;
use crate::state::stored::StoredWrites;
use serde_json::Value;
use std::any::Any;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Bound;

#[derive(Default)]
pub(in crate::engine) struct Book {
    pub(super) scopes: BTreeMap<String, Box<Page>>,
    pub(super) questions: HashMap<String, Question>,
    pub(super) open: Vec<String>,
    /// The questions that this call has answered.
    pub(super) new_answers: HashSet<String>,
    /// What had started when the last call stopped, unless a crash may have come since.
    pub started: Option<Started>,
    /// The named run that last took up the step.
    pub run: Option<RunMark>,
}

/// The notes of one scope.
#[derive(Default)]
pub(super) struct Page {
    pub once: HashMap<String, Vec<u8>>,
    pub asked: Vec<String>,
    /// Whether a question was asked here, or in a subgraph's step that has since been voided.
    pub has_asked: bool,
    pub waiting: Vec<String>,
    pub finished: Option<Finished>,
    /// A part's writes in a run without a thread, where they need not be serializable.
    pub unsaved: Option<Box<dyn Any + Send>>,
    pub steps: Vec<ChildStep>,
}

pub(super) struct Question {
    pub interrupt: Interrupt,
    pub scope: String,
    pub repeat: usize,
    pub answer: Option<Value>,
    /// Its place among the step's questions.
    order: usize,
}

impl Book {
    pub fn enter(&mut self, note: Note) {
        match note {
            Note::Asked {
                scope,
                repeat,
                interrupt,
            } => {
                let page = self.page(scope.clone());
                page.asked.push(interrupt.id.clone());
                page.has_asked = true;
                let order = self.questions.len();
                self.questions.insert(
                    interrupt.id.clone(),
                    Question {
                        interrupt,
                        scope,
                        repeat,
                        answer: None,
                        order,
                    },
                );
            }
            Note::Resumed { run } => self.run = Some(run),
            Note::Answered { id, answer } => self.set_answer(&id, Some(answer)),
            Note::Reopened { id } => self.set_answer(&id, None),
            Note::Waiting { scope, ids } => self.page(scope).waiting = ids,
            Note::Open { ids, started } => (self.open, self.started) = (ids, started),
            Note::Held { scope } => _ = self.page(scope),
            Note::Once {
                scope,
                name,
                result,
            } => _ = self.page(scope).once.insert(name, result.into_vec()),
            Note::Finished { scope, finished } => self.page(scope).finished = Some(finished),
            Note::Stepped { scope, step } => {
                let inside: Vec<String> = self
                    .under(&scope::step(&scope, step.number))
                    .map(|(at, _)| at.clone())
                    .collect();
                let voided = inside.iter().filter_map(|scope| self.scopes.remove(scope));
                let has_asked = voided.fold(false, |so_far, page| so_far | page.has_asked);
                let page = self.page(scope);
                page.has_asked |= has_asked;
                let version = Some(step.version());
                match page
                    .steps
                    .last_mut()
                    .filter(|last| last.number == step.number)
                {
                    Some(migrated) => (migrated.agenda, migrated.version) = (step.agenda, version),
                    // An edit may rewrite the writes under a later version.
                    None => page.steps.push(ChildStep { version, ..step }),
                }
            }
            Note::Rewritten { place, writes } => {
                let page = self.page(place.scope);
                let waiting = match place.step {
                    Some(number) => page
                        .steps
                        .iter_mut()
                        .rfind(|step| step.number == number)
                        .map(|step| &mut step.writes),
                    None => page.finished.as_mut().map(|task| &mut task.writes),
                };
                if let Some(waiting) = waiting {
                    *waiting = writes;
                }
            }
        }
    }

    pub(super) fn page(&mut self, scope: String) -> &mut Page {
        self.scopes.entry(scope).or_default()
    }

    fn set_answer(&mut self, id: &str, answer: Option<Value>) {
        if let Some(question) = self.questions.get_mut(id) {
            question.answer = answer;
        }
    }

    pub(super) fn under(&self, prefix: &str) -> impl Iterator<Item = (&String, &Box<Page>)> {
        let from = self
            .scopes
            .range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        from.take_while(move |(scope, _)| scope.starts_with(prefix))
    }

    pub fn is_answered(&self, id: &str) -> bool {
        self.questions
            .get(id)
            .is_some_and(|question| question.answer.is_some())
    }

    /// Whether a question is open, or a breakpoint holds the run.
    pub fn is_paused(&self) -> bool {
        !self.open_questions().is_empty() || self.scopes.keys().any(|scope| scope.ends_with('!'))
    }

    /// Whether any task of the step has left a note.
    pub fn has_progress(&self) -> bool {
        self.scopes
            .keys()
            .any(|inner| *inner != scope::breakpoint("", 0))
    }

    pub fn open_questions(&self) -> Vec<Interrupt> {
        let open = self.open.iter().filter_map(|id| self.questions.get(id));
        open.filter(|question| question.answer.is_none())
            .map(|question| question.interrupt.clone())
            .collect()
    }

    /// The open questions that were not asked inside any of the outermost graph's `tasks`.
    pub fn open_outside(&self, tasks: &HashSet<String>) -> Vec<String> {
        let is_outside = |id: &&String| {
            self.questions
                .get(*id)
                .is_some_and(|asked| !tasks.contains(scope::outermost_task(&asked.scope)))
        };
        self.open.iter().filter(is_outside).cloned().collect()
    }

    /// The questions that have answers, and those that have none, each in the order asked.
    pub fn closing_questions(&self) -> (Vec<(Interrupt, Value)>, Vec<Interrupt>) {
        let mut questions: Vec<&Question> = self.questions.values().collect();
        questions.sort_by_key(|question| question.order);
        let (mut answered, mut unanswered) = (Vec::new(), Vec::new());
        for Question {
            interrupt, answer, ..
        } in questions
        {
            match answer {
                Some(answer) => answered.push((interrupt.clone(), answer.clone())),
                None => unanswered.push(interrupt.clone()),
            }
        }
        (answered, unanswered)
    }

    pub fn has_finished(&self, scope: &str) -> bool {
        self.scopes
            .get(scope)
            .is_some_and(|page| page.finished.is_some() || page.last_step_of_run().is_some())
    }

    /// Whether a task's result is here already: as such, or as the steps of a subgraph over the thread's state.
    pub fn has_writes_of(&self, scope: &str) -> bool {
        self.scopes.get(scope).is_some_and(|page| {
            page.finished.is_some() || page.last_step_of_run().is_some_and(|step| step.own_state)
        })
    }

    /// The writes to the thread's own state that are waiting for the step, in merge order. Those of whole
    /// tasks are left out unless `with_tasks`, which leaves the steps of subgraphs and parts of tasks.
    pub fn pending_writes(&self, with_tasks: bool) -> Vec<(Place, StoredWrites)> {
        let mut pending = Vec::new();
        for (scope, page) in &self.scopes {
            let place = |step| Place {
                scope: scope.clone(),
                step,
            };
            let steps = page.steps.iter().filter(|step| step.own_state);
            pending.extend(steps.map(|step| (place(Some(step.number)), step.writes.clone())));
            let finished = page
                .finished
                .iter()
                .filter(|task| task.own_state && (task.is_part || with_tasks));
            pending.extend(finished.map(|task| (place(None), task.writes.clone())));
        }
        pending
    }

    /// The same writes, under the outermost graph's tasks. A task's result stands for all that is inside it.
    pub fn writes_by_task(&self) -> HashMap<String, Vec<StoredWrites>> {
        let mut by_task: HashMap<String, Vec<StoredWrites>> = HashMap::new();
        let mut finished: Option<String> = None;
        for (place, writes) in self.pending_writes(true) {
            if finished
                .as_ref()
                .is_some_and(|outer| place.scope.starts_with(outer))
            {
                continue;
            }
            by_task
                .entry(scope::outermost_task(&place.scope).into())
                .or_default()
                .push(writes);
            finished = place.step.is_none().then_some(place.scope);
        }
        by_task
    }
}

/// What a task has stored that it will use when it goes on, and that belongs to no key.
#[derive(Default)]
pub(in crate::engine) struct Reused {
    /// Each with its scope and name.
    pub once_results: Vec<(String, String, Vec<u8>)>,
    /// Whether it has answers from before this call. Those of this call were given to today's program.
    pub has_answers: bool,
    /// The graphs that it runs, by scope, each with the version of its state.
    pub graphs: Vec<(String, u32)>,
}

impl Book {
    /// Leaves out what has finished, and whatever is inside another graph.
    pub fn reused_by(&self, task: &str) -> Reused {
        let (mut reused, mut skipped) = (Reused::default(), Vec::new());
        for (inner, page) in self.under(task) {
            if skipped
                .iter()
                .any(|outer: &&String| scope::is_in_body_of(inner, outer))
            {
                continue;
            }
            if page.finished.is_some() {
                skipped.push(inner);
            } else if let Some(step) = page.steps.last() {
                skipped.push(inner);
                reused.graphs.push((inner.clone(), step.version()));
            } else {
                let results = page
                    .once
                    .iter()
                    .map(|(name, result)| (inner.clone(), name.clone(), result.clone()));
                reused.once_results.extend(results);
                reused.has_answers |= page
                    .asked
                    .iter()
                    .any(|id| self.is_answered(id) && !self.new_answers.contains(id));
            }
        }
        reused
    }
}

impl Page {
    fn last_step_of_run(&self) -> Option<&ChildStep> {
        self.steps.last().filter(|step| step.agenda.is_finished())
    }
}
