//! Finds what holds at the head of a rolled loop in every iteration: a fixpoint, reached by widening
//! (Cousot and Cousot, POPL 1977) in the domain of congruences (Granger, 1989).
//!
//! Take `for (n = 0; n < size; n += 64) a[n + 3]`. The first pass runs with `n` = 0 and comes back
//! with 64, so `n` varies, in steps that leave its 6 lowest bits alone. The second pass runs with `n`
//! any multiple of 64 and comes back with another, so that guess holds. Its nodes are the loop's.

use super::Machine;
use crate::limits::report as limits;
use crate::predict::graph::access::{Cause, SMALL_BYTES};
use crate::predict::graph::address::Symbol;
use crate::predict::graph::loops::LoopId;
use crate::predict::graph::node::{Holder, NodeId, Operation};
use crate::predict::graph::number::Number;
use crate::predict::unfold::code::Local;
use crate::predict::unfold::state::State;
use crate::predict::unfold::symbols::Int;
use crate::predict::unfold::trips::Counter;
use crate::predict::unfold::values::{Datum, Object, Pointer, PointsTo, Reach, Segment, Value};
use spirv::Op;
use std::collections::BTreeMap;

/// Passes after which an array that still changes in new places, as a shift register does, is taken
/// to change everywhere.
const ELEMENT_PASSES: u32 = 2;

/// Passes after which the elements of an array are no counters, if one of them still widens. In a shift
/// register that starts as zeros, each pass would widen one more.
const COUNTER_PASSES: u32 = 4;

/// No memory has so many words, so such a ceiling says nothing of a bank.
const LOWEST_IDLE_CEILING: i64 = 1 << 28;

/// Some bytes of a local.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    local: u32,
    start: u64,
    end: u64,
}

/// All that a loop changes. Anything else has, in every iteration, the value that it had before.
pub type Variations = BTreeMap<Slot, Variation>;

#[derive(Debug, Clone, PartialEq)]
pub enum Variation {
    /// An induction variable.
    Counter(Stride, Ceiling),
    /// A pointer that walks through one object.
    Cursor {
        object: Object,
        anchor: Option<u32>,
        stride: Stride,
    },
    Pointer {
        targets: Vec<MovingTarget>,
        reach: Option<Reach>,
        may_be_null: bool,
    },
    Anything,
}

/// An integer is its first value plus a multiple of 2 to the power of `bits`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stride {
    bits: u32,
    /// Whether the lanes of a SIMD kernel may disagree on that multiple.
    varies: bool,
    /// The most bits that it has. Those of an `ac_int` need not fill its bytes.
    width: u32,
}

impl Stride {
    const STILL: Self = Self { bits: u32::MAX, varies: false, width: u32::MAX };
}

/// What a counter never passes, as `x = (x + 1) & 255` never passes 255. Nor is it then negative.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ceiling {
    /// No pass has yet started from any value.
    Untried,
    At(i64),
    None,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MovingTarget {
    object: Object,
    anchor: Option<u32>,
    offset: Number,
}

/// The state at the head of any iteration, and the values in it that the loop carries.
pub struct Head {
    state: State,
    carried: Vec<Carried>,
}

struct Carried {
    slot: Slot,
    node: NodeId,
    first: Value,
    any: Value,
    next: Value,
    progress: Option<Symbol>,
}

impl Head {
    pub fn counters(&self) -> Vec<Counter> {
        let counter = |it: &Carried| {
            let (value, first, next) = match (it.any, it.first, it.next) {
                (Value::Int(any), Value::Int(first), Value::Int(next)) => (any, first, next),
                (Value::Pointer(any), Value::Pointer(first), Value::Pointer(next))
                    if first.object == next.object =>
                {
                    (any.offset, first.offset, next.offset)
                }
                _ => return None,
            };
            value.value().is_none().then_some(Counter { value, first, next, progress: it.progress })
        };
        self.carried.iter().filter_map(counter).collect()
    }
}

