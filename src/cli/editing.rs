//! What the commands that edit have in common.

use super::access::Access;
use super::batch::Batch;
use super::output::{self, Content};
use super::status::Status;
use super::turn::Queue;
use super::{input, terminal};
use anyhow::{Context, Result, ensure};
use spirv_annotate::{Binary, Diff, Edit, Form, Rule, Unmatched};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("where").required(true).multiple(true))]
pub struct Destination {
    /// Where to write the edited file
    #[arg(short, long, value_name = "OUT", group = "where", conflicts_with = "in_place")]
    output: Option<PathBuf>,

    /// Replace FILE, keeping its permissions
    #[arg(long, group = "where")]
    in_place: bool,
}

/// The destination of an edit that says what it changed.
#[derive(clap::Args)]
pub struct Reviewed {
    #[command(flatten)]
    destination: Destination,

    /// Show the change and write nothing
    #[arg(long, group = "where")]
    dry_run: bool,

    /// Do not say what changed
    #[arg(short, long, conflicts_with = "dry_run")]
    quiet: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum FormName {
    /// Decorations, like the compiler's hardware output
    Native,
    /// Whole strings, like its emulator output
    Strings,
}

impl From<FormName> for Form {
    fn from(name: FormName) -> Self {
        match name {
            FormName::Native => Self::Native,
            FormName::Strings => Self::Strings,
        }
    }
}

impl Destination {
    pub fn run(
        &self,
        files: &[PathBuf],
        edit: impl for<'a> Fn(&Binary<'a>) -> Result<Edit<'a>> + Sync,
    ) -> Result<Status> {
        let batch = self.open(files, Queue::new(false))?;
        let edits = batch.each(|_, binary| edit(binary))?;
        batch.warn(&edits);
        self.write(&batch, &edits).map(|()| Status::Done)
    }

    fn open(&self, files: &[PathBuf], mut queue: Queue) -> Result<Batch> {
        let Some(output) = &self.output else { return Batch::open(files, Some(queue)) };
        ensure!(
            files.len() == 1 && !files[0].is_dir(),
            "`-o` takes the edit of one file; edit several, or a directory, with `--in-place`"
        );
        if output::is_standard_stream(output) {
            output::ensure_not_an_input(output, [&*files[0]])?;
        } else if output::is_same_file(output, &files[0]) {
            return Batch::replacing(&files[0], queue.wait_for(output)?);
        }
        Batch::open(files, None)
    }

    fn write(&self, batch: &Batch, edits: &[Edit]) -> Result<()> {
        match (&self.output, batch.only_copied()) {
            (Some(output), Some(input)) => {
                let access = input.metadata.as_ref().map_or(Access::DATA, Access::copy_of).within_inputs();
                output::write_with(output, Content::Binary, access, |out| edits[0].write(out))
            }
            _ => batch.replace(edits),
        }
    }
}

impl Reviewed {
    /// Edits one file. `instructions` is the listing, if there is one.
    pub fn run(
        &self,
        file: &Path,
        instructions: Option<&Path>,
        edit: impl for<'a> Fn(&Binary<'a>) -> Result<Edit<'a>> + Sync,
    ) -> Result<Status> {
        ensure!(!file.is_dir(), "{}: cannot read: it is a directory", file.display());
        let batch = self.open(&[file.to_owned()], instructions)?;
        self.finish(&batch, batch.each(|_, binary| edit(binary))?)
    }

    /// Runs rules on any number of files. A rule must match in one of them.
    pub fn run_rules(
        &self,
        files: &[PathBuf],
        rule_file: Option<&Path>,
        rules: impl FnOnce() -> Result<Vec<Rule>>,
        edit: impl for<'a> Fn(&Binary<'a>, &[Rule]) -> Result<(Edit<'a>, Vec<Unmatched>)> + Sync,
    ) -> Result<Status> {
        let batch = self.open(files, rule_file)?;
        let rules = rules()?;
        let outcomes =
            batch.each(|name, binary| edit(binary, &rules).with_context(|| format!("cannot edit {name}")))?;
        let (edits, misses): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
        Edit::ensure_same_loops(&edits).with_context(|| format!("cannot edit {batch}"))?;
        let (optional, required): (Vec<_>, Vec<_>) =
            missed_everywhere(&misses).partition(|miss| rules[miss.index()].is_optional());
        let reasons: Vec<_> = required.iter().map(ToString::to_string).collect();
        ensure!(reasons.is_empty(), "cannot edit {batch}: {}", reasons.join("; and "));
        optional.iter().for_each(terminal::warning);
        self.finish(&batch, edits)
    }

    fn open(&self, files: &[PathBuf], instructions: Option<&Path>) -> Result<Batch> {
        input::ensure_one_stream(instructions.into_iter().chain(files.iter().map(PathBuf::as_path)))?;
        for output in self.destination.output.as_ref().map_or(files, std::slice::from_ref) {
            output::ensure_not_an_input(output, instructions)?;
        }
        if self.dry_run {
            Batch::open(files, None)
        } else {
            self.destination.open(files, Queue::new(self.quiet))
        }
    }

    fn finish(&self, batch: &Batch, edits: Vec<Edit>) -> Result<Status> {
        batch.warn(&edits);
        let joined: Diff;
        let changes = match &edits[..] {
            [only] if !batch.is_of_several() => only.changes(),
            _ => {
                joined = edits.iter().map(|edit| edit.changes().clone()).collect();
                &joined
            }
        };
        if self.dry_run {
            let stdout = Path::new("-");
            output::write(stdout, Content::Text, |out| changes.write(terminal::text_format(stdout), out))?;
        } else {
            self.destination.write(batch, &edits)?;
        }
        if !self.quiet {
            terminal::summary(changes, edits.iter().all(Edit::is_unchanged), self.dry_run);
        }
        // The process is about to end, which frees them all at once.
        std::mem::forget(edits);
        Ok(Status::Done)
    }
}

/// The rules that each file has missed, in order. The longest reason says the most.
fn missed_everywhere(files: &[Vec<Unmatched>]) -> impl Iterator<Item = &Unmatched> {
    let mut by_rule = BTreeMap::<usize, Vec<&Unmatched>>::new();
    files.iter().flatten().for_each(|miss| by_rule.entry(miss.index()).or_default().push(miss));
    let everywhere = by_rule.into_values().filter(|misses| misses.len() == files.len());
    everywhere.filter_map(|misses| misses.into_iter().max_by_key(|miss| miss.to_string().len()))
}
