use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;

use super::InMemory;
use crate::backend::paging;
use crate::checkpoint::{
    Checkpointer, Claim, Commit, HandleId, Head, Metadata, Owner, Record, Standing, Status,
    StorageError, ThreadInfo, ThreadPage, ThreadQuery, WarmThreads, When, check_thread_id,
    merge_labels,
};

#[derive(Default)]
pub(super) struct Threads {
    by_id: HashMap<Arc<str>, Box<Thread>>,
    by_age: BTreeMap<i64, Arc<str>>,
    created: i64,
}

struct Thread {
    number: i64,
    status: Status,
    metadata: Metadata,
    created_at: SystemTime,
    updated_at: SystemTime,
    has_content: bool,
    tenure: Option<Tenure>,
    steps: Records,
    notes: Records,
}

struct Tenure {
    owner: Owner,
    renewed: Instant,
    lease: Duration,
    serial: u64,
    standing: Standing,
}

/// In ascending order.
#[derive(Default)]
struct Records(Vec<Record>);

impl Records {
    fn count_before(&self, number: u64) -> usize {
        self.0.partition_point(|record| record.number < number)
    }

    fn apply(&mut self, drop_before: Option<u64>, records: &[Record]) {
        if let Some(number) = drop_before {
            self.0.drain(..self.count_before(number));
        }
        for record in records.iter().cloned() {
            if self.0.last().is_none_or(|last| last.number < record.number) {
                self.0.push(record);
                continue;
            }
            match self
                .0
                .binary_search_by_key(&record.number, |stored| stored.number)
            {
                Ok(index) => self.0[index] = record,
                Err(index) => self.0.insert(index, record),
            }
        }
    }
}

impl Thread {
    fn live_tenure(&self) -> Option<&Tenure> {
        self.tenure
            .as_ref()
            .filter(|tenure| tenure.renewed.elapsed() < tenure.lease)
    }

    fn tenure_of(&mut self, owner: Owner) -> Option<&mut Tenure> {
        self.tenure.as_mut().filter(|tenure| tenure.owner == owner)
    }

    fn reported_status(&self) -> Status {
        self.status.reported(self.live_tenure().is_some())
    }

    fn info(&self, id: &str, status: Status) -> ThreadInfo {
        let Self {
            created_at,
            updated_at,
            ..
        } = *self;
        ThreadInfo {
            id: id.into(),
            status,
            metadata: self.metadata.clone(),
            created_at,
            updated_at,
        }
    }

    fn head(&self, id: &str, status: Status) -> Head {
        Head {
            info: self.info(id, status),
            last_step: self.steps.0.last().cloned(),
            notes: self.notes.0.clone(),
        }
    }

    fn apply(&mut self, commit: &Commit) {
        self.steps.apply(commit.drop_steps_before, &commit.steps);
        self.notes.apply(commit.drop_notes_before, &commit.notes);
        if commit.always_touches() || commit.status.is_some_and(|status| status != self.status) {
            self.updated_at = SystemTime::now();
        }
        self.has_content |= commit.has_content();
        self.status = commit.status.unwrap_or(self.status);
        if commit.release {
            self.tenure = None;
        }
    }
}

impl Threads {
    fn create(&mut self, id: &str) -> &mut Thread {
        self.created += 1;
        let now = SystemTime::now();
        let thread = Thread {
            number: self.created,
            status: Status::Running,
            metadata: Metadata::new(),
            created_at: now,
            updated_at: now,
            has_content: false,
            tenure: None,
            steps: Records::default(),
            notes: Records::default(),
        };
        let id = Arc::<str>::from(id);
        self.by_age.insert(thread.number, id.clone());
        self.by_id.entry(id).or_insert(Box::new(thread))
    }

    fn remove(&mut self, id: &str) {
        if let Some(thread) = self.by_id.remove(id) {
            self.by_age.remove(&thread.number);
        }
    }

    fn visible(&self, id: &str) -> Option<&Thread> {
        self.by_id
            .get(id)
            .map(|thread| &**thread)
            .filter(|thread| thread.has_content)
    }

    fn tenure_of(&mut self, id: &str, owner: Owner) -> Option<&mut Tenure> {
        self.by_id.get_mut(id)?.tenure_of(owner)
    }
}

#[async_trait]
impl Checkpointer for InMemory {
    async fn claim(&self, id: &str, owner: Owner, create: bool) -> Result<Claim, StorageError> {
        check_thread_id(id)?;
        let mut threads = self.shared.threads.lock();
        if create && !threads.by_id.contains_key(id) {
            threads.create(id);
        }
        let Some(thread) = threads.by_id.get_mut(id) else {
            return Ok(Claim::Missing);
        };
        if thread.tenure_of(owner).is_none() {
            if let Some(rival) = thread.live_tenure() {
                return Ok(Claim::Busy(rival.owner));
            }
            if !create && !thread.has_content {
                return Ok(Claim::Missing);
            }
            let renewed = Instant::now();
            let lease = self.lease;
            thread.tenure = Some(Tenure {
                owner,
                renewed,
                lease,
                serial: 0,
                standing: Standing::Held,
            });
        }
        Ok(Claim::Granted(
            thread.head(id, thread.status.reported(false)),
        ))
    }

