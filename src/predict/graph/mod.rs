//! What a kernel becomes once its calls are inlined and its loops unrolled. Plain data, which
//! `unfold` builds and every analysis reads.
//!
//! For `for (i = 0; i < 64; i++) sum += a[i];`, with `a` on the chip, the text dump shows the idea:
//!
//! ```text
//! loop 0: 64 trips
//!   %0 = carried const, %6            i: its first value, and that for the next iteration
//!   %1 = carried const, %5            sum
//!   %2 = SLessThan i32 %0, const
//!   %3 = address %0
//!   %4 = load a[0 + 4 each 0] %3      4 bytes further in each iteration of loop 0
//!   %5 = FAdd f32 %1, %4
//!   %6 = IAdd i32 %0, const
//! ```
//!
//! Scalars flow from node to node. What flows through an array does not, since only banking can say
//! whether it becomes a RAM or registers: its accesses have addresses instead.

pub mod access;
pub mod address;
pub mod dump;
pub mod loops;
pub mod node;
pub mod number;

use crate::translate::words::{Id, Offset};
use access::{Access, Arm, Calls, Doubt, Instance, Site};
use address::Symbol;
use loops::{Loop, Variable};
use node::{NodeId, Nodes};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

#[derive(Debug, Default)]
pub struct Graph {
    /// The kernel's own code, then its task objects.
    pub stages: Vec<Stage>,
    /// Each just before those inside it.
    pub loops: Vec<Loop>,
    pub nodes: Nodes,
    /// The memories on the chip.
    pub instances: Vec<Instance>,
    pub buffers: Vec<Buffer>,
    pub pipes: Vec<Pipe>,
    pub arms: Vec<Arm>,
    /// For each arm, what its branch tests.
    pub selectors: Vec<NodeId>,
    pub calls: Calls,
    /// The terms of addresses that change in a rolled loop. All others never change.
    pub variables: FxHashMap<Symbol, Variable>,
    /// Sorted: the sites whose pointer could not be followed.
    pub unresolved: Vec<Site>,
    /// The sites that go through a pointer, and may touch something that is no memory on the chip.
    pub mixed_sites: FxHashSet<Site>,
    /// The instructions that read a work-item's own id, and not one that its group shares.
    pub own_ids: FxHashSet<Offset>,
    pub is_single_task: bool,
    /// Only the older releases of the back end take that language.
    pub is_opencl_c: bool,
    pub attributes: Attributes,
}

/// What the source asks of a kernel.
#[derive(Debug, Clone, Copy, Default)]
pub struct Attributes {
    /// `None` for one lane.
    pub simd_lanes: Option<u32>,
    pub work_group_size: Option<[u32; 3]>,
    pub max_work_group_size: Option<[u32; 3]>,
    /// 0 for a single task.
    pub max_work_dimensions: Option<u32>,
    pub target_mhz: Option<u32>,
}

impl Attributes {
    /// The most in one work-group, if the kernel says.
    pub fn work_items(&self) -> Option<u64> {
        let size = self.work_group_size.or(self.max_work_group_size)?;
        Some(size.map(u64::from).into_iter().fold(1, u64::saturating_mul))
    }
}

/// Hardware that runs beside the other stages.
#[derive(Debug)]
pub struct Stage {
    /// A position among the module's functions.
    pub function: usize,
    /// The variable that is its `task_sequence`, where the code still shows one.
    pub object: Option<Id>,
    pub nodes: Range<NodeId>,
    /// Why some of its hardware may be missing from the graph: a call that was not followed, or a loop
    /// that could not be unrolled.
    pub doubt: Option<Doubt>,
}

/// What one pointer from the host points at, off the chip. Two buffers may overlap.
#[derive(Debug)]
pub struct Buffer {
    pub parameter: Id,
    /// Where the pointer lies in that parameter, if it is a struct.
    pub offset: u64,
    /// Whether `restrict`, `no_alias` or `kernel_args_restrict` promises that it overlaps no other.
    pub is_restrict: bool,
    /// In the order of the code.
    pub accesses: Vec<Access>,
}

#[derive(Debug)]
pub struct Pipe {
    /// The global variable that describes it, and so is the same in each kernel.
    pub storage: Id,
    /// The size of one packet.
    pub bytes: Option<u64>,
}

impl Graph {
    /// Those of all stages, in the order of the code.
    pub fn node_ids(&self) -> impl Iterator<Item = NodeId> {
        self.stages.iter().flat_map(|stage| Nodes::between(&stage.nodes))
    }

    /// The position of the stage that a node is in.
    pub fn stage_of(&self, node: NodeId) -> usize {
        self.stages.partition_point(|stage| stage.nodes.start <= node).saturating_sub(1)
    }
}
