use super::{case, source};
use crate::scratch::{Scratch, succeed};
use std::process::Command;

#[test]
fn every_case_compiles_and_runs_as_recorded() {
    let cases = case::load();
    let project = Scratch::new("conformance-runs");
    let mut main = ["case", "replay", "state"].map(source::shared).concat();
    let mut subjects = String::new();
    for (number, case) in cases.iter().enumerate() {
        project.write(
            &format!("case{number}.rs"),
            source::module(case, |node| node.writes.clone()),
        );
        main += &format!("mod case{number};\n");
        subjects += &format!("&case{number}::Case::new, ");
    }
    let main = project.write(
        "main.rs",
        format!("{main}fn main() {{ replay::all(&[{subjects}]) }}\n"),
    );
    let program = main.with_extension(std::env::consts::EXE_EXTENSION);
    succeed(
        rustc_with_our_dependencies()
            .arg(&main)
            .arg("-o")
            .arg(&program),
    );

    let summary = succeed(&mut Command::new(program));
    print!("\n{summary}");
    let runs: usize = cases.iter().map(|case| case.runs.len()).sum();
    assert_eq!(
        summary.trim(),
        format!("conformance: {} cases, {runs} runs", cases.len())
    );
}

/// Links against the libraries that this test was built with. A crate of its own would build them all again.
fn rustc_with_our_dependencies() -> Command {
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--edition=2024", "--cap-lints=allow"]);
    let mut cargo = crate::cargo_build();
    cargo.args(["--lib", "--message-format=json"]);
    if cfg!(feature = "sqlite") {
        rustc.arg("--cfg=feature=\"sqlite\"");
    }
    for line in succeed(&mut cargo).lines() {
        let artifact: serde_json::Value = serde_json::from_str(line).unwrap();
        let (Some(name), Some(file)) = (
            artifact["target"]["name"].as_str(),
            artifact["filenames"][0].as_str(),
        ) else {
            continue;
        };
        if ["graph_runtime", "serde", "serde_json", "tempfile", "tokio"].contains(&name) {
            let folder = std::path::Path::new(file).parent().unwrap().display();
            rustc.args([
                format!("--extern={name}={file}"),
                format!("-Ldependency={folder}"),
            ]);
        }
    }
    rustc
}
