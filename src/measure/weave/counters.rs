//! The code that counts. An access counts inline, through its probe's *shortcut*:
//!
//! ```text
//! shortcut = seat->shortcuts + probe
//! cell = rotate_right(offset, shift)      // huge if the offset is negative or misaligned
//! if (cell < shortcut->cells) shortcut->counts[cell]++; else host_count(...);
//! ```
//!
//! A function finds its tally the same way, once for each call. A probe that has a table in it needs no shortcut,
//! and its test often folds away. A library's sites count for each of their callers apart,
//! so their shortcuts are a small cache, in which each entry says whose it is.
//!
//! All this branches, so it goes in functions of its own. The module's blocks, and with them its phis and loop
//! controls, stay as they are.

use super::builder::Builder;
use super::hooks::{Frame, Hooks, PLAIN, Request, SEAT_BASES};
use super::loops::Condition;
use super::operands::Size;
use super::probes::Count;
use super::tallies::{Event, Step, Tally};
use crate::measure::profile::map::{Map, SHARED_SHORTCUTS};
use crate::translate::source::Module;
use crate::translate::words::Id;
use rustc_hash::FxHashMap;
use spirv::{FunctionControl, MemoryAccess, Op, SelectionControl};

const SHORTCUT_CELLS: u64 = 0;
const SHORTCUT_COUNTS: u64 = 1;
const SHORTCUT_SLOT: u64 = 2;
const SHORTCUT_OBJECT_BYTES: u64 = 3;
const SHORTCUT_SITE: u64 = 4;
const SHORTCUT_BYTES: u64 = 40;

/// Keeps neighbouring probes with neighbouring callers apart in the cache.
const SPREAD: u64 = 37;

/// A branch weight, against 1.
const LIKELY: u32 = 2000;

/// A function that hooks call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Helper {
    Count(Counter),
    OpenTally { takes_caller: bool },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Counter {
    object: Object,
    size: u64,
    /// Those of the probe's table, which it then takes in place of the shortcuts.
    cells: Option<u16>,
    takes_caller: bool,
    /// It takes the pointers as they are, so that a probe is one short instruction.
    root_type: Id,
    pointer_type: Id,
}

/// Where a counter finds the start of its object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Object {
    Root,
    /// The probe has one candidate, whose slot and size it passes.
    Given,
    /// That which the probe last met, as its shortcut says.
    Latest,
}

pub struct Counters<'a> {
    module: &'a Module<'a>,
    map: &'a Map,
    helpers: FxHashMap<Helper, Id>,
    /// The address of the tally of the function that is being woven.
    tally: Id,
    /// By probe, the address of its table in that tally, and its cells.
    tables: FxHashMap<u32, (Id, u16)>,
}

impl<'a> Counters<'a> {
    pub fn new(module: &'a Module<'a>, map: &'a Map) -> Self {
        Self { module, map, helpers: FxHashMap::default(), tally: Id(0), tables: FxHashMap::default() }
    }

    fn helper(&mut self, b: &mut Builder, helper: Helper) -> Id {
        *self.helpers.entry(helper).or_insert_with(|| b.patch.new_id())
    }

    pub fn count(&mut self, hooks: &mut Hooks, frame: Frame, count: &Count) {
        let (b, points_to) = (&mut hooks.builder, &self.map.probes[count.probe as usize].points_to);
        let &Count { root, takes_caller, .. } = count;
        let (probe, pointer) = (b.number(count.probe.into()), count.operands.pointer);
        let size = match count.operands.size {
            Size::Fixed(0) => return,
            Size::Fixed(size) => size,
            Size::Computed(size) => {
                let (size, zero) = (self.widened(b, size), b.number(0));
                let (root, address) = (b.address_of(root), b.address_of(pointer));
                let address =
                    if points_to.is_direct { b.compute(Op::ISub, &[address, root]) } else { address };
                let site = site_of(b, probe, takes_caller.then_some(frame.caller));
                hooks.call_host(Request::Count, &[frame.seat, site, root, address, size, zero]);
                return;
            }
        };
        let only = match points_to.candidates[..] {
            [only] if !points_to.is_direct => Some(&self.map.objects[only as usize]),
            _ => None,
        };
        let given = only.and_then(|only| Some([b.number(only.slot?.into()), b.number(only.bytes?)]));
        let object = match given {
            Some(_) => Object::Given,
            None if points_to.is_direct => Object::Root,
            None => Object::Latest,
        };
        let type_of = |value| self.module.definition(value).and_then(|it| it.id(0)).unwrap_or(b.long);
        let (table, cells) = self.tables.get(&count.probe).copied().unzip();
        let (root_type, pointer_type) = (type_of(root), type_of(pointer));
        let counter = Counter { object, size, cells, takes_caller, root_type, pointer_type };
        let [slot, bytes] = given.unwrap_or([frame.caller; 2]);
        let helper = self.helper(b, Helper::Count(counter));
        let operands = [
            helper,
            frame.seat,
            table.unwrap_or(frame.shortcuts),
            probe,
            root,
            pointer,
            frame.caller,
            slot,
            bytes,
        ];
        b.value(Op::FunctionCall, b.void, &operands[..=counter.parameters()]);
    }

