//! Finds what holds at the head of a rolled loop in every iteration.
//!
//! Take `for (n = 0; n < size; n += 64) a[n + 3]`. The first pass runs with `n` = 0 and comes back
//! with 64, so `n` varies, in steps that leave its 6 lowest bits alone. The second pass runs with `n`
//! any multiple of 64 and comes back with another, so that guess holds. Its accesses are the loop's.

use super::join::Segment;
use super::machine::Machine;
use super::program::Purpose;
use super::state::State;
use super::symbols::Int;
use super::value::{Object, Pointer, Targets, Value};
use super::variation::{Ceiling, MovingAim, Slot, Variation, Variations};
use crate::limits::report as limits;
use crate::predict::graph::number::Number;
use crate::predict::graph::trace::Cause;
use spirv::Op;

/// Passes after which an array that still changes in new places, as a shift register does, is taken
/// to change everywhere.
const ELEMENT_PASSES: u32 = 2;

/// No memory has so many words, so such a ceiling says nothing of a bank.
const LOWEST_IDLE_CEILING: i64 = 1 << 28;

/// A counter at the head of a loop.
pub struct Counter {
    pub slot: Slot,
    /// How far it has come from its first value.
    pub progress: Int,
    pub value: Int,
}

impl Machine<'_> {
    pub fn held(&mut self, state: &State, slot: Slot) -> Value {
        self.value_in(state.cells(slot.local), &(slot.start..slot.end))
    }

    /// Turns the current state, which is that before the loop, into the state in any iteration.
    pub fn generalise(&mut self, variations: &mut Variations) -> Vec<Counter> {
        let (before, mut counters) = (self.state.clone(), Vec::new());
        self.steps += variations.len() as u64;
        for (&slot, variation) in variations {
            if self.stack.get(slot.local as usize).is_none_or(|allocated| allocated.has_escaped) {
                continue;
            }
            let first = self.held(&before, slot);
            self.widen(variation, first, first);
            let any = match (&*variation, first) {
                (&Variation::Counter { bits, varies, ceiling: Ceiling::At(most) }, Value::Int(first)) => {
                    let varies = varies || self.symbols.facts(first).varies;
                    let width = self.width_of(first, first, slot.end - slot.start);
                    let first = self.symbols.number(first);
                    let any = first.plus(Number::aligned(bits.min(width - 1)));
                    Value::Int(self.symbols.fresh(
                        any.within(first.min.min(0), first.max.max(most)),
                        width,
                        varies,
                    ))
                }
                (&Variation::Counter { bits, varies, .. }, Value::Int(first)) => {
                    let width = self.width_of(first, first, slot.end - slot.start);
                    let progress = self.symbols.fresh(Number::aligned(bits.min(width - 1)), width, varies);
                    let value = self.symbols.compute(Op::IAdd, width, progress, first);
                    counters.push(Counter { slot, progress, value });
                    Value::Int(value)
                }
                (Variation::Pointer { aims, reach }, _) => {
                    let aims = aims.iter().map(|&MovingAim { object, anchor, offset }| Pointer {
                        object,
                        anchor,
                        offset: self.symbols.fresh(offset, 64, true),
                    });
                    let targets = Targets { aims: aims.collect(), reach: *reach };
                    self.pointer_to(targets)
                }
                _ => self.unknown_bytes(true),
            };
            self.write_local(slot.local, slot.start..slot.end, any);
        }
        self.settle_losses();
        counters
    }

    /// Makes `variations` cover a pass from `head` to the current state. Says whether they did not.
    pub fn learn(&mut self, variations: &mut Variations, head: &State, pass: u32) -> bool {
        let (back, mut has_grown) = (self.state.clone(), false);
        for (&slot, variation) in variations.iter_mut() {
            if self.stack.get(slot.local as usize).is_some_and(|allocated| !allocated.has_escaped) {
                let (old, new) = (self.held(head, slot), self.held(&back, slot));
                has_grown |= self.widen(variation, old, new);
                has_grown |= self.adjust_ceiling(variation, new);
            }
        }
        for local in head.differences(&back) {
            if self.stack.get(local as usize).is_none_or(|allocated| allocated.has_escaped) {
                continue;
            }
            if pass >= limits::LOOP_PASSES {
                self.escape(Object::Local(local), self.doubt_here(Cause::StepLimit));
                continue;
            }
            for segment in self.segments(head.cells(local), back.cells(local)) {
                has_grown |= self.discover(variations, local, segment, pass);
            }
        }
        self.settle_losses();
        has_grown
    }

    /// What comes back from a pass that started from any value bounds every iteration. Says whether
    /// another pass is needed, to make use of that or because it no longer holds.
    fn adjust_ceiling(&self, variation: &mut Variation, new: Value) -> bool {
        let Variation::Counter { ceiling, .. } = variation else { return false };
        // A counter that is worked out from its progress is needed for counting trips.
        let new = match new {
            Value::Int(new) if self.program.purpose != Purpose::Trips => self.symbols.number(new),
            _ => Number::ANY,
        };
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
        if old == new || new == Value::Undefined || variations.contains_key(&slot) {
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
            } else if pass >= ELEMENT_PASSES && array != slot {
                variations.insert(array, Variation::Anything);
                return true;
            }
        }
        let mut variation = match (old, new) {
            _ if old.is_pointer() || new.is_pointer() => Variation::Pointer { aims: Vec::new(), reach: None },
            _ => Variation::Counter { bits: u32::MAX, varies: false, ceiling: Ceiling::Untried },
        };
        self.widen(&mut variation, old, new);
        variations.insert(slot, variation);
        true
    }

    /// Makes a variation cover the change from `old` to `new`. Says whether it did not.
    fn widen(&mut self, variation: &mut Variation, old: Value, new: Value) -> bool {
        let known = variation.clone();
        let has_pointer = old.is_pointer() || new.is_pointer();
        match (&mut *variation, old, new) {
            (Variation::Pointer { aims, reach }, ..) => {
                for value in [old, new] {
                    let targets = self.targets(value);
                    *reach = targets.reach.max(*reach);
                    targets.aims.into_iter().for_each(|aim| self.add_aim(aims, aim));
                    if !value.is_pointer() {
                        self.lose(value, Cause::Unfollowed);
                    }
                }
            }
            (Variation::Counter { .. }, Value::Int(_), Value::Undefined) => {}
            (Variation::Counter { bits, varies, .. }, Value::Int(old), Value::Int(new)) => {
                if old != new {
                    let (agreeing, differs_by_lane) = self.sums.agreement(&self.symbols, old, new);
                    (*bits, *varies) = (agreeing.min(*bits), *varies || differs_by_lane);
                }
            }
            _ if has_pointer => {
                *variation = Variation::Pointer { aims: Vec::new(), reach: self.targets(Value::DATA).reach };
                self.widen(variation, old, new);
            }
            _ => {
                [old, new].into_iter().for_each(|value| self.lose(value, Cause::Stored));
                *variation = Variation::Anything;
            }
        }
        *variation != known
    }

    fn add_aim(&self, aims: &mut Vec<MovingAim>, Pointer { object, offset, anchor }: Pointer) {
        // A pointer to a local of a function that has returned is never used.
        if matches!(object, Object::Local(local) if local as usize >= self.stack.len()) {
            return;
        }
        let offset = self.symbols.number(offset);
        let array = |anchor: Option<u32>| match (object, anchor) {
            (Object::Local(local), Some(anchor)) => self.enclosing_array(local, anchor.into()),
            _ => None,
        };
        match aims.iter_mut().find(|aim| aim.object == object) {
            None => aims.push(MovingAim { object, anchor, offset }),
            Some(aim) => {
                if aim.offset.union(offset) != aim.offset {
                    aim.offset = aim.offset.union(offset).widened();
                }
                if aim.anchor != anchor && (array(anchor).is_none() || array(anchor) != array(aim.anchor)) {
                    aim.anchor = None;
                }
            }
        }
    }
}
