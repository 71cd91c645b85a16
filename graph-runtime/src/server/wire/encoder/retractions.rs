//! Retracts the tokens of a task that runs again, after the process that first ran it was lost.

use super::{FrameSink, Names, StreamEncoder, messages};
use crate::server::wire::{Frame, Modes};
use crate::{Definition, Event, Path, Task};
use serde::{Deserialize, Serialize};
use serde_json::Result;
use std::collections::HashMap;

/// The messages that readers have been shown, by the id of their task, until the task's step is committed.
pub(crate) type Shown = HashMap<u128, Uncommitted>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Uncommitted {
    /// The id and the step of each graph that the task is in, innermost first.
    steps: Vec<(u128, u64)>,
    /// By the message's id.
    removals: HashMap<String, Frame>,
}

/// Passed from each attempt at a run to the next.
pub(crate) struct Retractions {
    shown: Shown,
    /// False for a run that starts over when it is lost.
    commits_steps: bool,
    has_changed: bool,
}

impl Retractions {
    pub fn new(shown: Shown, commits_steps: bool) -> Self {
        Self {
            shown,
            commits_steps,
            has_changed: false,
        }
    }

    /// What the next attempt would need, if that has changed since the last call.
    pub fn take_changed(&mut self) -> Option<&Shown> {
        std::mem::take(&mut self.has_changed).then_some(&self.shown)
    }
}

impl<G: Definition> StreamEncoder<G> {
    /// Follows [`encode`](Self::encode), with the frames that it made. A task that had finished does not start again,
    /// so its messages stay.
    pub fn retract_lost<O>(
        &self,
        event: &Event<G::State, O>,
        owed: &mut Retractions,
        frames: &mut Vec<Frame>,
    ) -> Result<()> {
        let id_of = |task| Names::of_task(&self.run, task).id.as_u128();
        let (path, step) = match event {
            Event::Token { task, token } if !frames.is_empty() => {
                let new = || Uncommitted {
                    steps: self.steps_around(task),
                    removals: HashMap::new(),
                };
                let removals = &mut owed.shown.entry(id_of(task)).or_insert_with(new).removals;
                if !removals.contains_key(&*token.message_id) {
                    let removal = &mut Vec::new();
                    messages::remove(
                        &self.run,
                        task,
                        &token.message_id,
                        &mut FrameSink {
                            wanted: Modes::all(),
                            frames: removal,
                        },
                    )?;
                    removals.extend(
                        removal
                            .pop()
                            .map(|frame| (token.message_id.to_string(), frame)),
                    );
                    owed.has_changed = true;
                }
                return Ok(());
            }
            _ if owed.shown.is_empty() => return Ok(()),
            Event::Retract { task, message_id } => {
                owed.shown
                    .entry(id_of(task))
                    .and_modify(|task| _ = task.removals.remove(&**message_id));
                owed.has_changed = true;
                return Ok(());
            }
            Event::Started { task } => {
                frames.splice(
                    ..0,
                    owed.shown
                        .remove(&id_of(task))
                        .into_iter()
                        .flat_map(|task| task.removals.into_values()),
                );
                return Ok(());
            }
            Event::Values { step, .. } if owed.commits_steps => (&Path::default(), *step),
            Event::SubgraphValues { path, step, .. } if owed.commits_steps => (path, *step),
            _ => return Ok(()),
        };
        let graph = Names::of_graph(&self.run, path).id.as_u128();
        let before = owed.shown.len();
        owed.shown.retain(|_, task| {
            !task
                .steps
                .iter()
                .any(|&(own, own_step)| own == graph && own_step <= step)
        });
        owed.has_changed |= owed.shown.len() < before;
        Ok(())
    }

    fn steps_around(&self, task: &Task) -> Vec<(u128, u64)> {
        let outwards =
            std::iter::successors(Some((&task.path, task.step)), |(path, _)| path.outer());
        outwards
            .map(|(path, step)| (Names::of_graph(&self.run, path).id.as_u128(), step))
            .collect()
    }
}
