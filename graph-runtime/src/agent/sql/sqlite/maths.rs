//! SQLite's maths functions, which the bundled build leaves out.
//!
//! As in SQLite, the result is null if an argument is not a number, or is outside the function's domain.

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::{Value, ValueRef};

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// These return an integer as it is.
const ROUNDING: [(&str, Unary); 4] = [
    ("ceil", f64::ceil),
    ("ceiling", f64::ceil),
    ("floor", f64::floor),
    ("trunc", f64::trunc),
];

const UNARY: [(&str, Unary); 20] = [
    ("acos", f64::acos),
    ("acosh", f64::acosh),
    ("asin", f64::asin),
    ("asinh", f64::asinh),
    ("atan", f64::atan),
    ("atanh", f64::atanh),
    ("cos", f64::cos),
    ("cosh", f64::cosh),
    ("degrees", f64::to_degrees),
    ("exp", f64::exp),
    ("ln", |x| positive(x).ln()),
    ("log", |x| positive(x).log10()),
    ("log10", |x| positive(x).log10()),
    ("log2", |x| positive(x).log2()),
    ("radians", f64::to_radians),
    ("sin", f64::sin),
    ("sinh", f64::sinh),
    ("sqrt", f64::sqrt),
    ("tan", f64::tan),
    ("tanh", f64::tanh),
];

const BINARY: [(&str, Binary); 5] = [
    ("atan2", f64::atan2),
    ("log", |base, x| {
        if base == 1.0 {
            f64::NAN
        } else {
            positive(x).log(positive(base))
        }
    }),
    ("mod", |x, y| x % y),
    ("pow", f64::powf),
    ("power", f64::powf),
];

/// SQLite turns a result of NaN into null.
pub(super) fn register(connection: &Connection) -> rusqlite::Result<()> {
    // The last two let views, indexes and generated columns use them.
    let flags = || {
        FunctionFlags::SQLITE_UTF8
            | FunctionFlags::SQLITE_DETERMINISTIC
            | FunctionFlags::SQLITE_INNOCUOUS
    };
    for (name, round) in ROUNDING {
        connection.create_scalar_function(name, 1, flags(), move |call| {
            Ok(match number(call.get_raw(0)) {
                Value::Real(x) => Value::Real(round(x)),
                integer_or_null => integer_or_null,
            })
        })?;
    }
    for (name, function) in UNARY {
        connection.create_scalar_function(name, 1, flags(), move |call| {
            Ok(real(call.get_raw(0)).map(function))
        })?;
    }
    for (name, function) in BINARY {
        connection.create_scalar_function(name, 2, flags(), move |call| {
            Ok(real(call.get_raw(0))
                .zip(real(call.get_raw(1)))
                .map(|(x, y)| function(x, y)))
        })?;
    }
    connection.create_scalar_function("pi", 0, flags(), |_| Ok(std::f64::consts::PI))
}

/// The logarithm of zero is null, not minus infinity.
fn positive(x: f64) -> f64 {
    if x > 0.0 { x } else { f64::NAN }
}

fn real(value: ValueRef<'_>) -> Option<f64> {
    match number(value) {
        Value::Integer(number) => Some(number as f64),
        Value::Real(number) => Some(number),
        _ => None,
    }
}

/// An integer, a real or null. Text counts if all of it is a number.
fn number(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Real(number),
        // Rust would also read `inf` and `nan`, which have no digit.
        ValueRef::Text(text) if text.iter().any(u8::is_ascii_digit) => {
            let text = str::from_utf8(text.trim_ascii()).unwrap_or_default();
            text.parse()
                .map(Value::Integer)
                .or_else(|_| text.parse().map(Value::Real))
                .unwrap_or(Value::Null)
        }
        _ => Value::Null,
    }
}
