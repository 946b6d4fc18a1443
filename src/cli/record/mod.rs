//! The hidden files in which `build` remembers its links, and what they have in common.
//!
//! A record is believed only about a file whose [`Fingerprint`] it has. So one that is old or lost
//! can cost a link, but never vouches for the wrong file.

// Where there is no `build`, records are only read.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

pub mod device_code;
pub mod kept;

use super::output::{self, Content};
use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs::File;
use std::hash::Hasher;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::{Component, Path, PathBuf};
use twox_hash::XxHash3_64;

/// A record of any other format counts as damaged.
const FORMAT: u32 = 1;

/// Stands for some bytes. It tells a changed file from the old one, but is no signature.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(bytes: &[u8]) -> Self {
        Self(XxHash3_64::oneshot(bytes))
    }

    /// `None` if it is no regular file, or cannot be read.
    pub fn of_file(path: &Path) -> Option<Self> {
        if !path.is_file() {
            return None;
        }
        let mut file = BufReader::with_capacity(256 << 10, File::open(path).ok()?);
        let mut hasher = XxHash3_64::new();
        loop {
            let bytes = file.fill_buf().ok()?;
            if bytes.is_empty() {
                return Some(Self(hasher.finish()));
            }
            hasher.write(bytes);
            let length = bytes.len();
            file.consume(length);
        }
    }
}

/// A path from the record's own folder, so that a project can move, and its record names nothing above it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Relative {
    Text(String),
    NotUtf8(OsString),
}

impl Relative {
    /// Both paths are canonical.
    pub fn new(path: &Path, folder: &Path) -> Self {
        let shared = path.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
        let up = folder.components().skip(shared).map(|_| Component::ParentDir);
        let relative: PathBuf = up.chain(path.components().skip(shared)).collect();
        relative.into_os_string().into_string().map_or_else(Self::NotUtf8, Self::Text)
    }

    pub fn resolve(&self, folder: &Path) -> PathBuf {
        path_clean::clean(match self {
            Self::Text(path) => folder.join(path),
            Self::NotUtf8(path) => folder.join(path),
        })
    }
}

#[derive(Serialize, Deserialize)]
struct Record<T> {
    format: u32,
    links: Vec<T>,
}

/// A record that is not there is empty.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let read = || -> Result<Vec<T>> {
        match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            metadata => ensure!(metadata?.is_file(), "it is not a regular file"),
        }
        let record: Record<T> = serde_json::from_slice(&std::fs::read(path)?)?;
        ensure!(record.format == FORMAT, "it has format {}", record.format);
        Ok(record.links)
    };
    read().with_context(|| format!("{}: cannot read this record of `build`; build again", path.display()))
}

/// Changes a record while other builds wait. One that cannot be read starts anew.
pub fn update<T: Serialize + DeserializeOwned, R>(
    path: &Path,
    change: impl FnOnce(&mut Vec<T>) -> Result<R>,
) -> Result<R> {
    let _lock = path.parent().and_then(lock);
    let mut links = read(path).unwrap_or_default();
    let result = change(&mut links)?;
    let text = serde_json::to_vec(&Record { format: FORMAT, links })?;
    output::write(path, Content::Text, |out| out.write_all(&text))?;
    Ok(result)
}

/// Locking the folder leaves no lock file in it. Where that cannot be done, an update may be lost.
fn lock(folder: &Path) -> Option<File> {
    let folder = File::open(folder).ok()?;
    #[cfg(unix)]
    rustix::fs::flock(&folder, rustix::fs::FlockOperation::LockExclusive).ok()?;
    Some(folder)
}
