//! Follows any number of runs with one query at a time. `LISTEN` would not get through a transaction pooler.

use super::RunEnd;
use crate::checkpoint::StorageError;
use crate::checkpoint::runs::{RunLog, RunProgress};
use bytes::Bytes;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::time::Instant;

/// The pause after the database was out of reach.
pub(crate) const RETRY: Duration = Duration::from_millis(500);
/// The pause between queries is this share of the time since anything happened.
const IDLE_SHARE: u32 = 8;

#[derive(Clone, Copy)]
pub(crate) struct PollInterval {
    shortest: Duration,
    /// While nothing happens.
    idle: Duration,
    /// A pause is also this many times as long as the query before it took, up to a second.
    rest: u32,
}

impl PollInterval {
    pub const READER: Self = Self {
        shortest: Duration::from_millis(4),
        idle: Duration::from_millis(50),
        rest: 1,
    };
    /// For what a run's owner has to learn of: a cancel, or a new reader.
    pub const OWNER: Self = Self {
        shortest: Duration::from_millis(100),
        idle: Duration::from_millis(100),
        rest: 20,
    };
    pub const BACKGROUND: Self = Self {
        shortest: LONGEST_REST,
        idle: LONGEST_REST,
        rest: 1,
    };
}

const LONGEST_REST: Duration = Duration::from_secs(1);

/// What to report of a run, besides its end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PollRequest {
    pub run: u64,
    /// Any event after this one.
    pub after_event: Option<u64>,
    /// Any other epoch or watched modes than these, or a cancel.
    pub expected: Option<(u64, u8)>,
}

impl PollRequest {
    fn has_events(&self, progress: &RunProgress) -> bool {
        self.after_event
            .is_some_and(|after| progress.last_event > after)
    }

    fn is_answered_by(&self, progress: &RunProgress) -> bool {
        let differs =
            |expected| progress.is_cancelled || expected != (progress.epoch, progress.watched);
        !progress.status.is_unfinished()
            || self.has_events(progress)
            || self.expected.is_some_and(differs)
    }
}

#[derive(Clone)]
pub(super) struct Notification {
    /// `None` if the log has forgotten the run.
    pub progress: Option<RunProgress>,
    /// The first of those that end after the event that was asked about, in order.
    pub batches: Vec<Bytes>,
}

type Waiter = oneshot::Sender<Result<Notification, StorageError>>;

pub(crate) struct Poller {
    runs: Arc<dyn RunLog>,
    interval: PollInterval,
    /// `None` while no task polls.
    round: Mutex<Option<Round>>,
}

struct Round {
    waiters: HashMap<PollRequest, Vec<Waiter>>,
    last_asked: Instant,
}

impl Poller {
    pub fn new(runs: Arc<dyn RunLog>, interval: PollInterval) -> Arc<Self> {
        Arc::new(Self {
            runs,
            interval,
            round: Mutex::new(None),
        })
    }

    /// `None` if the log has forgotten the run.
    pub async fn end_of(self: &Arc<Self>, run: u64) -> Result<Option<RunEnd>, StorageError> {
        let request = PollRequest {
            run,
            after_event: None,
            expected: None,
        };
        let progress = self.wait_for(request).await?.progress;
        Ok(progress.map(|progress| RunEnd::stored(progress.status, &progress.outcome)))
    }

    /// Waits until there is something to report, also through an outage of the database. Cancel-safe.
    pub(super) async fn wait_for(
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
            tokio::time::sleep(self.interval.shortest).await;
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

    /// The requests that have something to report.
    async fn poll(
        &self,
        requests: &[PollRequest],
    ) -> Result<Vec<(PollRequest, Notification)>, StorageError> {
        let mut keys: Vec<_> = requests.iter().map(|request| request.run).collect();
        keys.sort_unstable();
        keys.dedup();
        let progress = self.runs.progress(&keys).await?.into_iter();
        let progress: HashMap<_, _> = progress.map(|run| (run.key, run)).collect();

        let mut answers = Vec::new();
        let mut wanted = Vec::new();
        let mut places = Vec::new();
        for request in requests {
            let progress = progress.get(&request.run);
            if let Some(after) = request
                .after_event
                .filter(|_| progress.is_some_and(|run| request.has_events(run)))
            {
                wanted.push((request.run, after));
                places.push(answers.len());
            }
            if progress.is_none_or(|run| request.is_answered_by(run)) {
                answers.push((
                    *request,
                    Notification {
                        progress: progress.cloned(),
                        batches: Vec::new(),
                    },
                ));
            }
        }
        if !wanted.is_empty() {
            for (place, batches) in places.into_iter().zip(self.runs.events(&wanted).await?) {
                answers[place].1.batches = batches;
            }
        }
        Ok(answers)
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
        let PollInterval {
            shortest,
            idle: longest,
            rest,
        } = self.poller.interval;
        tokio::time::sleep(shortest).await;
        while let Some((requests, idle)) = poller.open_requests() {
            let began = Instant::now();
            let mut pause = (idle / IDLE_SHARE).clamp(shortest, longest);
            match poller.poll(&requests).await {
                Ok(answers) => {
                    for (request, notification) in answers {
                        poller.answer(&request, &Ok(notification));
                        pause = shortest;
                    }
                    // However many runs are followed, the database is mostly left alone.
                    pause = pause.max((began.elapsed() * rest).min(LONGEST_REST));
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
