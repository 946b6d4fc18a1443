//! What the commands that edit have in common.

use super::input::{self, Input};
use super::output::{self, Content};
use super::{Status, terminal};
use anyhow::{Result, ensure};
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
        let input = Input::open(file)?;
        let edit = edit(&input.binary()?)?;
        edit.warnings().iter().for_each(terminal::warning);
        self.write(file, &edit).map(|()| Status::Done)
    }

    fn write(&self, file: &Path, edit: &Edit) -> Result<()> {
        ensure!(
            !self.in_place || (file.is_file() && !output::is_standard_stream(file)),
            "only a regular file can be edited in place; use `-o`"
        );
        let destination = self.output.as_deref().unwrap_or(file);
        let in_place = output::is_same_file(destination, file);
        // An untouched file keeps its time stamp, so a build does not redo what follows.
        if in_place && edit.is_unchanged() {
            return Ok(());
        }
        output::write(destination, if in_place { Content::OnlyCopy } else { Content::Binary }, |out| {
            edit.write(out)
        })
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
        output::ensure_not_an_input(self.destination.output.as_deref().unwrap_or(file), instructions)?;
        let input = Input::open(file)?;
        let edit = edit(&input.binary()?)?;
        edit.warnings().iter().for_each(terminal::warning);
        if self.dry_run {
            let stdout = Path::new("-");
            output::write(stdout, Content::Text, |out| {
                edit.changes().write(terminal::text_format(stdout), out)
            })?;
        } else {
            self.destination.write(file, &edit)?;
        }
        if !self.quiet {
            terminal::summary(&edit, self.dry_run);
        }
        std::mem::forget(edit);
        Ok(Status::Done)
    }
}
