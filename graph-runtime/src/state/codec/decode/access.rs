//! The insides of arrays, maps and variants, as serde's visitors ask for them.

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, Visitor};

use super::{CodecError, Decoder, Level, Reader, Result, TEXT};

/// The most that a collection is told to reserve, since a damaged length can claim any number of items.
const MAX_SIZE_HINT: usize = 1024;

/// What a map's keys may be.
#[derive(Clone, Copy)]
pub(super) enum Keys {
    Any,
    /// Only text: a derived visitor would take an integer as the position of a field.
    FieldNames,
}

/// Reads an item that must be text.
#[inline]
pub(super) fn name<'de>(reader: &mut Reader<'de>, expected: &str) -> Result<&'de str> {
    let head = reader.head()?;
    if head.major() == TEXT {
        reader.text(head.argument)
    } else {
        Err(CodecError::mismatch(head.kind(), expected))
    }
}

/// The items of an array or the entries of a map.
pub(super) struct Items<'d, 'de> {
    decoder: &'d mut Decoder<'de>,
    keys: Keys,
    len: usize,
    read: usize,
    /// Where the latest key starts, to name it in an error.
    key: Reader<'de>,
}

impl<'d, 'de> Items<'d, 'de> {
    #[inline]
    pub(super) fn open(decoder: &'d mut Decoder<'de>, len: u64, keys: Keys) -> Result<Self> {
        let len = decoder.reader.length(len)?;
        decoder.depth.enter(Level::Container)?;
        Ok(Self {
            key: decoder.reader,
            decoder,
            keys,
            len,
            read: 0,
        })
    }

    /// Passes on the visitor's result, unless it left items unread.
    #[inline]
    pub(super) fn close<T>(self, value: Result<T>) -> Result<T> {
        self.decoder.depth.leave(Level::Container);
        if self.read < self.len && value.is_ok() {
            return Err(CodecError::mismatch(
                format_args!("{} items", { self.len }),
                self.read,
            ));
        }
        value
    }

    #[inline]
    fn advance(&mut self) -> bool {
        let more = self.read < self.len;
        self.read += usize::from(more);
        more
    }

    #[inline]
    fn hint(&self) -> Option<usize> {
        Some((self.len - self.read).min(MAX_SIZE_HINT))
    }
}

#[cold]
fn at_entry(error: CodecError, mut key: Reader<'_>, position: usize) -> CodecError {
    match name(&mut key, "text") {
        Ok(key) => error.at_key(key),
        Err(_) => error.at_key(&format!("(entry {position})")),
    }
}

impl<'de> de::SeqAccess<'de> for Items<'_, 'de> {
    type Error = CodecError;

    #[inline]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        if !self.advance() {
            return Ok(None);
        }
        match seed.deserialize(&mut *self.decoder) {
            Ok(item) => Ok(Some(item)),
            Err(error) => Err(error.at_index(self.read - 1)),
        }
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        self.hint()
    }
}

impl<'de> de::MapAccess<'de> for Items<'_, 'de> {
    type Error = CodecError;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        if !self.advance() {
            return Ok(None);
        }
        self.key = self.decoder.reader;
        match self.keys {
            Keys::Any => seed.deserialize(&mut *self.decoder).map(Some),
            Keys::FieldNames => {
                let field = name(&mut self.decoder.reader, "the name of a field")?;
                seed.deserialize(BorrowedStrDeserializer::new(field))
                    .map(Some)
            }
        }
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        seed.deserialize(&mut *self.decoder)
            .map_err(|error| at_entry(error, self.key, self.read))
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        self.hint()
    }
}

/// `{name: content}`, read as far as the content.
pub(super) struct Variant<'d, 'de> {
    pub(super) decoder: &'d mut Decoder<'de>,
    pub(super) name: &'de str,
}

impl<'de> Variant<'_, 'de> {
    #[inline]
    fn content<T>(self, read: impl FnOnce(&mut Decoder<'de>) -> Result<T>) -> Result<T> {
        read(self.decoder).map_err(|error| error.at_key(self.name))
    }
}

impl<'de> de::EnumAccess<'de> for Variant<'_, 'de> {
    type Error = CodecError;
    type Variant = Self;

    #[inline]
    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Self)> {
        Ok((
            seed.deserialize(BorrowedStrDeserializer::<CodecError>::new(self.name))?,
            self,
        ))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_, 'de> {
    type Error = CodecError;

    fn unit_variant(self) -> Result<()> {
        self.content(|decoder| <()>::deserialize(decoder))
    }

    #[inline]
    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value> {
        self.content(|decoder| seed.deserialize(decoder))
    }

    #[inline]
    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.content(|decoder| decoder.deserialize_seq(visitor))
    }

    #[inline]
    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.content(|decoder| decoder.deserialize_struct("", fields, visitor))
    }
}
