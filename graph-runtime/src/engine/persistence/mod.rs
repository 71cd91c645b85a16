//! Gets a run's work into its thread: pending writes while a step goes on, and a checkpoint when it ends.
//!
//! Each part uses only those after it: `checkpoint_writer`, `pending_writes`, `claimed_thread`, `commit_buffer`.

mod blocking_calls;
mod checkpoint_writer;
mod claimed_thread;
mod commit_buffer;
mod pending_index;
mod pending_writes;

pub(super) use checkpoint_writer::{CheckpointWriter, NewCheckpoint, Parent};
pub(super) use claimed_thread::{Background, ClaimedThread, Release, RunControls};
pub(super) use commit_buffer::Saving;
pub(super) use pending_index::PendingIndex;
pub(super) use pending_writes::PendingWrites;
