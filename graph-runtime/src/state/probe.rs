//! Finds out whether a type has serde's traits or `Debug`, without demanding them.
//!
//! Generated code calls `(&Probe::<T>::NEW).codec()` with a concrete `T`. Method lookup picks the impl
//! on `Probe<T>` if its bounds hold, and otherwise the one a reference further away.

use super::codec::{self, CodecError, Decoder, Encoder};
use super::json::JsonCodec;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt;
use std::marker::PhantomData;

/// How values of one type are stored.
pub struct Codec<T> {
    pub write: fn(&T, &mut Encoder<'_>) -> Result<(), CodecError>,
    pub read: fn(&mut Decoder<'_>) -> Result<T, CodecError>,
    pub json: JsonCodec<T>,
}

impl<T: Serialize + DeserializeOwned> Codec<T> {
    pub(crate) const SERDE: Self = Self {
        write: |value, out| value.serialize(out),
        read: |from| T::deserialize(from),
        json: JsonCodec::SERDE,
    };
}

impl<T> Codec<T> {
    /// Appends the value to `out`, and returns what that reads back as. A value which cannot be loaded
    /// thus fails now, while nothing depends on it.
    pub(crate) fn encode(&self, value: &T, out: &mut Vec<u8>) -> Result<T, CodecError> {
        let start = out.len();
        (self.write)(value, &mut Encoder::new(out))?;
        let unreadable =
            |error| serde::ser::Error::custom(format_args!("it would not read back: {error}"));
        self.decode(&out[start..]).map_err(unreadable)
    }

    pub(crate) fn to_bytes(&self, value: &T) -> Result<Vec<u8>, CodecError> {
        let mut bytes = Vec::new();
        self.encode(value, &mut bytes).map(|_| bytes)
    }

    pub(crate) fn decode(&self, bytes: &[u8]) -> Result<T, CodecError> {
        let mut decoder = codec::Decoder::new(bytes);
        let value = (self.read)(&mut decoder)?;
        decoder.end().map(|()| value)
    }
}

/// A codec, if the type has one. It is a function because the lookup cannot run in a constant.
pub type MaybeCodec<T> = fn() -> Option<Codec<T>>;

pub(crate) fn required<T>(codec: MaybeCodec<T>) -> Result<Codec<T>, CodecError> {
    let name = std::any::type_name::<T>();
    codec().ok_or_else(|| {
        serde::ser::Error::custom(format_args!("`{name}` lacks `Serialize` or `Deserialize`"))
    })
}

/// `None` for a value that cannot be stored, which is reported where it would be.
pub(super) fn read_back<T>(codec: MaybeCodec<T>, value: &T, bytes: &mut Vec<u8>) -> Option<T> {
    codec()?.encode(value, bytes).ok()
}

pub struct Probe<T>(PhantomData<fn() -> T>);

impl<T> Probe<T> {
    pub const NEW: Self = Self(PhantomData);
}

// Method lookup ignores lifetimes, and would take `&str` for a type that can be read back.
impl<'a, T: ?Sized> Probe<&'a T> {
    pub fn codec(&self) -> Option<Codec<&'a T>> {
        None
    }
}

pub trait WithSerde<T> {
    fn codec(&self) -> Option<Codec<T>>;
}

impl<T: Serialize + DeserializeOwned> WithSerde<T> for Probe<T> {
    fn codec(&self) -> Option<Codec<T>> {
        Some(Codec::SERDE)
    }
}

pub trait WithoutSerde<T> {
    fn codec(&self) -> Option<Codec<T>> {
        None
    }
}

impl<T> WithoutSerde<T> for &Probe<T> {}

pub trait WithDebug<T> {
    fn debug(&self, value: &T, f: &mut fmt::Formatter<'_>) -> fmt::Result;
}

impl<T: fmt::Debug> WithDebug<T> for Probe<T> {
    fn debug(&self, value: &T, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        value.fmt(f)
    }
}

pub trait WithoutDebug<T> {
    fn debug(&self, _: &T, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl<T> WithoutDebug<T> for &Probe<T> {}
