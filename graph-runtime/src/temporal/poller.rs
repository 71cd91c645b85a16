//! Follows any number of runs with one query at a time. `LISTEN` would not get through a transaction pooler.

use crate::Postgres;
use crate::backend::postgres::dispatch::{Notification, PollRequest};
use crate::checkpoint::StorageError;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::time::Instant;

/// The pause after the database was out of reach.
pub(super) const RETRY: Duration = Duration::from_millis(500);
/// The pause between queries is this share of the time since anything happened.
const IDLE_SHARE: u32 = 8;

/// The shortest and the longest pause between two queries.
#[derive(Clone, Copy)]
pub(super) struct PollInterval(Duration, Duration);

impl PollInterval {
    pub const READER: Self = Self(Duration::from_millis(4), Duration::from_millis(50));
    pub const WORKER: Self = Self(Duration::from_millis(100), Duration::from_millis(100));
    pub const BACKGROUND: Self = Self(Duration::from_secs(1), Duration::from_secs(1));
}

type Waiter = oneshot::Sender<Result<Notification, StorageError>>;

pub(super) struct Poller {
    postgres: Postgres,
    interval: PollInterval,
    /// `None` while no task polls.
    round: Mutex<Option<Round>>,
}

struct Round {
    waiters: HashMap<PollRequest, Vec<Waiter>>,
    last_asked: Instant,
}

impl Poller {
    pub fn new(postgres: Postgres, interval: PollInterval) -> Arc<Self> {
        Arc::new(Self {
            postgres,
            interval,
            round: Mutex::new(None),
        })
    }

    /// Waits until there is something to report, also through an outage of the database. Cancel-safe.
    pub async fn wait_for(
        self: &Arc<Self>,
        request: PollRequest,
    ) -> Result<Notification, StorageError> {
        loop {
            let (waiter, answer) = oneshot::channel();
            if self.enter(request, waiter) {
                tokio::spawn(
                    Polling {
                        poller: self.clone(),
                        has_retired: false,
                    }
                    .run(),
                );
            }
            // The polling task goes with its runtime, which need not be this caller's.
            if let Ok(answer) = answer.await {
                return answer;
            }
            tokio::time::sleep(self.interval.0).await;
        }
    }

    /// Returns whether a polling task is needed.
    fn enter(&self, request: PollRequest, waiter: Waiter) -> bool {
        let mut round = self.round.lock();
        let is_first = round.is_none();
        let round = round.get_or_insert_with(|| Round {
            waiters: HashMap::new(),
            last_asked: Instant::now(),
        });
        round.waiters.entry(request).or_default().push(waiter);
        round.last_asked = Instant::now();
        is_first
    }

    /// The requests that someone still waits on, and the time since the last was made.
    fn open_requests(&self) -> Option<(Vec<PollRequest>, Duration)> {
        let mut round = self.round.lock();
        let Round {
            waiters,
            last_asked,
        } = round.as_mut()?;
        waiters.retain(|_, waiters| {
            waiters.retain(|waiter| !waiter.is_closed());
            !waiters.is_empty()
        });
        let open = (waiters.keys().copied().collect(), last_asked.elapsed());
        round
            .take_if(|round| round.waiters.is_empty())
            .is_none()
            .then_some(open)
    }

    fn answer(&self, request: &PollRequest, answer: &Result<Notification, StorageError>) {
        let waiters = self
            .round
            .lock()
            .as_mut()
            .and_then(|round| round.waiters.remove(request));
        waiters
            .into_iter()
            .flatten()
            .for_each(|waiter| _ = waiter.send(answer.clone()));
    }
}

struct Polling {
    poller: Arc<Poller>,
    has_retired: bool,
}

impl Polling {
    async fn run(mut self) {
        let poller = &self.poller;
        let PollInterval(shortest, longest) = self.poller.interval;
        tokio::time::sleep(shortest).await;
        while let Some((requests, idle)) = poller.open_requests() {
            let began = Instant::now();
            let mut pause = (idle / IDLE_SHARE).clamp(shortest, longest);
            match poller.postgres.poll_runs(&requests).await {
                Ok(answers) => {
                    for (position, notification) in answers {
                        poller.answer(&requests[position], &Ok(notification));
                        pause = shortest;
                    }
                    // However many runs are followed, the database is left alone for half of the time.
                    pause = pause.max(began.elapsed().min(longest));
                }
                Err(error @ StorageError::Unreachable(_)) => {
                    tracing::warn!(%error, "cannot follow runs; trying again");
                    pause = RETRY;
                }
                Err(error) => requests
                    .iter()
                    .for_each(|request| poller.answer(request, &Err(error.clone()))),
            }
            tokio::time::sleep(pause).await;
        }
        self.has_retired = true;
    }
}

impl Drop for Polling {
    fn drop(&mut self) {
        if !self.has_retired {
            self.poller.round.lock().take();
        }
    }
}
