//! What only the back end's own report has.

use super::Report;
use super::cost::Total;
use crate::predict::device::family::DeviceFamily;
use serde::{Deserialize, Serialize};

/// Marks a report as the back end's word.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Stated {
    /// That of the back end.
    pub release: Option<String>,
    pub part: Option<String>,
    pub board: Option<String>,
    /// The share of the design's total that the board takes, and that no prediction counts.
    pub board_total: Option<Total>,
}

impl Report {
    /// Whether it is the back end's word rather than a prediction.
    pub fn is_stated(&self) -> bool {
        self.overview.stated.is_some()
    }

    /// The family that it is for; `None` if the back end states one that we do not know.
    pub fn family(&self) -> Option<DeviceFamily> {
        self.overview.family
    }
}
