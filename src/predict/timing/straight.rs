//! The latency of a stage's code outside its loops.
//!
//! That code runs once and carries nothing, so one pass over its nodes will do: each ends its own delay after the last
//! of its inputs. In a fully unrolled kernel it is all the code there is.

use super::chains;
use super::delay::{CYCLE, Delay};
use super::timed_body::POSTED_STORE;
use crate::predict::banking::built::BuiltKernel;
use crate::predict::banking::system::{MemoryKind, Verdict};
use crate::predict::dependence::values::{Inputs, Value};
use crate::predict::device::latency::{ARBITRATED, Latencies, STALL_FREE};
use crate::predict::graph::Graph;
use crate::predict::graph::access::Direction;
use crate::predict::graph::node::{NodeId, Nodes, Opcode, Operation, Target};
use rustc_hash::FxHashMap;

/// When a value is there, in hundredths of a cycle.
#[derive(Clone, Copy, Default)]
struct Ready {
    at: u64,
    /// If it ends a chain of one associative operation, which will be a tree.
    chain: Option<Chain>,
}

#[derive(Clone, Copy)]
struct Chain {
    kind: Opcode,
    terms: u32,
    /// When the last of those is there.
    start: u64,
}

/// An array on the chip.
#[derive(Clone, Copy, Default)]
struct Array {
    /// 0 for registers.
    load: u64,
    /// When the latest store to it has ended.
    stored: u64,
    /// How many of its accesses come before the present node.
    passed: usize,
}

struct Pass<'a> {
    graph: &'a Graph,
    latencies: &'a Latencies,
    /// For each node so far.
    ready: Vec<Ready>,
    arrays: Vec<Array>,
    /// What was last stored at a constant place in an array.
    elements: FxHashMap<(u32, i64), Ready>,
    /// When the last loop was entered, which is once all before it had ended.
    floor: u64,
    end: u64,
}

/// In cycles, for each stage.
pub fn latencies(kernel: &BuiltKernel) -> Vec<u64> {
    let graph = kernel.graph;
    let mut pass = Pass {
        graph,
        latencies: Latencies::of(kernel.family),
        ready: vec![Ready::default(); graph.nodes.len()],
        arrays: arrays(kernel),
        elements: FxHashMap::default(),
        floor: 0,
        end: 0,
    };
    let mut loops = graph.loops.iter().filter(|it| it.copies.is_some() && it.parent.is_none()).peekable();
    let mut latencies = Vec::with_capacity(graph.stages.len());
    for stage in &graph.stages {
        let mut from = stage.nodes.start;
        (pass.floor, pass.end) = (0, 0);
        while let Some(it) = loops.next_if(|it| it.nodes.start < stage.nodes.end) {
            Nodes::between(&(from..it.nodes.start)).for_each(|node| pass.add(node));
            (from, pass.floor) = (it.nodes.end, pass.end);
        }
        Nodes::between(&(from..stage.nodes.end)).for_each(|node| pass.add(node));
        latencies.push(pass.end.div_ceil(CYCLE));
    }
    latencies
}

fn arrays(kernel: &BuiltKernel) -> Vec<Array> {
    let mut arrays = vec![Array::default(); kernel.graph.instances.len()];
    for memory in kernel.memories.iter().filter(|it| it.prediction.system.kind != MemoryKind::Registers) {
        let first = memory.accesses.first().map(|access| kernel.graph.nodes[access.node].operation);
        if let Some(Operation::Access(_, Target::Memory(array))) = first {
            let is_arbitrated = memory.prediction.system.verdict == Verdict::Arbitrated;
            arrays[array as usize].load =
                CYCLE * if is_arbitrated { ARBITRATED.load } else { STALL_FREE.load };
        }
    }
    arrays
}

impl Pass<'_> {
    fn of(&self, node: NodeId) -> Ready {
        node.position().map_or(Ready::default(), |position| self.ready[position])
    }

    fn add(&mut self, node: NodeId) {
        let graph = self.graph;
        let (operation, inputs) = (graph.nodes[node].operation, graph.nodes.inputs(node));
        let start = inputs.iter().map(|&input| self.of(input).at).fold(self.floor, u64::max);
        let after = |delay: u64| Ready { at: start + delay, chain: None };
        let ready = match operation {
            Operation::Access(direction, Target::Memory(array)) => {
                self.on_chip(node, direction, array, start)
            }
            Operation::Access(_, Target::Pipe(_)) => after(0),
            Operation::Access(Direction::Load, _) => after(self.latencies.off_chip.load * CYCLE),
            Operation::Access(Direction::Store, _) => after(POSTED_STORE.total()),
            _ => self.computed(node, operation, start),
        };
        self.end = self.end.max(ready.at);
        if let Some(position) = node.position() {
            self.ready[position] = ready;
        }
    }

    fn on_chip(&mut self, node: NodeId, direction: Direction, array: u32, start: u64) -> Ready {
        let accesses = &self.graph.instances[array as usize].accesses;
        let passed = &mut self.arrays[array as usize].passed;
        *passed += accesses[*passed..].iter().take_while(|it| it.node < node).count();
        let access = accesses.get(*passed);
        let element = access.filter(|it| it.address.is_constant()).map(|it| (array, it.address.constant));
        let Array { load, stored, .. } = self.arrays[array as usize];
        if direction == Direction::Load {
            let forwarded = element.and_then(|it| self.elements.get(&it)).filter(|it| it.at >= self.floor);
            return forwarded.copied().unwrap_or(Ready { at: start.max(stored) + load, chain: None });
        }
        let value = self.graph.nodes.inputs(node).get(1).map(|&value| self.of(value));
        let ready = Ready { at: start, chain: value.and_then(|it| it.chain) };
        self.elements.extend(element.map(|it| (it, ready)));
        self.arrays[array as usize].stored = stored.max(start);
        ready
    }

    fn computed(&self, node: NodeId, operation: Operation, start: u64) -> Ready {
        let nodes = &self.graph.nodes;
        let value = |(index, input): (usize, &NodeId)| match input.position() {
            Some(position) => Value::Of(position as u32),
            None => Value::Constant(nodes.constant(node, index)),
        };
        let inputs: Inputs = nodes.inputs(node).iter().enumerate().map(value).collect();
        let delay = Delay::of(nodes, node, operation, &inputs, self.latencies).total();
        let mut operands =
            inputs.iter().filter_map(|input| input.vertex()).map(|position| self.ready[position]);
        if delay == 0 {
            let only = operands.next().filter(|_| operands.next().is_none());
            return Ready { at: start, chain: only.and_then(|it| it.chain) };
        }
        let Some(kind) = chains::kind(operation).filter(|_| !chains::keeps_order(operation)) else {
            return Ready { at: start + delay, chain: None };
        };
        let mut chain = Chain { kind, terms: 0, start: self.floor };
        for operand in operands {
            let own = operand.chain.filter(|it| it.kind == kind);
            chain.terms = chain.terms.saturating_add(own.map_or(1, |it| it.terms));
            chain.start = chain.start.max(own.map_or(operand.at, |it| it.start));
        }
        let levels = u64::from(chain.terms).next_power_of_two().ilog2().max(1);
        Ready { at: (chain.start + delay * u64::from(levels)).min(start + delay), chain: Some(chain) }
    }
}
