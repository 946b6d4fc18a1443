//! What a path stands for: a standard stream, an open descriptor, or a file behind links.

use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const SYMLINK_HOPS: usize = 40;

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether writing `output` changes the file that is read as `input`. The shell may have tied
/// either stream to a file.
pub fn is_same_file(output: &Path, input: &Path) -> bool {
    let resolved = |path: &Path, stream: &str| {
        if is_standard_stream(path) { Path::new(stream) } else { path }.canonicalize().ok()
    };
    resolved(output, "/dev/stdout")
        .is_some_and(|output| output.is_file() && Some(output) == resolved(input, "/dev/stdin"))
}

/// Where a path leads.
pub enum Target {
    /// A file, which need not exist yet.
    File(PathBuf),
    /// One of our own descriptors, as in `/dev/stdout` and `/dev/fd/3`.
    OwnDescriptor(i32),
    /// A descriptor that another process holds open.
    OtherDescriptor,
}

/// Follows links as far as a descriptor, but not through it: whoever opened it goes on using that
/// file, and would not see a new one under its name.
pub fn target(path: &Path) -> Result<Target> {
    let mut path = path.to_owned();
    for _ in 0..SYMLINK_HOPS {
        if let Some(descriptor) = descriptor(&path) {
            return Ok(descriptor);
        }
        let Ok(target) = path.read_link() else { return Ok(Target::File(path)) };
        path = path.parent().unwrap_or(Path::new("")).join(target);
    }
    bail!("its symbolic links form a loop")
}

fn descriptor(path: &Path) -> Option<Target> {
    let number = path.file_name()?.to_str()?.parse().ok()?;
    let folder = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
    if !path.exists() {
        None
    } else if Path::new("/dev/fd").canonicalize().is_ok_and(|own| own == folder) {
        Some(Target::OwnDescriptor(number))
    } else {
        (folder.starts_with("/proc") && folder.ends_with("fd")).then_some(Target::OtherDescriptor)
    }
}
