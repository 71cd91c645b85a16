//! Serde values to CBOR.

use serde::ser::{self, Serialize};

use super::depth::{Depth, Level};
use super::hashed::Entries;
use super::wire::{self, ARRAY, BYTES, MAP, NEGATIVE, NULL, SOME, TAG, TEXT, UNSIGNED, write_head};
use super::{CodecError, json};

type Result<T = (), E = CodecError> = std::result::Result<T, E>;

/// Appends values to a buffer. `&mut Encoder` is a [`serde::Serializer`].
pub struct Encoder<'a> {
    out: &'a mut Vec<u8>,
    depth: Depth,
}

impl<'a> Encoder<'a> {
    /// Writes after whatever `out` already holds.
    #[inline]
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self {
            out,
            depth: Depth::default(),
        }
    }

    #[inline]
    fn string(&mut self, major: u8, bytes: &[u8]) {
        write_head(self.out, major, bytes.len() as u64);
        self.out.extend_from_slice(bytes);
    }

    /// Writes an integer in CBOR's terms, in which the magnitude of a negative `n` is `-1 - n`.
    fn wide_integer(&mut self, major: u8, big_tag: u64, magnitude: u128) {
        match u64::try_from(magnitude) {
            Ok(small) => write_head(self.out, major, small),
            Err(_) => {
                write_head(self.out, TAG, big_tag);
                self.string(
                    BYTES,
                    &magnitude.to_be_bytes()[magnitude.leading_zeros() as usize / 8..],
                );
            }
        }
    }

    #[inline]
    fn nested<T: Serialize + ?Sized>(&mut self, level: Level, value: &T) -> Result {
        self.depth.enter(level)?;
        let written = value.serialize(&mut *self);
        self.depth.leave(level);
        written
    }

    /// Starts `{variant: ..}`.
    #[inline]
    fn variant(&mut self, variant: &str) {
        write_head(self.out, MAP, 1);
        self.string(TEXT, variant.as_bytes());
    }

    #[inline]
    fn open(&mut self, major: u8, stated: usize, role: Role) -> Result<Container<'_, 'a>> {
        self.depth.enter(Level::Container)?;
        if role == Role::Variant {
            self.depth.enter(Level::Container)?;
        }
        let start = self.out.len();
        write_head(self.out, major, stated as u64);
        let body = self.out.len();
        Ok(Container {
            encoder: self,
            major,
            role,
            start,
            body,
            stated,
            written: 0,
        })
    }
}

/// Methods that hand a narrow integer to the method for its widest kind.
macro_rules! widen {
    ($wide:ident: $($method:ident($narrow:ty)),*) => {$(
        #[inline]
        fn $method(self, value: $narrow) -> Result {
            self.$wide(value.into())
        }
    )*};
}

impl<'e, 'a> ser::Serializer for &'e mut Encoder<'a> {
    type Ok = ();
    type Error = CodecError;
    type SerializeSeq = Container<'e, 'a>;
    type SerializeTuple = Container<'e, 'a>;
    type SerializeTupleStruct = Container<'e, 'a>;
    type SerializeTupleVariant = Container<'e, 'a>;
    type SerializeMap = Container<'e, 'a>;
    type SerializeStruct = Container<'e, 'a>;
    type SerializeStructVariant = Container<'e, 'a>;

    widen!(serialize_u64: serialize_u8(u8), serialize_u16(u16), serialize_u32(u32));
    widen!(serialize_i64: serialize_i8(i8), serialize_i16(i16), serialize_i32(i32));