    /// Starts on a function.
    pub fn begin(&mut self, b: &mut Builder, frame: Frame, tally: Option<&Tally>, takes_caller: bool) {
        self.tables.clear();
        let Some((&Tally { position, .. }, listed)) = tally.zip(self.map.tallies.as_ref()) else { return };
        let (listed, helper) = (&listed[position], self.helper(b, Helper::OpenTally { takes_caller }));
        let [number, counters] =
            [self.map.probes.len() + position, listed.counters()].map(|it| b.number(it as u64));
        self.tally = b.compute(
            Op::FunctionCall,
            &[helper, frame.seat, frame.shortcuts, number, frame.caller, counters],
        );
        let mut end = listed.counters() as u64;
        for table in listed.tables.iter().rev() {
            end -= u64::from(table.cells);
            let offset = b.number(end * 8);
            self.tables.insert(table.probe, (b.compute(Op::IAdd, &[self.tally, offset]), table.cells));
        }
    }

    /// The map's `Loop` and `Exchange` say what their two counters are.
    pub fn step(&self, b: &mut Builder, step: &Step) {
        let tally = self.tally;
        let (first, second) = (step.counter as u64, step.counter as u64 + 1);
        let (zero, one) = (b.number(0), b.number(1));
        let one_if = |b: &mut Builder, condition| match condition {
            Some(Condition { value, is: true }) => b.compute(Op::Select, &[value, one, zero]),
            Some(Condition { value, is: false }) => b.compute(Op::Select, &[value, zero, one]),
            None => one,
        };
        match step.event {
            Event::Entry(condition) | Event::Iteration(condition) => {
                let amount = one_if(b, condition);
                update(
                    b,
                    tally,
                    if matches!(step.event, Event::Entry(_)) { first } else { second },
                    Op::IAdd,
                    amount,
                );
            }
            Event::WaitBegins => update(b, tally, second, Op::IAdd, one),
            Event::WaitEnds => {
                update(b, tally, first, Op::IAdd, one);
                update(b, tally, second, Op::ISub, one);
            }
            Event::Attempt(status) => {
                let status = self.widened(b, status);
                let has_succeeded = b.test(Op::IEqual, status, zero);
                let amount = b.compute(Op::Select, &[has_succeeded, one, zero]);
                update(b, tally, first, Op::IAdd, amount);
                let has_failed = b.compute(Op::ISub, &[one, amount]);
                b.store(tally, second, has_failed);
            }
        }
    }

    fn widened(&self, b: &mut Builder, integer: Id) -> Id {
        let is_long = self.module.type_of(integer).and_then(|it| it.operand(1)) == Some(64);
        if is_long { integer } else { b.compute(Op::UConvert, &[integer]) }
    }

    /// Writes the functions that the hooks have called.
    pub fn write_helpers(self, hooks: &mut Hooks) {
        let mut helpers = Vec::from_iter(self.helpers);
        helpers.sort_unstable_by_key(|&(_, id)| id);
        for (helper, id) in helpers {
            match helper {
                Helper::Count(counter) => counter.write(hooks, id),
                Helper::OpenTally { takes_caller } => write_opener(hooks, id, takes_caller),
            }
            hooks.builder.code.push(Op::FunctionEnd, &[]);
        }
    }
}

fn update(b: &mut Builder, counters: Id, counter: u64, op: Op, amount: Id) {
    let before = b.load(counters, counter, MemoryAccess::VOLATILE);
    let after = b.compute(op, &[before, amount]);
    b.store(counters, counter, after);
}

/// What the host knows a probe or tally by.
fn site_of(b: &mut Builder, number: Id, caller: Option<Id>) -> Id {
    caller.map_or(number, |caller| b.element(number, caller, 1 << 32))
}

struct Shortcut {
    /// 0 for a probe with a table.
    address: Id,
    site: Id,
    /// 0 if it is not yet open, or is another site's.
    cells: Id,
}

impl Shortcut {
    fn find(b: &mut Builder, shortcuts: Id, number: Id, caller: Option<Id>) -> Self {
        let (site, shared) = (site_of(b, number, caller), SHARED_SHORTCUTS as u64);
        let (position, op, operand) = match caller {
            Some(caller) => (b.element(caller, number, SPREAD), Op::BitwiseAnd, b.number(shared - 1)),
            None => (number, Op::IAdd, b.number(shared)),
        };
        let position = b.compute(op, &[position, operand]);
        let address = b.element(shortcuts, position, SHORTCUT_BYTES);
        let mut cells = b.load(address, SHORTCUT_CELLS, PLAIN);
        if caller.is_some() {
            let (owner, zero) = (b.load(address, SHORTCUT_SITE, PLAIN), b.number(0));
            let is_ours = b.test(Op::IEqual, owner, site);
            cells = b.compute(Op::Select, &[is_ours, cells, zero]);
        }
        Self { address, site, cells }
    }
}

