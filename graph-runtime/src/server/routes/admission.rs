//! Puts a run in the log, with as few writes as the backend allows.

use super::authenticated::{Authenticated, ThreadId};
use super::run_request::Plan;
use super::{resume, state};
use crate::checkpoint::runs::{Admission, NewRun, RunRecord};
use crate::checkpoint::{ClaimRequest, Head, Lease, Metadata, Status};
use crate::server::Refusal;
use crate::server::runs::{Action, Strategy};
use crate::server::storage::{graph_metadata, needs_binding, owned_by};
use std::time::Instant;

/// A run that is in the log.
pub(super) struct Entered {
    pub record: RunRecord,
    /// When the log was asked to admit it.
    pub asked: Instant,
    pub claimed: Option<(Lease, Head)>,
}

impl Entered {
    fn new(
        admission: Admission,
        asked: Instant,
        claimed: Option<(Lease, Head)>,
    ) -> Result<Self, Refusal> {
        match admission {
            Admission::New(record) => Ok(Self {
                record: *record,
                asked,
                claimed,
            }),
            Admission::Known => Err(resume::already_resumed()),
            Admission::Busy => Err(Refusal::busy()),
        }
    }
}

/// Puts the run in the log, on a thread that is made for it if it may be.
pub(super) async fn enter(
    auth: &Authenticated,
    id: &ThreadId,
    plan: &mut Plan,
    mut run: NewRun,
) -> Result<Entered, Refusal> {
    if plan.creates_thread {
        let metadata = owned_by(auth.identity.as_deref(), graph_metadata(&plan.spec.graph));
        run.spec = plan.spec.encode()?;
        if let Some(entered) = admit_and_claim(auth, &run, Some(&metadata)).await? {
            return Ok(entered);
        }
    }
    make_way(auth, id, plan).await?;
    run.spec = plan.spec.encode()?;
    if let Action::Continue { .. } = plan.spec.action {
        // The thread stays paused until the run is ready to go on, so that a twin of this request is seen as one.
        let asked = Instant::now();
        return Entered::new(auth.app.storage.runs.admit(&run).await?, asked, None);
    }
    admit_and_claim(auth, &run, None)
        .await?
        .ok_or_else(Refusal::busy)
}

/// `None` if the thread that was to be new exists.
async fn admit_and_claim(
    auth: &Authenticated,
    run: &NewRun,
    new_thread: Option<&Metadata>,
) -> Result<Option<Entered>, Refusal> {
    let storage = &auth.app.storage;
    let asked = Instant::now();
    let claim = ClaimRequest::new(storage.threads.clone(), &run.thread)?;
    let answer = storage
        .runs
        .admit_and_claim(run, new_thread, claim.owner())
        .await?;
    let (admission, head) = answer.unzip();
    let claimed = claim.answer(head.flatten()).await;
    admission
        .map(|admission| Entered::new(admission, asked, claimed))
        .transpose()
}

/// Sees that the thread exists, is this graph's, and can take the run.
async fn make_way(auth: &Authenticated, id: &ThreadId, plan: &mut Plan) -> Result<(), Refusal> {
    let thread = auth.thread(id).await?;
    plan.spec.binds_thread = needs_binding(&thread, &plan.spec.graph)?;
    match plan.info.strategy {
        Strategy::Reject if thread.status == Status::Running => Err(Refusal::busy()),
        // A run that cannot start must not cost the others theirs.
        Strategy::Interrupt if plan.spec.at.is_some() => {
            state::view(auth, &thread, plan.spec.at).await.map(drop)
        }
        _ => Ok(()),
    }
}
