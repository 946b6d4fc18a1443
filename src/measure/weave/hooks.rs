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
use crate::error::Result;
use crate::translate::source::Module;
use crate::translate::words::Id;
use spirv::{FunctionControl, MemoryAccess, Op, SelectionControl, StorageClass};
use std::collections::BTreeMap;

/// What woven code can ask of the host.
#[derive(Clone, Copy)]
enum Request {
    Enter,
    Leave,
    BeginCall,
    EndCall,
    Count,
}

/// A request and its arguments.
const REQUEST_WORDS: usize = 7;

/// The function of the C library through which a kernel reaches the host. The emulator's compiler
/// crashes on a call through a pointer in any module that has a pipe, and will not leave a name of
/// ours unresolved. But it does link to the C library, and a search of one element calls its comparison once.
pub const TRAMPOLINE: &str = "bsearch";

const PAGE_HOOK: u64 = 0;
const PAGE_MAP: u64 = 1;

const SEAT_SHORTCUTS: u64 = 0;
const SEAT_IS_ENTERING: u64 = 1;
const SEAT_BASES: u64 = 6;

const SHORTCUT_CELLS: u64 = 0;
const SHORTCUT_COUNTS: u64 = 1;
const SHORTCUT_SLOT: u64 = 2;
const SHORTCUT_OBJECT_BYTES: u64 = 3;
const SHORTCUT_BYTES: u64 = 32;

/// A branch weight, against 1.
const LIKELY: u32 = 2000;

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
    page: u64,
    /// The function that passes a request on.
    caller: Id,
    counters: BTreeMap<Counter, Id>,
}

impl<'m> Hooks<'m> {
    pub fn new(mut builder: Builder<'m>, page: u64) -> Self {
        Self { page, caller: builder.patch.new_id(), builder, counters: BTreeMap::new() }
    }

    fn call_host(&mut self, request: Request, arguments: &[Id]) -> Id {
        let b = &mut self.builder;
        let mut operands = [b.number(0); 1 + REQUEST_WORDS];
        operands[..2].copy_from_slice(&[self.caller, b.number(request as u64)]);
        operands[2..][..arguments.len()].copy_from_slice(arguments);
        b.compute(Op::FunctionCall, &operands)
    }

    /// Returns the seat. A work-item gives the items in its group and the groups in its launch.
    pub fn enter(&mut self, kernel: usize, launch: Option<[Id; 2]>) -> Id {
        let (zero, kernel) = (self.builder.number(0), self.builder.number(kernel as u64));
        let [items, groups] = launch.unwrap_or([zero; 2]);
        let seat = self.call_host(Request::Enter, &[kernel, items, groups]);
        self.builder.store(seat, SEAT_IS_ENTERING, zero);
        seat
    }

    pub fn leave(&mut self, seat: Id, is_work_item: bool) {
        let is_work_item = self.builder.number(is_work_item.into());
        self.call_host(Request::Leave, &[seat, is_work_item]);
    }

    /// Returns what [`Self::end_call`] takes.
    pub fn begin_call(&mut self, seat: Id, function: usize) -> Id {
        let function = self.builder.number(function as u64);
        self.call_host(Request::BeginCall, &[seat, function])
    }

    pub fn end_call(&mut self, call: Id) {
        self.call_host(Request::EndCall, &[call]);
    }

    pub fn keep(&mut self, seat: Id, kept: Kept) {
        let address = self.builder.address_of(kept.variable);
        self.builder.store(seat, SEAT_BASES + u64::from(kept.slot), address);
    }

    pub fn forget(&mut self, seat: Id, kept: Kept) {
        let zero = self.builder.number(0);
        self.builder.store(seat, SEAT_BASES + u64::from(kept.slot), zero);
    }

    /// Loaded once for a function, since no optimiser can tell that a count leaves it alone.
    pub fn shortcuts(&mut self, seat: Id) -> Id {
        self.builder.load(seat, SEAT_SHORTCUTS, PLAIN)
    }

