//! The instructions that touch memory, and what each of them may touch.

use super::Tracer;
use super::heap::Span;
use super::value::{Pointer, Region, Value};
use crate::source::place::Place;
use crate::words::{Id, Instruction, Offset, grammar};
use spirv::{Op, OpenclStd100Op as ClOp, StorageClass};

/// The instructions of `OpenCL.std` that read through a pointer. Others write a second result.
const EXTENDED_LOADS: [ClOp; 4] = [ClOp::vloadn, ClOp::vload_half, ClOp::vload_halfn, ClOp::vloada_halfn];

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

/// The function that the translator writes for a `memset` that it cannot turn into a copy.
const FILL: &[u8] = b"spirv.llvm_memset";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Load,
    Store,
}

/// An instruction as a load or as a store. A copy or an atomic update is one of each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub at: Offset,
    pub access: Access,
}

/// The bytes of a place that a site may touch, in one calling context.
pub struct Hit {
    pub place: Place,
    pub site: Site,
    pub span: Span,
}

impl Tracer<'_> {
    pub(super) fn access(&mut self, instruction: Instruction, op: Op) {
        let size_at = |position| instruction.id(position).and_then(|id| self.pointee_size(id));
        match op {
            Op::Load | Op::AtomicLoad => {
                let size = instruction.id(0).and_then(|loaded| self.module.size_of(loaded));
                let pointer = self.touch(instruction, 2, Access::Load, size);
                let value = self.heap.load(&pointer, size);
                self.define(instruction, self.if_trusted(Some(value)));
            }
            Op::Store => self.store(instruction),
            Op::CopyMemory => self.copy(instruction, size_at(0)),
            Op::CopyMemorySized => {
                let size = self.byte_count(instruction, 2);
                self.copy(instruction, size);
            }
            Op::AtomicStore | Op::AtomicFlagClear => self.overwrite(instruction, 0, size_at(0)),
            Op::ReadPipeBlockingALTERA | Op::WritePipeBlockingALTERA => {
                let size = self.byte_count(instruction, 2);
                self.transfer(instruction, 1, op == Op::ReadPipeBlockingALTERA, size);
            }
            Op::ReadPipe | Op::WritePipe => {
                let size = self.byte_count(instruction, 4);
                self.transfer(instruction, 3, op == Op::ReadPipe, size);
            }
            Op::GroupAsyncCopy => {
                self.overwrite(instruction, 3, None);
                self.transfer(instruction, 4, false, None);
            }
            Op::SubgroupBlockReadINTEL | Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixLoadNV => {
                self.transfer(instruction, 2, false, None);
            }
            Op::SubgroupBlockWriteINTEL | Op::CooperativeMatrixStoreKHR | Op::CooperativeMatrixStoreNV => {
                self.overwrite(instruction, 0, None);
            }
            Op::ExtInst => self.extended(instruction),
            _ if is_atomic_update(op) => self.update(instruction, 2, size_at(2)),
            _ => self.use_somehow(instruction, op, grammar::value_operands(instruction)),
        }
        if op == Op::AtomicStore || is_atomic_update(op) {
            instruction.ids(3).for_each(|id| self.lose(id));
        }
    }

    pub(super) fn lose(&mut self, id: Id) {
        if let address @ Value::Pointer(_) = self.known(id) {
            let address = address.clone();
            self.heap.escape(&address);
        }
    }

    fn store(&mut self, store: Instruction) {
        let stored = store.id(1).and_then(|id| self.module.definition(id)?.id(0));
        let size = stored.and_then(|stored| self.module.size_of(stored));
        let from = store.id(1).and_then(|id| self.stepped(id));
        let counts = from.is_some_and(|from| from.is(Op::Load) && from.id(2) == store.id(0));
        let (pointer, value) = (self.touch(store, 0, Access::Store, size), self.operand(store, 1));
        self.heap.store(&pointer, size, &value, counts || self.widens());
    }

    fn copy(&mut self, copy: Instruction, size: Option<u64>) {
        let (target, source) =
            (self.touch(copy, 0, Access::Store, size), self.touch(copy, 1, Access::Load, size));
        self.heap.copy(&target, &source, size, self.widens());
    }

    pub(super) fn is_fill(&self, function: usize) -> bool {
        self.module
            .symbol(self.module.functions()[function].id)
            .is_some_and(|symbol| symbol.starts_with(FILL))
    }

    pub(super) fn fill(&mut self, call: Instruction) {
        let size = self.byte_count(call, 5);
        self.overwrite(call, 3, size);
    }

    /// A function without a body may do anything with its arguments.
    pub(super) fn call_unknown(&mut self, call: Instruction) {
        self.use_somehow(call, Op::FunctionCall, (3..).zip(call.ids(3)));
    }

    /// So may any instruction that is not followed, unless it is known to leave memory alone.
    fn use_somehow(&mut self, user: Instruction, op: Op, operands: impl Iterator<Item = (usize, Id)>) {
        for (position, id) in operands {
            if self.module.is_pointer(id) && !only_passes_on(op) {
                self.update(user, position, None);
            }
            self.lose(id);
        }
    }

    fn extended(&mut self, instruction: Instruction) {
        let is_among = |ops: &[ClOp]| ops.iter().any(|&op| instruction.operand(3) == Some(op as u32));
        let ids = instruction.tail(4).len().saturating_sub(is_among(&EXTENDED_WITH_LITERAL).into());
        for (position, argument) in (4..).zip(instruction.ids(4).take(ids)) {
            if self.module.is_pointer(argument) && !is_among(&EXTENDED_HINTS) {
                self.transfer(instruction, position, !is_among(&EXTENDED_LOADS), None);
            }
        }
    }

    fn update(&mut self, instruction: Instruction, position: usize, size: Option<u64>) {
        self.transfer(instruction, position, false, size);
        self.overwrite(instruction, position, size);
    }

    /// An access whose data comes from, or goes to, somewhere that is not followed.
    fn transfer(&mut self, instruction: Instruction, position: usize, writes: bool, size: Option<u64>) {
        if writes {
            return self.overwrite(instruction, position, size);
        }
        let source = self.touch(instruction, position, Access::Load, size);
        self.heap.copy(&Value::outside().into_pointer(), &source, size, false);
    }

    fn overwrite(&mut self, instruction: Instruction, position: usize, size: Option<u64>) {
        let target = self.touch(instruction, position, Access::Store, size);
        self.heap.store(&target, size, &Value::UNKNOWN, false);
    }

    /// The most bytes that an operand can ask for.
    fn byte_count(&mut self, instruction: Instruction, position: usize) -> Option<u64> {
        let count = self.number(instruction, position);
        (count.min >= 0).then_some(count.max as u64)
    }

    pub(super) fn pointee_size(&self, pointer: Id) -> Option<u64> {
        self.module.size_of(self.module.pointee(pointer)?)
    }

    pub(super) fn storage_class(&self, pointer: Id) -> Option<StorageClass> {
        StorageClass::from_u32(
            self.module.type_of(pointer).filter(|_| self.module.is_pointer(pointer))?.operand(1)?,
        )
    }

    /// Records an access through the operand at `position`, and returns that pointer.
    fn touch(
        &mut self,
        instruction: Instruction,
        position: usize,
        access: Access,
        size: Option<u64>,
    ) -> Pointer {
        let (pointer, site) =
            (self.operand(instruction, position).into_pointer(), Site { at: instruction.at, access });
        if pointer.untraced || (pointer.aims.is_empty() && !pointer.outside) {
            use StorageClass::{CrossWorkgroup, DeviceOnlyALTERA, HostOnlyALTERA};
            match instruction.id(position).and_then(|id| self.storage_class(id)) {
                Some(CrossWorkgroup | DeviceOnlyALTERA | HostOnlyALTERA) => self.unresolved_global.push(site),
                _ => self.trace.unresolved.push(site),
            }
        }
        for aim in &pointer.aims {
            if matches!(aim.region, Region::Object(object) if !self.heap.objects[object as usize].may_be_memory)
            {
                continue;
            }
            let (place, span) = (self.heap.place(aim.region), Span::new(aim.offset, size));
            self.trace.hits.push(Hit { place, site, span });
            if aim.is_innermost {
                let inner = self.catalog.members.touched(self.module, place, span);
                self.trace.hits.extend(inner.into_iter().map(|(place, span)| Hit { place, site, span }));
            }
        }
        pointer
    }
}

fn is_atomic_update(op: Op) -> bool {
    (Op::AtomicExchange as u32..=Op::AtomicXor as u32).contains(&(op as u32))
        || matches!(op, Op::AtomicFlagTestAndSet | Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT)
}

/// Whether it takes a pointer without going through it. The code behind a call is traced by itself.
fn only_passes_on(op: Op) -> bool {
    matches!(
        op,
        Op::CompositeConstruct
            | Op::CompositeInsert
            | Op::VectorInsertDynamic
            | Op::GenericPtrMemSemantics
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
