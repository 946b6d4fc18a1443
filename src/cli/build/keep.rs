//! `--keep`: writes the linked modules, named after their program, and the record of whose they are.

use super::journal::Link;
use super::program;
use super::session::Settings;
use crate::cli::file_names::safe_stem;
use crate::cli::output::{self, Content};
use crate::cli::record::kept::{Entry, KeptModule, Outcome, RECORD};
use crate::cli::record::{self, Fingerprint, Relative, device_code};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

/// Returns the folder's full path. One that cannot be written should not cost a link.
pub fn prepare(folder: &Path) -> Result<PathBuf> {
    ensure!(!output::is_standard_stream(folder), "`--keep` takes a directory, not standard output");
    output::create_folder(folder)?;
    let trouble = || format!("{}: cannot keep modules there", folder.display());
    tempfile::tempfile_in(folder).with_context(trouble)?;
    folder.canonicalize().with_context(trouble)
}

fn update<T>(folder: &Path, change: impl FnOnce(&mut Vec<Entry>) -> Result<T>) -> Result<T> {
    // The build may have begun by cleaning it away.
    output::create_folder(folder)?;
    record::update(&folder.join(RECORD), change)
}

/// Removes the modules of the program's last link, and returns how the names of the new ones start.
pub fn begin(folder: &Path, link: &Link, target: Option<String>, settings: &Settings) -> Result<String> {
    let output = link.output().map(|path| Relative::new(path, folder));
    let (prelinked, plain): (Vec<_>, Vec<_>) = link.inputs.iter().partition(|input| input.is_linked);
    let members = plain.iter().flat_map(|input| program::members(input.path.as_ref()));
    let inputs = plain.iter().map(|input| input.contents).chain(members).collect();
    update(folder, |entries| {
        let is_earlier =
            |entry: &mut Entry| entry.output == output || (output.is_some() && entry.program == output);
        let earlier: Vec<_> = entries.extract_if(.., is_earlier).collect();
        let stem = match earlier.first() {
            Some(earlier) => earlier.stem.clone(),
            None => free_stem(entries, &link.name(settings)),
        };
        let entry = Entry {
            program: output.clone(),
            output,
            stem: stem.clone(),
            modules: Vec::new(),
            target,
            inputs,
            prelinked: prelinked.iter().map(|input| input.contents).collect(),
            outcome: Outcome::Pending(settings.process),
            device_code: Vec::new(),
        };
        earlier.iter().chain([&entry]).try_for_each(|entry| remove_modules(folder, entry))?;
        entries.push(entry);
        Ok(stem)
    })
}

/// One that no other program in the folder has, even on a file system that ignores letter case.
fn free_stem(entries: &[Entry], program: &str) -> String {
    let plain = safe_stem(&program.replace('/', "-"));
    let (mut stem, mut number) = (plain.clone(), 0);
    while entries.iter().any(|entry| entry.stem.eq_ignore_ascii_case(&stem)) {
        number += 1;
        stem = format!("{plain}+{number}");
    }
    stem
}

/// Also those under its names that the record has lost.
fn remove_modules(folder: &Path, entry: &Entry) -> Result<()> {
    let path = |image| folder.join(entry.module_name(image));
    let recorded = entry.modules.iter().map(|kept| path(kept.image)).filter(|path| path.exists());
    for module in (0..).map(path).take_while(|path| path.exists()).chain(recorded) {
        std::fs::remove_file(&module).with_context(|| format!("{}: cannot remove", module.display()))?;
    }
    Ok(())
}

pub fn write(folder: &Path, stem: &str, image: usize, module: &[u8]) -> Result<()> {
    update(folder, |entries| {
        let entry = entries.iter_mut().find(|entry| entry.stem == stem);
        let entry = entry.with_context(|| format!("{}: it was emptied during the link", folder.display()))?;
        entry.modules.push(KeptModule { image, contents: Fingerprint::of(module) });
        output::write(&folder.join(entry.module_name(image)), Content::Binary, |out| out.write_all(module))
    })
}

/// Notes what came of a link, when the build has ended.
pub fn settle(folder: &Path, stem: &str, program: Option<&Path>, outcome: Outcome) -> Result<()> {
    if !folder.exists() {
        return Ok(());
    }
    update(folder, |entries| {
        if let Some(entry) = entries.iter_mut().find(|entry| entry.stem == stem) {
            (entry.program, entry.outcome) = (program.map(|path| Relative::new(path, folder)), outcome);
            if let (Some(program), Outcome::Made(_)) = (program, outcome) {
                entry.device_code = device_code::fingerprints(program);
            }
        }
        Ok(())
    })
}

/// Whether the folder has all the modules that a program was linked from, as they were.
pub fn holds(folder: &Path, program: &Path, contents: Fingerprint) -> bool {
    let program = Some(Relative::new(program, folder));
    let entries: Vec<Entry> = record::read(&folder.join(RECORD)).unwrap_or_default();
    entries.iter().any(|entry| {
        let is_intact = |kept: &KeptModule| {
            Fingerprint::of_file(&folder.join(entry.module_name(kept.image))) == Some(kept.contents)
        };
        entry.program == program
            && entry.outcome == Outcome::Made(contents)
            && entry.modules.iter().all(is_intact)
    })
}
