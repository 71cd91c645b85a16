//! How a write combines with a key's value.

use super::abandoned::Abandoned;
use super::effects::Effects;
use super::key::Undo;
use super::memo::Memo;
use crate::Result;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};

/// A built-in way to fold an update `U` into a value `T`.
pub trait Reducer<T: Clone + Send + 'static, U> {
    /// Whether every update comes back from storage as it was, so that a thread need not read it back.
    const IS_LOSSLESS: bool = false;

    /// For a reducer whose updates would mean something else if a cache gave them again as they are.
    const REUSE: Option<Reuse<T, U>> = None;

    /// Changes `value`, and tells `effects` what changed so that a checkpoint stores only that.
    fn reduce(value: &mut T, update: U, effects: &mut Effects<'_, T>) -> Result<()>;

    /// Prepares to take `update` back, which a router's view in a parallel step needs.
    fn undo(value: &T, _update: &U, _memo: Memo<'_>) -> Undo<T> {
        restore_copy(value)
    }

    /// The update that makes `value` fit for new input after a step was abandoned midway.
    fn settle(_value: &T, _step: &Abandoned) -> Option<U> {
        None
    }
}

pub(crate) fn restore_copy<T: Clone + Send + 'static>(value: &T) -> Undo<T> {
    let before = value.clone();
    Box::new(move |value, memo| {
        memo.forget();
        *value = before;
    })
}

/// Prepares to reuse the updates that one task made to a value.
pub type Reuse<T, U> = fn(&T, Vec<&U>) -> Reissue<T, U>;

/// Gives one update in place of each cached one, to suit a later value. `None` if the task must run again.
pub type Reissue<T, U> = Box<dyn Fn(&T) -> Option<Vec<U>> + Send + Sync>;

/// A reducer as plain data, so that a key's type need not name it.
pub struct Rule<T, U> {
    reduce: Reduce<T, U>,
    pub(super) undo: fn(&T, &U, Memo<'_>) -> Undo<T>,

    pub(super) reuse: Option<Reuse<T, U>>,
    pub(super) settle: fn(&T, &Abandoned) -> Option<U>,
    pub(super) is_lossless: bool,
}

enum Reduce<T, U> {
    BuiltIn(fn(&mut T, U, &mut Effects<'_, T>) -> Result<()>),
    Custom(fn(&mut T, U)),
}

impl<T, U> Copy for Reduce<T, U> {}
impl<T, U> Clone for Reduce<T, U> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, U> Copy for Rule<T, U> {}
impl<T, U> Clone for Rule<T, U> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Clone + Send + 'static, U> Rule<T, U> {
    pub const fn of<R: Reducer<T, U>>() -> Self {
        Self {
            reduce: Reduce::BuiltIn(R::reduce),
            undo: R::undo,

            reuse: R::REUSE,
            settle: R::settle,
            is_lossless: R::IS_LOSSLESS,
        }
    }

    pub const fn custom(reduce: fn(&mut T, U)) -> Self {
        Self {
            reduce: Reduce::Custom(reduce),
            undo: |value, _, _| restore_copy(value),

            reuse: None,
            settle: |_, _| None,
            is_lossless: false,
        }
    }

    #[inline(always)]
    pub(super) fn reduce(
        &self,
        value: &mut T,
        update: U,
        effects: &mut Effects<'_, T>,
    ) -> Result<()> {
        match self.reduce {
            Reduce::BuiltIn(reduce) => reduce(value, update, effects),
            Reduce::Custom(reduce) => {
                effects.rewritten();
                crate::error::catching(|| reduce(value, update))
            }
        }
    }
}

/// The rule of a key with no reducer, and of `replace_*`.
pub struct Overwrite;

impl<T: Clone + Send + 'static> Reducer<T, T> for Overwrite {
    #[inline]
    fn reduce(value: &mut T, update: T, effects: &mut Effects<'_, T>) -> Result<()> {
        effects.overwritten();
        *value = update;
        Ok(())
    }
}

pub struct Append;

#[diagnostic::on_unimplemented(
    message = "`append` cannot add to a `{Self}`",
    label = "needs a `Vec`, `VecDeque` or `String`",
    note = "use `merge` for maps and sets, `sum` for numbers, or `with = your_function`"
)]
pub trait Appendable: Clone + Send + 'static {
    const RULE: Rule<Self, Self> = Rule::of::<Append>();

    fn length(&self) -> usize;
    fn push_all(&mut self, more: Self);
    fn cut_to(&mut self, length: usize);
}

macro_rules! appendable {
    ($([$($generics:tt)*] $list:ty, $push_all:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Appendable for $list {
            fn length(&self) -> usize {
                self.len()
            }
            #[inline]
            fn push_all(&mut self, more: Self) {
                $push_all(self, more);
            }
            fn cut_to(&mut self, length: usize) {
                self.truncate(length);
            }        }
    )*};
}

