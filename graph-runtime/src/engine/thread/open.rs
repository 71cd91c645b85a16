//! Claims a thread, and loads the checkpoint that a call starts from.

use super::Thread;
use super::ancestors::Ancestors;
use super::request::Request;
use super::session::{Phase, Session};
use crate::checkpoint::{Acquired, Commit, Head, Lease, Record};
use crate::engine::context::RunContext;
use crate::engine::events::Sink;
use crate::engine::format::RunMark;
use crate::engine::persistence::{
    CheckpointWriter, ClaimedThread, Parent, PendingIndex, PendingWrites, RunControls, Saving,
};
use crate::engine::wiring::Wiring;
use crate::engine::{CheckpointId, Definition, RunError};
use crate::state::journal::Journal;
use crate::state::key_set::KeySet;
use crate::state::live::Live;
use crate::state::{State, stored};
use std::sync::Arc;

/// What a call starts from.
struct Loaded<S> {
    parent: Option<Parent>,
    live: Live<S>,
    pending: PendingIndex,
    mark: Option<RunMark>,
}

impl<G: Definition> Session<G> {
    pub async fn open(
        mut thread: Thread<G>,
        request: &mut Request<G::State>,
        sink: Option<Arc<Sink>>,
    ) -> Result<Self, RunError> {
        G::BLUEPRINT
            .check_storable()
            .map_err(RunError::unstorable_type)?;
        let controls = thread.controls(request);
        check_breakpoints(
            G::BLUEPRINT.wiring,
            controls.pause_before.iter().chain(&controls.pause_after),
        )?;

        let (lease, head) = thread
            .claim(request.may_create_thread() && thread.at.is_none())
            .await?;
        let loaded = thread.load(&head, request).await;
        let Loaded {
            parent,
            live,
            pending,
            mark,
        } = releasing_on_error(&lease, loaded).await?;

        let key_seed = thread.key_seed(lease.owner());
        let claimed = Arc::new(ClaimedThread::new(
            thread.id.clone(),
            lease,
            &head.notes,
            controls,
        ));
        let pending = PendingWrites::on_thread(claimed.clone(), pending);
        let writer = CheckpointWriter::new(
            claimed.clone(),
            &pending,
            head.last_number(),
            parent,
            mark,
            key_seed,
        );
        let graph = thread.graph.run_context(RunContext {
            thread: Some(claimed.clone()),
            pending,
            sink,
            test_answers: None,
        });
        Ok(Self {
            thread,
            claimed,
            graph,
            writer,
            live,
            phase: Phase::Open,
        })
    }
}

impl<G: Definition> Thread<G> {
    fn controls(&self, request: &Request<G::State>) -> RunControls {
        let options = &self.options;
        let saving = if request.is_edit() {
            Saving::Atomically
        } else if options.saves_on_exit {
            Saving::OnExit
        } else {
            Saving::EachStep
        };
        RunControls {
            saving,
            pause_before: options.pause_before.clone(),
            pause_after: options.pause_after.clone(),
            shutdown: options.run.as_ref().map(|run| run.stop.clone()),
        }
    }

    pub(super) async fn claim(&self, create: bool) -> Result<(Lease, Head), RunError> {
        let create = create && self.options.required_metadata.is_none();
        let backend = self.graph.checkpointer().clone();
        let claimed = self
            .options
            .run
            .as_ref()
            .and_then(|run| run.claimed.lock().take());
        let acquired = match claimed {
            Some((lease, head)) => Acquired::Granted(lease, head),
            None => Lease::acquire(backend, &self.id, create, self.options.queues).await?,
        };
        match acquired {
            Acquired::Granted(lease, head) if self.has_required_metadata(&head) => {
                Ok((lease, head))
            }
            Acquired::Granted(lease, _) => {
                Box::pin(releasing_on_error(&lease, Err(self.not_found()))).await
            }
            Acquired::Busy => Err(RunError::Busy {
                thread: self.id.clone(),
            }),
            Acquired::Missing => Err(self.not_found()),
        }
    }

    fn has_required_metadata(&self, head: &Head) -> bool {
        self.options
            .required_metadata
            .as_ref()
            .is_none_or(|(key, required)| {
                let found = head
                    .info
                    .metadata
                    .get(*key)
                    .and_then(|value| value.as_str());
                found.is_none_or(|found| found == &**required)
            })
    }

    async fn load(
        &mut self,
        head: &Head,
        request: &mut Request<G::State>,
    ) -> Result<Loaded<G::State>, RunError> {
        let may_create = request.may_create_thread();
        let earlier = self.allow_for_earlier_attempt(head, request).await?;
        let reader = self.reader();
        let last = head.last_number();
        for record in head.last_step.iter().chain(&head.notes) {
            reader.check_format(last, record)?;
        }

        let is_blank =
            may_create && self.options.run.is_some() && self.at == Some(CheckpointId::BLANK);
        let start = if is_blank {
            None
        } else {
            reader.chosen(self.at, head.last_step.clone()).await?
        };
        let forks = start.as_ref().map_or(0, |start| start.number) != last;
        let pending = match reader.notes(last, &head.notes) {
            // A fork drops the notes, so it is also the way past ones that cannot be read.
            Err(_) if forks => PendingIndex::default(),
            pending => pending?,
        };
        let (parent, live) = match start {
            Some(start) => self
                .load_state(start)
                .await
                .map(|(parent, live)| (Some(parent), live))?,
            None if may_create => (None, first_state()),
            None => return Err(self.not_found()),
        };
        let mark = self
            .options
            .run
            .as_ref()
            .map(|run| run.mark(earlier, request, parent.as_ref()));
        Ok(Loaded {
            parent,
            live,
            pending,
            mark,
        })
    }

    async fn load_state(&self, start: Record) -> Result<(Parent, Live<G::State>), RunError> {
        let reader = self.reader();
        let parent = Parent::new(start.number, reader.parse(&start)?);
        if let Some(live) = self.take_warm(&parent) {
            return Ok((parent, live));
        }
        let ancestors = Ancestors::read(reader, start).await?;
        let (live, is_outdated) = ancestors.values(reader, stored::restore)?;
        Ok((parent.outdated_if(is_outdated), live))
    }
}

fn first_state<S: State>() -> Live<S> {
    let mut live = Live::new(S::SCHEMA.first_state());
    live.journal = Some(Box::new(Journal::new(KeySet::NONE)));
    live
}

/// A misspelt breakpoint would let through what it was meant to stop.
pub(crate) fn check_breakpoints<'a>(
    graph: &'static Wiring,
    mut paths: impl Iterator<Item = &'a String>,
) -> Result<(), RunError> {
    let descend = |wiring: Option<&Wiring>, name: &str| {
        let node = wiring?.nodes.iter().find(|node| node.name == name)?;
        Some(node.subgraph)
    };
    match paths.find(|path| path.split('/').try_fold(Some(graph), descend).is_none()) {
        Some(path) => Err(RunError::UnknownNode {
            graph: graph.name,
            node: path.clone(),
        }),
        None => Ok(()),
    }
}

/// A dropped lease is released in the background, which a process that exits on the error would not wait for.
pub(super) async fn releasing_on_error<T>(
    lease: &Lease,
    result: Result<T, RunError>,
) -> Result<T, RunError> {
    if result.is_err() {
        let release = Commit {
            release: true,
            ..Commit::default()
        };
        lease.commit(&release).await.ok();
    }
    result
}
