//! The values of one run: what is known of each, and the nodes that compute them.

mod cells;
mod join;
mod operations;
mod reading;
mod value;

pub use join::{Junction, Segment};
pub use value::{Datum, Kind, Object, Pointer, PointsTo, Reach, Source, Value};

use super::program::Program;
use super::state::Cells;
use super::symbols::sums::Sums;
use super::symbols::{Int, Symbols};
use crate::limits::report as limits;
use crate::predict::graph::access::Cause;
use crate::predict::graph::node::{NodeId, Nodes, Operation, Position};
use crate::predict::graph::number::Number;
use crate::predict::graph::{Attributes, Buffer};
use crate::translate::words::Id;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::hash::{DefaultHasher, Hash, Hasher};

pub type Inputs = SmallVec<[NodeId; 4]>;

pub struct Values<'a> {
    program: &'a Program<'a>,
    pub attributes: Attributes,
    /// Which SIMD lane a work-item is in.
    pub lane: Int,
    pub symbols: Symbols,
    pub sums: Sums,
    pub nodes: Nodes,
    pub buffers: Vec<Buffer>,
    buffer_positions: FxHashMap<(Id, u64), u32>,
    points_to: Vec<PointsTo>,
    aggregates: Vec<Cells>,
    /// Pointers that have gone where they are not followed, and whose targets have yet to be marked.
    escaping: Vec<(Value, Cause)>,
    /// The work done so far, which limits bound.
    pub steps: u64,
}

impl<'a> Values<'a> {
    /// `words` are those of the code that is to be run, of which about five make one symbol.
    pub fn new(program: &'a Program<'a>, attributes: Attributes, words: usize) -> Self {
        let mut symbols = Symbols::with_capacity(words / 5);
        let last_lane = i64::from(attributes.simd_lanes.unwrap_or(1)) - 1;
        Self {
            program,
            attributes,
            lane: symbols.fresh(Number::between(0, last_lane), 64, true),
            symbols,
            sums: Sums::default(),
            nodes: Nodes::default(),
            buffers: Vec::new(),
            buffer_positions: FxHashMap::default(),
            points_to: Vec::new(),
            aggregates: Vec::new(),
            escaping: Vec::new(),
            steps: 0,
        }
    }

    /// The length of its longest table.
    pub fn count(&self) -> usize {
        self.symbols.count().max(self.points_to.len()).max(self.aggregates.len()).max(self.nodes.len() / 4)
    }

    pub fn unknown_bytes(&mut self) -> Value {
        Value::bytes(Source::Named(self.symbols.new_name()))
    }

    pub fn unknown_int(&mut self, width: u32) -> Int {
        self.symbols.fresh(Number::ANY, width, true)
    }

    pub fn unknown(&mut self, kind: Kind) -> Value {
        match kind {
            Kind::Int(width) => Value::Int(self.unknown_int(width)),
            Kind::Pointer => Value::Foreign(Reach::Escaped),
            Kind::Wide(_) | Kind::Bytes => self.unknown_bytes(),
        }
    }

    /// Unknown bytes that are the same whenever `computation` and its operands are.
    pub fn digest(&mut self, computation: impl Hash, operands: impl IntoIterator<Item = Value>) -> Value {
        let mut hasher = DefaultHasher::new();
        computation.hash(&mut hasher);
        for operand in operands {
            if operand == Value::UNKNOWN || operand == Value::Undefined {
                return self.unknown_bytes();
            }
            operand.hash(&mut hasher);
        }
        Value::bytes(Source::Digest(hasher.finish()))
    }

    /// The buffer behind the pointer at `offset` in what a stage is given for `parameter`.
    pub fn buffer(&mut self, parameter: Id, offset: u64) -> Value {
        let position = *self.buffer_positions.entry((parameter, offset)).or_insert_with(|| {
            let is_restrict = self.program.decorations.is_restrict(parameter);
            self.buffers.push(Buffer { parameter, offset, is_restrict, accesses: Vec::new() });
            self.buffers.len() as u32 - 1
        });
        Value::Pointer(Pointer::start_of(Object::Buffer(position)))
    }