    async fn renew(&self, claims: &[(&str, Owner)]) -> Result<Vec<Standing>, StorageError> {
        let mut threads = self.shared.threads.lock();
        let now = Instant::now();
        let renew = |&(id, owner): &(&str, Owner)| {
            threads
                .tenure_of(id, owner)
                .map_or(Standing::Lost, |tenure| {
                    tenure.renewed = now;
                    tenure.standing
                })
        };
        Ok(claims.iter().map(renew).collect())
    }

    async fn commit(
        &self,
        id: &str,
        owner: Owner,
        serial: u64,
        commit: &Commit,
    ) -> Result<Standing, StorageError> {
        let mut threads = self.shared.threads.lock();
        let Some(thread) = threads.by_id.get_mut(id) else {
            return Ok(Standing::Lost);
        };
        let Some(tenure) = thread.tenure_of(owner) else {
            return Ok(Standing::Lost);
        };
        if serial < tenure.serial {
            return Ok(Standing::Overtaken);
        }
        tenure.serial = serial;
        let standing = tenure.standing;
        thread.apply(commit);
        if commit.release && !thread.has_content {
            threads.remove(id);
        }
        Ok(standing)
    }

    async fn request_cancel(
        &self,
        id: &str,
        only: Option<Owner>,
    ) -> Result<Option<Owner>, StorageError> {
        let mut threads = self.shared.threads.lock();
        let live = threads
            .by_id
            .get(id)
            .and_then(|thread| thread.live_tenure())
            .map(|tenure| tenure.owner);
        let tenure = live.and_then(|live| threads.tenure_of(id, only.unwrap_or(live)));
        Ok(tenure.map(|tenure| {
            tenure.standing = Standing::CancelRequested;
            tenure.owner
        }))
    }

    async fn delete(&self, id: &str, owner: Owner) -> Result<(), StorageError> {
        let mut threads = self.shared.threads.lock();
        threads
            .tenure_of(id, owner)
            .ok_or(StorageError::ClaimLost)?;
        if threads.visible(id).is_some() {
            self.shared.runs.lock().forget(id, None);
        }
        threads.remove(id);
        Ok(())
    }

    async fn label(
        &self,
        id: &str,
        labels: &Metadata,
        when: When,
    ) -> Result<Option<ThreadInfo>, StorageError> {
        check_thread_id(id)?;
        let mut threads = self.shared.threads.lock();
        let before = threads.visible(id).map(|thread| &thread.metadata);
        if !when.holds(before.is_some()) {
            return Ok(None);
        }
        let merged = merge_labels(before.cloned().unwrap_or_default(), labels)?;
        let is_changed = before != Some(&merged);
        let thread = match threads.by_id.get_mut(id) {
            Some(thread) => thread,
            None => threads.create(id),
        };
        if !thread.has_content {
            thread.has_content = true;
            thread.status = Status::Done;
        }
        if is_changed {
            thread.metadata = merged;
            thread.updated_at = SystemTime::now();
        }
        Ok(Some(thread.info(id, thread.reported_status())))
    }

    async fn info(&self, id: &str) -> Result<Option<ThreadInfo>, StorageError> {
        check_thread_id(id)?;
        Ok(self
            .shared
            .threads
            .lock()
            .visible(id)
            .map(|thread| thread.info(id, thread.reported_status())))
    }

    async fn head(&self, id: &str) -> Result<Option<Head>, StorageError> {
        check_thread_id(id)?;
        Ok(self
            .shared
            .threads
            .lock()
            .visible(id)
            .map(|thread| thread.head(id, thread.reported_status())))
    }

    async fn steps(
        &self,
        id: &str,
        numbers: RangeInclusive<u64>,
    ) -> Result<Vec<Record>, StorageError> {
        check_thread_id(id)?;
        let threads = self.shared.threads.lock();
        let Some(thread) = threads.by_id.get(id) else {
            return Ok(Vec::new());
        };
        let from_start = &thread.steps.0[thread.steps.count_before(*numbers.start())..];
        Ok(from_start[..from_start.partition_point(|step| step.number <= *numbers.end())].to_vec())
    }

    async fn threads(&self, query: &ThreadQuery) -> Result<ThreadPage, StorageError> {
        let bound = paging::upper_bound(query)?;
        let threads = self.shared.threads.lock();
        let matches = threads
            .by_age
            .range(..bound)
            .rev()
            .filter_map(|(&number, id)| {
                let thread = &threads.by_id[id];
                let status = thread.reported_status();
                (thread.has_content && query.matches(status, &thread.metadata))
                    .then(|| (number, thread.info(id, status)))
            });
        Ok(paging::page(query, bound, matches))
    }

    fn lease_duration(&self) -> Duration {
        self.lease
    }

    fn handle_id(&self) -> Option<HandleId> {
        Some(self.shared.warm.id())
    }

    fn warm_threads(&self) -> Option<&WarmThreads> {
        Some(&self.shared.warm)
    }
}
