//! Side effects that are not repeated when a node starts over, and their idempotency keys.

use super::Context;
use crate::engine::format::Note;
use crate::engine::scope::Scope;
use crate::state::probe::Codec;
use crate::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::{HashMap, HashSet};
use std::panic::Location;

/// What one attempt at a task has done with effects. A key is named by the scope that it derives from, which is
/// `None` for the task's own.
#[derive(Default)]
pub(super) struct Effects {
    /// Those that are running or have succeeded.
    names: HashSet<String>,
    first: Option<String>,
    /// The key of the effect whose code is being polled.
    current_key: Option<Scope>,
    /// The key that was read since the last call of `once`, and is presumably meant for the next.
    read_key: Option<Option<Scope>>,
    /// The effect that each key was handed to from outside, and where its `once` is in the source.
    key_users: HashMap<Option<Scope>, (String, &'static Location<'static>)>,
}

impl Effects {
    /// Notes a call of `once`. The error is the name of another effect that was handed the same key.
    fn hand_over_key(
        &mut self,
        name: &str,
        site: &'static Location<'static>,
    ) -> Result<(), String> {
        self.first.get_or_insert_with(|| name.into());
        let is_just_read = self
            .read_key
            .take()
            .is_some_and(|key| key == self.current_key);
        match self.key_users.get(&self.current_key) {
            // A loop comes back to the same `once`, with a key that may have been read before the loop.
            Some((user, used_at)) if user != name && (is_just_read || *used_at == site) => {
                Err(user.clone())
            }
            None if is_just_read => {
                self.key_users
                    .insert(self.current_key.clone(), (name.into(), site));
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

impl<D> Context<D> {
    /// A key to give to a service that drops repeated requests. It is the same for every attempt, across retries,
    /// pauses and restarts.
    ///
    /// Inside the `async` block of a [`once`](Self::once) it is that effect's own. Anywhere else it is the task's,
    /// which can serve only one effect.
    pub fn idempotency_key(&self) -> String {
        let effect = self.current.with_attempt(|attempt| {
            attempt
                .effects
                .read_key
                .insert(attempt.effects.current_key.clone())
                .clone()
        });
        self.current
            .pending()
            .idempotency_key(&effect.unwrap_or_else(|| self.current.scope()))
    }

    /// Runs `effect` unless an earlier attempt at this task has done so under `name`, and returns its stored result.
    ///
    /// It covers retries, pauses and restarts. An error is not stored, so a failed effect runs again. A
    /// crash between the effect and its record repeats it too; [`idempotency_key`](Self::idempotency_key)
    /// closes that gap.
    ///
    /// # Errors
    ///
    /// Besides the effect's own, there is a [fatal](Error::fatal) error if the task uses one name, or one idempotency
    /// key, for two effects. In a loop, put the item in the name.
    ///
    /// ```
    /// # use graph_runtime::prelude::*;
    /// # #[derive(State, Clone, Default)]
    /// # struct Payroll { payees: Vec<String>, receipts: Vec<String> }
    /// # async fn transfer(_payee: &str, _key: &str) -> Result<String> { Ok("r-1".into()) }
    /// async fn pay(payroll: &Payroll, cx: &Context) -> Result<Update![Payroll: receipts]> {
    ///     let mut receipts = Vec::new();
    ///     for payee in &payroll.payees {
    ///         let payment = async { transfer(payee, &cx.idempotency_key()).await };
    ///         receipts.push(cx.once(&format!("pay {payee}"), payment).await?);
    ///     }
    ///     Ok(Payroll::update().receipts(receipts))
    /// }
    /// ```
    #[track_caller]
    pub fn once<T>(
        &self,
        name: &str,
        effect: impl Future<Output = Result<T>>,
    ) -> impl Future<Output = Result<T>>
    where
        T: Serialize + DeserializeOwned,
    {
        let site = Location::caller();
        // Not in the future: several may be made, each after a read of the key, before any is polled.
        let key_is_free = self
            .current
            .with_attempt(|attempt| attempt.effects.hand_over_key(name, site));
        async move {
            if !self
                .current
                .with_attempt(|attempt| attempt.effects.names.insert(name.into()))
            {
                return Err(misuse(
                    name,
                    "is used twice by one task, so the second effect would get the first one's result; in a loop, \
                     put the item in the name, as in `cx.once(&format!(\"pay {payee}\"), ..)`",
                ));
            }
            let mut claim = NameClaim {
                cx: self,
                name,
                is_kept: false,
            };
            if let Err(other) = key_is_free {
                return Err(misuse(
                    name,
                    format_args!(
                        "would share an idempotency key with `once({other:?})`; read the key inside each effect, as \
                         in `cx.once(name, async {{ pay(&cx.idempotency_key()).await }})`"
                    ),
                ));
            }
            let result = self.recall_or_run(name, effect).await;
            claim.is_kept = result.is_ok();
            result
        }
    }

    async fn recall_or_run<T>(
        &self,
        name: &str,
        effect: impl Future<Output = Result<T>>,
    ) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
    {
        let current = &self.current;
        let scope = current.scope();
        let stored = current.pending().index().once_result(&scope, name);
        if let Some(stored) = stored {
            let decoded = Codec::SERDE.decode(&stored);
            return decoded
                .map_err(|error| misuse(name, format_args!("stored another type: {error}")));
        }
        current.prepare_effect().await?;
        let result = current
            .keep_alive_during(self.with_key_of(name, effect))
            .await?;
        let alive = current.keep_alive();
        let mut stored = Vec::new();
        let read_back = Codec::SERDE
            .encode(&result, &mut stored)
            .map_err(|error| misuse(name, format_args!("cannot be stored: {error}")))?;
        // A task that starts over gets the stored result, so on a thread its first attempt gets the same.
        let result = if current.thread().is_some() {
            read_back
        } else {
            result
        };
        let note = Note::Once {
            scope,
            name: name.into(),
            result: stored.into(),
        };
        let saved = match (current.pending().write(note), current.thread()) {
            (Ok(()), Some(thread)) => thread.flush_for_effect().await,
            (written, _) => written,
        };
        drop(alive);
        match saved {
            Ok(()) => Ok(result),
            Err(error) => Err(current.stop(error.into()).await),
        }
    }

    /// What [`once`](Self::once) has stored under `name` for this task, if anything.
    pub(crate) fn once_result<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
    ) -> Result<Option<T>> {
        let stored = self
            .current
            .pending()
            .index()
            .once_result(&self.current.scope(), name);
        stored
            .map(|stored| Codec::SERDE.decode(&stored).map_err(Error::fatal))
            .transpose()
    }

    /// Runs `effect` so that `idempotency_key` gives the key of `name` whenever the effect's code asks.
    async fn with_key_of<T>(&self, name: &str, effect: impl Future<Output = T>) -> T {
        let current = &self.current;
        let is_first =
            current.with_attempt(|attempt| attempt.effects.first.as_deref() == Some(name));
        let may_have_used_tasks_key = is_first && !current.pending().has_effect_keys();
        let mut key = (!may_have_used_tasks_key).then(|| current.scope().effect(name));
        let mut swap_keys = || {
            current
                .with_attempt(|attempt| std::mem::swap(&mut attempt.effects.current_key, &mut key))
        };
        let mut effect = std::pin::pin!(effect);
        let polled = std::future::poll_fn(|cx| {
            swap_keys();
            let poll = effect.as_mut().poll(cx);
            swap_keys();
            poll
        });
        polled.await
    }
}

fn misuse(name: &str, problem: impl std::fmt::Display) -> Error {
    Error::fatal(format!("`once({name:?})` {problem}"))
}

/// Holds an effect's name. One that fails or is dropped gives its name back, so that the node can try it again.
struct NameClaim<'a, D: 'static> {
    cx: &'a Context<D>,
    name: &'a str,
    is_kept: bool,
}

impl<D> Drop for NameClaim<'_, D> {
    fn drop(&mut self) {
        if !self.is_kept {
            self.cx
                .current
                .with_attempt(|attempt| attempt.effects.names.remove(self.name));
        }
    }
}
