//! The record in the folder where `build` starts: what each program was linked with.

use super::command::Identity;
use super::journal::Misses;
use super::process::Process;
use super::session::{Check, Settings};
use super::{keep, program};
use crate::cli::record::{self, Fingerprint, Relative};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const RECORD: &str = ".spirv-annotate-links.json";

/// For one program. The oldest are forgotten.
const MOST_COMMANDS: usize = 16;

#[derive(Serialize, Deserialize)]
pub struct Entry {
    program: Relative,
    /// A build inside another knows its programs by other options, so it has entries of its own.
    depth: usize,
    /// The latest link to start, by which a build tells what another one made meanwhile.
    pub driver: String,
    /// The process id of that link's `build`, until that ends.
    pub linking_in: Option<u32>,
    /// The build commands that have linked it.
    pub commands: Vec<Identity>,
    pub is_hardware: bool,
    /// `None` until a link has made it, and been accepted.
    pub made: Option<Made>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Made {
    pub contents: Fingerprint,
    pub edits: Fingerprint,
    /// The command, if a `build` inside it made edits of its own.
    pub edited_by: Option<Identity>,
    pub check: Option<Check>,
    pub inputs: Vec<(Relative, Fingerprint)>,
    pub misses: Misses,
}

impl Entry {
    pub fn path(&self, settings: &Settings) -> PathBuf {
        self.program.resolve(settings.start())
    }

    pub fn is_being_linked(&self) -> bool {
        self.linking_in.and_then(Process::read).is_some()
    }

    /// How the file that is there now was linked, if we know.
    pub fn made_so(&self, settings: &Settings) -> Option<&Made> {
        self.made.as_ref().filter(|made| Fingerprint::of_file(&self.path(settings)) == Some(made.contents))
    }

    /// Whether a command that links nothing may have meant this program. Another tool proves that by
    /// linking it once, unless that would take hours.
    pub fn may_be_built_by(&self, settings: &Settings) -> bool {
        self.is_hardware || self.commands.iter().any(|command| command.tool == settings.command.tool)
    }

    /// Whether linking it again would do nothing that has not been done.
    pub fn is_current(&self, settings: &Settings) -> bool {
        let path = self.path(settings);
        // One that is gone may have been temporary.
        let is_unchanged = |(input, then): &(Relative, Fingerprint)| {
            Fingerprint::of_file(&input.resolve(settings.start())).is_none_or(|now| now == *then)
        };
        self.made_so(settings).is_some_and(|made| {
            made.edits == settings.edits
                && made.edited_by.is_none_or(|command| command == settings.command)
                && made.has_passed(settings)
                && !program::is_dated_back(&path)
                && made.inputs.iter().all(is_unchanged)
                && settings.keep().is_none_or(|folder| keep::holds(folder, &path, made.contents))
        })
    }
}

impl Made {
    /// Whether its check was as strict as the one that is asked for now.
    pub fn has_passed(&self, settings: &Settings) -> bool {
        match (&self.check, &settings.check) {
            (_, None) => true,
            (None, Some(_)) => false,
            (Some(then), Some(now)) => {
                (then.deny_warnings || !now.deny_warnings)
                    && then.allowed.iter().all(|code| now.allowed.contains(code))
            }
        }
    }
}

/// A damaged record is as good as none: it vouches for nothing.
pub fn read(settings: &Settings) -> Vec<Entry> {
    if !settings.remembers {
        return Vec::new();
    }
    let mut entries: Vec<Entry> = record::read(&settings.start().join(RECORD)).unwrap_or_default();
    entries.retain(|entry| entry.depth == settings.depth);
    entries
}

pub fn find(settings: &Settings, path: &Path) -> Option<Entry> {
    read(settings).into_iter().find(|entry| entry.path(settings) == path)
}

/// Changes the entry of a program that this build's command links, which is added if it is new.
pub fn note(settings: &Settings, path: &Path, driver: &str, change: impl FnOnce(&mut Entry)) -> Result<()> {
    if !settings.remembers {
        return Ok(());
    }
    let (program, depth) = (Relative::new(path, settings.start()), settings.depth);
    record::update(&settings.start().join(RECORD), |entries: &mut Vec<Entry>| {
        let known = entries.iter().position(|entry| entry.program == program && entry.depth == depth);
        let mut entry = match known {
            Some(position) => entries.remove(position),
            None => Entry {
                program,
                depth,
                driver: String::new(),
                linking_in: None,
                commands: Vec::new(),
                is_hardware: false,
                made: None,
            },
        };
        entry.driver = driver.to_owned();
        entry.commands.retain(|&command| command != settings.command);
        entry.commands.insert(0, settings.command);
        entry.commands.truncate(MOST_COMMANDS);
        change(&mut entry);
        // Programs in folders that are gone, such as those of a configure step, would pile up.
        entries.retain(|other| other.path(settings).parent().is_some_and(Path::exists));
        entries.push(entry);
        Ok(())
    })
}
