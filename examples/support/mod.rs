//! Picks the model for an example.

use graph_runtime::model::{Model, Scripted};
use graph_runtime::prelude::Result;

/// The model that `GRAPH_MODEL` names, such as `anthropic:NAME`, or else the stand-in.
pub fn model_or(stand_in: Scripted) -> Result<Model> {
    Ok(Model::from_env()?.unwrap_or_else(|| {
        eprintln!("GRAPH_MODEL is not set, so a script stands in for the model. Everything else is real.");
        Model::new(stand_in)
    }))
}
