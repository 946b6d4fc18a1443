use super::status::Status;
use anyhow::Result;

/// Put builds, or a prediction and the back end's report, side by side
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<Status> {
        anyhow::bail!("`compare` is not built yet")
    }
}
