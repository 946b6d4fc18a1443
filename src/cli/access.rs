//! Who may use a new file: nobody who may not read what it was made from.

use std::fs::{File, Metadata};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;
const GROUP_READS: u32 = 0o040;
const OTHERS_READ: u32 = 0o004;

/// What all the inputs of this run allow.
static INPUTS: Mutex<Access> = Mutex::new(Access::UNLIMITED);

/// The most that a new file permits. The umask takes away more.
#[derive(Clone, Copy)]
pub struct Access {
    mode: u32,
    /// The only group that the group's bits are for, if not everyone may read.
    group: Option<u32>,
}

/// Makes what this run writes no more readable than this file.
pub fn note_input(metadata: &Metadata) {
    let mut inputs = INPUTS.lock().unwrap_or_else(PoisonError::into_inner);
    *inputs = inputs.and(Access::readers_of(metadata));
}

impl Access {
    const UNLIMITED: Self = Self { mode: 0o777, group: None };

    /// For a file that is not a program.
    pub const DATA: Self = Self { mode: 0o666, group: None };

    /// For the time in which a file that will take another's permissions is empty.
    pub const OWNER: Self = Self { mode: 0o600, group: None };

    /// Leaves out all who may not read this file.
    pub fn readers_of(metadata: &Metadata) -> Self {
        let Some((mode, group)) = mode_and_group(metadata) else { return Self::UNLIMITED };
        match (mode & GROUP_READS != 0, mode & OTHERS_READ != 0) {
            (true, true) => Self::UNLIMITED,
            (true, false) => Self { mode: 0o777 & !OTHERS, group: Some(group) },
            (false, _) => Self { mode: 0o700, group: None },
        }
    }

    /// What `cp` gives a copy of this file.
    pub fn copy_of(metadata: &Metadata) -> Self {
        mode_and_group(metadata).map_or(Self::DATA, |(mode, _)| Self { mode, group: None })
    }

    /// What both allow.
    pub fn and(self, other: Self) -> Self {
        let mode = self.mode & other.mode;
        match (self.group, other.group) {
            (Some(one), Some(another)) if one != another => Self { mode: mode & !GROUP, group: None },
            (one, another) => Self { mode, group: one.or(another) },
        }
    }

    /// Leaves out all who may not read each input that was noted so far.
    pub fn within_inputs(self) -> Self {
        self.and(*INPUTS.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Fails if the file exists.
    pub fn create(self, path: &Path) -> io::Result<File> {
        let mut options = File::options();
        #[cfg(unix)]
        options.mode(self.mode);
        let file = options.write(true).create_new(true).open(path)?;
        #[cfg(unix)]
        if let Some(group) = self.group
            && fchown(&file, None, Some(group)).is_err()
        {
            // A file system that has no groups has no permissions either.
            let _ = file.set_permissions(PermissionsExt::from_mode(file.metadata()?.mode() & !GROUP));
        }
        Ok(file)
    }
}

/// Gives `file` the owner and permissions of the one that it will replace.
pub fn take_over(file: &File, replaced: &Metadata) -> io::Result<()> {
    // Only root can give a file away; anyone else ends up owning it, as with `sed -i`.
    #[cfg(unix)]
    if fchown(file, Some(replaced.uid()), Some(replaced.gid())).is_err()
        && fchown(file, None, Some(replaced.gid())).is_err()
    {
        // It is in another group, whose members were among the others.
        let mode = replaced.mode() & !GROUP | (replaced.mode() & OTHERS) << 3;
        return file.set_permissions(PermissionsExt::from_mode(mode));
    }
    file.set_permissions(replaced.permissions())
}

/// `None` for a pipe, or the nameless file of a here-document: their permissions are nobody's choice.
#[cfg(unix)]
fn mode_and_group(metadata: &Metadata) -> Option<(u32, u32)> {
    (metadata.is_file() && metadata.nlink() > 0).then(|| (metadata.mode() & 0o777, metadata.gid()))
}

#[cfg(not(unix))]
fn mode_and_group(_: &Metadata) -> Option<(u32, u32)> {
    None
}
