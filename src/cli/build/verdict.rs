//! What can be said only when the whole build has ended, and what is remembered of it.

use super::history::{self, Entry, Made};
use super::journal::{Link, Misses};
use super::outputs::{Output, Outputs, Product};
use super::session::Settings;
use super::{keep, program};
use crate::cli::record::kept::Outcome;
use crate::cli::record::{Fingerprint, Relative};
use crate::cli::terminal;
use crate::cli::vendor::WRAPPER;
use anyhow::{Result, anyhow};
use spirv_annotate::Rule;
use std::path::Path;

const WHY_UNSEEN: &str =
    "a link is not seen if COMPILER_PATH is hidden from icpx, or with `--offload-new-driver`";

pub struct Verdict<'a> {
    pub settings: &'a Settings,
    pub rules: &'a [Rule],
    pub is_quiet: bool,
}

impl Verdict<'_> {
    /// Reports on the build, and returns whether it stands.
    pub fn judge(&self, outputs: &Outputs, has_succeeded: bool) -> Result<bool> {
        if !self.is_quiet {
            self.summarise(outputs, has_succeeded);
        }
        let has_refusal = outputs.links.iter().any(|output| is_refused(&output.link));
        // A command that failed has given its own reason.
        let is_complete = !has_succeeded || self.report_undone(outputs);
        let has_miss = !has_refusal && self.report_misses(outputs, has_succeeded);
        for output in &outputs.links {
            let is_accepted = !has_miss && !is_refused(&output.link);
            if !is_accepted {
                self.invalidate(output);
            }
            self.remember(output, is_accepted)?;
        }
        Ok(is_complete && !has_refusal && !has_miss)
    }

    fn name(&self, path: &Path) -> String {
        program::name(path, self.settings.start())
    }

    /// The programs that needed no link, as far as they are known to be the command's.
    fn own_current<'o>(&self, outputs: &'o Outputs) -> Vec<&'o Entry> {
        // Programs that one command has linked are one design, whichever of them is asked for now.
        let mut commands = vec![self.settings.command];
        commands.extend(outputs.replaced.iter().flat_map(|entry| &entry.commands));
        let is_own = |entry: &&Entry| entry.commands.iter().any(|command| commands.contains(command));
        outputs.current.iter().filter(is_own).collect()
    }

    fn summarise(&self, outputs: &Outputs, has_succeeded: bool) {
        let count =
            |number: usize, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
        for output in outputs.links.iter().filter(|output| !is_refused(&output.link)) {
            let (link, settings) = (&output.link, self.settings);
            let name = output.made().map_or_else(|| link.name(settings), |path| self.name(path));
            let modules = count(link.modules, "module");
            terminal::note(match settings.rules {
                Some(_) => format!("{name}: {modules}, {} changed", count(link.changes, "target")),
                None => format!("{name}: {modules}"),
            });
        }
        if has_succeeded && outputs.links.is_empty() {
            let own = self.own_current(outputs);
            for entry in if own.is_empty() { outputs.current.iter().collect() } else { own } {
                terminal::note(format_args!("{} is up to date", self.name(&entry.path(self.settings))));
            }
        }
    }

    /// Returns whether the command has linked all that it had to, as far as can be told.
    fn report_undone(&self, outputs: &Outputs) -> bool {
        let mut faults = Vec::new();
        for link in
            outputs.links.iter().map(|output| &output.link).filter(|link| !link.waiting_maps.is_empty())
        {
            let name = link.name(self.settings);
            faults.push(format!(
                "{name}: `--profile` could not add its host part, as the link ran no `{WRAPPER}` of ours"
            ));
        }
        for path in &outputs.left_stale {
            let _ = program::date_back(path);
            faults.push(format!(
                "{} was not linked with these rules and options, and the command did not link it again, though it \
                 looked out of date. Have the command link it, or delete it if it is no longer built",
                self.name(path)
            ));
        }
        if self.settings.asks_for_anything() {
            faults.extend(outputs.unfinished.iter().map(|name| {
                format!("the command has left `{name}` running, whose links will not be seen; have it wait for that")
            }));
            let unseen = outputs.unseen.iter().map(|path| self.name(path));
            faults.extend(
                unseen.map(|name| format!("{name} was made without these rules and options: {WHY_UNSEEN}")),
            );
        }
        if faults.is_empty() && outputs.links.is_empty() && outputs.current.is_empty() {
            let nothing = format!(
                "no device code was linked, and no program is known to have these rules and options. The command \
                 may link no SYCL code, or take its program for up to date whatever its age; and {WHY_UNSEEN}"
            );
            if self.settings.asks_for_anything() { faults.push(nothing) } else { terminal::warning(nothing) }
        }
        faults.iter().for_each(|fault| terminal::error(&anyhow!("{fault}")));
        faults.is_empty()
    }

    /// Returns whether a rule that had to match did not. After a build that stopped early it might
    /// still have, but no build tool should take the programs for finished.
    fn report_misses(&self, outputs: &Outputs, has_succeeded: bool) -> bool {
        let Some(file) = &self.settings.rules else { return false };
        let current = match outputs.links.is_empty() {
            true if !has_succeeded => return false,
            true => outputs.current.iter().collect(),
            false => self.own_current(outputs),
        };
        let now = outputs.links.iter().filter_map(|output| output.link.misses.clone());
        let earlier = current.iter().filter_map(|entry| Some(entry.made.as_ref()?.misses.clone()));
        let mut has_miss = false;
        for (index, reason) in now.chain(earlier).reduce(Misses::in_both).unwrap_or_default().0 {
            let is_required = self.rules.get(index).is_some_and(|rule| !rule.is_optional());
            has_miss |= is_required;
            let file = &file.name;
            match (is_required, has_succeeded) {
                (true, true) => terminal::error(&anyhow!("{file}: {reason}")),
                (false, true) => terminal::warning(format_args!("{file}: {reason}")),
                (_, false) => terminal::warning(format_args!("{file}: in what was linked so far, {reason}")),
            }
        }
        has_miss
    }

    /// Sees to it that no build tool takes the program of a link for up to date.
    fn invalidate(&self, output: &Output) {
        let Some(path) = output.made().or(output.link.output()).filter(|path| program::is_binary(path))
        else {
            return;
        };
        // Only what the link is known to have made may go, and not hardware, which `-reuse-exe` can use.
        let (outcome, how) = match output.product == Product::AtItsPath && !output.link.is_hardware {
            true => (std::fs::remove_file(path), "deleted"),
            false => (program::date_back(path), "dated back to 1970"),
        };
        let name = self.name(path);
        match outcome {
            Ok(()) => terminal::note(format_args!("{name} was {how}, so the next build links it again")),
            Err(error) => {
                terminal::error(&anyhow!("{name}: it looks up to date, and cannot be {how}: {error}"))
            }
        }
    }

    fn remember(&self, output: &Output, is_accepted: bool) -> Result<()> {
        let (link, settings) = (&output.link, self.settings);
        let path = output.made().or(link.output());
        let contents = path.and_then(Fingerprint::of_file);
        if let (Some(folder), Some(stem)) = (settings.keep(), &link.kept_stem) {
            let outcome = match contents {
                Some(contents) if output.made().is_some() => Outcome::Made(contents),
                other => Outcome::Failed(other),
            };
            keep::settle(folder, stem, path, outcome)?;
        }
        if let Some(named) = link.output() {
            let _ = history::note(settings, named, &link.driver, |entry| entry.linking_in = None);
        }
        let (Some(path), Some(contents)) = (output.made(), contents) else { return Ok(()) };
        let inputs = link
            .inputs
            .iter()
            .map(|input| (Relative::new(input.path.as_ref(), settings.start()), input.contents));
        let made = Made {
            contents,
            edits: settings.edits,
            edited_by: link.has_inner_edits.then_some(settings.command),
            check: settings.check.clone(),
            inputs: inputs.collect(),
            misses: link.misses.clone().unwrap_or_default(),
        };
        let noted = history::note(settings, path, &link.driver, |entry| {
            (entry.is_hardware, entry.made) = (link.is_hardware, is_accepted.then_some(made));
        });
        if let Err(error) = noted {
            terminal::warning(format_args!("{error:#}; the next build will link {} again", self.name(path)));
        }
        Ok(())
    }
}

/// Without its host part, a woven program's hooks would call into nothing.
fn is_refused(link: &Link) -> bool {
    link.is_refused || !link.waiting_maps.is_empty()
}
