//! The crates in `crates/` stand outside the workspace, and depend only on graph-runtime, tokio and each
//! other. They forbid warnings, with most of the optional lints turned on.

use crate::scratch::{Scratch, runtime_named, succeed};

const LINTS: &str = r#"
[lints.rust]
warnings = { level = "forbid", priority = -2 }
unused = { level = "forbid", priority = -1 }
nonstandard_style = { level = "forbid", priority = -1 }
rust_2018_idioms = { level = "forbid", priority = -1 }
missing_docs = "forbid"
missing_debug_implementations = "forbid"
single_use_lifetimes = "forbid"
trivial_casts = "forbid"
unreachable_pub = "forbid"
unsafe_code = "forbid"
unused_lifetimes = "forbid"
unused_qualifications = "forbid"
unused_results = "forbid"
variant_size_differences = "forbid"

[lints.clippy]
pedantic = { level = "deny", priority = -1 }
nursery = { level = "deny", priority = -1 }
indexing_slicing = "deny"
panic = "deny"
unwrap_used = "deny"
wildcard_enum_match_arm = "deny"
"#;

fn assert_builds(subcommand: &str) {
    let project = Scratch::new(&format!("users-crates-{subcommand}"));
    project.package("notes", "notes", LINTS);
    project.write("notes/src/lib.rs", include_str!("crates/notes.rs"));
    project.package(
        "research",
        "research",
        &format!("notes.path = \"../notes\"\n{LINTS}"),
    );
    project.write("research/src/lib.rs", include_str!("crates/research.rs"));
    let others = "notes.path = \"notes\"\nresearch.path = \"research\"\ntokio = \"1\"";
    // The derives of serde, which `#[tool]` uses, allow some of these, and that is an error under `forbid`.
    project.package(
        ".",
        "app",
        &format!("{others}\n{}", LINTS.replace("forbid", "deny")),
    );
    project.write("src/main.rs", include_str!("crates/app.rs"));
    let output = project
        .cargo(subcommand)
        .arg("--workspace")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && !printed.contains("warning"),
        "{printed}"
    );
}

#[test]
fn a_state_its_graph_and_a_parent_graph_can_each_have_a_crate() {
    assert_builds("check");
}

#[test]
#[ignore = "needs clippy"]
fn the_macros_raise_no_clippy_lint() {
    assert_builds("clippy");
}

/// `renamed.rs` uses every macro without the prelude. The others are the usual crates, with one name changed.
#[test]
fn the_macros_work_under_another_name_and_by_a_re_export() {
    let project = Scratch::new("users-crates-renamed");
    let through =
        |name: &str, source: &str| source.replace("graph_runtime::", &format!("{name}::"));
    project.bare_package("facade", "facade", &runtime_named("agents"));
    project.write("facade/src/lib.rs", include_str!("crates/renamed.rs"));
    project.bare_package("notes", "notes", "my-agents.workspace = true");
    project.write(
        "notes/src/lib.rs",
        through("my_agents", include_str!("crates/notes.rs")),
    );
    project.bare_package(
        "research",
        "research",
        "facade.path = \"../facade\"\nnotes.path = \"../notes\"",
    );
    project.write(
        "research/src/lib.rs",
        through("facade", include_str!("crates/research.rs")),
    );
    let others = "facade.path = \"facade\"\nnotes.path = \"notes\"\nresearch.path = \"research\"\ntokio = \"1\"";
    let inherited = format!("[workspace.dependencies]\n{}", runtime_named("my-agents"));
    project.bare_package(".", "app", &format!("{others}\n{inherited}"));
    project.write(
        "src/main.rs",
        through("facade", include_str!("crates/app.rs")),
    );
    succeed(project.cargo("check").arg("--workspace"));
}
