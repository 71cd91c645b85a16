//! Namespaces as bytes that sort like their labels, so that a prefix is one range of an index.
//!
//! Each label ends in 0. Inside a label, the bytes 0 and 1 are written as 1 1 and 1 2.

use super::items::LIVE;
use super::statement::damaged;
use super::{Database, Statement};
use crate::checkpoint::StorageError;
use crate::store::{Namespace, NamespaceQuery};

const NAMESPACES_PER_BATCH: usize = 128;

pub(super) fn encode(labels: &[String]) -> Vec<u8> {
    let mut encoded = Vec::new();
    for label in labels {
        for byte in label.bytes() {
            match byte {
                0 | 1 => encoded.extend([1, byte + 1]),
                _ => encoded.push(byte),
            }
        }
        encoded.push(0);
    }
    encoded
}

/// Above every namespace that starts with these labels, and below all later ones: UTF-8 has no byte 255.
pub(super) fn end_of(prefix: &[String]) -> Vec<u8> {
    [encode(prefix), vec![u8::MAX]].concat()
}

/// The first byte string after this one.
pub(super) fn successor(bytes: &[u8]) -> Vec<u8> {
    [bytes, &[0]].concat()
}

pub(super) fn decode(encoded: &[u8]) -> Result<Namespace, StorageError> {
    let mut labels = Vec::new();
    let mut label = Vec::new();
    let mut bytes = encoded.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            0 => labels.push(String::from_utf8(std::mem::take(&mut label)).map_err(damaged)?),
            1 => label.extend(bytes.next().map(|escaped| escaped.wrapping_sub(1))),
            _ => label.push(byte),
        }
    }
    Ok(labels.into())
}

/// Hops from each namespace to the next through the index, so the cost does not grow with the items in them.
pub(in crate::backend) async fn namespaces(
    database: &impl Database,
    query: &NamespaceQuery,
) -> Result<Vec<Namespace>, StorageError> {
    let first = |bound| {
        format!(
            "(SELECT namespace FROM graph_items WHERE namespace {bound} AND namespace < $2 AND {LIVE} \
                  ORDER BY namespace LIMIT 1)"
        )
    };
    let sql = format!(
        "WITH RECURSIVE hops (found, number) AS (
             SELECT {}, 1 UNION ALL SELECT {}, number + 1 FROM hops WHERE found IS NOT NULL AND number < $3
         ) SELECT found FROM hops WHERE found IS NOT NULL ORDER BY number",
        first(">= $1"),
        first("> hops.found"),
    );
    let wanted = query.offset.saturating_add(query.limit);
    let mut found = Vec::<Namespace>::new();
    let mut from = encode(&query.prefix);
    while found.len() < wanted {
        let end = end_of(&query.prefix);
        let statement = Statement::new(
            sql.clone(),
            [from.clone().into(), end.into(), NAMESPACES_PER_BATCH.into()],
        );
        let rows = database.read(statement).await?;
        let is_last = rows.len() < NAMESPACES_PER_BATCH;
        for mut row in rows {
            let encoded = row.bytes()?;
            let labels = decode(&encoded)?;
            from = successor(&encoded);
            let Some(cut) = query.select(&labels) else {
                continue;
            };
            if Some(cut.len()) == query.depth {
                from = end_of(cut);
            }
            if found.last().is_none_or(|last| **last != *cut) {
                found.push(cut.into());
            }
        }
        if is_last {
            break;
        }
    }
    Ok(found
        .into_iter()
        .skip(query.offset)
        .take(query.limit)
        .collect())
}
