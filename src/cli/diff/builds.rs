//! The two sides of `diff`, and which of their files are compared with which.

use crate::cli::file_names::KEPT_SUFFIX;
use crate::cli::input::Input;
use crate::cli::paths::is_standard_stream;
use crate::cli::reading::{self, Unreadable};
use crate::cli::{folder, terminal, threads};
use anyhow::{Result, ensure};
use rayon::prelude::*;
use spirv_annotate::Module;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// One file, or those of a directory that hold device code.
pub struct Build {
    pub is_folder: bool,
    files: Vec<File>,
}

struct File {
    path: PathBuf,
    /// What it shares with its counterpart.
    key: PathBuf,
    input: Input,
    is_expected: bool,
    unreadable: Unreadable,
}

/// Files whose modules count together on each side.
#[derive(Default)]
pub struct Pair<'a> {
    old: Vec<&'a File>,
    new: Vec<&'a File>,
}

impl Build {
    /// A comparison that left a file out would mislead, so one that cannot be read is a failure.
    pub fn open(path: &Path, unreadable: Unreadable) -> Result<Self> {
        if is_standard_stream(path) || !path.is_dir() {
            let input = Input::open_translated(path)?;
            let file =
                File { path: path.to_owned(), key: PathBuf::new(), input, is_expected: true, unreadable };
            return Ok(Self { is_folder: false, files: vec![file] });
        }
        let contents = folder::contents(path);
        if let Some(error) = contents.unreadable.into_iter().next() {
            return Err(error);
        }
        threads::start(None)?;
        let opened: Vec<_> =
            contents.files.into_par_iter().map(|file| File::found(path, file, unreadable)).collect();
        let files: Vec<_> = opened.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        ensure!(!files.is_empty(), "no file in {} holds device code", path.display());
        Ok(Self { is_folder: true, files })
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.path.as_path())
    }

    pub fn modules(&self) -> Result<Vec<Module<'_>>> {
        modules(&self.files)
    }
}

impl File {
    /// `None` for one that has nothing to do with us.
    fn found(folder: &Path, path: PathBuf, unreadable: Unreadable) -> Result<Option<Self>> {
        let input = Input::open_translated(&path)?;
        let is_expected = folder::is_named_as_module(&path);
        if !is_expected && !folder::may_hold_device_code(&input) {
            return Ok(None);
        }
        let inside = path.strip_prefix(folder).unwrap_or(&path);
        // The images of one program count together, since a link may number them in any order.
        let program = inside.to_str().and_then(|name| name.strip_suffix(KEPT_SUFFIX)?.rsplit_once('-'));
        let key = program.map_or(inside.to_owned(), |(program, _)| format!("{program}{KEPT_SUFFIX}").into());
        Ok(Some(Self { path, key, input, is_expected, unreadable }))
    }
}

fn modules<'a>(files: impl IntoIterator<Item = &'a File>) -> Result<Vec<Module<'a>>> {
    files
        .into_iter()
        .flat_map(|file| reading::modules(&file.input, file.is_expected, file.unreadable))
        .collect()
}

impl<'a> Pair<'a> {
    pub fn paths(&self) -> impl Iterator<Item = &'a Path> {
        self.old.iter().chain(&self.new).map(|file| file.path.as_path())
    }

    pub fn modules(&self) -> Result<(Vec<Module<'a>>, Vec<Module<'a>>)> {
        let (old, new) = (|| modules(self.old.iter().copied()), || modules(self.new.iter().copied()));
        // Threads are started only for work that is worth them.
        let (old, new) = if self.old.iter().any(|file| file.input.is_large()) {
            rayon::join(old, new)
        } else {
            (old(), new())
        };
        Ok((old?, new?))
    }
}

/// Files are paired by their path in the directory. Those without a counterpart make one more pair,
/// so that a renamed file is no difference.
pub fn pairs<'a>(old: &'a Build, new: &'a Build) -> Vec<Pair<'a>> {
    let mut by_key = BTreeMap::<&Path, Pair>::new();
    old.files.iter().for_each(|file| by_key.entry(&file.key).or_default().old.push(file));
    new.files.iter().for_each(|file| by_key.entry(&file.key).or_default().new.push(file));
    let (mut pairs, mut rest) = (Vec::new(), Pair::default());
    for pair in by_key.into_values() {
        if pair.old.is_empty() || pair.new.is_empty() {
            for file in pair.old.iter().chain(&pair.new) {
                terminal::note(format_args!("{} has no counterpart of that name", file.path.display()));
            }
            rest.old.extend(pair.old);
            rest.new.extend(pair.new);
        } else {
            pairs.push(pair);
        }
    }
    pairs.push(rest);
    pairs
}
