//! How many RAM blocks a memory takes.

use super::geometry::{Geometry, Resource};
use serde::{Deserialize, Serialize};

/// The depths and widths in bits that a block can take, the widest first.
/// An Arria 10 has narrower ones too, but the counts in the vendor's reports do not fit their use.
const M20K: [(u64, u64); 3] = [(512, 40), (1024, 20), (2048, 10)];
const MLAB: [(u64, u64); 1] = [(32, 20)];

pub const M20K_BITS: u64 = 20_480;
pub const MLAB_BITS: u64 = 640;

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
    pub banks: u64,
    pub width: u64,
    /// Of one private copy, before any rounding.
    pub depth: u64,
    pub replicates: u64,
    /// Whether a port has to both load and store, which halves the widest word of an M20K.
    pub is_true_dual: bool,
    /// The replicates that it takes in MLABs, whose ports are simple. `None` if no number will do.
    pub simple_replicates: Option<u64>,
}

impl Rams {
    /// One of each.
    pub fn single(width: u64, depth: u64) -> Self {
        Self { banks: 1, width, depth, replicates: 1, is_true_dual: false, simple_replicates: Some(1) }
    }
}

pub fn rounded_depth(geometry: &Geometry, depth: u64) -> u64 {
    if geometry.rounds_depth == Some(true) {
        depth.checked_next_power_of_two().unwrap_or(depth)
    } else {
        depth
    }
}

impl Estimate {
    pub fn new(geometry: &Geometry, rams: Rams) -> Self {
        let copies = geometry.private_copies.unwrap_or(1);
        let mut depth = rounded_depth(geometry, rams.depth).checked_mul(copies);
        // The number of the copy is the top of the address, so the copies fill a power of two.
        if copies > 1 && geometry.rounds_depth != Some(false) {
            depth = depth.and_then(u64::checked_next_power_of_two);
        }
        let blocks = |shapes: &[(u64, u64)], replicates: u64| {
            let in_shape = |&(block_depth, block_bits): &(u64, u64)| {
                rams.width.checked_mul(8)?.div_ceil(block_bits).checked_mul(depth?.div_ceil(block_depth))
            };
            product([shapes.iter().filter_map(in_shape).min()?, rams.banks, replicates])
        };
        let may_be = |resource| geometry.resource.is_none_or(|fixed| fixed == resource);
        let m20k = blocks(&M20K[usize::from(rams.is_true_dual)..], rams.replicates);
        let mlab = rams.simple_replicates.and_then(|replicates| blocks(&MLAB, replicates));
        Self {
            replicates: Some(rams.replicates),
            implemented_bytes: depth
                .and_then(|depth| product([depth, rams.width, rams.banks, rams.replicates])),
            m20k: if may_be(Resource::BlockRam) { m20k } else { None },
            mlab: if may_be(Resource::Mlab) { mlab } else { None },
        }
    }

    /// That of a memory that is never built.
    pub fn nothing(geometry: &Geometry) -> Self {
        Self::new(geometry, Rams { replicates: 0, simple_replicates: Some(0), ..Rams::single(1, 1) })
    }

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

    /// What designs are compared by: M20Ks, or MLABs where the attributes ask for those.
    pub fn blocks(self) -> u64 {
        self.m20k.or(self.mlab).unwrap_or(u64::MAX)
    }
}

fn product<const N: usize>(factors: [u64; N]) -> Option<u64> {
    factors.into_iter().try_fold(1, u64::checked_mul)
}
