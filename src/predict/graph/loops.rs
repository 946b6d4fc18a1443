//! The tree of loops, and how addresses move in them.

use super::Graph;
use super::access::Access;
use super::node::NodeId;
use crate::translate::words::Offset;
use std::ops::Range;

/// A position in [`Graph::loops`].
pub type LoopId = u32;

/// A loop of the source in one calling context.
#[derive(Debug, Clone)]
pub struct Loop {
    /// The label of its first block, which all its instances share.
    pub header: Offset,
    /// The rolled loop around it.
    pub parent: Option<LoopId>,
    /// How many of the source's iterations make one of the hardware's. `None` if it is unrolled
    /// away, so that its nodes are plain code of its parent.
    pub copies: Option<u32>,
    /// In the source's iterations.
    pub trips: Trips,
    /// Those of the loops inside it included.
    pub nodes: Range<NodeId>,
    /// The tests that can end it at run time.
    pub exits: Vec<NodeId>,
}

/// How often a loop's body runs each time that the loop is entered.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trips {
    Unknown,
    Constant(u64),
    /// It depends on the counters of loops around it. The total is for one run of the outermost of those.
    Varying {
        total: u64,
        outermost: LoopId,
    },
}

/// A run-time value that changes in a rolled loop.
#[derive(Debug, Clone, Copy)]
pub struct Variable {
    /// The innermost loop in which it does.
    pub within: LoopId,
    /// For an induction variable, which starts at 0 in each run, what each iteration adds.
    pub step: Option<i64>,
}

impl Graph {
    /// `inner` and the rolled loops around it.
    pub fn nest(&self, inner: LoopId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(Some(inner), |&id| self.loops[id as usize].parent)
    }

    /// How many bytes further an access lies in the next iteration of a loop around it, if that is a
    /// constant. With its start, this makes the address a recurrence, as in LLVM's scalar evolution:
    /// in `int a[8][4]`, `a[i][j + 1]` starts at 4, and has the steps 16 for `i` and 4 for `j`.
    pub fn step(&self, access: &Access, around: LoopId) -> Option<i64> {
        let mut step = 0i64;
        for term in access.address.terms.iter() {
            let Some(variable) = self.variables.get(&term.symbol) else { continue };
            if variable.within == around {
                step = step.checked_add(variable.step?.checked_mul(term.factor)?)?;
            } else if self.nest(variable.within).any(|id| id == around) {
                // The counter of an inner loop starts anew, but its last value may be any.
                let is_inside = self.loops[variable.within as usize].nodes.contains(&access.node);
                if variable.step.is_none() || !is_inside {
                    return None;
                }
            }
        }
        Some(step)
    }
}
