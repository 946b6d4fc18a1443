//! Operations, and the values that flow between them.

use super::access::{ArmId, CallId, Direction};
use super::loops::LoopId;
use super::number::Number;
use crate::translate::words::Id;
use crate::translate::words::Offset;
use spirv::{Op, OpenclStd100Op};
use std::ops::{Index, Range};

/// Nodes are numbered in the order of the code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);

impl NodeId {
    /// Stands for any value that is known when compiling, and so needs no hardware.
    pub const CONSTANT: Self = Self(u32::MAX);

    pub fn or(self, other: Self) -> Self {
        if self == Self::CONSTANT { other } else { self }
    }

    /// `None` for a constant.
    pub fn position(self) -> Option<usize> {
        (self != Self::CONSTANT).then_some(self.0 as usize)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Opcode {
    Core(Op),
    OpenCl(OpenclStd100Op),
}

impl From<Op> for Opcode {
    fn from(op: Op) -> Self {
        Self::Core(op)
    }
}

/// The specification numbers the instructions of one kind in a run.
pub fn is_between(op: Op, first: Op, last: Op) -> bool {
    (first as u32..=last as u32).contains(&(op as u32))
}

/// The type of an operation's first operand.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Numeric {
    pub is_float: bool,
    pub bits: u16,
    /// More than 1 for a vector.
    pub components: u8,
    /// Whether the operation is on floats, and fast math does not let it be reordered.
    pub keeps_order: bool,
}

/// What an access reaches, by its position in the graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Memory(u32),
    Buffer(u32),
    Pipe(u32),
    /// Anything off the chip, or whose address has escaped.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operation {
    /// What a stage is given: an argument, or a work-item's id.
    Input,
    Compute(Opcode, Numeric),
    /// Adds scaled indexes to an address.
    Address,
    /// Chooses by the first input between the other two, which have this many bits.
    Select(u16),
    /// Packs its inputs together, or picks one of many. It computes nothing.
    Merge,
    /// A value at the head of a rolled loop: the first input at first, and from then on the second,
    /// which is the only kind of input that comes later in the code.
    Carried(LoopId),
    /// The first input is the address. Any others are what is stored.
    Access(Direction, Target),
    /// Starts a task with its inputs, or waits for its result. The stage is `None` if the code hides which it is.
    Task(Direction, Option<u32>),
    /// An effect that takes a bounded time and goes through no address: a barrier, a fence, a task's result.
    Effect,
    /// Code that is not modelled. It may have any effect, and take any time.
    Unknown,
}

/// Where a node stands.
#[derive(Debug, Clone, Copy, Default)]
pub struct Position {
    pub at: Offset,
    pub arm: ArmId,
    pub call: CallId,
}

#[derive(Debug)]
pub struct Node {
    pub operation: Operation,
    pub position: Position,
    inputs: Range<u32>,
}

/// More about a node that may take a DSP block: a product, a quotient, or an operation on floats.
#[derive(Debug, Clone, Copy)]
pub struct Operator {
    pub node: NodeId,
    /// The same for all that compute the same value.
    pub value: u64,
    /// What is known of the first two operands, if they are integers.
    pub operands: [Number; 2],
    /// Whether the lanes of a SIMD kernel may disagree on its value.
    pub varies: bool,
}

/// The variable that a carried value is kept in.
#[derive(Debug, Clone, Copy)]
pub struct Holder {
    pub node: NodeId,
    /// The variable, or in optimised code the phi.
    pub variable: Id,
}

/// The lists after the first two are in the order of their nodes.
#[derive(Debug, Default)]
pub struct Nodes {
    nodes: Vec<Node>,
    inputs: Vec<NodeId>,
    /// By their positions in `inputs`.
    constants: Vec<(u32, i64)>,
    pub operators: Vec<Operator>,
    pub holders: Vec<Holder>,
}

impl Nodes {
    pub fn add(&mut self, position: Position, operation: Operation, inputs: &[NodeId]) -> NodeId {
        let (id, first) = (self.next(), self.inputs.len() as u32);
        self.inputs.extend_from_slice(inputs);
        self.nodes.push(Node { operation, position, inputs: first..self.inputs.len() as u32 });
        id
    }

    /// The id that the next node will get.
    pub fn next(&self) -> NodeId {
        NodeId(self.nodes.len() as u32)
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn last(&self) -> Option<&Node> {
        self.nodes.last()
    }

    /// Removes `first` and all after it.
    pub fn truncate(&mut self, first: NodeId) {
        if let Some(node) = self.nodes.get(first.0 as usize) {
            self.constants.truncate(self.constants.partition_point(|&(input, _)| input < node.inputs.start));
            self.operators.truncate(self.operators.partition_point(|it| it.node < first));
            self.holders.truncate(self.holders.partition_point(|it| it.node < first));
            self.inputs.truncate(node.inputs.start as usize);
            self.nodes.truncate(first.0 as usize);
        }
    }

    /// `None` for a constant.
    pub fn operation(&self, node: NodeId) -> Option<Operation> {
        Some(self.nodes[node.position()?].operation)
    }

    pub fn inputs(&self, node: NodeId) -> &[NodeId] {
        let Range { start, end } = self[node].inputs;
        &self.inputs[start as usize..end as usize]
    }

    /// Notes the value of an input of the last node. Its inputs are to be given in order.
    pub fn set_constant(&mut self, node: NodeId, input: usize, value: i64) {
        self.constants.push((self[node].inputs.start + input as u32, value));
    }

    /// The value of an input, if it is a known constant of up to 64 bits. That of a float is its bits. It is
    /// kept for the inputs of `Compute` and `Select`, a store's value, and a carried value's first.
    pub fn constant(&self, node: NodeId, input: usize) -> Option<i64> {
        let wanted = self[node].inputs.clone().nth(input)?;
        let position = self.constants.binary_search_by_key(&wanted, |&(input, _)| input).ok()?;
        Some(self.constants[position].1)
    }

    pub fn holder(&self, carried: NodeId) -> Option<&Holder> {
        Some(&self.holders[self.holders.binary_search_by_key(&carried, |it| it.node).ok()?])
    }

    /// Gives a carried value its second input.
    pub fn carry(&mut self, carried: NodeId, next: NodeId) {
        let second = self[carried].inputs.start as usize + 1;
        self.inputs[second] = next;
    }

    pub fn between(range: &Range<NodeId>) -> impl Iterator<Item = NodeId> + use<> {
        (range.start.0..range.end.0).map(NodeId)
    }

    /// For each node, whether it has an effect, or leads to one that has or to one of `roots`.
    pub fn live(&self, roots: impl Iterator<Item = NodeId>) -> Vec<bool> {
        let has_effect = |&id: &NodeId| {
            matches!(
                self[id].operation,
                Operation::Access(..) | Operation::Task(..) | Operation::Effect | Operation::Unknown
            )
        };
        let mut pending: Vec<_> =
            Self::between(&(NodeId(0)..self.next())).filter(has_effect).chain(roots).collect();
        let mut is_live = vec![false; self.len()];
        while let Some(node) = pending.pop() {
            if node.position().is_some_and(|position| !std::mem::replace(&mut is_live[position], true)) {
                pending.extend(self.inputs(node));
            }
        }
        is_live
    }
}

impl Index<NodeId> for Nodes {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node.0 as usize]
    }
}
