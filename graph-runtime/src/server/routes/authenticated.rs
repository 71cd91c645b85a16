//! A request that has been let in. Every route takes one, and reaches users' data only through it.

use crate::checkpoint::{Metadata, ThreadInfo};
use crate::server::Refusal;
use crate::server::budget::Reservation;
use crate::server::graphs::Hosted;
use crate::server::service::App;
use crate::server::storage::{graph_of, stored_id};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use std::sync::Arc;

const MAX_THREAD_ID_BYTES: usize = 256;

pub(super) struct Authenticated {
    pub app: Arc<App>,
    pub identity: Option<Arc<str>>,
    /// True for everyone on a server without an auth hook, which answers only its own machine.
    pub is_operator: bool,
    /// What the request's body takes.
    pub memory: Arc<Reservation>,
}

/// One thread's two names.
pub(super) struct ThreadId {
    /// What its user calls it.
    pub own: String,
    pub stored: String,
}

impl FromRequestParts<Arc<App>> for Authenticated {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Refusal> {
        app.guard.check_route(request)?;
        let identity = app.guard.identity(request).await?;
        let is_operator = identity
            .as_ref()
            .is_none_or(|identity| identity.is_operator);
        let identity: Option<Arc<str>> = identity.map(|identity| identity.name.into());
        let memory = app.budget.open(identity.clone());
        // For the extractor of the body, which comes later.
        request.extensions.insert(memory.clone());
        Ok(Self {
            app: app.clone(),
            memory,
            identity,
            is_operator,
        })
    }
}

impl Authenticated {
    pub fn require_operator(&self, action: &str) -> Result<(), Refusal> {
        if self.is_operator {
            Ok(())
        } else {
            Err(Refusal::needs_operator(action))
        }
    }

    pub fn thread_id(&self, own: String) -> Result<ThreadId, Refusal> {
        // These would be taken for other parts of a URL.
        let is_reserved = ["", ".", "..", "search", "count"].contains(&&*own);
        if own.len() > MAX_THREAD_ID_BYTES || own.contains(char::is_control) || is_reserved {
            return Err(Refusal::invalid(format_args!(
                "a thread's id has 1 to {MAX_THREAD_ID_BYTES} bytes and no control characters, and is not `.`, \
                 `..`, `search` or `count`"
            )));
        }
        Ok(ThreadId {
            stored: stored_id(self.identity.as_deref(), &own),
            own,
        })
    }

    pub async fn thread(&self, id: &ThreadId) -> Result<ThreadInfo, Refusal> {
        self.app
            .storage
            .threads
            .info(&id.stored)
            .await?
            .ok_or_else(|| id.not_found())
    }

    /// `None` if the thread exists.
    pub async fn make_thread(
        &self,
        id: &ThreadId,
        metadata: Metadata,
    ) -> Result<Option<ThreadInfo>, Refusal> {
        Ok(self
            .app
            .storage
            .make_thread(&id.stored, self.identity.as_deref(), metadata)
            .await?)
    }

    pub fn assistant(&self, name: &str) -> Result<&Arc<dyn Hosted>, Refusal> {
        self.app.graphs.get(name).ok_or_else(|| {
            let names: Vec<&str> = self.app.graphs.all().map(|graph| &**graph.name()).collect();
            Refusal::not_found(format_args!(
                "there is no such assistant; this server has `{}`",
                names.join("`, `")
            ))
        })
    }

    /// A thread that names no graph is read by the server's only one, if there is only one.
    pub fn graph(&self, thread: &ThreadInfo) -> Option<&Arc<dyn Hosted>> {
        match graph_of(thread) {
            Some(name) => self.app.graphs.get(name),
            None => self
                .app
                .graphs
                .all()
                .next()
                .filter(|_| self.app.graphs.all().len() == 1),
        }
    }
}

impl ThreadId {
    pub fn not_found(&self) -> Refusal {
        Refusal::not_found(format_args!("thread `{}` does not exist", self.own))
    }
}
