//! Where threads are kept: the [`Checkpointer`] trait and the records that pass through it.
//!
//! To a checkpointer, a thread is a list of steps numbered from 1, plus notes about the step in progress. Both
//! are opaque bytes. One owner at a time may write to a thread.

mod checkpointer;
mod error;
mod labels;
mod lease;
mod listing;
mod record;
pub mod runs;
mod warm;

pub(crate) use checkpointer::HandleId;
pub use checkpointer::{Checkpointer, Claim, DEFAULT_LEASE, Owner, Standing};
pub use error::StorageError;
pub use labels::{Metadata, When, merge_labels};
pub(crate) use lease::{
    Acquired, ClaimRequest, Ended, Lease, cancel, released, settled, usable_part,
};
pub use listing::{ThreadPage, ThreadQuery};
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub(crate) use record::MAX_STEP_NUMBER;
pub(crate) use record::check_thread_id;
pub use record::{Commit, Head, MAX_THREAD_ID_BYTES, Record, Status, ThreadInfo};
pub use warm::WarmThreads;
