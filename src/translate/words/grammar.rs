//! What the SPIR-V grammar says about each opcode.

use super::{Id, Instruction};
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind, OperandQuantifier};
use spirv::Op;
use std::sync::LazyLock;

/// Each known opcode with the word that holds its result id, or 0 if it defines none.
pub fn result_words() -> impl Iterator<Item = (Op, u8)> {
    INSTRUCTION_TABLE.iter().map(|instruction| {
        let result = match instruction.opcode {
            // The grammar gives these a result; the compiler and the extension do not.
            Op::ReadPipeBlockingALTERA | Op::WritePipeBlockingALTERA => None,
            _ => instruction.operands.iter().position(|o| o.kind == OperandKind::IdResult),
        };
        (instruction.opcode, result.map_or(0, |operand| operand as u8 + 1))
    })
}

/// What an instruction computes, and where the operands start: a constant expression wraps another opcode.
#[inline]
pub fn operation(instruction: Instruction) -> Option<(Op, usize)> {
    match instruction.op()? {
        Op::SpecConstantOp => Some((Op::from_u32(instruction.operand(2)?)?, 3)),
        op => Some((op, 2)),
    }
}

/// Whether the instruction yields its operand 2 unchanged but for its type.
pub fn is_cast(op: Op) -> bool {
    matches!(
        op,
        Op::Bitcast
            | Op::CopyObject
            | Op::PtrCastToGeneric
            | Op::GenericCastToPtr
            | Op::GenericCastToPtrExplicit
            | Op::PtrCastToCrossWorkgroupALTERA
            | Op::CrossWorkgroupCastToPtrALTERA
    )
}

/// For an access chain, whether its first index steps over whole pointees rather than into one.
pub fn chain_has_element(op: Op) -> Option<bool> {
    match op {
        Op::AccessChain | Op::InBoundsAccessChain => Some(false),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => Some(true),
        _ => None,
    }
}

/// The same for a chain through an untyped pointer, which names the type to walk before its base.
pub fn untyped_chain_has_element(op: Op) -> Option<bool> {
    match op {
        Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => Some(false),
        Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => Some(true),
        _ => None,
    }
}

pub fn is_chain(op: Op) -> bool {
    chain_has_element(op).or(untyped_chain_has_element(op)).is_some()
}

pub fn is_variable(op: Op) -> bool {
    matches!(op, Op::Variable | Op::UntypedVariableKHR)
}

/// The operands of an instruction that are ids of values, with their positions. It stops at the
/// first operand of varying length; none is a pointer or a function. An unknown opcode has none.
pub fn value_operands(instruction: Instruction<'_>) -> impl Iterator<Item = (usize, Id)> {
    /// By opcode: a bit for each fixed operand that is an id, and where a trailing list of ids starts.
    static SHAPES: LazyLock<Vec<(u32, u8)>> = LazyLock::new(|| {
        let mut shapes = Vec::new();
        for instruction in INSTRUCTION_TABLE.iter() {
            let (mut fixed, mut list) = (0, u8::MAX);
            for (position, operand) in instruction.operands.iter().enumerate() {
                match (operand.kind, operand.quantifier) {
                    (OperandKind::IdRef | OperandKind::PairIdRefIdRef, OperandQuantifier::ZeroOrMore) => {
                        list = position as u8
                    }
                    (OperandKind::IdRef, _) => fixed |= 1 << position,
                    (
                        OperandKind::LiteralString | OperandKind::MemoryAccess | OperandKind::ImageOperands,
                        _,
                    ) => break,
                    _ => {}
                }
            }
            let opcode = instruction.opcode as usize;
            shapes.resize(shapes.len().max(opcode + 1), (0, u8::MAX));
            shapes[opcode] = (fixed, list);
        }
        shapes
    });
    let (fixed, list) = *SHAPES.get(instruction.opcode() as usize).unwrap_or(&(0, u8::MAX));
    let is_id = move |position: usize| {
        (list != u8::MAX && position >= list.into()) || (position < 32 && fixed >> position & 1 == 1)
    };
    instruction.ids(0).enumerate().filter(move |&(position, _)| is_id(position))
}

/// Whether it both loads and stores through its pointer.
pub fn is_atomic_update(op: Op) -> bool {
    (Op::AtomicExchange as u32..=Op::AtomicXor as u32).contains(&(op as u32))
        || matches!(op, Op::AtomicFlagTestAndSet | Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT)
}
