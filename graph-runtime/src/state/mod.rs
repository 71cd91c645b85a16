//! Keys, updates and reducers.

#[doc(hidden)]
pub mod codec;
