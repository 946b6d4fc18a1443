//! What the links of a build have done so far.

use super::caller::Caller;
use super::program::{self, Stamp};
use super::session::Settings;
use crate::cli::record::Fingerprint;
use anyhow::{Context, Result};
use rustix::fs::{FlockOperation, flock};
use serde::{Deserialize, Serialize};
use spirv_annotate::Unmatched;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::Path;

#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    pub links: Vec<Link>,
}

/// One run of the compiler's driver.
#[derive(Default, Serialize, Deserialize)]
pub struct Link {
    pub driver: String,
    /// In full. `None` where the compiler chooses a name that we do not know.
    pub output: Option<OsString>,
    /// What was at that path as the link began.
    pub replaces: Option<Stamp>,
    /// Whether the link is for hardware, a report or a simulation.
    pub is_hardware: bool,
    /// Whether its output is for a later link to take.
    pub is_partial: bool,
    pub inputs: Vec<LinkInput>,
    pub modules: usize,
    pub changes: usize,
    /// Whether a `build` inside this one edits it too.
    pub has_inner_edits: bool,
    /// `None` until the rules have run once.
    pub misses: Option<Misses>,
    pub is_refused: bool,
    /// How the names of its kept modules start.
    pub kept_stem: Option<String>,
    /// The files of the woven modules' maps, until the program has them.
    pub waiting_maps: Vec<OsString>,
}

#[derive(Serialize, Deserialize)]
pub struct LinkInput {
    pub path: OsString,
    pub contents: Fingerprint,
    /// Whether it brings an image that an earlier link made, which this one does not translate.
    pub is_linked: bool,
}

/// The rules that matched nothing, by their positions in the file, and why.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Misses(pub BTreeMap<usize, String>);

impl Journal {
    pub fn update<T>(path: &Path, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let trouble = || format!("{}: cannot update", path.display());
        let lock = File::create(path.with_extension("lock")).with_context(trouble)?;
        flock(&lock, FlockOperation::LockExclusive).with_context(trouble)?;
        let mut journal = match path.exists() {
            true => serde_json::from_slice(&std::fs::read(path).with_context(trouble)?)?,
            false => Self::default(),
        };
        let result = change(&mut journal)?;
        // A stand-in may be killed at any point, so the journal is replaced in one step.
        let next = path.with_extension("next");
        std::fs::write(&next, serde_json::to_vec(&journal)?).with_context(trouble)?;
        std::fs::rename(next, path).with_context(trouble)?;
        Ok(result)
    }

    /// The link that started this stand-in, if it has made a module.
    pub fn link_of(&mut self, caller: &Caller) -> Option<&mut Link> {
        self.links.iter_mut().rev().find(|link| link.driver == caller.driver)
    }

    pub fn has_linked(&self, path: &Path) -> bool {
        self.links.iter().any(|link| link.output() == Some(path))
    }
}

impl Link {
    pub fn output(&self) -> Option<&Path> {
        self.output.as_deref().map(Path::new)
    }

    pub fn name(&self, settings: &Settings) -> String {
        self.output().map_or_else(|| "link".to_owned(), |path| program::name(path, settings.start()))
    }

    /// Takes in the rules that matched nothing in one more module.
    pub fn note_misses(&mut self, unmatched: &[Unmatched]) {
        let here = Misses(unmatched.iter().map(|rule| (rule.index(), rule.to_string())).collect());
        self.misses = self.misses.take().into_iter().chain([here]).reduce(Misses::in_both);
    }
}

impl Misses {
    /// The longer reason says more.
    pub fn in_both(self, mut other: Self) -> Self {
        let both = self.0.into_iter().filter_map(|(rule, reason)| {
            Some((rule, std::cmp::max_by_key(other.0.remove(&rule)?, reason, String::len)))
        });
        Self(both.collect())
    }
}
