//! Amounts of what a chip is made of.

use crate::translate::ram::blocks::Blocks;
use serde::{Deserialize, Serialize};
use std::iter::Sum;

/// JSON leaves out those that are 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resources {
    #[serde(skip_serializing_if = "is_zero")]
    pub m20k: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub mlab: u64,
    /// A narrow multiplier takes half a block.
    #[serde(skip_serializing_if = "is_zero")]
    pub dsp: f64,
    #[serde(skip_serializing_if = "is_zero")]
    pub register_bits: u64,
    /// Those of selectors. No other logic is counted.
    #[serde(skip_serializing_if = "is_zero")]
    pub alms: u64,
}

fn is_zero<T: Default + PartialEq>(amount: &T) -> bool {
    *amount == T::default()
}

impl Resources {
    pub const NONE: Self = Self { m20k: 0, mlab: 0, dsp: 0.0, register_bits: 0, alms: 0 };

    pub const fn dsps(dsp: f64) -> Self {
        Self { dsp, ..Self::NONE }
    }

    pub const fn m20ks(m20k: u64) -> Self {
        Self { m20k, ..Self::NONE }
    }

    pub const fn mlabs(mlab: u64) -> Self {
        Self { mlab, ..Self::NONE }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            m20k: self.m20k.saturating_add(other.m20k),
            mlab: self.mlab.saturating_add(other.mlab),
            dsp: self.dsp + other.dsp,
            register_bits: self.register_bits.saturating_add(other.register_bits),
            alms: self.alms.saturating_add(other.alms),
        }
    }

    pub fn times(self, count: u64) -> Self {
        Self {
            m20k: self.m20k.saturating_mul(count),
            mlab: self.mlab.saturating_mul(count),
            dsp: self.dsp * count as f64,
            register_bits: self.register_bits.saturating_mul(count),
            alms: self.alms.saturating_mul(count),
        }
    }

    pub fn whole_dsps(self) -> u64 {
        self.dsp.ceil() as u64
    }

    /// With no half of a DSP block left over.
    pub fn rounded(self) -> Self {
        Self { dsp: self.dsp.ceil(), ..self }
    }

    /// Its share of a chip in ALMs, to tell the dearer of two: a large part has about 100 for each M20K or DSP block.
    pub fn weight(self) -> f64 {
        let blocks = self.m20k as f64 + self.dsp;
        100.0 * blocks + 10.0 * self.mlab as f64 + self.register_bits as f64 / 4.0 + self.alms as f64
    }
}

impl From<Blocks> for Resources {
    fn from(Blocks { m20k, mlab }: Blocks) -> Self {
        Self { m20k, mlab, ..Self::NONE }
    }
}

impl Sum for Resources {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::NONE, Self::plus)
    }
}
