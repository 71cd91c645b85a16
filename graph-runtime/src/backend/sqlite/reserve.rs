//! Disk space that a server sets aside, since SQLite needs room in its log even to delete.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// Twice what the log holds before it is folded into the database.
const BYTES: u64 = 8 << 20;

pub(super) struct Reserve(PathBuf);

impl Reserve {
    pub fn beside(database: &Path) -> Self {
        let mut name = database.as_os_str().to_owned();
        name.push("-reserve");
        Self(name.into())
    }

    /// Sets the space aside, unless that has been done. It leaves half of a disk that has too little.
    pub fn make(&self) {
        if let Ok(file) = File::create_new(&self.0) {
            fill(file, true);
        }
    }

    /// Runs `work` with the space given back, if there is a reserve. If the work has freed pages, which `has_freed`
    /// tells, some of the space is left for the log of the writes that will fill them.
    pub fn spend<T>(
        &self,
        work: impl FnOnce() -> T,
        has_freed: impl FnOnce(&T) -> bool,
    ) -> Option<T> {
        let file = OpenOptions::new()
            .write(true)
            .truncate(true)
            .open(&self.0)
            .ok()?;
        let result = work();
        fill(file, has_freed(&result));
        Some(result)
    }
}

/// A reserve that falls short only helps less, so errors are of no account.
fn fill(mut file: File, leaves_room: bool) {
    let is_whole = io::copy(&mut io::repeat(0).take(BYTES), &mut file).is_ok();
    if !is_whole
        && leaves_room
        && let Ok(written) = file.metadata()
    {
        file.set_len(written.len() / 2).ok();
    }
}
