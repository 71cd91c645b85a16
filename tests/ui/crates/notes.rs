//! A state.

use graph_runtime::prelude::*;
use std::collections::BTreeSet;

/// What has been found out.
#[derive(State, Clone, Debug, Default)]
#[state(validate = Notes::check, version = 1, migrate = |_| Ok::<_, Error>(()))]
#[serde(rename_all = "camelCase", default = "Notes::default")]
#[schemars(description = "Notes")]
pub struct Notes {
    /// What to look for.
    #[serde(default = "String::new", skip_serializing_if = "String::is_empty", with = "String")]
    #[schemars(length(max = 80))]
    pub topic: String,
    /// The findings.
    #[reducer(append)]
    pub lines: Vec<String>,
    /// Where they come from.
    #[reducer(merge)]
    pub sources: BTreeSet<String>,
    /// A reducer that is a generic function.
    #[reducer(with = Extend::extend, update = Option<u8>)]
    pub ratings: Vec<u8>,
    #[reducer(with = |best, new| *best = new.max(*best))]
    best: u8,
    #[reducer(sum)]
    cost: f64,
}

impl Notes {
    fn check(&self) -> Result<()> {
        if self.cost < 100.0 { Ok(()) } else { Err("too costly".into()) }
    }
}

/// A state that borrows, and so cannot be stored.
#[derive(State, Clone, Debug, Default)]
pub struct Labels {
    /// The first.
    pub first: &'static str,
    /// The rest.
    #[reducer(append)]
    pub rest: Vec<&'static str>,
}
