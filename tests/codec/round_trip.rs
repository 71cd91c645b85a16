//! What is stored comes back exactly.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::IpAddr;

use graph_runtime::__private::codec::{CodecError, Decoder, Encoder, decode, encode};
use serde::de::DeserializeOwned;
use serde::ser::SerializeSeq;
use serde::{Deserialize, Serialize, Serializer};
use serde_bytes::{ByteBuf, Bytes};
use serde_json::{Value, json};

use crate::{encoded, random};

/// Compares as `Debug` text, in which NaN equals itself and the two zeros differ.
#[track_caller]
fn survives<T: Serialize + DeserializeOwned + Debug>(value: T) {
    let bytes = encoded(&value);
    let back: T = decode(&bytes).unwrap();
    assert_eq!(format!("{back:?}"), format!("{value:?}"));
    assert_eq!(encoded(&back), bytes);
}

#[derive(Debug, Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Marker;

#[derive(Debug, Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Wrapper<T>(T);

#[derive(Debug, Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
enum External {
    Unit,
    Newtype(Option<Option<u8>>),
    Tuple(i8, String),
    Struct { flag: bool },
}

/// Values that formats tend to lose once serde has buffered them.
#[derive(Debug, Serialize, Deserialize)]
struct Awkward {
    some_none: Option<Option<u8>>,
    some_unit: Option<()>,
    some_null: Option<Value>,
    floats: (f32, f64, f64),
    largest: u64,
    address: IpAddr,
    by_number: BTreeMap<i32, char>,
    bytes: ByteBuf,
    variants: Vec<External>,
    json: Value,
}

fn variants() -> Vec<External> {
    vec![
        External::Unit,
        External::Newtype(Some(None)),
        External::Tuple(-1, "x".into()),
        External::Struct { flag: true },
    ]
}

fn awkward() -> Awkward {
    Awkward {
        some_none: Some(None),
        some_unit: Some(()),
        some_null: Some(Value::Null),
        floats: (0.1, f64::NAN, -0.0),
        largest: u64::MAX,
        address: [127, 0, 0, 1].into(),
        by_number: [(-1, '\0'), (7, '🦀')].into(),
        bytes: vec![0, 255].into(),
        variants: variants(),
        json: json!({"z": [1, -1, 1.0, 1e20, u64::MAX, null], "a": {}}),
    }
}

#[test]
fn scalars_keep_their_extremes() {
    survives((
        u8::MAX,
        u16::MAX,
        u32::MAX,
        u64::MAX,
        u128::MAX,
        u128::from(u64::MAX) + 1,
    ));
    survives((
        i8::MIN,
        i16::MIN,
        i32::MIN,
        i64::MIN,
        i128::MIN,
        i128::MAX,
        i128::from(i64::MIN) - 1,
    ));
    survives([
        f64::NAN,
        -0.0,
        f64::INFINITY,
        f64::NEG_INFINITY,
        1e20,
        5e-324,
        f64::MAX,
    ]);
    survives([f32::NAN, -0.0, f32::INFINITY, 1e20, 0.1]);
    survives((
        String::from("a\0b"),
        '\0',
        char::MAX,
        ByteBuf::from([0, 255]),
        (),
        Marker,
    ));
}

#[test]
fn a_nan_keeps_its_payload() {
    let bits = 0xfff0_0000_dead_beef;
    assert_eq!(
        decode::<f64>(&encoded(&f64::from_bits(bits)))
            .unwrap()
            .to_bits(),
        bits
    );
}

#[test]
fn some_is_never_mistaken_for_none() {
    survives([None, Some(None), Some(Some(None)), Some(Some(Some(0)))]);
    survives((
        Some(()),
        Some(Marker),
        Some(Value::Null),
        Some(Wrapper(None::<u8>)),
        Some(Wrapper(Some(()))),
    ));
    assert_eq!(encoded(&Some(Some(5))), encoded(&5));
}

#[test]
fn map_keys_may_be_of_any_type() {
    survives(BTreeMap::from([(i128::MIN, 1), (0, 2)]));
    survives(BTreeMap::from([((1, 'a'), 1), ((2, 'b'), 2)]));
    survives(BTreeMap::from([
        (None, 1),
        (Some(None), 2),
        (Some(Some(true)), 3),
    ]));
    survives(variants().into_iter().zip(0..).collect::<BTreeMap<_, u8>>());
}

