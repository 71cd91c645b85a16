//! Has Temporal's SDK take a worker's tasks from the queue.

use super::TemporalError;
use super::offer::WorkerState;
use super::workflow::{Activities, GraphRun};
use crate::Error;
use std::sync::Arc;
use std::time::Duration;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, WorkerOptions};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

/// How long a worker still waits for Postgres and Temporal, once its runs have been dropped.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(4);
/// For the tasks that are not runs, each of which is over in a moment.
const OTHER_SLOTS: usize = 100;
/// The SDK would otherwise hold a heartbeat back until just before it is due.
const HEARTBEAT_THROTTLE: Duration = Duration::from_millis(100);

/// The SDK's future cannot move between threads, so it gets one of its own.
pub(super) fn start(
    state: Arc<WorkerState>,
    slots: usize,
    stopping: CancellationToken,
) -> Result<impl Future<Output = Result<(), TemporalError>>, TemporalError> {
    let activities = Activities {
        state,
        runtime: tokio::runtime::Handle::current(),
    };
    let (sender, ended) = oneshot::channel();
    std::thread::Builder::new()
        .name("graph-temporal".into())
        .spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build();
            let result = runtime
                .map_err(Error::from)
                .and_then(|runtime| runtime.block_on(poll(activities, slots, stopping)));
            sender.send(result).ok();
        })?;
    Ok(async {
        ended
            .await
            .unwrap_or_else(|_| Err("Temporal's SDK panicked".into()))
            .map_err(TemporalError::Worker)
    })
}

async fn poll(
    activities: Activities,
    slots: usize,
    stopping: CancellationToken,
) -> crate::Result<()> {
    let state = activities.state.clone();
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(OTHER_SLOTS))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(OTHER_SLOTS))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
    let options = WorkerOptions::new(&*state.client.task_queue)
        .register_activities(activities)
        .register_workflow::<GraphRun>()?
        .tuner(tuner.build())
        // Replaying so short a history costs little, and a cached workflow would wait for its dead worker.
        .max_cached_workflows(0)
        .max_heartbeat_throttle_interval(HEARTBEAT_THROTTLE);
    let runtime = Runtime::from_current_tokio(Default::default())?;
    let mut worker =
        temporalio_sdk::Worker::new(&runtime, state.client.temporal.clone(), options.build())?;
    let shut_down = worker.shutdown_handle();
    let out_of_time = async {
        stopping.cancelled().await;
        shut_down();
        state.host.overdue.cancelled().await;
        tokio::time::sleep(SHUTDOWN_TIMEOUT).await;
    };
    tokio::select! {
        result = worker.run() => Ok(result?),
        () = out_of_time => Ok(()),
    }
}
