//! What the SPIR-V grammar says about each opcode.

use super::{Id, Instruction};
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind, OperandQuantifier, reflect};
use spirv::Op;
use std::sync::LazyLock;

const ABORT: u32 = 5121;
const FREEZE: u32 = 5159;

/// The opcodes of SPIRV-Headers (August 2026) that the `spirv` crate lacks: each with whether it has a
/// type and a result, and how many ids follow those.
const NEWER: [(u32, bool, u8); 13] = [
    (4195, true, 2), // OpBitcastExtractEXT
    (4545, true, 4), // OpImageGatherQCOM
    (ABORT, false, 2),
    (5147, true, 0), // OpConstantDataKHR
    (5148, true, 0), // OpSpecConstantDataKHR
    (5158, true, 0), // OpPoisonKHR
    (FREEZE, true, 1),
    (5363, true, 2),  // OpCooperativeMatrixGetCoordinateEXT
    (6258, true, 3),  // OpPredicatedLoadINTEL
    (6259, false, 3), // OpPredicatedStoreINTEL
    (6916, true, 3),  // OpFDot2MixAcc32VALVE
    (6917, true, 3),  // OpFDot2MixAcc16VALVE
    (6918, true, 3),  // OpFDot4MixAcc32VALVE
];

/// Each known opcode with the word that holds its result id, or 0 if it defines none.
pub fn result_words() -> impl Iterator<Item = (u32, u8)> {
    let known = INSTRUCTION_TABLE.iter().map(|instruction| {
        let result = match instruction.opcode {
            // The grammar gives these a result; the compiler and the extension do not.
            Op::ReadPipeBlockingALTERA | Op::WritePipeBlockingALTERA => None,
            _ => instruction.operands.iter().position(|o| o.kind == OperandKind::IdResult),
        };
        (instruction.opcode as u32, result.map_or(0, |operand| operand as u8 + 1))
    });
    known.chain(NEWER.map(|(opcode, has_result, _)| (opcode, if has_result { 2 } else { 0 })))
}

/// Whether it is the last instruction of a block: a branch, a return, or one that never comes back.
#[inline]
pub fn ends_block(instruction: Instruction) -> bool {
    instruction.op().map_or(instruction.opcode() == ABORT, reflect::is_block_terminator)
}

/// The opcode that holds the operands for which an instruction of this one had no room.
pub fn continuation(op: Op) -> Option<Op> {
    match op {
        Op::TypeStruct => Some(Op::TypeStructContinuedINTEL),
        Op::ConstantComposite => Some(Op::ConstantCompositeContinuedINTEL),
        Op::SpecConstantComposite => Some(Op::SpecConstantCompositeContinuedINTEL),
        Op::CompositeConstruct => Some(Op::CompositeConstructContinuedINTEL),
        _ => None,
    }
}

/// What an instruction computes, and where the operands start: a constant expression wraps another opcode.
#[inline]
pub fn operation(instruction: Instruction) -> Option<(Op, usize)> {
    match instruction.op() {
        Some(Op::SpecConstantOp) => Some((Op::from_u32(instruction.operand(2)?)?, 3)),
        Some(op) => Some((op, 2)),
        // Freezing changes no value that is defined.
        None => (instruction.opcode() == FREEZE).then_some((Op::CopyObject, 2)),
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
        for (opcode, has_result, ids) in NEWER {
            shapes.resize(shapes.len().max(opcode as usize + 1), (0, u8::MAX));
            shapes[opcode as usize].0 = ((1 << ids) - 1) << if has_result { 2 } else { 0 };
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
