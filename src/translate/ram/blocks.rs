//! The blocks that one RAM takes.
//!
//! The depth picks the shape of the block, and as many stand side by side as the word needs. 4,096 words of
//! 32 bits on an Arria 10 take blocks of 4,096 × 5 bits, and so ceil(32 / 5) = 7 of them.

use serde::{Deserialize, Serialize};

pub const M20K_BITS: u64 = 20_480;
pub const MLAB_BITS: u64 = 640;
pub const MLAB_WORDS: u64 = 32;

/// An Agilex 7 has about this many MLABs for each M20K. Other families have more, but logic needs them too.
pub const MLABS_PER_M20K: u64 = 3;

/// Blocks of both kinds, which add up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blocks {
    pub m20k: u64,
    pub mlab: u64,
}

impl Blocks {
    pub fn plus(self, other: Self) -> Self {
        Self { m20k: self.m20k.saturating_add(other.m20k), mlab: self.mlab.saturating_add(other.mlab) }
    }

    /// What designs are compared by: their share of a chip, in MLABs.
    pub fn price(self) -> u64 {
        self.m20k.saturating_mul(MLABS_PER_M20K).saturating_add(self.mlab)
    }
}

/// The large blocks of a family.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlockKind {
    M20k,
    /// One that is at most 2,048 words deep.
    ShallowM20k,
    M10k,
}

#[derive(Clone, Copy)]
struct Shape {
    words: u64,
    bits: u64,
}

const fn shape(words: u64, bits: u64) -> Shape {
    Shape { words, bits }
}

/// The widest first.
const M20K: [Shape; 6] =
    [shape(512, 40), shape(1024, 20), shape(2048, 10), shape(4096, 5), shape(8192, 2), shape(16384, 1)];
const M10K: [Shape; 6] =
    [shape(256, 40), shape(512, 20), shape(1024, 10), shape(2048, 5), shape(4096, 2), shape(8192, 1)];
const MLAB: Shape = shape(MLAB_WORDS, 20);

/// One RAM, as wide and as deep as it is built.
#[derive(Debug, Clone, Copy, Default)]
pub struct Ram {
    pub bits: u64,
    pub words: u64,
    /// Whether a port both loads and stores, which rules out the widest shape.
    pub is_true_dual: bool,
    /// Whether a store writes only part of a word. A byte then takes a lane of 10 bits.
    pub has_byte_enables: bool,
}

impl Ram {
    /// The deepest shape stands in for any that is deeper still.
    pub fn blocks(self, kind: BlockKind) -> u64 {
        let shapes = self.shapes(kind);
        let deep_enough = shapes.iter().find(|shape| shape.words >= self.words).or(shapes.last());
        deep_enough.map_or(0, |&shape| self.in_shape(shape))
    }

    /// With shallower blocks stacked, where that takes fewer.
    pub fn fewest_blocks(self, kind: BlockKind) -> u64 {
        self.shapes(kind).iter().map(|&shape| self.in_shape(shape)).min().unwrap_or(0)
    }

    pub fn mlabs(self) -> u64 {
        self.in_shape(MLAB)
    }

    /// Whether the back end makes it of MLABs unasked, as it does if two of them can stand in for each block.
    pub fn suits_mlabs(self, kind: BlockKind) -> bool {
        !self.is_true_dual && self.mlabs() <= self.blocks(kind).saturating_mul(2)
    }

    fn shapes(self, kind: BlockKind) -> &'static [Shape] {
        let all = match kind {
            BlockKind::M20k => &M20K[..],
            BlockKind::ShallowM20k => &M20K[..3],
            BlockKind::M10k => &M10K[..],
        };
        &all[usize::from(self.is_true_dual)..]
    }

    fn in_shape(self, Shape { words, bits }: Shape) -> u64 {
        let usable = if self.has_byte_enables && bits > 10 { bits / 10 * 8 } else { bits };
        self.bits.div_ceil(usable).saturating_mul(self.words.div_ceil(words))
    }
}

impl BlockKind {
    /// Those of a RAM with simple dual ports, such as a FIFO.
    pub fn count(self, bits: u64, words: u64) -> u64 {
        Ram { bits, words, ..Ram::default() }.blocks(self)
    }
}

/// The same in MLABs.
pub fn mlabs(bits: u64, words: u64) -> u64 {
    Ram { bits, words, ..Ram::default() }.mlabs()
}
