//! Sorts the instructions of a block by how much is known of their meaning. The last resort of each
//! kind is to make what it touches unknown, never to leave it out.

use super::constants::{initial_value, keeps_value};
use super::decoder::Decoder;
use crate::predict::graph::access::Direction::{Load, Store};
use crate::predict::graph::access::SMALL_BYTES;
use crate::predict::graph::node::{Numeric, Opcode};
use crate::predict::unfold::builder::Manner;
use crate::predict::unfold::code::{Action, Local, Operand, Transfer};
use crate::predict::unfold::decorations::Meaning;
use crate::predict::unfold::types::Type;
use crate::predict::unfold::values::Kind;
use crate::translate::flow::calls;
use crate::translate::words::{Id, Instruction, grammar};
use smallvec::SmallVec;
use spirv::{Op, OpenclStd100Op as ClOp};
use std::hash::{DefaultHasher, Hash, Hasher};

impl Decoder<'_> {
    pub fn instruction(&mut self, instruction: Instruction, op: Op) {
        match op {
            Op::Line | Op::NoLine | Op::Nop | Op::Label | Op::AssumeTrueKHR | Op::Undef => {}
            Op::LoopMerge | Op::SelectionMerge | Op::LoopControlINTEL => {}
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR if self.module.is_debug(instruction) => {
                self.declaration(instruction);
            }
            Op::Variable | Op::UntypedVariableKHR => self.variable(instruction),
            Op::LifetimeStart | Op::LifetimeStop => match self.place_at(instruction, 0) {
                Operand::Local(local) if op == Op::LifetimeStart => self.push(Action::LifetimeStart(local)),
                Operand::Local(local) => self.push(Action::LifetimeStop(local)),
                _ => {}
            },
            Op::ControlBarrier => self.push(Action::Barrier),
            Op::MemoryBarrier => self.effect(instruction, &[]),
            _ if is_of_task(op) => self.task(instruction, op),
            Op::FunctionCall | Op::Load if self.channel(instruction, op).is_some() => {}
            _ if self.meaning(instruction) == Some(Meaning::Unmodelled) => {
                self.unknown_instruction(instruction)
            }
            Op::ExtInst => self.extended(instruction),
            _ if self.access(instruction, op) => {}
            _ => match self.value(instruction, op) {
                Some(result) => self.alias(instruction, result),
                None => self.unfollowed(instruction, op),
            },
        }
    }

    /// What the decorations of its result mean.
    fn meaning(&self, instruction: Instruction) -> Option<Meaning> {
        let meaning = self.program.decorations.meaning(instruction.id(1))?;
        self.has_result(instruction).then_some(meaning)
    }

    fn has_result(&self, instruction: Instruction) -> bool {
        instruction.id(1).and_then(|id| self.module.index.definitions.get(id)) == Some(instruction.at)
    }

    /// Any of its words may be an id.
    pub fn unknown_instruction(&mut self, instruction: Instruction) {
        let operands = instruction.ids(0).map(|id| self.operand(id)).collect();
        self.add(instruction, |kind| Action::Unmodelled { kind, operands });
    }

    pub fn opaque(&mut self, instruction: Instruction, operands: impl Iterator<Item = Id>) {
        let operands = operands.map(|id| self.operand(id)).collect();
        self.add(instruction, |kind| Action::Opaque { kind, operands });
    }

    fn effect(&mut self, instruction: Instruction, operands: &[Id]) {
        let operands = operands.iter().map(|&id| self.operand(id)).collect();
        self.add(instruction, |kind| Action::Effect { kind, operands });
    }

    fn task(&mut self, instruction: Instruction, op: Op) {
        let module = self.module;
        let values: Vec<_> = grammar::value_operands(instruction).map(|(_, id)| id).collect();
        // icpx 2024 puts the object before the function, though it is only a name for the task.
        let first = if self.has_result(instruction) { 2 } else { 0 };
        let function = instruction.ids(first).take(2).find_map(|id| calls::function(module, id));
        let object =
            values.first().filter(|&&id| module.is_pointer(id) && calls::function(module, id).is_none());
        let operands = values[object.is_some().into()..].iter().map(|&id| self.operand(id)).collect();
        let direction = match (op, function) {
            (Op::TaskSequenceAsyncALTERA, _) => Store,
            (Op::TaskSequenceGetALTERA, _) => Load,
            (Op::TaskSequenceCreateALTERA, Some(function)) => {
                self.push(Action::StartTask { function });
                return self.alias(instruction, Operand::UNKNOWN);
            }
            (Op::TaskSequenceCreateALTERA, None) => return self.opaque(instruction, values.into_iter()),
            _ => return,
        };
        self.add(instruction, |kind| Action::UseTask { kind, direction, function, operands });
    }

    /// Adds the step of an instruction that may or may not have a result.
    fn add(&mut self, instruction: Instruction, action: impl FnOnce(Kind) -> Action) {
        if self.has_result(instruction) {
            self.define(instruction, action(self.result_type(instruction).kind));
        } else {
            self.push(action(Kind::Bytes));
        }
    }

    fn variable(&mut self, variable: Instruction) {
        let Some(id) = variable.id(1) else { return };
        let (program, type_id) = (self.program, self.module.pointee(id));
        let (held, may_be_memory) = (program.types.get(type_id), program.memories.may_be_memory(id));
        let size = held.size.unwrap_or(0);
        let local = Operand::Local(self.local(Local {
            variable: Some(id),
            phi: None,
            type_id,
            size,
            may_be_memory,
            is_small: size <= SMALL_BYTES && !(may_be_memory && program.memories.has_attributes(id)),
            is_itemised: size <= SMALL_BYTES || held.holds_integer || held.holds_pointer,
        }));
        self.alias(variable, local);
        if program.decorations.is_unmodelled(id) {
            let operands = [self.operand(id)].into();
            self.push(Action::Unmodelled { kind: Kind::Bytes, operands });
        }
        if let Some(value) = initial_value(variable) {
            let (value, transfer) =
                (self.operand(value), Transfer { size: held.size, manner: Manner::Plain });
            self.push(Action::Store { to: local, value, transfer });
        }
    }

    /// `-O0` marks no lifetimes, but an array is new each time that its declaration is reached. The optimiser
    /// may move the debug instruction that says where that is.
    fn declaration(&mut self, debug: Instruction) {
        let module = self.module;
        if let Some(id) = module.declared_by_statement(debug)
            && module.pointee(id).is_some_and(|held| module.definition_as(held, Op::TypeArray).is_some())
            && !module.is_optimised()
            && let Operand::Local(local) = self.look_up(id)
        {
            self.push(Action::LifetimeStart(local));
        }
    }

    /// The result of an instruction that touches no memory itself, and is followed.
    fn value(&mut self, instruction: Instruction, op: Op) -> Option<Operand> {
        let result = self.result_type(instruction);
        let action = match op {
            Op::FunctionCall => {
                let function = calls::function(self.module, instruction.id(2)?)?;
                let arguments = instruction.ids(3).map(|id| self.operand(id)).collect();
                Action::Call { kind: result.kind, function, arguments }
            }
            // The address of its storage stands for a pipe.
            Op::CreatePipeFromPipeStorage => return Some(self.operand_at(instruction, 2)),
            _ if keeps_value(op) => return self.cast(instruction, result),
            _ if grammar::is_chain(op) => self.chain(instruction.id(1)?)?,
            _ => {
                let saturates = self.meaning(instruction) == Some(Meaning::Saturates);
                return self
                    .composite(instruction, op)
                    .or_else(|| self.arithmetic(instruction, 2, op.into(), saturates));
            }
        };
        Some(self.computed(result, action))
    }

    fn cast(&mut self, instruction: Instruction, to: Type) -> Option<Operand> {
        let from = self.type_of(instruction.id(2));
        let is_packed = |it: Type| {
            it.component.is_some() && it.numeric.bits.max(8) != it.numeric.bits.next_power_of_two()
        };
        if from.size != to.size || (from.numeric != to.numeric && (is_packed(from) || is_packed(to))) {
            return None;
        } else if from.width() == to.width() {
            return Some(self.place_at(instruction, 2));
        }
        let value = self.operand_at(instruction, 2);
        Some(self.computed(to, Action::Cast { kind: to.kind, value }))
    }

    fn extended(&mut self, instruction: Instruction) {
        let set =
            instruction.id(2).and_then(|set| self.module.definition(set)).map(|import| import.string(1));
        let op = match (set, instruction.operand(3).and_then(ClOp::from_u32)) {
            (Some(b"OpenCL.std"), Some(op)) => op,
            (Some(name), _) if name.starts_with(b"NonSemantic.") => return,
            _ => return self.unknown_instruction(instruction),
        };
        if let Some(result) = self.arithmetic(instruction, 4, Opcode::OpenCl(op), false) {
            return self.alias(instruction, result);
        } else if self.vector_access(instruction, op).is_some() {
            return;
        }
        let values = self.extended_accesses(instruction, op);
        if values.len() == instruction.tail(4).len() {
            self.define_pure(instruction, Opcode::OpenCl(op), &values);
        } else if matches!(op, ClOp::printf | ClOp::prefetch) {
            self.effect(instruction, &values);
        } else if has_second_result(op) {
            self.define_pure(instruction, Opcode::OpenCl(op), &values);
        } else {
            self.opaque(instruction, values.into_iter());
        }
    }

    /// An instruction of the grammar whose result is not worked out.
    fn unfollowed(&mut self, instruction: Instruction, op: Op) {
        let values: SmallVec<[Id; 4]> = grammar::value_operands(instruction).map(|(_, id)| id).collect();
        let pointers = grammar::value_operands(instruction).filter(|&(_, id)| self.module.is_pointer(id));
        let pointers: SmallVec<[usize; 2]> = pointers.map(|(position, _)| position).collect();
        if pointers.is_empty() && is_pure(op) {
            return self.define_pure(instruction, op.into(), &values);
        }
        if !only_passes_on(op) {
            for position in pointers {
                self.touch(instruction, position, Load, Operand::UNKNOWN);
                self.touch(instruction, position, Store, Operand::UNKNOWN);
            }
        }
        self.opaque(instruction, values.into_iter());
    }

    fn define_pure(&mut self, instruction: Instruction, opcode: Opcode, values: &[Id]) {
        let (result, numeric) =
            (self.result_type(instruction), self.type_of(values.first().copied()).numeric);
        let may_be_reordered =
            || instruction.id(1).is_some_and(|id| self.program.decorations.may_be_reordered(id));
        let numeric = Numeric { keeps_order: numeric.is_float && !may_be_reordered(), ..numeric };
        let operands = values.iter().map(|&id| self.operand(id)).collect();
        self.define(instruction, self.pure(instruction, opcode, result, numeric, operands));
    }

    /// An instruction with literal operands or with decorations is taken to be like no other.
    pub fn pure(
        &self,
        instruction: Instruction,
        opcode: Opcode,
        result: Type,
        numeric: Numeric,
        operands: SmallVec<[Operand; 2]>,
    ) -> Action {
        let first = if matches!(opcode, Opcode::OpenCl(_)) { 4 } else { 2 };
        let is_unique =
            instruction.tail(first).len() != operands.len() || self.meaning(instruction).is_some();
        let mut hasher = DefaultHasher::new();
        (opcode, numeric, result.numeric, is_unique.then_some(instruction.at)).hash(&mut hasher);
        Action::Pure { kind: result.kind, opcode, numeric, signature: hasher.finish(), operands }
    }
}

