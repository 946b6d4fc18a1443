//! The code that talks to the host part. Its numbers are those of the structs in `profile/host.c`.
//!
//! A work-item gets a *seat* from the host as it starts, and passes its address down to every woven
//! function. An access then counts inline, through its probe's *shortcut*:
//!
//! ```text
//! shortcut = seat->shortcuts + probe
//! cell = rotate_right(offset, shift)      // huge if the offset is negative or misaligned
//! if (cell < shortcut->cells) shortcut->counts[cell]++; else host_count(...);
//! ```

use super::builder::Builder;
use super::operands::Size;
use super::probes::{Count, Kept};
use crate::source::Module;
use crate::words::Id;
use spirv::{FunctionControl, MemoryAccess, Op, SelectionControl, StorageClass};
use std::collections::BTreeMap;

/// The words of the page.
#[derive(Clone, Copy)]
enum Page {
    Map,
    Enter,
    Leave,
    BeginCall,
    EndCall,
    Count,
}

const SEAT_SHORTCUTS: u64 = 0;
const SEAT_IS_ENTERING: u64 = 1;
const SEAT_BASES: u64 = 5;

const SHORTCUT_CELLS: u64 = 0;
const SHORTCUT_COUNTS: u64 = 1;
const SHORTCUT_SLOT: u64 = 2;
const SHORTCUT_OBJECT_BYTES: u64 = 3;
const SHORTCUT_BYTES: u64 = 32;

const PLAIN: MemoryAccess = MemoryAccess::NONE;

/// Counting branches, so it goes in functions of its own. The module's blocks, and with them its
/// phis and loop controls, stay as they are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Counter {
    is_direct: bool,
    size: u64,
}

pub struct Hooks<'m> {
    pub builder: Builder<'m>,
    page: Id,
    counters: BTreeMap<Counter, Id>,
}

impl<'m> Hooks<'m> {
    pub fn new(mut builder: Builder<'m>, page: u64) -> Self {
        Self { page: builder.number(page), builder, counters: BTreeMap::new() }
    }

    fn call_host(&mut self, hook: Page, arguments: &[Id]) -> Id {
        let b = &mut self.builder;
        let function_type = b.function_type(b.long, arguments.len());
        let pointer_type = b.patch.pointer_type(StorageClass::CodeSectionINTEL, function_type);
        let address = b.load(self.page, hook as u64, PLAIN);
        let pointer = b.value(Op::ConvertUToPtr, pointer_type, &[address]);
        b.compute(Op::FunctionPointerCallINTEL, &[&[pointer], arguments].concat())
    }

    /// Returns the seat. A work-item gives the items in its group and the groups in its launch.
    pub fn enter(&mut self, kernel: usize, launch: Option<[Id; 2]>) -> Id {
        let (zero, kernel) = (self.builder.number(0), self.builder.number(kernel as u64));
        let map = self.builder.load(self.page, Page::Map as u64, PLAIN);
        let [items, groups] = launch.unwrap_or([zero; 2]);
        let seat = self.call_host(Page::Enter, &[map, kernel, items, groups]);
        self.builder.store(seat, SEAT_IS_ENTERING, zero);
        seat
    }

    pub fn leave(&mut self, seat: Id, is_work_item: bool) {
        let is_work_item = self.builder.number(is_work_item.into());
        self.call_host(Page::Leave, &[seat, is_work_item]);
    }

    /// Returns what [`Self::end_call`] takes.
    pub fn begin_call(&mut self, seat: Id, function: usize) -> Id {
        let function = self.builder.number(function as u64);
        self.call_host(Page::BeginCall, &[seat, function])
    }

    pub fn end_call(&mut self, call: Id) {
        self.call_host(Page::EndCall, &[call]);
    }

    pub fn keep(&mut self, seat: Id, kept: Kept) {
        let address = self.builder.address_of(kept.variable);
        self.builder.store(seat, SEAT_BASES + u64::from(kept.slot), address);
    }

    pub fn forget(&mut self, seat: Id, kept: Kept) {
        let zero = self.builder.number(0);
        self.builder.store(seat, SEAT_BASES + u64::from(kept.slot), zero);
    }

