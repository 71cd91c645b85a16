//! Lets the writes that wait together share one statement and one commit.

use super::pipeline::ReadCommitted;
use super::pool::{Pool, RUNTIME};
use super::query::Query;
use crate::backend::sql::{Cell, Row, Statement};
use crate::checkpoint::StorageError;
use futures_util::future::join_all;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_postgres::types::Type;

/// While this many groups are under way, further writes gather.
const USUAL_IN_FLIGHT: usize = 2;
/// How long they gather at most, so that a slow group or a distant server holds up nobody.
const LONGEST_WAIT: Duration = Duration::from_millis(10);
const MAX_WRITES: usize = 256;
const MAX_BYTES: usize = 1 << 20;
/// How long a group waits for a lock before its writes are sent one by one. It is below `deadlock_timeout`.
const PATIENCE: &str = "250ms";

const WRITE: &str = "SELECT code, n1, n2, n3, t1, t2, b1 FROM graph_write($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)";

/// One row of `graph_write`'s arrays. `schema_4.sql` says what the columns mean for each kind.
#[derive(Default)]
pub(super) struct WriteRow {
    pub kind: &'static str,
    pub is_part: bool,
    pub token: Option<u128>,
    pub numbers: [Option<u64>; 4],
    pub text: Option<String>,
    pub bytes: [Option<bytes::Bytes>; 2],
}

/// A write, which is safe to send again.
pub(super) struct Write {
    /// The thread that it locks. Empty for one that locks only a run.
    pub thread: String,
    /// They are applied in order, and together.
    pub rows: Vec<WriteRow>,
    pub is_durable: bool,
    pub releases: bool,
}

struct Waiting {
    write: Write,
    caller: oneshot::Sender<Result<Vec<Row>, StorageError>>,
}

pub(super) struct GroupCommit(mpsc::UnboundedSender<Waiting>);

impl GroupCommit {
    pub fn start(pool: Pool, connections: usize) -> Result<Self, StorageError> {
        let (sender, queue) = mpsc::unbounded_channel();
        RUNTIME
            .as_ref()
            .map_err(Clone::clone)?
            .spawn(dispatch(pool, connections, queue));
        Ok(Self(sender))
    }

    /// For a write with one answer.
    pub async fn write(&self, write: Write) -> Result<Row, StorageError> {
        self.write_several(write).await.map(|[answer]| answer)
    }

    /// Returns an answer for each row that is not a part. The write goes on even if the future is dropped.
    pub async fn write_several<const N: usize>(
        &self,
        write: Write,
    ) -> Result<[Row; N], StorageError> {
        let stopped = || StorageError::backend("the task that writes to Postgres has stopped");
        let (caller, answer) = oneshot::channel();
        self.0
            .send(Waiting { write, caller })
            .map_err(|_| stopped())?;
        let answers = answer.await.map_err(|_| stopped())??;
        answers
            .try_into()
            .map_err(|_| StorageError::backend("Postgres did not answer a write"))
    }
}

async fn dispatch(pool: Pool, connections: usize, mut queue: mpsc::UnboundedReceiver<Waiting>) {
    let mut in_flight = JoinSet::new();
    while let Some(first) = queue.recv().await {
        while in_flight.try_join_next().is_some() {}
        if in_flight.len() >= connections {
            in_flight.join_next().await;
        } else if in_flight.len() >= USUAL_IN_FLIGHT
            && queue.len() < MAX_WRITES
            && first.write.size() < MAX_BYTES
        {
            tokio::time::timeout(LONGEST_WAIT, in_flight.join_next())
                .await
                .ok();
        }
        let mut size = first.write.size();
        let mut group = vec![first];
        while group.len() < MAX_WRITES
            && size < MAX_BYTES
            && let Ok(next) = queue.try_recv()
        {
            // Nobody should have to wait for another's large write.
            if next.write.size() >= MAX_BYTES {
                in_flight.spawn(commit(pool.clone(), vec![next]));
                continue;
            }
            size += next.write.size();
            group.push(next);
        }
        in_flight.spawn(commit(pool.clone(), group));
    }
    in_flight.detach_all();
}

async fn commit(pool: Pool, mut group: Vec<Waiting>) {
    // Groups that lock their threads in one order cannot deadlock.
    group.sort_by(|one, other| one.write.thread.cmp(&other.write.thread));
    match pool.persist(transaction(&pool, &group)).await {
        // The server refused one of them, and the others must not fail with it.
        Err(error) if group.len() > 1 && !matches!(error, StorageError::Unreachable(_)) => {
            let alone = group.into_iter().map(|waiting| async {
                let alone = vec![waiting];
                let rows = pool.persist(transaction(&pool, &alone)).await;
                answer(alone, rows);
            });
            join_all(alone).await;
        }
        rows => answer(group, rows),
    }
}

fn answer(group: Vec<Waiting>, rows: Result<Vec<Row>, StorageError>) {
    let mut rows = rows.map(Vec::into_iter);
    for Waiting { write, caller } in group {
        let answers = write.rows.iter().filter(|row| !row.is_part).count();
        let own = rows.as_mut().map(|rows| rows.take(answers).collect());
        caller.send(own.map_err(|error| error.clone())).ok();
    }
}

fn transaction(pool: &Pool, group: &[Waiting]) -> ReadCommitted {
    let writes = || group.iter().map(|waiting| &waiting.write);
    let rows = || writes().flat_map(|write| &write.rows);
    let column = |kind: Type, cell: &dyn Fn(&WriteRow) -> Cell| (kind, rows().map(cell).collect());
    let threads = writes().flat_map(|write| {
        let thread = |row: &WriteRow| (!row.is_part).then_some(write.thread.as_str()).into();
        write.rows.iter().map(thread)
    });
    let mut arrays = vec![
        column(Type::TEXT_ARRAY, &|row| row.kind.into()),
        (Type::TEXT_ARRAY, threads.collect()),
        column(Type::BYTEA_ARRAY, &|row| row.token.into()),
    ];
    arrays.extend((0..4).map(|at| column(Type::INT8_ARRAY, &|row| row.numbers[at].into())));
    arrays.push(column(Type::TEXT_ARRAY, &|row| row.text.clone().into()));
    arrays.extend((0..2).map(|at| column(Type::BYTEA_ARRAY, &|row| row.bytes[at].clone().into())));

    // Ordered by time, so that receipts are added at one end of their index.
    let receipt = writes()
        .any(|write| write.releases)
        .then(|| uuid::Uuid::now_v7().as_u128());
    let is_durable = writes().any(|write| write.is_durable);
    let patience = (group.len() > 1).then_some(PATIENCE);
    let statement = Statement::new(WRITE, [receipt.into(), is_durable.into(), patience.into()]);
    ReadCommitted {
        query: Query { statement, arrays },
        needs_begin: pool.needs_begin.clone(),
    }
}

impl Write {
    fn size(&self) -> usize {
        let size = |row: &WriteRow| {
            let bytes: usize = row.bytes.iter().flatten().map(|bytes| bytes.len()).sum();
            size_of::<WriteRow>() + bytes + row.text.as_ref().map_or(0, String::len)
        };
        self.rows.iter().map(size).sum()
    }
}
