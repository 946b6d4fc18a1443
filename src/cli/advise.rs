use super::output::{self, Content};
use super::reading::{Files, Unreadable};
use super::report::Choice;
use super::status::Status;
use super::{paths, sources, terminal};
use anyhow::{Context, Result, anyhow, bail};
use spirv_annotate::{Advice, Binary, Diff, EditOptions, ErrorKind, Format, Module, Rule, Verdict};
use std::collections::BTreeSet;
use std::io::IsTerminal;

const DISAGREEMENT: &str = "no one rule file suits these modules; advise on each into a file of its own";

/// Find the cheapest attributes that make each memory stall-free
///
/// It says nothing of a memory that is fine. Where no attribute can help, it names the change to the
/// source that would.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate advise fir.spv
  spirv-annotate advise modules/ --format rules -o tuning.toml
  spirv-annotate advise fir.o --variable window --format patch | git apply")]
pub struct Args {
    #[command(flatten)]
    files: Files,

    /// How to write the advice [default: what the name of OUT says, or text]
    #[arg(long)]
    format: Option<FormatName>,

    #[command(flatten)]
    choice: Choice,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FormatName {
    Text,
    Json,
    /// A rule file for `set` and `build`; one that exists keeps what it says
    Rules,
    /// A unified diff of the C++
    Patch,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let asked = paths::format_for(self.format, &self.files.output)?;
        let keeps_module = matches!(asked, FormatName::Rules | FormatName::Patch);
        let (results, status) = self.files.try_collect(Unreadable::Listing, |module, home| {
            let mut options = self.choice.options(home.path)?;
            options.all_instantiations = asked == FormatName::Patch;
            options.skips_rules = !keeps_module;
            Ok((module.advise(&options), if keeps_module { module.as_bytes().to_vec() } else { Vec::new() }))
        })?;
        let (advice, modules): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        if !Choice::matches_any(advice.iter().map(Advice::report)) {
            return Ok(Status::Failed);
        }
        warn_of_unknowns(&advice);
        // Scripts take silence for "fine", but to a person it looks like a failure.
        if std::io::stderr().is_terminal() && advice.iter().all(|it| it.iter().next().is_none()) {
            terminal::note("no memory has advice");
        }
        let format = match asked {
            FormatName::Text => terminal::text_format(&self.files.output),
            FormatName::Json => Format::Json,
            FormatName::Rules => return self.write_rules(&advice, &modules).map(|()| status),
            FormatName::Patch => return self.write_patch(&advice, &modules).map(|()| status),
        };
        self.files.write(advice, |advice, out| Advice::write(advice, format, out)).map(|()| status)
    }

    fn write_rules(&self, advice: &[Advice], modules: &[Vec<u8>]) -> Result<()> {
        let path = &self.files.output;
        let existing = output::present_contents(path)?;
        let merged = Advice::merged_rules(advice, &existing).map_err(|error| match error.kind() {
            ErrorKind::Syntax => anyhow!("{}: cannot add advice to it: {error}", path.display()),
            _ => error.into(),
        })?;
        if advice.len() > 1 {
            ensure_rules_agree(advice, modules)?;
        }
        // An untouched file makes nothing out of date.
        if merged == existing {
            return Ok(());
        }
        output::write(path, Content::Text, |out| out.write_all(&merged))
    }

    fn write_patch(&self, advice: &[Advice], modules: &[Vec<u8>]) -> Result<()> {
        let (mut old, mut changes) = (Vec::new(), Vec::new());
        for (advice, bytes) in advice.iter().zip(modules) {
            let source = advice.report().source();
            old.push(Module::parse(source, bytes)?);
            changes.push(
                Binary::parse(source, bytes)?.set(&advice.rules(), as_by_recompile())?.changes().clone(),
            );
        }
        let changes: Diff = changes.into_iter().collect();
        sources::write_patch(&changes, &old, &source_changes(advice), &self.files.output)
    }
}

/// A recompile reaches what an edit of the module cannot.
fn as_by_recompile() -> EditOptions {
    let mut options = EditOptions::default();
    options.allow =
        ["partial-member", "unreached-code", "shared-type", "unknown-sizeinfo"].map(str::to_owned).into();
    options
}

/// One file's rules run on every module, so those for one must leave the others as their own advice has them.
fn ensure_rules_agree(advice: &[Advice], modules: &[Vec<u8>]) -> Result<()> {
    let all: Vec<_> = advice.iter().flat_map(Advice::rules).map(Rule::optional).collect();
    for (advice, bytes) in advice.iter().zip(modules) {
        let source = advice.report().source();
        let binary = Binary::parse(source, bytes)?;
        let advised = binary.set(&advice.rules(), None)?.to_vec();
        let shared = binary.set(&all, None).context(DISAGREEMENT)?.to_vec();
        let difference =
            Diff::between(&[Module::parse(source, &advised)?], &[Module::parse(source, &shared)?]);
        if let Some(change) = difference.iter().next() {
            bail!(
                "{DISAGREEMENT}: another's rule would change `{}` in {source}",
                change.name().unwrap_or("?")
            );
        }
    }
    Ok(())
}

/// A patch changes only attributes.
fn source_changes(advice: &[Advice]) -> Vec<String> {
    let left = advice.iter().flat_map(Advice::iter).filter(|(.., it)| it.attributes().is_none());
    let steps = left.map(|(_, memory, suggestion)| {
        let at = memory.location().map_or(String::new(), |location| format!("{location}: "));
        format!("{at}`{}`: {}", memory.name().unwrap_or("?"), suggestion.message())
    });
    steps.collect::<BTreeSet<_>>().into_iter().collect()
}

/// Silence must not pass for "stall-free".
fn warn_of_unknowns(advice: &[Advice]) {
    let memories =
        advice.iter().flat_map(|advice| advice.report().kernels()).flat_map(|kernel| kernel.memories());
    match memories.filter(|memory| memory.verdict() == Verdict::Unknown).count() {
        0 => {}
        1 => terminal::warning("1 memory has no verdict, and so no advice; `report` says why"),
        count => terminal::warning(format_args!(
            "{count} memories have no verdict, and so no advice; `report` says why"
        )),
    }
}
