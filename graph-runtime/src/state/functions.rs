//! Calls the functions that a state's attributes name. The derive cannot see their signatures, so these
//! traits explain a mismatch.

use crate::{Error, Result};

/// The mark of a function that fits. With only one impl to try, rustc would report the mismatch in its own
/// words, so each trait has a second, for the `Nothing` that no type is.
pub enum Fitting {}
pub trait Nothing {}

#[diagnostic::on_unimplemented(
    message = "this cannot be the reducer of a key of type `{T}`",
    label = "should be `fn(&mut {T}, Update)`",
    note = "a reducer changes the value in place, and returns nothing"
)]
pub trait CustomReducer<T, Taken, M>: Sized {
    fn reduce(self, _value: &mut T, _update: Taken) {}
}

#[diagnostic::do_not_recommend]
impl<T, Taken, F: FnOnce(&mut T, Taken)> CustomReducer<T, Taken, Fitting> for F {
    #[inline]
    fn reduce(self, value: &mut T, update: Taken) {
        self(value, update);
    }
}

#[diagnostic::do_not_recommend]
impl<T, Taken, F: Nothing> CustomReducer<T, Taken, ()> for F {}

#[diagnostic::on_unimplemented(
    message = "this reducer takes `{Taken}`, but the key's updates are `{Self}`",
    label = "takes `{Taken}`",
    note = "name the update's type: `#[reducer(with = .., update = {Taken})]`"
)]
pub trait CustomUpdate<Taken> {
    fn into_taken(self) -> Taken;
}

#[diagnostic::do_not_recommend]
impl<U> CustomUpdate<U> for U {
    fn into_taken(self) -> U {
        self
    }
}

#[inline]
pub fn call_custom<F, T, U, Taken>(
    (function, value, update): (F, &mut T, U),
    reduce: fn(F, &mut T, Taken),
    convert: fn(U) -> Taken,
) {
    reduce(function, value, convert(update));
}

/// The function in `validate` or `migrate`.
#[diagnostic::on_unimplemented(
    message = "this function must take `{Given}`, and must return a `Result<()>`",
    label = "should be `fn({Given}) -> Result<()>`",
    note = "an `Err` says what is wrong, and nothing is committed"
)]
pub trait Hook<Given, M>: Sized {
    fn run(self, _given: Given) -> Result<()> {
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<Given, E: Into<Error>, F: FnOnce(Given) -> Result<(), E>> Hook<Given, Fitting> for F {
    #[inline]
    fn run(self, given: Given) -> Result<()> {
        self(given).map_err(Into::into)
    }
}

#[diagnostic::do_not_recommend]
impl<Given, F: Nothing> Hook<Given, ()> for F {}
