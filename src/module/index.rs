//! The one pass over a module: frames its instructions and notes where things are.

use super::Function;
use super::debug::{self, DebugSet};
use crate::error::{Error, Result, error};
use crate::words::{self, Id, Instruction, Offset, Word, grammar, header};
use rustc_hash::FxHashMap;
use spirv::Op;
use std::sync::{LazyLock, OnceLock};

/// Where each id is defined.
#[derive(Default)]
pub struct Definitions {
    /// By id; 0 where undefined. Never longer than the module, whatever bound the header claims.
    dense: Vec<u32>,
    sparse: FxHashMap<Id, Offset>,
}

impl Definitions {
    #[inline]
    pub fn get(&self, id: Id) -> Option<Offset> {
        match self.dense.get(id.0 as usize) {
            Some(&at) if at != 0 && id.0 != 0 => Some(Offset(at)),
            _ => self.sparse.get(&id).copied(),
        }
    }
}

/// The instructions that later steps start from, each list in module order.
#[derive(Default)]
pub struct Index {
    pub definitions: Definitions,
    pub capabilities: Vec<Offset>,
    pub extensions: Vec<Offset>,
    pub memory_model: Option<Offset>,
    pub entry_points: Vec<Offset>,
    /// `OpName` and `OpMemberName`.
    pub names: Vec<Offset>,
    /// The whole annotation section: decorations, groups and their uses.
    pub decorations: Vec<Offset>,
    pub groups: Vec<Id>,
    pub types: Vec<Offset>,
    pub variables: Vec<Offset>,
    pub functions: Vec<Function>,
    pub calls: Vec<Offset>,
    pub function_pointers: Vec<Offset>,
    pub debug_sets: Vec<(Id, DebugSet)>,
    /// The debug instructions that tie source names to ids.
    pub debug: Vec<Offset>,
    unknown: Vec<Offset>,
    open_function: Option<(Id, Offset)>,
}

/// What the pass does with an opcode, besides recording its result.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Unknown,
    Plain,
    Capability,
    Extension,
    Import,
    MemoryModel,
    EntryPoint,
    Name,
    Decoration,
    Group,
    Type,
    Variable,
    Function,
    FunctionEnd,
    Call,
    FunctionPointer,
    Extended,
    TaskGet,
}

#[derive(Clone, Copy)]
struct Plan {
    role: Role,
    result_word: u8,
    /// The fewest operands with which later steps can use the instruction.
    operands: u8,
}

const UNKNOWN: Plan = Plan { role: Role::Unknown, result_word: 0, operands: 0 };

/// By opcode. The grammar's own lookup is a linear scan.
static PLANS: LazyLock<Vec<Plan>> = LazyLock::new(|| {
    let mut plans = Vec::new();
    for (op, result_word) in grammar::result_words() {
        let (role, operands) = role_of(op);
        plans.resize(plans.len().max(op as usize + 1), UNKNOWN);
        plans[op as usize] = Plan { role, result_word, operands: operands.max(result_word) };
    }
    plans
});

fn role_of(op: Op) -> (Role, u8) {
    match op {
        Op::Capability => (Role::Capability, 1),
        Op::Extension => (Role::Extension, 1),
        Op::ExtInstImport => (Role::Import, 2),
        Op::MemoryModel => (Role::MemoryModel, 2),
        Op::EntryPoint => (Role::EntryPoint, 3),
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
        Op::Function => (Role::Function, 4),
        Op::FunctionEnd => (Role::FunctionEnd, 0),
        Op::FunctionCall => (Role::Call, 3),
        Op::ConstantFunctionPointerINTEL => (Role::FunctionPointer, 3),
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => (Role::Extended, 4),
        Op::TaskSequenceGetALTERA => (Role::TaskGet, 2),
        _ => (Role::Plain, 0),
    }
}

