//! A serializer that passes everything on to another, under the wire's error type.

use super::{Error, PRIVILEGED};
use serde::ser::{self, Serialize, Serializer};
use std::cell::Cell;
use std::fmt::Display;

/// Wraps a serializer, or what it opens for a list or a map.
pub struct WireSerializer<'a, S> {
    inner: S,
    is_privileged: &'a Cell<bool>,
}

impl<'a, S> WireSerializer<'a, S> {
    pub(super) fn new(inner: S, is_privileged: &'a Cell<bool>) -> Self {
        Self {
            inner,
            is_privileged,
        }
    }

    fn nested<'v, T: ?Sized>(&self, value: &'v T) -> Nested<'a, 'v, T> {
        Nested {
            value,
            is_privileged: self.is_privileged,
        }
    }
}

/// An inner value, which wraps the serializer that it is handed.
struct Nested<'a, 'v, T: ?Sized> {
    value: &'v T,
    is_privileged: &'a Cell<bool>,
}

impl<T: Serialize + ?Sized> Serialize for Nested<'_, '_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value
            .serialize(WireSerializer::new(serializer, self.is_privileged))
            .map_err(ser::Error::custom)
    }
}

macro_rules! forward_scalars {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {
        $(fn $method(self, $($argument: $type),*) -> Result<S::Ok, Error> {
            self.inner.$method($($argument),*).map_err(Error::wrap)
        })*
    };
}

macro_rules! forward_compounds {
    ($($compound:ident = $method:ident($($argument:ident: $type:ty),*))*) => {
        $(type $compound = WireSerializer<'a, S::$compound>;

        fn $method(self, $($argument: $type),*) -> Result<Self::$compound, Error> {
            let compound = self.inner.$method($($argument),*).map_err(Error::wrap)?;
            Ok(WireSerializer::new(compound, self.is_privileged))
        })*
    };
}

impl<'a, S: Serializer> Serializer for WireSerializer<'a, S> {
    type Ok = S::Ok;
    type Error = Error;

    forward_scalars! {
        serialize_bool(value: bool) serialize_char(value: char)
        serialize_str(value: &str) serialize_bytes(value: &[u8])
        serialize_i8(value: i8) serialize_i16(value: i16) serialize_i32(value: i32)
        serialize_i64(value: i64) serialize_i128(value: i128)
        serialize_u8(value: u8) serialize_u16(value: u16) serialize_u32(value: u32)
        serialize_u64(value: u64) serialize_u128(value: u128)
        serialize_f32(value: f32) serialize_f64(value: f64)
        serialize_none() serialize_unit() serialize_unit_struct(name: &'static str)
        serialize_unit_variant(name: &'static str, index: u32, variant: &'static str)
    }

    forward_compounds! {
        SerializeSeq = serialize_seq(len: Option<usize>)
        SerializeTuple = serialize_tuple(len: usize)
        SerializeTupleStruct = serialize_tuple_struct(name: &'static str, len: usize)
        SerializeMap = serialize_map(len: Option<usize>)
        SerializeStruct = serialize_struct(name: &'static str, len: usize)
        SerializeTupleVariant =
            serialize_tuple_variant(name: &'static str, index: u32, variant: &'static str, len: usize)
        SerializeStructVariant =
            serialize_struct_variant(name: &'static str, index: u32, variant: &'static str, len: usize)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<S::Ok, Error> {
        let value = self.nested(value);
        self.inner.serialize_some(&value).map_err(Error::wrap)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Result<S::Ok, Error> {
        if name == PRIVILEGED {
            self.is_privileged.set(true);
        }
        let value = self.nested(value);
        self.inner
            .serialize_newtype_struct(name, &value)
            .map_err(Error::wrap)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<S::Ok, Error> {
        let value = self.nested(value);
        self.inner
            .serialize_newtype_variant(name, index, variant, &value)
            .map_err(Error::wrap)
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Result<S::Ok, Error> {
        self.inner.collect_str(value).map_err(Error::wrap)
    }
}

macro_rules! forward_members {
    ($($compound:ident { $($method:ident($($name:ident)?))* })*) => {
        $(impl<S: ser::$compound> ser::$compound for WireSerializer<'_, S> {
            type Ok = S::Ok;
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result<(), Error> {
                let value = self.nested(value);
                self.inner.$method($($name,)? &value).map_err(Error::wrap)
            })*

            fn end(self) -> Result<S::Ok, Error> {
                self.inner.end().map_err(Error::wrap)
            }
        })*
    };
}

forward_members! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(name) }
    SerializeStructVariant { serialize_field(name) }
}