    pub fn count(&mut self, module: &Module, seat: Id, count: &Count) {
        let b = &mut self.builder;
        let probe = b.number(count.probe.into());
        let (root, address) = (b.address_of(count.root), b.address_of(count.operands.pointer));
        match count.operands.size {
            Size::Fixed(0) => {}
            Size::Fixed(size) => {
                let counter = Counter { is_direct: count.is_direct, size };
                let function = *self.counters.entry(counter).or_insert_with(|| b.patch.new_id());
                b.value(Op::FunctionCall, b.void, &[function, seat, probe, root, address]);
            }
            Size::Computed(size) => {
                let is_long = module.type_of(size).and_then(|integer| integer.operand(1)) == Some(64);
                let size = if is_long { size } else { b.compute(Op::UConvert, &[size]) };
                let address = if count.is_direct { b.compute(Op::ISub, &[address, root]) } else { address };
                let zero = b.number(0);
                self.call_host(Page::Count, &[seat, probe, root, address, size, zero]);
            }
        }
    }

    /// Writes the functions that [`Self::count`] has called.
    pub fn write_counters(&mut self) {
        for (counter, id) in std::mem::take(&mut self.counters) {
            let b = &mut self.builder;
            let function_type = b.function_type(b.void, 4);
            b.code.push(Op::Function, &[b.void.0, id.0, FunctionControl::INLINE.bits(), function_type.0]);
            let parameters = [(); 4].map(|()| b.compute(Op::FunctionParameter, &[]));
            self.write_counter_body(counter, parameters);
            self.builder.code.push(Op::FunctionEnd, &[]);
        }
    }

    fn write_counter_body(&mut self, counter: Counter, [seat, probe, root, address]: [Id; 4]) {
        let b = &mut self.builder;
        let [entry, inline, through_host, done] = [(); 4].map(|()| b.patch.new_id().0);
        let boolean = b.patch.type_id(Op::TypeBool, &[]);
        let shift = counter.size.trailing_zeros();

        b.code.push(Op::Label, &[entry]);
        let shortcuts = b.load(seat, SEAT_SHORTCUTS, PLAIN);
        let shortcut = b.element(shortcuts, probe, SHORTCUT_BYTES);
        let mut base = root;
        if !counter.is_direct {
            let slot = b.load(shortcut, SHORTCUT_SLOT, PLAIN);
            let shifted_seat = b.element(seat, slot, 8);
            base = b.load(shifted_seat, SEAT_BASES, PLAIN);
        }
        let offset = b.compute(Op::ISub, &[address, base]);
        let cell = rotate_right(b, offset, shift);
        let cells = b.load(shortcut, SHORTCUT_CELLS, PLAIN);
        let mut has_cell = b.value(Op::ULessThan, boolean, &[cell, cells]);
        if !counter.is_direct {
            let (root_offset, bytes) =
                (b.compute(Op::ISub, &[root, base]), b.load(shortcut, SHORTCUT_OBJECT_BYTES, PLAIN));
            let holds_root = b.value(Op::ULessThan, boolean, &[root_offset, bytes]);
            has_cell = b.value(Op::LogicalAnd, boolean, &[has_cell, holds_root]);
        }
        b.code.push(Op::SelectionMerge, &[done, SelectionControl::NONE.bits()]);
        b.code.push(Op::BranchConditional, &[has_cell.0, inline, through_host]);

        b.code.push(Op::Label, &[inline]);
        let counts = b.load(shortcut, SHORTCUT_COUNTS, PLAIN);
        let count = b.element(counts, cell, 8);
        let (before, one) = (b.load(count, 0, MemoryAccess::VOLATILE), b.number(1));
        let after = b.compute(Op::IAdd, &[before, one]);
        b.store(count, 0, after);
        b.code.push(Op::Branch, &[done]);

        b.code.push(Op::Label, &[through_host]);
        // An array whose address the host never sees can still be kept in registers.
        let (root, address) = if counter.is_direct { (b.number(0), offset) } else { (root, address) };
        let (size, step) = (b.number(counter.size), b.number(1 << shift));
        self.call_host(Page::Count, &[seat, probe, root, address, size, step]);
        let code = &mut self.builder.code;
        code.push(Op::Branch, &[done]);

        code.push(Op::Label, &[done]);
        code.push(Op::Return, &[]);
    }
}

fn rotate_right(b: &mut Builder, value: Id, bits: u32) -> Id {
    if bits == 0 {
        return value;
    }
    let (down, up) = (b.number(bits.into()), b.number(64 - u64::from(bits)));
    let low = b.compute(Op::ShiftRightLogical, &[value, down]);
    let high = b.compute(Op::ShiftLeftLogical, &[value, up]);
    b.compute(Op::BitwiseOr, &[low, high])
}
