//! The device families, and how their back ends differ.

use super::plan::Cost;
use std::fmt;

/// The kind of FPGA that a prediction is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DeviceFamily {
    /// Agilex 7.
    #[default]
    Agilex7,
    /// Agilex 5, which is taken to behave as Agilex 7.
    Agilex5,
    /// Stratix 10.
    Stratix10,
    /// Arria 10.
    Arria10,
    /// Cyclone 10 GX, which is taken to behave as Arria 10.
    Cyclone10Gx,
}

impl DeviceFamily {
    /// Every family.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Agilex7, Self::Agilex5, Self::Stratix10, Self::Arria10, Self::Cyclone10Gx].into_iter()
    }

    /// The name that `--family` takes, such as `agilex7`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Agilex7 => "agilex7",
            Self::Agilex5 => "agilex5",
            Self::Stratix10 => "stratix10",
            Self::Arria10 => "arria10",
            Self::Cyclone10Gx => "cyclone10gx",
        }
    }

    /// Unasked.
    pub(crate) fn highest_pump(self) -> u64 {
        if matches!(self, Self::Arria10 | Self::Cyclone10Gx) { 2 } else { 1 }
    }

    /// The stall-free system at the pump that the back end takes. It double-pumps unasked only in
    /// place of replicates, or of arbitration.
    pub(crate) fn choose_pump<T>(
        self,
        fixed: Option<u64>,
        at: impl Fn(u64) -> Option<T>,
        cost: impl Fn(&T) -> Cost,
    ) -> Option<T> {
        let first = at(fixed.unwrap_or(1));
        if fixed.is_some()
            || self.highest_pump() == 1
            || first.as_ref().is_some_and(|it| cost(it).replicates == 1)
        {
            return first;
        }
        first.into_iter().chain(at(2)).min_by_key(cost)
    }
}

impl fmt::Display for DeviceFamily {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
