//! The members of a document that the model does not see. They are kept apart while it patches the rest, and
//! follow the objects that they belong to.

use std::collections::{BTreeMap, HashSet};

use json_patch::PatchOperation;
use serde_json::{Map, Value};

use super::fit::member_path;
use crate::json;

const UNCLEAR: &str = "it is unclear which item is which; patch the members that change, and add or remove whole items";

/// What was taken out of one value.
#[derive(Clone, Default)]
pub(super) struct Hidden {
    members: Map<String, Value>,
    /// From inside the members that stay. Removing one keeps this, so that adding it again resets nothing.
    in_members: BTreeMap<String, Hidden>,
    in_items: Vec<ListItem>,
}

#[derive(Clone)]
struct ListItem {
    /// `None` while it is out of the list.
    index: Option<usize>,
    /// What the model was shown, by which the item is known if it is written again.
    shown: Value,
    hidden: Hidden,
}

impl Hidden {
    /// Takes the members at `paths` out of `value`, which is itself at `path`.
    pub fn take(value: &mut Value, path: &str, paths: &HashSet<String>) -> Self {
        let mut taken = Hidden::default();
        match value {
            _ if paths.is_empty() => {}
            Value::Object(members) => members.retain(|name, member| {
                let path = member_path(path, name);
                if paths.contains(&path) {
                    taken.members.insert(name.clone(), member.take());
                    return false;
                }
                let inside = Hidden::take(member, &path, paths);
                taken
                    .in_members
                    .extend((!inside.is_empty()).then(|| (name.clone(), inside)));
                true
            }),
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let hidden = Hidden::take(item, &format!("{path}/{index}"), paths);
                    if !hidden.is_empty() {
                        taken.in_items.push(ListItem {
                            index: Some(index),
                            shown: item.clone(),
                            hidden,
                        });
                    }
                }
            }
            _ => {}
        }
        taken
    }

    fn is_empty(&self) -> bool {
        self.members.is_empty() && self.in_members.is_empty() && self.in_items.is_empty()
    }

    /// Puts the members back, over any of the same name. Returns whether every object was there to take them.
    pub fn restore(&self, value: &mut Value) -> bool {
        let mut is_whole = value.is_object() || self.members.is_empty();
        if let Value::Object(members) = value {
            members.extend(self.members.clone());
        }
        for (name, inside) in &self.in_members {
            is_whole &= value
                .get_mut(name)
                .is_some_and(|member| inside.restore(member));
        }
        for ListItem { index, hidden, .. } in &self.in_items {
            is_whole &= index
                .and_then(|index| value.get_mut(index))
                .is_none_or(|item| hidden.restore(item));
        }
        is_whole
    }

    /// Keeps up with a patch that has just been applied to `document`. The error is for the model.
    pub fn follow(&mut self, patch: &PatchOperation, document: &Value) -> Result<(), &'static str> {
        let path: Vec<_> = patch
            .path()
            .tokens()
            .map(|token| token.decoded().into_owned())
            .collect();
        self.follow_inside(patch, &path, document)
    }

    fn follow_inside(
        &mut self,
        patch: &PatchOperation,
        path: &[String],
        value: &Value,
    ) -> Result<(), &'static str> {
        let [step, rest @ ..] = path else {
            return self.find_items_in(value);
        };
        let Value::Array(list) = value else {
            let inside = self.in_members.get_mut(step);
            return inside.map_or(Ok(()), |inside| {
                inside.follow_inside(patch, rest, &value[step])
            });
        };
        // The step `-` stands for the list's end.
        let at = step.parse().unwrap_or(list.len().saturating_sub(1));
        match (patch, rest) {
            (PatchOperation::Remove(_), []) => {
                self.move_items(|index| (index != at).then(|| index - usize::from(index > at)));
                return Ok(());
            }
            (PatchOperation::Add(_), []) => {
                self.move_items(|index| Some(index + usize::from(index >= at)));
                let is_back = |item: &&mut ListItem| {
                    item.index.is_none() && json::equal(&item.shown, &list[at])
                };
                if let Some(item) = self.in_items.iter_mut().find(is_back) {
                    item.index = Some(at);
                }
            }
            (_, []) => {
                let mut alike = self
                    .in_items
                    .iter()
                    .filter(|item| json::equal(&item.shown, &list[at]))
                    .peekable();
                if alike.peek().is_some() && alike.all(|item| item.index != Some(at)) {
                    return Err(UNCLEAR);
                }
            }
            _ => {}
        }
        let item = self.in_items.iter_mut().find(|item| item.index == Some(at));
        item.map_or(Ok(()), |item| {
            item.hidden.follow_inside(patch, rest, &value[at])
        })
    }

    fn move_items(&mut self, new_index: impl Fn(usize) -> Option<usize>) {
        for item in &mut self.in_items {
            item.index = item.index.and_then(&new_index);
        }
    }

    /// Finds each list's items again, in a value that was written whole.
    fn find_items_in(&mut self, value: &Value) -> Result<(), &'static str> {
        for (name, inside) in &mut self.in_members {
            inside.find_items_in(&value[name])?;
        }
        let mut unclaimed: Vec<_> = value.as_array().into_iter().flatten().enumerate().collect();
        for item in &mut self.in_items {
            let found = unclaimed
                .iter()
                .position(|(_, written)| json::equal(written, &item.shown));
            item.index = found.map(|found| unclaimed.remove(found).0);
            item.hidden
                .find_items_in(item.index.map_or(&Value::Null, |index| &value[index]))?;
        }
        // One that is gone while another is new may have been edited.
        let is_clear =
            unclaimed.is_empty() || self.in_items.iter().all(|item| item.index.is_some());
        if is_clear { Ok(()) } else { Err(UNCLEAR) }
    }
}
