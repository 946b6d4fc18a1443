//! The tree of loops, and how addresses move in them.

use super::Graph;
use super::access::{Access, ArmId, CallId, Cause, WHOLE_KERNEL};
use super::node::{NodeId, Operation, Target};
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
    /// The first node of each of its `copies` after the first.
    pub later_copies: Vec<NodeId>,
    /// Whether there is no way out of it at all.
    pub is_endless: bool,
    /// The branch that closes it.
    pub at: Offset,
    pub call: CallId,
    /// The arm from which it is entered.
    pub entry: ArmId,
    /// The arm from which it goes on to the next iteration. All that hold this one run in each but the last.
    pub latch: ArmId,
    pub controls: Controls,
    /// What `ivdep(array)` promises.
    pub promises: Vec<Promise>,
    /// Why the back end may build another loop than this, or none.
    pub doubt: Option<Cause>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Unroll {
    /// The loop has no control at all, so the back end is free.
    #[default]
    Unasked,
    Full,
    By(u32),
}

/// What the source asks of a loop. Each number is `None` if it says nothing.
#[derive(Debug, Clone, Copy, Default)]
pub struct Controls {
    pub unroll: Unroll,
    pub interval: Option<u32>,
    pub disables_pipelining: bool,
    /// 0 sets no limit, here and in the next.
    pub max_concurrency: Option<u32>,
    pub max_interleaving: Option<u32>,
    pub speculated_iterations: Option<u32>,
    /// How many levels are to become one loop; 0 for all.
    pub coalesced_levels: Option<u32>,
    pub forbids_fusion: bool,
    /// That of the `ivdep` for all arrays.
    pub safe_length: Option<SafeLength>,
}

impl Controls {
    /// Whether an iteration may start before the last has ended.
    pub fn allow_overlap(&self) -> bool {
        !self.disables_pipelining && self.max_concurrency != Some(1)
    }
}

/// The least distance, in the source's iterations, that `ivdep` promises any dependence to have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SafeLength {
    Iterations(u32),
    /// There is none at any distance.
    Any,
}

/// An `ivdep` for one array.
#[derive(Debug, Clone)]
pub struct Promise {
    pub target: Target,
    /// Where the array lies in that memory, if it is a member.
    pub bytes: Range<u64>,
    pub length: SafeLength,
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
    /// Whether it moves by the same amount in each iteration, though that may be unknown, as in `j * n`,
    /// and it may wrap, as a `short` does.
    pub is_strided: bool,
}

impl Loop {
    /// A loop of which nothing is known yet but where it is.
    pub fn new(header: Offset, at: Offset, first: NodeId) -> Self {
        Self {
            header,
            parent: None,
            copies: Some(1),
            trips: Trips::Unknown,
            nodes: first..first,
            exits: Vec::new(),
            later_copies: Vec::new(),
            is_endless: false,
            at,
            call: CallId::default(),
            entry: WHOLE_KERNEL,
            latch: WHOLE_KERNEL,
            controls: Controls::default(),
            promises: Vec::new(),
            doubt: None,
        }
    }
}

impl Graph {
    /// `inner` and the rolled loops around it.
    pub fn nest(&self, inner: LoopId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(Some(inner), |&id| self.loops[id as usize].parent)
    }

    /// The rolled loops that hold a node, the innermost first.
    pub fn loops_around(&self, node: NodeId) -> impl Iterator<Item = LoopId> {
        let last_begun = self.loops.partition_point(|it| it.nodes.start <= node).checked_sub(1);
        last_begun.into_iter().flat_map(|last| self.nest(last as LoopId)).filter(move |&id| {
            let it = &self.loops[id as usize];
            it.copies.is_some() && it.nodes.contains(&node)
        })
    }

    /// Whether each iteration of a loop has an array of its own, and so carries nothing in it.
    pub fn lives_within(&self, instance: u32, id: LoopId) -> bool {
        self.instances[instance as usize].declared_in.is_some_and(|home| self.nest(home).any(|it| it == id))
    }

    /// What the `ivdep`s of a loop promise of an access in it. The one for an array covers only the
    /// addresses that are worked out in the loop's own text.
    pub fn safe_length(&self, around: LoopId, access: &Access) -> Option<SafeLength> {
        let it = &self.loops[around as usize];
        let covers = |promise: &&Promise| {
            let indexing = self.nodes.inputs(access.node)[0].or(access.node);
            let whole = self.in_whole_variable(access);
            let start = whole.anchor.map_or(whole.address.constant as u64, u64::from);
            matches!(self.nodes[access.node].operation, Operation::Access(_, target) if target == promise.target)
                && (promise.bytes.contains(&start) || promise.bytes.end == u64::MAX)
                && [indexing, access.node].iter().any(|&node| self.nodes[node].position.call == it.call)
        };
        it.promises.iter().filter(covers).map(|promise| promise.length).max().max(it.controls.safe_length)
    }

    /// A member that is split off a struct counts its addresses from its own start, and a promise from the struct's.
    fn in_whole_variable<'a>(&'a self, access: &'a Access) -> &'a Access {
        let Operation::Access(_, Target::Memory(instance)) = self.nodes[access.node].operation else {
            return access;
        };
        let all = &self.instances[instance as usize].accesses;
        all.binary_search_by_key(&access.node, |it| it.node).map_or(access, |position| &all[position])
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
