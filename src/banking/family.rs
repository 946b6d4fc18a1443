//! The device families, and how their back ends differ.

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

    pub(crate) fn double_pumps_unasked(self) -> bool {
        matches!(self, Self::Arria10 | Self::Cyclone10Gx)
    }
}

impl fmt::Display for DeviceFamily {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
