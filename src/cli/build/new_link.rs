//! What is done once for each link, as its first module appears.

use super::caller::Caller;
use super::journal::{Journal, Link, LinkInput};
use super::program::{self, Stamp};
use super::session::{Session, Settings};
use super::{history, keep};
use crate::cli::record::{Fingerprint, device_code};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

/// Enters the link in each build's journal, unless it is there. `sessions` go from the innermost out.
pub fn begin(sessions: &[Session], caller: &Caller, is_hardware: bool) -> Result<()> {
    let mut outcome = Ok(());
    for (position, session) in sessions.iter().enumerate() {
        let has_inner_edits = sessions[..position].iter().any(|inner| inner.settings.has_edits());
        // Even a link that is refused must be in every journal.
        outcome = outcome.and(session.with_journal(|journal| {
            if journal.link_of(caller).is_some() {
                return Ok(Ok(()));
            }
            let mut link = Link { is_hardware, has_inner_edits, ..describe(caller) };
            let outcome = prepare(&mut link, caller, journal, &session.settings);
            journal.links.push(link);
            Ok(outcome)
        })?);
    }
    outcome
}

fn describe(caller: &Caller) -> Link {
    let input = |path: PathBuf| {
        // The images of a shared library stay in it.
        let is_shared = program::is_library(&path) && !program::is_archive(&path);
        let is_linked = !is_shared && device_code::is_linked(&path);
        Some(LinkInput { contents: Fingerprint::of_file(&path)?, is_linked, path: path.into() })
    };
    let output = caller.line.output();
    Link {
        driver: caller.driver.clone(),
        replaces: output.as_deref().and_then(Stamp::of),
        output: output.map(Into::into),
        is_partial: caller.line.is_partial(),
        inputs: caller.line.inputs().into_iter().filter_map(input).collect(),
        ..Link::default()
    }
}

fn prepare(link: &mut Link, caller: &Caller, journal: &Journal, settings: &Settings) -> Result<()> {
    if let Some(output) = link.output() {
        // If the record cannot be written, the verdict says so.
        let _ = history::note(settings, output, &link.driver, |entry| {
            entry.is_hardware |= link.is_hardware;
            entry.linking_in = Some(settings.process);
        });
        if caller.line.makes_archive() && !journal.has_linked(output) && has_other_images(output, settings) {
            program::set_aside(output).with_context(|| format!("{}: cannot replace", output.display()))?;
        }
    }
    if let Some(folder) = settings.keep() {
        link.kept_stem = Some(keep::begin(folder, link, caller.line.target(), settings)?);
    }
    let prelinked = link.inputs.iter().filter(|input| input.is_linked).map(|input| Path::new(&input.path));
    prelinked.filter(|path| !journal.has_linked(path)).try_for_each(|path| ensure_seen(path, settings))
}

/// icpx appends to an archive that is there, and a program then runs the old image.
fn has_other_images(archive: &Path, settings: &Settings) -> bool {
    let has_other_edits =
        || match history::find(settings, archive).as_ref().and_then(|entry| entry.made_so(settings)) {
            Some(made) => made.edits != settings.edits,
            None => settings.has_edits(),
        };
    program::is_archive(archive)
        && device_code::is_linked(archive)
        && (program::is_dated_back(archive) || has_other_edits())
}

/// An image that was linked earlier does not pass through our hands now, so it must have done then.
fn ensure_seen(input: &Path, settings: &Settings) -> Result<()> {
    let entry = history::find(settings, input);
    let made = entry.as_ref().and_then(|entry| entry.made_so(settings));
    let name = program::name(input, settings.start());
    ensure!(
        !settings.profile || made.is_some_and(|made| made.edits == settings.edits),
        "`--profile` cannot reach the kernels of {name}, which are linked already; link their objects instead"
    );
    ensure!(
        !settings.remembers || settings.check.is_none() || made.is_some_and(|made| made.has_passed(settings)),
        "`--check` cannot reach the kernels of {name}, which are linked already; link it under `build --check` too"
    );
    Ok(())
}
