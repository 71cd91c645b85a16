use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use bytes::Bytes;
use hashlink::LinkedHashMap;

use super::InMemory;
use crate::checkpoint::runs::{
    Admission, NewRun, OpenRun, RunLog, RunRecord, RunStatus, Turn, check_ending, check_run_name,
};
use crate::checkpoint::{StorageError, check_thread_id};

#[derive(Default)]
pub(super) struct Runs {
    by_thread: HashMap<Arc<str>, Box<ThreadRuns>>,
    /// The thread and id of each unfinished run, by its number.
    unfinished: BTreeMap<u64, (Arc<str>, Arc<str>)>,
    admitted: u64,
}

#[derive(Default)]
struct ThreadRuns {
    oldest_first: LinkedHashMap<Arc<str>, StoredRun>,
    /// The numbers of those that are unfinished, in ascending order.
    queue: VecDeque<u64>,
}

struct StoredRun {
    number: u64,
    status: RunStatus,
    created_at: SystemTime,
    updated_at: SystemTime,
    info: Bytes,
    outcome: Bytes,
    spec: Option<Bytes>,
}

impl StoredRun {
    fn record(&self, thread: &str, id: &str) -> RunRecord {
        let Self {
            status,
            created_at,
            updated_at,
            ..
        } = *self;
        let info = self.info.clone();
        let outcome = self.outcome.clone();
        RunRecord {
            id: id.into(),
            thread: thread.into(),
            status,
            created_at,
            updated_at,
            info,
            outcome,
        }
    }
}

impl Runs {
    fn get(&self, thread: &str, id: &str) -> Option<&StoredRun> {
        self.by_thread.get(thread)?.oldest_first.get(id)
    }

    /// An unfinished run, with its thread's queue.
    fn open(&mut self, thread: &str, id: &str) -> Option<(&mut StoredRun, &mut VecDeque<u64>)> {
        let ThreadRuns {
            oldest_first,
            queue,
        } = &mut **self.by_thread.get_mut(thread)?;
        Some((
            oldest_first
                .get_mut(id)
                .filter(|run| run.status.is_unfinished())?,
            queue,
        ))
    }

    pub(super) fn forget(&mut self, thread: &str, id: Option<&str>) {
        let Some(runs) = self
            .by_thread
            .get_mut(thread)
            .map(|runs| &mut runs.oldest_first)
        else {
            return;
        };
        match id {
            None => runs.retain(|_, run| run.status.is_unfinished()),
            Some(id) if runs.get(id).is_some_and(|run| !run.status.is_unfinished()) => {
                drop(runs.remove(id))
            }
            Some(_) => {}
        }
        if runs.is_empty() {
            self.by_thread.remove(thread);
        }
    }
}

#[async_trait]
impl RunLog for InMemory {
    async fn admit(&self, new: NewRun) -> Result<Admission, StorageError> {
        new.check_limits()?;
        let NewRun {
            id,
            thread,
            info,
            spec,
            queues,
        } = new;
        let shared_thread = Arc::<str>::from(&*thread);
        let shared_id = Arc::<str>::from(&*id);
        let Runs {
            by_thread,
            unfinished,
            admitted,
        } = &mut *self.shared.runs.lock();
        let runs = by_thread.entry(shared_thread.clone()).or_default();
        if let Some(known) = runs.oldest_first.get(&*id) {
            return Ok(Admission::Known(known.record(&thread, &id)));
        }
        if !queues && !runs.queue.is_empty() {
            return Ok(Admission::Busy);
        }
        *admitted += 1;
        let number = *admitted;
        let status = RunStatus::Pending;
        let now = SystemTime::now();
        let outcome = Bytes::new();
        let record = RunRecord {
            id,
            thread,
            status,
            created_at: now,
            updated_at: now,
            info,
            outcome,
        };
        let info = record.info.clone();
        let outcome = Bytes::new();
        let spec = Some(spec);
        let run = StoredRun {
            number,
            status,
            created_at: now,
            updated_at: now,
            info,
            outcome,
            spec,
        };
        runs.oldest_first.insert(shared_id.clone(), run);
        runs.queue.push_back(number);
        unfinished.insert(number, (shared_thread, shared_id));
        Ok(Admission::New(record))
    }

