//! A function in the form in which it is run. It is decoded once, however often it runs.
//!
//! Casts and debug information are gone, and vectors of integers are taken apart. Phis, and values that leave a loop,
//! go through locals of their own, so that only locals carry anything from one iteration to the next.

use super::builder::Manner;
use super::values::{Kind, Value};
use crate::predict::graph::access::Direction;
use crate::predict::graph::loops::{Controls, SafeLength};
use crate::predict::graph::node::{Numeric, Opcode};
use crate::translate::words::{Id, Offset};
use smallvec::SmallVec;
use spirv::Op;

pub type Register = u32;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operand {
    Register(Register),
    /// The address of a local.
    Local(u32),
    /// A position in [`Code::constants`].
    Constant(u32),
}

impl Operand {
    /// The first constant of every function, [`Value::UNKNOWN`].
    pub const UNKNOWN: Self = Self::Constant(0);
}

/// One step of an access chain.
#[derive(Debug, Clone, Copy)]
pub enum Move {
    /// Into the member at this offset.
    Member(u64),
    /// Into an array, by elements of `stride` bytes.
    Element {
        index: Operand,
        width: u32,
        stride: u64,
    },
    /// Over whole pointees.
    Step {
        index: Operand,
        width: u32,
        stride: u64,
    },
    Unknown,
}

