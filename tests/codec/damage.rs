//! Damaged bytes give errors, never a panic or a huge allocation.

use graph_runtime::__private::codec::{Fold, decode};
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::encoded;
use crate::random::{self, Any};

/// Reads the bytes in every way there is, and tells whether they held a list.
fn try_everything(bytes: &[u8]) -> bool {
    let well_formed = decode::<IgnoredAny>(bytes).is_ok();
    let list = decode::<Vec<Any>>(bytes).is_ok();
    let other = decode::<Value>(bytes).is_ok() | decode::<Option<f32>>(bytes).is_ok();
    assert!(well_formed || !(list || other), "{bytes:x?}");

    let mut fold = Fold::new(bytes);
    let folded = fold.extend(bytes).is_ok() & fold.splice(0, 1, bytes).is_ok();
    let result = fold.finish().unwrap();
    assert!(
        !folded || decode::<IgnoredAny>(&result).is_ok(),
        "{bytes:x?}"
    );
    list
}

#[test]
fn each_kind_of_damage_is_named() {
    let too_wide = [&[0xc2, 0x51][..], &[1; 17]].concat();
    for (bytes, cause) in [
        (&[][..], "it ends too soon"),
        (&[0x01, 0x01], "more bytes follow its end"),
        (&[0x61, 0xff], "text is not UTF-8"),
        (&[0x9f, 0xff], "an item has no definite length"),
        (&[0xc1, 0x00], "it holds an unknown kind of item"),
        (&[0xc2, 0x00], "a large integer has no digits"),
        (&too_wide, "an integer is wider than 128 bits"),
    ] {
        assert_eq!(
            decode::<Value>(bytes).unwrap_err().to_string(),
            format!("the stored value is damaged: {cause}")
        );
    }
}

#[test]
fn a_length_beyond_the_input_is_refused() {
    for first in [0x5b, 0x7b, 0x9b, 0xbb] {
        for len in [u64::MAX, 1 << 63, 1 << 40] {
            let bytes = [&[first][..], &len.to_be_bytes(), &[0; 8]].concat();
            assert!(
                decode::<Value>(&bytes)
                    .unwrap_err()
                    .to_string()
                    .ends_with("it ends too soon")
            );
            assert!(!try_everything(&bytes));
        }
    }
}

#[test]
fn every_prefix_of_a_value_is_refused() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..40 {
        let bytes = encoded(&random::list(&mut rng, 2));
        assert!(try_everything(&bytes));
        assert!((0..bytes.len()).all(|len| !try_everything(&bytes[..len])));
    }
}

#[test]
fn random_and_mutated_bytes_never_panic() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..crate::rounds::rounds(5000) {
        try_everything(&(0..rng.usize(..12)).map(|_| rng.u8(..)).collect::<Vec<_>>());

        let mut bytes = encoded(&random::list(&mut rng, 2));
        for _ in 0..3 {
            let at = rng.usize(..bytes.len());
            if rng.bool() {
                bytes[at] = rng.u8(..)
            } else {
                bytes.insert(at, rng.u8(..))
            }
            try_everything(&bytes);
        }
    }
}
