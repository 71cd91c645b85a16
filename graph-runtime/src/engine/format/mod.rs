//! What a thread's records hold. `docs/storage-format.md` describes their bytes.

mod checkpoint;
pub(super) mod envelope;
mod frontier;
mod note;
mod started;

pub(super) use checkpoint::{CheckpointRecord, ReplayCost, RunMark};
pub(super) use frontier::{NodeName, StoredFrontier};
pub(super) use note::{ChildStep, Finished, Note, Place};
pub(super) use started::Started;
