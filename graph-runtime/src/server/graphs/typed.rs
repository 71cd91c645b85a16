//! The one place where a served graph's types are known.

use super::request::request;
use super::restricted::{check_for, refuse_system_messages};
use super::view::Seen;
use super::{Checked, Edit, Factory, Finish, Hosted, Job, Reveal, View, Views};
use crate::engine::{Archive, Ending, Request, check_breakpoints};
use crate::server::runs::{Fault, Listener, Order};
use crate::server::storage::{GRAPH_LABEL, Storage, own_id, users_part};
use crate::server::wire::{self, Narrator, Sight};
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
    fn sight(reveal: Reveal) -> Sight {
        Sight::of::<F::Graph>(reveal.keys, reveal.errors)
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
        let thread = thread.labelled(GRAPH_LABEL, self.name.clone());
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

    fn schemas(&self, reveal: Reveal) -> Value {
        wire::schemas::<F::Graph>(&self.name, Self::sight(reveal))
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

    fn check(&self, order: &Order) -> Result<Checked, Refusal> {
        let breakpoints = order.pause_before.iter().chain(&order.pause_after);
        check_breakpoints(F::Graph::BLUEPRINT.wiring, breakpoints).map_err(Refusal::invalid)?;
        Ok(Checked(Box::new(request::<F::Graph>(
            order,
            Self::sight(order.reveal),
        )?)))
    }

    async fn check_replay(
        &self,
        storage: &Storage,
        thread: &str,
        order: &Order,
    ) -> Result<(), RunError> {
        if !order.is_restricted || order.at.is_none() {
            return Ok(());
        }
        Archive::<F::Graph>::new(storage.threads.clone(), thread.into(), order.at)
            .permit_replay()
            .await
    }

    async fn run(&self, job: Job<'_>) -> Result<Finish, Fault> {
        let Job {
            storage,
            thread: id,
            order,
            checked,
            tag,
            listener,
        } = job;
        let sight = Self::sight(order.reveal);
        let request =
            match checked.and_then(|checked| checked.0.downcast::<Request<StateOf<F>>>().ok()) {
                Some(request) => *request,
                None => request::<F::Graph>(order, sight)?,
            };
        let thread = self
            .thread(
                storage,
                id,
                order.caller.clone(),
                order.at,
                order.step_limit,
            )
            .await?;
        let thread = thread.steered(&order.pause_before, &order.pause_after, order.saves_on_exit);
        let thread = thread.restricted(check_for(order.is_restricted));
        let ending = match listener {
            None => thread.perform(tag, request).await?,
            Some(listener) => {
                let id = own_id(order.caller.identity(), id).unwrap_or(id);
                let narrator = Narrator::<F::Graph>::new(sight, &tag.id, id, &self.name);
                Box::pin(narrate(
                    thread.perform_aloud(tag, request),
                    narrator,
                    listener,
                ))
                .await?
            }
        };
        let interrupts = ending
            .pause
            .as_ref()
            .map_or(&[][..], |pause| &pause.interrupts);
        let output = order
            .is_awaited
            .then(|| wire::output::<F::Graph>(&ending.state, interrupts, sight));
        Ok(Finish {
            checkpoint: ending.id,
            pause: ending.pause,
            output: output.transpose()?,
        })
    }

    async fn edit(&self, edit: Edit<'_>) -> Result<CheckpointId, Fault> {
        let writes = edit
            .values
            .map(|json| wire::read_edit::<F::Graph>(json, Self::sight(edit.reveal)))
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
        reveal: Reveal,
    ) -> Views {
        let (graph, sight) = (self.name.clone(), Self::sight(reveal));
        let history =
            Archive::<F::Graph>::new(storage.threads.clone(), thread.into(), at).history();
        history
            .map_ok(move |snapshot| {
                Box::new(Seen::<F::Graph> {
                    snapshot,
                    graph: graph.clone(),
                    sight,
                }) as Box<dyn View>
            })
            .boxed()
    }
}

async fn narrate<G: Definition>(
    mut events: Events<G::State, Ending<G::State>>,
    mut narrator: Narrator<G>,
    listener: &dyn Listener,
) -> Result<Ending<G::State>, Fault> {
    let mut frames = Vec::new();
    loop {
        let event = events
            .next()
            .await
            .expect("a run's events end in its result or an error")?;
        let ending = match event {
            Event::Done(ending) => Some(ending),
            // Dropped before the wait, since a state that is held on to would be copied.
            event => {
                narrator.tell(&event, listener.modes(), &mut frames)?;
                #[cfg(feature = "temporal")]
                if let Some(owed) = listener.take_backs() {
                    narrator.take_back(&event, &mut owed.lock(), &mut frames)?;
                }
                None
            }
        };
        if let Some(Ending {
            state,
            pause: Some(pause),
            ..
        }) = &ending
        {
            narrator.paused(state, pause, listener.modes(), &mut frames)?;
        }
        for frame in frames.drain(..) {
            listener.hear(frame).await;
        }
        if let Some(ending) = ending {
            return Ok(ending);
        }
    }
}
