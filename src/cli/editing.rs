//! What the commands that edit have in common.

use super::input::{self, Input};
use super::output::{self, Content};
use super::status::Status;
use super::terminal;
use super::turn::Turn;
use anyhow::{Result, bail};
use spirv_annotate::{Binary, Edit, Form};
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
        file: &Path,
        edit: impl for<'a> FnOnce(&Binary<'a>) -> Result<Edit<'a>>,
    ) -> Result<Status> {
        let turn = self.wait_for_turn(file)?;
        let input = Input::open(file)?;
        let edit = edit(&input.binary()?)?;
        edit.warnings().iter().for_each(terminal::warning);
        self.write(file, &edit, turn).map(|()| Status::Done)
    }

    fn path<'a>(&'a self, file: &'a Path) -> &'a Path {
        self.output.as_deref().unwrap_or(file)
    }

    /// `None` unless the edit replaces its own input.
    fn wait_for_turn(&self, file: &Path) -> Result<Option<Turn>> {
        if self.in_place && (output::is_standard_stream(file) || (file.exists() && !file.is_file())) {
            bail!("only a regular file can be edited in place; use `-o`");
        }
        let destination = self.path(file);
        if output::is_standard_stream(destination) {
            return output::ensure_not_an_input(destination, [file]).map(|()| None);
        }
        output::is_same_file(destination, file).then(|| Turn::wait_for(destination)).transpose()
    }

    fn write(&self, file: &Path, edit: &Edit, turn: Option<Turn>) -> Result<()> {
        // An untouched file keeps its time stamp, so a build does not redo what follows.
        if turn.is_some() && edit.is_unchanged() {
            return Ok(());
        }
        let content = turn.as_ref().map_or(Content::Binary, Content::OnlyCopy);
        output::write(self.path(file), content, |out| edit.write(out))
    }
}

impl Reviewed {
    /// `instructions` is the listing or rule file, if there is one.
    pub fn run(
        &self,
        file: &Path,
        instructions: Option<&Path>,
        edit: impl for<'a> FnOnce(&Binary<'a>) -> Result<Edit<'a>>,
    ) -> Result<Status> {
        input::ensure_one_stream(instructions.into_iter().chain([file]))?;
        output::ensure_not_an_input(self.destination.path(file), instructions)?;
        let turn = if self.dry_run { None } else { self.destination.wait_for_turn(file)? };
        let input = Input::open(file)?;
        let edit = edit(&input.binary()?)?;
        edit.warnings().iter().for_each(terminal::warning);
        if self.dry_run {
            let stdout = Path::new("-");
            output::write(stdout, Content::Text, |out| {
                edit.changes().write(terminal::text_format(stdout), out)
            })?;
        } else {
            self.destination.write(file, &edit, turn)?;
        }
        if !self.quiet {
            terminal::summary(&edit, self.dry_run);
        }
        std::mem::forget(edit);
        Ok(Status::Done)
    }
}
