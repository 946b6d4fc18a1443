//! Which files of a directory are read.

use super::file_names::KEPT_SUFFIX;
use super::input::Input;
use super::terminal;
use anyhow::{Error, anyhow};
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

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
    for entry in WalkDir::new(folder).sort_by_file_name() {
        match entry.map_err(|error| anyhow!("{error}")).and_then(readable) {
            Ok(file) => contents.files.extend(file),
            Err(error) => contents.unreadable.push(error),
        }
    }
    if contents.files.iter().any(|file| file.to_string_lossy().ends_with(KEPT_SUFFIX)) {
        pass_over_containers(folder, &mut contents.files);
    }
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

/// Beside the modules that `build` kept, objects hold the same design without its rules, and
/// programs hold it again.
fn pass_over_containers(folder: &Path, files: &mut Vec<PathBuf>) {
    let holds_device_code = |path: &Path| Input::open(path).is_ok_and(|input| input.binary().is_ok());
    if files.iter().any(|file| !is_named_as_module(file) && holds_device_code(file)) {
        terminal::note(format_args!(
            "{} holds modules kept by `build`, so only its .spv files are read; name an object or program to read it",
            folder.display()
        ));
    }
    files.retain(|file| is_named_as_module(file));
}
