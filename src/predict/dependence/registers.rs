//! Turns the accesses to an array in registers into the values that they pass on.
//!
//! ```text
//! for (…) { sum = part[0] + x;  part[0] = part[1];  part[1] = part[2];  part[2] = sum; }
//! ```
//!
//! Each element is a register that the loop carries, and each load gets the last value stored. So `sum` goes
//! through all three before it is added to again, and its recurrence has the distance 3. This is the construction
//! of SSA form on structured code (Brandis and Mössenböck, 1994), with choices made only where they are read.

use super::values::{Inputs, Value, Values, VertexId};
use crate::predict::graph::access::{Access, ArmId, Direction};
use crate::predict::graph::address::Base;
use crate::predict::graph::loops::LoopId;
use crate::predict::graph::node::{NodeId, Operation};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// The registers that an array's accesses may reach on average. Past that, the array counts as one register.
const REACH: usize = 256;

/// The most arms of a branch whose stores a later arm is known not to see.
const EXCLUDED: usize = 256;

/// What a register holds from a store on, on the paths through one arm.
#[derive(Clone, Copy)]
struct Version {
    value: Value,
    arm: ArmId,
}

struct Register {
    /// In its array.
    bytes: Range<i64>,
    /// The latest last.
    versions: SmallVec<[Version; 2]>,
    /// The last loop that was made to carry it.
    carrier: Option<LoopId>,
}

struct Use<'a> {
    access: &'a Access,
    instance: u32,
    registers: Range<usize>,
    /// Whether it covers just those, and not some of them that an index picks.
    is_exact: bool,
}

/// A register at the head of a loop.
pub struct Carried {
    register: usize,
    pub vertex: VertexId,
}

#[derive(Default)]
pub struct Registers<'a> {
    registers: Vec<Register>,
    /// In the order of the code.
    uses: Vec<Use<'a>>,
    /// For a copy that has loaded several registers, each one's bytes within the copy, and its value.
    copied: FxHashMap<NodeId, Vec<(Range<i64>, Value)>>,
}

/// The bytes that an access may touch.
fn reach(access: &Access) -> Range<i64> {
    let (address, size) = (&access.address, access.size.and_then(|size| i64::try_from(size).ok()));
    match size {
        Some(size) if address.is_constant() => address.constant..address.constant.saturating_add(size),
        Some(size) if address.base != Base::UNRELATED => {
            address.number.min.max(access.anchor.unwrap_or(0).into())..address.number.max.saturating_add(size)
        }
        _ => 0..i64::MAX,
    }
}

