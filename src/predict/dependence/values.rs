//! The operations that the hardware is built from, and the values between them.

use super::arms::ArmTree;
use crate::predict::graph::Graph;
use crate::predict::graph::access::{ArmId, WHOLE_KERNEL};
use crate::predict::graph::node::{NodeId, Opcode, Operation};
use smallvec::SmallVec;
use spirv::Op;
use std::ops::Range;

/// A position in [`Values`], which are in the order of the code.
pub type VertexId = usize;

pub type Inputs = SmallVec<[Value; 4]>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value {
    /// Known when compiling, or undefined. The graph keeps the bits of most.
    Constant(Option<i64>),
    Of(u32),
}

impl Value {
    pub const UNDEFINED: Self = Self::Constant(None);

    pub fn vertex(self) -> Option<VertexId> {
        if let Self::Of(vertex) = self { Some(vertex as VertexId) } else { None }
    }
}

#[derive(Debug)]
pub struct Vertex {
    /// As in the graph, but an effect has the condition of its arm as one more input, and a choice may be
    /// among more than two.
    pub operation: Operation,
    /// The node that it stands for. For what an array in registers carries, that is a store to the array.
    pub node: NodeId,
    inputs: Range<u32>,
}

pub struct Values<'a> {
    pub graph: &'a Graph,
    pub arms: ArmTree<'a>,
    pub vertices: Vec<Vertex>,
    inputs: Vec<Value>,
    /// For each node so far, its value.
    of_nodes: Vec<Value>,
    /// For each arm that has been asked for, whether it is taken.
    conditions: Vec<Option<Value>>,
}

impl<'a> Values<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let mut conditions = vec![None; graph.arms.len()];
        conditions[WHOLE_KERNEL as usize] = Some(Value::UNDEFINED);
        Self {
            graph,
            arms: ArmTree::new(&graph.arms),
            vertices: Vec::with_capacity(graph.nodes.len()),
            inputs: Vec::with_capacity(2 * graph.nodes.len()),
            of_nodes: vec![Value::UNDEFINED; graph.nodes.len()],
            conditions,
        }
    }

    pub fn inputs(&self, vertex: VertexId) -> &[Value] {
        let Range { start, end } = self.vertices[vertex].inputs;
        &self.inputs[start as usize..end as usize]
    }

    pub fn of(&self, node: NodeId) -> Value {
        node.position().map_or(Value::UNDEFINED, |position| self.of_nodes[position])
    }

    pub fn inputs_of(&self, node: NodeId) -> Inputs {
        let nodes = &self.graph.nodes;
        let input = |(index, &input): (usize, &NodeId)| match input.position() {
            Some(position) => self.of_nodes[position],
            None => Value::Constant(nodes.constant(node, index)),
        };
        nodes.inputs(node).iter().enumerate().map(input).collect()
    }

    pub fn define(&mut self, node: NodeId, value: Value) {
        if let Some(position) = node.position() {
            self.of_nodes[position] = value;
        }
    }

    pub fn add(&mut self, node: NodeId, operation: Operation, inputs: &[Value]) -> Value {
        let first = self.inputs.len() as u32;
        self.inputs.extend_from_slice(inputs);
        self.vertices.push(Vertex { operation, node, inputs: first..self.inputs.len() as u32 });
        Value::Of(self.vertices.len() as u32 - 1)
    }

    /// One value that needs all of `parts`, and no logic.
    pub fn merge(&mut self, node: NodeId, parts: &[Value]) -> Value {
        let mut varying = parts.iter().filter(|part| part.vertex().is_some());
        match varying.next() {
            None => parts.first().copied().unwrap_or(Value::UNDEFINED),
            Some(first) if varying.all(|other| other == first) => *first,
            Some(_) => self.add(node, Operation::Merge, parts),
        }
    }

    /// One of the inputs after the first, by that. `bits` is 0 if their width is not known.
    pub fn select(&mut self, node: NodeId, bits: u16, inputs: &[Value]) -> Value {
        let choice = Operation::Select(bits);
        let &[selector, a, b] = inputs else { return self.add(node, choice, inputs) };
        // `if (c) n += x` is `n += c ? x : 0`, which can be reordered with others like it.
        let Some((operation, term, old)) = self.update_of(a, b).or_else(|| self.update_of(b, a)) else {
            return self.add(node, choice, inputs);
        };
        let term = if term.vertex().is_some() {
            self.add(node, choice, &[selector, term, Value::UNDEFINED])
        } else {
            selector
        };
        self.add(node, operation, &[old, term])
    }

    /// The operation and the term, if `new` is the integer `old` with a term joined to it; and `old`.
    fn update_of(&self, new: Value, old: Value) -> Option<(Operation, Value, Value)> {
        let (vertex, _) = new.vertex().zip(old.vertex())?;
        let operation = self.vertices[vertex].operation;
        let Operation::Compute(Opcode::Core(op), _) = operation else { return None };
        match (op, self.inputs(vertex)) {
            (Op::IAdd | Op::ISub | Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor, &[first, term])
                if first == old =>
            {
                Some((operation, term, old))
            }
            _ => None,
        }
    }

    /// Whether a carried value starts at a constant, and each iteration adds a constant to it.
    pub fn is_counter(&self, carried: VertexId) -> bool {
        let &[Value::Constant(_), Value::Of(next)] = self.inputs(carried) else { return false };
        let next = next as VertexId;
        matches!(self.vertices[next].operation, Operation::Compute(Opcode::Core(Op::IAdd), _))
            && matches!(self.inputs(next), [old, Value::Constant(_)] if old.vertex() == Some(carried))
    }

    /// Gives a carried value its second input.
    pub fn carry(&mut self, carried: VertexId, next: Value) {
        self.inputs[self.vertices[carried].inputs.start as usize + 1] = next;
    }

    /// What says whether an arm is taken: the tests of its branch and of those around it. `node` asks.
    pub fn condition(&mut self, node: NodeId, mut arm: ArmId) -> Value {
        let mut missing = SmallVec::<[ArmId; 4]>::new();
        let mut condition = loop {
            match self.conditions[arm as usize] {
                Some(known) => break known,
                None => missing.push(arm),
            }
            arm = self.arms.get(arm).parent;
        };
        for &arm in missing.iter().rev() {
            condition = self.merge(node, &[self.of(self.graph.selectors[arm as usize]), condition]);
            self.conditions[arm as usize] = Some(condition);
        }
        condition
    }
}
