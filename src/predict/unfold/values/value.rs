//! What is known of a value.

use crate::predict::graph::node::NodeId;
use crate::predict::unfold::symbols::{Int, Name};
use crate::translate::words::Id;
use smallvec::SmallVec;

/// Something that a pointer can point into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Object {
    /// A local of a running function, by its position on the stack.
    Local(u32),
    /// A global variable, or the parameter of a local accessor.
    Global(Id),
    /// A buffer off the chip, by its position in the graph.
    Buffer(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Hash)]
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reach {
    /// Off the chip.
    Outside,
    /// At whatever has escaped, as a pointer that was read from unknown bytes may.
    Escaped,
    /// The same, for a pointer whose origin was lost, which is always worth reporting.
    Untraced,
}

/// All the places that a pointer may point to.
#[derive(Debug, Clone, Default)]
pub struct PointsTo {
    pub targets: SmallVec<[Pointer; 2]>,
    pub reach: Option<Reach>,
    pub may_be_null: bool,
}

/// Bytes that are read only when an integer or a pointer is wanted from them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    /// Nothing is known of them, not even that two reads agree.
    Anonymous,
    /// Unknown, but the same at each read.
    Named(Name),
    /// The result of a computation that is not worked out, as that of floats is not. Equal
    /// computations have equal digests, so `int(x * 8)` is one index however often it is written.
    Digest(u64),
    Constant(Id),
    /// What a stage is given for this parameter. Any pointer in it leads off the chip.
    Argument(Id),
    /// A built-in variable, such as the work-item's id.
    BuiltIn(Id),
}

#[derive(Debug, Clone, Copy, PartialEq, Hash)]
pub enum Value {
    Undefined,
    Int(Int),
    /// A constant of more than 64 bits, as its low and its high half.
    Wide(u64, i64),
    /// A pointer stays one whatever type it is cast to.
    Pointer(Pointer),
    Foreign(Reach),
    /// A pointer with several targets, by the position of its [`PointsTo`].
    Either(u32),
    Bytes {
        source: Source,
        offset: u64,
    },
    /// A struct, array or vector, by the position of its cells.
    Aggregate(u32),
}

impl Value {
    pub const UNKNOWN: Self = Self::bytes(Source::Anonymous);

    pub const fn bytes(source: Source) -> Self {
        Self::Bytes { source, offset: 0 }
    }

    /// The constant that `value` is in an integer of `width` bits, which it must fit.
    pub fn integer(value: i128, width: u32) -> Self {
        if width <= 64 {
            Self::Int(Int::constant(value as i64))
        } else {
            Self::Wide(value as u64, (value >> 64) as i64)
        }
    }

    /// The value of an integer constant of any width.
    pub fn constant(self) -> Option<i128> {
        match self {
            Self::Int(int) => int.value().map(i128::from),
            Self::Wide(low, high) => Some(i128::from(high) << 64 | i128::from(low)),
            _ => None,
        }
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer(_) | Self::Foreign(_) | Self::Either(_))
    }

    /// With the node that computes it. One that turns out to be a constant needs none.
    pub fn from(self, node: NodeId) -> Datum {
        let is_constant = self.constant().is_some();
        Datum { value: self, node: if is_constant { NodeId::CONSTANT } else { node } }
    }
}

/// A value, and the node that computes it. The cells of an aggregate may have nodes of their own.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Datum {
    pub value: Value,
    pub node: NodeId,
}

impl Datum {
    pub const UNDEFINED: Self = Self::constant(Value::Undefined);

    pub const fn constant(value: Value) -> Self {
        Self { value, node: NodeId::CONSTANT }
    }
}

/// What an instruction takes its result for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Of this many bits, at most 64. A boolean has one.
    Int(u32),
    /// An integer of more bits.
    Wide(u32),
    Pointer,
    /// A float, an aggregate, or nothing.
    Bytes,
}
