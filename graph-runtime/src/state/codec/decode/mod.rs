//! CBOR to serde values.

mod access;
mod number;

use serde::de::{self, IntoDeserializer, Visitor};

use self::access::{Items, Keys, Variant};
use self::number::Number;
use super::depth::{Depth, Level};
use super::wire::{self, ARRAY, BYTES, Head, MAP, NULL, Reader, SOME, TAG, TEXT, UNSIGNED};
use super::{CodecError, json};

type Result<T, E = CodecError> = std::result::Result<T, E>;

/// Reads values from stored bytes. `&mut Decoder` is a [`serde::Deserializer`].
pub struct Decoder<'de> {
    reader: Reader<'de>,
    depth: Depth,
}

impl<'de> Decoder<'de> {
    /// Reads from the start of `bytes`.
    #[inline]
    pub fn new(bytes: &'de [u8]) -> Self {
        Self {
            reader: Reader { rest: bytes },
            depth: Depth::default(),
        }
    }

    /// Fails unless every byte has been read.
    #[inline]
    pub fn end(self) -> Result<(), CodecError> {
        self.reader.end()
    }

    #[inline]
    fn nested<T>(&mut self, level: Level, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth.enter(level)?;
        let value = read(self);
        self.depth.leave(level);
        value
    }

    #[inline]
    fn array<V: Visitor<'de>>(&mut self, len: u64, visitor: V) -> Result<V::Value> {
        let mut items = Items::open(self, len, Keys::Any)?;
        let value = visitor.visit_seq(&mut items);
        items.close(value)
    }

    #[inline]
    fn map<V: Visitor<'de>>(&mut self, len: u64, keys: Keys, visitor: V) -> Result<V::Value> {
        let mut entries = Items::open(self, len, keys)?;
        let value = visitor.visit_map(&mut entries);
        entries.close(value)
    }

    /// Gives the visitor the item that `head` starts, whatever it is.
    fn any<V: Visitor<'de>>(&mut self, head: Head, visitor: V) -> Result<V::Value> {
        match head.major() {
            ARRAY => self.array(head.argument, visitor),
            MAP => self.map(head.argument, Keys::Any, visitor),
            TAG if head.argument == wire::SOME_TAG => {
                self.nested(Level::Wrapper, |decoder| visitor.visit_some(decoder))
            }
            _ => self.scalar(head, visitor),
        }
    }

    /// Apart from [`Self::any`], whose stack frame is paid for at every level of a value.
    fn scalar<V: Visitor<'de>>(&mut self, head: Head, visitor: V) -> Result<V::Value> {
        match (head.major(), head.first) {
            (TEXT, _) => visitor.visit_borrowed_str(self.reader.text(head.argument)?),
            (BYTES, _) => visitor.visit_borrowed_bytes(self.reader.bytes(head.argument)?),
            (_, wire::FALSE | wire::TRUE) => visitor.visit_bool(head.first == wire::TRUE),
            (_, NULL) => visitor.visit_unit(),
            _ => match Number::read(head, &mut self.reader)? {
                Some(number) => number.visit(visitor),
                None => Err(CodecError::damaged("it holds an unknown kind of item")),
            },
        }
    }
}

/// Methods that go straight to the kind of item that their type is stored as.
macro_rules! expect {
    ($($method:ident)* => $major:ident, |$decoder:ident, $argument:ident, $visitor:ident| $read:expr) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $visitor: V) -> Result<V::Value> {
            let head = self.reader.head()?;
            let ($decoder, $argument) = (self, head.argument);
            if head.major() == $major { $read } else { $decoder.any(head, $visitor) }
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &mut Decoder<'de> {
    type Error = CodecError;

    serde::forward_to_deserialize_any!(bool i128 u128 bytes byte_buf unit unit_struct tuple tuple_struct);

    expect! {
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        => UNSIGNED, |decoder, value, visitor| visitor.visit_u64(value)
    }
    expect! {
        deserialize_char deserialize_str deserialize_string deserialize_identifier
        => TEXT, |decoder, len, visitor| visitor.visit_borrowed_str(decoder.reader.text(len)?)
    }
    expect!(deserialize_seq => ARRAY, |decoder, len, visitor| decoder.array(len, visitor));
    expect!(deserialize_map => MAP, |decoder, len, visitor| decoder.map(len, Keys::Any, visitor));

    #[inline]
    fn is_human_readable(&self) -> bool {
        true
    }

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let head = self.reader.head()?;
        self.any(head, visitor)
    }

    // Serde's own float visitors round whatever they are given.
    #[inline]
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let head = self.reader.head()?;
        match Number::read(head, &mut self.reader)? {
            Some(number) => visitor.visit_f32(number.exact_f32()?),
            None => self.any(head, visitor),
        }
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let head = self.reader.head()?;
        match Number::read(head, &mut self.reader)? {
            Some(number) => visitor.visit_f64(number.exact_f64()?),
            None => self.any(head, visitor),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.reader.eat(&[NULL]) {
            return visitor.visit_none();
        }
        self.reader.eat(&SOME);
        self.nested(Level::Wrapper, |decoder| visitor.visit_some(decoder))
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        if name == json::RAW_VALUE {
            return self.deserialize_map(visitor);
        }
        self.nested(Level::Wrapper, |decoder| {
            visitor.visit_newtype_struct(decoder)
        })
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let head = self.reader.head()?;
        match head.major() {
            MAP => self.map(head.argument, Keys::FieldNames, visitor),
            // A derived visitor would take an array's items as fields, by position.
            _ => Err(CodecError::mismatch(
                head.kind(),
                &visitor as &dyn de::Expected,
            )),
        }
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let head = self.reader.head()?;
        match (head.major(), head.argument) {
            (TEXT, len) => visitor.visit_enum(self.reader.text(len)?.into_deserializer()),
            (MAP, 1) => self.nested(Level::Container, |decoder| {
                let name = access::name(&mut decoder.reader, "the name of a variant")?;
                visitor.visit_enum(Variant { decoder, name })
            }),
            _ => Err(CodecError::mismatch(
                head.kind(),
                &visitor as &dyn de::Expected,
            )),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.reader.item()?;
        visitor.visit_unit()
    }
}
