//! The record in a folder of kept modules: the program, objects and device that each belongs to.

use super::{Fingerprint, Relative, device_code};
use crate::cli::file_names::KEPT_SUFFIX;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::cell::OnceCell;
use std::path::{Path, PathBuf};

pub const RECORD: &str = ".spirv-annotate-kept.json";

/// One link whose modules the folder holds.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// What the link wrote, if that is known. A later link of the same file replaces this entry.
    pub output: Option<Relative>,
    /// Where that was when the build ended.
    pub program: Option<Relative>,
    /// How the names of its modules start.
    pub stem: String,
    pub modules: Vec<KeptModule>,
    /// The link's `-Xstarget`.
    pub target: Option<String>,
    /// The files that were linked, and the members of the archives among them.
    pub inputs: Vec<Fingerprint>,
    /// The inputs that brought images of an earlier link, which are in none of these modules.
    pub prelinked: Vec<Fingerprint>,
    pub outcome: Outcome,
    /// That of the program that it made, by which that is known after `strip`.
    pub device_code: Vec<Fingerprint>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct KeptModule {
    pub image: usize,
    pub contents: Fingerprint,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    /// The `build` with this process id has not ended yet, or was killed.
    Pending(u32),
    Made(Fingerprint),
    /// The link failed, or its program was refused. This is what the program's path then held.
    Failed(Option<Fingerprint>),
}

impl Entry {
    pub fn module_name(&self, image: usize) -> String {
        format!("{}-{image}{KEPT_SUFFIX}", self.stem)
    }
}

/// The link that a kept module came from.
pub struct Origin {
    folder: PathBuf,
    module: PathBuf,
    contents: Fingerprint,
    entry: Entry,
    /// Whether the folder also has the modules of all that was linked earlier.
    has_prelinked: bool,
    /// `None` if the program is not there.
    program_now: OnceCell<Option<ProgramNow>>,
}

#[derive(Clone, Copy)]
struct ProgramNow {
    contents: Fingerprint,
    has_linked_code: bool,
}

impl Origin {
    /// `None` for a file that `build` did not keep, or whose record is lost. A damaged record is an error.
    pub fn of(module: &Path) -> Result<Option<Self>> {
        let Ok(module) = module.canonicalize() else { return Ok(None) };
        let name = module.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        if !name.ends_with(KEPT_SUFFIX) {
            return Ok(None);
        }
        let folder = module.parent().context("a file has a folder")?.to_owned();
        let entries: Vec<Entry> = super::read(&folder.join(RECORD))?;
        let outcomes: Vec<_> = entries.iter().map(|entry| entry.outcome).collect();
        for entry in entries {
            if let Some(kept) = entry.modules.iter().find(|kept| entry.module_name(kept.image) == name) {
                let has_prelinked = matches!(entry.outcome, Outcome::Pending(_))
                    || entry.prelinked.iter().all(|&input| outcomes.contains(&Outcome::Made(input)));
                return Ok(Some(Self {
                    folder,
                    contents: kept.contents,
                    module,
                    entry,
                    has_prelinked,
                    program_now: OnceCell::new(),
                }));
            }
        }
        Ok(None)
    }

    /// The same for all the modules of one link, and for no others.
    pub fn link(&self) -> PathBuf {
        self.folder.join(&self.entry.stem)
    }

    /// The program's full path. It need not exist.
    fn program(&self) -> Option<PathBuf> {
        self.entry.program.as_ref().map(|program| program.resolve(&self.folder))
    }

    fn program_now(&self) -> Option<ProgramNow> {
        *self.program_now.get_or_init(|| {
            let (path, linked) = (self.program()?, &self.entry.device_code);
            let contents = Fingerprint::of_file(&path)?;
            let has_linked_code = self.entry.outcome == Outcome::Made(contents)
                || (!linked.is_empty() && device_code::fingerprints(&path) == *linked);
            Some(ProgramNow { contents, has_linked_code })
        })
    }

    /// The link's `-Xstarget` as it was typed: a family, a part number or a board.
    pub fn target(&self) -> Option<&str> {
        self.entry.target.as_deref()
    }

    /// Whether the link's modules hold the device code of a file: one that was linked, or the program.
    pub fn stands_for(&self, file: Fingerprint) -> bool {
        self.entry.inputs.contains(&file)
            || self.entry.outcome == Outcome::Made(file)
            || self.program_now().is_some_and(|now| now.has_linked_code && now.contents == file)
    }

    /// Why the module is not what its program was linked from, if it is not. A program that is not
    /// there disagrees with nothing.
    pub fn staleness(&self) -> Option<String> {
        if Fingerprint::of_file(&self.module) != Some(self.contents) {
            return Some("it was changed after `build` kept it".to_owned());
        }
        let mut names = self.entry.modules.iter().map(|kept| self.entry.module_name(kept.image));
        if let Some(missing) = names.find(|name| !self.folder.join(name).exists()) {
            return Some(format!("{missing}, of the same link, is missing"));
        }
        if !self.has_prelinked {
            return Some(
                "its program also has the image of an earlier link, which is not kept here".to_owned(),
            );
        }
        let (program, now) = (self.program()?, self.program_now()?);
        let name = program.file_name()?.display();
        match self.entry.outcome {
            Outcome::Pending(build) if Path::new("/proc").join(build.to_string()).exists() => None,
            Outcome::Pending(_) => Some(format!("the `build` that linked {name} was killed")),
            Outcome::Made(_) if now.has_linked_code => None,
            Outcome::Failed(then) if then == Some(now.contents) => None,
            _ => Some(format!("{name} was linked again after `build` kept it")),
        }
    }
}
