//! What the analysis knows of a value.

use super::symbols::Int;
use crate::translate::words::Id;
use smallvec::SmallVec;

/// Something that a pointer can point into.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Object {
    /// A local of a running function, by its position on the stack.
    Local(u32),
    /// A global variable, or the parameter of a local accessor.
    Global(Id),
    /// All that the host's pointers point into. An offset in it is an address.
    OffChip,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pointer {
    pub object: Object,
    /// In bytes, of 64 bits.
    pub offset: Int,
    /// A constant offset inside the member or array that the pointer has entered. Whatever index is
    /// added, the pointer stays in there.
    pub anchor: Option<u32>,
}

impl Pointer {
    pub fn start_of(object: Object) -> Self {
        Self { object, offset: Int::ZERO, anchor: None }
    }
}

/// Where a pointer that is not followed may point. Each includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Off the chip.
    Outside,
    /// At whatever has escaped, as a pointer that was read from unknown bytes may.
    Escaped,
    /// The same, for a pointer whose origin was lost, which is always worth reporting.
    Untraced,
}

/// All the places that a pointer may aim at.
#[derive(Debug, Clone, Default)]
pub struct Targets {
    pub aims: SmallVec<[Pointer; 2]>,
    pub reach: Option<Reach>,
}

/// Bytes that are read only when an integer or a pointer is wanted from them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// Nothing is known of them, not even that two reads agree.
    Anonymous,
    /// Unknown, but the same at each read, and in each SIMD lane unless it `varies`.
    Named {
        name: u32,
        varies: bool,
    },
    Constant(Id),
    /// A built-in variable, such as the work-item's id.
    BuiltIn(Id),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value {
    Undefined,
    Int(Int),
    /// A pointer stays one whatever type it is cast to.
    Pointer(Pointer),
    Foreign(Reach),
    /// A pointer with several [`Targets`], by their position in the machine's list.
    Either(u32),
    Bytes {
        source: Source,
        offset: u64,
    },
    /// A struct, array or vector, by the position of its cells in the machine's list.
    Aggregate(u32),
}

impl Value {
    /// A float, or anything else that no address depends on.
    pub const DATA: Self = Self::Bytes { source: Source::Anonymous, offset: 0 };

    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer(_) | Self::Foreign(_) | Self::Either(_))
    }
}

/// What an instruction takes its result for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Of this many bits, at most 64. A boolean has one.
    Int(u32),
    Pointer,
    Aggregate,
    Data,
}
