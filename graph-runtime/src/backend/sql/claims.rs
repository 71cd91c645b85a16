//! Who owns a thread.

use std::collections::HashMap;
use std::time::Duration;

use super::{Database, Dialect, Statement};
use crate::checkpoint::{Owner, Standing, StorageError, check_thread_id};

const RENEWALS_PER_STATEMENT: usize = 500;

pub(in crate::backend) async fn renew<D: Database>(
    database: &D,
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
        let Dialect {
            bytewise,
            for_update,
            ..
        } = D::DIALECT;
        // In the order in which a shared commit locks its threads, so that the two cannot deadlock.
        statement.push(&format!(
            " WHERE key IN (SELECT key FROM graph_threads WHERE id IN ({ids}) AND owner IN ({owners})
                            ORDER BY id {bytewise} {for_update})
              RETURNING owner, cancel_requested"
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

pub(super) async fn delete_if_free(
    database: &impl Database,
    thread: &str,
) -> Result<bool, StorageError> {
    check_thread_id(thread)?;
    let sql = "DELETE FROM graph_threads
               WHERE id = $1 AND has_content = 1 AND (owner IS NULL OR expires_at <= graph_now()) RETURNING 1";
    Ok(!database
        .shrink(Statement::new(sql, [thread.into()]))
        .await?
        .is_empty())
}
