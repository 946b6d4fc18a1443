//! How the bytes of a local change from one iteration of a rolled loop to the next.

use super::value::{Object, Reach};
use crate::predict::graph::number::Number;
use std::collections::BTreeMap;

#[derive(Debug, Clone, PartialEq)]
pub enum Variation {
    /// An induction variable: its first value plus a multiple of 2 to the power of `bits`.
    Counter {
        bits: u32,
        varies: bool,
        ceiling: Ceiling,
    },
    Pointer {
        aims: Vec<MovingAim>,
        reach: Option<Reach>,
    },
    Anything,
}

/// What a counter never passes, as `x = (x + 1) & 255` never passes 255. Nor is it then negative.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ceiling {
    /// No pass has yet started from any value.
    Untried,
    At(i64),
    None,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MovingAim {
    pub object: Object,
    pub anchor: Option<u32>,
    pub offset: Number,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub local: u32,
    pub start: u64,
    pub end: u64,
}

/// All that a loop changes. Anything else has, in every iteration, the value that it had before.
pub type Variations = BTreeMap<Slot, Variation>;
