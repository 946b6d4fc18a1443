//! What a kernel takes of the chip: RAM blocks, DSP blocks and registers. `docs/cost.md` has the rules.
//!
//! The back end builds only what leads to an effect. So a `survey` follows values through the `cells` of arrays in
//! registers, and finds their `liveness`. Each of `arrays`, `arithmetic`, `units`, `buffers` and `barriers` then adds
//! its pieces.

mod arithmetic;
mod arrays;
mod barriers;
mod buffers;
pub mod calls;
mod causes;
mod cells;
mod factoring;
pub mod fifo;
mod liveness;
mod survey;
mod units;
mod widths;

pub use units::UnitControl;

use super::banking::built::BuiltKernel;
use super::device::arithmetic::Circuit;
use super::device::resources::Resources;
use super::device::units::{Language, Unit};
use super::graph::Graph;
use super::graph::access::{Cause, Doubt};
use super::graph::node::{Nodes, Opcode, Operation, Position};
use crate::translate::words::{Id, Offset};
use survey::Survey;

/// What the module says that the graph does not.
pub trait Source {
    fn language(&self) -> Language;

    /// Whether a pointer says which of the board's memories it points into.
    fn has_buffer_location(&self, parameter: Id) -> bool;

    /// That on the load or store at `at`.
    fn unit_control(&self, at: Offset) -> Option<UnitControl>;

    /// Those of the integer that the instruction at `at` gives, or of each of its components.
    fn result_bits(&self, at: Offset) -> Option<u32>;

    /// For each operand of the product at `at`: the member or the variable that it is loaded from, or else itself.
    fn factor_names(&self, at: Offset) -> [Option<Id>; 2];

    fn is_barrier(&self, at: Offset) -> bool;

    /// Whether a variable outlives a launch, so that the host or another kernel may read it.
    fn is_global(&self, variable: Id) -> bool;
}

#[derive(Default)]
pub struct Area {
    pub pieces: Vec<Piece>,
    /// If there are any, each total is a lower bound.
    pub gaps: Vec<Gap>,
    stages: usize,
}

/// Some hardware, and where in the code it comes from.
#[derive(Clone, Copy)]
pub struct Piece {
    pub hardware: Hardware,
    pub stage: u32,
    pub position: Position,
    pub count: u64,
    /// Those of all `count`.
    pub resources: Resources,
}

/// A `usize` is a position in [`BuiltKernel::memories`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Hardware {
    Memory(usize),
    /// A run of a shift register that is long enough for RAM.
    Run(usize),
    /// The rest of an array that is no memory.
    Registers(usize),
    /// What picks one of this many elements in registers.
    Selector {
        inputs: u64,
        bits: u64,
    },
    Unit(Unit),
    Circuit(Circuit),
    Buffers,
}

/// Something whose cost cannot be worked out.
#[derive(Debug, Clone, Copy)]
pub struct Gap {
    pub stage: u32,
    pub missing: Missing,
}

#[derive(Debug, Clone, Copy)]
pub enum Missing {
    /// A memory whose size or whose accesses are not known.
    Memory(usize),
    /// An operation for which there is no figure.
    Operation(Opcode, Position),
    Code(Doubt),
}

impl Hardware {
    /// The array that it holds, or holds part of.
    pub fn memory(self) -> Option<usize> {
        match self {
            Self::Memory(memory) | Self::Run(memory) | Self::Registers(memory) => Some(memory),
            _ => None,
        }
    }
}

impl Gap {
    pub fn hides_dsps(&self) -> bool {
        !matches!(self.missing, Missing::Memory(_))
    }
}

impl Area {
    pub fn of(kernel: &BuiltKernel, source: &impl Source) -> Self {
        let (graph, survey) = (kernel.graph, Survey::of(kernel, source));
        let mut area = Self { stages: graph.stages.len(), ..Self::default() };
        arrays::add(&survey, &mut area);
        arithmetic::add(&survey, source, &mut area);
        let roles = units::add(&survey, source, &mut area);
        buffers::add(&survey, &roles, &mut area);
        barriers::add(&survey, source, &mut area);
        area.add_unknown_code(graph);
        area
    }

    /// The first in each stage stands for the rest.
    fn add_unknown_code(&mut self, graph: &Graph) {
        for (stage, it) in (0..).zip(&graph.stages) {
            // An instruction that has made an access, as `vload` has, is counted by that.
            let mut previous = None;
            let unknown = Nodes::between(&it.nodes).map(|node| &graph.nodes[node]).find(|node| {
                previous.replace(node.position.at) != Some(node.position.at)
                    && node.operation == Operation::Unknown
            });
            let doubt =
                it.doubt.or(unknown.map(|node| Doubt { cause: Cause::Unmodelled, at: node.position.at }));
            self.gaps.extend(doubt.map(|doubt| Gap { stage, missing: Missing::Code(doubt) }));
        }
    }

    /// For each stage, what the pieces that are `wanted` take. No two stages share a DSP block.
    pub fn by_stage(&self, wanted: impl Fn(&Piece) -> bool) -> Vec<Resources> {
        let mut totals = vec![Resources::NONE; self.stages.max(1)];
        for piece in self.pieces.iter().filter(|piece| wanted(piece)) {
            let total = &mut totals[piece.stage as usize];
            *total = total.plus(piece.resources);
        }
        totals.into_iter().map(Resources::rounded).collect()
    }

    pub fn total(&self) -> Resources {
        self.by_stage(|_| true).into_iter().sum()
    }
}
