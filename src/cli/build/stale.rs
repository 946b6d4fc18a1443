//! Has the build command link again what was not linked as is now asked.
//!
//! Only the build tool knows which programs are the command's. So every program in sight that is not
//! current is dated back, the tool links those that it wants, and the others get their dates again.
//! Age does not count where a rule has no prerequisites. So a program with such a rule is set aside
//! instead, and so is one that this same command has linked before, whose rule we need not know.

use super::command::BuildCommand;
use super::history::{self, Entry};
use super::makefile;
use super::program::{self, Stamp};
use super::session::Settings;
use crate::cli::record::device_code;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use walkdir::{DirEntry, WalkDir};

/// The programs as they were before the command.
pub struct Survey<'a> {
    pub settings: &'a Settings,
    pub command: BuildCommand<'a>,
    pub history: Vec<Entry>,
    pub programs: BTreeMap<PathBuf, Found>,
    folders: Vec<PathBuf>,
}

pub struct Found {
    stamp: Stamp,
    date: SystemTime,
    pub is_current: bool,
    /// Whether this command has linked it before.
    pub is_own: bool,
}

impl<'a> Survey<'a> {
    pub fn take(settings: &'a Settings, command: BuildCommand<'a>) -> Self {
        let history = history::read(settings);
        let mut survey = Self { settings, command, history, programs: BTreeMap::new(), folders: Vec::new() };
        if settings.remembers && !survey.command.is_compiler() {
            survey.folders = survey.command.folders();
            survey.folders.retain(|folder| !folder.starts_with(settings.start()));
            survey.folders.push(settings.start().to_owned());
            survey.outdate();
        }
        survey
    }

    fn outdate(&mut self) {
        let settings = self.settings;
        let known: BTreeMap<_, _> = self.history.iter().map(|entry| (entry.path(settings), entry)).collect();
        // Another build may be running beside us, or have been killed before it put anything back.
        let is_free = |path: &PathBuf| !known.get(path).is_some_and(|entry| entry.is_being_linked());
        known.keys().filter(|path| is_free(path)).for_each(|path| program::put_back(path));
        for path in self.in_sight().into_iter().filter(is_free) {
            let (Some(stamp), Ok(date)) =
                (Stamp::of(&path), path.metadata().and_then(|file| file.modified()))
            else {
                continue;
            };
            let entry = known.get(&path);
            let is_current =
                entry.is_some_and(|entry| entry.is_current(settings) && entry.may_be_built_by(settings));
            let is_own = entry.is_some_and(|entry| entry.commands.contains(&settings.command));
            self.programs.insert(path, Found { stamp, date, is_current, is_own });
        }
        let ageless: BTreeSet<_> =
            self.folders.iter().flat_map(|folder| makefile::ageless_targets(folder)).collect();
        for (path, found) in self.programs.iter().filter(|(_, found)| !found.is_current) {
            // If these fail and the program matters, the verdict names it.
            let _ = program::date_back(path);
            // `-reuse-exe` takes hours of work from an old hardware program, and a link may need a library.
            if (found.is_own && !known[path].is_hardware)
                || (ageless.contains(path) && !program::is_library(path))
            {
                let _ = program::set_aside(path);
            }
        }
    }

    /// The programs that the record knows, and all others with device code in the command's folders.
    pub fn in_sight(&self) -> BTreeSet<PathBuf> {
        if self.folders.is_empty() {
            return BTreeSet::new();
        }
        let is_hidden =
            |entry: &DirEntry| entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        let may_be_program = |entry: &DirEntry| {
            entry.file_type().is_file()
                && (program::is_library(entry.path())
                    || entry.path().metadata().is_ok_and(|file| file.mode() & 0o111 != 0))
        };
        let entries = self
            .folders
            .iter()
            .flat_map(|folder| WalkDir::new(folder).into_iter().filter_entry(|entry| !is_hidden(entry)));
        let found = entries
            .flatten()
            .filter(may_be_program)
            .map(DirEntry::into_path)
            .filter(|path| device_code::is_linked(path));
        let known = self
            .history
            .iter()
            .map(|entry| entry.path(self.settings))
            .filter(|path| program::is_binary(path));
        found.chain(known).collect()
    }

    /// Whether the file is the one that was there before the command.
    pub fn is_untouched(&self, path: &Path) -> bool {
        let (Some(found), Some(now)) = (self.programs.get(path), Stamp::of(path)) else { return false };
        now == found.stamp || now == found.stamp.dated_back()
    }

    pub fn put_back(&self) {
        for (path, found) in &self.programs {
            program::put_back(path);
            if Stamp::of(path) == Some(found.stamp.dated_back()) {
                // At worst it is linked once more.
                let _ = program::set_date(path, found.date);
            }
        }
    }
}