    pub fn count(&mut self, module: &Module, seat: Id, shortcuts: Id, count: &Count) {
        let b = &mut self.builder;
        let probe = b.number(count.probe.into());
        let (root, address) = (b.address_of(count.root), b.address_of(count.operands.pointer));
        match count.operands.size {
            Size::Fixed(0) => {}
            Size::Fixed(size) => {
                let counter = Counter { is_direct: count.is_direct, size };
                let function = *self.counters.entry(counter).or_insert_with(|| b.patch.new_id());
                b.value(Op::FunctionCall, b.void, &[function, seat, shortcuts, probe, root, address]);
            }
            Size::Computed(size) => {
                let is_long = module.type_of(size).and_then(|integer| integer.operand(1)) == Some(64);
                let size = if is_long { size } else { b.compute(Op::UConvert, &[size]) };
                let address = if count.is_direct { b.compute(Op::ISub, &[address, root]) } else { address };
                let zero = b.number(0);
                self.call_host(Request::Count, &[seat, probe, root, address, size, zero]);
            }
        }
    }

    /// Writes the functions that the hooks have called.
    pub fn write_functions(&mut self) -> Result<()> {
        for (counter, id) in std::mem::take(&mut self.counters) {
            let parameters = self.builder.begin_function(id, self.builder.void, FunctionControl::INLINE);
            self.write_counter_body(counter, parameters);
            self.builder.code.push(Op::FunctionEnd, &[]);
        }
        self.write_caller()
    }

    /// The request goes in an array, whose first word the host replaces with its answer.
    fn write_caller(&mut self) -> Result<()> {
        let b = &mut self.builder;
        let trampoline = b.patch.import_function(TRAMPOLINE, b.long, &[b.long; 5])?;
        let length = b.number(REQUEST_WORDS as u64);
        let array_type = b.patch.type_id(Op::TypeArray, &[b.long.0, length.0]);
        let [to_array, to_word] =
            [array_type, b.long].map(|pointee| b.patch.pointer_type(StorageClass::Function, pointee));

        let parameters: [_; REQUEST_WORDS] =
            b.begin_function(self.caller, b.long, FunctionControl::DONT_INLINE);
        let [entry, array] = [(); 2].map(|()| b.patch.new_id());
        b.code.push(Op::Label, &[entry.0]);
        b.code.push(Op::Variable, &[to_array.0, array.0, StorageClass::Function as u32]);
        let mut words = Vec::new();
        for (index, parameter) in (0..).zip(parameters) {
            let index = b.number(index);
            let word = b.value(Op::InBoundsAccessChain, to_word, &[array, index]);
            b.code.push(Op::Store, &[word.0, parameter.0]);
            words.push(word);
        }
        let (page, one) = (b.number(self.page), b.number(1));
        let (request, map, hook) =
            (b.address_of(array), b.load(page, PAGE_MAP, PLAIN), b.load(page, PAGE_HOOK, PLAIN));
        b.compute(Op::FunctionCall, &[trampoline, request, map, one, one, hook]);
        let answer = b.compute(Op::Load, &[words[0]]);
        b.code.push(Op::ReturnValue, &[answer.0]);
        b.code.push(Op::FunctionEnd, &[]);
        Ok(())
    }

    fn write_counter_body(&mut self, counter: Counter, [seat, shortcuts, probe, root, address]: [Id; 5]) {
        let b = &mut self.builder;
        let [entry, inline, through_host, done] = [(); 4].map(|()| b.patch.new_id().0);
        let boolean = b.patch.type_id(Op::TypeBool, &[]);
        let shift = counter.size.trailing_zeros();

        b.code.push(Op::Label, &[entry]);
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
        b.code.push(Op::BranchConditional, &[has_cell.0, inline, through_host, LIKELY, 1]);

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
        self.call_host(Request::Count, &[seat, probe, root, address, size, step]);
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
