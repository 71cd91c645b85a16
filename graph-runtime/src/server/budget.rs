//! Counts the memory that requests and their runs take.
//!
//! Parsed JSON can take a hundred times the room of its text, so a limit on a body's length is not enough.

use super::Refusal;
use axum::http::StatusCode;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

/// How often a run whose turn has come looks for room.
const RETRY: Duration = Duration::from_millis(100);

pub(crate) struct Budget {
    /// For what parsing adds, over all callers.
    limit: usize,
    /// For that and the text itself.
    limit_per_user: usize,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    parsed: usize,
    by_user: HashMap<Arc<str>, usize>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    pub text: usize,
    /// What parsing adds.
    pub parsed: usize,
}

/// One request's share. It is given back when the request and its run are both over.
pub(crate) struct Reservation {
    budget: Arc<Budget>,
    user: Option<Arc<str>>,
    held: Mutex<Cost>,
}

/// What a queued run needs again when its turn comes.
pub(crate) struct SetAside<'a>(&'a Reservation, usize);

impl Budget {
    pub fn new(limit: usize, limit_per_user: usize) -> Arc<Self> {
        Arc::new(Self {
            limit,
            limit_per_user,
            taken: Mutex::default(),
        })
    }

    pub fn open(self: &Arc<Self>, user: Option<Arc<str>>) -> Arc<Reservation> {
        Arc::new(Reservation {
            budget: self.clone(),
            user,
            held: Mutex::default(),
        })
    }

    /// A request is parsed more than once on its way, so one may take only half.
    fn most_parsed(&self) -> usize {
        self.limit.min(self.limit_per_user) / 2
    }
}

impl Reservation {
    pub fn grow(&self, cost: Cost) -> Result<(), Refusal> {
        let budget = &self.budget;
        if cost.parsed > budget.most_parsed() {
            return Err(Refusal::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format_args!(
                    "the body holds so many values that it would take {} bytes to parse, and the limit is {}",
                    cost.parsed,
                    budget.most_parsed()
                ),
            ));
        }
        let full = |whose, limit| {
            let detail =
                format!("{whose} requests and runs take their limit of {limit} bytes of memory");
            Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, detail))
        };
        let mut held = self.held.lock();
        let mut taken = budget.taken.lock();
        if taken.parsed + cost.parsed > budget.limit {
            return full("the server's", budget.limit);
        }
        if let Some(user) = &self.user {
            let own = taken.by_user.get(user).unwrap_or(&0) + cost.text + cost.parsed;
            if own > budget.limit_per_user {
                return full("your", budget.limit_per_user);
            }
            taken.by_user.insert(user.clone(), own);
        }
        taken.parsed += cost.parsed;
        held.text += cost.text;
        held.parsed += cost.parsed;
        Ok(())
    }

    /// Gives back what parsing added, for a run that has dropped its parsed request to wait.
    pub fn set_aside(&self) -> SetAside<'_> {
        let parsed = std::mem::take(&mut self.held.lock().parsed);
        self.release(Cost { text: 0, parsed });
        SetAside(self, parsed)
    }

    fn release(&self, cost: Cost) {
        if cost.text + cost.parsed == 0 {
            return;
        }
        let mut taken = self.budget.taken.lock();
        taken.parsed -= cost.parsed;
        if let Some(user) = &self.user
            && let Some(own) = taken.by_user.get_mut(user)
        {
            *own -= cost.text + cost.parsed;
            if *own == 0 {
                taken.by_user.remove(user);
            }
        }
    }
}

impl SetAside<'_> {
    /// Waits for room on the server. The user's own limit is not asked again, since the text of the runs behind this
    /// one could fill it for good.
    pub async fn take_back(self) {
        let Self(Reservation { budget, user, held }, parsed) = self;
        let try_take = || {
            let mut held = held.lock();
            let mut taken = budget.taken.lock();
            let fits = taken.parsed + parsed <= budget.limit;
            if fits && parsed > 0 {
                taken.parsed += parsed;
                held.parsed += parsed;
                if let Some(user) = user {
                    *taken.by_user.entry(user.clone()).or_default() += parsed;
                }
            }
            fits
        };
        while !try_take() {
            tokio::time::sleep(RETRY).await;
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let held = *self.held.get_mut();
        self.release(held);
    }
}
