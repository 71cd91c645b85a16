//! Serializes a key of a graph's output as its serde attributes say.

use super::State;
use super::key::Key;
use serde::ser::{Serialize, SerializeStruct, Serializer};
use std::marker::PhantomData;

/// A way to serialize a `T`. The derive declares one for each key with `#[serde(with)]`.
pub trait Form<T> {
    fn serialize<S: Serializer>(value: &T, out: S) -> Result<S::Ok, S::Error>;
}

pub enum OwnForm {}

impl<T: Serialize> Form<T> for OwnForm {
    fn serialize<S: Serializer>(value: &T, out: S) -> Result<S::Ok, S::Error> {
        value.serialize(out)
    }
}

struct InForm<'a, F, T>(&'a T, PhantomData<F>);

impl<F: Form<T>, T> Serialize for InForm<'_, F, T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        F::serialize(self.0, out)
    }
}

impl<S: State, T, U, K> Key<S, T, U, K> {
    #[doc(hidden)]
    pub fn is_sent(&self, value: &T) -> bool {
        self.info.stored_as.is_some() && !(self.field.is_left_out)(value)
    }

    #[doc(hidden)]
    pub fn serialize<F: Form<T>, Out: SerializeStruct>(
        &self,
        value: &T,
        out: &mut Out,
    ) -> Result<(), Out::Error> {
        match self.is_sent(value) {
            true => out.serialize_field(self.info.sent_as, &InForm::<F, T>(value, PhantomData)),
            false => out.skip_field(self.info.sent_as),
        }
    }
}
