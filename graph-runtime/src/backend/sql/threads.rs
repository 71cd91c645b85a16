//! Reading threads.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::labels::tags;
use super::statement::{damaged, parse_json};
use super::{Database, Row, Statement};
use crate::backend::paging::{self, Pager};
use crate::checkpoint::{
    Head, MAX_STEP_NUMBER, Owner, Record, Status, StorageError, ThreadInfo, ThreadPage,
    ThreadQuery, check_thread_id,
};

/// The rest of a query's metadata is checked as the rows are read.
pub(super) const MAX_TAGS_IN_QUERY: usize = 8;

pub(in crate::backend) const THREAD_COLUMNS: &str =
    "id, status, metadata, created_at, updated_at, has_content, owner, expires_at - graph_now()";
pub(super) const LIVE: &str = "(owner IS NOT NULL AND expires_at > graph_now())";
/// Spelt as in the partial index that it selects.
pub(super) const UNSETTLED: &str = "(status <> 'done' OR owner IS NOT NULL)";

pub(in crate::backend) fn status_name(status: Status) -> &'static str {
    match status {
        Status::Running => "running",
        Status::Paused => "paused",
        Status::Done => "done",
        Status::Failed => "failed",
        Status::Cancelled => "cancelled",
        Status::Stopped => "stopped",
    }
}

pub(in crate::backend) fn status(row: &mut Row) -> Result<Status, StorageError> {
    serde_json::from_value(Value::String(row.text()?)).map_err(damaged)
}

/// A row of `graph_threads`. Its status is the stored one.
pub(in crate::backend) struct ThreadRow {
    info: ThreadInfo,
    pub(in crate::backend) has_content: bool,
    pub(in crate::backend) owner: Option<Owner>,
    lease_left: i64,
    metadata_bytes: usize,
}

impl ThreadRow {
    pub(in crate::backend) fn read(row: &mut Row) -> Result<Self, StorageError> {
        let id = row.text()?;
        let status = status(row)?;
        let metadata = row.text()?;
        let info = ThreadInfo {
            id,
            status,
            metadata: parse_json(&metadata)?,
            created_at: row.time()?,
            updated_at: row.time()?,
        };
        let has_content = row.int()? != 0;
        Ok(Self {
            info,
            has_content,
            owner: row.optional(Row::token)?.map(Owner),
            lease_left: row.int()?,
            metadata_bytes: metadata.len(),
        })
    }

    pub(in crate::backend) fn live_owner(&self) -> Option<Owner> {
        self.owner.filter(|_| self.lease_left > 0)
    }

    pub(in crate::backend) fn into_reported(self) -> ThreadInfo {
        let has_live_claim = self.live_owner().is_some();
        self.into_info(has_live_claim)
    }

    fn into_info(self, has_live_claim: bool) -> ThreadInfo {
        ThreadInfo {
            status: self.info.status.reported(has_live_claim),
            ..self.info
        }
    }
}

pub(in crate::backend) struct StoredHead {
    pub(in crate::backend) thread_row: ThreadRow,
    last_step: Option<Record>,
    notes: Vec<Record>,
}

/// One statement, so that it sees one moment.
pub(in crate::backend) fn head_statement<D: Database>(thread: &str) -> Statement {
    Statement::new(D::DIALECT.head, [thread.into()])
}

fn record(mut row: Row) -> Result<Record, StorageError> {
    Ok(Record {
        number: row.count()?,
        bytes: row.bytes()?,
    })
}

impl StoredHead {
    pub(in crate::backend) fn read(rows: Vec<Row>) -> Result<Option<Self>, StorageError> {
        let mut thread_row = None;
        let mut last_step = None;
        let mut notes = Vec::new();
        for mut row in rows {
            match row.int()? {
                0 => thread_row = Some(ThreadRow::read(&mut row)?),
                1 => last_step = Some(record(row.keep_last(2))?),
                _ => notes.push(record(row.keep_last(2))?),
            }
        }
        notes.sort_unstable_by_key(|note| note.number);
        Ok(thread_row.map(|thread_row| Self {
            thread_row,
            last_step,
            notes,
        }))
    }

