//! Runs the tasks of a parallel step on all cores.
//!
//! A tokio task for each would cost more than most nodes do. So a few lanes, each a tokio task, take
//! tasks from one queue. A lane whose task has to wait first starts another lane, so waiting tasks all
//! overlap, and each has a tokio task to itself when it wakes.

use super::execute::{Access, Outcome, bare_function, call, give_up, judge, perform};
use super::pace::Pace;
use super::plan::Job;
use super::{Frame, saved};
use crate::engine::blueprint::Blueprint;
use crate::engine::wiring::NodeId;
use crate::engine::{Context, Deps, RunError, lock};
use crate::state::State;
use crate::{Error, Result};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Arc, Mutex};
use tokio::sync::Notify;
use tokio::task::AbortHandle;

enum Slot<S: State> {
    Due(Job),
    Running,
    Ended(Outcome<S>),
}

struct Pool<S: State, D: 'static> {
    blueprint: &'static Blueprint<S, D>,
    deps: Deps<D>,
    frame: Arc<Frame>,
    step: u64,
    slots: Vec<Mutex<Slot<S>>>,
    next: AtomicUsize,
    lanes: AtomicUsize,
    max_lanes: usize,
    /// On a thread, the tasks that have not ended.
    unfinished: AtomicUsize,
    all_ended: Notify,
    cancelled: AtomicBool,
    handles: Mutex<Vec<AbortHandle>>,
}

/// Returns each job's outcome, in order. When it does, no lane holds the state any more.
pub(super) async fn run_all<S: State, D>(
    blueprint: &'static Blueprint<S, D>,
    state: &Arc<S>,
    cx: &Context<D>,
    jobs: Vec<Job>,
) -> Vec<(NodeId, Outcome<S>)> {
    let nodes: Vec<NodeId> = jobs.iter().map(|job| job.node).collect();
    let max_lanes = cx.seat.frame.shared.settings.max_concurrency.unwrap_or(usize::MAX);
    let cores = tokio::runtime::Handle::current().metrics().num_workers();
    let first_lanes = cores.min(max_lanes).min(jobs.len());
    let pool = Arc::new(Pool {
        blueprint,
        deps: cx.held_deps.clone(),
        frame: cx.seat.frame.clone(),
        step: cx.seat.step,
        unfinished: AtomicUsize::new(jobs.len()),
        slots: jobs.into_iter().map(|job| Mutex::new(Slot::Due(job))).collect(),
        next: AtomicUsize::new(0),
        lanes: AtomicUsize::new(first_lanes),
        max_lanes,
        all_ended: Notify::new(),
        cancelled: AtomicBool::new(false),
        handles: Mutex::default(),
    });
    let _cancel = CancelOnDrop(&pool);
    (0..first_lanes).for_each(|_| pool.spawn_lane(state));
    pool.all_ended.notified().await;

    let outcome = |(index, (slot, node)): (usize, (&Mutex<Slot<S>>, NodeId))| {
        let Slot::Ended(outcome) = std::mem::replace(&mut *lock(slot), Slot::Running) else {
            let task = crate::Task { node: blueprint.name(node), index, ..cx.task() };
            let source = Error::msg("its tokio task panicked or was shut down");
            return (node, Err(RunError::Node { task, source }.into()));
        };
        (node, outcome)
    };
    pool.slots.iter().zip(nodes).enumerate().map(outcome).collect()
}

struct CancelOnDrop<'a, S: State, D: 'static>(&'a Pool<S, D>);

impl<S: State, D> Drop for CancelOnDrop<'_, S, D> {
    fn drop(&mut self) {
        self.0.cancelled.store(true, Relaxed);
        let handles = std::mem::take(&mut *lock(&self.0.handles));
        if self.0.lanes.load(Acquire) > 0 {
            handles.iter().for_each(AbortHandle::abort);
        }
    }
}

