//! Finds what serde_json would write without complaint and then not read back.

use serde::ser::{self, Error as _, Serialize, Serializer};
use serde_json::Error;

/// Below the 128 levels that serde_json reads.
const MAX_DEPTH: usize = 100;

/// JSON text that reads back as `value`, or the reason why there is none.
pub(crate) fn to_exact_text<T: Serialize + ?Sized>(
    value: &T,
    max_bytes: usize,
) -> Result<String, Error> {
    value.serialize(Check {
        depth: 0,
        inside_some: false,
    })?;
    let text = serde_json::to_string(value)?;
    if text.len() > max_bytes {
        return Err(Error::custom(format!(
            "it takes {} bytes, and the limit is {max_bytes}",
            text.len()
        )));
    }
    Ok(text)
}

#[derive(Clone, Copy)]
struct Check {
    depth: usize,
    inside_some: bool,
}

type Checked<T = ()> = Result<T, Error>;

fn require(holds: bool, reason: impl FnOnce() -> String) -> Checked {
    if holds {
        Ok(())
    } else {
        Err(Error::custom(reason()))
    }
}

impl Check {
    fn nested(self, levels: usize) -> Checked<Self> {
        let depth = self.depth + levels;
        require(depth <= MAX_DEPTH, || {
            format!("it is nested more than {MAX_DEPTH} levels deep")
        })?;
        Ok(Self {
            depth,
            inside_some: false,
        })
    }
}

macro_rules! always_exact {
    ($($method:ident($($argument:ty),*))*) => {
        $(fn $method(self, $(_: $argument),*) -> Checked {
            Ok(())
        })*
    };
}

macro_rules! opens {
    ($($method:ident($($argument:ty),*) $levels:literal)*) => {
        $(fn $method(self, $(_: $argument),*) -> Checked<Self> {
            self.nested($levels)
        })*
    };
}

impl Serializer for Check {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    always_exact! {
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_unit_variant(&'static str, u32, &'static str)
    }

    opens! {
        serialize_seq(Option<usize>) 1
        serialize_tuple(usize) 1
        serialize_tuple_struct(&'static str, usize) 1
        serialize_map(Option<usize>) 1
        serialize_struct(&'static str, usize) 1
        serialize_tuple_variant(&'static str, u32, &'static str, usize) 2
        serialize_struct_variant(&'static str, u32, &'static str, usize) 2
    }

    fn serialize_i128(self, number: i128) -> Checked {
        let fits = (i64::MIN.into()..=u64::MAX.into()).contains(&number);
        require(fits, || {
            format!("the integer {number} does not fit in 64 bits")
        })
    }

    fn serialize_u128(self, number: u128) -> Checked {
        require(number <= u64::MAX.into(), || {
            format!("the integer {number} does not fit in 64 bits")
        })
    }

    fn serialize_f32(self, number: f32) -> Checked {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Checked {
        require(number.is_finite(), || format!("JSON has no {number}"))
    }

    fn serialize_unit(self) -> Checked {
        require(!self.inside_some, || {
            "`Some` of a null would read back as `None`".into()
        })
    }

    fn serialize_none(self) -> Checked {
        self.serialize_unit()
    }

    fn serialize_unit_struct(self, _: &'static str) -> Checked {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Checked {
        value.serialize(Self {
            inside_some: true,
            ..self
        })
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Checked {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        _: &str,
        value: &T,
    ) -> Checked {
        value.serialize(self.nested(1)?)
    }
}

macro_rules! checks_each_part {
    ($($compound:ident { $($method:ident($($name:ty)?))* })*) => {
        $(impl ser::$compound for Check {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? part: &T) -> Checked {
                part.serialize(*self)
            })*

            fn end(self) -> Checked {
                Ok(())
            }
        })*
    };
}

checks_each_part! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(&'static str) }
    SerializeStructVariant { serialize_field(&'static str) }
}
