//! A graph as a node of another.

mod call;
mod deps;
mod finished_subtasks;
mod mapping;
mod progress;
mod recover;

pub use deps::*;
pub(super) use finished_subtasks::without_conflicts;
pub use mapping::*;
pub(super) use progress::check_stored_step;
pub(super) use recover::recover_step;

use super::blueprint::{Access, Blueprint, Body, Exit, Node, Payload, Subgraph, TaskOutput};
use super::run::{Run, StepSink};
use super::stop_reason::StopReason;
use super::{Context, Definition, Deps, RunError};
use crate::state::abandoned::Abandoned;
use crate::state::key_set::WriteSet;
use crate::state::live::Live;
use crate::state::update::Writes;
use crate::state::{State, StateUpdate};
use futures_util::future::BoxFuture;
use progress::{Progress, stored_progress};
use std::sync::Arc;

type Lend<Parent, Child> = fn(Lender<'_, Parent, Child>) -> Deps<Child>;

/// The graph `G`, run by a parent with the state `S` and the dependencies `D`.
pub struct Child<G: Definition, S: State, D: 'static> {
    deps: Lend<D, G::Deps>,
    bridge: Bridge<S, G::State>,
}

/// How values get between a parent's state and its child's.
enum Bridge<S: State, C: State> {
    /// The states are one type, and these are identities.
    Same(Identity<S, C>),
    Mapped {
        inputs: &'static [&'static dyn Inbound<S, C>],
        outputs: &'static [&'static dyn Outbound<S, C>],
    },
}

impl<S: State, C: State> Bridge<S, C> {
    /// A copy of what the child starts from.
    fn start(&self, parent: &S) -> C {
        match self {
            Bridge::Same(identity) => (identity.state)(parent).clone(),
            Bridge::Mapped { inputs, .. } => {
                let mut start = C::SCHEMA.first_state();
                inputs
                    .iter()
                    .for_each(|input| input.pass(parent, &mut start));
                start
            }
        }
    }
}

pub struct Identity<S: State, C: State> {
    state: fn(&S) -> &C,
    access: for<'a> fn(Access<'a, S>) -> Access<'a, C>,
    writes: fn(Writes<C>) -> Writes<S>,
}

#[diagnostic::on_unimplemented(
    message = "this subgraph's state is `{Self}`, but the graph's is `{S}`",
    label = "runs over `{Self}`",
    note = "name the keys to pass in and out: `graph Child(child_key = parent_key) -> (parent_key = child_key)`"
)]
pub trait SameState<S: State>: State {
    const IDENTITY: Identity<S, Self>;
}

#[diagnostic::do_not_recommend]
impl<S: State> SameState<S> for S {
    const IDENTITY: Identity<S, S> = Identity {
        state: |state| state,
        access: |access| access,
        writes: |writes| writes,
    };
}

pub const fn over_same_state<G: Definition, S: State, D>(
    deps: Lend<D, G::Deps>,
    identity: Identity<S, G::State>,
) -> Child<G, S, D> {
    Child {
        deps,
        bridge: Bridge::Same(identity),
    }
}

impl<G: Definition, S: State, D> Child<G, S, D> {
    pub const fn mapped(
        deps: Lend<D, G::Deps>,
        inputs: &'static [&'static dyn Inbound<S, G::State>],
        outputs: &'static [&'static dyn Outbound<S, G::State>],
    ) -> Self {
        Self {
            deps,
            bridge: Bridge::Mapped { inputs, outputs },
        }
    }

    /// `returns` gives, for each output, the child's key, and what writing it does to the parent.
    pub const fn node(&'static self, returns: &[Return]) -> Node<S, D> {
        let child = G::BLUEPRINT.writes();
        let (mut writes, mut at) = (
            if let Bridge::Same(_) = self.bridge {
                child
            } else {
                WriteSet::NONE
            },
            0,
        );
        while at < returns.len() {
            let Return {
                from,
                to,
                overwrites,
                passes_replace,
            } = returns[at];
            if child.touched.has(from) {
                writes.insert(
                    to,
                    overwrites || (passes_replace && child.overwritten.has(from)),
                );
                writes.unlisted |= !overwrites && passes_replace && child.unlisted;
            }
            at += 1;
        }
        Node::new(Body::Subgraph(self), writes)
    }

    fn context(&self, cx: &Context<D>, same_state: bool) -> Context<G::Deps> {
        Context::new(
            (self.deps)(Lender::new(&cx.deps)),
            Arc::new(cx.current.subgraph(G::BLUEPRINT.wiring.name, same_state)),
        )
    }
}

