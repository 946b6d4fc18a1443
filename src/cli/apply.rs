use super::editing::Reviewed;
use super::input::Input;
use super::set::Choices;
use super::status::Status;
use anyhow::{Context, Result};
use std::path::PathBuf;

/// Write an edited listing back into its module
///
/// The module ends up with exactly the listing's annotations: a deleted line removes one.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate apply fir.spv fir.txt -o tuned.spv
  spirv-annotate lower fir.spv | sed s/MLAB/BLOCK_RAM/ | spirv-annotate apply fir.spv - --in-place")]
pub struct Args {
    /// The file that the listing was made from
    file: PathBuf,

    /// A text or JSON listing
    listing: PathBuf,

    #[command(flatten)]
    destination: Reviewed,

    #[command(flatten)]
    choices: Choices,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        self.destination.run(&self.file, Some(&self.listing), |binary| {
            let listing = Input::open(&self.listing)?;
            let edit = binary.apply(listing.bytes(), self.choices.options());
            edit.with_context(|| format!("cannot apply {} to {}", listing.name, self.file.display()))
        })
    }
}
