//! What a step's notes add up to. Writing a note and loading it go through the same code.

use crate::engine::Interrupt;
use crate::engine::format::{ChildStep, Finished, Note, Place, RunMark, Started};
use crate::engine::scope::Scope;
use crate::state::stored::StoredWrites;
use serde_json::Value;
use std::any::Any;
use std::collections::{BTreeMap, HashMap, HashSet};

#[derive(Default)]
pub(in crate::engine) struct PendingIndex {
    pub(super) scopes: BTreeMap<Scope, Box<ScopeNotes>>,
    questions: HashMap<String, Question>,
    pub(super) open: Vec<String>,
    /// The questions that this call has answered.
    pub(super) new_answers: HashSet<String>,
    /// What had started when the last call stopped, unless a crash may have come since.
    pub started: Option<Started>,
    /// The hosted run that last took up the step.
    pub run: Option<RunMark>,
}

#[derive(Default)]
pub(super) struct ScopeNotes {
    once_results: HashMap<String, Vec<u8>>,
    asked: Vec<String>,
    /// Whether a question was asked here, or in a subgraph's step that has since been voided.
    has_asked: bool,
    pub waiting: Vec<String>,
    pub finished: Option<Finished>,
    pub unsaved: Option<Box<dyn Any + Send>>,
    steps: Vec<ChildStep>,
}

struct Question {
    interrupt: Interrupt,
    scope: Scope,
    repeat: usize,
    answer: Option<Value>,
    /// Its place among the step's questions.
    order: usize,
}

/// What a task has stored that it will use when it goes on, and that belongs to no key.
#[derive(Default)]
pub(in crate::engine) struct Reused {
    /// Each with its scope and name.
    pub once_results: Vec<(Scope, String, Vec<u8>)>,
    /// Whether it has answers from before this call. Those of this call were given to today's program.
    pub has_answers: bool,
    /// The graphs that it runs, each with the version of its state.
    pub graphs: Vec<(Scope, u32)>,
}