impl Machine<'_> {
    fn held(&mut self, state: &State, slot: Slot) -> Datum {
        self.values.value_in(state.cells(slot.local), &(slot.start..slot.end))
    }

    /// Turns the current state, which is that before the loop, into the state in any iteration.
    pub fn generalise(&mut self, id: LoopId, variations: &mut Variations) -> Head {
        let (before, position, mut carried) = (self.state.clone(), self.here.position(), Vec::new());
        self.values.steps += variations.len() as u64;
        for (&slot, variation) in variations {
            if self.stack.followed(slot.local).is_none() {
                continue;
            }
            let first = self.held(&before, slot);
            let first =
                self.as_counted(variation, slot, first.value).from(self.values.merge(position, [first]));
            self.widen(variation, slot, first.value, first.value);
            let (any, progress) = self.any_value(variation, slot, first.value);
            let node = match self.is_memory(slot.local) {
                true => NodeId::CONSTANT,
                false => self.add_carried(id, slot, first),
            };
            self.write_local(slot.local, slot.start..slot.end, any.from(node));
            carried.push(Carried { slot, node, first: first.value, any, next: Value::Undefined, progress });
        }
        self.settle_escapes();
        Head { state: self.state.clone(), carried }
    }

    fn add_carried(&mut self, id: LoopId, Slot { local, start, end }: Slot, first: Datum) -> NodeId {
        let node =
            self.values.nodes.add(self.here.position(), Operation::Carried(id), &[first.node, first.node]);
        self.values.note_constant(
            node,
            0,
            first.value,
            (end - start).saturating_mul(8).try_into().unwrap_or(0),
        );
        let Local { variable, phi, .. } = self.stack.locals[local as usize].local;
        let holder = |variable| Holder { node, variable };
        self.values.nodes.holders.extend(variable.or(phi).map(holder));
        node
    }

    /// A counter may get its first value as bytes, by a copy from a constant or from an argument.
    fn as_counted(&mut self, variation: &Variation, slot: Slot, value: Value) -> Value {
        match (variation, value, slot.end - slot.start) {
            (Variation::Counter(..), Value::Bytes { .. }, size @ 1..=8) if value != Value::UNKNOWN => {
                Value::Int(self.values.int(value, 8 * size as u32))
            }
            _ => value,
        }
    }

    /// A value that covers all iterations, and for an induction variable the symbol of its progress.
    fn any_value(&mut self, variation: &Variation, slot: Slot, first: Value) -> (Value, Option<Symbol>) {
        match (variation, first) {
            (&Variation::Counter(stride, ceiling), Value::Int(first)) => {
                let width = self.values.width_of(first, first, slot.end - slot.start).min(stride.width);
                let Ceiling::At(most) = ceiling else {
                    let (value, progress) = self.advanced(first, width, stride);
                    return (Value::Int(value), Some(progress));
                };
                let symbols = &mut self.values.symbols;
                let (varies, first) = (stride.varies || symbols.facts(first).varies, symbols.number(first));
                let any = first.plus(Number::aligned(stride.bits.min(width - 1)));
                (
                    Value::Int(symbols.fresh(
                        any.within(first.min.min(0), first.max.max(most)),
                        width,
                        varies,
                    )),
                    None,
                )
            }
            (&Variation::Cursor { object, anchor, stride }, Value::Pointer(first)) => {
                let (offset, progress) = self.advanced(first.offset, 64, stride);
                (Value::Pointer(Pointer { object, anchor, offset }), Some(progress))
            }
            (&Variation::Pointer { ref targets, reach, may_be_null }, _) => {
                let symbols = &mut self.values.symbols;
                let targets = targets.iter().map(|&MovingTarget { object, anchor, offset }| Pointer {
                    object,
                    anchor,
                    offset: symbols.fresh(offset, 64, true),
                });
                let places = PointsTo { targets: targets.collect(), reach, may_be_null };
                (self.values.pointer_to(places), None)
            }
            _ => (self.values.unknown_bytes(), None),
        }
    }

    fn advanced(&mut self, first: Int, width: u32, Stride { bits, varies, .. }: Stride) -> (Int, Symbol) {
        let progress = self.values.symbols.fresh(Number::aligned(bits.min(width - 1)), width, varies);
        (self.values.symbols.compute(Op::IAdd, width, progress, first), progress.symbol)
    }

    /// Gives each carried value that for the next iteration, which is in the current state.
    pub fn carry(&mut self, head: &mut Head) {
        let back = self.state.clone();
        for carried in &mut head.carried {
            let next = self.held(&back, carried.slot);
            carried.next = next.value;
            if carried.node != NodeId::CONSTANT {
                let node = self.values.merge(self.here.position(), [next]);
                self.values.nodes.carry(carried.node, node);
            }
        }
    }

    /// Makes `variations` cover a pass from `head` to the current state. Says whether they did not.
    pub fn learn(&mut self, variations: &mut Variations, head: &Head, pass: u32) -> bool {
        let (back, mut has_grown, mut widened) = (self.state.clone(), false, Vec::new());
        for (&slot, variation) in variations.iter_mut() {
            if self.stack.followed(slot.local).is_some() {
                let (old, new) = (self.held(&head.state, slot).value, self.held(&back, slot).value);
                if self.widen(variation, slot, old, new) | self.adjust_ceiling(variation, new) {
                    has_grown = true;
                    widened.extend((pass >= COUNTER_PASSES).then_some(slot));
                }
            }
        }
        self.give_up_counting(variations, widened);
        for local in head.state.differences(&back) {
            if self.stack.followed(local).is_none() {
                continue;
            }
            for segment in self.values.segments(head.state.cells(local), back.cells(local)) {
                has_grown |= self.discover(variations, local, segment, pass);
            }
        }
        if has_grown && pass >= limits::LOOP_PASSES {
            for local in head.state.differences(&back) {
                self.escape(Object::Local(local), self.here.doubt(Cause::StepLimit));
            }
        }
        self.settle_escapes();
        has_grown
    }

    /// Takes the arrays that hold `slots` to have no counters. The slots are in order.
    fn give_up_counting(&self, variations: &mut Variations, slots: Vec<Slot>) {
        let array = |slot: Slot| Some((slot.local, self.enclosing_array(slot.local, slot.start)?));
        let mut arrays: Vec<_> = slots.into_iter().filter_map(array).collect();
        arrays.dedup();
        for (local, array) in arrays {
            let [first, end] = [array.start, array.end].map(|start| Slot { local, start, end: 0 });
            for (_, variation) in variations.range_mut(first..end) {
                if matches!(variation, Variation::Counter(..)) {
                    *variation = Variation::Anything;
                }
            }
        }
    }

    /// What comes back from a pass that started from any value bounds every iteration. Says whether
    /// another pass is needed, to make use of that or because it no longer holds.
    fn adjust_ceiling(&self, variation: &mut Variation, new: Value) -> bool {
        let Variation::Counter(_, ceiling) = variation else { return false };
        let new = if let Value::Int(new) = new { self.values.symbols.number(new) } else { Number::ANY };
        let (adjusted, needs_pass) = match *ceiling {
            Ceiling::Untried if new.min >= 0 && new.max < LOWEST_IDLE_CEILING => (Ceiling::At(new.max), true),
            Ceiling::At(most) if new.min >= 0 && new.max <= most => return false,
            Ceiling::At(_) => (Ceiling::None, true),
            Ceiling::Untried | Ceiling::None => (Ceiling::None, false),
        };
        *ceiling = adjusted;
        needs_pass
    }

    fn discover(&mut self, variations: &mut Variations, local: u32, segment: Segment, pass: u32) -> bool {
        let Segment { bytes, first: old, second: new } = segment;
        let slot = Slot { local, start: bytes.start, end: bytes.end };
        let is_same = old.value == new.value && (old.node == new.node || new.value != Value::UNKNOWN);
        let (old, new) = (old.value, new.value);
        if is_same || new == Value::Undefined || variations.contains_key(&slot) {
            return false;
        }
        let array = self.enclosing_array(local, bytes.start).filter(|array| bytes.end <= array.end);
        let array = array.map(|array| Slot { local, start: array.start, end: array.end });
        if let Some(array) = array
            && !old.is_pointer()
            && !new.is_pointer()
        {
            if variations.get(&array) == Some(&Variation::Anything) {
                return false;
            } else if pass >= ELEMENT_PASSES && array != slot && self.flows_through_nodes(local) {
                let starts = (array.start..array.end).step_by((bytes.end - bytes.start) as usize);
                let element =
                    |start: u64| Slot { local, start, end: array.end.min(start + bytes.end - bytes.start) };
                variations.extend(starts.map(element).chain([slot]).map(|slot| (slot, Variation::Anything)));
                return true;
            } else if pass >= ELEMENT_PASSES && array != slot {
                variations.insert(array, Variation::Anything);
                return true;
            }
        }
        let mut variation = match (old, new) {
            (Value::Pointer(Pointer { object, anchor, .. }), _) => {
                Variation::Cursor { object, anchor, stride: Stride::STILL }
            }
            _ if old.is_pointer() || new.is_pointer() => {
                Variation::Pointer { targets: Vec::new(), reach: None, may_be_null: false }
            }
            (_, Value::Int(_)) => Variation::Counter(Stride::STILL, Ceiling::Untried),
            _ => Variation::Anything,
        };
        self.widen(&mut variation, slot, old, new);
        variations.insert(slot, variation);
        true
    }

    /// Whether each element of a local keeps a node of its own, so that a shift through them keeps its length.
    fn flows_through_nodes(&self, local: u32) -> bool {
        !self.is_memory(local) && self.stack.locals[local as usize].local.size <= SMALL_BYTES
    }

    /// Makes a variation cover the change from `old` to `new`. Says whether it did not.
    fn widen(&mut self, variation: &mut Variation, slot: Slot, old: Value, new: Value) -> bool {
        let (known, old) = (variation.clone(), self.as_counted(variation, slot, old));
        match (&mut *variation, old, new) {
            (Variation::Counter(..), Value::Int(_), Value::Undefined) => {}
            (Variation::Counter(stride, _), Value::Int(old), Value::Int(new)) => {
                self.widen_stride(stride, old, new)
            }
            (Variation::Cursor { object, anchor, stride }, Value::Pointer(old), Value::Pointer(new))
                if [old.object, new.object] == [*object; 2] =>
            {
                self.widen_stride(stride, old.offset, new.offset);
                *anchor = self.common_anchor(self.common_anchor(*anchor, old), new);
            }
            (Variation::Pointer { targets, reach, may_be_null }, ..) => {
                for value in [old, new] {
                    let places = self.values.points_to(value);
                    (*reach, *may_be_null) = (places.reach.max(*reach), places.may_be_null || *may_be_null);
                    places.targets.into_iter().for_each(|target| self.add_target(targets, target));
                    if !value.is_pointer() {
                        self.values.escape(value, Cause::Unfollowed);
                    }
                }
            }
            _ if old.is_pointer() || new.is_pointer() => {
                // What was taken for anything may have been any pointer that has escaped.
                let reach = (!matches!(known, Variation::Cursor { .. })).then_some(Reach::Escaped);
                *variation = Variation::Pointer { targets: Vec::new(), reach, may_be_null: false };
                self.widen(variation, slot, old, new);
            }
            _ => {
                self.values.escape(old, Cause::Stored);
                self.values.escape(new, Cause::Stored);
                *variation = Variation::Anything;
            }
        }
        *variation != known
    }

    fn widen_stride(&mut self, stride: &mut Stride, old: Int, new: Int) {
        if old != new {
            let (bits, varies) = self.values.sums.agreement(&self.values.symbols, old, new);
            (stride.bits, stride.varies) = (bits.min(stride.bits), varies || stride.varies);
            let [before, after] = [old, new].map(|it| self.values.symbols.facts(it).width);
            if old.value().or(new.value()).is_none() && after < before {
                stride.width = after;
            }
        }
    }

    /// An anchor that holds for `pointer` too, if both are in one array.
    fn common_anchor(&self, anchor: Option<u32>, pointer: Pointer) -> Option<u32> {
        let array = |anchor: Option<u32>| match pointer.object {
            Object::Local(local) => self.enclosing_array(local, anchor?.into()),
            _ => None,
        };
        let is_shared =
            anchor == pointer.anchor || (array(anchor).is_some() && array(anchor) == array(pointer.anchor));
        if is_shared { anchor } else { None }
    }

    fn add_target(&self, targets: &mut Vec<MovingTarget>, pointer: Pointer) {
        let Pointer { object, anchor, offset } = pointer;
        // A pointer to a local of a function that has returned is never used.
        if matches!(object, Object::Local(local) if local as usize >= self.stack.locals.len()) {
            return;
        }
        let offset = self.values.symbols.number(offset);
        match targets.iter_mut().find(|target| target.object == object) {
            None => targets.push(MovingTarget { object, anchor, offset }),
            Some(target) => {
                if target.offset.union(offset) != target.offset {
                    target.offset = target.offset.union(offset).widened();
                }
                target.anchor = self.common_anchor(target.anchor, pointer);
            }
        }
    }
}
