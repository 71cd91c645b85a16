//! Follows any number of runs with one query at a time. `LISTEN` would not get through a transaction pooler.

use crate::Postgres;
use crate::backend::postgres::dispatch::{News, Question};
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
pub(super) struct Pace(Duration, Duration);

impl Pace {
    pub const READER: Self = Self(Duration::from_millis(4), Duration::from_millis(50));
    pub const WORKER: Self = Self(Duration::from_millis(100), Duration::from_millis(100));
    pub const BACKGROUND: Self = Self(Duration::from_secs(1), Duration::from_secs(1));
}

type Asker = oneshot::Sender<Result<News, StorageError>>;

pub(super) struct Poller {
    postgres: Postgres,
    pace: Pace,
    /// `None` while no task polls.
    round: Mutex<Option<Round>>,
}

struct Round {
    askers: HashMap<Question, Vec<Asker>>,
    last_asked: Instant,
}

impl Poller {
    pub fn new(postgres: Postgres, pace: Pace) -> Arc<Self> {
        Arc::new(Self {
            postgres,
            pace,
            round: Mutex::new(None),
        })
    }

    /// Waits until there is news, also through an outage of the database. Cancel-safe.
    pub async fn ask(self: &Arc<Self>, question: Question) -> Result<News, StorageError> {
        loop {
            let (asker, answer) = oneshot::channel();
            if self.enter(question, asker) {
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
            tokio::time::sleep(self.pace.0).await;
        }
    }

    /// Returns whether a polling task is needed.
    fn enter(&self, question: Question, asker: Asker) -> bool {
        let mut round = self.round.lock();
        let is_first = round.is_none();
        let round = round.get_or_insert_with(|| Round {
            askers: HashMap::new(),
            last_asked: Instant::now(),
        });
        round.askers.entry(question).or_default().push(asker);
        round.last_asked = Instant::now();
        is_first
    }

    /// The questions that someone still waits on, and the time since the last was asked.
    fn open_questions(&self) -> Option<(Vec<Question>, Duration)> {
        let mut round = self.round.lock();
        let Round { askers, last_asked } = round.as_mut()?;
        askers.retain(|_, askers| {
            askers.retain(|asker| !asker.is_closed());
            !askers.is_empty()
        });
        let open = (askers.keys().copied().collect(), last_asked.elapsed());
        round
            .take_if(|round| round.askers.is_empty())
            .is_none()
            .then_some(open)
    }

    fn answer(&self, question: &Question, answer: &Result<News, StorageError>) {
        let askers = self
            .round
            .lock()
            .as_mut()
            .and_then(|round| round.askers.remove(question));
        askers
            .into_iter()
            .flatten()
            .for_each(|asker| _ = asker.send(answer.clone()));
    }
}

struct Polling {
    poller: Arc<Poller>,
    has_retired: bool,
}

impl Polling {
    async fn run(mut self) {
        let (poller, Pace(shortest, longest)) = (&self.poller, self.poller.pace);
        tokio::time::sleep(shortest).await;
        while let Some((questions, idle)) = poller.open_questions() {
            let (began, mut pause) = (Instant::now(), (idle / IDLE_SHARE).clamp(shortest, longest));
            match poller.postgres.news(&questions).await {
                Ok(answers) => {
                    for (position, news) in answers {
                        poller.answer(&questions[position], &Ok(news));
                        pause = shortest;
                    }
                    // However many runs are followed, the database is left alone for half of the time.
                    pause = pause.max(began.elapsed().min(longest));
                }
                Err(error @ StorageError::Unreachable(_)) => {
                    tracing::warn!(%error, "cannot follow runs; trying again");
                    pause = RETRY;
                }
                Err(error) => questions
                    .iter()
                    .for_each(|question| poller.answer(question, &Err(error.clone()))),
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