    /// Where a value may point, if it is taken for a pointer.
    pub fn points_to(&self, value: Value) -> PointsTo {
        let foreign = |reach| PointsTo { reach: Some(reach), ..PointsTo::default() };
        match value {
            Value::Pointer(pointer) => {
                PointsTo { targets: smallvec::smallvec![pointer], ..PointsTo::default() }
            }
            Value::Either(index) => self.points_to[index as usize].clone(),
            Value::Undefined => PointsTo::default(),
            Value::Int(Int::ZERO) => PointsTo { may_be_null: true, ..PointsTo::default() },
            Value::Foreign(reach) => foreign(reach),
            Value::Bytes { .. } => foreign(Reach::Escaped),
            Value::Int(_) | Value::Wide(..) | Value::Aggregate(_) => foreign(Reach::Untraced),
        }
    }

    pub fn pointer_to(&mut self, mut places: PointsTo) -> Value {
        if places.targets.len() > limits::TARGETS {
            self.escaping
                .extend(places.targets.drain(..).map(|it| (Value::Pointer(it), Cause::TooManyTargets)));
            places.reach = Some(Reach::Untraced);
        }
        match (&places.targets[..], places.reach, places.may_be_null) {
            (&[only], None, false) => Value::Pointer(only),
            ([], Some(reach), _) => Value::Foreign(reach),
            ([], None, true) => Value::Int(Int::ZERO),
            ([], None, false) => Value::Undefined,
            _ => {
                self.points_to.push(places);
                Value::Either(self.points_to.len() as u32 - 1)
            }
        }
    }

    /// Notes that a value has gone where it is not followed, so that any address in it escapes.
    #[inline]
    pub fn escape(&mut self, value: Value, cause: Cause) {
        if matches!(value, Value::Pointer(_) | Value::Either(_) | Value::Aggregate(_)) {
            self.escaping.push((value, cause));
        }
    }

    /// An object whose address has escaped since the last call.
    #[inline]
    pub fn next_escape(&mut self) -> Option<(Object, Cause)> {
        loop {
            match self.escaping.pop()? {
                (Value::Pointer(pointer), cause) => return Some((pointer.object, cause)),
                (Value::Either(index), cause) => {
                    let targets = self.points_to[index as usize].targets.iter();
                    self.escaping.extend(targets.map(|&target| (Value::Pointer(target), cause)));
                }
                (Value::Aggregate(index), cause) => {
                    let cells = self.aggregates[index as usize].iter();
                    self.escaping.extend(cells.map(|cell| (cell.datum.value, cause)));
                }
                _ => {}
            }
        }
    }

    /// Adds the nodes that compute `datum`: one, or those of an aggregate's parts.
    pub fn add_inputs(&self, inputs: &mut Inputs, datum: Datum) {
        let before = inputs.len();
        if let Value::Aggregate(index) = datum.value {
            let parts = self.aggregates[index as usize].iter().map(|cell| cell.datum.node);
            inputs.extend(parts.filter(|&node| node != NodeId::CONSTANT));
        }
        if datum.node != NodeId::CONSTANT || inputs.len() == before {
            inputs.push(datum.node);
        }
    }

    /// A node for an operation without effects. One on constants needs none.
    pub fn node(&mut self, position: Position, operation: Operation, inputs: &[NodeId]) -> NodeId {
        if inputs.iter().all(|&input| input == NodeId::CONSTANT) {
            return NodeId::CONSTANT;
        }
        self.nodes.add(position, operation, inputs)
    }

    /// One node that depends on all of `parts`.
    pub fn merge(&mut self, position: Position, parts: impl IntoIterator<Item = Datum>) -> NodeId {
        let mut inputs = Inputs::new();
        parts.into_iter().for_each(|part| self.add_inputs(&mut inputs, part));
        inputs.retain(|input| *input != NodeId::CONSTANT);
        inputs.dedup();
        match inputs[..] {
            [only] => only,
            _ => self.node(position, Operation::Merge, &inputs),
        }
    }
}
