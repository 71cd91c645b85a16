//! Updates: the writes that a node, an input or an edit asks for.

use super::key::Key;
use super::key_list::Fits;
use super::key_set::WriteSet;
use super::{State, schema};
use smallvec::SmallVec;
use std::fmt;

/// Writes in the order they were made.
pub struct Writes<S: State>(pub(crate) SmallVec<[S::Write; 1]>);

impl<S: State> Writes<S> {
    #[inline]
    pub fn push(&mut self, write: S::Write) {
        self.0.push(write);
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    #[inline(never)]
    pub(crate) fn append_copy(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn write_set(&self) -> WriteSet {
        self.keys().fold(WriteSet::NONE, |set, key| {
            set.with(key.slot, key.overwrites())
        })
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &'static super::key::KeyInfo> {
        self.0.iter().map(|write| schema::setter::<S>(write).info())
    }
}

impl<S: State> Default for Writes<S> {
    #[inline]
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<S: State> Clone for Writes<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S: State> fmt::Debug for Writes<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Update");
        for write in self.0.iter() {
            let setter = schema::setter::<S>(write);
            fields.field(
                setter.info().setter,
                &fmt::from_fn(|f| setter.debug(write, f)),
            );
        }
        fields.finish()
    }
}

/// Two updates of one step, by their positions, that cannot both be applied.
pub(crate) struct Clash {
    pub key: &'static str,
    pub first: usize,
    pub second: usize,
}

/// The run-time twin of the race check, for writers that no macro can see.
pub(crate) fn find_clash<'a, S: State>(
    updates: impl Iterator<Item = &'a Writes<S>> + Clone,
) -> Option<Clash> {
    let overwrites = |update: &Writes<S>| update.keys().any(|key| key.overwrites());
    updates.clone().position(overwrites)?;
    let mut earlier = WriteSet::NONE;
    for (second, update) in updates.clone().enumerate() {
        if let Some(key) = update
            .keys()
            .find(|key| earlier.races_with(key.slot, key.overwrites()))
        {
            let clashes = |other: &Writes<S>| {
                other
                    .keys()
                    .any(|other| other.slot == key.slot && (other.overwrites() || key.overwrites()))
            };
            return Some(Clash {
                key: key.name,
                first: updates.clone().position(clashes)?,
                second,
            });
        }
        update
            .keys()
            .for_each(|key| earlier.insert(key.slot, key.overwrites()));
    }
    None
}

/// What every update can do besides setting keys.
///
/// ```
/// use graph_runtime::prelude::*;
///
/// #[derive(State, Clone, Default)]
/// struct Job {
///     #[reducer(sum)]
///     cost: u32,
///     status: String,
/// }
///
/// fn charge() -> Update![Job: cost] {
///     Job::update().cost(3)
/// }
///
/// let update: Update![Job: cost, status] = Job::update().status("done").and(charge());
/// assert_eq!(update.get(Job::KEYS.cost), Some(&3));
/// assert_eq!(update.keys().collect::<Vec<_>>(), ["status", "cost"]);
/// ```
pub trait StateUpdate: Sized + Clone + fmt::Debug + Send + Sync {
    /// The state that this updates.
    type State: State;

    #[doc(hidden)]
    type Keys;
    #[doc(hidden)]
    fn from_writes(writes: Writes<Self::State>) -> Self;
    #[doc(hidden)]
    fn into_writes(self) -> Writes<Self::State>;
    #[doc(hidden)]
    fn writes(&self) -> &Writes<Self::State>;

    /// Adds the writes of an update over the same keys or fewer, after this one's.
    #[must_use]
    fn and<Other, Place>(self, other: Other) -> Self
    where
        Other: StateUpdate<State = Self::State>,
        Other::Keys: Fits<Self::Keys, Place>,
    {
        let mut writes = self.into_writes();
        writes.append(other.into_writes());
        Self::from_writes(writes)
    }

    /// The last value given to a setter. For a reducer key this is the addition, not the result.
    fn get<T, U, K>(&self, key: Key<Self::State, T, U, K>) -> Option<&U> {
        self.writes().0.iter().rev().find_map(key.peek)
    }

    /// Every value given to a setter, in order.
    fn get_all<'a, T, U: 'a, K>(
        &'a self,
        key: Key<Self::State, T, U, K>,
    ) -> impl Iterator<Item = &'a U> {
        self.writes().0.iter().filter_map(key.peek)
    }

    /// The name of the setter behind each write, in order.
    fn keys(&self) -> impl Iterator<Item = &'static str> {
        self.writes().keys().map(|key| key.setter)
    }

    /// Whether nothing is set.
    fn is_empty(&self) -> bool {
        self.writes().is_empty()
    }
}

/// Says the same as `StateUpdate<State = S>`, in the form that can carry our own error message.
pub trait Updates<S>: StateUpdate<State = S> {}

/// What the setter of a collection with a reducer takes: any iterator, or collection, of items.
#[diagnostic::on_unimplemented(
    message = "this key's reducer cannot take `{Self}`",
    label = "not a list of the key's items",
    note = "put a single item in brackets, as in `[item]`, and clone items that are borrowed"
)]
pub trait Items<T>: IntoIterator<Item = T> {}

#[diagnostic::do_not_recommend]
impl<T, I: IntoIterator<Item = T>> Items<T> for I {}
