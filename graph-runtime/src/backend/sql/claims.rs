//! Who owns a thread.

use std::collections::HashMap;
use std::time::Duration;

use super::threads::{StoredHead, head_statement};
use super::{Database, Statement};
use crate::checkpoint::{Claim, Owner, Standing, StorageError, check_thread_id};

const RENEWALS_PER_STATEMENT: usize = 500;

const TAKE: &str = "
    UPDATE graph_threads SET owner = $2, expires_at = graph_now() + $3, cancel_requested = 0, last_serial = 0
    WHERE id = $1 AND (owner IS NULL OR (owner <> $2 AND expires_at <= graph_now())) AND has_content + $4 > 0";

/// `NOT EXISTS` keeps each claim on an old thread from using up a key.
const CREATE: &str = "
    INSERT INTO graph_threads (id, owner, expires_at, created_at, updated_at)
    SELECT $1, $2, graph_now() + $3, graph_now(), graph_now()
    WHERE NOT EXISTS (SELECT 1 FROM graph_threads WHERE id = $1)
    ON CONFLICT (id) DO NOTHING";

pub(in crate::backend) async fn claim<D: Database>(
    database: &D,
    thread: &str,
    owner: Owner,
    create: bool,
    lease: Duration,
) -> Result<Claim, StorageError> {
    check_thread_id(thread)?;
    loop {
        let mut statements = vec![Statement::new(
            TAKE,
            [thread.into(), owner.into(), lease.into(), create.into()],
        )];
        if create {
            statements.push(Statement::new(
                CREATE,
                [thread.into(), owner.into(), lease.into()],
            ));
        }
        statements.push(head_statement::<D>(thread));
        match StoredHead::read(database.write(statements).await?)? {
            Some(stored) if stored.thread_row.owner == Some(owner) => {
                return Ok(Claim::Granted(stored.into_head(false)));
            }
            Some(stored) if let Some(rival) = stored.thread_row.live_owner() => {
                return Ok(Claim::Busy(rival));
            }
            // The owner that was in the way left between the statements.
            stored
                if create
                    || stored
                        .as_ref()
                        .is_some_and(|stored| stored.thread_row.has_content) => {}
            _ => return Ok(Claim::Missing),
        }
    }
}

pub(in crate::backend) async fn renew(
    database: &impl Database,
    claims: &[(&str, Owner)],
    lease: Duration,
) -> Result<Vec<Standing>, StorageError> {
    let mut held = HashMap::new();
    for chunk in claims.chunks(RENEWALS_PER_STATEMENT) {
        let mut statement = Statement::new(
            "UPDATE graph_threads SET expires_at = graph_now() + $1",
            [lease.into()],
        );
        let (ids, owners): (Vec<_>, Vec<_>) = chunk
            .iter()
            .map(|&(thread, owner)| (statement.bind(thread), statement.bind(owner)))
            .unzip();
        let ids = ids.join(",");
        let owners = owners.join(",");
        statement.push(&format!(
            " WHERE id IN ({ids}) AND owner IN ({owners}) RETURNING owner, cancel_requested"
        ));
        for mut row in database.write_urgently(statement).await? {
            held.insert(
                Owner(row.token()?),
                if row.int()? == 0 {
                    Standing::Held
                } else {
                    Standing::CancelRequested
                },
            );
        }
    }
    Ok(claims
        .iter()
        .map(|(_, owner)| held.get(owner).copied().unwrap_or(Standing::Lost))
        .collect())
}

pub(in crate::backend) async fn request_cancel(
    database: &impl Database,
    thread: &str,
    only: Option<Owner>,
) -> Result<Option<Owner>, StorageError> {
    let sql = "UPDATE graph_threads SET cancel_requested = 1
               WHERE id = $1 AND owner = coalesce($2, owner) AND expires_at > graph_now() RETURNING owner";
    let mut rows = database
        .write(vec![Statement::new(sql, [thread.into(), only.into()])])
        .await?;
    rows.pop().map(|mut row| row.token().map(Owner)).transpose()
}

pub(in crate::backend) async fn delete_thread(
    database: &impl Database,
    thread: &str,
    owner: Owner,
) -> Result<(), StorageError> {
    let sql = "DELETE FROM graph_threads WHERE id = $1 AND owner = $2 RETURNING 1";
    let deleted = database
        .change(Statement::new(sql, [thread.into(), owner.into()]))
        .await?;
    database.forget(owner);
    if deleted {
        Ok(())
    } else {
        Err(StorageError::ClaimLost)
    }
}
