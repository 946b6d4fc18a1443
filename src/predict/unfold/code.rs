//! A function, boiled down to what addresses depend on. It is decoded once, however often it runs.
//!
//! Casts, debug information and arithmetic on floats are gone. Phis, and values that leave a loop,
//! go through locals of their own, so that only locals carry anything from one iteration to the next.

use super::value::{Kind, Value};
use crate::predict::graph::trace::Direction;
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
    /// The first constant of every function, [`Value::DATA`].
    pub const DATA: Self = Self::Constant(0);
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

#[derive(Debug, Clone, Copy)]
pub struct Part {
    pub value: Operand,
    pub offset: u64,
    pub size: u64,
}

#[derive(Debug)]
pub enum Action {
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
        condition: Operand,
        a: Operand,
        b: Operand,
    },
    Chain {
        base: Operand,
        moves: SmallVec<[Move; 1]>,
    },
    Load {
        kind: Kind,
        from: Operand,
        size: Option<u64>,
    },
    /// A volatile or atomic load.
    OrderedLoad {
        kind: Kind,
        from: Operand,
        size: Option<u64>,
    },
    /// A load whose value is known without it.
    Forward {
        kind: Kind,
        value: Operand,
    },
    Store {
        to: Operand,
        value: Operand,
        size: Option<u64>,
    },
    Copy {
        to: Operand,
        from: Operand,
        size: Operand,
    },
    /// An access whose data comes from, or goes to, somewhere that is not followed.
    Transfer {
        pointer: Operand,
        direction: Direction,
        size: Operand,
    },
    /// An instruction that is not followed. Any address among its operands escapes.
    Opaque {
        kind: Kind,
        operands: Box<[Operand]>,
    },
    Extract {
        kind: Kind,
        from: Part,
    },
    /// Later parts lie over earlier ones.
    Compose(Box<[Part]>),
    Call {
        kind: Kind,
        function: usize,
        arguments: Box<[Operand]>,
    },
    LifetimeStart(u32),
    LifetimeStop(u32),
    /// The variable that the parameter points at is the one that the source declares here.
    Adopt {
        parameter: Operand,
        variable: Id,
    },
    Barrier,
    /// Memory off the chip may change here.
    Fence,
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
    pub fn targets(&self) -> impl Iterator<Item = usize> {
        let edges = if let Exit::Branch { edges, .. } = &self.exit { &edges[..] } else { &[] };
        edges.iter().map(|edge| edge.target)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unroll {
    Full,
    By(u32),
}

#[derive(Debug)]
pub struct Loop {
    pub header: usize,
    /// The branch that closes it, which has its line.
    pub at: Offset,
    pub unroll: Unroll,
    /// The initiation interval that it asks for, or 1.
    pub interval: u32,
    /// Whether an iteration may start before the last has ended.
    pub is_pipelined: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Local {
    /// `None` for one that stands for a phi or a value.
    pub variable: Option<Id>,
    pub type_id: Option<Id>,
    pub size: u64,
    pub may_be_memory: bool,
    /// Whether it can hold an integer or a pointer.
    pub is_tracked: bool,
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
}

#[derive(Debug)]
pub struct Code {
    pub role: Role,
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
    pub fn empty(role: Role) -> Self {
        Self {
            role,
            blocks: Vec::new(),
            loops: Vec::new(),
            locals: Vec::new(),
            constants: vec![Value::DATA],
            parameters: 0,
            registers: 1,
            globals: Vec::new(),
            stored_globals: Vec::new(),
            address_taken: Vec::new(),
        }
    }
}
