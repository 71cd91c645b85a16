//! The reads by which a process follows any number of runs.

use super::runs::status;
use super::{Database, Row, Statement};
use crate::checkpoint::StorageError;
use crate::checkpoint::runs::RunProgress;
use bytes::Bytes;

const RUNS_PER_STATEMENT: usize = 500;
/// A read takes a run's batches until it has this many, or this many bytes.
const BATCHES_PER_READ: usize = 64;
const BYTES_PER_READ: usize = 256 << 10;

pub(super) async fn progress(
    database: &impl Database,
    runs: &[u64],
) -> Result<Vec<RunProgress>, StorageError> {
    let mut found = Vec::with_capacity(runs.len());
    for chunk in runs.chunks(RUNS_PER_STATEMENT) {
        let mut statement = Statement::new(
            "SELECT key, status, outcome, shift, is_cancelled, watched, last_frame FROM graph_runs",
            [],
        );
        let keys: Vec<_> = chunk.iter().map(|&key| statement.bind(key)).collect();
        statement.push(&format!(" WHERE key IN ({})", keys.join(",")));
        for mut row in database.read(statement).await? {
            found.push(RunProgress {
                key: row.count()?,
                status: status(&mut row)?,
                outcome: row.optional(Row::bytes)?.unwrap_or_default(),
                epoch: row.count()?,
                is_cancelled: row.flag()?,
                watched: row.int()? as u8,
                last_event: row.count()?,
            });
        }
    }
    Ok(found)
}

pub(super) async fn events(
    database: &impl Database,
    after: &[(u64, u64)],
) -> Result<Vec<Vec<Bytes>>, StorageError> {
    let mut found = vec![Vec::new(); after.len()];
    for (chunk, found) in after
        .chunks(RUNS_PER_STATEMENT)
        .zip(found.chunks_mut(RUNS_PER_STATEMENT))
    {
        let mut statement = Statement::new("", []);
        let row = |(place, &(run, event))| {
            format!(
                "({place}, {}, {})",
                statement.bind(run),
                statement.bind(event)
            )
        };
        let rows: Vec<_> = chunk.iter().enumerate().map(row).collect();
        statement.push(&format!(
            "WITH asked (place, wanted, seen) AS (VALUES {}), bounded AS MATERIALIZED (
                 SELECT place, wanted, seen, (
                     SELECT max(last_frame) FROM (
                         SELECT last_frame, sum(length(bytes)) OVER (ORDER BY last_frame) - length(bytes) AS earlier
                         FROM graph_frames WHERE run = wanted AND last_frame > seen
                         ORDER BY last_frame LIMIT {BATCHES_PER_READ}
                     ) AS next WHERE earlier < {BYTES_PER_READ}
                 ) AS through FROM asked
             )
             SELECT place, bytes FROM bounded
             JOIN graph_frames ON run = wanted AND last_frame > seen AND last_frame <= through
             ORDER BY last_frame",
            rows.join(",")
        ));
        for mut row in database.read(statement).await? {
            found[row.count()? as usize].push(row.bytes()?);
        }
    }
    Ok(found)
}

pub(super) async fn expire(database: &impl Database) -> Result<(), StorageError> {
    let sql = "DELETE FROM graph_frames WHERE expires_at <= graph_now()";
    database
        .write(vec![Statement::new(sql, [])])
        .await
        .map(drop)
}
