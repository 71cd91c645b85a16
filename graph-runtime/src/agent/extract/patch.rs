//! The part of JSON Patch that a model may use.

use json_patch::PatchOperation;
use serde_json::Value;

use super::view::View;

/// Each patch could otherwise nest the document further than the last.
const MAX_PATH_DEPTH: usize = 100;

/// Applies all of the patches or none. The error is for the model.
pub(super) fn apply(document: &mut View, patches: &[PatchOperation]) -> Result<(), String> {
    let mut patched = document.clone();
    for patch in patches {
        let applied = permit(&patched.shown, patch).and_then(|()| {
            json_patch::patch_unsafe(&mut patched.shown, std::slice::from_ref(patch)).map_err(
                |_| "there is no such place; `add` creates a member, once its parent exists",
            )?;
            patched.hidden.follow(patch, &patched.shown)
        });
        applied.map_err(|reason| {
            format!(
                "no patch was applied, because of `{}`: {reason}",
                patch.path()
            )
        })?;
    }
    *document = patched;
    Ok(())
}

pub(super) fn removes_everything(patches: &[PatchOperation]) -> bool {
    matches!(patches, [PatchOperation::Remove(remove)] if remove.path.is_root())
}

fn permit(document: &Value, patch: &PatchOperation) -> Result<(), &'static str> {
    let path = patch.path();
    let would_lose_content = || match document.pointer(path.as_str()) {
        Some(Value::Array(items)) => !items.is_empty(),
        Some(Value::Object(members)) => !members.is_empty(),
        _ => false,
    };
    let is_in_list = || {
        path.parent()
            .and_then(|list| document.pointer(list.as_str()))
            .is_some_and(Value::is_array)
    };
    match patch {
        PatchOperation::Move(_) | PatchOperation::Copy(_) | PatchOperation::Test(_) => {
            Err("only add, replace and remove are allowed")
        }
        _ if path.count() > MAX_PATH_DEPTH => Err("the path is too deep"),
        _ if path.is_root() && would_lose_content() => {
            Err("patch the parts that change, not the whole document")
        }
        // By the standard this overwrites, where a model nearly always means to extend.
        PatchOperation::Add(_) if would_lose_content() && !is_in_list() => Err(
            "it already has content; add inside it (a list's end is `/-`), or use `replace` to discard it",
        ),
        _ => Ok(()),
    }
}