impl Move {
    pub fn index(self) -> Option<Operand> {
        match self {
            Self::Element { index, .. } | Self::Step { index, .. } => Some(index),
            Self::Member(_) | Self::Unknown => None,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Part {
    pub value: Operand,
    pub offset: u64,
    pub size: u64,
}

/// What a load or store moves, and how.
#[derive(Debug, Clone, Copy)]
pub struct Transfer {
    /// `None` if it may touch any byte.
    pub size: Option<u64>,
    pub manner: Manner,
}

impl Transfer {
    pub fn plain(size: u64) -> Self {
        Self { size: Some(size), manner: Manner::Plain }
    }
}

#[derive(Debug)]
pub enum Action {
    /// Arithmetic or a comparison, on integers.
    Compute {
        op: Op,
        width: u32,
        a: Operand,
        b: Operand,
    },
    Convert {
        is_signed: bool,
        from: u32,
        to: u32,
        a: Operand,
    },
    Select {
        kind: Kind,
        size: u64,
        condition: Operand,
        a: Operand,
        b: Operand,
    },
    /// An operation without effects whose result is not worked out, such as one on floats.
    /// Those with one `signature` do the same.
    Pure {
        kind: Kind,
        opcode: Opcode,
        numeric: Numeric,
        signature: u64,
        operands: SmallVec<[Operand; 2]>,
    },
    /// The same bytes as another type.
    Cast {
        kind: Kind,
        value: Operand,
    },
    /// A part of a value of `whole` bytes.
    Extract {
        kind: Kind,
        whole: u64,
        part: Part,
    },
    /// Later parts lie over earlier ones.
    Compose(Box<[Part]>),
    Chain {
        base: Operand,
        moves: SmallVec<[Move; 1]>,
    },

    Load {
        kind: Kind,
        from: Operand,
        transfer: Transfer,
    },
    Store {
        to: Operand,
        value: Operand,
        transfer: Transfer,
    },
    Copy {
        to: Operand,
        from: Operand,
        size: Operand,
        manner: Manner,
    },
    /// An access whose data comes from, or goes to, somewhere that is not followed.
    Touch {
        pointer: Operand,
        direction: Direction,
        size: Operand,
    },
    /// Moves a packet between a pipe and memory. `direction` is the pipe's.
    Pipe {
        kind: Kind,
        pipe: Operand,
        direction: Direction,
        packet: Operand,
        size: Operand,
    },

    Call {
        kind: Kind,
        function: usize,
        arguments: Box<[Operand]>,
    },
    /// Gives the address of the function's own copy of an argument that is passed by value.
    CopyArgument {
        pointer: Operand,
        copy: Local,
    },
    /// The variable that the parameter points at is the one that the source declares here.
    Adopt {
        parameter: Operand,
        variable: Id,
    },
    /// Makes a `task_sequence` object.
    StartTask {
        function: usize,
    },
    /// Starts the task of this function's `this`, or waits for it.
    UseTask {
        kind: Kind,
        direction: Direction,
        function: Option<usize>,
        operands: Box<[Operand]>,
    },
    LifetimeStart(u32),
    LifetimeStop(u32),
    Barrier,
    /// The same as `Opaque`, for an instruction that takes a bounded time.
    Effect {
        kind: Kind,
        operands: Box<[Operand]>,
    },

    /// An instruction that may change what is off the chip, and whose result may be anything. It
    /// goes through no address among its operands, but those escape.
    Opaque {
        kind: Kind,
        operands: Box<[Operand]>,
    },
    /// The same for one that may also do anything to what they point at.
    Unmodelled {
        kind: Kind,
        operands: Box<[Operand]>,
    },
}

impl Action {
    pub fn for_each_operand(&mut self, mut visit: impl FnMut(&mut Operand)) {
        match self {
            Self::Convert { a, .. }
            | Self::Cast { value: a, .. }
            | Self::Extract { part: Part { value: a, .. }, .. }
            | Self::Load { from: a, .. }
            | Self::CopyArgument { pointer: a, .. }
            | Self::Adopt { parameter: a, .. } => visit(a),
            Self::Compute { a, b, .. }
            | Self::Store { to: a, value: b, .. }
            | Self::Touch { pointer: a, size: b, .. } => [a, b].into_iter().for_each(visit),
            Self::Select { condition: a, a: b, b: c, .. }
            | Self::Copy { to: a, from: b, size: c, .. }
            | Self::Pipe { pipe: a, packet: b, size: c, .. } => [a, b, c].into_iter().for_each(visit),
            Self::Pure { operands, .. } => operands.iter_mut().for_each(visit),
            Self::Call { arguments: operands, .. }
            | Self::UseTask { operands, .. }
            | Self::Effect { operands, .. }
            | Self::Opaque { operands, .. }
            | Self::Unmodelled { operands, .. } => operands.iter_mut().for_each(visit),
            Self::Compose(parts) => parts.iter_mut().for_each(|part| visit(&mut part.value)),
            Self::Chain { base, moves } => {
                visit(base);
                for step in moves {
                    if let Move::Element { index, .. } | Move::Step { index, .. } = step {
                        visit(index);
                    }
                }
            }
            Self::StartTask { .. } | Self::LifetimeStart(_) | Self::LifetimeStop(_) | Self::Barrier => {}
        }
    }
}

#[derive(Debug)]
pub struct Step {
    pub at: Offset,
    /// Register 0 takes the results that nothing reads.
    pub result: Register,
    pub action: Action,
}

#[derive(Debug)]
pub struct Edge {
    pub target: usize,
    /// The values of the target's phis, for their locals.
    pub phis: Vec<(u32, Operand)>,
}

#[derive(Debug)]
pub enum Exit {
    /// The first edge is the default; each other is taken for its case.
    Branch {
        selector: Operand,
        width: u32,
        cases: SmallVec<[i64; 1]>,
        edges: SmallVec<[Edge; 2]>,
    },
    Return(Operand),
    Unreachable,
}

#[derive(Debug)]
pub struct Block {
    pub label: Offset,
    pub steps: Vec<Step>,
    pub exit: Exit,
    /// The loop that it is the header of.
    pub heads: Option<usize>,
    /// The innermost loop around it, other than the one that it heads.
    pub within: Option<usize>,
}

impl Block {
    /// Whether it does nothing but end lifetimes.
    pub fn is_bare(&self) -> bool {
        self.steps.iter().all(|step| matches!(step.action, Action::LifetimeStop(_)))
    }

    /// Whether no run gets here, as none does to the default of the compiler's own switches.
    pub fn is_dead_end(&self) -> bool {
        self.steps.is_empty() && matches!(self.exit, Exit::Unreachable)
    }

    pub fn targets(&self) -> impl Iterator<Item = usize> {
        let edges = if let Exit::Branch { edges, .. } = &self.exit { &edges[..] } else { &[] };
        edges.iter().map(|edge| edge.target)
    }
}

#[derive(Debug)]
pub struct Loop {
    pub header: usize,
    /// The branch that closes it, which has its line.
    pub at: Offset,
    pub controls: Controls,
    /// The arrays that have an `ivdep` of their own.
    pub promises: Vec<Promised>,
    /// Whether it has a control whose meaning is not known.
    pub is_unmodelled: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Promised {
    /// The address of the array, or of the pointer to it.
    pub address: Operand,
    /// `None` for a pointer.
    pub size: Option<u64>,
    pub length: SafeLength,
}

#[derive(Debug, Clone, Copy)]
pub struct Local {
    /// `None` for one that stands for a phi or a value.
    pub variable: Option<Id>,
    /// The phi that it stands for.
    pub phi: Option<Id>,
    pub type_id: Option<Id>,
    pub size: u64,
    pub may_be_memory: bool,
    /// Whether it is so small, and so free of attributes, that it becomes registers.
    pub is_small: bool,
    /// Whether its elements are told apart. No address depends on those of a large array of floats.
    pub is_itemised: bool,
}

impl Local {
    /// One that no variable of the module stands for.
    pub fn unnamed(type_id: Option<Id>, size: u64) -> Self {
        Self {
            variable: None,
            phi: None,
            type_id,
            size,
            may_be_memory: false,
            is_small: true,
            is_itemised: true,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    Ordinary,
    /// It has no body.
    External,
    /// The function that the translator writes for a `memset` that it cannot turn into a copy.
    Fill,
    /// The compiler added it for a profiler.
    Instrumentation,
    /// One of its loops has two entries.
    Irreducible,
    /// It has a decoration whose meaning is not known.
    Unmodelled,
}

#[derive(Debug)]
pub struct Code {
    pub role: Role,
    /// Whether it asks for its loops to be fused.
    pub fuses_loops: bool,
    /// Each after all that branch forward to it.
    pub blocks: Vec<Block>,
    pub loops: Vec<Loop>,
    pub locals: Vec<Local>,
    pub constants: Vec<Value>,
    /// They are in the registers from 1 on.
    pub parameters: u32,
    pub registers: u32,
    /// The global variables that it names.
    pub globals: Vec<Id>,
    /// Those whose address is in a constant that it uses.
    pub stored_globals: Vec<Id>,
    /// The functions whose address it takes.
    pub address_taken: Vec<usize>,
}

impl Code {
    /// The variables that it declares and that may be memories.
    pub fn memories(&self) -> impl Iterator<Item = Id> {
        self.locals.iter().filter(|local| local.may_be_memory).filter_map(|local| local.variable)
    }

    /// The functions that it calls, or takes the address of.
    pub fn callees(&self) -> impl Iterator<Item = usize> {
        let called = self.blocks.iter().flat_map(|block| &block.steps).filter_map(|step| match step.action {
            Action::Call { function, .. } => Some(function),
            _ => None,
        });
        called.chain(self.address_taken.iter().copied())
    }

    pub fn empty(role: Role) -> Self {
        Self {
            role,
            fuses_loops: false,
            blocks: Vec::new(),
            loops: Vec::new(),
            locals: Vec::new(),
            constants: vec![Value::UNKNOWN],
            parameters: 0,
            registers: 1,
            globals: Vec::new(),
            stored_globals: Vec::new(),
            address_taken: Vec::new(),
        }
    }
}
