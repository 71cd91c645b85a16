//! Statements and rows that belong to neither driver, and so can cross to the thread that runs them.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use serde::de::DeserializeOwned;

use crate::checkpoint::{Owner, StorageError};

/// A parameter or a column.
#[derive(Debug, Clone)]
pub(in crate::backend) enum Cell {
    Null,
    Int(i64),
    Real(f64),
    Text(String),
    Bytes(Bytes),
}

macro_rules! cells {
    ($($source:ty: $value:ident => $cell:expr;)*) => {
        $(impl From<$source> for Cell {
            fn from($value: $source) -> Self {
                $cell
            }
        })*
    };
}

cells! {
    i64: number => Cell::Int(number);
    bool: flag => Cell::Int(flag.into());
    u64: number => Cell::Int(number.try_into().unwrap_or(i64::MAX));
    usize: number => Cell::from(number as u64);
    // Capped so that it can be added to the time.
    Duration: span => Cell::Int(span.as_millis().min(1 << 50) as i64);
    &str: text => Cell::Text(text.into());
    String: text => Cell::Text(text);
    Vec<u8>: bytes => Cell::Bytes(bytes.into());
    Bytes: bytes => Cell::Bytes(bytes);
    u8: bits => Cell::Int(bits.into());
    u128: token => Cell::from(token.to_be_bytes().to_vec());
    Owner: owner => Cell::from(owner.0);
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// SQL whose parameters are written `$1`, `$2` and so on.
#[derive(Debug, Clone)]
pub(in crate::backend) struct Statement {
    pub(in crate::backend) sql: Cow<'static, str>,
    pub(in crate::backend) parameters: Vec<Cell>,
}

impl Statement {
    pub(in crate::backend) fn new(
        sql: impl Into<Cow<'static, str>>,
        parameters: impl Into<Vec<Cell>>,
    ) -> Self {
        Self {
            sql: sql.into(),
            parameters: parameters.into(),
        }
    }

    /// Adds a parameter, and returns its placeholder.
    pub(in crate::backend) fn bind(&mut self, value: impl Into<Cell>) -> String {
        self.parameters.push(value.into());
        format!("${}", self.parameters.len())
    }

    pub(in crate::backend) fn push(&mut self, sql: &str) {
        self.sql.to_mut().push_str(sql);
    }
}

/// Columns, read from left to right.
pub(in crate::backend) struct Row(std::vec::IntoIter<Cell>);

pub(super) fn damaged(what: impl std::fmt::Display) -> StorageError {
    StorageError::Damaged(format!("a stored row holds {what}"))
}

impl FromIterator<Cell> for Row {
    fn from_iter<I: IntoIterator<Item = Cell>>(cells: I) -> Self {
        Self(Vec::from_iter(cells).into_iter())
    }
}

macro_rules! readers {
    ($($name:ident: $variant:ident($type:ty), $wanted:literal;)*) => {
        $(pub(in crate::backend) fn $name(&mut self) -> Result<$type, StorageError> {
            match self.0.next() {
                Some(Cell::$variant(value)) => Ok(value),
                _ => Err(damaged(concat!("something else in place of ", $wanted))),
            }
        })*
    };
}

impl Row {
    readers! {
        int: Int(i64), "an integer";
        real: Real(f64), "a score";
        text: Text(String), "text";
        bytes: Bytes(Bytes), "bytes";
    }

    pub(in crate::backend) fn keep_last(mut self, columns: usize) -> Self {
        while self.0.len() > columns {
            self.0.next();
        }
        self
    }

    pub(in crate::backend) fn optional<T>(
        &mut self,
        read: fn(&mut Self) -> Result<T, StorageError>,
    ) -> Result<Option<T>, StorageError> {
        if let [Cell::Null, ..] = self.0.as_slice() {
            self.0.next();
            return Ok(None);
        }
        read(self).map(Some)
    }

    pub(in crate::backend) fn count(&mut self) -> Result<u64, StorageError> {
        self.int()?
            .try_into()
            .map_err(|_| damaged("a negative count"))
    }

    pub(in crate::backend) fn time(&mut self) -> Result<SystemTime, StorageError> {
        let since_1970 = Duration::from_millis(self.count()?);
        SystemTime::UNIX_EPOCH
            .checked_add(since_1970)
            .ok_or_else(|| damaged("an impossible time"))
    }

    pub(in crate::backend) fn token(&mut self) -> Result<u128, StorageError> {
        let bytes = self.bytes()?[..]
            .try_into()
            .map_err(|_| damaged("a token of the wrong length"))?;
        Ok(u128::from_be_bytes(bytes))
    }

    pub(in crate::backend) fn json<T: DeserializeOwned>(&mut self) -> Result<T, StorageError> {
        parse_json(&self.text()?)
    }

    pub(in crate::backend) fn flag(&mut self) -> Result<bool, StorageError> {
        Ok(self.int()? != 0)
    }
}

pub(super) fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T, StorageError> {
    serde_json::from_str(text).map_err(|error| damaged(format_args!("invalid JSON: {error}")))
}
