//! What the workers did, whether or not it was committed.

use crate::cluster::eventually;
use serde::{Deserialize, Serialize};
use std::sync::{Arc, Mutex};

/// The start of one task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub label: String,
    /// When the factory was called for the attempt that ran it, which also tells attempts apart.
    pub attempt: u64,
    pub process: u32,
}

#[derive(Clone, Default)]
pub struct Witness(Arc<Mutex<Vec<Sighting>>>);

impl Witness {
    pub fn record(&self, sighting: Sighting) {
        self.0.lock().unwrap().push(sighting);
    }

    pub fn all(&self) -> Vec<Sighting> {
        self.0.lock().unwrap().clone()
    }

    pub fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    pub fn labels(&self) -> Vec<String> {
        self.all()
            .into_iter()
            .map(|sighting| sighting.label)
            .collect()
    }

    pub fn count(&self, label: &str) -> usize {
        self.0
            .lock()
            .unwrap()
            .iter()
            .filter(|sighting| sighting.label == label)
            .count()
    }

    /// Waits until the task has started `times` times.
    pub async fn sees(&self, label: &str, times: usize) -> Sighting {
        let nth = || {
            self.all()
                .into_iter()
                .filter(|sighting| sighting.label == label)
                .nth(times - 1)
        };
        eventually(label, async || nth()).await
    }
}