impl<G: Definition, S: State, D> Subgraph<S, D> for Child<G, S, D> {
    fn run<'a>(
        &'a self,
        access: Access<'a, S>,
        cx: &'a Context<D>,
        payload: Option<Payload>,
    ) -> BoxFuture<'a, Result<TaskOutput<S>, Box<StopReason>>> {
        let input = payload
            .and_then(|payload| payload.downcast::<G::Input>().ok())
            .map(|input| input.into_writes());
        Box::pin(async move {
            match &self.bridge {
                Bridge::Same(identity) => {
                    let child = self.context(cx, input.is_none());
                    let (writes, exit) = match ((identity.access)(access), input) {
                        (Access::Exclusive(live), None) => (
                            run_child(G::BLUEPRINT, live, child, Writes::default()).await?,
                            Exit::Applied,
                        ),
                        (access, input) => {
                            let mut copy = Live::new(access.state().clone());
                            (
                                run_child(
                                    G::BLUEPRINT,
                                    &mut copy,
                                    child,
                                    input.unwrap_or_default(),
                                )
                                .await?,
                                Exit::Plain,
                            )
                        }
                    };
                    Ok(TaskOutput {
                        writes: (identity.writes)(writes),
                        exit,
                    })
                }
                Bridge::Mapped { outputs, .. } => {
                    let mut live = Live::new(self.bridge.start(access.state()));
                    let written = run_child(
                        G::BLUEPRINT,
                        &mut live,
                        self.context(cx, false),
                        input.unwrap_or_default(),
                    )
                    .await?;
                    let (state, mut writes): (Arc<G::State>, _) =
                        (live.into_value(), Writes::default());
                    outputs
                        .iter()
                        .for_each(|output| output.hand_back(&state, &written, &mut writes));
                    Ok(TaskOutput::plain(writes))
                }
            }
        })
    }

    fn check_storable(&self) -> Result<(), String> {
        G::BLUEPRINT.check_storable()
    }

    fn state_version(&self) -> u32 {
        G::State::SCHEMA.version
    }

    fn writes_at(&self, path: &[&str]) -> Option<&'static WriteSet> {
        matches!(self.bridge, Bridge::Same(_)).then(|| G::BLUEPRINT.writes_at(path))?
    }

    fn recover(
        &self,
        parent: &S,
        cx: &Context<D>,
        abandoned: &mut Abandoned,
    ) -> crate::Result<Writes<S>> {
        self.recover_run(parent, cx, abandoned)
    }

    fn check_stored(&self, cx: &Context<D>) -> Result<(), RunError> {
        let mut child = self.context(cx, false);
        match stored_progress(G::BLUEPRINT, &child.current)? {
            Some(progress) => check_stored_step(
                G::BLUEPRINT,
                &mut child,
                &progress.frontier,
                progress.step + 1,
            ),
            None => Ok(()),
        }
    }
}

/// Runs a graph inside a task, from where it stopped if it has run before. Returns what its nodes wrote.
pub(super) async fn run_child<S: State, D>(
    blueprint: &'static Blueprint<S, D>,
    live: &mut Live<S>,
    mut cx: Context<D>,
    input: Writes<S>,
) -> Result<Writes<S>, Box<StopReason>> {
    let mut progress = stored_progress(blueprint, &cx.current)?;
    if let Some(Progress {
        frontier,
        step,
        migration,
        ..
    }) = &mut progress
    {
        check_stored_step(blueprint, &mut cx, frontier, *step + 1)?;
        cx.current.pending().write_all(std::mem::take(migration))?;
    }
    let mut run = Run::new(
        blueprint,
        live,
        cx,
        StepSink::Parent {
            written: Writes::default(),
            saved: 0,
        },
    );
    let written = match progress {
        Some(Progress {
            input,
            written,
            frontier,
            step,
            ..
        }) => {
            run.restore(frontier, step);
            run.replay(input)?;
            run.replay(written.clone())?;
            written
        }
        None => {
            run.begin(input).await?;
            Writes::default()
        }
    };
    // The input is the parent's own, and is not handed back.
    run.sink = StepSink::Parent {
        saved: written.0.len(),
        written,
    };
    run.drive().await?;
    let StepSink::Parent { written, .. } = run.sink else {
        return Ok(Writes::default());
    };
    Ok(written)
}
