//! The one place where a served graph's types are known.

use super::request::request;
use super::restricted::{check_for, refuse_system_messages};
use super::view::Seen;
use super::{Checked, Edit, Exposure, Factory, Hosted, Job, RunSuccess, View, Views};
use crate::engine::hosting::{FinalState, HistoryReader, Request, check_breakpoints};
use crate::server::runs::{Fault, Listener, RunSpec};
use crate::server::storage::{GRAPH_KEY, Storage, own_id, users_part};
use crate::server::wire::{self, StreamEncoder, Visibility};
use crate::server::{Caller, Refusal};
use crate::state::StateUpdate;
use crate::{CheckpointId, Definition, Diagram, Error, Event, Events, RunError, Store, Thread};
use async_trait::async_trait;
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use serde_json::Value;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

type StateOf<F> = <<F as Factory>::Graph as Definition>::State;

pub(super) struct Typed<F> {
    pub name: Arc<str>,
    pub factory: F,
}

impl<F: Factory> Typed<F> {
    fn visibility(exposure: Exposure) -> Visibility {
        Visibility::of::<F::Graph>(exposure.keys, exposure.errors)
    }

    async fn thread(
        &self,
        storage: &Storage,
        id: &str,
        caller: Caller,
        at: Option<CheckpointId>,
        step_limit: Option<u64>,
    ) -> Result<Thread<F::Graph>, Fault> {
        let identity = caller.identity.clone();
        let store = |own: Option<Store>| {
            users_part(own.as_ref().unwrap_or(&storage.store), identity.as_deref())
        };
        let built = AssertUnwindSafe(self.factory.build(caller))
            .catch_unwind()
            .await;
        let graph = built
            .unwrap_or_else(|panic| Err(Error::from_panic(panic)))
            .map_err(Fault::Factory)?;
        let thread = graph
            .hosted(storage.threads.clone(), store, step_limit)
            .thread(id);
        let thread = thread.requiring_metadata(GRAPH_KEY, self.name.clone());
        Ok(at.into_iter().fold(thread, |thread, at| thread.at(at)))
    }
}

#[async_trait]
impl<F: Factory> Hosted for Typed<F> {
    fn name(&self) -> &Arc<str> {
        &self.name
    }

    fn diagram(&self) -> Diagram {
        Diagram::new(F::Graph::BLUEPRINT.wiring)
    }

    fn drawing(&self, depth: usize) -> Value {
        wire::drawing::<F::Graph>(depth)
    }

    fn schemas(&self, exposure: Exposure) -> Value {
        wire::schemas::<F::Graph>(&self.name, Self::visibility(exposure))
    }

    fn node_names(&self) -> Vec<String> {
        F::Graph::BLUEPRINT
            .wiring
            .nodes
            .iter()
            .map(|node| node.name.into())
            .collect()
    }

    fn check_storable(&self) -> Result<(), RunError> {
        F::Graph::BLUEPRINT
            .check_storable()
            .map_err(RunError::unstorable_type)
    }

    fn check(&self, spec: &RunSpec) -> Result<Checked, Refusal> {
        let breakpoints = spec.pause_before.iter().chain(&spec.pause_after);
        check_breakpoints(F::Graph::BLUEPRINT.wiring, breakpoints).map_err(Refusal::invalid)?;
        Ok(Checked(Box::new(request::<F::Graph>(
            spec,
            Self::visibility(spec.exposure),
        )?)))
    }

    async fn check_replay(
        &self,
        storage: &Storage,
        thread: &str,
        spec: &RunSpec,
    ) -> Result<(), RunError> {
        if !spec.is_restricted || spec.at.is_none() {
            return Ok(());
        }
        HistoryReader::<F::Graph>::new(storage.threads.clone(), thread.into(), spec.at)
            .permit_replay()
            .await
    }

