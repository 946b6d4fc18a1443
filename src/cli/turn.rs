//! Edits of one file take turns, so that neither undoes the other.

use anyhow::{Context, Result, ensure};
use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Tells a file from one that replaced it, and from itself after a write.
#[derive(Clone, Copy, PartialEq)]
pub struct Version {
    /// Its device and inode.
    identity: (u64, u64),
    size: u64,
    modified: Option<SystemTime>,
    links: u64,
    /// Unlike `modified`, a writer cannot set it back. But it also moves when a name comes or goes.
    status_changed: (i64, i64),
}

impl Version {
    pub fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let (identity, links, status_changed) =
            ((metadata.dev(), metadata.ino()), metadata.nlink(), (metadata.ctime(), metadata.ctime_nsec()));
        #[cfg(not(unix))]
        let (identity, links, status_changed) = Default::default();
        Self { identity, size: metadata.len(), modified: metadata.modified().ok(), links, status_changed }
    }

    fn has_contents_of(self, later: Self) -> bool {
        (self.identity, self.size, self.modified) == (later.identity, later.size, later.modified)
            && (self.status_changed == later.status_changed || self.links != later.links)
    }

    /// A file that another was renamed over is still as it was.
    pub fn is_still_that_of(self, file: &File) -> bool {
        file.metadata().is_ok_and(|now| self.has_contents_of(Self::of(&now)))
    }
}

/// How many files one kind of use may keep open.
pub fn spare_descriptors() -> usize {
    #[cfg(unix)]
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    #[cfg(not(unix))]
    let limit = None::<u64>;
    limit.unwrap_or(u64::MAX).min(1 << 16) as usize / 4
}

/// The right to replace a file, from before it is read until this is dropped.
pub struct Turn {
    pub path: PathBuf,
    version: Version,
    _locked: Option<File>,
}

/// Takes the turns of one run.
pub struct Queue {
    /// Two names of one file share its lock.
    locked: HashSet<(u64, u64)>,
    most_locks: usize,
    is_quiet: bool,
}

impl Queue {
    pub fn new(is_quiet: bool) -> Self {
        Self { locked: HashSet::new(), most_locks: spare_descriptors(), is_quiet }
    }

    pub fn wait_for(&mut self, path: &Path) -> Result<Turn> {
        let mut wait = || -> io::Result<Turn> {
            loop {
                let file = File::open(path)?;
                let identity = Version::of(&file.metadata()?).identity;
                if !self.locked.contains(&identity) {
                    self.lock(&file, path);
                }
                let version = Version::of(&path.metadata()?);
                // The edit that we waited for has put a new file there, which has a lock of its own.
                if version.identity == identity {
                    let is_kept = self.locked.len() < self.most_locks && self.locked.insert(identity);
                    return Ok(Turn { path: path.to_owned(), version, _locked: is_kept.then_some(file) });
                }
            }
        };
        wait().with_context(|| format!("{}: cannot read", path.display()))
    }

    /// Some network file systems have no locks, and a run has only so many descriptors to keep them
    /// with. Without one, `ensure_unchanged` fails the later edit.
    #[cfg(unix)]
    fn lock(&mut self, file: &File, path: &Path) {
        use rustix::fs::{FlockOperation, flock};
        if flock(file, FlockOperation::NonBlockingLockExclusive) == Err(rustix::io::Errno::WOULDBLOCK) {
            if !std::mem::replace(&mut self.is_quiet, true) {
                super::terminal::note(format_args!("{} is locked by another edit; waiting", path.display()));
            }
            let _ = flock(file, FlockOperation::LockExclusive);
        }
    }

    #[cfg(not(unix))]
    fn lock(&mut self, _: &File, _: &Path) {}
}

impl Turn {
    /// Other programs take no turns.
    pub fn ensure_unchanged(&self) -> Result<()> {
        ensure!(
            self.path.metadata().is_ok_and(|now| self.version.has_contents_of(Version::of(&now))),
            "{}: another program changed it during the edit; run the edit again",
            self.path.display()
        );
        Ok(())
    }
}
