use super::status::Status;
use anyhow::Result;

/// Find the fastest design within a budget
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<Status> {
        anyhow::bail!("`explore` is not built yet")
    }
}
