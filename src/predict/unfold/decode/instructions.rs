//! The steps for each instruction in a block.

use super::decoder::{Decoder, initial_value, keeps_value};
use crate::predict::graph::trace::Direction::{self, Load, Store};
use crate::predict::unfold::code::{Action, Local, Move, Operand, Part};
use crate::predict::unfold::symbols::is_comparison;
use crate::predict::unfold::value::Kind;
use crate::translate::flow::calls;
use crate::translate::words::{Id, Instruction, grammar, numbers};
use smallvec::SmallVec;
use spirv::{MemoryAccess, Op, OpenclStd100Op as ClOp};

/// The instructions of `OpenCL.std` that read through a pointer. Others write a second result.
const EXTENDED_LOADS: [ClOp; 4] = [ClOp::vloadn, ClOp::vload_half, ClOp::vload_halfn, ClOp::vloada_halfn];

const EXTENDED_STORES: [ClOp; 7] = [
    ClOp::vstoren,
    ClOp::vstore_half,
    ClOp::vstore_half_r,
    ClOp::vstore_halfn,
    ClOp::vstore_halfn_r,
    ClOp::vstorea_halfn,
    ClOp::vstorea_halfn_r,
];

/// Those whose last operand is a literal: a width or a rounding mode.
const EXTENDED_WITH_LITERAL: [ClOp; 6] = [
    ClOp::vloadn,
    ClOp::vload_halfn,
    ClOp::vloada_halfn,
    ClOp::vstore_half_r,
    ClOp::vstore_halfn_r,
    ClOp::vstorea_halfn_r,
];

/// Those that take a pointer but are no access to an on-chip memory.
const EXTENDED_HINTS: [ClOp; 2] = [ClOp::printf, ClOp::prefetch];

