//! The accesses to memories: where each goes, and together with which others.

use super::address::Address;
use super::loops::LoopId;
use super::node::NodeId;
use crate::translate::words::{Id, Offset};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    Load,
    Store,
}

/// An instruction as a load or as a store. A copy or an atomic update is one of each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub at: Offset,
    pub direction: Direction,
}

/// Why the accesses to a memory may be other than those found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// Its address is given to an instruction or a function that is not followed.
    Unfollowed,
    /// Its address is stored where it is not followed.
    Stored,
    TooManyTargets,
    UnknownSize,
    /// It is given to a function without a body.
    External,
    /// An instruction, decoration or operand that touches it has a meaning that is not modelled.
    Unmodelled,
    UnknownTrips,
    UnrollLimit,
    Recursion,
    Irreducible,
    StepLimit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Doubt {
    pub cause: Cause,
    /// The instruction to blame.
    pub at: Offset,
}

/// One side of a branch that is decided at run time.
pub type ArmId = u32;

/// The arm that holds all others.
pub const WHOLE_KERNEL: ArmId = 0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Arm {
    /// The arm that the branch itself is in.
    pub parent: ArmId,
    /// The first arm of the same branch. The others follow it.
    pub first: ArmId,
}

/// When an access happens.
#[derive(Debug, Clone, Copy, Default)]
pub struct When {
    /// 0 for the kernel's own code, and from 1 on its task objects. All stages run at once.
    pub stage: u32,
    /// The accesses of one phase can all be under way in one cycle; those of two never are.
    pub phase: u32,
    /// Code with no rolled loop or barrier in it, within which accesses can be shared and fused.
    pub region: u32,
    pub arm: ArmId,
    /// The cycles between iterations that the loop around it asks for.
    pub interval: u32,
    /// Whether it is in a pipelined loop, or in a kernel whose work-items follow each other.
    pub is_pipelined: bool,
}

impl When {
    /// The interval of a loop that starts no iteration before the last has ended.
    pub const UNPIPELINED: u32 = u32::MAX;
}

#[derive(Debug, Clone)]
pub struct Access {
    pub node: NodeId,
    pub site: Site,
    pub address: Address,
    pub anchor: Option<u32>,
    /// `None` if it may touch any byte.
    pub size: Option<u64>,
    pub when: When,
    /// Whether the pointer can point nowhere else.
    pub is_certain: bool,
    /// Whether it is a copy from a constant, as gives a table its initial value.
    pub initialises: bool,
    pub is_copy: bool,
    /// Whether it sets every byte to one value, as `memset` and `= {}` do.
    pub is_fill: bool,
    /// Whether it is volatile or atomic, so that no other access can stand in for it.
    pub is_ordered: bool,
    /// The call that it is made in.
    pub call: CallId,
}

/// A position in [`Calls`]. The default is the entry of a stage, which nothing calls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct CallId(u32);

impl CallId {
    /// Each comes after the call that it is in, and the default is at 0.
    pub fn position(self) -> usize {
        self.0 as usize
    }
}

/// The inlined calls that lead to nodes or loops, each with the call that it is in.
#[derive(Debug, Clone, Default)]
pub struct Calls(Vec<(Offset, CallId)>);

impl Calls {
    pub fn add(&mut self, at: Offset, caller: CallId) -> CallId {
        self.0.push((at, caller));
        CallId(self.0.len() as u32)
    }

    /// How many positions there are, the default's included.
    pub fn count(&self) -> usize {
        self.0.len() + 1
    }

    /// Keeps that many positions.
    pub fn truncate(&mut self, count: usize) {
        self.0.truncate(count - 1);
    }

    /// Where a call is made, and the call that it is in.
    pub fn get(&self, call: CallId) -> Option<(Offset, CallId)> {
        self.0.get(call.position().checked_sub(1)?).copied()
    }

    /// Where `call` and those around it are made, innermost first.
    pub fn around(&self, call: CallId) -> impl Iterator<Item = Offset> {
        std::iter::successors(self.get(call), |&(_, caller)| self.get(caller)).map(|(at, _)| at)
    }
}

/// The most bytes of a private array that a single task keeps in registers, whatever its indexes.
pub const SMALL_BYTES: u64 = 64;

/// A variable in one calling context, which is one memory in the hardware.
#[derive(Debug, Clone)]
pub struct Instance {
    pub variable: Id,
    /// In the order of the code.
    pub accesses: Vec<Access>,
    /// How its address got away, so that the unresolved sites of the kernel may touch it.
    pub escape: Option<Doubt>,
    pub doubt: Option<Doubt>,
    /// Whether a pipelined loop declares it, so that iterations that overlap each need a copy.
    pub is_in_pipeline: bool,
    /// The innermost rolled loop in which its lifetime starts. It carries nothing round that loop.
    pub declared_in: Option<LoopId>,
}

impl Instance {
    pub fn new(variable: Id, is_in_pipeline: bool) -> Self {
        Self { variable, accesses: Vec::new(), escape: None, doubt: None, is_in_pipeline, declared_in: None }
    }
}

/// The innermost arm that holds both.
pub fn common_arm(arms: &[Arm], mut a: ArmId, mut b: ArmId) -> ArmId {
    while a != b {
        (a, b) = (a.min(b), arms[a.max(b) as usize].parent);
    }
    a
}

/// Whether every path into `inner` goes through `outer`.
pub fn encloses(arms: &[Arm], outer: ArmId, mut inner: ArmId) -> bool {
    while inner > outer {
        inner = arms[inner as usize].parent;
    }
    inner == outer
}