impl Counter {
    /// It takes no more than it needs of the seat, shortcuts, probe, root, pointer, caller, slot and size.
    fn parameters(self) -> usize {
        if self.object == Object::Given { 8 } else { 5 + usize::from(self.takes_caller) }
    }

    fn write(self, hooks: &mut Hooks, id: Id) {
        let b = &mut hooks.builder;
        let types = [b.long, b.long, b.long, self.root_type, self.pointer_type, b.long, b.long, b.long];
        let parameters = b.begin_function(id, b.void, FunctionControl::INLINE, &types[..self.parameters()]);
        let [seat, counters, probe, root, pointer] = std::array::from_fn(|position| parameters[position]);
        let [entry, inline, through_host, done] = [(); 4].map(|()| b.patch.new_id().0);

        b.code.push(Op::Label, &[entry]);
        let (root, address) = (b.address_of(root), b.address_of(pointer));
        let caller = self.takes_caller.then(|| parameters[5]);
        let shortcut = match self.cells {
            Some(cells) => Shortcut {
                address: b.number(0),
                site: site_of(b, probe, caller),
                cells: b.number(cells.into()),
            },
            None => Shortcut::find(b, counters, probe, caller),
        };
        let kept = match self.object {
            Object::Root => None,
            Object::Given => Some([parameters[6], parameters[7]]),
            Object::Latest => {
                Some([SHORTCUT_SLOT, SHORTCUT_OBJECT_BYTES].map(|it| b.load(shortcut.address, it, PLAIN)))
            }
        };
        let base = kept.map_or(root, |[slot, _]| {
            let shifted_seat = b.element(seat, slot, 8);
            b.load(shifted_seat, SEAT_BASES, PLAIN)
        });
        let offset = b.compute(Op::ISub, &[address, base]);
        let cell = rotate_right(b, offset, self.size.trailing_zeros());
        let mut has_cell = b.test(Op::ULessThan, cell, shortcut.cells);
        if let Some([_, bytes]) = kept {
            let root_offset = b.compute(Op::ISub, &[root, base]);
            let holds_root = b.test(Op::ULessThan, root_offset, bytes);
            has_cell = b.test(Op::LogicalAnd, has_cell, holds_root);
        }
        b.code.push(Op::SelectionMerge, &[done, SelectionControl::NONE.bits()]);
        b.code.push(Op::BranchConditional, &[has_cell.0, inline, through_host, LIKELY, 1]);

        b.code.push(Op::Label, &[inline]);
        let counts =
            if self.cells.is_some() { counters } else { b.load(shortcut.address, SHORTCUT_COUNTS, PLAIN) };
        let (count, one) = (b.element(counts, cell, 8), b.number(1));
        update(b, count, 0, Op::IAdd, one);
        b.code.push(Op::Branch, &[done]);

        b.code.push(Op::Label, &[through_host]);
        // An array whose address the host never sees can still be kept in registers.
        let (root, address) = if kept.is_none() { (b.number(0), offset) } else { (root, address) };
        let size = b.number(self.size);
        hooks.call_host(Request::Count, &[seat, shortcut.site, root, address, size, shortcut.address]);
        let code = &mut hooks.builder.code;
        code.push(Op::Branch, &[done]);

        code.push(Op::Label, &[done]);
        code.push(Op::Return, &[]);
    }
}

fn write_opener(hooks: &mut Hooks, id: Id, takes_caller: bool) {
    let b = &mut hooks.builder;
    let parameters = b.begin_function(id, b.long, FunctionControl::INLINE, &[b.long; 5]);
    let [seat, shortcuts, number, caller, counters] = std::array::from_fn(|position| parameters[position]);
    let [entry, open, closed] = [(); 3].map(|()| b.patch.new_id().0);

    b.code.push(Op::Label, &[entry]);
    let (shortcut, zero) =
        (Shortcut::find(b, shortcuts, number, takes_caller.then_some(caller)), b.number(0));
    let is_open = b.test(Op::INotEqual, shortcut.cells, zero);
    b.code.push(Op::BranchConditional, &[is_open.0, open, closed, LIKELY, 1]);

    b.code.push(Op::Label, &[open]);
    let known = b.load(shortcut.address, SHORTCUT_COUNTS, PLAIN);
    b.code.push(Op::ReturnValue, &[known.0]);

    b.code.push(Op::Label, &[closed]);
    let opened = hooks.call_host(Request::OpenTally, &[seat, shortcut.site, counters, shortcut.address]);
    hooks.builder.code.push(Op::ReturnValue, &[opened.0]);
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
