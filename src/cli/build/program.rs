//! The file that a link makes: a program, a shared library, or the archive or object of a device link.

use crate::cli::record::Fingerprint;
use object::read::archive::ArchiveFile;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Not 0, which means something else to Ninja.
const LONG_AGO: Duration = Duration::from_secs(1);

/// Its path from `start`, or its bare name if it lies elsewhere.
pub fn name(path: &Path, start: &Path) -> String {
    let bare = Path::new(path.file_name().unwrap_or_default());
    path.strip_prefix(start).unwrap_or(bare).to_string_lossy().into_owned()
}

/// Tells whether a file has been written or replaced, without reading it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    inode: u64,
    size: u64,
    modified: (i64, i64),
}

impl Stamp {
    /// `None` if it is no regular file: a link may write to `/dev/null`.
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(fs::Metadata::is_file)?;
        Some(Self { inode: file.ino(), size: file.len(), modified: (file.mtime(), file.mtime_nsec()) })
    }

    pub fn dated_back(self) -> Self {
        Self { modified: (LONG_AGO.as_secs() as i64, 0), ..self }
    }
}

pub fn set_date(path: &Path, date: SystemTime) -> io::Result<()> {
    File::open(path)?.set_modified(date)
}

/// Makes it older than all that it is made from, so that a build tool links it again.
pub fn date_back(path: &Path) -> io::Result<()> {
    set_date(path, SystemTime::UNIX_EPOCH + LONG_AGO)
}

pub fn is_dated_back(path: &Path) -> bool {
    Stamp::of(path).is_some_and(|stamp| stamp == stamp.dated_back())
}

fn aside(path: &Path) -> PathBuf {
    let mut name = OsString::from(".spirv-annotate-aside-");
    name.push(path.file_name().unwrap_or_default());
    path.with_file_name(name)
}

/// Takes it out of a build's sight, until [`put_back`].
pub fn set_aside(path: &Path) -> io::Result<()> {
    fs::rename(path, aside(path))
}

/// If a link has made a new one meanwhile, the old one goes, as it would have.
pub fn put_back(path: &Path) {
    // Most often nothing was set aside.
    let _ = if path.exists() { fs::remove_file(aside(path)) } else { fs::rename(aside(path), path) };
}

fn magic(path: &Path) -> Option<[u8; 4]> {
    let mut magic = [0; 4];
    Stamp::of(path)?;
    File::open(path).ok()?.read_exact(&mut magic).ok()?;
    Some(magic)
}

pub fn is_archive(path: &Path) -> bool {
    magic(path) == Some(*b"!<ar")
}

/// The path was read from another program's arguments, and might be that of a source.
pub fn is_binary(path: &Path) -> bool {
    magic(path) == Some(*b"\x7fELF") || is_archive(path)
}

pub fn is_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".a") || name.ends_with(".so") || name.contains(".so.")
}

/// Those of an archive. A build tree holds them as objects too.
pub fn members(path: &Path) -> Vec<Fingerprint> {
    let read = || {
        let bytes = is_archive(path).then(|| fs::read(path))?.ok()?;
        let archive = ArchiveFile::parse(&bytes[..]).ok()?;
        let contents = archive.members().map_while(Result::ok).filter_map(|member| match archive.is_thin() {
            true => Fingerprint::of_file(&path.with_file_name(str::from_utf8(member.name()).ok()?)),
            false => member.data(&bytes[..]).ok().map(Fingerprint::of),
        });
        Some(contents.collect())
    };
    read().unwrap_or_default()
}
