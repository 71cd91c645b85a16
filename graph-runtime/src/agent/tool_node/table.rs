//! A node's tools, by name.

use std::collections::BTreeMap;

use crate::agent::tools::Runnable;
use crate::model::{ToolSpec, ToolSpecs};
use crate::state::State;
use crate::{Error, Result};

pub(super) struct Table<S: State, D: 'static> {
    pub tools: Vec<Box<dyn Runnable<S, D>>>,
    pub specs: ToolSpecs,
    positions: BTreeMap<String, usize>,
}

impl<S: State, D> Table<S, D> {
    pub fn new(tools: Vec<Box<dyn Runnable<S, D>>>) -> Result<Self> {
        let specs: ToolSpecs = tools.iter().map(|tool| tool.spec()).collect();
        let mut positions = BTreeMap::new();
        for (position, ToolSpec { name, .. }) in specs.iter().enumerate() {
            let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
            if !(1..=64).contains(&name.len()) || !name.bytes().all(is_allowed) {
                let rule = "providers allow 1 to 64 ASCII letters, digits, `_` and `-`";
                return Err(Error::msg(format_args!(
                    "a tool cannot be named {name:?}: {rule}"
                )));
            }
            if positions.insert(name.clone(), position).is_some() {
                return Err(Error::msg(format_args!(
                    "two tools are named `{name}`; rename or drop one"
                )));
            }
        }
        Ok(Table {
            tools,
            specs,
            positions,
        })
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        self.positions.get(name).copied().ok_or_else(|| {
            let names: Vec<_> = self
                .specs
                .iter()
                .map(|spec| format!("`{}`", spec.name))
                .collect();
            let known = if names.is_empty() {
                "none".into()
            } else {
                names.join(", ")
            };
            Error::msg(format_args!(
                "there is no tool named `{name}`; the tools are: {known}"
            ))
        })
    }
}
