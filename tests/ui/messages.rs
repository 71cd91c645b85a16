use super::case::{self, Case};
use crate::scratch::{Scratch, succeed};
use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

/// Rustc's own wording changes between versions.
const SNAPSHOT_VERSION: &str = "1.95.";

fn has_snapshot_version() -> bool {
    let version = succeed(Command::new(env!("CARGO")).arg("--version"));
    version.starts_with(&format!("cargo {SNAPSHOT_VERSION}"))
}

fn project(name: &str) -> Scratch {
    let project = Scratch::new(name);
    project.package(
        ".",
        name,
        &[crate::scratch::SERDE, "schemars = \"1\""].join("\n"),
    );
    project.write("src/common.rs", include_str!("common.rs"));
    project
}

/// Trybuild builds anew all that the package it runs in depends on. So the test starts itself again in a
/// small package, which also keeps the workspace's features out of the snapshots.
#[test]
fn the_output_matches_its_snapshots() {
    const PACKAGE: &str = "ui-snapshots";
    if std::env::var("CARGO_PKG_NAME").is_ok_and(|name| name == PACKAGE) {
        return trybuild::TestCases::new().compile_fail("tests/ui/fail/*.rs");
    }
    if !has_snapshot_version() {
        return eprintln!(
            "the snapshots belong to Rust {SNAPSHOT_VERSION}x, so only the phrases are checked"
        );
    }
    let project = project(PACKAGE);
    project.write("src/lib.rs", "");
    project.write("tests/ui/common.rs", include_str!("common.rs"));
    let cases = Path::new("tests/ui/fail");
    let copies = project.folder().join("tests/ui/fail");
    copy_files(cases, &copies);
    let mut test = project.command(std::env::current_exe().unwrap());
    test.env("CARGO_PKG_NAME", PACKAGE)
        .env("CARGO_MANIFEST_DIR", project.folder());
    let summary = succeed(test.args(["--exact", "ui::messages::the_output_matches_its_snapshots"]));
    assert!(summary.contains("1 passed"), "{summary}");
    if std::env::var("TRYBUILD").is_ok_and(|mode| mode == "overwrite") {
        copy_files(&copies, cases);
    }
}

fn copy_files(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for file in fs::read_dir(from).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), to.join(file.file_name())).unwrap();
    }
}

#[test]
fn each_mistake_gives_one_clear_error() {
    let cases = case::all();
    let project = project("ui-mistakes");
    cases
        .iter()
        .for_each(|case| _ = project.write(&format!("src/bin/{}.rs", case.name), &case.source));
    let output = project
        .cargo("check")
        .args(["--keep-going", "--message-format=json"])
        .output()
        .unwrap();
    let mut errors = HashMap::<String, Vec<String>>::new();
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let line: serde_json::Value = serde_json::from_str(line).unwrap();
        if line["message"]["level"] == "error" {
            let case = line["target"]["name"].as_str();
            let text = line["message"]["rendered"].as_str();
            let shown = errors.entry(case.unwrap().into()).or_default();
            // Cargo, too, shows a text only once.
            if !shown.iter().any(|earlier| Some(&**earlier) == text) {
                shown.push(text.unwrap().into());
            }
        }
    }
    let is_strict = has_snapshot_version();
    let complaint = |case: &Case| {
        let errors = errors.get(&case.name).map_or(&[][..], Vec::as_slice);
        Some(format!(
            "{}: {}\n{}",
            case.name,
            fault(case, errors, is_strict)?,
            errors.concat()
        ))
    };
    let complaints: Vec<String> = cases.iter().filter_map(complaint).collect();
    assert!(
        complaints.is_empty(),
        "{}{}",
        complaints.concat(),
        String::from_utf8_lossy(&output.stderr)
    );
}

fn fault(case: &Case, errors: &[String], is_strict: bool) -> Option<String> {
    let missing = case
        .phrases
        .iter()
        .find(|phrase| !errors.iter().any(|error| error.contains(*phrase)));
    // Quoting the standard library would also tie a snapshot to the `rust-src` component.
    let is_cluttered = |error: &String| {
        let is_elsewhere =
            |line: &&str| line.trim().starts_with("--> ") && !line.contains("--> src");
        let quotes: Vec<&str> = error.lines().filter(is_elsewhere).collect();
        quotes.len() > 1 || quotes.iter().any(|quote| !quote.contains("graph-runtime"))
    };
    match missing {
        Some(phrase) => Some(format!("no error says {phrase:?}")),
        None if errors.is_empty() => Some("it compiles".into()),
        None if !is_strict => None,
        None if errors.len() != case.phrases.len() => {
            Some(format!("expected {} errors", case.phrases.len()))
        }
        None => errors
            .iter()
            .any(is_cluttered)
            .then(|| "an error quotes too much of others' code".into()),
    }
}

#[test]
fn each_case_compiles_once_it_is_fixed() {
    let project = project("ui-twins");
    let mut root = String::from("#![allow(unused)]\n");
    for Case { name, twin, .. } in case::all() {
        project.write(&format!("src/twins/{name}.rs"), twin);
        root += &format!("#[path = \"twins/{name}.rs\"]\nmod {name};\n");
    }
    project.write("src/lib.rs", root);
    succeed(&mut project.cargo("check"));
}
