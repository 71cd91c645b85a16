//! Finds integers past 64 bits, which a `Value` would silently turn into floats.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

/// The digits of the smallest integer that does not fit, which is below `i64::MIN`.
const FEWEST_DIGITS: usize = 19;
/// Each costs a reading of the whole text. Integers in any further places count as rounded.
const MAX_PLACES: usize = 32;

#[derive(Debug, thiserror::Error)]
#[error(
    "the integer at `{path:.200}` does not fit in 64 bits and would be rounded; send it as a string"
)]
pub(crate) struct Rounded {
    path: String,
}

/// Fails if reading the valid text `json` rounds an integer. `reads` tells whether a text can be read,
/// and `name` begins the error's path.
///
/// That depends on the type in the integer's place, so the reader is tried with stand-ins there. A `u128`
/// keeps the integer and an `f64` has asked for a float, and neither takes a string. Raw text and ignored
/// fields take even a number that no float can hold. What is left is a `Value`.
pub(crate) fn check_integers(
    name: &str,
    json: &[u8],
    reads: impl Fn(&[u8]) -> bool,
) -> Result<(), Rounded> {
    if json
        .split(|byte| !byte.is_ascii_digit())
        .all(|digits| digits.len() < FEWEST_DIGITS)
    {
        return Ok(());
    }
    let (mut scan, mut tried) = (Scan::new(json), HashSet::new());
    while let Some(integer) = scan.next_long_integer() {
        let takes = |stand_in: &[u8]| {
            reads(&[&json[..integer.start], stand_in, &json[integer.end..]].concat())
        };
        if tried.insert(scan.place())
            && (tried.len() > MAX_PLACES || takes(b"\"0\"") && !takes(b"1e999"))
        {
            return Err(Rounded {
                path: format!("{name}{}", scan.path())
                    .trim_start_matches('.')
                    .into(),
            });
        }
    }
    Ok(())
}

struct Scan<'a> {
    json: &'a [u8],
    at: usize,
    levels: Vec<Level<'a>>,
    hasher: RandomState,
}

/// A list or an object that the scan is inside.
struct Level<'a> {
    step: Step<'a>,
    /// A hash of the path so far. It leaves out indexes, since a list's items have one type.
    place: u64,
}

enum Step<'a> {
    Index(usize),
    Key(&'a [u8]),
    KeyToCome,
}

impl<'a> Scan<'a> {
    fn new(json: &'a [u8]) -> Self {
        Scan {
            json,
            at: 0,
            levels: Vec::new(),
            hasher: RandomState::new(),
        }
    }

    fn next_long_integer(&mut self) -> Option<Range<usize>> {
        loop {
            let start = self.at;
            self.at += 1;
            match self.json.get(start)? {
                b'[' => self.enter(Step::Index(0)),
                b'{' => self.enter(Step::KeyToCome),
                b']' | b'}' => drop(self.levels.pop()),
                b',' => match &mut self.levels.last_mut()?.step {
                    Step::Index(index) => *index += 1,
                    key => *key = Step::KeyToCome,
                },
                b'"' => {
                    let text = self.rest_of_string()?;
                    if self
                        .levels
                        .pop_if(|level| matches!(level.step, Step::KeyToCome))
                        .is_some()
                    {
                        self.enter(Step::Key(text));
                    }
                }
                b'-' | b'0'..=b'9' => {
                    let is_in_number =
                        |byte: &&u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
                    self.at += self.json[self.at..].iter().take_while(is_in_number).count();
                    if is_long_integer(str::from_utf8(&self.json[start..self.at]).ok()?) {
                        return Some(start..self.at);
                    }
                }
                _ => {}
            }
        }
    }

    fn rest_of_string(&mut self) -> Option<&'a [u8]> {
        let start = self.at;
        while let byte = *self.json.get(self.at)?
            && byte != b'"'
        {
            self.at += if byte == b'\\' { 2 } else { 1 };
        }
        self.at += 1;
        Some(&self.json[start..self.at - 1])
    }

    fn enter(&mut self, step: Step<'a>) {
        let key = if let Step::Key(key) = step {
            Some(key)
        } else {
            None
        };
        self.levels.push(Level {
            step,
            place: self.hasher.hash_one((self.place(), key)),
        });
    }

    fn place(&self) -> u64 {
        self.levels.last().map_or(0, |level| level.place)
    }

    fn path(&self) -> String {
        let step = |level: &Level<'_>| match level.step {
            Step::Index(index) => format!("[{index}]"),
            Step::Key(key) => format!(".{}", String::from_utf8_lossy(key)),
            Step::KeyToCome => String::new(),
        };
        self.levels.iter().map(step).collect()
    }
}

fn is_long_integer(number: &str) -> bool {
    !number.contains(['.', 'e', 'E'])
        && number.parse::<i64>().is_err()
        && number.parse::<u64>().is_err()
}
