use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;

use super::InMemory;
use crate::backend::paging::{self, Pager};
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
    /// As JSON, which can take a hundred times less room than its parsed form.
    metadata: String,
    created_at: SystemTime,
    updated_at: SystemTime,
    has_content: bool,
    claim: Option<StoredClaim>,
    steps: Records,
    notes: Records,
}

struct StoredClaim {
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
    fn live_claim(&self) -> Option<&StoredClaim> {
        self.claim
            .as_ref()
            .filter(|claim| claim.renewed.elapsed() < claim.lease)
    }

    fn claim_of(&mut self, owner: Owner) -> Option<&mut StoredClaim> {
        self.claim.as_mut().filter(|claim| claim.owner == owner)
    }

    fn metadata(&self) -> Metadata {
        match self.metadata.is_empty() {
            true => Metadata::new(),
            false => serde_json::from_str(&self.metadata)
                .expect("`merge_labels` takes only what reads back"),
        }
    }

    fn reported_status(&self) -> Status {
        self.status.reported(self.live_claim().is_some())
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
            metadata: self.metadata(),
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
            self.claim = None;
        }
    }
}

impl Threads {
    pub(super) fn is_claimed(&self, id: &str) -> bool {
        self.by_id
            .get(id)
            .is_some_and(|thread| thread.live_claim().is_some())
    }

    pub(super) fn last_step(&self, id: &str) -> u64 {
        let step = self.by_id.get(id).and_then(|thread| thread.steps.0.last());
        step.map_or(0, |step| step.number)
    }

    fn create(&mut self, id: &str) -> &mut Thread {
        self.created += 1;
        let now = SystemTime::now();
        let thread = Thread {
            number: self.created,
            status: Status::Running,
            metadata: String::new(),
            created_at: now,
            updated_at: now,
            has_content: false,
            claim: None,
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

    fn claim_of(&mut self, id: &str, owner: Owner) -> Option<&mut StoredClaim> {
        self.by_id.get_mut(id)?.claim_of(owner)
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
        if thread.claim_of(owner).is_none() {
            if let Some(rival) = thread.live_claim() {
                return Ok(Claim::Busy(rival.owner));
            }
            if !create && !thread.has_content {
                return Ok(Claim::Missing);
            }
            let renewed = Instant::now();
            let lease = self.lease;
            thread.claim = Some(StoredClaim {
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
            threads.claim_of(id, owner).map_or(Standing::Lost, |claim| {
                claim.renewed = now;
                claim.standing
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
        let Some(claim) = thread.claim_of(owner) else {
            return Ok(Standing::Lost);
        };
        if serial < claim.serial {
            return Ok(Standing::Overtaken);
        }
        claim.serial = serial;
        let standing = claim.standing;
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
            .and_then(|thread| thread.live_claim())
            .map(|claim| claim.owner);
        let claim = live.and_then(|live| threads.claim_of(id, only.unwrap_or(live)));
        Ok(claim.map(|claim| {
            claim.standing = Standing::CancelRequested;
            claim.owner
        }))
    }

    async fn delete(&self, id: &str, owner: Owner) -> Result<(), StorageError> {
        let mut threads = self.shared.threads.lock();
        threads.claim_of(id, owner).ok_or(StorageError::ClaimLost)?;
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
        let before = threads.visible(id).map(Thread::metadata);
        if !when.holds(before.is_some()) {
            return Ok(None);
        }
        let merged = merge_labels(before.clone().unwrap_or_default(), labels)?;
        let is_changed = before.as_ref() != Some(&merged);
        let text = serde_json::to_string(&merged).map_err(StorageError::backend)?;
        let thread = match threads.by_id.get_mut(id) {
            Some(thread) => thread,
            None => threads.create(id),
        };
        if !thread.has_content {
            thread.has_content = true;
            thread.status = Status::Done;
        }
        if is_changed {
            thread.metadata = text;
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
        let mut pager = Pager::new(query, bound);
        for (&number, id) in threads.by_age.range(..bound).rev() {
            let thread = &threads.by_id[id];
            let status = thread.reported_status();
            if !thread.has_content || query.status.is_some_and(|wanted| wanted != status) {
                continue;
            }
            let info = thread.info(id, status);
            if query.matches(status, &info.metadata)
                && !pager.offer(number, info, thread.metadata.len())
            {
                break;
            }
        }
        Ok(pager.finish())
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
