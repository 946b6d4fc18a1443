use super::input::{self, Input};
use super::output::{self, Content};
use super::status::Status;
use super::{sources, terminal};
use anyhow::Result;
use spirv_annotate::Format;
use std::path::PathBuf;

/// Compare the annotations of two builds by meaning
///
/// Targets are paired by function, name and position. Ids, forms and source lines do not count.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate diff fir.spv tuned.spv
  spirv-annotate diff fir.emu.spv fir.hw.spv --format json
  spirv-annotate diff fir.spv tuned.spv --format patch | git apply")]
pub struct Args {
    /// The earlier build
    old: PathBuf,

    /// The later build
    new: PathBuf,

    /// Where to write the result
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,

    /// How to write the changes
    #[arg(long, default_value = "text")]
    format: FormatName,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatName {
    Text,
    Json,
    Patch,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        input::ensure_one_stream([&*self.old, &*self.new])?;
        output::ensure_not_an_input(&self.output, [&*self.old, &*self.new])?;
        let (old, new) = (Input::open(&self.old)?, Input::open(&self.new)?);
        let diff = old.binary()?.diff(&new.binary()?)?;
        let write = |format| output::write(&self.output, Content::Text, |out| diff.write(format, out));
        match self.format {
            FormatName::Text => write(terminal::text_format(&self.output))?,
            FormatName::Json => write(Format::Json)?,
            FormatName::Patch => {
                let modules = old.binary()?.modules().collect::<Result<Vec<_>, _>>()?;
                sources::write_patch(&diff, &modules, &self.output)?;
            }
        }
        Ok(if diff.is_empty() { Status::Done } else { Status::Found })
    }
}
