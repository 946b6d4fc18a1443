use super::editing::Destination;
use super::status::Status;
use anyhow::Result;
use std::path::PathBuf;

/// Remove every annotation
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate strip fir.spv -o plain.spv")]
pub struct Args {
    /// The file to strip
    file: PathBuf,

    #[command(flatten)]
    destination: Destination,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        self.destination.run(&self.file, |binary| Ok(binary.strip()?))
    }
}
