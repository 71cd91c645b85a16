//! Runs the tasks of a parallel step on all cores.
//!
//! A tokio task for each would cost more than most nodes do. So a few lanes, each a tokio task, take
//! tasks from one queue. A lane whose task has to wait first starts another lane, so waiting tasks all
//! overlap, and each has a tokio task to itself when it wakes.

use super::execute::{Access, Outcome, bare_function, call_bare, perform};
use super::pace::Pace;
use super::plan::Job;
use super::queue::Queue;
use super::{Frame, Halt, ThreadGuard, saved};
use crate::Error;
use crate::engine::blueprint::{Blueprint, Done};
use crate::engine::wiring::NodeId;
use crate::engine::{Context, Deps, RunError};
use crate::state::State;
use parking_lot::Mutex;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::task::Poll;
use std::time::{Duration, Instant};
use tokio::sync::Notify;
use tokio::task::AbortHandle;

/// A task that took this long is stored before its lane takes another.
const SLOW_TASK: Duration = Duration::from_millis(5);

struct Pool<S: State, D: 'static> {
    blueprint: &'static Blueprint<S, D>,
    deps: Deps<D>,
    frame: Arc<Frame>,
    step: u64,
    queue: Queue<S>,
    lanes: AtomicUsize,
    max_lanes: usize,
    /// On a thread, the tasks that have not ended.
    unfinished: AtomicUsize,
    /// The tasks that have ended and wait for a commit. The lane that makes it more than zero makes the commits.
    unsaved: AtomicUsize,
    all_ended: Notify,
    cancelled: AtomicBool,
    handles: Mutex<Vec<AbortHandle>>,
}

/// Returns each job's result, in order. When it does, no lane holds the state any more.
pub(super) async fn run_all<S: State, D>(
    blueprint: &'static Blueprint<S, D>,
    state: &Arc<S>,
    cx: &Context<D>,
    jobs: Vec<Job>,
) -> Result<Vec<(NodeId, Done<S>)>, Box<Halt>> {
    let max_lanes = cx.seat.frame.settings.max_concurrency.unwrap_or(usize::MAX);
    let cores = tokio::runtime::Handle::current().metrics().num_workers();
    let first_lanes = cores.min(max_lanes).min(jobs.len());
    let pool = Arc::new(Pool {
        blueprint,
        deps: cx.held_deps.clone(),
        frame: cx.seat.frame.clone(),
        step: cx.seat.step,
        unfinished: AtomicUsize::new(jobs.len()),
        // Under a limit, tasks start in merge order.
        queue: Queue::new(
            jobs,
            if max_lanes == usize::MAX {
                first_lanes
            } else {
                1
            },
        ),
        lanes: AtomicUsize::new(first_lanes),
        max_lanes,
        unsaved: AtomicUsize::new(0),
        all_ended: Notify::new(),
        cancelled: AtomicBool::new(false),
        handles: Mutex::default(),
    });
    let _cancel = CancelOnDrop(&pool);
    (0..first_lanes).for_each(|home| pool.spawn_lane(state, home));
    pool.all_ended.notified().await;

    pool.queue.results(|index, node| {
        let task = crate::Task {
            node: blueprint.name(node),
            index,
            ..cx.task()
        };
        RunError::Node {
            task,
            source: Error::msg("its tokio task panicked or was shut down"),
        }
        .into()
    })
}

struct CancelOnDrop<'a, S: State, D: 'static>(&'a Pool<S, D>);

impl<S: State, D> Drop for CancelOnDrop<'_, S, D> {
    fn drop(&mut self) {
        self.0.cancelled.store(true, Relaxed);
        let handles = std::mem::take(&mut *self.0.handles.lock());
        if self.0.lanes.load(Acquire) > 0 {
            handles.iter().for_each(AbortHandle::abort);
        }
    }
}

