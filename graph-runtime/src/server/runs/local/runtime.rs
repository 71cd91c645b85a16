//! The threads that a server's runs run on.
//!
//! They are not those that answer requests, so nodes that block cannot keep the server from answering or ending.

use std::io;
use tokio::runtime::{Builder, Handle, Runtime};

pub(super) struct RunRuntime {
    handle: Handle,
    /// Taken on drop.
    runtime: Option<Runtime>,
}

impl RunRuntime {
    pub fn start() -> io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .thread_name("graph-runs")
            .enable_all()
            .build()?;
        Ok(Self {
            handle: runtime.handle().clone(),
            runtime: Some(runtime),
        })
    }

    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }
}

/// A runtime's own drop would wait for the nodes that block.
impl Drop for RunRuntime {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
