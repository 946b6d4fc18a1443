//! Edits of one file take turns, so that neither undoes the other.

use anyhow::{Context, Result, ensure};
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The right to replace a file, from before it is read until this is dropped.
pub struct Turn {
    path: PathBuf,
    version: Version,
    _locked: File,
}

/// Tells a file from one that replaced it, and from itself after a write.
#[derive(PartialEq)]
struct Version {
    #[cfg(unix)]
    inode: u64,
    size: u64,
    modified: SystemTime,
}

impl Version {
    fn of(metadata: Metadata) -> io::Result<Self> {
        Ok(Self {
            #[cfg(unix)]
            inode: std::os::unix::fs::MetadataExt::ino(&metadata),
            size: metadata.len(),
            modified: metadata.modified()?,
        })
    }
}

impl Turn {
    pub fn wait_for(path: &Path) -> Result<Self> {
        let wait = || -> io::Result<Self> {
            loop {
                let file = File::open(path)?;
                #[cfg(unix)]
                lock(&file, path);
                let version = Version::of(file.metadata()?)?;
                // The edit that we waited for has put a new file there, which has a lock of its own.
                if version == Version::of(path.metadata()?)? {
                    return Ok(Self { path: path.to_owned(), version, _locked: file });
                }
            }
        };
        wait().with_context(|| format!("{}: cannot read", path.display()))
    }

    /// Other programs take no turns.
    pub fn ensure_unchanged(&self) -> Result<()> {
        ensure!(
            self.version == Version::of(self.path.metadata()?)?,
            "another program changed it during the edit; run the edit again"
        );
        Ok(())
    }
}

/// Some network file systems have no locks. There `ensure_unchanged` fails the later edit.
#[cfg(unix)]
fn lock(file: &File, path: &Path) {
    use rustix::fs::{FlockOperation, flock};
    if flock(file, FlockOperation::NonBlockingLockExclusive) == Err(rustix::io::Errno::WOULDBLOCK) {
        super::terminal::note(format_args!("{} is locked by another edit; waiting", path.display()));
        let _ = flock(file, FlockOperation::LockExclusive);
    }
}
