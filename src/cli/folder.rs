//! Which files of a directory are read.

use super::input::Input;
use super::record::{Fingerprint, kept::Origin};
use super::terminal;
use anyhow::{Error, anyhow};
use spirv_annotate::{ErrorKind, compiled_ahead_of_time};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

/// How the names of our own records and temporary files start. A killed run can leave one behind.
const OWN_PREFIX: &str = ".spirv-annotate-";

#[derive(Default)]
pub struct Contents {
    /// At any depth, in name order. Only those [named as modules](is_named_as_module) must hold device code.
    pub files: Vec<PathBuf>,
    pub unreadable: Vec<Error>,
}

pub fn is_named_as_module(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "spv")
}

pub fn contents(folder: &Path) -> Contents {
    let mut contents = Contents::default();
    let is_ours = |entry: &DirEntry| {
        entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(OWN_PREFIX.as_bytes())
    };
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(|entry| !is_ours(entry)) {
        match entry.map_err(|error| anyhow!("{error}")).and_then(readable) {
            Ok(file) => contents.files.extend(file),
            Err(error) => contents.unreadable.push(error),
        }
    }
    pass_over_linked(folder, &mut contents.files);
    contents
}

/// What is named as device code is never passed over in silence.
fn readable(entry: DirEntry) -> Result<Option<PathBuf>, Error> {
    if entry.file_type().is_file() {
        return Ok(Some(entry.into_path()));
    }
    let path = entry.path();
    let is_named_as_code = path.extension().is_some_and(|end| end == "spv" || end == "o" || end == "a");
    match path.metadata() {
        Ok(target) if target.is_file() => Ok(Some(entry.into_path())),
        Ok(target) if target.is_dir() => Ok(None),
        _ if !is_named_as_code => Ok(None),
        Ok(_) => Err(anyhow!("{}: cannot read: it is not a regular file", path.display())),
        Err(error) => Err(anyhow!("{}: cannot read: its link leads nowhere: {error}", path.display())),
    }
}

/// The objects that a kept module was linked from hold its design without its rules, and its program
/// holds it again.
fn pass_over_linked(folder: &Path, files: &mut Vec<PathBuf>) {
    // A damaged record is reported when its module is read.
    let origins = files.iter().filter_map(|file| Origin::of(file).ok().flatten());
    let links: BTreeMap<_, _> = origins.map(|origin| (origin.link(), origin)).collect();
    if links.is_empty() {
        return;
    }
    let is_linked = |input: Input| {
        let contents = may_hold_device_code(&input).then(|| Fingerprint::of(input.peek()));
        contents.is_some_and(|contents| links.values().any(|link| link.stands_for(contents)))
    };
    let count = files.len();
    files.retain(|file| is_named_as_module(file) || !Input::open(file).is_ok_and(is_linked));
    if files.len() < count {
        terminal::note(format_args!(
            "{} holds modules kept by `build`, which are read in place of their own objects and programs",
            folder.display()
        ));
    }
}

/// Whether it has any, be that readable or not.
pub fn may_hold_device_code(input: &Input) -> bool {
    !input.binary().is_err_and(|error| is_no_device_code(&error))
        || !compiled_ahead_of_time(&input.name, input.peek()).is_empty()
}

/// Whether the error says only that a file which was found in a directory has nothing to do with us.
pub fn is_no_device_code(error: &spirv_annotate::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotSpirv | ErrorKind::NoDeviceCode)
}
