//! Counts runs and their readers against the limits.

use crate::server::Refusal;
use axum::http::StatusCode;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

pub(crate) struct Slots {
    limit: usize,
    limit_per_user: usize,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    total: usize,
    by_user: HashMap<Arc<str>, usize>,
    is_closed: bool,
}

pub(crate) struct Slot {
    slots: Arc<Slots>,
    user: Option<Arc<str>>,
}

impl Slots {
    pub fn new(limit: usize, limit_per_user: usize) -> Arc<Self> {
        Arc::new(Self {
            limit,
            limit_per_user,
            taken: Mutex::default(),
        })
    }

    pub fn take(self: &Arc<Self>, user: &Option<Arc<str>>) -> Result<Arc<Slot>, Refusal> {
        let full = |whose, limit| {
            Refusal::new(
                StatusCode::TOO_MANY_REQUESTS,
                format_args!("{whose} limit of {limit} runs at once is reached"),
            )
        };
        let mut taken = self.taken.lock();
        if taken.is_closed {
            return Err(Refusal::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "the server is shutting down",
            ));
        }
        if taken.total >= self.limit {
            return Err(full("the server's", self.limit));
        }
        if let Some(user) = user {
            if taken.by_user.get(user).copied().unwrap_or(0) >= self.limit_per_user {
                return Err(full("your", self.limit_per_user));
            }
            *taken.by_user.entry(user.clone()).or_default() += 1;
        }
        taken.total += 1;
        Ok(Arc::new(Slot {
            slots: self.clone(),
            user: user.clone(),
        }))
    }

    pub fn close(&self) {
        self.taken.lock().is_closed = true;
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut taken = self.slots.taken.lock();
        taken.total -= 1;
        if let Some(user) = &self.user
            && let Some(count) = taken.by_user.get_mut(user)
        {
            *count -= 1;
            if *count == 0 {
                taken.by_user.remove(user);
            }
        }
    }
}
