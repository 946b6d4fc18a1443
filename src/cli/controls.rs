use super::status::Status;
use anyhow::{Result, bail};

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<Status> {
        bail!("this command is not built yet")
    }
}
