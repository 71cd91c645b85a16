//! The run log. Whoever locks both takes the threads first.

use super::InMemory;
use super::events::Events;
use super::threads::Threads;
use crate::checkpoint::runs::{
    Admission, AttemptStart, EventBatch, FencingToken, NewRun, OpenRun, RunLog, RunProgress,
    RunRecord, RunStatus, check_ending, check_run_name,
};
use crate::checkpoint::{StorageError, check_thread_id};
use async_trait::async_trait;
use bytes::Bytes;
use hashlink::LinkedHashMap;
use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant, SystemTime};

#[derive(Default)]
pub(super) struct Runs {
    by_key: HashMap<u64, Box<StoredRun>>,
    by_thread: HashMap<String, ThreadRuns>,
    unfinished: BTreeSet<u64>,
    temporary: BTreeSet<u64>,
    events: Events,
    last_key: u64,
}

#[derive(Default)]
struct ThreadRuns {
    /// Oldest first.
    by_id: LinkedHashMap<String, u64>,
    /// Those that are unfinished, in ascending order.
    queue: Vec<u64>,
}

struct StoredRun {
    /// Without the fields that depend on its thread.
    record: RunRecord,
    spec: Option<Bytes>,
    losses: u64,
    /// The thread's last step when the last attempt began.
    stuck_at: u64,
    held_since: Option<Instant>,
    retractions: Option<Bytes>,
}

impl StoredRun {
    fn begin(&mut self, losses: u64, threads: &Threads) {
        self.record.status = RunStatus::Running;
        self.record.epoch += 1;
        self.record.updated_at = SystemTime::now();
        self.losses = losses + 1;
        self.stuck_at = threads.last_step(&self.record.thread);
        self.held_since = Some(Instant::now());
    }
}

impl Runs {
    fn open(&mut self, key: u64) -> Option<&mut StoredRun> {
        let run = self.by_key.get_mut(&key)?;
        run.record.status.is_unfinished().then_some(run)
    }

    fn current(&mut self, attempt: FencingToken) -> Option<&mut StoredRun> {
        self.open(attempt.run)
            .filter(|run| run.record.epoch == attempt.epoch)
    }

    fn record(&self, key: u64, threads: &Threads, lease: Duration) -> RunRecord {
        let run = &self.by_key[&key];
        let mut record = run.record.clone();
        if record.status.is_unfinished() {
            let queue = &self.by_thread[&record.thread].queue;
            record.behind = queue[..queue.partition_point(|&other| other < key)]
                .last()
                .copied();
            record.is_held = threads.is_claimed(&record.thread)
                || run.held_since.is_some_and(|since| since.elapsed() < lease);
            if run.stuck_at == threads.last_step(&record.thread) {
                record.losses = run.losses;
            }
        }
        record
    }

    pub(super) fn forget(&mut self, thread: &str, id: Option<&str>) {
        let Some(runs) = self.by_thread.get_mut(thread) else {
            return;
        };
        let mut keys: Vec<u64> = match id {
            Some(id) => runs.by_id.get(id).copied().into_iter().collect(),
            None => runs.by_id.values().copied().collect(),
        };
        keys.retain(|key| !self.unfinished.contains(key));
        for run in keys.iter().filter_map(|key| self.by_key.remove(key)) {
            runs.by_id.remove(&run.record.id);
            self.temporary.remove(&run.record.key);
            self.events.forget(run.record.key);
        }
        if runs.by_id.is_empty() {
            self.by_thread.remove(thread);
        }
    }
}

impl InMemory {
    fn records(&self, choose: impl FnOnce(&Runs) -> Option<Vec<u64>>) -> Vec<RunRecord> {
        let threads = self.shared.threads.lock();
        let runs = self.shared.runs.lock();
        let keys = choose(&runs).into_iter().flatten();
        keys.map(|key| runs.record(key, &threads, self.lease))
            .collect()
    }
}

#[async_trait]
impl RunLog for InMemory {
    async fn admit(&self, new: &NewRun) -> Result<Admission, StorageError> {
        new.check_limits()?;
        let threads = self.shared.threads.lock();
        let runs = &mut *self.shared.runs.lock();
        let own = runs.by_thread.entry(new.thread.clone()).or_default();
        if own.by_id.contains_key(&new.id) {
            return Ok(Admission::Known);
        }
        if !new.queues && !own.queue.is_empty() {
            return Ok(Admission::Busy);
        }
        runs.last_key += 1;
        let key = runs.last_key;
        let mut run = StoredRun {
            record: RunRecord::new(new, key, SystemTime::now()),
            spec: Some(new.spec.clone()),
            losses: 0,
            stuck_at: 0,
            held_since: None,
            retractions: None,
        };
        if new.begins && own.queue.is_empty() {
            run.begin(0, &threads);
        }
        own.by_id.insert(new.id.clone(), key);
        own.queue.push(key);
        runs.by_key.insert(key, Box::new(run));
        runs.unfinished.insert(key);
        runs.temporary.extend(new.is_temporary.then_some(key));
        Ok(Admission::New(Box::new(
            runs.record(key, &threads, self.lease),
        )))
    }

    async fn run(&self, thread: &str, id: &str) -> Result<Option<RunRecord>, StorageError> {
        check_run_name(thread, id)?;
        Ok(self
            .records(|runs| Some(vec![*runs.by_thread.get(thread)?.by_id.get(id)?]))
            .pop())
    }

