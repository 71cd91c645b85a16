//! What `serde_json` sends through serde when some crate in the build turns on one of its features.

use std::collections::BTreeMap;

use serde_json::Number;

use super::{CodecError, decode, encode};

/// Under `arbitrary_precision`, a number is a struct of this name that holds its digits.
pub(super) const NUMBER: &str = "$serde_json::private::Number";
/// Under `raw_value`, a `RawValue` is written as a struct of this name, but asked for as a newtype.
pub(super) const RAW_VALUE: &str = "$serde_json::private::RawValue";

/// Turns the [`NUMBER`] struct at `out[start..]` into a plain number if that keeps its digits, so that
/// builds with and without the feature store the same bytes.
pub(super) fn simplify_number(out: &mut Vec<u8>, start: usize) -> Result<(), CodecError> {
    let fields: BTreeMap<&str, &str> = decode(&out[start..])?;
    let Some(&digits) = fields.get(NUMBER) else {
        return Ok(());
    };
    let same = |number: Number| number.to_string() == digits;
    if let Some(unsigned) = digits.parse::<u64>().ok().filter(|&n| same(n.into())) {
        out.truncate(start);
        encode(&unsigned, out)
    } else if let Some(signed) = digits.parse::<i64>().ok().filter(|&n| same(n.into())) {
        out.truncate(start);
        encode(&signed, out)
    } else if let Some(float) = digits
        .parse()
        .ok()
        .filter(|&n| Number::from_f64(n).is_some_and(same))
    {
        out.truncate(start);
        encode(&float, out)
    } else {
        Ok(())
    }
}
