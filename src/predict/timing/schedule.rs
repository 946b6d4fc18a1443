//! When the iterations of a loop start, and why no sooner.

use super::delay::Delay;
use crate::predict::dependence::touch::Storage;
use crate::predict::graph::access::Direction;
use crate::predict::graph::loops::LoopId;
use crate::predict::graph::node::{NodeId, Operation};
use std::ops::RangeInclusive;

/// Those of one kernel.
pub struct Schedules {
    /// For each loop of the graph. One that is unrolled away has none.
    pub loops: Vec<Option<Schedule>>,
    /// For each stage, the latency of its code outside all rolled loops.
    pub stages: Vec<u64>,
}

#[derive(Debug, Clone, Default)]
pub struct Schedule {
    pub is_pipelined: bool,
    /// Whether there are rolled loops inside it.
    pub is_outer: bool,
    /// Whether its counter alone would raise its interval.
    pub has_slow_counter: bool,
    /// The cycles from the start of one iteration to that of the next; `None` if not pipelined or not known.
    /// The loops inside it, and stalls at run time, do not count.
    pub interval: Option<u64>,
    /// What the interval may be on other boards, if memory off the chip sets it.
    pub range: Option<RangeInclusive<u64>>,
    /// The cycles from the start of an iteration to its end, without the loops inside it.
    pub latency: u64,
    /// The iterations that start before it is known whether they should.
    pub speculated: u64,
    /// Whether it has a serial region.
    pub is_serial: bool,
    /// The loops directly inside it that its serial regions span, in order. One iteration at a time is in those.
    pub serial: Vec<LoopId>,
    /// How many of its runs can share its idle cycles.
    pub interleaved: u64,
    /// The most iterations that may be under way, if a control, private copies or a dependence limit that.
    pub concurrency: Option<u64>,
    /// `None` if nothing keeps it from starting an iteration in each cycle.
    pub limit: Option<Limit>,
    /// What makes its first serial region one.
    pub serialised_by: Option<Recurrence>,
}

/// What sets a loop's pace.
#[derive(Debug, Clone)]
pub enum Limit {
    Unpipelined(Refusal),
    Unknown(Doubt),
    Recurrence(Recurrence),
    /// The test that ends it takes so many cycles, which is more than it speculates.
    Exit {
        cycles: u64,
        path: Vec<Timed>,
    },
    /// Its own counter, at a fast clock.
    Counter,
    /// `initiation_interval`.
    User,
    /// A recurrence takes longer than `initiation_interval` allows. Unless a slower clock can make up for that,
    /// the back end gives an error, and the schedule has the interval that it would take unasked.
    Contested {
        asked: u64,
        recurrence: Recurrence,
        can_be_met: bool,
    },
}

/// Why a loop is not pipelined.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Refusal {
    /// Those of an NDRange kernel fill the pipeline instead.
    WorkItems,
    Disabled,
    /// Two loops inside it are on different arms of a branch.
    Divergent(LoopId, LoopId),
    /// Whether it goes on is not known until a loop inside it has run, or a load.
    LateExit,
    /// The trips of this loop inside it change between its iterations, so that these could overtake each other.
    OutOfOrder(LoopId),
}

/// Why a loop's interval is not known.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Doubt {
    Unmodelled(NodeId),
    /// A pointer that was not followed may carry a dependence.
    Unfollowed(NodeId),
    /// Its code was not run, was not unrolled as asked, or has too many recurrences.
    PastLimit,
}

/// A cycle of dependences: an iteration needs what an earlier one makes.
#[derive(Debug, Clone)]
pub struct Recurrence {
    pub carrier: Carrier,
    /// In the order of the code, from where the iteration gets what is carried.
    pub path: Vec<Timed>,
    /// In iterations.
    pub distance: u64,
    /// The least interval that it allows.
    pub interval: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Carrier {
    /// A carried value, or a store to the array in registers that carries it.
    Value(NodeId),
    Memory {
        earlier: End,
        later: End,
    },
    /// An access waits for the test that ends the loop, which waits for that access.
    Exit,
}

/// One of two accesses that must keep their order.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct End {
    pub node: NodeId,
    pub storage: Storage,
    pub direction: Direction,
}

/// An operation on a path, and how long it holds up the next.
#[derive(Debug, Clone, Copy)]
pub struct Timed {
    pub node: NodeId,
    pub operation: Operation,
    pub delay: Delay,
}

impl Schedule {
    pub fn is_contested(&self) -> bool {
        matches!(self.limit, Some(Limit::Contested { .. }))
    }

    /// The II as the back end states it. That of an outer loop is "at least 1", since its inner loops set the pace as
    /// a rule, unless the user asks for another or its counter is slow.
    pub fn stated_interval(&self) -> Option<u64> {
        let is_unasked = matches!(self.limit, Some(Limit::Recurrence(_) | Limit::Exit { .. }));
        if self.is_outer && is_unasked && !self.has_slow_counter { Some(1) } else { self.interval }
    }
}

impl Limit {
    pub fn recurrence(&self) -> Option<&Recurrence> {
        match self {
            Self::Recurrence(recurrence) | Self::Contested { recurrence, .. } => Some(recurrence),
            _ => None,
        }
    }
}

impl Recurrence {
    pub fn has_load(&self) -> bool {
        self.path.iter().any(|it| matches!(it.operation, Operation::Access(Direction::Load, _)))
    }

    /// Once round.
    pub fn delay(&self) -> Delay {
        self.path.iter().fold(Delay::NONE, |sum, it| sum + it.delay)
    }
}
