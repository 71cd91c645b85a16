//! What a worker answers when Temporal offers it a run.

use super::Client;
use super::workflow::{AttemptInput, AttemptResult, RunName};
use crate::checkpoint::StorageError;
use crate::server::runs::{Attempted, RunHost};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// All that a worker's attempts share.
pub(super) struct WorkerState {
    pub client: Client,
    pub host: RunHost,
}

/// Why Temporal should offer the run again. The text is shown in its list of pending activities.
#[derive(Debug, thiserror::Error)]
pub(super) enum RetryableError {
    #[error("the run or its thread is held by another attempt or a local call")]
    Held,
    #[error("this worker is running another run that has lost several workers")]
    Suspect,
    #[error(transparent)]
    Storage(#[from] StorageError),
}

impl WorkerState {
    pub async fn attempt(
        self: Arc<Self>,
        input: AttemptInput,
    ) -> Result<AttemptResult, RetryableError> {
        let RunName { thread, id } = &input.run;
        if self.host.stop.load(Relaxed) {
            return Ok(AttemptResult::HandedBack);
        }
        match self.host.attempt(thread, id).await? {
            Attempted::Ended(_) => {}
            Attempted::Unfit(fault) if input.is_last_offer() => {
                if let Some(run) = self.client.runs().run(thread, id).await? {
                    self.client.fail(&run, fault).await?;
                }
            }
            Attempted::Unfit(_) => return Ok(AttemptResult::Refused),
            Attempted::Queued(_) => return Ok(AttemptResult::NotYet),
            Attempted::HandedBack => return Ok(AttemptResult::HandedBack),
            Attempted::Held => return Err(RetryableError::Held),
            Attempted::Suspect => return Err(RetryableError::Suspect),
        }
        // Whoever ended the run may have died before waking the next.
        self.client.wake_next(thread).await?;
        Ok(AttemptResult::Over)
    }
}
