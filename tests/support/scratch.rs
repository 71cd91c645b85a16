//! Generated crates that stand outside the workspace, as a user's do.
#![allow(dead_code)]

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const SERDE: &str = r#"serde = { version = "1", features = ["derive"] }"#;

/// The line of a manifest that depends on `graph-runtime` under this name.
pub fn runtime_named(name: &str) -> String {
    format!(
        "{name} = {{ package = \"graph-runtime\", path = {:?} }}",
        format!("{ROOT}/graph-runtime")
    )
}

pub struct Scratch(PathBuf);

impl Scratch {
    /// An empty folder under the target folder. It stays afterwards, to be looked at.
    pub fn new(name: &str) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        Self(folder)
    }

    pub fn write(&self, file: &str, text: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// A package that depends on `graph-runtime` and `dependencies`. The one in `.` is the root.
    pub fn package(&self, folder: &str, name: &str, dependencies: &str) {
        self.bare_package(
            folder,
            name,
            &format!("{}\n{dependencies}", runtime_named("graph-runtime")),
        );
    }

    /// A package that depends only on `dependencies`.
    pub fn bare_package(&self, folder: &str, name: &str, dependencies: &str) {
        let mut manifest = format!(
            "[package]\nname = {name:?}\nedition = \"2024\"\n\n[dependencies]\n{dependencies}\n"
        );
        if folder == "." {
            manifest += "\n[workspace]\n\n[profile.dev.package.\"*\"]\ndebug = false\n";
            self.write(
                "Cargo.lock",
                fs::read(format!("{ROOT}/Cargo.lock")).unwrap(),
            );
        }
        self.write(&format!("{folder}/Cargo.toml"), manifest);
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// All scratch crates share a target folder, so that their dependencies are built once.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.0)
            .env("CARGO_NET_OFFLINE", "true");
        command.env("CARGO_TARGET_DIR", self.0.with_file_name("scratch-target"));
        command
    }

    pub fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = self.command(env!("CARGO"));
        cargo.args([subcommand, "--quiet", "--color=never"]);
        cargo
    }
}

/// Returns what the command printed.
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}
