use super::editing::Destination;
use super::status::Status;
use anyhow::Result;
use std::path::PathBuf;

/// Remove every annotation
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate strip fir.spv -o plain.spv
  spirv-annotate strip fixtures/ --in-place")]
pub struct Args {
    /// The file to strip; with --in-place, any files and directories
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    destination: Destination,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        self.destination.run(&self.files, |binary| Ok(binary.strip()?))
    }
}