    /// Serde reads tagged and flattened values from a buffer that always says `true`.
    #[inline]
    fn is_human_readable(&self) -> bool {
        true
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Result {
        self.out.push(if value { wire::TRUE } else { wire::FALSE });
        Ok(())
    }

    #[inline]
    fn serialize_u64(self, value: u64) -> Result {
        write_head(self.out, UNSIGNED, value);
        Ok(())
    }

    #[inline]
    fn serialize_i64(self, value: i64) -> Result {
        let (major, magnitude) = if value < 0 {
            (NEGATIVE, !value)
        } else {
            (UNSIGNED, value)
        };
        write_head(self.out, major, magnitude as u64);
        Ok(())
    }

    fn serialize_u128(self, value: u128) -> Result {
        self.wide_integer(UNSIGNED, wire::BIG_UNSIGNED_TAG, value);
        Ok(())
    }

    fn serialize_i128(self, value: i128) -> Result {
        if value >= 0 {
            return self.serialize_u128(value as u128);
        }
        self.wide_integer(NEGATIVE, wire::BIG_NEGATIVE_TAG, !value as u128);
        Ok(())
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Result {
        self.out.push(wire::F32);
        self.out.extend_from_slice(&value.to_be_bytes());
        Ok(())
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Result {
        self.out.push(wire::F64);
        self.out.extend_from_slice(&value.to_be_bytes());
        Ok(())
    }

    #[inline]
    fn serialize_char(self, value: char) -> Result {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Result {
        self.string(TEXT, value.as_bytes());
        Ok(())
    }

    #[inline]
    fn serialize_bytes(self, value: &[u8]) -> Result {
        self.string(BYTES, value);
        Ok(())
    }

    #[inline]
    fn serialize_none(self) -> Result {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        let start = self.out.len();
        self.nested(Level::Wrapper, value)?;
        let content = &self.out[start..];
        if content == [NULL] || content.starts_with(&SOME) {
            // The content is only markers and a null, so one more marker can go just before the null.
            self.out.pop();
            self.out.extend_from_slice(&SOME);
            self.out.push(NULL);
        }
        Ok(())
    }

    #[inline]
    fn serialize_unit(self) -> Result {
        self.out.push(NULL);
        Ok(())
    }

    #[inline]
    fn serialize_unit_struct(self, _: &'static str) -> Result {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result {
        self.serialize_str(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Result {
        self.nested(Level::Wrapper, value)
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result {
        self.variant(variant);
        self.nested(Level::Container, value)
    }

    #[inline]
    fn serialize_seq(self, len: Option<usize>) -> Result<Container<'e, 'a>> {
        self.open(ARRAY, len.unwrap_or(0), Role::Plain)
    }

    #[inline]
    fn serialize_tuple(self, len: usize) -> Result<Container<'e, 'a>> {
        self.open(ARRAY, len, Role::Plain)
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &'static str, len: usize) -> Result<Container<'e, 'a>> {
        self.open(ARRAY, len, Role::Plain)
    }

    #[inline]
    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        len: usize,
    ) -> Result<Container<'e, 'a>> {
        self.variant(variant);
        self.open(ARRAY, len, Role::Variant)
    }

    #[inline]
    fn serialize_map(self, len: Option<usize>) -> Result<Container<'e, 'a>> {
        self.open(MAP, len.unwrap_or(0), Role::Plain)
    }

    #[inline]
    fn serialize_struct(self, name: &'static str, len: usize) -> Result<Container<'e, 'a>> {
        self.open(
            MAP,
            len,
            if name == json::NUMBER {
                Role::JsonNumber
            } else {
                Role::Plain
            },
        )
    }

    #[inline]
    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        len: usize,
    ) -> Result<Container<'e, 'a>> {
        self.variant(variant);
        self.open(MAP, len, Role::Variant)
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Result {
        let (items, mut entries) = (items.into_iter(), Entries::of::<I>());
        let mut array = self.open(ARRAY, items.size_hint().0, Role::Plain)?;
        for item in items {
            entries.begin_next(array.encoder.out);
            ser::SerializeSeq::serialize_element(&mut array, &item)?;
        }
        entries.sort(array.encoder.out);
        ser::SerializeSeq::end(array)
    }

    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(
        self,
        pairs: I,
    ) -> Result {
        let (pairs, mut entries) = (pairs.into_iter(), Entries::of::<I>());
        let mut map = self.open(MAP, pairs.size_hint().0, Role::Plain)?;
        for (key, value) in pairs {
            entries.begin_next(map.encoder.out);
            ser::SerializeMap::serialize_entry(&mut map, &key, &value)?;
        }
        entries.sort(map.encoder.out);
        ser::SerializeMap::end(map)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Plain,
    /// The content of `{variant: ..}`, so two levels deep.
    Variant,
    JsonNumber,
}

/// An array or a map that is being written.
pub struct Container<'e, 'a> {
    encoder: &'e mut Encoder<'a>,
    major: u8,
    role: Role,
    /// The head is at `start..body`.
    start: usize,
    body: usize,
    /// The length in the head, which is corrected at the end if it was unknown or wrong.
    stated: usize,
    written: usize,
}

impl Container<'_, '_> {
    #[inline]
    fn item<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.written += 1;
        value.serialize(&mut *self.encoder)
    }

    #[inline]
    fn field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result {
        self.encoder.string(TEXT, name.as_bytes());
        self.item(value).map_err(|error| error.at_key(name))
    }

    #[inline]
    fn close(self) -> Result {
        let Encoder { out, depth } = self.encoder;
        if self.written != self.stated {
            replace_head(out, self.start..self.body, self.major, self.written);
        }
        depth.leave(Level::Container);
        match self.role {
            Role::Plain => {}
            Role::Variant => depth.leave(Level::Container),
            Role::JsonNumber => json::simplify_number(out, self.start)?,
        }
        Ok(())
    }
}

fn replace_head(out: &mut Vec<u8>, head: std::ops::Range<usize>, major: u8, len: usize) {
    if head.len() == 1 && len < 24 {
        out[head.start] = major | len as u8;
    } else {
        let mut corrected = Vec::new();
        write_head(&mut corrected, major, len as u64);
        out.splice(head, corrected);
    }
}

/// Serde has a trait for each kind of array and struct, and they differ only in their names.
macro_rules! containers {
    ($($kind:ident::$method:ident($($name:ident)?) => $write:ident;)*) => {$(
        impl ser::$kind for Container<'_, '_> {
            type Ok = ();
            type Error = CodecError;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result {
                self.$write($($name,)? value)
            }

            #[inline]
            fn end(self) -> Result {
                self.close()
            }
        }
    )*};
}

containers! {
    SerializeSeq::serialize_element() => item;
    SerializeTuple::serialize_element() => item;
    SerializeTupleStruct::serialize_field() => item;
    SerializeTupleVariant::serialize_field() => item;
    SerializeStruct::serialize_field(name) => field;
    SerializeStructVariant::serialize_field(name) => field;
}

impl ser::SerializeMap for Container<'_, '_> {
    type Ok = ();
    type Error = CodecError;

    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result {
        key.serialize(&mut *self.encoder)
    }

    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.item(value)
    }

    #[inline]
    fn end(self) -> Result {
        self.close()
    }
}
