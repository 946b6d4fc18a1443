//! The accesses to one memory, without anything that tells it from another memory that is used alike.
//!
//! Two instantiations of a template, or two calls of one function, make the same accesses, but the graph
//! numbers their sums, phases and arms through the whole kernel:
//!
//! ```text
//! a: load at sum 17 + 4, phase 9      b: load at sum 31 + 4, phase 12      both: load at sum 0 + 4, phase 0
//!    store at sum 17 + 8, phase 9        store at sum 31 + 8, phase 12           store at sum 0 + 8, phase 0
//! ```
//!
//! Numbered afresh they are equal, and one prediction serves both. This is hash-consing (Filliâtre and
//! Conchon, 2006). A [`Usage`] is all that banking learns of a memory, so the key cannot lack anything.

use super::copies::Overlap;
use super::members;
use super::workload::{Moment, Request, Setting, Workload};
use crate::predict::graph::Graph;
use crate::predict::graph::access::{Access, Arm, ArmId, Direction, WHOLE_KERNEL};
use crate::predict::graph::address::{self, Address, Base, Term};
use crate::predict::graph::loops::Trips;
use crate::translate::words::Offset;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::hash::Hash;

/// A copy of more than this and more than one element is a loop, which moves an element a cycle.
const WIDEST_COPY: u64 = 1024;

/// The same for a fill.
const WIDEST_FILL: u64 = 64;

/// A copy of more than this is a loop even if it is of one element, and any other access gets no verdict.
pub const WIDEST_ACCESS: u64 = 4096;

/// What one kernel does with a memory.
#[derive(Clone, Copy)]
pub struct Client<'a> {
    /// In the order of the code.
    pub accesses: &'a [Access],
    pub graph: &'a Graph,
}

/// A workload as the source has it, before the optimiser has dropped anything.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Usage(Workload);

/// Numbers keys from 0 up, as they come.
struct Numbering<K> {
    numbers: FxHashMap<K, u32>,
    /// Most keys repeat the one before.
    last: Option<(K, u32)>,
}

impl<K: Copy + Eq + Hash> Numbering<K> {
    fn with_capacity(keys: usize) -> Self {
        Self { numbers: FxHashMap::with_capacity_and_hasher(keys, Default::default()), last: None }
    }

