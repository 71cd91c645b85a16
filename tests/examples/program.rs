//! Builds and runs an example.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

/// `cargo test --test programs` does not build the examples, so this does.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut build = crate::cargo_build();
    build.arg("--examples");
    assert!(
        build.status().unwrap().success(),
        "the examples do not build"
    );
    PathBuf::from(env!("CARGO_TARGET_TMPDIR"))
        .with_file_name("debug")
        .join("examples")
});

/// The example, with no model or key from the developer's own environment.
pub fn example(name: &str) -> Command {
    let mut command = Command::new(FOLDER.join(name));
    command
        .env_remove("GRAPH_MODEL")
        .env_remove("TAVILY_API_KEY");
    command
}

/// What the program prints when `typed` is its input: `Ok` with its output, or `Err` with its error text.
pub fn run(command: &mut Command, typed: &str) -> Result<String, String> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A program may end without reading all of it.
    let _ = child.stdin.take().unwrap().write_all(typed.as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() {
        Ok(text(output.stdout))
    } else {
        Err(text(output.stderr))
    }
}

/// Checks that the pieces appear in this order.
#[track_caller]
pub fn assert_shows(output: &str, pieces: &[&str]) {
    let mut rest = output;
    for piece in pieces {
        rest = rest
            .split_once(piece)
            .unwrap_or_else(|| panic!("no {piece:?} in its place in:\n{output}"))
            .1;
    }
}