impl Index {
    pub fn build(words: &[Word], base: usize) -> Result<Self> {
        let bound = u32::from_le_bytes(words[header::BOUND]) as usize;
        let mut dense = vec![0; bound.clamp(1, words.len())];
        let mut index = Self::default();
        let plans = PLANS.as_slice();
        let mut at = header::WORDS;
        while let Some(&first) = words.get(at) {
            let first = u32::from_le_bytes(first);
            let plan = *plans.get(first as usize & 0xffff).unwrap_or(&UNKNOWN);
            let mut count = (first >> 16) as usize;
            if plan.role == Role::TaskGet {
                count = miscounted(first);
            }
            if count <= plan.operands.into() || count > words.len() - at {
                return Err(unframed(first, base + at * 4, words.len() - at));
            }
            // Without a result this stores to slot 0, which no id uses: cheaper than a branch.
            let result = u32::from_le_bytes(words[at + usize::from(plan.result_word)]);
            let id = result * u32::from(plan.result_word != 0);
            match dense.get_mut(id as usize) {
                Some(slot) => *slot = at as u32,
                None => drop(index.definitions.sparse.insert(Id(id), Offset(at as u32))),
            }
            if plan.role != Role::Plain {
                index.note(plan.role, Instruction::new(words, Offset(at as u32)), Id(id), base)?;
            }
            at += count;
        }
        index.definitions.dense = dense;
        index.finish(words)
    }

    #[inline]
    fn note(&mut self, role: Role, instruction: Instruction, result: Id, base: usize) -> Result<()> {
        let at = instruction.at;
        match role {
            Role::Plain | Role::TaskGet => {}
            Role::Unknown
                if instruction.opcode() == spirv::MAGIC_NUMBER & 0xffff
                    && instruction.tail(0).len() + 1 == (spirv::MAGIC_NUMBER >> 16) as usize =>
            {
                return Err(unframed(spirv::MAGIC_NUMBER, base + at.bytes(), 0));
            }
            Role::Unknown => self.unknown.push(at),
            Role::Capability => self.capabilities.push(at),
            Role::Extension => self.extensions.push(at),
            Role::MemoryModel => self.memory_model = Some(at),
            Role::EntryPoint => self.entry_points.push(at),
            Role::Name => self.names.push(at),
            Role::Decoration => self.decorations.push(at),
            Role::Group => {
                self.decorations.push(at);
                self.groups.push(result);
            }
            Role::Type => self.types.push(at),
            Role::Variable => self.variables.push(at),
            Role::Call => self.calls.push(at),
            Role::FunctionPointer => self.function_pointers.push(at),
            Role::Import => {
                let set = DebugSet::named(instruction.string(1));
                self.debug_sets.extend(set.map(|set| (result, set)));
            }
            Role::Extended => {
                if instruction.operand(3).is_some_and(debug::names_something) {
                    self.debug.push(at);
                }
            }
            Role::Function => {
                if let Some((open, _)) = self.open_function.replace((result, at)) {
                    let byte = base + at.bytes();
                    return Err(error!(
                        Malformed,
                        "byte {byte}: function {result} starts inside function {open}"
                    ));
                }
            }
            Role::FunctionEnd => {
                let (id, start) = self.open_function.take().ok_or_else(|| {
                    error!(Malformed, "byte {}: OpFunctionEnd closes no function", base + at.bytes())
                })?;
                let (name, lines) = (OnceLock::new(), OnceLock::new());
                self.functions.push(Function { id, start, end: instruction.end(), name, lines });
            }
        }
        Ok(())
    }

    fn finish(mut self, words: &[Word]) -> Result<Self> {
        if let Some((id, _)) = self.open_function {
            return Err(error!(Malformed, "the module is cut short: function {id} has no OpFunctionEnd"));
        }
        self.debug_sets.sort_by_key(|&(id, _)| id);
        // An unknown instruction may define an id. If so it is the first or second operand, and
        // no known instruction defines it.
        for &at in &self.unknown {
            let mut operands = Instruction::new(words, at).ids(0).take(2);
            if let Some(id) = operands.find(|&id| self.definitions.get(id).is_none()) {
                self.definitions.sparse.insert(id, at);
            }
        }
        Ok(self)
    }
}

/// Out of line, so that the rare case stays off the path from one instruction to the next.
#[cold]
#[inline(never)]
fn miscounted(first: u32) -> usize {
    words::word_count(first)
}

#[cold]
fn unframed(first: u32, byte: usize, left: usize) -> Error {
    let (count, opcode) = (words::word_count(first), first & 0xffff);
    let name = Op::from_u32(opcode).map_or_else(|| format!("opcode {opcode}"), |op| format!("Op{op:?}"));
    if first == spirv::MAGIC_NUMBER {
        error!(
            Malformed,
            "a second module starts at byte {byte}; modules cannot be joined with `cat` or `ld -r`"
        )
    } else if count > left {
        error!(
            Malformed,
            "the module is cut short: {name} at byte {byte} needs {count} words, and {left} remain"
        )
    } else {
        error!(
            Malformed,
            "the module is damaged: {name} at byte {byte} has a word count of {count}, which is too few"
        )
    }
}
