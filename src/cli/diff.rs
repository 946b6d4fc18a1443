use super::input::{self, Input};
use super::output::{self, Content};
use super::{Status, terminal};
use anyhow::Result;
use std::path::PathBuf;

/// Compare the annotations of two builds by meaning
///
/// Targets are paired by function, name and position. Ids, forms and source lines do not count.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate diff fir.spv tuned.spv
  spirv-annotate diff fir.emu.spv fir.hw.spv --format json")]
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
    format: terminal::TextOrJson,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        input::ensure_one_stream([&*self.old, &*self.new])?;
        output::ensure_not_an_input(&self.output, [&*self.old, &*self.new])?;
        let (old, new) = (Input::open(&self.old)?, Input::open(&self.new)?);
        let diff = old.binary()?.diff(&new.binary()?)?;
        let format = self.format.for_output(&self.output);
        output::write(&self.output, Content::Text, |out| diff.write(format, out))?;
        Ok(if diff.is_empty() { Status::Done } else { Status::Found })
    }
}
