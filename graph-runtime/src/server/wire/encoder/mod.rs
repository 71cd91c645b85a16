//! Turns a run's events into the frames of its stream.

mod messages;
mod place;
mod retractions;
mod tasks;

pub(crate) use retractions::Retractions;

use super::keys::{Update, questions, wrap, write_values};
use super::{Frame, Modes, Visibility, one_line};
use crate::state::json::Part;
use crate::{Definition, Event, Path, Pause, StateUpdate, Task, TaskEnd};
use messages::Messages;
use place::{Names, RunIds};
use serde_json::Result;
use std::marker::PhantomData;

pub(crate) struct StreamEncoder<G> {
    visibility: Visibility,
    run: RunIds,
    messages: Messages,
    /// Their results wait for their questions, which only the end of the run brings.
    paused: Vec<Task>,
    graph: PhantomData<fn() -> G>,
}

impl<G: Definition> StreamEncoder<G> {
    pub fn new(visibility: Visibility, run_id: &str, thread_id: &str, graph_id: &str) -> Self {
        let run = RunIds {
            id: run_id.into(),
            thread_id: thread_id.into(),
            graph_id: graph_id.into(),
        };
        Self {
            visibility,
            run,
            messages: Messages::default(),
            paused: Vec::new(),
            graph: PhantomData,
        }
    }

    /// Adds the frames of `event` that any reader may want. `wanted` is all readers' modes together.
    pub fn encode<O>(
        &mut self,
        event: &Event<G::State, O>,
        wanted: Modes,
        out: &mut Vec<Frame>,
    ) -> Result<()> {
        if wanted.is_empty() {
            return Ok(());
        }
        let out = &mut FrameSink {
            wanted,
            frames: out,
        };
        match event {
            Event::Values { values, .. } => {
                self.values(&Path::default(), Part::of_state(&**values).collect(), out)
            }
            Event::SubgraphValues { path, values, .. } => self.values(path, values.parts(), out),
            Event::Update { task, update } => {
                self.update(task, Part::of_writes(update.writes()).collect(), out)
            }
            Event::SubgraphUpdate { task, update } => self.update(task, update.parts(), out),
            Event::Custom { task, value } => {
                out.add(Modes::CUSTOM, &self.run, &task.path, |json| {
                    value.write_json(json)
                })
            }
            Event::Token { task, token }
                if out.wants(Modes::MESSAGES, &task.path)
                    && self.visibility.shows_tokens::<G>(task) =>
            {
                self.messages.token(&self.run, task, token, out)
            }
            Event::Retract { task, message_id } => {
                self.messages.retract(&self.run, task, message_id, out)
            }
            Event::Started { task } => tasks::started(&self.run, task, out),
            Event::Ended {
                task,
                end: TaskEnd::Failed(error),
            } => {
                let text = if self.visibility.exposes_errors {
                    format!("{error:#}")
                } else {
                    "the node failed".into()
                };
                tasks::failed(&self.run, task, &text, out)
            }
            Event::Ended {
                task,
                end: TaskEnd::Paused,
            } => {
                self.paused.push(task.clone());
                Ok(())
            }
            // A task that finishes has its result sent with its update.
            Event::Ended {
                end: TaskEnd::Finished,
                ..
            }
            | Event::Token { .. }
            | Event::Retrying { .. }
            | Event::Done(_) => Ok(()),
        }
    }

    /// Adds the frames that end a run which has paused.
    pub fn paused(
        &mut self,
        state: &G::State,
        pause: &Pause,
        wanted: Modes,
        out: &mut Vec<Frame>,
    ) -> Result<()> {
        let out = &mut FrameSink {
            wanted,
            frames: out,
        };
        let root = &Path::default();
        tasks::paused(
            &self.run,
            std::mem::take(&mut self.paused),
            &pause.interrupts,
            out,
        )?;
        out.add(Modes::UPDATES, &self.run, root, |json| {
            wrap("__interrupt__", json, |json| {
                serde_json::to_writer(json, &questions(&pause.interrupts))
            })
        })?;
        if pause.interrupts.is_empty() {
            return Ok(());
        }
        let visible = Part::of_state(state).filter(|part| self.visibility.shows(part.key));
        out.add(Modes::VALUES, &self.run, root, |json| {
            write_values(visible, &pause.interrupts, json)
        })
    }

    fn visible<'a>(&self, path: &Path, mut parts: Vec<Part<'a>>) -> Vec<Part<'a>> {
        let visibility = self.visibility.inside(path);
        parts.retain(|part| visibility.shows(part.key));
        parts
    }

    fn values(&mut self, path: &Path, parts: Vec<Part<'_>>, out: &mut FrameSink<'_>) -> Result<()> {
        let parts = self.visible(path, parts);
        if path.is_empty() && out.wants(Modes::MESSAGES, path) {
            self.messages.begin_with(&parts);
        }
        out.add(Modes::VALUES, &self.run, path, |json| {
            write_values(parts.into_iter(), &[], json)
        })
    }

    fn update(&mut self, task: &Task, parts: Vec<Part<'_>>, out: &mut FrameSink<'_>) -> Result<()> {
        let update = Update::new(self.visible(&task.path, parts));
        if out.wants(Modes::MESSAGES, &task.path) {
            self.messages.returned(&self.run, task, &update, out)?;
        }
        out.add(Modes::UPDATES, &self.run, &task.path, |json| {
            wrap(task.node, json, |json| update.write(json))
        })?;
        tasks::finished(&self.run, task, &update, out)
    }
}

struct FrameSink<'a> {
    wanted: Modes,
    frames: &'a mut Vec<Frame>,
}

impl FrameSink<'_> {
    fn wants(&self, mode: Modes, path: &Path) -> bool {
        self.wanted.include(needs(mode, path))
    }

    /// Writes a frame from the graph at `path`, if anyone wants it.
    fn add(
        &mut self,
        mode: Modes,
        run: &RunIds,
        path: &Path,
        write: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        if !self.wants(mode, path) {
            return Ok(());
        }
        let name = match mode {
            Modes::VALUES => "values",
            Modes::UPDATES => "updates",
            Modes::MESSAGES => "messages",
            Modes::CUSTOM => "custom",
            _ => "tasks",
        };
        let event = match path.is_empty() {
            true => name.into(),
            false => format!("{name}|{}", Names::of_graph(run, path).namespace.join("|")).into(),
        };
        self.frames.push(Frame {
            needs: needs(mode, path),
            event,
            data: one_line(write)?,
        });
        Ok(())
    }
}

fn needs(mode: Modes, path: &Path) -> Modes {
    if path.is_empty() {
        mode
    } else {
        mode | Modes::SUBGRAPHS
    }
}
