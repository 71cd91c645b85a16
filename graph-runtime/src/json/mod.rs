//! JSON as storage needs it: written without loss, and compared by value.

mod compare;
mod exact;

pub(crate) use compare::{equal, order};
pub(crate) use exact::to_exact_text;
