//! Finds an `ivdep` that is provably false: an iteration loads what one of the last few has stored.
//!
//! The rest of this layer assumes a dependence wherever the back end cannot disprove it. This does the opposite, and
//! claims one only with a witness. There are two kinds:
//!
//! - For `a[i] = a[i - 2] * x`, `replay` runs the first iterations on their addresses alone, and sees the third load
//!   the word that the first has stored.
//! - For `bins[key & 15] += x`, nothing is known of the address but that it has 16 values. So of any 17 iterations, two
//!   meet. That is the pigeonhole principle.
//!
//! Only what `certainty` knows to happen can be a witness.

mod certainty;
mod replay;

use crate::grouping::grouped;
use crate::predict::banking::built::BuiltKernel;
use crate::predict::banking::system::{Ground, MemoryKind};
use crate::predict::banking::words::greatest_common_divisor;
use crate::predict::graph::Graph;
use crate::predict::graph::access::{Access, Direction};
use crate::predict::graph::address::Base;
use crate::predict::graph::loops::{Loop, LoopId, SafeLength};
use crate::predict::graph::node::{Operation, Target};
use certainty::{Certainty, Length};
use rustc_hash::FxHashMap;

/// A loop whose bound is the host's to choose is taken to make at least so many trips, or its safe length. A longer
/// distance may be just what its author knows the trips to stay below.
const ASSUMED_TRIPS: u64 = 8;

pub struct Violation<'a> {
    pub promiser: LoopId,
    pub store: &'a Access,
    pub load: &'a Access,
    pub distance: Distance,
    /// `None` for any.
    pub safe_length: Option<u64>,
    /// Whether it holds only in the runs that are longer than the distance, which the host decides.
    pub needs_long_run: bool,
}

/// In iterations of the source.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Distance {
    Exactly(u64),
    AtMost(u64),
}

/// One memory in one loop with an `ivdep`.
struct Claim<'a, 'c> {
    graph: &'a Graph,
    certainty: &'c Certainty<'a>,
    id: LoopId,
    /// In the order of the code.
    accesses: Vec<&'a Access>,
    /// How many it surely makes, in some run.
    trips: u64,
}

struct Witness<'a> {
    store: &'a Access,
    load: &'a Access,
    distance: Distance,
}

/// At most one for each loop and memory. Registers carry their values whatever an `ivdep` says.
pub fn violations<'a>(kernel: &BuiltKernel<'a>) -> Vec<Violation<'a>> {
    let (graph, certainty) = (kernel.graph, Certainty::of(kernel.graph));
    let rams = kernel.memories.iter().filter(|memory| {
        let system = &memory.prediction.system;
        system.kind == MemoryKind::Ram && system.ground != Ground::InDoubt
    });
    let rams = rams.map(|memory| (memory.accesses, memory.prediction.workload().bytes()));
    let mut violations = Vec::new();
    for (all, bytes) in rams.chain(graph.buffers.iter().map(|buffer| (&buffer.accesses[..], None))) {
        let promisers = |access: &'a Access| {
            let around = graph.loops_around(access.node).filter(|&id| has_ivdep(&graph.loops[id as usize]));
            around.map(move |id| (id, access))
        };
        for inside in grouped(all.iter().flat_map(promisers), |&(id, _)| id) {
            let (id, first) = inside[0];
            if !is_declared_in(graph, id, first) {
                let accesses = inside.into_iter().map(|(_, access)| access).collect();
                violations
                    .extend(Claim { graph, certainty: &certainty, id, accesses, trips: 0 }.broken(bytes));
            }
        }
    }
    violations
}

fn has_ivdep(it: &Loop) -> bool {
    it.controls.safe_length.is_some() || !it.promises.is_empty()
}

/// Whether each iteration has an array of its own.
fn is_declared_in(graph: &Graph, id: LoopId, access: &Access) -> bool {
    let operation = graph.nodes[access.node].operation;
    matches!(operation, Operation::Access(_, Target::Memory(array)) if graph.lives_within(array, id))
}

impl<'a> Claim<'a, '_> {
    /// `bytes` are those of the memory.
    fn broken(mut self, bytes: Option<u64>) -> Option<Violation<'a>> {
        let length = self.certainty.length(self.id, self.id)?;
        let longest =
            self.accesses.iter().filter_map(|it| self.safe_length(it)).filter(|&it| it < u64::MAX).max();
        self.trips = match length {
            Length::AtLeast(trips) => trips,
            Length::Open => longest.unwrap_or(0).max(ASSUMED_TRIPS),
        };
        let Witness { store, load, distance } = replay::witness(&self).or_else(|| self.pigeonhole(bytes))?;
        let safe_length = self.between(store, load).filter(|&length| length < u64::MAX);
        let needs_long_run = length == Length::Open;
        Some(Violation { promiser: self.id, store, load, distance, safe_length, needs_long_run })
    }

    /// `u64::MAX` for any, and `None` if no `ivdep` covers the access.
    fn safe_length(&self, access: &Access) -> Option<u64> {
        Some(match self.graph.safe_length(self.id, access)? {
            SafeLength::Iterations(length) => length.into(),
            SafeLength::Any => u64::MAX,
        })
    }

    /// The distance below which two accesses are promised not to meet.
    fn between(&self, store: &Access, load: &Access) -> Option<u64> {
        Some(self.safe_length(store)?.min(self.safe_length(load)?))
    }

    /// Whether every pass over its scope makes it, and an `ivdep` covers it. Atomics keep their order anyway.
    fn can_testify(&self, access: &Access) -> bool {
        let is_plain = access.is_certain && !access.is_ordered && access.size.is_some_and(|size| size > 0);
        is_plain && self.certainty.is_unconditional(access, self.id) && self.safe_length(access).is_some()
    }

    /// A load before any store, and a store to the same address.
    fn pigeonhole(&self, bytes: Option<u64>) -> Option<Witness<'a>> {
        let is_eligible = |it: &&'a Access| {
            let is_own = self.graph.loops_around(it.node).next() == Some(self.id);
            is_own && it.address.base != Base::UNRELATED && self.can_testify(it)
        };
        let place = |it: &Access| (it.address.base, it.address.constant, it.size);
        let is_load = |it: &&Access| it.site.direction == Direction::Load;
        let first_loads = self.accesses.iter().copied().take_while(is_load).filter(is_eligible);
        let loads: FxHashMap<_, _> = first_loads.map(|load| (place(load), load)).collect();
        let copies = u64::from(self.graph.loops[self.id as usize].copies?);
        self.accesses.iter().copied().filter(|it| !is_load(it)).filter(is_eligible).find_map(|store| {
            let (load, places) = (*loads.get(&place(store))?, places(store, bytes)?);
            let distance = places.checked_mul(copies)?;
            let is_broken = places < self.trips / copies && distance < self.between(store, load)?;
            is_broken.then_some(Witness { store, load, distance: Distance::AtMost(distance) })
        })
    }
}

/// The most addresses that an access can have, within a memory of so many bytes.
fn places(access: &Access, bytes: Option<u64>) -> Option<u64> {
    let address = &access.address;
    let stride =
        address.terms.iter().map(|it| it.factor.unsigned_abs()).fold(0, greatest_common_divisor).max(1);
    let range =
        address.number.max.abs_diff(address.number.min).min(bytes.unwrap_or(u64::MAX).checked_sub(1)?);
    // Addresses are known modulo 2^32.
    (range <= u32::MAX.into()).then_some(range / stride + 1)
}
