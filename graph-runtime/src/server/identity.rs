//! Who is behind a request, as the auth hook says.

/// A signed-in caller, for [`Server::auth_with_operators`](super::Server::auth_with_operators).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub(super) name: String,
    pub(super) is_operator: bool,
}

impl Identity {
    /// A caller who may send input, answer, cancel, and edit or regenerate a turn. Nothing that they send can run a
    /// node without the nodes and routers that lead to it.
    pub fn user(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            is_operator: false,
        }
    }

    /// A caller who may also steer their threads: set breakpoints, edit at any point or as a node, replay from any
    /// checkpoint, and write system messages and tool calls. They still reach only their own threads.
    pub fn operator(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            is_operator: true,
        }
    }
}