    async fn run(&self, thread: &str, id: &str) -> Result<Option<RunRecord>, StorageError> {
        check_run_name(thread, id)?;
        Ok(self
            .shared
            .runs
            .lock()
            .get(thread, id)
            .map(|run| run.record(thread, id)))
    }

    async fn spec(&self, thread: &str, id: &str) -> Result<Option<Bytes>, StorageError> {
        check_run_name(thread, id)?;
        Ok(self
            .shared
            .runs
            .lock()
            .get(thread, id)
            .and_then(|run| run.spec.clone()))
    }

    async fn begin(&self, thread: &str, id: &str) -> Result<Turn, StorageError> {
        check_run_name(thread, id)?;
        let mut runs = self.shared.runs.lock();
        let Some((run, queue)) = runs.open(thread, id) else {
            return Ok(Turn::Over);
        };
        if queue.front() != Some(&run.number) {
            return Ok(Turn::NotYet);
        }
        run.updated_at = SystemTime::now();
        let before = std::mem::replace(&mut run.status, RunStatus::Running);
        Ok(if before == RunStatus::Pending {
            Turn::First
        } else {
            Turn::Again
        })
    }

    async fn end(
        &self,
        thread: &str,
        id: &str,
        status: RunStatus,
        outcome: Bytes,
    ) -> Result<bool, StorageError> {
        check_run_name(thread, id)?;
        check_ending(status, &outcome)?;
        let mut runs = self.shared.runs.lock();
        let Some((run, queue)) = runs.open(thread, id) else {
            return Ok(false);
        };
        run.status = status;
        run.outcome = outcome;
        run.spec = None;
        run.updated_at = SystemTime::now();
        let number = run.number;
        queue.remove(queue.partition_point(|&earlier| earlier < number));
        runs.unfinished.remove(&number);
        Ok(true)
    }

    async fn runs(
        &self,
        thread: &str,
        statuses: &[RunStatus],
        offset: usize,
        limit: usize,
    ) -> Result<Vec<RunRecord>, StorageError> {
        check_thread_id(thread)?;
        let all = self.shared.runs.lock();
        let Some(runs) = all.by_thread.get(thread) else {
            return Ok(Vec::new());
        };
        let page = |newest_first: &mut dyn Iterator<Item = (&Arc<str>, &StoredRun)>| {
            let wanted = newest_first
                .filter(|(_, run)| statuses.is_empty() || statuses.contains(&run.status));
            wanted
                .skip(offset)
                .take(limit)
                .map(|(id, run)| run.record(thread, id))
                .collect()
        };
        if !statuses.is_empty() && statuses.iter().all(|status| status.is_unfinished()) {
            let ids = runs
                .queue
                .iter()
                .rev()
                .map(|number| &all.unfinished[number].1);
            return Ok(page(&mut ids.map(|id| (id, &runs.oldest_first[id]))));
        }
        Ok(page(&mut runs.oldest_first.iter().rev()))
    }

    async fn unfinished(&self) -> Result<Vec<OpenRun>, StorageError> {
        let runs = self.shared.runs.lock();
        let open = |(thread, id): &(Arc<str>, Arc<str>)| {
            Some(OpenRun {
                id: id.to_string(),
                thread: thread.to_string(),
                updated_at: runs.get(thread, id)?.updated_at,
            })
        };
        Ok(runs.unfinished.values().filter_map(open).collect())
    }

    /// What loses an attempt loses this log too, so there is nothing to count.
    async fn count_loss(&self, thread: &str, id: &str) -> Result<Option<u64>, StorageError> {
        Ok(self.shared.runs.lock().open(thread, id).map(|_| 0))
    }

    async fn forget(&self, thread: &str, id: Option<&str>) -> Result<(), StorageError> {
        check_run_name(thread, id.unwrap_or_default())?;
        self.shared.runs.lock().forget(thread, id);
        Ok(())
    }
}
