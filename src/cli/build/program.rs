//! The file that a link makes.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// A program, a shared library, or the archive or object of a device link.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// In full. `None` where the compiler chooses a name that we do not know.
    pub path: Option<OsString>,
    /// Whether the link is for hardware, a report or a simulation.
    pub is_hardware: bool,
}

impl Program {
    /// Its path from `start`, or its bare name if it lies elsewhere.
    pub fn name(&self, start: &Path) -> String {
        let Some(path) = self.path.as_deref().map(Path::new) else { return "link".to_owned() };
        let bare = Path::new(path.file_name().unwrap_or_default());
        path.strip_prefix(start).unwrap_or(bare).to_string_lossy().into_owned()
    }

    /// Sees to it that no build tool takes the file for up to date, and says how, if there is one.
    pub fn invalidate(&self) -> Result<Option<&'static str>> {
        let Some(path) = self.path.as_deref().map(Path::new).filter(|path| is_linked_file(path)) else {
            return Ok(None);
        };
        // Hardware takes hours to compile, and `-reuse-exe` can take it from the old file.
        let (outcome, how) = if self.is_hardware {
            // To Ninja a time of 0 means something else.
            let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1);
            (File::open(path).and_then(|file| file.set_modified(long_ago)), "dated back to 1970")
        } else {
            (std::fs::remove_file(path), "deleted")
        };
        outcome.with_context(|| format!("{}: it looks up to date, and cannot be {how}", path.display()))?;
        Ok(Some(how))
    }
}

/// The path was read from another program's arguments, and might be `/dev/null` or a source.
fn is_linked_file(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && matches!(&magic, b"\x7fELF" | b"!<ar")
}
