//! A deserializer that passes everything on to another, under the wire's error type.

use super::Error;
use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};
use std::fmt;

/// Wraps a deserializer, or what it hands out for a list, a map or an enum.
pub struct WireDeserializer<D>(pub(crate) D);

/// A visitor or a seed, which wraps whatever it is handed.
struct Nested<V>(V);

macro_rules! forward_requests {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {
        $(fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Error> {
            self.0.$method($($argument,)* Nested(visitor)).map_err(Error::wrap)
        })*
    };
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for WireDeserializer<D> {
    type Error = Error;

    forward_requests! {
        deserialize_any() deserialize_ignored_any() deserialize_identifier()
        deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf()
        deserialize_option() deserialize_unit() deserialize_seq() deserialize_map()
        deserialize_unit_struct(name: &'static str)
        deserialize_newtype_struct(name: &'static str)
        deserialize_tuple(len: usize)
        deserialize_tuple_struct(name: &'static str, len: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for WireDeserializer<A> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        self.0.next_element_seed(Nested(seed)).map_err(Error::wrap)
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for WireDeserializer<A> {
    type Error = Error;

    fn next_key_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        self.0.next_key_seed(Nested(seed)).map_err(Error::wrap)
    }

    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value, Error> {
        self.0.next_value_seed(Nested(seed)).map_err(Error::wrap)
    }
}

impl<'de, A: EnumAccess<'de>> EnumAccess<'de> for WireDeserializer<A> {
    type Error = Error;
    type Variant = WireDeserializer<A::Variant>;

    fn variant_seed<T: DeserializeSeed<'de>>(
        self,
        seed: T,
    ) -> Result<(T::Value, Self::Variant), Error> {
        let (name, variant) = self.0.variant_seed(Nested(seed)).map_err(Error::wrap)?;
        Ok((name, WireDeserializer(variant)))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for WireDeserializer<A> {
    type Error = Error;

    forward_requests! {
        tuple_variant(len: usize)
        struct_variant(fields: &'static [&'static str])
    }

    fn unit_variant(self) -> Result<(), Error> {
        self.0.unit_variant().map_err(Error::wrap)
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, Error> {
        self.0
            .newtype_variant_seed(Nested(seed))
            .map_err(Error::wrap)
    }
}

impl<'de, T: DeserializeSeed<'de>> DeserializeSeed<'de> for Nested<T> {
    type Value = T::Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<T::Value, D::Error> {
        self.0
            .deserialize(WireDeserializer(from))
            .map_err(de::Error::custom)
    }
}

macro_rules! forward_scalars {
    ($($method:ident($($value:ident: $type:ty)?))*) => {
        $(fn $method<E: de::Error>(self, $($value: $type)?) -> Result<V::Value, E> {
            self.0.$method::<Error>($($value)?).map_err(E::custom)
        })*
    };
}

macro_rules! forward_compounds {
    ($($method:ident($access:ident))*) => {
        $(fn $method<A: $access<'de>>(self, access: A) -> Result<V::Value, A::Error> {
            self.0.$method(WireDeserializer(access)).map_err(de::Error::custom)
        })*
    };
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Nested<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(f)
    }

    forward_scalars! {
        visit_bool(value: bool) visit_char(value: char) visit_f32(value: f32) visit_f64(value: f64)
        visit_i8(value: i8) visit_i16(value: i16) visit_i32(value: i32)
        visit_i64(value: i64) visit_i128(value: i128)
        visit_u8(value: u8) visit_u16(value: u16) visit_u32(value: u32)
        visit_u64(value: u64) visit_u128(value: u128)
        visit_str(value: &str) visit_borrowed_str(value: &'de str) visit_string(value: String)
        visit_bytes(value: &[u8]) visit_borrowed_bytes(value: &'de [u8]) visit_byte_buf(value: Vec<u8>)
        visit_none() visit_unit()
    }

    forward_compounds! {
        visit_some(Deserializer) visit_newtype_struct(Deserializer)
        visit_seq(SeqAccess) visit_map(MapAccess) visit_enum(EnumAccess)
    }
}
