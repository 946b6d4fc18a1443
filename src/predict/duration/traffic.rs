//! What accesses have to take turns at, and for how many cycles each pass over some code keeps that busy.

use super::nest::{ByScope, Nest, Scope};
use crate::grouping::grouped;
use crate::predict::banking::built::{BuiltKernel, BuiltMemory};
use crate::predict::banking::demand::{Counts, Cycle};
use crate::predict::banking::system::{Build, MemoryKind, Verdict};
use crate::predict::banking::words::{self, Word};
use crate::predict::device::family::DeviceFamily;
use crate::predict::graph::access::{Access, ArmId, Direction, WHOLE_KERNEL};
use crate::predict::graph::address::Base;
use crate::predict::graph::node::{NodeId, Nodes, Operation, Target};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// A longer copy is a loop, which moves an element a cycle.
const WIDEST_COPY: u64 = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    /// Those of an arbitrated memory, by its position in the built kernel.
    Ports(usize),
    /// The same memory, while a long copy fills it.
    Copy(usize),
    /// One end of a pipe, which passes a packet a cycle.
    Pipe(u32, Direction),
    /// The bandwidth of the memory off the chip.
    OffChip,
}

/// The vendor's `loop_unroll` tutorial levels off near 30 GB/s. This is that at the family's target clock.
fn off_chip_bytes_per_cycle(family: DeviceFamily) -> u64 {
    match family {
        DeviceFamily::Arria10 | DeviceFamily::Cyclone10Gx | DeviceFamily::CycloneV => 128,
        _ => 64,
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Load {
    pub resource: Resource,
    pub cycles: f64,
}

pub type Loads = SmallVec<[Load; 2]>;

/// For each scope, the loads of one pass over it, each with the arm that it is in.
pub struct Traffic(ByScope<Vec<(ArmId, Load)>>);

impl Traffic {
    /// That of the scopes' own code.
    pub fn of(kernel: &BuiltKernel, nest: &Nest) -> Self {
        let mut traffic = Self(ByScope::new(kernel.graph));
        traffic.add_off_chip(nest, off_chip_bytes_per_cycle(kernel.family) as f64);
        traffic.add_pipes(nest);
        for (position, memory) in kernel.memories.iter().enumerate() {
            traffic.add_arbitration(nest, position, memory);
            traffic.add_copies(nest, position, memory);
        }
        traffic
    }

    pub fn add(&mut self, scope: Scope, arm: ArmId, resource: Resource, cycles: f64) {
        self.0[scope].push((arm, Load { resource, cycles }));
    }

    /// One load for each resource, on the way through the branches that asks most of it.
    pub fn take(&mut self, nest: &Nest, scope: Scope) -> Loads {
        let mut all = std::mem::take(&mut self.0[scope]);
        all.sort_by_key(|(_, load)| load.resource);
        let total = |same: &[(ArmId, Load)]| {
            let cycles = nest.longest_way(same.iter().map(|&(arm, load)| (arm, load.cycles)));
            Load { resource: same[0].1.resource, cycles }
        };
        all.chunk_by(|(_, a), (_, b)| a.resource == b.resource).map(total).collect()
    }

    /// Loads of one address are shared, and one that does not move with its loop is made once.
    fn add_off_chip(&mut self, nest: &Nest, bytes_per_cycle: f64) {
        let mut loaded = FxHashSet::default();
        for buffer in &nest.graph.buffers {
            loaded.clear();
            for access in &buffer.accesses {
                let (scope, address) = (nest.scope_of(access.node), &access.address);
                let is_plain_load = access.site.direction == Direction::Load
                    && !access.is_ordered
                    && address.base != Base::UNRELATED;
                let stands_still =
                    || matches!(scope, Scope::Loop(id) if nest.graph.step(access, id) == Some(0));
                if is_plain_load
                    && (stands_still()
                        || !loaded.insert((access.when.region, address.base, address.constant)))
                {
                    continue;
                }
                let cycles = access.size.unwrap_or(0) as f64 / bytes_per_cycle;
                self.add(scope, access.when.arm, Resource::OffChip, cycles);
            }
        }
    }

    fn add_pipes(&mut self, nest: &Nest) {
        let graph = nest.graph;
        if graph.pipes.is_empty() {
            return;
        }
        for id in graph.node_ids() {
            let node = &graph.nodes[id];
            if let Operation::Access(direction, Target::Pipe(pipe)) = node.operation {
                self.add(nest.scope_of(id), node.position.arm, Resource::Pipe(pipe, direction), 1.0);
            }
        }
    }

    fn add_arbitration(&mut self, nest: &Nest, position: usize, memory: &BuiltMemory) {
        let system = &memory.prediction.system;
        let (Some(build), false) = (&system.build, system.verdict == Verdict::StallFree) else { return };
        let workload = memory.prediction.workload();
        // The requests of other kernels come after these.
        let scope_of =
            |word: &Word| memory.accesses.get(word.origin as usize).map(|it| nest.scope_of(it.node));
        // Where a struct is split by member, the whole asks for more than any of its memories gets.
        let most = build.worst.as_ref().map_or(f64::INFINITY, |worst| turns(build, worst.demand));
        let region = |word: &Word| (word.when.stage, word.when.region);
        for words in grouped(words::fuse(workload, build.banking.width), region) {
            let Some(scope) = scope_of(&words[0]) else { continue };
            let cycles = Cycle::all(&words, build.banking, &workload.arms);
            let banks = cycles.iter().flat_map(|cycle| cycle.demand.candidates());
            let busiest = banks.map(|(_, demand)| turns(build, demand)).fold(0.0, f64::max);
            self.add(scope, WHOLE_KERNEL, Resource::Ports(position), busiest.min(most));
        }
    }

    fn add_copies(&mut self, nest: &Nest, position: usize, memory: &BuiltMemory) {
        if memory.prediction.system.kind != MemoryKind::Ram {
            return;
        }
        let is_long = |it: &&Access| {
            it.is_copy && it.size.is_some_and(|size| size > WIDEST_COPY) && !is_packet(nest, it.node)
        };
        for copy in memory.accesses.iter().filter(is_long) {
            let element =
                memory.prediction.workload().setting.shape.as_ref().map_or(1, |shape| shape.element);
            let elements = copy.size.unwrap_or(0).div_ceil(element.max(1));
            self.add(nest.scope_of(copy.node), copy.when.arm, Resource::Copy(position), elements as f64);
        }
    }
}

/// Whether an access stores what a pipe or a task's caller gave, or loads what the next node writes to a pipe. Such a
/// packet moves all at once.
fn is_packet(nest: &Nest, access: NodeId) -> bool {
    let nodes = &nest.graph.nodes;
    let is_port = |node: NodeId| match nodes.operation(node) {
        Some(Operation::Access(_, Target::Pipe(_))) => true,
        Some(Operation::Input) => nest.graph.stage_of(node) > 0,
        _ => false,
    };
    let next = Nodes::between(&(access..nodes.next())).nth(1);
    nodes.inputs(access)[1..].iter().any(|&stored| is_port(stored))
        || next.is_some_and(|next| is_port(next) && nodes.inputs(next).contains(&access))
}

/// The cycles for which these words keep a bank busy. Every store goes to all replicates.
fn turns(build: &Build, Counts { loads, stores }: Counts) -> f64 {
    let ports = build.ports;
    let (loads, stores) = (loads.div_ceil(build.replicates.max(1)) as f64, stores as f64);
    let of_all_ports = (loads + stores) / (2 * ports.pump) as f64;
    let of_busiest = if ports.is_simple { loads.max(stores) / ports.pump as f64 } else { of_all_ports };
    // Each access is wired to one port, so three on two ports take two cycles.
    if of_busiest > 1.0 { of_busiest.ceil() } else { of_all_ports }
}

/// The first of the greatest.
pub fn heaviest(loads: &[Load]) -> Option<Load> {
    loads.iter().copied().reduce(|most, load| if load.cycles > most.cycles { load } else { most })
}
