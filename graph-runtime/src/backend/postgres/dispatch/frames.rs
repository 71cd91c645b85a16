//! A run's frames on their way to its readers, and the one query by which a process follows any number of runs.

use std::time::Duration;

use bytes::Bytes;

use super::{FencingToken, Postgres};
use crate::backend::sql::runs::{UNFINISHED, status};
use crate::backend::sql::{Cell, Database, Row, Statement};
use crate::checkpoint::StorageError;
use crate::checkpoint::runs::RunStatus;

/// An answer takes batches until it has this many, or this many bytes.
const BATCHES_PER_ANSWER: usize = 64;
const BYTES_PER_ANSWER: usize = 256 << 10;

pub(crate) struct Batch {
    pub bytes: Bytes,
    pub last_frame: u64,
    pub lifetime: Duration,
    /// The run's batches up to this frame are deleted.
    pub drop_through: u64,
    /// `None` leaves them as they are.
    pub retractions: Option<Bytes>,
}

/// What to report of a run, besides its end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct PollRequest {
    pub run: i64,
    /// Any frame after this one.
    pub after_frame: Option<u64>,
    /// Any other epoch or watched modes than these, or a cancel.
    pub expected: Option<(u64, u8)>,
}

#[derive(Clone)]
pub(crate) struct Notification {
    /// `None` if the log has forgotten the run.
    pub status: Option<RunStatus>,
    pub outcome: Bytes,
    pub epoch: u64,
    pub watched: u8,
    pub is_cancelled: bool,
    pub last_frame: u64,
    /// The first of those that end after the frame that was asked about, in order.
    pub batches: Vec<Bytes>,
}

impl Postgres {
    /// Does nothing for an attempt that is over. The row's lock puts it wholly before or after the next attempt's start.
    pub(crate) async fn append_frames(
        &self,
        token: FencingToken,
        batch: &Batch,
    ) -> Result<(), StorageError> {
        let sql = format!(
            "WITH current AS (
                 UPDATE graph_runs SET last_frame = greatest(last_frame, $3), take_backs = coalesce($4, take_backs)
                 WHERE key = $1 AND shift = $2 AND {UNFINISHED}
                 RETURNING key, set_config('synchronous_commit', 'off', true)
             ), dropped AS (
                 DELETE FROM graph_frames WHERE run = (SELECT key FROM current) AND last_frame <= $5
             )
             INSERT INTO graph_frames SELECT key, $3, graph_now() + $6, $7 FROM current ON CONFLICT DO NOTHING"
        );
        let parameters = [
            token.run.into(),
            token.epoch.into(),
            batch.last_frame.into(),
            batch.retractions.clone().map_or(Cell::Null, Cell::Bytes),
            batch.drop_through.into(),
            batch.lifetime.into(),
            Cell::Bytes(batch.bytes.clone()),
        ];
        self.database
            .write(vec![Statement::new(sql, parameters)])
            .await
            .map(drop)
    }

    pub(crate) async fn sweep_frames(&self) -> Result<(), StorageError> {
        let sql = "DELETE FROM graph_frames WHERE (run, last_frame) IN
                   (SELECT run, last_frame FROM graph_frames WHERE expires_at < graph_now() FOR UPDATE SKIP LOCKED)";
        self.database
            .write(vec![Statement::new(sql, [])])
            .await
            .map(drop)
    }

    /// Answers the requests that have something to report, each with its position.
    pub(crate) async fn poll_runs(
        &self,
        requests: &[PollRequest],
    ) -> Result<Vec<(usize, Notification)>, StorageError> {
        let sql = format!(
            "SELECT asked.position - 1, status, outcome, shift, watched, is_cancelled, run.last_frame, batch.bytes
             FROM unnest(CAST($1 AS bigint[]), CAST($2 AS bigint[]), CAST($3 AS bigint[]), CAST($4 AS bigint[]))
                 WITH ORDINALITY AS asked (wanted, after_frame, known_shift, known_watched, position)
             LEFT JOIN LATERAL (
                 SELECT status, outcome, shift, watched, is_cancelled, last_frame FROM graph_runs
                 WHERE key = wanted LIMIT 1
             ) AS run ON true
             LEFT JOIN LATERAL (
                 SELECT last_frame, bytes, sum(length(bytes)) OVER (ORDER BY last_frame) - length(bytes) AS before
                 FROM graph_frames AS own
                 WHERE run.last_frame > after_frame AND own.run = wanted AND own.last_frame > after_frame
                 ORDER BY last_frame LIMIT {BATCHES_PER_ANSWER}
             ) AS batch ON before < {BYTES_PER_ANSWER}
             WHERE status IS NULL OR NOT {UNFINISHED} OR run.last_frame > after_frame
                 OR known_shift IS NOT NULL AND (shift, watched, is_cancelled) <> (known_shift, known_watched, 0)
             ORDER BY asked.position, batch.last_frame"
        );
        let column =
            |number: fn(&PollRequest) -> Option<i64>| array(requests.iter().map(number)).into();
        let parameters = [
            column(|request| Some(request.run)),
            column(|request| Some(request.after_frame? as i64)),
            column(|request| Some(request.expected?.0 as i64)),
            column(|request| Some(request.expected?.1.into())),
        ];
        let mut answers: Vec<(usize, Notification)> = Vec::new();
        for mut row in self.database.read(Statement::new(sql, parameters)).await? {
            let position = row.count()? as usize;
            let notification = read_notification(&mut row)?;
            match answers.last_mut() {
                Some((last, earlier)) if *last == position => {
                    earlier.batches.extend(notification.batches)
                }
                _ => answers.push((position, notification)),
            }
        }
        Ok(answers)
    }
}

/// An array as text, for `CAST(.. AS bigint[])`.
fn array(numbers: impl Iterator<Item = Option<i64>>) -> String {
    let numbers: Vec<_> = numbers
        .map(|number| number.map_or("NULL".into(), |number| number.to_string()))
        .collect();
    format!("{{{}}}", numbers.join(","))
}

fn read_notification(row: &mut Row) -> Result<Notification, StorageError> {
    let number = |row: &mut Row| Ok::<_, StorageError>(row.optional(Row::count)?.unwrap_or(0));
    Ok(Notification {
        status: row.optional(status)?,
        outcome: row.optional(Row::bytes)?.unwrap_or_default(),
        epoch: number(row)?,
        watched: number(row)? as u8,
        is_cancelled: number(row)? != 0,
        last_frame: number(row)?,
        batches: row.optional(Row::bytes)?.into_iter().collect(),
    })
}
