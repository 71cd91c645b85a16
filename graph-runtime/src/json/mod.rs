//! JSON as storage and the server need it: read and written without loss, and compared by value.

mod compare;
mod exact;
mod integers;
pub(crate) mod wire;

pub(crate) use compare::{equal, order};
pub(crate) use exact::to_exact_text;
pub(crate) use integers::check_integers;
