//! Private copies. An array that a pipelined loop declares needs one for each iteration that is under way,
//! and a work-group's memory one for each group. They lie above each other in the same RAM, and add no ports.

use crate::predict::graph::Graph;
use crate::predict::graph::access::Instance;
use crate::translate::ram::geometry::Geometry;
use std::ops::RangeInclusive;

/// The most that the back end has been seen to add unasked.
const MOST_UNASKED: u64 = 16;

/// How many users of a memory can be under way at once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Overlap {
    /// The copies that the back end is expected to add. `None` if nothing overlaps.
    pub expected: Option<u64>,
    /// The `max_concurrency` of the loop that declares it.
    pub cap: Option<u64>,
}

impl Overlap {
    pub fn of(_: &Graph, instance: &Instance, is_work_group: bool) -> Self {
        Self { expected: (is_work_group || instance.is_in_pipeline).then_some(1), cap: None }
    }

    pub fn copies(self, geometry: &Geometry) -> u64 {
        self.capped(geometry.private_copies.or(self.expected).unwrap_or(1))
    }

    /// The numbers that the back end is free to choose from.
    pub fn range(self, geometry: &Geometry) -> RangeInclusive<u64> {
        let copies = self.copies(geometry);
        if self.is_open(geometry) { 1..=self.capped(MOST_UNASKED).max(copies) } else { copies..=copies }
    }

    pub fn is_open(self, geometry: &Geometry) -> bool {
        self.expected.is_some() && geometry.private_copies.is_none() && self.cap != Some(1)
    }

    fn capped(self, copies: u64) -> u64 {
        self.cap.map_or(copies, |cap| copies.min(cap))
    }
}
