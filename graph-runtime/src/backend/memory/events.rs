//! The batches of runs' events.

use crate::checkpoint::runs::EventBatch;
use bytes::Bytes;
use hashlink::LinkedHashSet;
use std::collections::BTreeMap;
use std::ops::RangeBounds;
use std::time::{Duration, Instant};

/// Past this, the oldest batches of any run are dropped.
const MAX_BYTES: usize = 64 << 20;
const BYTES_PER_READ: usize = 256 << 10;

/// A run's key, and the batch's last event.
type Address = (u64, u64);

#[derive(Default)]
pub(super) struct Events {
    batches: BTreeMap<Address, Stored>,
    oldest_first: LinkedHashSet<Address>,
    bytes: usize,
}

struct Stored {
    bytes: Bytes,
    at: Instant,
    lifetime: Duration,
}

impl Events {
    pub fn append(&mut self, run: u64, batch: &EventBatch) {
        self.remove_where((run, 0)..=(run, batch.drop_through), |_| true);
        let address = (run, batch.last_event);
        if self.batches.contains_key(&address) {
            return;
        }
        while self.bytes + batch.bytes.len() > MAX_BYTES
            && let Some(&oldest) = self.oldest_first.front()
        {
            self.remove_where(oldest..=oldest, |_| true);
        }
        self.bytes += batch.bytes.len();
        self.oldest_first.insert(address);
        self.batches.insert(
            address,
            Stored {
                bytes: batch.bytes.clone(),
                at: Instant::now(),
                lifetime: batch.lifetime,
            },
        );
    }

    pub fn after(&self, run: u64, event: u64) -> Vec<Bytes> {
        let mut size = 0;
        let later = self.batches.range((run, event)..=(run, u64::MAX));
        let batches = later
            .filter(|((_, last), _)| *last > event)
            .map(|(_, batch)| batch.bytes.clone());
        let fitting = batches.take_while(|bytes| {
            size += bytes.len();
            size - bytes.len() < BYTES_PER_READ
        });
        fitting.collect()
    }

    pub fn forget(&mut self, run: u64) {
        self.remove_where((run, 0)..=(run, u64::MAX), |_| true);
    }

    pub fn expire(&mut self) {
        self.remove_where(.., |batch| batch.at.elapsed() >= batch.lifetime);
    }

    fn remove_where(
        &mut self,
        among: impl RangeBounds<Address>,
        is_chosen: impl Fn(&Stored) -> bool,
    ) {
        for (address, batch) in self.batches.extract_if(among, |_, batch| is_chosen(batch)) {
            self.bytes -= batch.bytes.len();
            self.oldest_first.remove(&address);
        }
    }
}
