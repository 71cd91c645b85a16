//! Patches give back the exact bytes, are small for small changes, and refuse what does not fit.

use crate::encoded;
use fastrand::Rng;
use graph_runtime::__private::codec::patch::{apply, diff};
use std::collections::BTreeMap;

fn words(random: &mut Rng, length: usize) -> String {
    std::iter::repeat_with(|| random.alphanumeric())
        .take(length)
        .collect()
}

fn patch(old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    let mut patch = Vec::new();
    diff(old, new, &mut patch).then_some(patch)
}

#[test]
fn a_small_change_anywhere_makes_a_small_patch() {
    let mut random = Rng::with_seed(1);
    let old: Vec<String> = (0..255).map(|_| words(&mut random, 500)).collect();
    let changes: [fn(&mut Vec<String>, String); 6] = [
        |_, _| {},
        |list, new| list.push(new),
        |list, new| list.insert(0, new),
        |list, new| *list = [&list[1..], &[new]].concat(),
        |list, _| list.rotate_left(100),
        |list, new| (list[3], list[200]) = (new[..250].into(), new[250..].into()),
    ];
    for (case, change) in changes.into_iter().enumerate() {
        let mut new = old.clone();
        change(&mut new, words(&mut random, 500));
        let inside_a_map = |list| encoded(&BTreeMap::from([("list", list)]));
        for (old, new) in [
            (encoded(&old), encoded(&new)),
            (inside_a_map(&old), inside_a_map(&new)),
        ] {
            let patch = patch(&old, &new).unwrap();
            assert!(patch.len() < 600, "case {case} takes {} bytes", patch.len());
            assert!(apply(&old, [&*patch]).unwrap() == new, "case {case}");
        }
    }
    assert_eq!(
        patch(&encoded(&old), &encoded(&words(&mut random, 100_000))),
        None
    );
}

#[test]
fn a_chain_of_patches_gives_each_version() {
    let mut patched = 0;
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        // Few letters make for false matches, and one for nothing else.
        let last = [b'a', b'b', b'z'][seed as usize % 3];
        let letters = |random: &mut Rng, most| -> Vec<u8> {
            (0..random.usize(..most))
                .map(|_| random.u8(b'a'..=last))
                .collect()
        };
        let mut text = letters(&mut random, 6000);
        let encode = |text: &[u8]| encoded(serde_bytes::Bytes::new(text));
        let (mut first, mut patches) = (encode(&text), Vec::new());
        for _ in 0..25 {
            let old = encode(&text);
            for _ in 0..random.usize(..4) {
                let at = random.usize(..=text.len());
                let span = at..text.len().min(at + random.usize(..400));
                let new = if random.bool() {
                    text[span.clone()].to_vec()
                } else {
                    letters(&mut random, 200)
                };
                let to = random.usize(..=text.len());
                text.splice(if random.bool() { span } else { to..to }, new);
            }
            match patch(&old, &encode(&text)) {
                Some(patch) => patches.push(patch),
                None => (first, patches) = (encode(&text), Vec::new()),
            }
            patched += usize::from(!patches.is_empty());
            assert!(
                apply(&first, patches.iter().map(Vec::as_slice)).unwrap() == encode(&text),
                "seed {seed}"
            );
        }
    }
    assert!(patched > 1000);
}

#[test]
fn a_patch_that_does_not_fit_is_refused() {
    let value = encoded("0123456789");
    let past_the_end = encoded(&[[5, 7]]);
    let overflowing = encoded(&[[u64::MAX, 2]]);
    let doubling = encoded(&[[0, 11], [0, 11]]);
    for patch in [
        past_the_end,
        overflowing,
        doubling,
        encoded(&["text"]),
        encoded(&7),
    ] {
        let error = apply(&value, [&*patch]).unwrap_err().to_string();
        assert!(
            error.contains("a patch does not fit the value before it"),
            "{error}"
        );
    }
}

#[test]
fn a_damaged_patch_never_panics_or_outgrows_its_input() {
    let mut random = Rng::with_seed(2);
    let old = words(&mut random, 3000);
    let (new, old) = (
        encoded(&[&old[2000..], "new", &old[..1500]].concat()),
        encoded(&old),
    );
    let sound = patch(&old, &new).unwrap();
    for _ in 0..3000 {
        let mut damaged = sound.clone();
        damaged[random.usize(..sound.len())] = random.u8(..);
        let length = apply(&old, [&*damaged, &*damaged]).map_or(0, |value| value.len());
        assert!(length <= old.len() + 2 * damaged.len());
    }
}

#[test]
fn patches_that_double_their_pieces_still_apply() {
    const LENGTH: usize = 1 << 12;
    let doubling = |power: usize| {
        encoded(&[
            [0, 1 << power],
            [0, 1 << power],
            [2 << power, LENGTH - (2 << power)],
        ])
    };
    let round: Vec<_> = (0..12).map(doubling).collect();
    let value: Vec<u8> = (0..LENGTH).map(|at| at as u8).collect();
    assert!(
        apply(&value, round.iter().cycle().take(1200).map(Vec::as_slice)).unwrap() == [0; LENGTH]
    );
}

#[test]
fn a_patch_in_format_1_reads() {
    let patch = [0x82, 0x42, 0x64, b'x', 0x82, 3, 3];
    assert_eq!(
        apply(&encoded("0123456789"), [&patch[..]]).unwrap(),
        encoded("x234")
    );
}