#[test]
fn every_enum_representation_keeps_awkward_values() {
    #[derive(Debug, Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Internal {
        Unit,
        Newtype(Awkward),
        Struct { inner: Awkward },
    }
    #[derive(Debug, Serialize, Deserialize)]
    #[serde(tag = "type", content = "content")]
    enum Adjacent {
        Unit,
        Newtype(Option<()>),
        Tuple(u128, Awkward),
        Struct { inner: Awkward },
    }
    #[derive(Debug, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Unit,
        Integer(i64),
        Float(f64),
        Tuple(u8, Awkward),
        Struct { inner: Awkward },
    }
    survives(awkward());
    survives([
        Internal::Unit,
        Internal::Newtype(awkward()),
        Internal::Struct { inner: awkward() },
    ]);
    survives([
        Adjacent::Unit,
        Adjacent::Newtype(Some(())),
        Adjacent::Newtype(None),
    ]);
    survives([
        Adjacent::Tuple(u128::MAX, awkward()),
        Adjacent::Struct { inner: awkward() },
    ]);
    survives([
        Some(Untagged::Unit),
        None,
        Some(Untagged::Integer(1)),
        Some(Untagged::Float(1.0)),
    ]);
    survives([
        Untagged::Tuple(1, awkward()),
        Untagged::Struct { inner: awkward() },
    ]);
}

#[test]
fn flattened_fields_come_back() {
    #[derive(Debug, Serialize, Deserialize)]
    struct Flat<T> {
        id: u8,
        #[serde(flatten)]
        rest: T,
    }
    survives(Flat {
        id: 1,
        rest: awkward(),
    });
    survives(Flat {
        id: 1,
        rest: (0..300)
            .map(|n| (n, Some(())))
            .collect::<BTreeMap<u32, _>>(),
    });
    variants()
        .into_iter()
        .for_each(|rest| survives(Flat { id: 1, rest }));
}

#[test]
fn a_wrong_or_missing_length_is_corrected() {
    struct Claims(Option<usize>, usize);
    impl Serialize for Claims {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let mut items = serializer.serialize_seq(self.0)?;
            (0..self.1).try_for_each(|item| items.serialize_element(&item))?;
            items.end()
        }
    }
    for claimed in [None, Some(3), Some(70_000)] {
        for len in [0, 23, 24, 256] {
            assert_eq!(
                encoded(&("a", Claims(claimed, len), "z")),
                encoded(&("a", Vec::from_iter(0..len), "z"))
            );
        }
    }
}

/// The shape that `serde_json::Number` takes under `arbitrary_precision`.
#[test]
fn json_numbers_held_as_digits_are_stored_as_numbers_where_that_loses_nothing() {
    #[derive(Debug, Serialize, Deserialize)]
    #[serde(rename = "$serde_json::private::Number")]
    struct Digits {
        #[serde(rename = "$serde_json::private::Number")]
        digits: String,
    }
    let digits = |digits: &str| Digits {
        digits: digits.into(),
    };
    assert_eq!(
        encoded(&[digits("7"), digits("-7"), digits("1.5")]),
        encoded(&(7, -7, 1.5))
    );
    survives([
        digits("1.50"),
        digits("-0"),
        digits("123456789012345678901234567890"),
        digits("1e999"),
    ]);
}

#[test]
fn text_and_bytes_can_be_borrowed() {
    let bytes = encoded(&("text", Bytes::new(&[1, 2])));
    assert_eq!(
        decode::<(&str, &[u8])>(&bytes).unwrap(),
        ("text", &[1, 2][..])
    );
}

#[test]
fn values_can_follow_one_another() {
    let mut out = encoded("first");
    2.serialize(&mut Encoder::new(&mut out)).unwrap();
    let mut decoder = Decoder::new(&out);
    assert_eq!(<&str>::deserialize(&mut decoder).unwrap(), "first");
    assert_eq!(u8::deserialize(&mut decoder).unwrap(), 2);
    decoder.end().unwrap();
}

#[test]
fn a_failed_write_leaves_the_buffer_as_it_was() {
    let busy = std::cell::RefCell::new(1);
    let _borrow = busy.borrow_mut();
    let mut out = vec![9];
    let error = encode(&("written", &busy), &mut out).unwrap_err();
    assert_eq!(
        (out, error.to_string()),
        (vec![9], "already mutably borrowed".into())
    );
    assert_eq!(size_of::<Result<(), CodecError>>(), size_of::<usize>());
}

#[test]
fn random_values_come_back() {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..2000).for_each(|_| survives(random::any(&mut rng, 4)));
}
