//! What the SPIR-V grammar says about each opcode.

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use spirv::Op;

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
