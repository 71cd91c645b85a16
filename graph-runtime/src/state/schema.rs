//! What the derive tells the runtime about a state.

use super::key::{KeyInfo, Setter};
use super::{Migration, State};
use crate::Result;
use std::any::Any;

pub struct Schema<S: State> {
    pub name: &'static str,
    /// Indexed by setter id.
    pub setters: &'static [&'static dyn Setter<S>],
    /// Indexed by slot. Each has the id of the setter that overwrites it.
    pub keys: &'static [KeyInfo],
    pub validate: Option<fn(&S) -> Result<()>>,
    pub version: u32,
    pub migrate: Option<fn(&mut Migration) -> Result<()>>,
    /// Present if `#[serde(default = "..")]` gives the state or a key its first value.
    pub seed: Option<fn() -> S>,
    /// The keys' JSON Schemas, in a type that only the server knows. `()` in a build without it.
    pub shapes: &'static (dyn Any + Send + Sync),
}

impl<S: State> Schema<S> {
    /// The state that a run begins with.
    #[inline]
    pub(crate) fn first_state(&self) -> S {
        self.seed.map_or_else(S::default, |seed| seed())
    }

    /// The overwriting setter of each key that checkpoints hold.
    pub(crate) fn stored_keys(&self) -> impl Iterator<Item = &'static dyn Setter<S>> {
        self.keys
            .iter()
            .filter(|key| key.stored_as.is_some())
            .map(|key| self.setters[key.id])
    }

    /// The key that a stored name refers to today.
    pub(crate) fn find(&self, stored: &str) -> Option<&'static KeyInfo> {
        let keys = self.keys;
        let formerly = |key: &&KeyInfo| key.name == stored || key.aliases.contains(&stored);
        keys.iter()
            .find(|key| key.answers_to(stored))
            .or_else(|| keys.iter().find(formerly))
    }

    /// Names the first key, and its type, that lacks serde's traits.
    pub(crate) fn check_storable(&self) -> Result<(), String> {
        self.setters
            .iter()
            .try_for_each(|setter| match setter.unstorable_type() {
                Some(name) => Err(format!(
                    "key `{}` of `{}` takes `{name}`",
                    setter.info().name,
                    self.name
                )),
                None => Ok(()),
            })
    }
}

#[inline]
pub(crate) fn setter<S: State>(write: &S::Write) -> &'static dyn Setter<S> {
    S::SCHEMA.setters[S::setter_id(write)]
}