impl PendingIndex {
    pub fn enter(&mut self, note: Note) {
        match note {
            Note::Asked {
                scope,
                repeat,
                interrupt,
            } => {
                let id = interrupt.id.clone();
                let notes = self.notes_mut(scope.clone());
                notes.asked.push(id.clone());
                notes.has_asked = true;
                let order = self.questions.len();
                self.questions.insert(
                    id,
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
            Note::Waiting { scope, ids } => self.notes_mut(scope).waiting = ids,
            Note::Open { ids, started } => {
                self.open = ids;
                self.started = started;
            }
            Note::Held { scope } => _ = self.notes_mut(scope),
            Note::Once {
                scope,
                name,
                result,
            } => {
                _ = self
                    .notes_mut(scope)
                    .once_results
                    .insert(name, result.into_vec())
            }
            Note::Finished { scope, finished } => self.notes_mut(scope).finished = Some(finished),
            Note::Stepped { scope, step } => self.enter_child_step(scope, step),
            Note::Rewritten { place, writes } => self.rewrite(place, writes),
        }
    }

    fn enter_child_step(&mut self, scope: Scope, step: ChildStep) {
        let inside: Vec<Scope> = self
            .within(&scope.step(step.number))
            .map(|(inner, _)| inner.clone())
            .collect();
        let voided = inside.iter().filter_map(|inner| self.scopes.remove(inner));
        let has_asked = voided.fold(false, |so_far, notes| so_far | notes.has_asked);
        let notes = self.notes_mut(scope);
        notes.has_asked |= has_asked;
        // Set here, since an edit may rewrite the writes under a later version.
        let version = Some(step.version());
        match notes
            .steps
            .last_mut()
            .filter(|last| last.number == step.number)
        {
            Some(migrated) => {
                migrated.frontier = step.frontier;
                migrated.version = version;
            }
            None => notes.steps.push(ChildStep { version, ..step }),
        }
    }

    fn rewrite(&mut self, place: Place, writes: StoredWrites) {
        let notes = self.notes_mut(place.scope);
        let waiting = match place.step {
            Some(number) => notes
                .steps
                .iter_mut()
                .rfind(|step| step.number == number)
                .map(|step| &mut step.writes),
            None => notes.finished.as_mut().map(|task| &mut task.writes),
        };
        if let Some(waiting) = waiting {
            *waiting = writes;
        }
    }

    pub(super) fn notes_mut(&mut self, scope: Scope) -> &mut ScopeNotes {
        self.scopes.entry(scope).or_default()
    }

    fn within(&self, outer: &Scope) -> impl Iterator<Item = (&Scope, &ScopeNotes)> {
        let inside = self
            .scopes
            .range(outer..)
            .take_while(|(scope, _)| scope.is_within(outer));
        inside.map(|(scope, notes)| (scope, &**notes))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.scopes.is_empty() && self.run.is_none() && self.started.is_none()
    }

    /// Whether the step at `scope` has been stopped at, or begun, before.
    pub fn has_seen(&self, scope: &Scope) -> bool {
        self.within(scope).next().is_some()
    }

    /// Whether any task of the step has left a note.
    pub fn has_progress(&self) -> bool {
        self.scopes
            .keys()
            .any(|scope| scope.outermost_task().is_some())
    }

    /// Whether a question is open, or a breakpoint holds the run.
    pub fn is_paused(&self) -> bool {
        !self.open_questions().is_empty() || self.scopes.keys().any(Scope::is_breakpoint)
    }
}

/// Questions and answers.
impl PendingIndex {
    fn set_answer(&mut self, id: &str, answer: Option<Value>) {
        if let Some(question) = self.questions.get_mut(id) {
            question.answer = answer;
        }
    }

    /// The id of this asking of the question, and its answer so far.
    pub(super) fn find_question(
        &self,
        scope: &Scope,
        repeat: usize,
        question: &Value,
    ) -> Option<(String, Option<Value>)> {
        let mut earlier = self
            .scopes
            .get(scope)?
            .asked
            .iter()
            .filter_map(|id| self.questions.get(id));
        let same = earlier
            .find(|asked| asked.repeat == repeat && asked.interrupt.question == *question)?;
        Some((same.interrupt.id.clone(), same.answer.clone()))
    }

    pub fn is_answered(&self, id: &str) -> bool {
        self.questions
            .get(id)
            .is_some_and(|question| question.answer.is_some())
    }

    pub fn has_asked_within(&self, scope: &Scope) -> bool {
        self.within(scope).any(|(_, notes)| notes.has_asked)
    }

    pub fn open_questions(&self) -> Vec<Interrupt> {
        let open = self.open.iter().filter_map(|id| self.questions.get(id));
        open.filter(|question| question.answer.is_none())
            .map(|question| question.interrupt.clone())
            .collect()
    }

    /// The open questions that were not asked inside any of the outermost graph's `tasks`.
    pub fn open_outside(&self, tasks: &HashSet<usize>) -> Vec<String> {
        let is_outside = |asked: &Question| {
            !asked
                .scope
                .outermost_task()
                .is_some_and(|task| tasks.contains(&task))
        };
        self.open
            .iter()
            .filter(|id| self.questions.get(*id).is_some_and(is_outside))
            .cloned()
            .collect()
    }

    /// The questions that have answers, and those that have none, each in the order asked.
    pub(super) fn closing_questions(&self) -> (Vec<(Interrupt, Value)>, Vec<Interrupt>) {
        let mut questions: Vec<&Question> = self.questions.values().collect();
        questions.sort_by_key(|question| question.order);
        let mut answered = Vec::new();
        let mut unanswered = Vec::new();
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
}

/// Results.
impl PendingIndex {
    pub fn once_result(&self, scope: &Scope, name: &str) -> Option<Vec<u8>> {
        self.scopes.get(scope)?.once_results.get(name).cloned()
    }

    pub fn child_steps(&self, graph: &Scope) -> Vec<ChildStep> {
        self.scopes
            .get(graph)
            .map_or(Vec::new(), |notes| notes.steps.clone())
    }

    /// The scopes of a task's subtasks that have left notes, by name.
    pub fn subtasks_of(&self, task: &Scope) -> HashMap<String, Scope> {
        let subtasks = self
            .within(task)
            .filter_map(|(inner, _)| inner.subtask_of(task));
        subtasks.map(|(name, scope)| (name.into(), scope)).collect()
    }

    /// The scopes and writes of a task's subtasks that have ended, in order.
    pub fn finished_subtasks(&self, task: &Scope) -> Vec<(Scope, StoredWrites)> {
        let subtasks = self
            .within(task)
            .filter(|(inner, _)| inner.as_subtask().is_some_and(|(of, _)| of == *task));
        subtasks
            .filter_map(|(scope, notes)| {
                Some((scope.clone(), notes.finished.as_ref()?.writes.clone()))
            })
            .collect()
    }

    pub fn has_finished(&self, task: &Scope) -> bool {
        self.scopes
            .get(task)
            .is_some_and(|notes| notes.finished.is_some() || notes.last_step_of_run().is_some())
    }

    /// Whether a task's result is here already: as such, or as the steps of a subgraph over the thread's state.
    pub fn has_writes_of(&self, task: &Scope) -> bool {
        self.scopes.get(task).is_some_and(|notes| {
            notes.finished.is_some() || notes.last_step_of_run().is_some_and(|step| step.own_state)
        })
    }

    /// The writes to the thread's own state that are waiting for the step, in merge order. Those of whole
    /// tasks are left out unless `with_tasks`, which leaves the steps of subgraphs and subtasks.
    pub fn waiting_writes(&self, with_tasks: bool) -> Vec<(Place, StoredWrites)> {
        let mut waiting = Vec::new();
        for (scope, notes) in &self.scopes {
            let place = |step| Place {
                scope: scope.clone(),
                step,
            };
            let steps = notes.steps.iter().filter(|step| step.own_state);
            waiting.extend(steps.map(|step| (place(Some(step.number)), step.writes.clone())));
            let finished = notes
                .finished
                .iter()
                .filter(|task| task.own_state && (task.is_subtask || with_tasks));
            waiting.extend(finished.map(|task| (place(None), task.writes.clone())));
        }
        waiting
    }

    /// The same writes, by the outermost graph's task. A task's result stands for all that is inside it.
    pub fn writes_by_task(&self) -> HashMap<usize, Vec<StoredWrites>> {
        let mut by_task: HashMap<usize, Vec<StoredWrites>> = HashMap::new();
        let mut finished: Option<Scope> = None;
        for (place, writes) in self.waiting_writes(true) {
            let is_covered = finished
                .as_ref()
                .is_some_and(|outer| place.scope.is_within(outer));
            if let Some(task) = place.scope.outermost_task().filter(|_| !is_covered) {
                by_task.entry(task).or_default().push(writes);
                finished = place.step.is_none().then_some(place.scope);
            }
        }
        by_task
    }

    /// Leaves out what has finished, and whatever is inside another graph.
    pub fn reused_by(&self, task: &Scope) -> Reused {
        let mut reused = Reused::default();
        let mut skipped = Vec::new();
        for (inner, notes) in self.within(task) {
            if skipped.iter().any(|outer| inner.is_in_body_of(outer)) {
                continue;
            }
            if notes.finished.is_some() {
                skipped.push(inner.clone());
            } else if let Some(step) = notes.steps.last() {
                skipped.push(inner.clone());
                reused.graphs.push((inner.clone(), step.version()));
            } else {
                for (name, result) in &notes.once_results {
                    reused
                        .once_results
                        .push((inner.clone(), name.clone(), result.clone()));
                }
                reused.has_answers |= notes
                    .asked
                    .iter()
                    .any(|id| self.is_answered(id) && !self.new_answers.contains(id));
            }
        }
        reused
    }
}

impl ScopeNotes {
    fn last_step_of_run(&self) -> Option<&ChildStep> {
        self.steps.last().filter(|step| step.frontier.is_finished())
    }
}
