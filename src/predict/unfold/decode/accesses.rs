//! The instructions that go through a pointer.

use super::decoder::Decoder;
use crate::predict::graph::access::Direction::{self, Load, Store};
use crate::predict::unfold::builder::Manner;
use crate::predict::unfold::code::{Action, Move, Operand, Transfer};
use crate::predict::unfold::types::Type;
use crate::predict::unfold::values::Kind;
use crate::translate::words::{Id, Instruction, grammar};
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
    /// Says whether it is an access whose meaning is known.
    pub fn access(&mut self, instruction: Instruction, op: Op) -> bool {
        match op {
            Op::Load => self.load(instruction, manner(instruction, 3)),
            Op::AtomicLoad => self.load(instruction, Manner::Ordered),
            Op::Store => self.store(instruction, 1, manner(instruction, 2)),
            Op::AtomicStore => self.store(instruction, 3, Manner::Ordered),
            Op::CopyMemory => {
                let size = self.pointee_size(instruction.id(0));
                self.copy(instruction, size, 2);
            }
            Op::CopyMemorySized => {
                let size = self.operand_at(instruction, 2);
                self.copy(instruction, size, 3);
            }
            Op::ReadPipeBlockingALTERA => self.pipe(instruction, 0, Load),
            Op::WritePipeBlockingALTERA => self.pipe(instruction, 0, Store),
            Op::ReadPipe => self.pipe(instruction, 2, Load),
            Op::WritePipe => self.pipe(instruction, 2, Store),
            _ if grammar::is_atomic_update(op) => self.atomic_update(instruction, op),
            _ => return self.access_of_unknown_size(instruction, op),
        }
        true
    }

    /// The slot of an ordered access counts as having its address taken, so that no store is forwarded.
    fn pointer_at(&mut self, instruction: Instruction, position: usize, manner: Manner) -> Operand {
        if manner == Manner::Plain {
            self.place_at(instruction, position)
        } else {
            self.operand_at(instruction, position)
        }
    }

    fn load(&mut self, instruction: Instruction, manner: Manner) {
        let (loaded, from) = (self.result_type(instruction), self.pointer_at(instruction, 2, manner));
        let transfer = Transfer { size: loaded.accessed, manner };
        self.define(instruction, Action::Load { kind: loaded.kind, from, transfer });
    }

    fn store(&mut self, instruction: Instruction, value: usize, manner: Manner) {
        let (to, stored) = (self.pointer_at(instruction, 0, manner), self.typed(instruction.id(value)));
        let transfer = Transfer { size: stored.value_type.accessed, manner };
        self.push(Action::Store { to, value: stored.operand, transfer });
    }

    /// A copy may have a mask for each side. The second follows the first's alignment.
    fn copy(&mut self, instruction: Instruction, size: Operand, mask: usize) {
        let (to, from) = (self.operand_at(instruction, 0), self.operand_at(instruction, 1));
        let is_aligned =
            instruction.operand(mask).is_some_and(|mask| mask & MemoryAccess::ALIGNED.bits() != 0);
        let is_plain = [mask, mask + 1 + usize::from(is_aligned)]
            .iter()
            .all(|&at| manner(instruction, at) == Manner::Plain);
        self.push(Action::Copy {
            to,
            from,
            size,
            manner: if is_plain { Manner::Copy } else { Manner::Ordered },
        });
    }

    /// The operands from `first` on are the pipe, the packet and its size.
    fn pipe(&mut self, instruction: Instruction, first: usize, direction: Direction) {
        let [pipe, packet, size] = [0, 1, 2].map(|position| self.operand_at(instruction, first + position));
        if first == 0 {
            return self.push(Action::Pipe { kind: Kind::Bytes, pipe, direction, packet, size });
        }
        let kind = self.result_type(instruction).kind;
        self.define(instruction, Action::Pipe { kind, pipe, direction, packet, size });
    }

    fn atomic_update(&mut self, instruction: Instruction, op: Op) {
        let held = self.program.types.get(instruction.id(2).and_then(|pointer| self.module.pointee(pointer)));
        let is_flag = op == Op::AtomicFlagTestAndSet;
        let held = if is_flag { held } else { self.result_type(instruction) };
        let (pointer, transfer) =
            (self.operand_at(instruction, 2), Transfer { size: held.accessed, manner: Manner::Ordered });
        let old = self.computed(held, Action::Load { kind: held.kind, from: pointer, transfer });
        // The scope and the semantics stand between the pointer and the values.
        let operands = [old].into_iter().chain(instruction.ids(5).map(|id| self.operand(id))).collect();
        let value = self.computed(held, self.pure(instruction, op.into(), held, held.numeric, operands));
        self.push(Action::Store { to: pointer, value, transfer });
        self.alias(instruction, if is_flag { Operand::UNKNOWN } else { old });
    }

    pub fn pointee_size(&mut self, pointer: Option<Id>) -> Operand {
        let pointee = pointer.and_then(|pointer| self.module.pointee(pointer));
        self.size(self.program.types.get(pointee).size)
    }

    pub fn touch(&mut self, instruction: Instruction, position: usize, direction: Direction, size: Operand) {
        let pointer = self.operand_at(instruction, position);
        self.push(Action::Touch { pointer, direction, size });
    }

    fn access_of_unknown_size(&mut self, instruction: Instruction, op: Op) -> bool {
        let touched: &[_] = match op {
            Op::GroupAsyncCopy => &[(3, Store), (4, Load)],
            Op::SubgroupBlockReadINTEL | Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixLoadNV => {
                &[(2, Load)]
            }
            Op::SubgroupBlockWriteINTEL
            | Op::CooperativeMatrixStoreKHR
            | Op::CooperativeMatrixStoreNV
            | Op::AtomicFlagClear => &[(0, Store)],
            _ => return false,
        };
        touched.iter().for_each(|&(position, direction)| {
            self.touch(instruction, position, direction, Operand::UNKNOWN)
        });
        self.opaque(instruction, std::iter::empty());
        true
    }

    /// `vloadn` and `vstoren` are plain accesses to a vector, which has no padding. `None` for any other instruction.
    pub fn vector_access(&mut self, instruction: Instruction, op: ClOp) -> Option<()> {
        let (vector, offset) = match op {
            ClOp::vloadn => (self.result_type(instruction), 4),
            ClOp::vstoren => (self.type_of(instruction.id(4)), 5),
            _ => return None,
        };
        let stride = self.program.types.get(vector.component).size? * u64::from(vector.numeric.components);
        let width = self.type_of(instruction.id(offset)).width().filter(|&width| width <= 64)?;
        let (index, base) = (self.operand_at(instruction, offset), self.operand_at(instruction, offset + 1));
        let moves = smallvec::smallvec![Move::Step { index, width, stride }];
        let pointer = self.computed(Type::POINTER, Action::Chain { base, moves });
        let transfer = Transfer { size: Some(stride), manner: Manner::Plain };
        if op == ClOp::vloadn {
            self.define(instruction, Action::Load { kind: vector.kind, from: pointer, transfer });
        } else {
            let value = self.operand_at(instruction, 4);
            self.push(Action::Store { to: pointer, value, transfer });
        }
        Some(())
    }

    /// Adds the accesses of an instruction of `OpenCL.std`, and gives its other operands.
    pub fn extended_accesses(&mut self, instruction: Instruction, op: ClOp) -> Vec<Id> {
        let count = instruction.tail(4).len().saturating_sub(EXTENDED_WITH_LITERAL.contains(&op).into());
        let mut values = Vec::new();
        for (position, argument) in (4..).zip(instruction.ids(4).take(count)) {
            if !self.module.is_pointer(argument) {
                values.push(argument);
            } else if EXTENDED_LOADS.contains(&op) {
                self.touch(instruction, position, Load, Operand::UNKNOWN);
            } else if EXTENDED_STORES.contains(&op) {
                self.touch(instruction, position, Store, Operand::UNKNOWN);
            } else if !EXTENDED_HINTS.contains(&op) {
                let size = self.pointee_size(Some(argument));
                self.touch(instruction, position, Store, size);
            }
        }
        values
    }
}

/// Any bit of the mask at `position` but a hint, such as `Volatile`, keeps an access as it is.
fn manner(access: Instruction, position: usize) -> Manner {
    let hints = MemoryAccess::ALIGNED
        | MemoryAccess::NONTEMPORAL
        | MemoryAccess::ALIAS_SCOPE_INTEL_MASK
        | MemoryAccess::NO_ALIAS_INTEL_MASK;
    if access.operand(position).unwrap_or(0) & !hints.bits() == 0 { Manner::Plain } else { Manner::Ordered }
}
