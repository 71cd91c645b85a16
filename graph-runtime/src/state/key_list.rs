//! The type-level list of keys in an update's type.
//!
//! A list is `()`, `All`, one key's marker, or a pair of lists. `Update!` balances the pairs, so that
//! long lists stay within rustc's recursion limit.

use super::key_set::WriteSet;
use std::marker::PhantomData;

/// Every key, with each `replace_*`.
pub enum All {}

pub trait KeyList {
    const WRITES: WriteSet;
}

impl KeyList for () {
    const WRITES: WriteSet = WriteSet::NONE;
}

impl KeyList for All {
    const WRITES: WriteSet = WriteSet::ALL;
}

impl<A: KeyList, B: KeyList> KeyList for (A, B) {
    const WRITES: WriteSet = A::WRITES.union(&B::WRITES);
}

/// The list holds the key `K`. `Place` is inferred, and only keeps the impls apart.
pub trait Has<K, Place> {}

pub enum Here {}
pub enum Anywhere {}
pub struct Left<Place>(PhantomData<Place>);
pub struct Right<Place>(PhantomData<Place>);

impl<K> Has<K, Here> for K {}
impl<K> Has<K, Anywhere> for All {}
impl<K, Place, A: Has<K, Place>, B> Has<K, Left<Place>> for (A, B) {}
impl<K, Place, A, B: Has<K, Place>> Has<K, Right<Place>> for (A, B) {}

/// Each key of this list is in `W`. The derive implements it for single keys.
#[diagnostic::on_unimplemented(
    message = "this update may set every key, but it goes into one that lists only some",
    label = "may set every key",
    note = "list the keys in its type, as in `Update![State: first, second]`"
)]
pub trait Within<W, Place> {}

impl<W> Within<W, Here> for () {}
#[diagnostic::do_not_recommend]
impl<W: Has<All, Here>> Within<W, Here> for All {}
impl<W, P, Q, A: Within<W, P>, B: Within<W, Q>> Within<W, (P, Q)> for (A, B) {}

/// Leads from a setter's number, which `Update!` reads from `State::KEYS`, back to types.
pub trait KeyAt<const ID: usize> {
    type Marker;
    type Value;
}

/// Lets a public impl name a private type: `where Private: Same<This = T>` with `type X = T` is
/// allowed, although `type X = Private` is not.
pub trait Same {
    type This;
}

impl<T> Same for T {
    type This = T;
}
