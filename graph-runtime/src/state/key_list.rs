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

#[diagnostic::do_not_recommend]
impl<W> Within<W, Here> for () {}
#[diagnostic::do_not_recommend]
impl<W: Has<All, Here>> Within<W, Here> for All {}
impl<W, P, Q, A: Within<W, P>, B: Within<W, Q>> Within<W, (P, Q)> for (A, B) {}

/// `Within`, with an error that shows both lists whole.
#[diagnostic::on_unimplemented(
    message = "this update may set `{Self}`, but it goes into one that lists only `{W}`",
    label = "may set `{Self}`",
    note = "list its keys in the outer update's type too, as in `Update![State: first, second]`",
    note = "to combine two narrower updates, start from an empty one: `State::update().and(first).and(second)`"
)]
pub trait Fits<W, Place> {}

#[diagnostic::do_not_recommend]
impl<Keys: Within<W, Place>, W, Place> Fits<W, Place> for Keys {}

/// Leads from a setter's number, which `Update!` reads from `State::KEYS`, back to types.
pub trait KeyAt<const ID: usize> {
    type Marker;
    type Value;
    type Form;
}

/// Lists by their setters' numbers. Spelt out in pairs, a few keys would make Clippy call the user's type
/// too complex.
pub mod lists {
    pub type Keys1<S, const A: usize> = <S as super::KeyAt<A>>::Marker;

    macro_rules! lists {
        ($($name:ident = $left:ident<$($a:ident),*> + $right:ident<$($b:ident),*>;)*) => {$(
            pub type $name<S, $(const $a: usize,)* $(const $b: usize,)*> = ($left<S, $($a),*>, $right<S, $($b),*>);
        )*};
    }

    lists! {
        Keys2 = Keys1<A> + Keys1<B>;
        Keys3 = Keys1<A> + Keys2<B, C>;
        Keys4 = Keys2<A, B> + Keys2<C, D>;
        Keys5 = Keys2<A, B> + Keys3<C, D, E>;
        Keys6 = Keys3<A, B, C> + Keys3<D, E, F>;
        Keys7 = Keys3<A, B, C> + Keys4<D, E, F, G>;
        Keys8 = Keys4<A, B, C, D> + Keys4<E, F, G, H>;
        Keys9 = Keys4<A, B, C, D> + Keys5<E, F, G, H, I>;
        Keys10 = Keys5<A, B, C, D, E> + Keys5<F, G, H, I, J>;
        Keys11 = Keys5<A, B, C, D, E> + Keys6<F, G, H, I, J, K>;
        Keys12 = Keys6<A, B, C, D, E, F> + Keys6<G, H, I, J, K, L>;
        Keys13 = Keys6<A, B, C, D, E, F> + Keys7<G, H, I, J, K, L, M>;
        Keys14 = Keys7<A, B, C, D, E, F, G> + Keys7<H, I, J, K, L, M, N>;
        Keys15 = Keys7<A, B, C, D, E, F, G> + Keys8<H, I, J, K, L, M, N, O>;
        Keys16 = Keys8<A, B, C, D, E, F, G, H> + Keys8<I, J, K, L, M, N, O, P>;
    }
}

/// Lets a public impl name a private type: `where Private: Same<This = T>` with `type X = T` is
/// allowed, although `type X = Private` is not.
pub trait Same {
    type This;
}

impl<T> Same for T {
    type This = T;
}
