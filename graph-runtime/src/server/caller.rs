//! What a graph's factory is told of a run.

use super::Refusal;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::fmt;
use std::sync::Arc;

/// Who asked for a run, and with what config.
#[derive(Clone, Default)]
pub struct Caller {
    pub(crate) identity: Option<Arc<str>>,
    pub(crate) config: Arc<Map<String, Value>>,
}

impl Caller {
    /// The user that the [auth hook](super::Server::auth) named. Unlike the config, a caller cannot choose it.
    pub fn identity(&self) -> Option<&str> {
        self.identity.as_deref()
    }

    /// The request's `config.configurable`, with its `context` laid over it.
    pub fn config(&self) -> &Map<String, Value> {
        &self.config
    }

    /// The config as a type of your own. The error names the field, and is shown to the caller.
    pub fn config_as<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        serde_path_to_error::deserialize(&*self.config)
            .map_err(|error| Refusal::invalid(format!("the config does not fit: {error}")))
    }
}

/// Leaves out the config's values, which may be keys.
impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.config.keys().collect();
        f.debug_struct("Caller")
            .field("identity", &self.identity)
            .field("config", &names)
            .finish()
    }
}
