//! How long a design runs.

use super::RelativePaths;
use serde::{Deserialize, Serialize};

/// What a kernel or a stage has in JSON about its time.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Time {
    /// Those of one launch; `None` while a trip count is unknown.
    pub cycles: Option<u64>,
}

/// The same for a loop.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LoopTime {
    /// Those that it adds to one launch, with the loops inside it.
    pub cycles: Option<u64>,
}

/// The stage with most cycles.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Slowest {
    pub kernel: String,
    pub stage: Option<String>,
}

impl Time {
    pub(super) fn make_relative(&mut self, _: &mut RelativePaths) {}
}
