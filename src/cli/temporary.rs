//! A file that is being written beside its destination. It takes that place whole, or is removed.

use super::access::{self, Access};
use super::signals::{self, Deferral};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Only `kill -9` or a crash leaves one behind, and no command reads it with its folder.
const PREFIX: &str = ".spirv-annotate-";

static EXISTING: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

pub struct Temporary {
    path: PathBuf,
    destination: PathBuf,
    _signals: Deferral,
}

fn existing() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    EXISTING.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Temporary {
    /// It has the permissions of the file that it will replace, or if there is none, `access`.
    pub fn create(destination: &Path, access: Access) -> io::Result<(Self, File)> {
        let signals = Deferral::begin();
        signals::ensure_not_interrupted()?;
        let replaced = fs::metadata(destination).ok();
        let access = if replaced.is_some() { Access::OWNER } else { access };
        let folder = destination.parent().unwrap_or(Path::new(""));
        let (file, path) = {
            let mut existing = existing();
            let made = tempfile::Builder::new().prefix(PREFIX).make_in(folder, |path| access.create(path))?;
            let (file, path) = made.keep()?;
            existing.insert(path.clone());
            (file, path)
        };
        let temporary = Self { path, destination: destination.to_owned(), _signals: signals };
        if let Some(replaced) = replaced {
            access::take_over(&file, &replaced)?;
        }
        Ok((temporary, file))
    }

    pub fn put_in_place(&self) -> io::Result<()> {
        let mut existing = existing();
        fs::rename(&self.path, &self.destination)?;
        existing.remove(&self.path);
        Ok(())
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let mut existing = existing();
        if existing.remove(&self.path) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Ends the process from any thread, with no time to unwind the others.
pub fn remove_all_and_exit(status: i32, last_words: impl FnOnce()) -> ! {
    // The lock is kept, so that no other thread makes another or puts one in place.
    let existing = existing();
    existing.iter().for_each(|path| _ = fs::remove_file(path));
    last_words();
    std::process::exit(status)
}

/// Writes to a temporary file until we are asked to stop.
pub struct Interruptible<'f>(pub &'f File);

impl Write for Interruptible<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        signals::ensure_not_interrupted()?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
