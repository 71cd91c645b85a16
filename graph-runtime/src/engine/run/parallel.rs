//! Runs the tasks of a parallel step on all cores.
//!
//! A tokio task for each would cost more than most nodes do. So a few executors, each a tokio task, take tasks from
//! one queue. An executor whose task has to wait first starts another, so waiting tasks all overlap, and each has a
//! tokio task to itself when it wakes.

use super::coop::CoopBudget;
use super::task::{StepTask, run_task};
use super::task_queue::TaskQueue;
use super::{Stoppable, saved};
use crate::Error;
use crate::engine::blueprint::{Access, Blueprint};
use crate::engine::context::{GraphContext, ThreadGuard};
use crate::engine::persistence::{Background, ClaimedThread};
use crate::engine::{Context, Deps, RunError, Task};
use crate::state::State;
use parking_lot::Mutex;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::task::Poll;
use std::time::{Duration, Instant};
use tokio::sync::Notify;
use tokio::task::AbortHandle;

/// A task that took this long is stored before its executor takes another.
const SLOW_TASK: Duration = Duration::from_millis(5);

struct Pool<S: State, D: 'static> {
    blueprint: &'static Blueprint<S, D>,
    deps: Deps<D>,
    graph: Arc<GraphContext>,
    step: u64,
    queue: TaskQueue<S>,
    executors: AtomicUsize,
    /// On a thread, the tasks that have not ended.
    unfinished: AtomicUsize,
    /// The tasks that have ended and wait for a commit. Whoever makes it more than zero makes the commits.
    unsaved: AtomicUsize,
    all_ended: Notify,
    is_cancelled: AtomicBool,
    handles: Mutex<Vec<AbortHandle>>,
}

/// Gives each task its output. When this returns, no executor holds the state any more.
pub(super) async fn run_all<S: State, D>(
    blueprint: &'static Blueprint<S, D>,
    state: &Arc<S>,
    cx: &Context<D>,
    step: u64,
    tasks: &mut Vec<StepTask<S>>,
) -> Stoppable {
    let graph = &cx.current.graph;
    let limit = graph.settings.max_concurrency;
    let cores = tokio::runtime::Handle::current().metrics().num_workers();
    let executors = cores.min(limit.unwrap_or(usize::MAX)).min(tasks.len());
    // Under a limit, tasks start in merge order.
    let shards = if limit.is_some() { 1 } else { executors };
    let pool = Arc::new(Pool {
        blueprint,
        deps: cx.deps.clone(),
        graph: graph.clone(),
        step,
        unfinished: AtomicUsize::new(tasks.len()),
        queue: TaskQueue::new(std::mem::take(tasks).into_iter(), shards),
        executors: AtomicUsize::new(executors),
        unsaved: AtomicUsize::new(0),
        all_ended: Notify::new(),
        is_cancelled: AtomicBool::new(false),
        handles: Mutex::default(),
    });
    let _cancel = CancelOnDrop(&pool);
    (0..executors).for_each(|home| pool.spawn_executor(state, home));
    pool.all_ended.notified().await;

    pool.queue.collect_into(tasks, |index, node| {
        let task = Task {
            node: blueprint.name(node),
            step,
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
        self.0.is_cancelled.store(true, Relaxed);
        let handles = std::mem::take(&mut *self.0.handles.lock());
        if self.0.executors.load(Acquire) > 0 {
            handles.iter().for_each(AbortHandle::abort);
        }
    }
}

/// Fields drop in order, so the state is let go of before the executor counts as ended.
struct Executor<S: State, D: 'static> {
    state: Arc<S>,
    _guard: Option<ThreadGuard>,
    membership: Membership<S, D>,
}

struct Membership<S: State, D: 'static>(Arc<Pool<S, D>>);

impl<S: State, D> Drop for Membership<S, D> {
    fn drop(&mut self) {
        if self.0.executors.fetch_sub(1, AcqRel) == 1 {
            self.0.all_ended.notify_one();
        }
    }
}

impl<S: State, D> Pool<S, D> {
    /// The caller has counted it in `executors`.
    fn spawn_executor(self: &Arc<Self>, state: &Arc<S>, home: usize) {
        let executor = Executor {
            state: state.clone(),
            _guard: ThreadGuard::new(&self.graph.run, Background::Executor),
            membership: Membership(self.clone()),
        };
        let handle = tokio::spawn(executor.run(home)).abort_handle();
        let mut handles = self.handles.lock();
        if self.is_cancelled.load(Relaxed) {
            handle.abort()
        } else {
            handles.push(handle)
        }
    }

    /// Runs `work`, and starts another executor if it has to wait.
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
        let most = self.graph.settings.max_concurrency.unwrap_or(usize::MAX);
        let grow = |executors| (executors < most).then_some(executors + 1);
        if self.queue.has_more() && self.executors.fetch_update(AcqRel, Acquire, grow).is_ok() {
            self.spawn_executor(state, home);
        }
        work.await
    }

    async fn run_and_save(
        &self,
        state: &Arc<S>,
        cx: &mut Context<D>,
        task: &mut StepTask<S>,
    ) -> Stoppable {
        let result = run_task(self.blueprint, Access::Shared(state), cx, task).await;
        if let Some(thread) = cx.current.thread() {
            if let (Ok(()), Some(output)) = (&result, &task.output) {
                saved::save(self.blueprint, task.node, &cx.current, output)?;
            }
            // The last task is saved by its step's commit, or by whatever prevents that commit.
            if self.unfinished.fetch_sub(1, Relaxed) > 1 {
                Box::pin(self.commit_ended(thread)).await?;
            }
        }
        result
    }

    /// One executor at a time commits for all, so that the others need not queue up behind it, each as a tokio task.
    async fn commit_ended(&self, thread: &ClaimedThread) -> Result<(), RunError> {
        // Under a limit, a task is stored before the next takes its place.
        if self.graph.settings.max_concurrency.is_some() {
            return thread.flush().await;
        }
        let mut due = usize::from(self.unsaved.fetch_add(1, AcqRel) == 0);
        let mut result = Ok(());
        while due > 0 {
            result = result.and(thread.flush().await);
            due = self.unsaved.fetch_sub(due, AcqRel) - due;
        }
        result
    }
}

impl<S: State, D> Executor<S, D> {
    async fn run(self, mut home: usize) {
        let pool = &self.membership.0;
        let run = &pool.graph.run;
        let mut cx = Context::new(pool.deps.clone(), pool.graph.clone());
        let mut coop = CoopBudget::default();
        loop {
            // These waits come before a task is taken, so that they start no further executors.
            if coop.is_spent() {
                tokio::task::yield_now().await;
            }
            if let Some(sink) = &run.sink {
                sink.room().await;
            }
            if pool.is_cancelled.load(Relaxed) {
                return;
            }
            let Some((index, mut task)) = pool.queue.take(&mut home) else {
                return;
            };
            cx.current
                .enter(pool.blueprint.name(task.node), pool.step, index);
            let began = run.thread.is_some().then(Instant::now);
            let result = pool
                .overlapping(
                    &self.state,
                    home,
                    pin!(pool.run_and_save(&self.state, &mut cx, &mut task)),
                )
                .await;
            pool.queue.end(index, result.map(|()| task));
            // Slow nodes that never wait would keep the executor that commits from being polled.
            if began.is_some_and(|began| began.elapsed() >= SLOW_TASK) && pool.queue.has_more() {
                // After a failure the notes stay in the buffer, for the step's commit.
                Box::pin(run.flush()).await.ok();
            }
        }
    }
}