/// Fields drop in order, so the state is let go of before the lane counts as ended.
struct Lane<S: State, D: 'static> {
    state: Arc<S>,
    _guard: Option<ThreadGuard>,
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
    fn spawn_lane(self: &Arc<Self>, state: &Arc<S>, home: usize) {
        let guard = ThreadGuard::new(&self.frame, |thread| &thread.lanes);
        let lane = Lane {
            state: state.clone(),
            membership: Membership(self.clone()),
            _guard: guard,
        };
        let handle = tokio::spawn(lane.run(home)).abort_handle();
        let mut handles = self.handles.lock();
        if self.cancelled.load(Relaxed) {
            handle.abort()
        } else {
            handles.push(handle)
        }
    }

    /// Runs `work`, and starts another lane if it has to wait.
    async fn overlapping<T>(
        self: &Arc<Self>,
        state: &Arc<S>,
        home: usize,
        mut work: Pin<&mut impl Future<Output = T>>,
    ) -> T {
        if let Poll::Ready(result) =
            std::future::poll_fn(|waker| Poll::Ready(work.as_mut().poll(waker))).await
        {
            return result;
        }
        let grow = |lanes| (lanes < self.max_lanes).then_some(lanes + 1);
        if self.queue.has_more() && self.lanes.fetch_update(AcqRel, Acquire, grow).is_ok() {
            self.spawn_lane(state, home);
        }
        work.await
    }

    async fn perform_and_save(&self, state: &Arc<S>, cx: &mut Context<D>, job: Job) -> Outcome<S> {
        let node = job.node;
        let done = perform(self.blueprint, Access::Shared(state), cx, job).await;
        let ledger = cx.seat.ledger();
        if ledger.is_thread() {
            if let Ok(done) = &done {
                saved::save(self.blueprint, node, &cx.seat, done)?;
            }
            // The last task is saved by its step's commit, or by whatever prevents that commit.
            if self.unfinished.fetch_sub(1, Relaxed) > 1 {
                self.store_ended().await?;
            }
        }
        done
    }

    /// One lane at a time commits for all, so that the others need not queue up behind it, each as a tokio task.
    async fn store_ended(&self) -> Result<(), RunError> {
        let ledger = &self.frame.shared.ledger;
        // Under a limit, a task is stored before the next takes its place.
        if self.max_lanes < usize::MAX {
            return Box::pin(ledger.flush()).await;
        }
        let (mut due, mut result) = (usize::from(self.unsaved.fetch_add(1, AcqRel) == 0), Ok(()));
        while due > 0 {
            result = result.and(Box::pin(ledger.flush()).await);
            due = self.unsaved.fetch_sub(due, AcqRel) - due;
        }
        result
    }
}

impl<S: State, D> Lane<S, D> {
    async fn run(self, mut home: usize) {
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
            let next = (!pool.cancelled.load(Relaxed)).then(|| pool.queue.take(&mut home));
            let Some((index, mut job)) = next.flatten() else {
                return;
            };
            let (blueprint, node) = (pool.blueprint, job.node);
            cx.seat.enter(blueprint.name(node), pool.step, index);
            let began = cx.seat.ledger().is_thread().then(Instant::now);
            let outcome = match bare_function(&blueprint.nodes[node], &cx)
                .filter(|_| !cx.seat.ledger().is_thread())
            {
                Some(function) => {
                    pool.overlapping(
                        state,
                        home,
                        pin!(call_bare(blueprint, function, state, &mut cx, &mut job)),
                    )
                    .await
                }
                None => {
                    pool.overlapping(
                        state,
                        home,
                        pin!(pool.perform_and_save(state, &mut cx, job)),
                    )
                    .await
                }
            };
            pool.queue.end(index, outcome);
            // Slow nodes that never wait would keep the lane that commits from being polled.
            if began.is_some_and(|began| began.elapsed() >= SLOW_TASK) && pool.queue.has_more() {
                // After a failure the notes stay in the outbox, for the step's commit.
                Box::pin(pool.frame.shared.ledger.flush()).await.ok();
            }
        }
    }
}
