//! Whether the server could take a run just now.

use super::storage::Storage;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

const TIMEOUT: Duration = Duration::from_secs(2);
/// Anyone may ask, so the database is asked only this often.
const HOLDS_FOR: Duration = Duration::from_millis(250);

/// The last answer, and when it came.
#[derive(Default)]
pub(super) struct Readiness(Mutex<Option<(bool, Instant)>>);

impl Readiness {
    pub async fn check(&self, storage: &Storage) -> bool {
        let mut last = self.0.lock().await;
        if let Some((is_ready, _)) = last.filter(|(_, at)| at.elapsed() < HOLDS_FOR) {
            return is_ready;
        }
        let checked = tokio::time::timeout(TIMEOUT, storage.runs.check_ready()).await;
        let problem = checked.map_or_else(
            |_| Some("the database is slow to answer".into()),
            |checked| Some(checked.err()?.to_string()),
        );
        if let Some(problem) = &problem {
            tracing::warn!(problem, "the server is not ready");
        }
        last.insert((problem.is_none(), Instant::now())).0
    }
}
