//! What listings share: pages, order, and the choice of fields.

use super::reply::{self, Reply};
use crate::server::{Refusal, wire};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::collections::BTreeMap;

const DEFAULT_LIMIT: usize = 10;
const MAX_LIMIT: usize = 1000;
const MAX_PAGE_BYTES: usize = 128 << 20;

pub(super) fn limit(asked: Option<usize>) -> Result<usize, Refusal> {
    match asked.unwrap_or(DEFAULT_LIMIT) {
        limit @ 0..=MAX_LIMIT => Ok(limit),
        _ => Err(Refusal::invalid(format_args!(
            "limit: a page holds at most {MAX_LIMIT}"
        ))),
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum SortOrder {
    Asc,
    #[default]
    Desc,
}

/// The fields that a caller asked for. With none, all.
#[derive(Default, Deserialize)]
pub(super) struct Select(Option<Vec<String>>);

impl From<Vec<String>> for Select {
    fn from(fields: Vec<String>) -> Self {
        Self(Some(fields))
    }
}

impl Select {
    pub fn wants(&self, field: &str) -> bool {
        self.0
            .as_ref()
            .is_none_or(|fields| fields.is_empty() || fields.iter().any(|wanted| wanted == field))
    }

    pub fn apply(&self, object: serde_json::Result<Bytes>) -> Result<Bytes, Refusal> {
        let whole = object.map_err(Refusal::internal)?;
        let Some(fields) = self.0.as_ref().filter(|fields| !fields.is_empty()) else {
            return Ok(whole);
        };
        let mut all: BTreeMap<&str, &RawValue> =
            serde_json::from_slice(&whole).map_err(Refusal::internal)?;
        if let Some(unknown) = fields
            .iter()
            .find(|field| !all.contains_key(field.as_str()))
        {
            return Err(Refusal::unsupported(format_args!("selecting `{unknown}`")));
        }
        all.retain(|field, _| self.wants(field));
        wire::to_bytes(&all).map_err(Refusal::internal)
    }
}

/// Each entry may hold a whole state, so a page's size has a limit as well as its length.
pub(super) struct Page {
    pub select: Select,
    json: Vec<u8>,
    entries: usize,
}

impl Page {
    pub fn new(select: Select) -> Self {
        Self {
            select,
            json: b"[".into(),
            entries: 0,
        }
    }

    pub fn push(&mut self, entry: &impl Serialize) -> Result<(), Refusal> {
        self.push_written(wire::to_bytes(entry))
    }

    pub fn push_written(&mut self, entry: serde_json::Result<Bytes>) -> Result<(), Refusal> {
        let entry = self.select.apply(entry)?;
        let fit = self.entries;
        if fit > 0 {
            if self.json.len() + entry.len() > MAX_PAGE_BYTES {
                return Err(Refusal::invalid(format_args!(
                    "limit: a page holds at most {MAX_PAGE_BYTES} bytes, which is {fit} of these"
                )));
            }
            self.json.push(b',');
        }
        self.json.extend_from_slice(&entry);
        self.entries += 1;
        Ok(())
    }

    /// The list as the one field of an object.
    pub fn reply_as(self, field: &str) -> Reply {
        Ok(reply::json_body(
            [format!("{{\"{field}\":").as_bytes(), &self.json, b"]}"].concat(),
        ))
    }

    pub fn reply(mut self) -> Reply {
        self.json.push(b']');
        Ok(reply::json_body(self.json))
    }
}
