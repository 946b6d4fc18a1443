//! What a memory takes of the chip.

use super::copies::Overlap;
use crate::translate::ram::blocks::{BlockKind, Blocks};
use crate::translate::ram::estimate::{Estimate, Rams};
use crate::translate::ram::geometry::Geometry;

#[derive(Debug, Clone, Copy)]
pub struct Footprint {
    pub blocks: Blocks,
    /// The M20Ks with the fewest private copies that the back end may build, and with the most.
    pub m20k_range: [u64; 2],
    pub estimate: Estimate,
}

impl Footprint {
    pub fn new(rams: Rams, geometry: &Geometry, overlap: Overlap) -> Self {
        let (fewest, most) = overlap.range(geometry).into_inner();
        Self {
            blocks: rams.blocks(geometry),
            m20k_range: [fewest, most].map(|copies| Rams { copies, ..rams }.blocks(geometry).m20k),
            estimate: rams.estimate(geometry),
        }
    }

    /// That of a memory that is not built.
    pub fn nothing(geometry: &Geometry) -> Self {
        let none = Rams { replicates: 0, simple_replicates: Some(0), ..Rams::single(BlockKind::M20k, 1, 1) };
        Self::new(none, geometry, Overlap::default())
    }

    /// That of two memories together.
    pub fn plus(self, other: Self) -> Self {
        Self {
            blocks: self.blocks.plus(other.blocks),
            m20k_range: [0, 1].map(|end| self.m20k_range[end].saturating_add(other.m20k_range[end])),
            estimate: self.estimate.plus(other.estimate),
        }
    }

    pub fn with_replicates(self, replicates: Option<u64>) -> Self {
        Self { estimate: Estimate { replicates, ..self.estimate }, ..self }
    }
}
