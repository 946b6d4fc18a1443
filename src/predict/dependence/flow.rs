//! A kernel's values as an optimiser leaves them: with no arrays in registers, no access that another can stand
//! in for, and nothing that is never used.

use super::forwarding::{self, Fate};
use super::registers::{self, Registers};
use super::touch::{self, Touch};
use super::values::{Inputs, Value, Values, VertexId};
use crate::predict::banking::built::BuiltKernel;
use crate::predict::graph::access::{Access, Direction};
use crate::predict::graph::loops::LoopId;
use crate::predict::graph::node::{Node, NodeId, Nodes, Opcode, Operation, Target};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Op, OpenclStd100Op as ClOp};
use std::ops::Range;

pub struct Flow<'a> {
    pub kernel: &'a BuiltKernel<'a>,
    pub values: Values<'a>,
    /// For each vertex, whether it leads to an effect.
    pub is_live: Vec<bool>,
    /// Those that are left, in the order of the code.
    pub touches: Vec<Touch<'a>>,
    /// For each loop of the graph.
    pub loops: Vec<Region>,
}

/// The code of a rolled loop.
#[derive(Default, Clone)]
pub struct Region {
    /// Those of the loops inside it included.
    pub vertices: Range<VertexId>,
    /// The rolled loops directly inside it, in order.
    pub inner: Vec<LoopId>,
    /// Whether the loop is entered at all.
    pub entered: Option<VertexId>,
    /// Whether it goes on.
    pub exit: Option<VertexId>,
}

struct OpenLoop {
    id: LoopId,
    registers: Vec<registers::Carried>,
    scalars: Vec<VertexId>,
}

struct Builder<'a> {
    values: Values<'a>,
    registers: Registers<'a>,
    /// For each node of an access that does not go to registers.
    fates: FxHashMap<NodeId, Fate>,
    /// The vertices of those that are made.
    made: FxHashMap<NodeId, VertexId>,
    loops: Vec<Region>,
    open: Vec<OpenLoop>,
    /// The vertices that count as used though nothing reads them.
    roots: Vec<VertexId>,
}

impl<'a> Flow<'a> {
    pub fn of(kernel: &'a BuiltKernel<'a>) -> Self {
        let (graph, mut touches) = (kernel.graph, touch::touches(kernel));
        let values = Values::new(graph);
        let nodes = touches.iter().map(|touch| touch.node);
        let fates: FxHashMap<_, _> = nodes.zip(forwarding::fates(&touches, &values.arms)).collect();
        let in_registers =
            |accesses: &'a [Access]| accesses.iter().filter(|it| !fates.contains_key(&it.node)).collect();
        let registers =
            Registers::new((0..).zip(graph.instances.iter().map(|it| in_registers(&it.accesses))));
        let loops = vec![Region::default(); graph.loops.len()];
        let mut builder = Builder {
            values,
            registers,
            fates,
            made: FxHashMap::default(),
            loops,
            open: Vec::new(),
            roots: Vec::new(),
        };

        let is_rolled = |&id: &LoopId| graph.loops[id as usize].copies.is_some();
        let mut rolled = (0..graph.loops.len() as LoopId).filter(is_rolled).peekable();
        graph.stages.iter().for_each(|stage| builder.add_stage(&stage.nodes, &mut rolled));

        let Builder { values, fates, made, loops, mut roots, .. } = builder;
        touches.retain(|touch| fates[&touch.node] == Fate::Kept);
        touches.iter_mut().for_each(|touch| touch.vertex = made[&touch.node]);
        roots.extend(touches.iter().filter(|it| it.is_store() || it.is_ordered()).map(|it| it.vertex));
        let is_live = live(&values, roots);
        touches.retain(|touch| is_live[touch.vertex]);
        Self { kernel, values, is_live, touches, loops }
    }

    /// The accesses among some nodes.
    pub fn touches_in(&self, nodes: &Range<NodeId>) -> &[Touch<'a>] {
        let from = |node| self.touches.partition_point(|touch| touch.node < node);
        &self.touches[from(nodes.start)..from(nodes.end)]
    }

    /// The access that a vertex makes, or the first of them.
    pub fn touch(&self, vertex: VertexId) -> Option<&Touch<'a>> {
        let Operation::Access(..) = self.values.vertices[vertex].operation else { return None };
        self.touches.get(self.touches.partition_point(|touch| touch.vertex < vertex))
    }
}

fn live(values: &Values, mut pending: Vec<VertexId>) -> Vec<bool> {
    let mut is_live = vec![false; values.vertices.len()];
    while let Some(vertex) = pending.pop() {
        if !std::mem::replace(&mut is_live[vertex], true) {
            pending.extend(values.inputs(vertex).iter().filter_map(|input| input.vertex()));
        }
    }
    is_live
}

