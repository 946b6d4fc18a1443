//! What can be said only when the whole build has ended.

use super::journal::{Journal, Link};
use super::session::Session;
use crate::cli::terminal;
use crate::cli::vendor::WRAPPER;
use anyhow::{Result, anyhow};
use spirv_annotate::Rule;
use std::path::Path;

const NOTHING_LINKED: &str = "no device code was linked. If the program was up to date, delete it and build \
    again. Otherwise the command links no SYCL code with icpx, or hides COMPILER_PATH from it, or uses \
    `--offload-new-driver`";

/// Reports on the build, and returns whether it stands. If not, no program of it looks up to date.
pub fn judge(session: &Session, rules: &[Rule], has_succeeded: bool, is_quiet: bool) -> Result<bool> {
    let mut journal = session.with_journal(|journal| Ok(std::mem::take(journal)))?;
    let start = Path::new(&session.settings.start);
    let rule_file = session.settings.rules.as_ref().map(|file| file.name.as_str());

    if journal.links.is_empty() {
        let needs_a_link = rules.iter().any(|rule| !rule.is_optional());
        // A command that failed has given its own reason.
        match rule_file {
            _ if !has_succeeded => {}
            Some(file) if needs_a_link => {
                terminal::error(&anyhow!("{file}: no rule ran, since {NOTHING_LINKED}"))
            }
            _ => terminal::warning(NOTHING_LINKED),
        }
        return Ok(!needs_a_link);
    }

    // Its hooks would call into nothing.
    for link in journal.links.iter_mut().filter(|link| !link.waiting_maps.is_empty()) {
        link.is_refused = true;
        if has_succeeded {
            let name = link.program.name(start);
            terminal::error(&anyhow!(
                "{name}: `--profile` could not add its host part, as the link ran no `{WRAPPER}` of ours"
            ));
        }
    }
    if !is_quiet {
        for link in journal.links.iter().filter(|link| !link.is_refused) {
            terminal::note(summary(link, start, rule_file.is_some()));
        }
    }
    let has_refusal = journal.links.iter().any(|link| link.is_refused);
    let is_whole = has_succeeded && !has_refusal;
    let has_miss = !has_refusal && report_misses(&journal, rule_file.unwrap_or_default(), rules, is_whole);
    if has_miss && is_whole {
        terminal::note("rules see only what this build linked, and no program that was up to date");
    }
    for link in journal.links.iter().filter(|link| link.is_refused || has_miss) {
        let name = link.program.name(start);
        match link.program.invalidate() {
            Ok(Some(how)) => {
                terminal::note(format_args!("{name} was {how}, so the next build links it again"))
            }
            Ok(None) => {}
            Err(error) => terminal::error(&error),
        }
    }
    Ok(!has_refusal && !has_miss)
}

fn summary(link: &Link, start: &Path, has_rules: bool) -> String {
    let count = |number: usize, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
    let modules = format!("{}: {}", link.program.name(start), count(link.modules, "module"));
    if has_rules { format!("{modules}, {} changed", count(link.changes, "target")) } else { modules }
}

/// Returns whether a rule that had to match did not. After a build that stopped early it might
/// still have, but the next one would not link these programs again unless they are invalidated.
fn report_misses(journal: &Journal, rule_file: &str, rules: &[Rule], is_whole: bool) -> bool {
    let mut has_miss = false;
    for (&index, reason) in journal.misses.iter().flatten() {
        let is_required = !rules[index].is_optional();
        has_miss |= is_required;
        match (is_required, is_whole) {
            (true, true) => terminal::error(&anyhow!("{rule_file}: {reason}")),
            (_, false) => terminal::warning(format_args!("{rule_file}: in what was linked so far, {reason}")),
            (false, true) => terminal::warning(format_args!("{rule_file}: {reason}")),
        }
    }
    has_miss
}