    async fn run(&self, job: Job<'_>) -> Result<RunSuccess, Fault> {
        let Job {
            storage,
            thread: id,
            spec,
            checked,
            tag,
            listener,
        } = job;
        let visibility = Self::visibility(spec.exposure);
        let request = match checked.0.downcast::<Request<StateOf<F>>>().ok() {
            Some(request) => *request,
            None => request::<F::Graph>(spec, visibility)?,
        };
        let thread = self
            .thread(storage, id, spec.caller.clone(), spec.at, spec.step_limit)
            .await?;
        let thread = thread
            .pause_before(&spec.pause_before)
            .pause_after(&spec.pause_after);
        let thread = if spec.saves_on_exit {
            thread.saving_on_exit()
        } else {
            thread
        };
        let thread = thread.restricted(check_for(spec.is_restricted));
        let end = match listener {
            None => thread.run_hosted(tag, request).await?,
            Some(listener) => {
                let id = own_id(spec.caller.identity(), id).unwrap_or(id);
                let encoder = StreamEncoder::<F::Graph>::new(visibility, &tag.id, id, &self.name);
                Box::pin(encode_events(
                    thread.stream_hosted(tag, request),
                    encoder,
                    listener,
                ))
                .await?
            }
        };
        let interrupts = end
            .pause
            .as_ref()
            .map_or(&[][..], |pause| &pause.interrupts);
        let output = spec
            .is_awaited
            .then(|| wire::output::<F::Graph>(&end.state, interrupts, visibility));
        Ok(RunSuccess {
            checkpoint: end.id,
            pause: end.pause,
            output: output.transpose()?,
        })
    }

    async fn edit(&self, edit: Edit<'_>) -> Result<CheckpointId, Fault> {
        let writes = edit
            .values
            .map(|json| wire::read_edit::<F::Graph>(json, Self::visibility(edit.exposure)))
            .transpose();
        let writes = writes.map_err(|error| Refusal::invalid(format_args!("values: {error}")))?;
        let writes = writes.unwrap_or_default();
        if edit.is_restricted {
            refuse_system_messages(&writes)?;
        }
        let update = StateUpdate::from_writes(writes);
        let thread = self
            .thread(edit.storage, edit.thread, edit.caller, edit.at, None)
            .await?;
        let thread = thread.restricted(check_for(edit.is_restricted));
        Ok(match edit.as_node {
            Some(node) => thread.update_state_as(node, update).await?,
            None => thread.update_state(update).await?,
        })
    }

    fn history(
        &self,
        storage: &Storage,
        thread: &str,
        at: Option<CheckpointId>,
        exposure: Exposure,
        with_values: bool,
    ) -> Views {
        let graph = self.name.clone();
        let visibility = Self::visibility(exposure);
        let history = HistoryReader::<F::Graph>::new(storage.threads.clone(), thread.into(), at)
            .with_values(with_values)
            .history();
        history
            .map_ok(move |snapshot| {
                Box::new(Seen::<F::Graph> {
                    snapshot,
                    graph: graph.clone(),
                    visibility,
                }) as Box<dyn View>
            })
            .boxed()
    }
}

async fn encode_events<G: Definition>(
    mut events: Events<G::State, FinalState<G::State>>,
    mut encoder: StreamEncoder<G>,
    listener: Listener<'_>,
) -> Result<FinalState<G::State>, Fault> {
    let mut frames = Vec::new();
    loop {
        let event = events
            .next()
            .await
            .expect("a run's events end in its result or an error")?;
        let end = match event {
            Event::Done(end) => Some(end),
            // Dropped before the wait, since a state that is held on to would be copied.
            event => {
                encoder.encode(&event, listener.modes(), &mut frames)?;
                if let Some(owed) = listener.retractions() {
                    encoder.retract_lost(&event, &mut owed.lock(), &mut frames)?;
                }
                None
            }
        };
        if let Some(FinalState {
            state,
            pause: Some(pause),
            ..
        }) = &end
        {
            encoder.paused(state, pause, listener.modes(), &mut frames)?;
        }
        for frame in frames.drain(..) {
            listener.send(frame).await;
        }
        if let Some(end) = end {
            return Ok(end);
        }
    }
}
