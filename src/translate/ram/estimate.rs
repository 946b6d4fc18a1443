//! How many RAM blocks a memory takes.

use super::blocks::{BlockKind, Blocks, Ram};
use super::geometry::{Geometry, Resource};
use serde::{Deserialize, Serialize};

/// What a memory would take in either kind of block.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// `None` if they are not known.
    pub replicates: Option<u64>,
    pub implemented_bytes: Option<u64>,
    /// Where the kind of block is open, either this many or `mlab`.
    pub m20k: Option<u64>,
    pub mlab: Option<u64>,
}

/// The RAMs of a memory, which are all alike.
#[derive(Debug, Clone, Copy)]
pub struct Rams {
    pub kind: BlockKind,
    pub banks: u64,
    pub width: u64,
    /// Of one private copy, before any rounding.
    pub depth: u64,
    pub copies: u64,
    pub replicates: u64,
    pub is_true_dual: bool,
    pub has_byte_enables: bool,
    /// The replicates that it takes in MLABs, whose ports are simple. `None` if no number will do.
    pub simple_replicates: Option<u64>,
}

impl Rams {
    /// One of each, with simple ports.
    pub fn single(kind: BlockKind, width: u64, depth: u64) -> Self {
        Self {
            kind,
            banks: 1,
            width,
            depth,
            copies: 1,
            replicates: 1,
            is_true_dual: false,
            has_byte_enables: false,
            simple_replicates: Some(1),
        }
    }

    /// In the kind of block that the attributes ask for, or else that the back end takes.
    pub fn blocks(self, geometry: &Geometry) -> Blocks {
        let is_shallow = self.one(geometry).suits_mlabs(self.kind);
        if geometry.resource.map_or(is_shallow, |resource| resource == Resource::Mlab) {
            Blocks { m20k: 0, mlab: self.mlabs(geometry, self.replicates) }
        } else {
            Blocks { m20k: self.m20ks(geometry), mlab: 0 }
        }
    }

    pub fn estimate(self, geometry: &Geometry) -> Estimate {
        let may_be = |resource| geometry.resource.is_none_or(|fixed| fixed == resource);
        let factors =
            [geometry.built_depth(self.depth), self.copies, self.width, self.banks, self.replicates];
        let mlab = self.simple_replicates.map(|replicates| self.mlabs(geometry, replicates));
        Estimate {
            replicates: Some(self.replicates),
            implemented_bytes: factors.into_iter().try_fold(1, u64::checked_mul),
            m20k: may_be(Resource::BlockRam).then(|| self.m20ks(geometry)),
            mlab: if may_be(Resource::Mlab) { mlab } else { None },
        }
    }

    /// The private copies lie one above the other.
    fn one(self, geometry: &Geometry) -> Ram {
        Ram {
            bits: self.width.saturating_mul(8),
            words: geometry.built_depth(self.depth).saturating_mul(self.copies),
            is_true_dual: self.is_true_dual,
            has_byte_enables: self.has_byte_enables,
        }
    }

    /// In large blocks, whatever the attributes ask for.
    pub fn m20ks(self, geometry: &Geometry) -> u64 {
        let one = self.one(geometry);
        let each = if geometry.keeps_depth { one.fewest_blocks(self.kind) } else { one.blocks(self.kind) };
        each.saturating_mul(self.banks).saturating_mul(self.replicates)
    }

    fn mlabs(self, geometry: &Geometry, replicates: u64) -> u64 {
        self.one(geometry).mlabs().saturating_mul(self.banks).saturating_mul(replicates)
    }
}

impl Estimate {
    /// That of two memories together.
    pub fn plus(self, other: Self) -> Self {
        let sum = |a: Option<u64>, b: Option<u64>| a?.checked_add(b?);
        Self {
            replicates: self.replicates.zip(other.replicates).map(|(a, b)| a.max(b)),
            implemented_bytes: sum(self.implemented_bytes, other.implemented_bytes),
            m20k: sum(self.m20k, other.m20k),
            mlab: sum(self.mlab, other.mlab),
        }
    }
}
