//! Gets removed data out of the files.
//!
//! `secure_delete` overwrites it with zeros, but only in the newest version of each page. The older ones lie in
//! the database and in the write-ahead log, until a checkpoint replaces the first and truncates the second.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rusqlite::Connection;
use rusqlite::hooks::Action;

use super::connection::{self, IntoResult};
use super::rewrite;

/// A checkpoint costs several syncs, so what ordinary writes replace is erased in a pause between them.
const PAUSE: Duration = Duration::from_millis(250);
const LONGEST_DELAY: Duration = Duration::from_secs(5);
/// Between two sweeps for expired items, and two attempts at a log that a reader holds.
const INTERVAL: Duration = Duration::from_secs(1);
/// A checkpoint waits for the reads that are under way, and all writes wait with it.
const BUSY_TIMEOUT: Duration = Duration::from_secs(1);
const SHORT_BUSY_TIMEOUT: Duration = Duration::from_millis(50);
/// Older versions of SQLite may leave a copy of a row behind when they move it to another page.
const FIRST_THOROUGH_SQLITE: i32 = 3_055_000;

pub(super) struct Eraser {
    /// Set by SQLite, so that triggers and cascades count too.
    saw_delete: Arc<AtomicBool>,
    has_deleted: bool,
    /// When the first and the last write were made that no checkpoint has followed.
    writes: Option<(Instant, Instant)>,
    /// When the next item expires, or a checkpoint is to be tried again.
    alarm: Option<Instant>,
    /// Whether a reader has outlasted the timeout, so that each further delete need not wait for it again.
    is_held_up: bool,
}

impl Eraser {
    /// Begins with what earlier processes left.
    pub(super) fn start(connection: &mut Connection) -> rusqlite::Result<Self> {
        if let Err(error) = rewrite::once(connection) {
            tracing::warn!(%error, "could not erase what an earlier release deleted from the SQLite file");
        }
        let saw_delete = Arc::new(AtomicBool::new(false));
        let flag = saw_delete.clone();
        let watch = move |action, _: &str, table: &str, _| {
            // Ordinary writes replace these, and what a user deletes has a row elsewhere too.
            if action == Action::SQLITE_DELETE
                && !matches!(table, "graph_notes" | "graph_tags" | "graph_frames")
            {
                flag.store(true, Relaxed);
            }
        };
        connection.update_hook(Some(watch)).into_result()?;
        let mut eraser = Self {
            saw_delete,
            has_deleted: false,
            writes: None,
            alarm: None,
            is_held_up: false,
        };
        eraser.erase(connection, SHORT_BUSY_TIMEOUT);
        Ok(eraser)
    }

    /// Whether a thread, a step, a run or an item has been deleted since the last call.
    pub(super) fn take_delete(&mut self) -> bool {
        let saw_delete = self.saw_delete.swap(false, Relaxed);
        self.has_deleted |= saw_delete;
        saw_delete
    }

    pub(super) fn note_write(&mut self) {
        let now = Instant::now();
        self.writes = Some((self.writes.map_or(now, |(first, _)| first), now));
    }

    pub(super) fn due(&self) -> Option<Instant> {
        let after_writes = self
            .writes
            .map(|(first, last)| (first + LONGEST_DELAY).min(last + PAUSE));
        after_writes.into_iter().chain(self.alarm).min()
    }

    pub(super) fn erase_if_due(&mut self, connection: &mut Connection) {
        if self.due().is_some_and(|due| due <= Instant::now()) {
            self.erase(connection, SHORT_BUSY_TIMEOUT);
        }
    }

    pub(super) fn erase_now(&mut self, connection: &mut Connection) {
        self.erase(
            connection,
            if self.is_held_up {
                SHORT_BUSY_TIMEOUT
            } else {
                BUSY_TIMEOUT
            },
        );
    }

    /// Closing empties the log only if no other connection is open.
    pub(super) fn finish(mut self, connection: &mut Connection) {
        self.erase_now(connection);
        if self.has_deleted && rusqlite::version_number() < FIRST_THOROUGH_SQLITE {
            if let Err(error) = rewrite::now(connection) {
                tracing::warn!(%error, "could not rewrite the SQLite file without its deleted data");
            }
            self.erase_now(connection);
        }
    }

    /// A failure is not a caller's, whose write stands. The next write leads to another attempt.
    fn erase(&mut self, connection: &mut Connection, timeout: Duration) {
        let next_expiry = remove_expired(connection).unwrap_or_else(|error| {
            tracing::warn!(%error, "could not remove expired store items");
            None
        });
        self.take_delete();
        let was_busy = empty_log(connection, timeout)
            .inspect_err(|error| tracing::warn!(%error, "could not erase deleted data from the SQLite files"))
            .is_ok_and(|is_empty| !is_empty);
        self.is_held_up = was_busy && (self.is_held_up || timeout == BUSY_TIMEOUT);
        let wait = if was_busy {
            Some(INTERVAL)
        } else {
            next_expiry
        };
        self.alarm = wait.and_then(|wait| Instant::now().checked_add(wait.max(INTERVAL)));
        self.writes = None;
    }
}

/// Returns the time until the next item expires.
fn remove_expired(connection: &Connection) -> rusqlite::Result<Option<Duration>> {
    let sql = "SELECT min(expires_at) - graph_now() FROM graph_items WHERE expires_at IS NOT NULL";
    let millis_left = || {
        connection
            .prepare_cached(sql)?
            .query_row([], |row| row.get::<_, Option<i64>>(0))
    };
    // Looking first spares the wait for the lock.
    if millis_left()?.is_some_and(|left| left <= 0) {
        connection.execute(
            "DELETE FROM graph_items WHERE expires_at <= graph_now()",
            [],
        )?;
    }
    Ok(millis_left()?.map(|left| Duration::from_millis(left.max(0).unsigned_abs())))
}

/// Returns false if another connection was in the way for longer than `timeout`.
fn empty_log(connection: &mut Connection, timeout: Duration) -> rusqlite::Result<bool> {
    let started = Instant::now();
    connection.busy_timeout(timeout)?;
    let outcome = loop {
        match connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| {
            row.get::<_, bool>(0)
        }) {
            // SQLite does not wait for another connection's checkpoint.
            Ok(true) if started.elapsed() < timeout => std::thread::sleep(Duration::from_millis(1)),
            is_busy => break is_busy.map(|is_busy| !is_busy),
        }
    };
    connection.busy_handler(Some(connection::wait_for_lock))?;
    outcome
}