    pub(in crate::backend) fn into_head(self, has_live_claim: bool) -> Head {
        Head {
            info: self.thread_row.into_info(has_live_claim),
            last_step: self.last_step,
            notes: self.notes,
        }
    }
}

pub(in crate::backend) async fn head<D: Database>(
    database: &D,
    thread: &str,
) -> Result<Option<Head>, StorageError> {
    check_thread_id(thread)?;
    let stored = StoredHead::read(database.read(head_statement::<D>(thread)).await?)?;
    Ok(stored
        .filter(|stored| stored.thread_row.has_content)
        .map(|stored| {
            let has_live_claim = stored.thread_row.live_owner().is_some();
            stored.into_head(has_live_claim)
        }))
}

pub(in crate::backend) async fn info(
    database: &impl Database,
    thread: &str,
) -> Result<Option<ThreadInfo>, StorageError> {
    check_thread_id(thread)?;
    let sql =
        format!("SELECT {THREAD_COLUMNS} FROM graph_threads WHERE id = $1 AND has_content = 1");
    let mut rows = database.read(Statement::new(sql, [thread.into()])).await?;
    Ok(rows
        .first_mut()
        .map(ThreadRow::read)
        .transpose()?
        .map(ThreadRow::into_reported))
}

pub(in crate::backend) async fn steps<D: Database>(
    database: &D,
    thread: &str,
    numbers: RangeInclusive<u64>,
) -> Result<Vec<Record>, StorageError> {
    check_thread_id(thread)?;
    let first = *numbers.start();
    let last = MAX_STEP_NUMBER.min(*numbers.end());
    if first > last {
        return Ok(Vec::new());
    }
    let statement = Statement::new(D::DIALECT.steps, [thread.into(), first.into(), last.into()]);
    database
        .read(statement)
        .await?
        .into_iter()
        .map(record)
        .collect()
}

pub(in crate::backend) async fn threads(
    database: &impl Database,
    query: &ThreadQuery,
) -> Result<ThreadPage, StorageError> {
    let bound = paging::upper_bound(query)?;
    let mut pager = Pager::new(query, bound);
    let mut below = bound;
    let mut batch = query.limit.saturating_add(1);
    loop {
        let rows = database
            .read(listing_statement(query, below, batch))
            .await?;
        let is_last = rows.len() < batch;
        for mut row in rows {
            below = row.int()?;
            let thread = ThreadRow::read(&mut row)?;
            let metadata_bytes = thread.metadata_bytes;
            let info = thread.into_reported();
            if query.matches(info.status, &info.metadata)
                && !pager.offer(below, info, metadata_bytes)
            {
                return Ok(pager.finish());
            }
        }
        if is_last {
            return Ok(pager.finish());
        }
        batch = batch.max(256);
    }
}

fn listing_statement(query: &ThreadQuery, below: i64, limit: usize) -> Statement {
    let mut statement = Statement::new(
        format!("SELECT key, {THREAD_COLUMNS} FROM graph_threads"),
        [below.into()],
    );
    let mut order = "key";
    for (index, tag) in tags(&query.metadata)
        .into_iter()
        .take(MAX_TAGS_IN_QUERY)
        .enumerate()
    {
        let tag = statement.bind(tag);
        statement.push(&format!(
            " JOIN graph_tags t{index} ON t{index}.thread = key AND t{index}.tag = {tag}"
        ));
        order = "t0.thread";
    }
    let status = match query.status {
        None => String::new(),
        Some(Status::Running) => format!("AND {UNSETTLED} AND {LIVE}"),
        Some(Status::Done) => format!("AND NOT {LIVE} AND status = 'done'"),
        Some(Status::Stopped) => {
            format!("AND {UNSETTLED} AND NOT {LIVE} AND status IN ('running', 'stopped')")
        }
        Some(other) => format!(
            "AND {UNSETTLED} AND NOT {LIVE} AND status = '{}'",
            status_name(other)
        ),
    };
    let limit = statement.bind(limit);
    statement.push(&format!(
        " WHERE {order} < $1 AND has_content = 1 {status} ORDER BY {order} DESC LIMIT {limit}"
    ));
    statement
}
