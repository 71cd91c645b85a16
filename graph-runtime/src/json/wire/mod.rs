//! JSON as a server's clients send and get it, in which a type may have another form than its stored one.
//!
//! Such a type, a message for one, may lie anywhere inside a user's type, and serde has no way to pass a choice of
//! form down to it. Nor does a marker's name get there: under `flatten`, `tag` and `untagged`, serde puts a
//! serializer or a buffer of its own in between. Those do keep the error type. So the adapters here wrap serde_json
//! only to give it an [`Error`] of their own, and a type asks for its form by looking at that.

mod de;
mod ser;

pub use de::WireDeserializer;
pub use ser::WireSerializer;

use serde::de::{Expected, Unexpected};
use serde::{Serialize, Serializer};
use std::cell::Cell;
use std::fmt::Display;

/// What a value is written to.
pub type Sink<'a, 'b> = WireSerializer<'a, &'a mut serde_json::Serializer<&'b mut Vec<u8>>>;

/// The error type of the wire's serializers and deserializers, and of no others.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(pub(crate) serde_json::Error);

impl Error {
    /// Takes in the error of a wrapped serializer or deserializer, of whose type serde tells nothing.
    fn wrap(error: impl Display) -> Self {
        Self(serde::de::Error::custom(error))
    }
}

impl serde::ser::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::wrap(message)
    }
}

/// serde_json's wording says `null` where serde's says `unit value`.
impl serde::de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::wrap(message)
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self(serde::de::Error::invalid_type(found, expected))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self(serde::de::Error::invalid_value(found, expected))
    }
}

/// A field's value that only an operator may send. It is written as it is, and [`Written`] reports it.
pub(crate) struct Privileged<T>(pub T);

const PRIVILEGED: &str = "$graph_runtime::Privileged";

impl<T: Serialize> Serialize for Privileged<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(PRIVILEGED, &self.0)
    }
}

/// What was met while a value was written.
pub struct Written {
    /// Whether it holds a [`Privileged`] value, at any depth.
    pub(crate) is_privileged: bool,
}

/// Appends the value's wire form to `out`.
pub(crate) fn write(out: &mut Vec<u8>, value: &impl Serialize) -> serde_json::Result<()> {
    write_with(out, |sink| value.serialize(sink)).map(drop)
}

/// As [`write`], for a value whose type is erased.
pub(crate) fn write_with(
    out: &mut Vec<u8>,
    serialize: impl FnOnce(Sink<'_, '_>) -> Result<(), Error>,
) -> serde_json::Result<Written> {
    let is_privileged = Cell::new(false);
    let mut json = serde_json::Serializer::new(out);
    serialize(WireSerializer::new(&mut json, &is_privileged)).map_err(|error| error.0)?;
    Ok(Written {
        is_privileged: is_privileged.get(),
    })
}
