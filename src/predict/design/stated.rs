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
    /// The clock that it was told to aim for, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock_mhz: Option<u32>,
    /// The share of the design's total that the board takes, and that no prediction counts.
    pub board_total: Option<Total>,
}

impl Report {
    /// Whether it is the back end's word rather than a prediction.
    pub fn is_stated(&self) -> bool {
        self.overview.stated.is_some()
    }

    /// The clock that the back end states it was told to aim for, in MHz.
    pub fn stated_clock_mhz(&self) -> Option<u32> {
        self.overview.stated.as_ref()?.clock_mhz
    }

    /// The family that it is for; `None` if the back end states one that we do not know.
    pub fn family(&self) -> Option<DeviceFamily> {
        self.overview.family
    }
}
