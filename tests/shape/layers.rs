//! Imports in `graph-runtime/src` point down the list in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

const SOURCE: &str = "graph-runtime/src";

/// From the top down. Modules in one row may use each other.
const LAYERS: &[&[&str]] = &[
    &["temporal"],
    &["server"],
    &["agent"],
    &["model"],
    &["draw"],
    &["engine"],
    &["backend", "testing"],
    &["checkpoint", "store"],
    &["state"],
    &["backoff", "error", "http", "json", "graph_macros"],
];

fn depth(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The first name of a path, or of each path in a `{..}` list.
fn first_names(paths: &str) -> Vec<&str> {
    let mut starts = vec![usize::from(paths.starts_with('{'))];
    let mut open = 0;
    for (at, character) in paths.char_indices() {
        match character {
            '{' => open += 1,
            '}' => open -= 1,
            ',' if open == 1 => starts.push(at + 1),
            _ => {}
        }
        if open == 0 {
            break;
        }
    }
    let names = starts
        .into_iter()
        .filter_map(|at| paths[at..].trim_start().split(|c| !is_in_name(c)).next());
    names.filter(|name| !name.is_empty()).collect()
}

/// The module that a name at the crate's root comes from.
fn home<'a>(name: &'a str, root: &'a str) -> Option<&'a str> {
    let exports = root
        .split("\npub use ")
        .skip(1)
        .filter_map(|export| export.split_once("::"));
    let mut homes = exports.filter(|(_, names)| first_names(names).contains(&name));
    depth(name).map(|_| name).or_else(|| Some(homes.next()?.0))
}

/// What `file`, a path inside the source folder, takes from the layers above its own.
fn upward_imports(file: &Path, text: &str) -> Vec<String> {
    let root = fs::read_to_string(Path::new(SOURCE).join("lib.rs")).unwrap();
    let module = file.with_extension("");
    let parts: Vec<&str> = module
        .iter()
        .filter_map(|part| part.to_str())
        .filter(|part| *part != "mod")
        .collect();
    let own = depth(parts[0]).unwrap_or_else(|| panic!("give `{}` a place in `LAYERS`", parts[0]));
    let code: String = text
        .split_inclusive('\n')
        .filter(|line| !line.trim().starts_with("//"))
        .collect();
    let ways_to_root = [
        "crate::".into(),
        "graph_runtime::".into(),
        "super::".repeat(parts.len()),
    ];
    let paths = ways_to_root.iter().flat_map(|way| {
        code.match_indices(way)
            .map(|(at, _)| &code[at + way.len()..])
    });
    let is_above = |name: &&str| {
        home(name, &root)
            .and_then(depth)
            .is_some_and(|other| other < own)
    };
    paths
        .flat_map(first_names)
        .filter(is_above)
        .map(|name| format!("{} uses {name}", file.display()))
        .collect()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                files_in(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

#[test]
fn no_module_uses_one_above_it() {
    let mut upward = Vec::new();
    for path in files_in(Path::new(SOURCE)) {
        let file = path.strip_prefix(SOURCE).unwrap();
        // These two gather names from every layer, and unit tests run against real backends.
        let is_exempt = ["lib.rs", "private.rs", "tests.rs"]
            .iter()
            .any(|name| file.ends_with(name));
        if !is_exempt && file.extension().is_some_and(|extension| extension == "rs") {
            upward.extend(upward_imports(file, &fs::read_to_string(&path).unwrap()));
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    let text = "/// [`crate::agent`]\nuse crate::{Error, store::{Item, Put}, Context};\nuse super::super::model::Model;";
    let found = upward_imports(Path::new("state/key.rs"), text);
    assert_eq!(
        found,
        ["store", "Context", "model"].map(|name| format!("state/key.rs uses {name}"))
    );
}
