//! A commit, written so that a plain step dirties nothing but its own page.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Params, params};

use super::connection::now;
use super::writer::{Durability, Space};
use crate::backend::sql;
use crate::checkpoint::{Commit, MAX_STEP_NUMBER, Owner, Standing, StorageError};

/// Each owner's highest serial. An owner writes through one handle, so this need not cost a page in the file.
#[derive(Default, Clone)]
pub(super) struct Serials(Arc<Mutex<HashMap<Owner, u64>>>);

impl Serials {
    fn advance(&self, owner: Owner, serial: u64) -> bool {
        let mut serials = self.0.lock();
        let highest = serials.entry(owner).or_default();
        *highest = serial.max(*highest);
        *highest == serial
    }

    pub(super) fn forget(&self, owner: Owner) {
        self.0.lock().remove(&owner);
    }
}

pub(super) struct Pending {
    thread: String,
    owner: Owner,
    serial: u64,
    commit: Commit,
    serials: Serials,
}

struct OwnedThread {
    key: i64,
    status: String,
    has_content: bool,
    cancel_requested: bool,
}

fn execute(connection: &Connection, sql: &str, parameters: impl Params) -> rusqlite::Result<()> {
    connection
        .prepare_cached(sql)?
        .execute(parameters)
        .map(drop)
}

impl Pending {
    pub(super) fn new(
        thread: &str,
        owner: Owner,
        serial: u64,
        commit: &Commit,
        serials: &Serials,
    ) -> Result<Self, StorageError> {
        // A step number past the limit would land in another thread.
        commit.check_limits()?;
        Ok(Self {
            thread: thread.into(),
            owner,
            serial,
            commit: commit.clone(),
            serials: serials.clone(),
        })
    }

    pub(super) fn durability(&self) -> Durability {
        match &self.commit {
            Commit {
                steps,
                notes,
                drop_steps_before: None,
                drop_notes_before: None,
                status: None,
                release: _,
            } if steps.is_empty() && notes.is_empty() => Durability::Process,
            _ => Durability::Disk,
        }
    }

    pub(super) fn space(&self) -> Space {
        match self.commit.steps.is_empty() && self.commit.notes.is_empty() {
            true => Space::Needed,
            false => Space::Grows,
        }
    }

    pub(super) fn apply(&self, connection: &Connection) -> rusqlite::Result<Standing> {
        let Some(owned) = self.owned_thread(connection)? else {
            self.serials.forget(self.owner);
            return Ok(Standing::Lost);
        };
        if !self.serials.advance(self.owner, self.serial) {
            return Ok(Standing::Overtaken);
        }
        self.write_records(connection, owned.key)?;
        self.write_thread(connection, &owned)?;
        if self.commit.release {
            self.serials.forget(self.owner);
        }
        Ok(if owned.cancel_requested {
            Standing::CancelRequested
        } else {
            Standing::Held
        })
    }

    fn owned_thread(&self, connection: &Connection) -> rusqlite::Result<Option<OwnedThread>> {
        let sql = "SELECT key, status, has_content, cancel_requested FROM graph_threads WHERE id = ? AND owner = ?";
        let read = |row: &rusqlite::Row<'_>| {
            Ok(OwnedThread {
                key: row.get(0)?,
                status: row.get(1)?,
                has_content: row.get(2)?,
                cancel_requested: row.get(3)?,
            })
        };
        connection
            .prepare_cached(sql)?
            .query_row(params![self.thread, self.owner.0.to_be_bytes()], read)
            .optional()
    }

    fn write_records(&self, connection: &Connection, key: i64) -> rusqlite::Result<()> {
        let step_id = |number: u64| (key << 32) + number.min(MAX_STEP_NUMBER) as i64;
        if let Some(last) = self
            .commit
            .drop_steps_before
            .and_then(|number| number.checked_sub(1))
        {
            execute(
                connection,
                "DELETE FROM graph_steps WHERE id BETWEEN ? AND ?",
                [step_id(0), step_id(last)],
            )?;
        }
        if let Some(number) = self.commit.drop_notes_before {
            let number = number.try_into().unwrap_or(i64::MAX);
            execute(
                connection,
                "DELETE FROM graph_notes WHERE thread = ? AND number < ?",
                [key, number],
            )?;
        }
        for step in &self.commit.steps {
            let sql = "INSERT OR REPLACE INTO graph_steps (id, bytes) VALUES (?, ?)";
            execute(
                connection,
                sql,
                params![step_id(step.number), &step.bytes[..]],
            )?;
        }
        for note in &self.commit.notes {
            let sql = "INSERT OR REPLACE INTO graph_notes (thread, number, bytes) VALUES (?, ?, ?)";
            execute(
                connection,
                sql,
                params![key, note.number as i64, &note.bytes[..]],
            )?;
        }
        Ok(())
    }

    fn write_thread(&self, connection: &Connection, owned: &OwnedThread) -> rusqlite::Result<()> {
        let commit = &self.commit;
        let has_content = owned.has_content || commit.has_content();
        if commit.release && !has_content {
            return execute(
                connection,
                "DELETE FROM graph_threads WHERE key = ?",
                [owned.key],
            );
        }
        let status = commit
            .status
            .map_or(&*owned.status, |status| sql::status_name(status));
        let updated_at = (commit.always_touches() || status != owned.status).then(now);
        if !commit.release && updated_at.is_none() && has_content == owned.has_content {
            return Ok(());
        }
        let sql = "UPDATE graph_threads
                   SET status = ?, has_content = ?, updated_at = coalesce(?, updated_at), owner = iif(?, NULL, owner)
                   WHERE key = ?";
        execute(
            connection,
            sql,
            params![status, has_content, updated_at, commit.release, owned.key],
        )
    }
}