/// Whether its result depends on its operands alone. The specification numbers these in runs.
fn is_pure(op: Op) -> bool {
    [
        (Op::VectorExtractDynamic, Op::Transpose),
        (Op::ConvertFToU, Op::BitCount),
        (Op::ArbitraryFloatSinCosPiALTERA, Op::ArbitraryFloatPowNINTEL),
        (Op::FixedSqrtALTERA, Op::FixedExpALTERA),
    ]
    .iter()
    .any(|&(first, last)| (first as u32..=last as u32).contains(&(op as u32)))
}

/// Whether it computes a value, and writes another through its last operand.
fn has_second_result(op: ClOp) -> bool {
    matches!(op, ClOp::sincos | ClOp::frexp | ClOp::modf | ClOp::fract | ClOp::remquo | ClOp::lgamma_r)
}

fn is_of_task(op: Op) -> bool {
    (Op::TaskSequenceCreateALTERA as u32..=Op::TaskSequenceReleaseALTERA as u32).contains(&(op as u32))
}

/// Whether it takes a pointer without going through it. The code behind a call is a stage of its own.
fn only_passes_on(op: Op) -> bool {
    keeps_value(op)
        || matches!(
            op,
            Op::CompositeConstruct
                | Op::CompositeInsert
                | Op::VectorInsertDynamic
                | Op::GenericPtrMemSemantics
                | Op::PtrDiff
                | Op::SizeOf
                | Op::RestoreMemoryINTEL
                | Op::FunctionPointerCallINTEL
                | Op::UntypedPrefetchKHR
                | Op::SubgroupBlockPrefetchINTEL
        )
}
