//! Puts a typed client's run in the log, and hands it to Temporal.

use super::{Options, RemoteRun, RemoteThread};
use crate::checkpoint::Status;
use crate::checkpoint::runs::{Admission, NewRun};
use crate::engine::hosting::check_breakpoints;
use crate::server::runs::{Action, RunInfo, RunSpec, Strategy};
use crate::server::storage::needs_binding;
use crate::state::stored::StoredWrites;
use crate::state::update::Writes;
use crate::{Definition, Error, Path, RunError};

impl<G: Definition> RemoteThread<G> {
    pub(super) async fn submit(
        self,
        action: Result<Action, RunError>,
    ) -> Result<RemoteRun<G>, RunError> {
        let Options {
            request_id,
            pause_before,
            pause_after,
            ..
        } = &self.options;
        check_breakpoints(G::BLUEPRINT.wiring, pause_before.iter().chain(pause_after))?;
        let client = &self.client;
        let thread = self.stored_id();
        let id = request_id
            .clone()
            .unwrap_or_else(|| uuid::Uuid::now_v7().to_string());
        let action = action?;
        let answers = answered(&action);
        let is_new = match self.admit(&thread, &id, action).await {
            Ok(is_new) => is_new,
            // The run in the way may be this very one.
            Err(RunError::Busy { .. })
                if client.storage().runs.run(&thread, &id).await?.is_some() =>
            {
                false
            }
            Err(error) => return Err(error),
        };
        if let Some(run) = client.runs().run(&thread, &id).await? {
            let info = RunInfo::decode(&run.info);
            if info.answers != answers {
                let source = Error::msg(format_args!(
                    "the request id `{id}` names another call on this thread; give each `invoke` and `resume` its own"
                ));
                return Err(RunError::Setup { source });
            }
            if run.status.is_unfinished() && info.queue == Some(client.queue()) {
                client.hand_over(run, is_new).await;
            }
        }
        Ok(self.run(id))
    }

    /// Puts the run in the log, and tells whether it was not there already.
    async fn admit(&self, thread: &str, id: &str, action: Action) -> Result<bool, RunError> {
        let Options {
            caller,
            at,
            queues,
            pause_before,
            pause_after,
            ..
        } = self.options.clone();
        let binds_thread = self
            .prepare(
                thread,
                matches!(action, Action::TypedInput(_)) && at.is_none(),
            )
            .await?;
        let answers = answered(&action);
        let spec = RunSpec {
            graph: self.graph.clone(),
            caller,
            action,
            at,
            pause_before,
            pause_after,
            saves_on_exit: false,
            step_limit: None,
            exposure: Default::default(),
            binds_thread,
            is_awaited: false,
            deletes_thread: false,
            kept: None,
            is_restricted: false,
            seen: None,
        };
        let strategy = if queues {
            Strategy::Enqueue
        } else {
            Strategy::Reject
        };
        let info = RunInfo {
            graph: self.graph.clone(),
            strategy,
            queue: Some(self.client.queue()),
            answers,
            ..RunInfo::default()
        };
        let run = NewRun {
            queues,
            ..NewRun::new(thread, id, info.encode()?, spec.encode()?)
        };
        drop(spec);
        match self.client.storage().runs.admit(&run).await? {
            Admission::New(_) => Ok(true),
            Admission::Known => Ok(false),
            Admission::Busy => Err(RunError::Busy {
                thread: thread.into(),
            }),
        }
    }

    /// Gives a new thread the metadata that a server would, so that servers can show it.
    /// Tells whether it has no graph yet.
    async fn prepare(&self, thread: &str, creates: bool) -> Result<bool, RunError> {
        let storage = self.client.storage();
        let identity = self.options.caller.identity();
        let info = match storage.threads.info(thread).await? {
            // The worker names its graph, since the name given here may be one that no worker has.
            None if creates => {
                return Ok(storage
                    .make_thread(thread, identity, Default::default())
                    .await
                    .map(|_| true)?);
            }
            None => {
                return Err(RunError::ThreadNotFound {
                    thread: thread.into(),
                });
            }
            Some(info) => info,
        };
        let binds_thread =
            needs_binding(&info, &self.graph).map_err(|refusal| RunError::Setup {
                source: refusal.into(),
            })?;
        if info.status == Status::Running && !self.options.queues {
            return Err(RunError::Busy {
                thread: thread.into(),
            });
        }
        Ok(binds_thread)
    }
}

/// Tells a repeat of a call from the next call. Input is not compared, since equal values can have other bytes.
fn answered(action: &Action) -> Option<u32> {
    match action {
        Action::TypedInput(_) => None,
        Action::TypedResume(answers) => Some(answers.iter().fold(0, |sum, (id, _)| {
            sum.wrapping_add(crc32fast::hash(id.as_bytes()))
        })),
        _ => Some(u32::MAX),
    }
}

pub(super) fn store_input<G: Definition>(
    input: &Writes<G::State>,
) -> Result<StoredWrites, RunError> {
    G::BLUEPRINT
        .check_storable()
        .map_err(RunError::unstorable_type)?;
    if let Some(key) = StoredWrites::left_out(input) {
        let reason =
            format!("the input sets key `{key}`, which is not stored and so cannot reach a worker");
        return Err(RunError::Unstorable { reason });
    }
    StoredWrites::encode(input).map_err(|source| RunError::State {
        path: Path::default(),
        step: 0,
        node: None,
        source,
    })
}
