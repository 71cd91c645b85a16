//! Whether the database could store a run just now.

use super::{Database, Statement};
use crate::checkpoint::StorageError;
use std::sync::atomic::Ordering::Relaxed;

const PROBE_BYTES: usize = 256 << 10;

/// It has expired from the start, so nobody sees it.
const INSERT_PROBE: &str = "
    INSERT INTO graph_items (namespace, key, version, created_at, updated_at, expires_at, dimensions, value)
    VALUES ($1, $1, $1, 0, 0, 0, 0, $2)";

/// After a write has found the disk full, that holds until a larger write than most gets through.
pub(super) async fn check(database: &impl Database) -> Result<(), StorageError> {
    database.check_reachable().await?;
    if !database.was_full().load(Relaxed) {
        return Ok(());
    }
    let name = uuid::Uuid::new_v4().as_u128();
    // Random, since a database may compress it.
    let filler: String = std::iter::repeat_with(fastrand::alphanumeric)
        .take(PROBE_BYTES)
        .collect();
    let insert = Statement::new(INSERT_PROBE, [name.into(), filler.into()]);
    database.transact("", vec![insert]).await?;
    database.was_full().store(false, Relaxed);
    let delete = "DELETE FROM graph_items WHERE namespace = $1 AND key = $1";
    database
        .write(vec![Statement::new(delete, [name.into()])])
        .await
        .map(drop)
}