impl Decoder<'_> {
    pub fn instruction(&mut self, instruction: Instruction, op: Op) {
        match op {
            Op::Line | Op::NoLine | Op::Nop | Op::Label => {}
            Op::LoopMerge | Op::SelectionMerge | Op::LoopControlINTEL => {}
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR if self.module.is_debug(instruction) => {}
            Op::ExtInst => match self.integer_built_in(instruction) {
                Some(result) => self.alias(instruction, result),
                None => self.extended(instruction),
            },
            Op::Variable | Op::UntypedVariableKHR => self.variable(instruction),
            Op::LifetimeStart | Op::LifetimeStop => {
                if let Operand::Local(local) = self.place_at(instruction, 0) {
                    let starts = op == Op::LifetimeStart;
                    self.push(if starts {
                        Action::LifetimeStart(local)
                    } else {
                        Action::LifetimeStop(local)
                    });
                }
            }
            Op::ControlBarrier => self.push(Action::Barrier),
            Op::MemoryBarrier => self.push(Action::Fence),
            Op::Load | Op::AtomicLoad if op == Op::AtomicLoad || is_volatile(instruction) => {
                let (loaded, from) = (self.result_type(instruction), self.operand_at(instruction, 2));
                self.define(instruction, Action::OrderedLoad { kind: loaded.kind, from, size: loaded.size });
            }
            Op::Load => {
                let (loaded, from) = (self.result_type(instruction), self.place_at(instruction, 2));
                self.define(instruction, Action::Load { kind: loaded.kind, from, size: loaded.size });
            }
            Op::Store => {
                let (to, value) = (self.place_at(instruction, 0), self.operand_at(instruction, 1));
                self.push(Action::Store { to, value, size: self.type_of(instruction.id(1)).size });
            }
            Op::CopyMemory | Op::CopyMemorySized => {
                let (to, from) = (self.operand_at(instruction, 0), self.operand_at(instruction, 1));
                let is_sized = op == Op::CopyMemorySized;
                let size = if is_sized {
                    self.operand_at(instruction, 2)
                } else {
                    self.pointee_size(instruction, 0)
                };
                self.push(Action::Copy { to, from, size });
            }
            _ => match self.computation(instruction, op) {
                Some(action) => self.define(instruction, action),
                None if self.passes_value_on(instruction, op) => {
                    let operand = self.place_at(instruction, 2);
                    self.alias(instruction, operand);
                }
                None => self.other(instruction, op),
            },
        }
    }

    /// Any word of an instruction that the grammar lacks may be an id.
    pub fn unknown_instruction(&mut self, instruction: Instruction) {
        self.push(Action::Fence);
        self.opaque(instruction, instruction.ids(0));
    }

    fn passes_value_on(&self, instruction: Instruction, op: Op) -> bool {
        let is_scalar = |kind| matches!(kind, Kind::Int(_) | Kind::Pointer);
        let (from, to) = (self.type_of(instruction.id(2)), self.result_type(instruction));
        keeps_value(op)
            && (from.kind == to.kind || (is_scalar(from.kind) && is_scalar(to.kind) && from.size == to.size))
    }

    fn variable(&mut self, variable: Instruction) {
        let Some(id) = variable.id(1) else { return };
        let type_id = self.module.pointee(id);
        let held = self.context.types.get(type_id);
        let local = self.local(Local {
            variable: Some(id),
            type_id,
            size: held.size.unwrap_or(0),
            may_be_memory: (self.context.may_be_memory)(id),
            is_tracked: held.kind != Kind::Data,
        });
        self.alias(variable, Operand::Local(local));
        if let Some(value) = initial_value(variable) {
            let value = self.operand(value);
            self.push(Action::Store { to: Operand::Local(local), value, size: held.size });
        }
    }

    fn width(&self, value: Option<Id>) -> Option<u32> {
        match self.type_of(value).kind {
            Kind::Int(width) => Some(width),
            Kind::Pointer => Some(64),
            _ => None,
        }
    }

    /// The action of an instruction that touches no memory and is followed.
    fn computation(&mut self, instruction: Instruction, op: Op) -> Option<Action> {
        let kind = self.result_type(instruction).kind;
        Some(match op {
            Op::SConvert | Op::UConvert => {
                let (from, Kind::Int(to)) = (self.width(instruction.id(2))?, kind) else { return None };
                Action::Convert {
                    is_signed: op == Op::SConvert,
                    from,
                    to,
                    a: self.operand_at(instruction, 2),
                }
            }
            Op::Select if kind != Kind::Data => {
                self.width(instruction.id(2))?;
                let [condition, a, b] = [2, 3, 4].map(|position| self.operand_at(instruction, position));
                Action::Select { kind, condition, a, b }
            }
            Op::CompositeExtract if kind != Kind::Data => {
                let (offset, size) = self.part_of(instruction.id(2)?, instruction, 3)?;
                Action::Extract { kind, from: Part { value: self.operand_at(instruction, 2), offset, size } }
            }
            Op::CompositeInsert if kind != Kind::Data => {
                let (offset, size) = self.part_of(instruction.id(3)?, instruction, 4)?;
                let whole = self.result_type(instruction).size?;
                let old = Part { value: self.operand_at(instruction, 3), offset: 0, size: whole };
                Action::Compose([old, Part { value: self.operand_at(instruction, 2), offset, size }].into())
            }
            Op::FunctionCall => {
                let function = calls::function(self.module, instruction.id(2)?)?;
                Action::Call {
                    kind,
                    function,
                    arguments: instruction.ids(3).map(|id| self.operand(id)).collect(),
                }
            }
            _ if grammar::is_chain(op) => self.chain(instruction.id(1)?)?,
            _ => {
                let (op, width) = (on_integers(op)?, self.width(instruction.id(2))?);
                let (a, b) = (self.operand_at(instruction, 2), self.operand_at(instruction, 3));
                Action::Compute { op, width, a, b: if instruction.id(3).is_some() { b } else { a } }
            }
        })
    }

    /// The offset and size of what the literal indexes from `first` on select in `composite`.
    fn part_of(&self, composite: Id, instruction: Instruction, first: usize) -> Option<(u64, u64)> {
        let module = self.module;
        let (mut current, mut offset) = (module.definition(composite)?.id(0)?, 0u64);
        for index in numbers(instruction.tail(first)) {
            let (inner, start) = match module.element_type(current) {
                Some(element) => (element, module.size_of(element)?.checked_mul(index.into())?),
                None => (
                    module.member_type(current, index)?,
                    *module.layout(current)?.offsets.get(index as usize)?,
                ),
            };
            (current, offset) = (inner, offset.checked_add(start)?);
        }
        let size = module.size_of(current)?;
        offset.checked_add(size).map(|_| (offset, size))
    }

    fn chain(&mut self, id: Id) -> Option<Action> {
        let module = self.module;
        let chain = module.chain(id)?;
        let mut moves = SmallVec::new();
        if let Some(element) = chain.element.filter(|&element| module.constant(element) != Some(0)) {
            let step = self.index(element, chain.base_type);
            moves.push(step.map_or(Move::Unknown, |(index, width, stride)| Move::Step {
                index,
                width,
                stride,
            }));
        }
        let mut current = chain.base_type;
        for index in numbers(chain.indexes).map(Id) {
            if let Some(element) = current.and_then(|outer| module.element_type(outer)) {
                let step = self.index(index, Some(element));
                moves.push(step.map_or(Move::Unknown, |(index, width, stride)| Move::Element {
                    index,
                    width,
                    stride,
                }));
                current = Some(element);
                continue;
            }
            let member = current.zip(module.constant(index).and_then(|index| u32::try_from(index).ok()));
            let start = member.and_then(|(outer, index)| module.layout(outer)?.offsets.get(index as usize));
            moves.push(start.map_or(Move::Unknown, |&start| Move::Member(start)));
            current = member.and_then(|(outer, index)| module.member_type(outer, index));
        }
        Some(Action::Chain { base: self.operand(chain.base), moves })
    }

    /// An index, with its width and the size of what it counts.
    fn index(&mut self, index: Id, counted: Option<Id>) -> Option<(Operand, u32, u64)> {
        let (width, stride) = (self.width(Some(index))?, self.context.types.get(counted).size?);
        Some((self.operand(index), width, stride))
    }

    fn pointee_size(&mut self, instruction: Instruction, position: usize) -> Operand {
        let pointee = instruction.id(position).and_then(|pointer| self.module.pointee(pointer));
        self.size(self.context.types.get(pointee).size)
    }

    fn transfer(&mut self, instruction: Instruction, position: usize, direction: Direction, size: Operand) {
        let pointer = self.operand_at(instruction, position);
        self.push(Action::Transfer { pointer, direction, size });
    }

    /// The rarer accesses, and all that is not followed.
    fn other(&mut self, instruction: Instruction, op: Op) {
        let mut data = instruction.ids(0).take(0);
        match op {
            Op::AtomicStore | Op::AtomicFlagClear => {
                let size = self.pointee_size(instruction, 0);
                self.transfer(instruction, 0, Store, size);
                data = instruction.ids(3).take(1);
            }
            _ if grammar::is_atomic_update(op) => {
                let size = self.pointee_size(instruction, 2);
                [Load, Store]
                    .into_iter()
                    .for_each(|direction| self.transfer(instruction, 2, direction, size));
                data = instruction.ids(3).take(usize::MAX);
            }
            Op::ReadPipeBlockingALTERA | Op::WritePipeBlockingALTERA => {
                let size = self.operand_at(instruction, 2);
                return self.transfer(
                    instruction,
                    1,
                    if op == Op::ReadPipeBlockingALTERA { Store } else { Load },
                    size,
                );
            }
            Op::ReadPipe | Op::WritePipe => {
                let size = self.operand_at(instruction, 4);
                self.transfer(instruction, 3, if op == Op::ReadPipe { Store } else { Load }, size);
            }
            Op::GroupAsyncCopy => {
                self.transfer(instruction, 3, Store, Operand::DATA);
                self.transfer(instruction, 4, Load, Operand::DATA);
            }
            Op::SubgroupBlockReadINTEL | Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixLoadNV => {
                self.transfer(instruction, 2, Load, Operand::DATA);
            }
            Op::SubgroupBlockWriteINTEL | Op::CooperativeMatrixStoreKHR | Op::CooperativeMatrixStoreNV => {
                self.transfer(instruction, 0, Store, Operand::DATA);
            }
            _ => {
                if runs_other_code(op) {
                    self.push(Action::Fence);
                }
                for (position, id) in grammar::value_operands(instruction) {
                    if self.module.is_pointer(id) && !only_passes_on(op) {
                        self.transfer(instruction, position, Load, Operand::DATA);
                        self.transfer(instruction, position, Store, Operand::DATA);
                    }
                }
                return self.opaque(instruction, grammar::value_operands(instruction).map(|(_, id)| id));
            }
        }
        self.opaque(instruction, data);
    }

    fn extended(&mut self, instruction: Instruction) {
        let is_among = |ops: &[ClOp]| ops.iter().any(|&op| instruction.operand(3) == Some(op as u32));
        let ids = instruction.tail(4).len().saturating_sub(is_among(&EXTENDED_WITH_LITERAL).into());
        for (position, argument) in (4..).zip(instruction.ids(4).take(ids)) {
            if self.module.is_pointer(argument) && !is_among(&EXTENDED_HINTS) {
                let is_indexed = is_among(&EXTENDED_LOADS) || is_among(&EXTENDED_STORES);
                let size = if is_indexed { Operand::DATA } else { self.pointee_size(instruction, position) };
                self.transfer(
                    instruction,
                    position,
                    if is_among(&EXTENDED_LOADS) { Load } else { Store },
                    size,
                );
            }
        }
        self.opaque(instruction, std::iter::empty());
    }

    fn opaque(&mut self, instruction: Instruction, operands: impl Iterator<Item = Id>) {
        let operands: Box<[_]> =
            operands.map(|id| self.operand(id)).filter(|&each| each != Operand::DATA).collect();
        let has_result =
            instruction.id(1).and_then(|id| self.module.index.definitions.get(id)) == Some(instruction.at);
        let kind = if has_result { self.result_type(instruction).kind } else { Kind::Data };
        if kind != Kind::Data {
            self.define(instruction, Action::Opaque { kind, operands });
        } else if !operands.is_empty() {
            self.push(Action::Opaque { kind, operands });
        }
    }
}

