//! What a FIFO is made of: a pipe, or a run of a shift register.

use crate::predict::banking::habits::Habits;
use crate::predict::device::family::DeviceFamily;
use crate::translate::ram::blocks::{self, Blocks, MLAB_WORDS};

/// One of up to this many words is made of registers.
const REGISTER_WORDS: u64 = 4;

/// A full pipe holds a word fewer than its RAM has, so that one of 32 does not fit an MLAB.
pub fn pipe(family: DeviceFamily, bits: u64, depth: u64) -> Blocks {
    fifo(family, bits, depth, MLAB_WORDS - 1)
}

pub fn run(family: DeviceFamily, bits: u64, length: u64) -> Blocks {
    fifo(family, bits, length, MLAB_WORDS)
}

fn fifo(family: DeviceFamily, bits: u64, words: u64, most_in_mlabs: u64) -> Blocks {
    if words <= REGISTER_WORDS {
        Blocks::default()
    } else if words <= most_in_mlabs {
        Blocks { m20k: 0, mlab: blocks::mlabs(bits, words) }
    } else {
        Blocks { m20k: Habits::of(family).block.count(bits, words), mlab: 0 }
    }
}
