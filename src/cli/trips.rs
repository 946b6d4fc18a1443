//! The flags that give trip counts.

use anyhow::Result;
use spirv_annotate::{Module, TripCounts};

#[derive(clap::Args)]
pub struct Trips {}

impl Trips {
    pub fn counts(&self, _: &Module) -> Result<TripCounts> {
        Ok(TripCounts::default())
    }
}