impl Builder<'_> {
    fn add_stage(
        &mut self,
        nodes: &Range<NodeId>,
        rolled: &mut std::iter::Peekable<impl Iterator<Item = LoopId>>,
    ) {
        let graph = self.values.graph;
        for node in Nodes::between(nodes) {
            self.leave_loops_before(node);
            while let Some(id) = rolled.next_if(|&id| graph.loops[id as usize].nodes.start <= node) {
                if graph.loops[id as usize].nodes.contains(&node) {
                    if let Some(outer) = self.open.last() {
                        self.loops[outer.id as usize].inner.push(id);
                    }
                    self.enter(id, node);
                }
            }
            let value = self.add(node);
            self.values.define(node, value);
        }
        self.leave_loops_before(nodes.end);
    }

    fn enter(&mut self, id: LoopId, first: NodeId) {
        let entered = self.values.condition(first, self.values.graph.loops[id as usize].entry).vertex();
        let start = self.values.vertices.len();
        let registers = self.registers.enter(&mut self.values, id);
        // An array may outlive the kernel, as a `device_global` does.
        self.roots.extend(registers.iter().map(|it| it.vertex));
        self.loops[id as usize] = Region { vertices: start..start, entered, ..Region::default() };
        self.open.push(OpenLoop { id, registers, scalars: Vec::new() });
    }

    fn leave_loops_before(&mut self, node: NodeId) {
        let graph = self.values.graph;
        while let Some(open) = self.open.pop_if(|open| graph.loops[open.id as usize].nodes.end <= node) {
            let (it, values) = (&graph.loops[open.id as usize], &mut self.values);
            for carried in open.scalars {
                values.carry(carried, values.of(graph.nodes.inputs(values.vertices[carried].node)[1]));
            }
            self.registers.leave(values, &open.registers, it.latch);
            let exits: SmallVec<[Value; 2]> = it.exits.iter().map(|&exit| values.of(exit)).collect();
            let region = &mut self.loops[open.id as usize];
            region.exit = it.exits.first().and_then(|&first| values.merge(first, &exits).vertex());
            region.vertices.end = values.vertices.len();
            self.roots.extend(region.exit.into_iter().chain(region.entered));
        }
    }

    fn add(&mut self, node: NodeId) -> Value {
        let (graph, values) = (self.values.graph, &mut self.values);
        let mut inputs = values.inputs_of(node);
        let operation = graph.nodes[node].operation;
        match (operation, &inputs[..]) {
            (Operation::Access(..), _) => match self.fates.get(&node) {
                None => self.registers.access(values, node, &inputs),
                Some(&Fate::Forwarded(source)) => self.passed_on_by(source),
                Some(_) => self.add_access(node, inputs),
            },
            // Only the addend waits for the adder alone.
            (Operation::Compute(Opcode::OpenCl(ClOp::mad | ClOp::fma), numeric), &[a, b, c]) => {
                let product = values.add(node, Operation::Compute(Op::FMul.into(), numeric), &[a, b]);
                values.add(node, Operation::Compute(Op::FAdd.into(), numeric), &[product, c])
            }
            (Operation::Select(bits), _) => values.select(node, bits, &inputs),
            (Operation::Task(..) | Operation::Effect | Operation::Unknown, _) => {
                inputs.push(values.condition(node, graph.nodes[node].position.arm));
                let effect = values.add(node, operation, &inputs);
                self.roots.extend(effect.vertex());
                effect
            }
            _ => {
                let value = values.add(node, operation, &inputs);
                if let (Operation::Carried(_), Some(open)) = (operation, self.open.last_mut()) {
                    open.scalars.extend(value.vertex());
                }
                value
            }
        }
    }

    fn add_access(&mut self, node: NodeId, mut inputs: Inputs) -> Value {
        let (Node { operation, position, .. }, values) = (&self.values.graph.nodes[node], &mut self.values);
        let condition = values.condition(node, position.arm);
        inputs.push(condition);
        let access = values.add(node, *operation, &inputs);
        self.made.extend(access.vertex().map(|vertex| (node, vertex)));
        // Whether a pipe has room does not depend on the packet.
        match operation {
            Operation::Access(Direction::Store, Target::Pipe(_)) => {
                values.add(node, Operation::Effect, &[condition])
            }
            _ => access,
        }
    }

    /// What an access has loaded or stored.
    fn passed_on_by(&mut self, access: NodeId) -> Value {
        let (nodes, values) = (&self.values.graph.nodes, &mut self.values);
        let Operation::Access(Direction::Store, _) = nodes[access].operation else {
            return values.of(access);
        };
        values.merge(access, &values.inputs_of(access)[1..])
    }
}