    async fn runs(
        &self,
        thread: &str,
        statuses: &[RunStatus],
        offset: usize,
        limit: usize,
    ) -> Result<Vec<RunRecord>, StorageError> {
        check_thread_id(thread)?;
        let only_unfinished =
            !statuses.is_empty() && statuses.iter().all(|status| status.is_unfinished());
        Ok(self.records(|runs| {
            let own = runs.by_thread.get(thread)?;
            let newest_first: &mut dyn Iterator<Item = &u64> = match only_unfinished {
                true => &mut own.queue.iter().rev(),
                false => &mut own.by_id.values().rev(),
            };
            let wanted = newest_first.filter(|key| {
                statuses.is_empty() || statuses.contains(&runs.by_key[key].record.status)
            });
            Some(wanted.skip(offset).take(limit).copied().collect())
        }))
    }

    async fn first_in_line(&self, thread: &str) -> Result<Option<RunRecord>, StorageError> {
        check_thread_id(thread)?;
        Ok(self
            .records(|runs| Some(vec![*runs.by_thread.get(thread)?.queue.first()?]))
            .pop())
    }

    async fn unfinished(&self) -> Result<Vec<OpenRun>, StorageError> {
        let records = self.records(|runs| Some(runs.unfinished.iter().copied().collect()));
        Ok(records.iter().map(OpenRun::of).collect())
    }

    async fn spec(&self, run: u64) -> Result<Option<Bytes>, StorageError> {
        Ok(self
            .shared
            .runs
            .lock()
            .open(run)
            .and_then(|run| run.spec.clone()))
    }

    async fn begin(&self, seen: &RunRecord) -> Result<Option<AttemptStart>, StorageError> {
        let threads = self.shared.threads.lock();
        let mut runs = self.shared.runs.lock();
        let run = runs.current(FencingToken {
            run: seen.key,
            epoch: seen.epoch,
        });
        Ok(run.filter(|run| !run.record.is_cancelled).map(|run| {
            run.begin(seen.losses, &threads);
            AttemptStart::new(&run.record, run.retractions.clone())
        }))
    }

    async fn hand_back(&self, attempt: FencingToken, losses: u64) -> Result<(), StorageError> {
        if let Some(run) = self.shared.runs.lock().current(attempt) {
            run.losses = losses;
            run.held_since = None;
        }
        Ok(())
    }

    async fn cancel_run(&self, run: u64) -> Result<bool, StorageError> {
        let mut runs = self.shared.runs.lock();
        let Some(run) = runs.open(run) else {
            return Ok(false);
        };
        run.record.is_cancelled = true;
        Ok(true)
    }

    async fn end(&self, key: u64, status: RunStatus, outcome: Bytes) -> Result<bool, StorageError> {
        check_ending(status, &outcome)?;
        let runs = &mut *self.shared.runs.lock();
        let Some(run) = runs
            .by_key
            .get_mut(&key)
            .filter(|_| runs.unfinished.remove(&key))
        else {
            return Ok(false);
        };
        run.record.status = status;
        run.record.outcome = outcome;
        run.record.updated_at = SystemTime::now();
        run.spec = None;
        run.retractions = None;
        if let Some(own) = runs.by_thread.get_mut(&run.record.thread) {
            own.queue.retain(|&other| other != key);
        }
        Ok(true)
    }

    async fn forget(&self, thread: &str, id: Option<&str>) -> Result<(), StorageError> {
        check_run_name(thread, id.unwrap_or_default())?;
        self.shared.runs.lock().forget(thread, id);
        Ok(())
    }

    async fn watch(&self, run: u64, modes: u8) -> Result<(), StorageError> {
        if let Some(run) = self.shared.runs.lock().open(run) {
            run.record.watched |= modes;
        }
        Ok(())
    }

    async fn append_events(
        &self,
        attempt: FencingToken,
        batch: &EventBatch,
    ) -> Result<(), StorageError> {
        let mut runs = self.shared.runs.lock();
        if let Some(run) = runs.current(attempt) {
            run.record.last_event = run.record.last_event.max(batch.last_event);
            run.retractions = batch.retractions.clone().or(run.retractions.take());
            runs.events.append(attempt.run, batch);
        }
        Ok(())
    }

    async fn progress(&self, keys: &[u64]) -> Result<Vec<RunProgress>, StorageError> {
        let runs = self.shared.runs.lock();
        let found = keys.iter().filter_map(|key| runs.by_key.get(key));
        Ok(found.map(|run| RunProgress::of(&run.record)).collect())
    }

    async fn events(&self, after: &[(u64, u64)]) -> Result<Vec<Vec<Bytes>>, StorageError> {
        let runs = self.shared.runs.lock();
        Ok(after
            .iter()
            .map(|&(run, event)| runs.events.after(run, event))
            .collect())
    }

    async fn expire_events(&self) -> Result<(), StorageError> {
        self.shared.runs.lock().events.expire();
        Ok(())
    }

    async fn spent_threads(&self, age: Duration) -> Result<Vec<String>, StorageError> {
        let runs = self.shared.runs.lock();
        let ended = runs
            .temporary
            .difference(&runs.unfinished)
            .map(|key| &runs.by_key[key].record);
        let old = ended.filter(|run| run.updated_at.elapsed().is_ok_and(|since| since >= age));
        Ok(old.map(|run| run.thread.clone()).collect())
    }

    fn is_durable(&self) -> bool {
        false
    }
}