/// Fields drop in order, so the state is let go of before the lane counts as ended.
struct Lane<S: State, D: 'static> {
    state: Arc<S>,
    _counted: Option<tokio::sync::watch::Receiver<()>>,
    membership: Membership<S, D>,
}

struct Membership<S: State, D: 'static>(Arc<Pool<S, D>>);

impl<S: State, D> Drop for Membership<S, D> {
    fn drop(&mut self) {
        if self.0.lanes.fetch_sub(1, AcqRel) == 1 {
            self.0.all_ended.notify_one();
        }
    }
}

impl<S: State, D> Pool<S, D> {
    /// The caller has counted the lane in `lanes`.
    fn spawn_lane(self: &Arc<Self>, state: &Arc<S>) {
        let counted = self.frame.shared.ledger.thread().map(|thread| thread.lanes.subscribe());
        let lane = Lane { state: state.clone(), membership: Membership(self.clone()), _counted: counted };
        let handle = tokio::spawn(lane.run()).abort_handle();
        let mut handles = lock(&self.handles);
        if self.cancelled.load(Relaxed) { handle.abort() } else { handles.push(handle) }
    }

    fn add_lane_if_needed(self: &Arc<Self>, state: &Arc<S>) {
        let grow = |lanes| (lanes < self.max_lanes).then_some(lanes + 1);
        if self.next.load(Relaxed) < self.slots.len()
            && self.lanes.fetch_update(AcqRel, Acquire, grow).is_ok()
        {
            self.spawn_lane(state);
        }
    }

    fn take(&self) -> Option<(usize, Job)> {
        if self.cancelled.load(Relaxed) {
            return None;
        }
        let index = self.next.fetch_add(1, Relaxed);
        match std::mem::replace(&mut *lock(self.slots.get(index)?), Slot::Running) {
            Slot::Due(job) => Some((index, job)),
            _ => None,
        }
    }

    async fn run_one(&self, state: &Arc<S>, cx: &mut Context<D>, mut job: Job) -> Outcome<S> {
        let node = job.node;
        let done = match bare_function(&self.blueprint.nodes[node], cx) {
            Some(function) => {
                let result: Result<_> = call!(function, state, cx, &mut job.payload);
                judge(cx, result).or_else(|fault| give_up(self.blueprint, node, cx, fault))
            }
            None => perform(self.blueprint, Access::Shared(state), cx, job).await,
        };
        let ledger = cx.seat.ledger();
        if ledger.is_thread() {
            if let Ok(done) = &done {
                saved::save(self.blueprint, node, &cx.seat, done)?;
            }
            // The last task is saved by its step's commit, or by whatever prevents that commit.
            if self.unfinished.fetch_sub(1, Relaxed) > 1 {
                Box::pin(ledger.flush()).await?;
            }
        }
        done
    }
}

impl<S: State, D> Lane<S, D> {
    async fn run(self) {
        let (pool, state) = (&self.membership.0, &self.state);
        let mut cx = Context::new(pool.deps.clone(), pool.frame.clone());
        let mut pace = Pace::default();
        loop {
            // These waits come before a task is taken, so that they start no further lanes.
            if pace.is_due() {
                tokio::task::yield_now().await;
            }
            if let Some(sink) = &pool.frame.shared.sink {
                sink.room().await;
            }
            let Some((index, job)) = pool.take() else { return };
            cx.seat.enter(pool.blueprint.name(job.node), pool.step, index);
            let mut task = std::pin::pin!(pool.run_one(state, &mut cx, job));
            let mut has_waited = false;
            let outcome = std::future::poll_fn(|waker| {
                let poll = task.as_mut().poll(waker);
                if poll.is_pending() && !std::mem::replace(&mut has_waited, true) {
                    pool.add_lane_if_needed(state);
                }
                poll
            });
            let outcome = outcome.await;
            *lock(&pool.slots[index]) = Slot::Ended(outcome);
        }
    }
}
