//! What the commands that edit have in common.

use super::input::{self, Input};
use super::output::{self, Content};
use super::{Status, terminal};
use anyhow::{Result, ensure};
use spirv_annotate::{Binary, Edit, Form};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Destination {
    /// Where to write the edited file
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Replace FILE, keeping its permissions
    #[arg(long)]
    in_place: bool,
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
    /// Edits `file`. `instructions` is the listing or rule file, if there is one.
    pub fn run(
        &self,
        file: &Path,
        instructions: Option<&Path>,
        edit: impl for<'a> FnOnce(&Binary<'a>) -> Result<Edit<'a>>,
    ) -> Result<Status> {
        ensure!(
            !(self.in_place && output::is_standard_stream(file)),
            "standard input cannot be edited in place; use `-o`"
        );
        let destination = self.output.as_deref().unwrap_or(file);
        input::ensure_one_stream(instructions.into_iter().chain([file]))?;
        output::ensure_not_an_input(destination, instructions)?;
        let input = Input::open(file)?;
        let edit = edit(&input.binary()?)?;
        edit.warnings().iter().for_each(terminal::warning);
        let in_place = output::is_same_file(destination, file);
        // An untouched file keeps its time stamp, so a build does not redo what follows.
        if !(in_place && edit.is_unchanged()) {
            let content = if in_place { Content::OnlyCopy } else { Content::Binary };
            output::write(destination, content, |out| edit.write_to(out))?;
        }
        Ok(Status::Done)
    }
}
