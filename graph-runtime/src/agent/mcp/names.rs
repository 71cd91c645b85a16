//! Tool names that providers accept.

use std::collections::HashMap;

const MAX_LENGTH: usize = 64;

/// A name for each of `originals`, which must be distinct. The result does not depend on their order.
pub(super) fn acceptable(prefix: &str, originals: &[&str]) -> Vec<String> {
    let wanted: Vec<_> = originals
        .iter()
        .map(|name| format!("{prefix}{name}"))
        .collect();
    let mut uses = HashMap::<_, usize>::new();
    wanted
        .iter()
        .for_each(|name| *uses.entry(plain(name)).or_default() += 1);
    let distinct = |wanted: &String| {
        let name = plain(wanted);
        if name.len() <= MAX_LENGTH && (name == *wanted || uses[&name] == 1) {
            return name;
        }
        let suffix = format!("_{:08x}", crc32fast::hash(wanted.as_bytes()));
        name[..name.len().min(MAX_LENGTH - suffix.len())].to_owned() + &suffix
    };
    wanted.iter().map(distinct).collect()
}

fn plain(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    // Gemini also wants a letter or `_` first.
    if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        name
    } else {
        format!("_{name}")
    }
}
