use super::Dialect;
use crate::checkpoint::StorageError;

pub(in crate::backend) const SCHEMA_VERSION: u32 = 4;

/// One script for each version. A released script never changes.
const SHARED: [&str; SCHEMA_VERSION as usize] = [
    include_str!("schema_1.sql"),
    include_str!("schema_2.sql"),
    include_str!("schema_3.sql"),
    include_str!("schema_4.sql"),
];

/// The script that brings the tables up to date from version `found`, which is 0 where there are none.
pub(in crate::backend) fn migrations(
    dialect: &Dialect,
    found: i64,
) -> Result<Option<String>, StorageError> {
    let found = u32::try_from(found)
        .map_err(|_| StorageError::Damaged(format!("its schema version is {found}")))?;
    if found > SCHEMA_VERSION {
        return Err(StorageError::NewerSchema {
            found,
            supported: SCHEMA_VERSION,
        });
    }
    let pending = SHARED.iter().zip(dialect.migrations).skip(found as usize);
    let script: String = pending
        .map(|(shared, own)| {
            shared
                .replace("{counter}", dialect.counter)
                .replace("{bytes}", dialect.bytes)
                + own
        })
        .collect();
    Ok((!script.is_empty())
        .then(|| format!("{script} UPDATE graph_schema SET version = {SCHEMA_VERSION};")))
}
