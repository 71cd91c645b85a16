//! Imports in `graph-runtime/src` point down the lists in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

/// A folder whose modules are in layers.
struct Layered {
    folder: &'static str,
    root_file: &'static str,
    /// How other files name the folder's module, besides through `super`.
    paths: &'static [&'static str],
    /// From the top down. Modules in one row may use each other.
    layers: &'static [&'static [&'static str]],
}

const CRATE: Layered = Layered {
    folder: "graph-runtime/src",
    root_file: "lib.rs",
    paths: &["crate::", "graph_runtime::"],
    layers: &[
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
    ],
};

const ENGINE: Layered = Layered {
    folder: "graph-runtime/src/engine",
    root_file: "mod.rs",
    paths: &["crate::engine::", "crate::"],
    layers: &[
        &["thread"],
        &["subgraph"],
        &["graph"],
        &["run"],
        &["blueprint", "adapt", "check"],
        &["context"],
        &["persistence"],
        &["format"],
        &[
            "events",
            "settings",
            "stop_reason",
            "interrupt",
            "wiring",
            "retry",
        ],
        &["cache", "error", "scope"],
        &["checkpoint_id", "task"],
    ],
};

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

impl Layered {
    fn depth(&self, module: &str) -> Option<usize> {
        self.layers.iter().position(|layer| layer.contains(&module))
    }

    /// The depth of a module, or of the one that the root file exports this name from.
    fn depth_of_name(&self, name: &str, root: &str) -> Option<usize> {
        let exports = root
            .split(" use ")
            .skip(1)
            .filter_map(|export| export.split_once("::"));
        let mut homes = exports.filter(|(_, names)| first_names(names).contains(&name));
        self.depth(name).or_else(|| self.depth(homes.next()?.0))
    }

    /// What `file`, a path inside the folder, takes from the layers above its own.
    fn upward_imports(&self, file: &Path, text: &str) -> Vec<String> {
        let root = fs::read_to_string(Path::new(self.folder).join(self.root_file)).unwrap();
        let module = file.with_extension("");
        let parts: Vec<&str> = module
            .iter()
            .filter_map(|part| part.to_str())
            .filter(|part| *part != "mod")
            .collect();
        let own = self
            .depth(parts[0])
            .unwrap_or_else(|| panic!("give `{}` a layer", parts[0]));
        let code: String = text
            .split_inclusive('\n')
            .filter(|line| !line.trim().starts_with("//"))
            .collect();
        let through_super = "super::".repeat(parts.len());
        let ways_to_root = self.paths.iter().copied().chain([&*through_super]);
        let paths = ways_to_root.flat_map(|way| {
            code.match_indices(way)
                .map(|(at, _)| &code[at + way.len()..])
        });
        let is_above = |name: &&str| {
            self.depth_of_name(name, &root)
                .is_some_and(|other| other < own)
        };
        paths
            .flat_map(first_names)
            .filter(is_above)
            .map(|name| format!("{} uses {name}", file.display()))
            .collect()
    }

    fn check(&self) {
        let mut upward = Vec::new();
        for path in files_in(Path::new(self.folder)) {
            let file = path.strip_prefix(self.folder).unwrap();
            // The first two gather names from every layer, and unit tests run against real backends.
            let is_test = file.with_extension("").iter().any(|part| part == "tests");
            let is_exempt = file == self.root_file || file == "private.rs" || is_test;
            if !is_exempt && file.extension().is_some_and(|extension| extension == "rs") {
                upward.extend(self.upward_imports(file, &fs::read_to_string(&path).unwrap()));
            }
        }
        assert!(upward.is_empty(), "{upward:#?}");
    }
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
    CRATE.check();
}

#[test]
fn no_part_of_the_engine_uses_one_above_it() {
    ENGINE.check();
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    let text = "/// [`crate::agent`]\nuse crate::{Error, store::{Item, Put}, Context};\nuse super::super::model::Model;";
    let found = CRATE.upward_imports(Path::new("state/key.rs"), text);
    assert_eq!(
        found,
        ["store", "Context", "model"].map(|name| format!("state/key.rs uses {name}"))
    );
}
