//! Private copies. An array that a pipelined loop declares needs one for each iteration that is under way,
//! a work-group's memory one for each group, and a work-item's own array one for each work-item of those.
//! They lie above each other in the same RAM, and add no ports.

use crate::predict::graph::Graph;
use crate::predict::graph::access::Instance;
use crate::predict::graph::node::{Nodes, Operation};
use crate::translate::ram::geometry::Geometry;
use crate::translate::words::Offset;
use std::cell::OnceCell;
use std::ops::RangeInclusive;

/// The most that the back end has been seen to add unasked.
const MOST_UNASKED: u64 = 16;

/// The most work-groups that are expected to overlap. More barriers than two have not meant more copies.
pub const GROUPS_UNDER_WAY: u64 = 3;

/// The work-items of a group that get copies of a private array if the kernel does not say, and how many groups do.
const DEFAULT_WORK_ITEMS: u64 = 512;
const GROUPS_WITH_OWN_ARRAYS: u64 = 2;

/// How many users of a memory can be under way at once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Overlap {
    /// The copies that the back end is expected to add. `None` if nothing overlaps.
    pub expected: Option<u64>,
    /// The `max_concurrency` of the loop that declares it.
    pub cap: Option<u64>,
    /// Those of a group, if each has its own array in every copy.
    pub work_items: Option<u64>,
}

/// The overlaps in one kernel.
pub struct Overlaps<'g> {
    graph: &'g Graph,
    /// For each loop, the rolled ones just inside it.
    inner_loops: OnceCell<Vec<u64>>,
    barriers: OnceCell<u64>,
}

impl<'g> Overlaps<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        Self { graph, inner_loops: OnceCell::new(), barriers: OnceCell::new() }
    }

    /// Each loop in the one that declares an array can work on an iteration of its own, while one more is starting.
    pub fn of_private(&self, instance: &Instance) -> Overlap {
        if !self.graph.is_single_task {
            let work_items = self.graph.attributes.work_items().unwrap_or(DEFAULT_WORK_ITEMS);
            return Overlap { work_items: Some(work_items.max(1)), ..Overlap::of(GROUPS_WITH_OWN_ARRAYS) };
        }
        let Some(id) = instance.declared_in else {
            return Overlap { expected: instance.is_in_pipeline.then_some(1), ..Overlap::default() };
        };
        let controls = self.graph.loops[id as usize].controls;
        let cap =
            if controls.allow_overlap() { controls.max_concurrency.filter(|&cap| cap > 0) } else { Some(1) };
        Overlap { cap: cap.map(u64::from), ..Overlap::of(self.inner_loops()[id as usize] + 1) }
    }

    /// A work-group can wait at each barrier, while one more is arriving.
    pub fn of_shared(&self, is_barrier: impl Fn(Offset) -> bool) -> Overlap {
        let Graph { nodes, stages, is_single_task, .. } = self.graph;
        if *is_single_task {
            return Overlap::default();
        }
        let count = || {
            let all = stages.iter().flat_map(|stage| Nodes::between(&stage.nodes)).map(|id| &nodes[id]);
            all.filter(|node| node.operation == Operation::Effect && is_barrier(node.position.at)).count()
                as u64
        };
        Overlap::of(GROUPS_UNDER_WAY.min(self.barriers.get_or_init(count) + 1))
    }

    fn inner_loops(&self) -> &[u64] {
        self.inner_loops.get_or_init(|| {
            let mut counts = vec![0; self.graph.loops.len()];
            let rolled = self.graph.loops.iter().filter(|inner| inner.copies.is_some());
            rolled.filter_map(|inner| inner.parent).for_each(|parent| counts[parent as usize] += 1);
            counts
        })
    }
}

impl Overlap {
    /// That of a memory for which the back end is free to choose.
    pub fn of(expected: u64) -> Self {
        Self { expected: Some(expected.min(MOST_UNASKED)), ..Self::default() }
    }

    pub fn copies(self, geometry: &Geometry) -> u64 {
        self.built(geometry.private_copies.or(self.expected).unwrap_or(1))
    }

    /// The numbers that the back end is free to choose from.
    pub fn range(self, geometry: &Geometry) -> RangeInclusive<u64> {
        let copies = self.copies(geometry);
        if self.is_open(geometry) {
            self.built(1)..=self.built(MOST_UNASKED).max(copies)
        } else {
            copies..=copies
        }
    }

    pub fn is_open(self, geometry: &Geometry) -> bool {
        self.expected.is_some() && geometry.private_copies.is_none() && self.cap != Some(1)
    }

    fn built(self, copies: u64) -> u64 {
        self.cap.map_or(copies, |cap| copies.min(cap)).saturating_mul(self.work_items.unwrap_or(1))
    }
}
