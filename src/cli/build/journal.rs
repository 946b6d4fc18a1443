//! What the links of a build have done so far.

use super::caller::Caller;
use super::program::Program;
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
    /// Why each rule that has matched in no module so far did not, by its position in the file.
    /// `None` until the rules have run once.
    pub misses: Option<BTreeMap<usize, String>>,
}

/// One run of the compiler's driver.
#[derive(Serialize, Deserialize)]
pub struct Link {
    driver: String,
    pub program: Program,
    pub modules: usize,
    pub changes: usize,
    pub is_refused: bool,
    /// How the names of its kept modules start.
    pub kept_stem: Option<String>,
    /// The files of the woven modules' maps, until the program has them.
    pub waiting_maps: Vec<OsString>,
}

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
    pub fn known_link(&mut self, caller: &Caller) -> Option<&mut Link> {
        self.links.iter_mut().rev().find(|link| link.driver == caller.driver)
    }

    /// The link that started this stand-in. It is added if it is new.
    pub fn link_of(&mut self, caller: &Caller, program: &Program) -> &mut Link {
        let is_ours = |link: &Link| link.driver == caller.driver && link.program == *program;
        let index = self.links.iter().position(is_ours).unwrap_or_else(|| {
            self.links.push(Link {
                driver: caller.driver.clone(),
                program: program.clone(),
                modules: 0,
                changes: 0,
                is_refused: false,
                kept_stem: None,
                waiting_maps: Vec::new(),
            });
            self.links.len() - 1
        });
        &mut self.links[index]
    }

    /// Takes in the rules that matched nothing in one more module. The longest reason says the most.
    pub fn note_misses(&mut self, unmatched: &[Unmatched]) {
        let mut here: BTreeMap<_, _> =
            unmatched.iter().map(|rule| (rule.index(), rule.to_string())).collect();
        if let Some(earlier) = self.misses.take() {
            here.retain(|index, _| earlier.contains_key(index));
            for (index, reason) in earlier {
                if here.get(&index).is_some_and(|later| later.len() < reason.len()) {
                    here.insert(index, reason);
                }
            }
        }
        self.misses = Some(here);
    }
}