/// The operation on integers that does the same. A boolean is an integer of one bit.
fn on_integers(op: Op) -> Option<Op> {
    Some(match op {
        Op::LogicalAnd => Op::BitwiseAnd,
        Op::LogicalOr => Op::BitwiseOr,
        Op::LogicalNot => Op::Not,
        Op::LogicalEqual | Op::PtrEqual => Op::IEqual,
        Op::LogicalNotEqual | Op::PtrNotEqual => Op::INotEqual,
        Op::SNegate
        | Op::IAdd
        | Op::ISub
        | Op::IMul
        | Op::SDiv
        | Op::UDiv
        | Op::SRem
        | Op::SMod
        | Op::UMod => op,
        Op::Not | Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor => op,
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => op,
        _ if is_comparison(op) => op,
        _ => return None,
    })
}

fn is_volatile(load: Instruction) -> bool {
    load.operand(3).is_some_and(|mask| mask & MemoryAccess::VOLATILE.bits() != 0)
}

/// That code is traced by itself, so what it stores off the chip is not seen here.
fn runs_other_code(op: Op) -> bool {
    matches!(op, Op::FunctionPointerCallINTEL | Op::TaskSequenceAsyncALTERA | Op::TaskSequenceGetALTERA)
}

/// Whether it takes a pointer without going through it. The code behind a call is traced by itself.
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
                | Op::TaskSequenceCreateALTERA
                | Op::TaskSequenceAsyncALTERA
                | Op::TaskSequenceGetALTERA
                | Op::TaskSequenceReleaseALTERA
                | Op::UntypedPrefetchKHR
                | Op::SubgroupBlockPrefetchINTEL
        )
}
