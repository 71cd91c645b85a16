//! Tests that compile or run whole programs. They share a binary so that one's wait for the compiler is another's turn.

mod conformance;
mod examples;
#[path = "support/scratch.rs"]
mod scratch;
mod ui;

use std::process::Command;

/// `cargo build` with the features of this test, so that it reuses what was built for the test.
fn cargo_build() -> Command {
    let features = [
        ("sqlite", cfg!(feature = "sqlite")),
        ("postgres", cfg!(feature = "postgres")),
        ("providers", cfg!(feature = "providers")),
        ("mcp", cfg!(feature = "mcp")),
        ("tavily", cfg!(feature = "tavily")),
        ("server", cfg!(feature = "server")),
        ("temporal", cfg!(feature = "temporal")),
        ("full", cfg!(feature = "full")),
        ("default", cfg!(feature = "default")),
    ];
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.args(["build", "--quiet", "--offline", "--no-default-features"]);
    for (name, is_on) in features {
        if is_on {
            cargo.args(["--features", name]);
        }
    }
    cargo
}
