//! A snapshot with its types erased, ready to be written as JSON.

use crate::server::wire::{self, Visibility};
use crate::{Definition, Snapshot};
use bytes::Bytes;
use serde_json::Result;
use std::sync::Arc;

pub(crate) trait View: Send {
    fn state(&self, thread_id: &str) -> Result<Bytes>;
    fn values(&self) -> Result<Bytes>;
    /// With the open questions among them.
    fn streamed_values(&self) -> Result<Bytes>;
    fn interrupts(&self) -> Result<Bytes>;
    /// What a run that ended here answers.
    fn output(&self) -> Result<Bytes>;
}

pub(super) struct Seen<G: Definition> {
    pub snapshot: Snapshot<G::State>,
    pub graph: Arc<str>,
    pub visibility: Visibility,
}

impl<G: Definition> View for Seen<G> {
    fn state(&self, thread_id: &str) -> Result<Bytes> {
        wire::state::<G>(thread_id, &self.graph, &self.snapshot, self.visibility)
    }

    fn values(&self) -> Result<Bytes> {
        wire::values::<G>(&self.snapshot.values, &[], self.visibility)
    }

    fn streamed_values(&self) -> Result<Bytes> {
        wire::values::<G>(
            &self.snapshot.values,
            &self.snapshot.interrupts,
            self.visibility,
        )
    }

    fn interrupts(&self) -> Result<Bytes> {
        wire::to_bytes(&wire::interrupts_by_task(&self.snapshot))
    }

    fn output(&self) -> Result<Bytes> {
        wire::output::<G>(
            &self.snapshot.values,
            &self.snapshot.interrupts,
            self.visibility,
        )
    }
}