impl<'a> Registers<'a> {
    /// `arrays` are the positions of the graph's instances, each with those of its accesses that go to registers.
    pub fn new(arrays: impl Iterator<Item = (u32, Vec<&'a Access>)>) -> Self {
        let mut all = Self::default();
        for (instance, accesses) in arrays.filter(|(_, accesses)| !accesses.is_empty()) {
            all.add_array(instance, &accesses);
        }
        all.uses.sort_by_key(|it| it.access.node);
        all
    }

    /// Cuts the array into registers wherever an access starts or ends.
    fn add_array(&mut self, instance: u32, accesses: &[&'a Access]) {
        let mut cuts: Vec<_> =
            accesses.iter().map(|it| reach(it)).flat_map(|it| [it.start, it.end]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let among = |cuts: &[i64], access: &Access| {
            let [start, end] =
                [reach(access).start, reach(access).end].map(|it| cuts.partition_point(|&cut| cut < it));
            start..end.max(start)
        };
        let is_whole =
            accesses.iter().map(|it| among(&cuts, it).len()).sum::<usize>() > REACH * accesses.len();
        if is_whole {
            cuts = vec![0, i64::MAX];
        }
        let first = self.registers.len();
        let register =
            |cuts: &[i64]| Register { bytes: cuts[0]..cuts[1], versions: SmallVec::new(), carrier: None };
        self.registers.extend(cuts.windows(2).map(register));
        self.uses.extend(accesses.iter().map(|&access| {
            let Range { start, end } = if is_whole { 0..1 } else { among(&cuts, access) };
            let is_exact = !is_whole && access.address.is_constant() && access.size.is_some();
            Use { access, instance, registers: first + start..first + end, is_exact }
        }));
    }

    fn uses_from(&self, node: NodeId) -> usize {
        self.uses.partition_point(|it| it.access.node < node)
    }

    /// Makes a loop carry the registers that it stores to, unless their array lives only within an iteration.
    pub fn enter(&mut self, values: &mut Values, id: LoopId) -> Vec<Carried> {
        let (graph, mut carried) = (values.graph, Vec::new());
        let (nodes, arm) = (&graph.loops[id as usize].nodes, graph.loops[id as usize].entry);
        for position in self.uses_from(nodes.start)..self.uses_from(nodes.end) {
            let Use { access, instance, ref registers, .. } = self.uses[position];
            if access.site.direction == Direction::Load || graph.lives_within(instance, id) {
                continue;
            }
            for register in registers.clone() {
                if self.registers[register].carrier.replace(id) != Some(id) {
                    let first = self.read(values, access.node, register, arm);
                    let value = values.add(access.node, Operation::Carried(id), &[first, first]);
                    self.write(values, register, Version { value, arm });
                    carried.extend(value.vertex().map(|vertex| Carried { register, vertex }));
                }
            }
        }
        carried
    }

    /// `latch` is the arm in which the loop goes round.
    pub fn leave(&mut self, values: &mut Values, carried: &[Carried], latch: ArmId) {
        for &Carried { register, vertex } in carried {
            let next = self.read(values, values.vertices[vertex].node, register, latch);
            values.carry(vertex, next);
        }
    }

    /// Makes the access of `node`, and gives what it loads. `inputs` are its address and what it stores.
    pub fn access(&mut self, values: &mut Values, node: NodeId, inputs: &[Value]) -> Value {
        let Some(it) = self.uses.get(self.uses_from(node)).filter(|it| it.access.node == node) else {
            return Value::UNDEFINED;
        };
        let (access, registers, is_exact) = (it.access, it.registers.clone(), it.is_exact);
        if access.site.direction == Direction::Store {
            self.store(values, access, registers, is_exact, inputs);
            return Value::UNDEFINED;
        }
        let arm = access.when.arm;
        let mut held: Inputs = registers.clone().map(|it| self.read(values, node, it, arm)).collect();
        if !is_exact {
            held.insert(0, inputs[0]);
            return values.select(node, 0, &held);
        } else if access.is_copy && held.len() > 1 {
            let bytes = registers.map(|register| self.bytes_within(register, access));
            self.copied.insert(node, bytes.zip(held.iter().copied()).collect());
        }
        values.merge(node, &held)
    }

    fn store(
        &mut self,
        values: &mut Values,
        access: &Access,
        all: Range<usize>,
        is_exact: bool,
        inputs: &[Value],
    ) {
        let (node, arm) = (access.node, access.when.arm);
        let stored = values.merge(node, &inputs[1..]);
        let copied = match values.graph.nodes.inputs(node) {
            [_, source] if access.is_copy && is_exact => self.copied.remove(source),
            _ => None,
        };
        for register in all {
            let mut value = stored;
            if let Some(pieces) = &copied {
                let bytes = self.bytes_within(register, access);
                let from = &pieces[pieces.partition_point(|(piece, _)| piece.end <= bytes.start)..];
                let parts = from.iter().take_while(|(piece, _)| piece.start < bytes.end).map(|&(_, it)| it);
                value = values.merge(node, &parts.collect::<SmallVec<[Value; 2]>>());
            }
            if !is_exact || !access.is_certain {
                let old = self.read(values, node, register, arm);
                value = values.select(node, 0, &[inputs[0], value, old]);
            }
            self.write(values, register, Version { value, arm });
        }
    }

    fn bytes_within(&self, register: usize, access: &Access) -> Range<i64> {
        let Range { start, end } = self.registers[register].bytes;
        start - access.address.constant..end - access.address.constant
    }

    fn write(&mut self, values: &Values, register: usize, version: Version) {
        let versions = &mut self.registers[register].versions;
        while versions.last().is_some_and(|last| values.arms.encloses(version.arm, last.arm)) {
            versions.pop();
        }
        versions.push(version);
    }

    /// What a register holds in `arm`: the last store that surely ran, or one of those since that may have.
    fn read(&mut self, values: &mut Values, node: NodeId, register: usize, arm: ArmId) -> Value {
        let (mut possible, mut sure) = (SmallVec::<[Version; 2]>::new(), None);
        // The choice holds throughout `within`, if all the stores that were passed over are outside that.
        let (mut within, mut passed_over, mut excluded) = (arm, None, 0);
        for &version in self.registers[register].versions.iter().rev() {
            if values.arms.encloses(version.arm, arm) {
                sure = Some(version.value);
                break;
            }
            let parting = values.arms.parting(version.arm, arm);
            if parting.is_exclusive && excluded < EXCLUDED {
                (passed_over, excluded) = (passed_over.max(Some(parting.within)), excluded + 1);
                continue;
            }
            within = within.min(parting.within);
            possible.push(version);
            if fills_branch(values, &possible, parting.within) {
                break;
            }
        }
        if possible.is_empty() {
            return sure.unwrap_or(Value::UNDEFINED);
        }
        let conditions: SmallVec<[Value; 2]> =
            possible.iter().map(|it| values.condition(node, it.arm)).collect();
        let mut inputs: Inputs = smallvec::smallvec![values.merge(node, &conditions)];
        inputs.extend(possible.iter().map(|it| it.value).chain(sure));
        let value = if let [_, only] = inputs[..] { only } else { values.select(node, 0, &inputs) };
        if passed_over < Some(within) {
            self.write(values, register, Version { value, arm: within });
        }
        value
    }
}

/// Whether the last of `versions` are one for each arm of a branch in `within`, so that one of them has run.
fn fills_branch(values: &Values, versions: &[Version], within: ArmId) -> bool {
    let arm = versions[versions.len() - 1].arm;
    let branch = values.arms.branch(arm);
    let last = versions.iter().rev().take_while(|it| branch.contains(&it.arm));
    values.arms.get(arm).parent == within
        && (2..=versions.len()).contains(&branch.len())
        && last.count() == branch.len()
}
