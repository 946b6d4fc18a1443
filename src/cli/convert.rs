use super::editing::{Destination, FormName};
use super::status::Status;
use anyhow::Result;
use std::path::PathBuf;

/// Change between native decorations and whole strings
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate convert fir.emu.spv --to native -o fir.hw.spv
  spirv-annotate convert fixtures/ --to strings --in-place")]
pub struct Args {
    /// The file to convert; with --in-place, any files and directories
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The form to store attributes in
    #[arg(long, value_name = "FORM")]
    to: FormName,

    #[command(flatten)]
    destination: Destination,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        self.destination.run(&self.files, |binary| Ok(binary.convert(self.to.into())?))
    }
}