/// Most updates add one item, and moving it is quicker than a copy of unknown length.
#[inline]
fn push_all<T>(list: &mut Vec<T>, mut more: Vec<T>) {
    if more.len() == 1 {
        list.extend(more.pop())
    } else {
        list.append(&mut more)
    }
}

appendable! {
    [T: Clone + Send + 'static] Vec<T>, push_all;
    [T: Clone + Send + 'static] VecDeque<T>, Extend::extend;
    [] String, |text: &mut Self, more: Self| text.push_str(&more);
}

impl<T: Appendable> Reducer<T, T> for Append {
    #[inline]
    fn reduce(value: &mut T, more: T, effects: &mut Effects<'_, T>) -> Result<()> {
        effects.appended_update(&more);
        value.push_all(more);
        Ok(())
    }

    fn undo(value: &T, _: &T, _: Memo<'_>) -> Undo<T> {
        let length = value.length();
        Box::new(move |value, _| value.cut_to(length))
    }
}

pub struct Sum;

#[derive(Debug, thiserror::Error)]
#[error("overflow")]
pub(super) struct Overflow;

#[diagnostic::on_unimplemented(
    message = "`sum` cannot add up a `{Self}`",
    label = "needs an integer, a float or a `Duration`",
    note = "use `append` for lists and text, `merge` for maps and sets, or `with = your_function`"
)]
pub trait Summable: Copy + Send + 'static {
    const RULE: Rule<Self, Self> = Rule::of::<Sum>();

    fn plus(self, other: Self) -> Option<Self>;
}

macro_rules! summable {
    ($plus:expr; $($number:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Summable for $number {
            #[inline]
            fn plus(self, other: Self) -> Option<Self> {
                $plus(self, other)
            }
        }
    )*};
}

summable!(Self::checked_add; i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, std::time::Duration);
summable!(
    |a: Self, b: Self| Some(a + b).filter(|sum| sum.is_finite() || !a.is_finite() || !b.is_finite());
    f32, f64
);

impl<T: Summable> Reducer<T, T> for Sum {
    #[inline]
    fn reduce(value: &mut T, addend: T, effects: &mut Effects<'_, T>) -> Result<()> {
        *value = value.plus(addend).ok_or(Overflow)?;
        effects.rewritten();
        Ok(())
    }
}

pub struct Merge;

#[diagnostic::on_unimplemented(
    message = "`merge` cannot merge into a `{Self}`",
    label = "needs a `HashMap`, `BTreeMap`, `HashSet`, `BTreeSet` or `serde_json::Map`",
    note = "use `append` for lists and text, `sum` for numbers, or `with = your_function`"
)]
pub trait Mergeable:
    Clone + Send + 'static + IntoIterator + Extend<<Self as IntoIterator>::Item>
{
    const RULE: Rule<Self, Self> = Rule::of::<Merge>();

    /// Leaves out of `more` what would change nothing, so that a stored set holds each item once.
    fn keep_new(&self, _more: &mut Self) {}
    fn undo_merge(&self, more: &Self) -> Undo<Self>;
}

macro_rules! mergeable_maps {
    ($([$($generics:tt)*] $map:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Mergeable for $map where Self: Clone + Send + 'static {
            fn undo_merge(&self, more: &Self) -> Undo<Self> {
                let before: Vec<_> = more.keys().map(|key| (key.clone(), self.get(key).cloned())).collect();
                Box::new(move |map, _| {
                    for (key, value) in before {
                        match value {
                            Some(value) => drop(map.insert(key, value)),
                            None => drop(map.remove(&key)),
                        }
                    }
                })
            }
        }
    )*};
}

mergeable_maps! {
    [K: Hash + Eq + Clone + Send, V: Clone + Send, H: BuildHasher] HashMap<K, V, H>;
    [K: Ord + Clone + Send, V: Clone + Send] BTreeMap<K, V>;
    [] serde_json::Map<String, serde_json::Value>;
}

macro_rules! mergeable_sets {
    ($([$($generics:tt)*] $set:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Mergeable for $set where Self: Clone + Send + 'static {
            fn keep_new(&self, more: &mut Self) {
                more.retain(|item| !self.contains(item));
            }

            fn undo_merge(&self, more: &Self) -> Undo<Self> {
                let added: Vec<_> = more.difference(self).cloned().collect();
                Box::new(move |set, _| added.iter().for_each(|item| drop(set.take(item))))
            }
        }
    )*};
}

mergeable_sets! {
    [T: Hash + Eq + Clone + Send, H: BuildHasher] HashSet<T, H>;
    [T: Ord + Clone + Send] BTreeSet<T>;
}

impl<T: Mergeable> Reducer<T, T> for Merge {
    fn reduce(value: &mut T, mut more: T, effects: &mut Effects<'_, T>) -> Result<()> {
        value.keep_new(&mut more);
        effects.merged(&more);
        value.extend(more);
        Ok(())
    }

    fn undo(value: &T, more: &T, _: Memo<'_>) -> Undo<T> {
        value.undo_merge(more)
    }
}
