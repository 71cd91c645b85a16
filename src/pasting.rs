//! A Rust block in Markdown must work when it is pasted, so the doctests must compile just what a reader sees.

use std::fs;
use std::path::Path;

const FOLDERS: [&str; 2] = ["docs", "graph-macros/src/examples"];

/// Each Markdown page's path from the root of the repository, and its text.
fn pages() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut paths = vec!["README.md".to_owned()];
    for folder in FOLDERS {
        for entry in fs::read_dir(root.join(folder)).unwrap() {
            paths.push(format!("{folder}/{}", entry.unwrap().file_name().display()));
        }
    }
    paths.retain(|path| path.ends_with(".md"));
    let with_text = |path: String| {
        let text = fs::read_to_string(root.join(&path)).unwrap();
        (path, text)
    };
    paths.into_iter().map(with_text).collect()
}

/// The lines inside Rust blocks, with their numbers.
fn rust_lines(text: &str) -> Vec<(usize, &str)> {
    let mut lines = Vec::new();
    let mut open_block = None;
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.trim();
        match (open_block, line.strip_prefix("```")) {
            (None, Some(language)) => open_block = Some(language),
            (Some(_), Some(_)) => open_block = None,
            // Rustdoc takes a block that names no language for Rust.
            (Some(language), None) if language.is_empty() || language.starts_with("rust") => {
                lines.push((number, line));
            }
            _ => {}
        }
    }
    lines
}

fn hidden_lines(text: &str) -> Vec<usize> {
    rust_lines(text)
        .into_iter()
        .filter(|(_, line)| *line == "#" || line.starts_with("# "))
        .map(|(number, _)| number)
        .collect()
}

#[test]
fn no_rust_block_hides_a_line() {
    let sample = "# Title\n```sh\n# comment\n```\n```rust,no_run\n#[test]\n  # use a;\n#\n```";
    assert_eq!(hidden_lines(sample), [7, 8]);

    for (path, text) in pages() {
        let hidden = hidden_lines(&text);
        assert!(hidden.is_empty(), "{path} hides lines {hidden:?}");
    }
}

#[test]
fn every_page_with_a_rust_block_is_a_doctest() {
    let listing = include_str!("lib.rs");
    for (path, text) in pages() {
        assert!(
            rust_lines(&text).is_empty() || listing.contains(&format!("\"../{path}\"")),
            "add {path} to src/lib.rs"
        );
    }
}
