//! A query's result, within its limits.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use super::SqlError;

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub rows: usize,
    pub bytes: usize,
    pub cell_bytes: usize,
    pub time: Duration,
}

/// A query's result. `{}` prints it as CSV, with a bare `NULL` for null, and a note on anything left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rows {
    /// The columns' names.
    pub columns: Vec<String>,
    /// Each value as text, or `None` for null. Binary values are in hexadecimal, after `\x`.
    pub rows: Vec<Vec<Option<String>>>,
    /// Whether there were more rows than the limits allow.
    pub has_more: bool,
    /// Whether a value was too long, and now ends in `[cut]`.
    pub has_cut_values: bool,
}

impl fmt::Display for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&header(&self.columns))?;
        self.rows
            .iter()
            .try_for_each(|row| write!(f, "\n{}", line(row.iter().map(Option::as_deref))))?;
        match (self.has_more, self.rows.len()) {
            (false, 0) => f.write_str("\n(no rows)")?,
            (false, _) => {}
            (true, 0) => {
                f.write_str("\n(cut: the first row alone is too large; select fewer columns)")?
            }
            (true, shown) => write!(
                f,
                "\n(cut: there are more rows than these {shown}; filter or aggregate)"
            )?,
        }
        if self.has_cut_values {
            f.write_str("\n(cut: values that end in [cut] are longer)")?;
        }
        Ok(())
    }
}

fn header(columns: &[String]) -> String {
    line(columns.iter().map(|name| Some(name.as_str())))
}

fn line<'a>(values: impl Iterator<Item = Option<&'a str>>) -> String {
    let field = |value: Option<&'a str>| match value {
        None => Cow::Borrowed("NULL"),
        Some(text)
            if matches!(text, "" | "NULL")
                || text.starts_with('(')
                || text.contains([',', '"', '\n', '\r']) =>
        {
            format!("\"{}\"", text.replace('"', "\"\"")).into()
        }
        Some(text) => text.into(),
    };
    values.map(field).collect::<Vec<_>>().join(",")
}

/// Takes rows until a limit is reached.
pub(super) struct Collector {
    rows: Rows,
    limits: Limits,
    bytes: usize,
}

impl Collector {
    pub fn new(columns: Vec<String>, limits: Limits) -> Result<Self, SqlError> {
        let bytes = header(&columns).len();
        if bytes > limits.bytes {
            return Err(SqlError::rejected(
                "its column names alone are past the limit on a result's size",
            ));
        }
        Ok(Collector {
            rows: Rows {
                columns,
                ..Rows::default()
            },
            limits,
            bytes,
        })
    }

    /// Returns whether the row fitted. If it did not, the result is complete.
    pub fn push(&mut self, mut row: Vec<Option<String>>) -> bool {
        let mut is_cut = false;
        for text in row
            .iter_mut()
            .flatten()
            .filter(|text| text.len() > self.limits.cell_bytes)
        {
            text.truncate(text.floor_char_boundary(self.limits.cell_bytes));
            text.push_str("[cut]");
            is_cut = true;
        }
        self.bytes += 1 + line(row.iter().map(Option::as_deref)).len();
        self.rows.has_more =
            self.rows.rows.len() >= self.limits.rows || self.bytes > self.limits.bytes;
        if !self.rows.has_more {
            self.rows.rows.push(row);
            self.rows.has_cut_values |= is_cut;
        }
        !self.rows.has_more
    }

    pub fn finish(self) -> Rows {
        self.rows
    }
}
