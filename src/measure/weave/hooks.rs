//! The code that talks to the host part. Its numbers are those of the structs in `profile/host.c`.
//!
//! A work-item gets a *seat* from the host as it starts, and passes its address down to every woven function.

use super::builder::Builder;
use super::probes::Kept;
use super::tasks::{Action, Operation};
use crate::error::Result;
use crate::translate::words::Id;
use spirv::{FunctionControl, MemoryAccess, Op, StorageClass};

/// What woven code can ask of the host.
#[derive(Clone, Copy)]
pub enum Request {
    Enter,
    Leave,
    BeginCall,
    EndCall,
    Count,
    OpenTally,
    CreateTask,
    StartTask,
    ReleaseTask,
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
pub const SEAT_BASES: u64 = 7;

pub const PLAIN: MemoryAccess = MemoryAccess::NONE;

/// What the start of a function leaves for the hooks in the rest.
#[derive(Clone, Copy)]
pub struct Frame {
    pub seat: Id,
    /// Loaded once, since no optimiser can tell that a count leaves it alone.
    pub shortcuts: Id,
    /// The number of the user's line that has called into a library, or 0.
    pub caller: Id,
}

pub struct Hooks<'m> {
    pub builder: Builder<'m>,
    /// The function that passes a request on.
    messenger: Id,
}

impl<'m> Hooks<'m> {
    pub fn new(mut builder: Builder<'m>) -> Self {
        Self { messenger: builder.patch.new_id(), builder }
    }

    pub fn call_host(&mut self, request: Request, arguments: &[Id]) -> Id {
        let b = &mut self.builder;
        let mut operands = [b.number(0); 1 + REQUEST_WORDS];
        operands[..2].copy_from_slice(&[self.messenger, b.number(request as u64)]);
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

    pub fn frame(&mut self, seat: Id, caller: Option<Id>) -> Frame {
        let b = &mut self.builder;
        Frame {
            seat,
            shortcuts: b.load(seat, SEAT_SHORTCUTS, PLAIN),
            caller: caller.unwrap_or_else(|| b.number(0)),
        }
    }

    /// Returns what [`Self::end_call`] takes.
    pub fn begin_call(&mut self, seat: Id, function: usize) -> Id {
        let function = self.builder.number(function as u64);
        self.call_host(Request::BeginCall, &[seat, function])
    }

    pub fn end_call(&mut self, call: Id) {
        self.call_host(Request::EndCall, &[call]);
    }

    /// Tells the host. If the task is started, the answer is its seat.
    pub fn task(&mut self, seat: Id, Operation { object, action }: Operation, caller: Id) -> Id {
        let request = match action {
            Action::Create(_) => Request::CreateTask,
            Action::Start(_) => Request::StartTask,
            Action::Release => Request::ReleaseTask,
        };
        let address = self.builder.address_of(object);
        self.call_host(request, &[seat, address, caller])
    }

    pub fn keep(&mut self, seat: Id, kept: Kept) {
        let address = self.builder.address_of(kept.variable);
        self.builder.store(seat, SEAT_BASES + u64::from(kept.slot), address);
    }

    pub fn forget(&mut self, seat: Id, kept: Kept) {
        let zero = self.builder.number(0);
        self.builder.store(seat, SEAT_BASES + u64::from(kept.slot), zero);
    }

    /// The request goes in an array, whose first word the host replaces with its answer. `page` is where the host
    /// has put its hook.
    pub fn write_messenger(&mut self, page: u64) -> Result<()> {
        let b = &mut self.builder;
        let trampoline = b.patch.import_function(TRAMPOLINE, b.long, &[b.long; 5])?;
        let length = b.number(REQUEST_WORDS as u64);
        let array_type = b.patch.type_id(Op::TypeArray, &[b.long.0, length.0]);
        let [to_array, to_word] =
            [array_type, b.long].map(|pointee| b.patch.pointer_type(StorageClass::Function, pointee));

        let parameters =
            b.begin_function(self.messenger, b.long, FunctionControl::DONT_INLINE, &[b.long; REQUEST_WORDS]);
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
        let (page, one) = (b.number(page), b.number(1));
        let (request, map, hook) =
            (b.address_of(array), b.load(page, PAGE_MAP, PLAIN), b.load(page, PAGE_HOOK, PLAIN));
        b.compute(Op::FunctionCall, &[trampoline, request, map, one, one, hook]);
        let answer = b.compute(Op::Load, &[words[0]]);
        b.code.push(Op::ReturnValue, &[answer.0]);
        b.code.push(Op::FunctionEnd, &[]);
        Ok(())
    }
}
