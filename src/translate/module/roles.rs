//! What the pass over a module does with each opcode.

use crate::translate::words::grammar;
use spirv::Op;
use std::sync::LazyLock;

/// Which list of the index an instruction goes in.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Unknown,
    Plain,
    Capability,
    Extension,
    Import,
    MemoryModel,
    EntryPoint,
    ConditionalEntryPoint,
    /// A capability or extension that only some variants of the module have.
    ConditionalDeclaration,
    ExecutionMode,
    Source,
    Name,
    Decoration,
    Group,
    Type,
    Variable,
    ConstantExpression,
    Function,
    FunctionEnd,
    Call,
    LoopMarker,
    FunctionPointer,
    Extended,
}

#[derive(Clone, Copy)]
pub struct Plan {
    pub role: Role,
    pub result_word: u8,
    /// The fewest operands with which later steps can use the instruction.
    pub operands: u8,
}

const UNKNOWN: Plan = Plan { role: Role::Unknown, result_word: 0, operands: 0 };

/// By opcode. The grammar's own lookup is a linear scan.
static PLANS: LazyLock<Vec<Plan>> = LazyLock::new(|| {
    let mut plans = Vec::new();
    for (opcode, result_word) in grammar::result_words() {
        let (role, operands) = Op::from_u32(opcode).map_or((Role::Plain, 0), role_of);
        plans.resize(plans.len().max(opcode as usize + 1), UNKNOWN);
        plans[opcode as usize] = Plan { role, result_word, operands: operands.max(result_word) };
    }
    plans
});

#[inline]
pub fn plan(opcode: u32) -> Plan {
    *PLANS.get(opcode as usize).unwrap_or(&UNKNOWN)
}

fn role_of(op: Op) -> (Role, u8) {
    match op {
        Op::Capability => (Role::Capability, 1),
        Op::Extension => (Role::Extension, 1),
        Op::ExtInstImport => (Role::Import, 2),
        Op::MemoryModel => (Role::MemoryModel, 2),
        Op::EntryPoint => (Role::EntryPoint, 3),
        Op::ConditionalEntryPointINTEL => (Role::ConditionalEntryPoint, 4),
        Op::ConditionalCapabilityINTEL | Op::ConditionalExtensionINTEL => (Role::ConditionalDeclaration, 2),
        Op::ExecutionMode => (Role::ExecutionMode, 0),
        Op::Source => (Role::Source, 0),
        Op::Name | Op::MemberName => (Role::Name, 2),
        Op::DecorationGroup => (Role::Group, 1),
        Op::GroupDecorate | Op::GroupMemberDecorate => (Role::Decoration, 1),
        Op::Decorate | Op::DecorateId | Op::DecorateString => (Role::Decoration, 2),
        Op::MemberDecorate | Op::MemberDecorateString => (Role::Decoration, 3),
        Op::TypeBool
        | Op::TypeInt
        | Op::TypeFloat
        | Op::TypeVector
        | Op::TypeMatrix
        | Op::TypeArray
        | Op::TypeStruct
        | Op::TypePointer
        | Op::TypeUntypedPointerKHR
        | Op::TypeForwardPointer => (Role::Type, 1),
        Op::Variable | Op::UntypedVariableKHR => (Role::Variable, 3),
        Op::SpecConstantOp => (Role::ConstantExpression, 3),
        Op::Function => (Role::Function, 4),
        Op::FunctionEnd => (Role::FunctionEnd, 0),
        Op::LoopMerge | Op::LoopControlINTEL => (Role::LoopMarker, 0),
        Op::FunctionCall => (Role::Call, 3),
        Op::ConstantFunctionPointerINTEL => (Role::FunctionPointer, 3),
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => (Role::Extended, 4),
        _ => (Role::Plain, 0),
    }
}