    fn of(&mut self, key: K) -> u32 {
        match self.last {
            Some((last, number)) if last == key => number,
            // Many numberings see only one key, and need no table.
            None => self.last.insert((key, 0)).1,
            Some((last, number)) => {
                if self.numbers.is_empty() {
                    self.numbers.insert(last, number);
                }
                let next = self.numbers.len() as u32;
                let number = *self.numbers.entry(key).or_insert(next);
                self.last = Some((key, number));
                number
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Phase {
    Numbered(u32),
    /// The loop that a long copy is.
    OfCopy(Offset),
}

impl Usage {
    /// The clients may all run at once.
    pub fn new(mut setting: Setting, clients: &[Client]) -> Self {
        let accesses = || clients.iter().flat_map(|client| client.accesses);
        let is_written = is_written(&setting, accesses());
        let is_table = !is_written && !setting.is_host_writable;
        // All work-items read one table.
        if is_table && setting.overlap.work_items.is_some() {
            setting.overlap = Overlap::default();
        }
        let element = setting.shape.as_ref().map_or(1, |shape| shape.element.max(1));
        let count = clients.iter().map(|client| client.accesses.len()).sum();
        let (mut requests, mut arms) = (Vec::with_capacity(count), Vec::new());
        let (mut bases, mut phases) = (Numbering::with_capacity(count), Numbering::with_capacity(0));
        let (mut stages, mut regions) = (Numbering::with_capacity(0), Numbering::with_capacity(0));
        let (mut origins, mut sites) = (0.., Numbering::with_capacity(0));
        for (kernel, client) in (0u32..).zip(clients) {
            let arm_numbers = copy_arms(client, &mut arms);
            for (access, origin) in client.accesses.iter().zip(&mut origins) {
                if access.size == Some(0) || (access.initialises && !is_written) {
                    continue;
                }
                let (when, mut phase) = (access.when, Phase::Numbered(access.when.phase));
                let (mut address, size, is_loop) = match single_step(access, element) {
                    Some(size) if is_table => (within_trips(client.graph, access), size, false),
                    Some(size) => (access.address.clone(), size, false),
                    None => (Address::anywhere(element.min(WIDEST_FILL)), element.min(WIDEST_FILL), true),
                };
                // A loop of its own shares the ports of its neighbours, unless a pipeline holds them all.
                if is_loop && !when.is_pipelined {
                    phase = Phase::OfCopy(access.site.at);
                }
                if address.base != Base::UNRELATED {
                    address.base = Base(bases.of((kernel, address.base)));
                }
                let stage = stages.of((kernel, when.stage));
                requests.push(Request {
                    origin,
                    site: sites.of(access.site),
                    direction: access.site.direction,
                    address,
                    size,
                    when: Moment {
                        stage,
                        phase: phases.of((stage, phase)),
                        region: regions.of((stage, when.region)),
                        arm: arm_numbers.get(&when.arm).copied().unwrap_or(WHOLE_KERNEL),
                        interval: when.interval,
                        is_pipelined: when.is_pipelined,
                    },
                    member: members::reached(&setting, access, is_loop),
                    is_certain: access.is_certain,
                    is_ordered: access.is_ordered,
                });
            }
        }
        let has_run_time_index = accesses().any(|access| !access.address.is_constant());
        let is_read = accesses().any(|access| access.site.direction == Direction::Load || access.is_ordered);
        Self(Workload { setting, arms, requests, has_run_time_index, is_written, is_read })
    }

    pub fn bytes(&self) -> Option<u64> {
        self.0.bytes()
    }

    pub fn workload(&self) -> Workload {
        self.0.optimised()
    }
}

/// Whether it is stored to, other than by one copy that gives all of it its initial value. Two such
/// copies may be of two tables, even if they are one instruction.
fn is_written<'a>(setting: &Setting, accesses: impl Iterator<Item = &'a Access>) -> bool {
    let mut stores = accesses.filter(|access| access.site.direction == Direction::Store);
    let fills_it = |store: &Access| {
        store.initialises && !store.is_ordered && store.address.is_constant() && store.size >= setting.bytes()
    };
    stores.next().is_some_and(|first| !fills_it(first) || stores.next().is_some())
}

/// The address of a read, with what the trips of its loops prove. In `for (r = 0; r < 4; r++)`, `a[4·m + r]` is
/// in row `m`. The back end works this out for tables, to prune their copies; for a RAM it needs a mask.
fn within_trips(graph: &Graph, read: &Access) -> Address {
    let bounded = |term: &Term| {
        let variable = graph.variables.get(&term.symbol)?;
        let around = &graph.loops[variable.within as usize];
        let Trips::Constant(trips @ 1..) = around.trips else { return None };
        let iterations = i64::try_from(trips.div_ceil(around.copies?.max(1).into())).ok()?;
        let last = variable.step?.checked_mul(iterations - 1)?;
        let number = term.number.within(last.min(0), last.max(0));
        (around.nodes.contains(&read.node) && number.min <= number.max).then_some(Term { number, ..*term })
    };
    let address = &read.address;
    let terms: Vec<_> = address.terms.iter().map(|term| bounded(term).unwrap_or(*term)).collect();
    let total = address::total(&terms, address.constant);
    let is_tighter =
        !terms.is_empty() && total.min.max(address.number.min) <= total.max.min(address.number.max);
    let number = if is_tighter { address.number.within(total.min, total.max) } else { address.number };
    Address { number, ..address.clone() }
}

/// The bytes that an access moves at once; `None` if it is a loop.
fn single_step(access: &Access, element: u64) -> Option<u64> {
    let size = access.size?;
    let widest = if access.is_fill { WIDEST_FILL } else { WIDEST_COPY };
    (!access.is_copy || size <= widest.max(element.min(WIDEST_ACCESS))).then_some(size)
}

/// Appends the client's arms that tell its accesses apart, and returns their new numbers. The innermost
/// arm that holds all its accesses stands for the whole kernel, and gets none.
fn copy_arms(client: &Client, arms: &mut Vec<Arm>) -> FxHashMap<ArmId, ArmId> {
    let mut numbers = FxHashMap::default();
    if client.accesses.windows(2).all(|pair| pair[0].when.arm == pair[1].when.arm) {
        return numbers;
    }
    let mut pending: BTreeSet<_> = client.accesses.iter().map(|access| access.when.arm).collect();
    let mut kept = Vec::new();
    while let Some(innermost) = pending.pop_last()
        && !pending.is_empty()
    {
        kept.push(innermost);
        pending.insert(client.graph.arms[innermost as usize].parent);
    }
    if arms.is_empty() {
        arms.push(Arm { parent: WHOLE_KERNEL, first: WHOLE_KERNEL });
    }
    let mut first_arms = FxHashMap::default();
    for &old in kept.iter().rev() {
        let (Arm { parent, first }, new) = (client.graph.arms[old as usize], arms.len() as ArmId);
        let parent = numbers.get(&parent).copied().unwrap_or(WHOLE_KERNEL);
        arms.push(Arm { parent, first: *first_arms.entry(first).or_insert(new) });
        numbers.insert(old, new);
    }
    numbers
}
