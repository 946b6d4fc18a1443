//! What is known where two paths meet: whatever holds on both.

use super::machine::Machine;
use super::state::{Cell, Cells, Contents, State};
use super::symbols::Int;
use super::value::{Object, Pointer, Reach, Targets, Value};
use crate::limits::report as limits;
use crate::predict::graph::trace::Cause;
use std::ops::Range;
use std::rc::Rc;

/// Bytes that hold one value on each of two paths.
pub struct Segment {
    pub bytes: Range<u64>,
    pub first: Value,
    pub second: Value,
}

impl Machine<'_> {
    /// Where a value may point, if it is taken for a pointer.
    pub fn targets(&self, value: Value) -> Targets {
        let foreign = |reach| Targets { reach: Some(reach), ..Targets::default() };
        match value {
            Value::Pointer(pointer) => Targets { aims: smallvec::smallvec![pointer], reach: None },
            Value::Either(index) => self.eithers[index as usize].clone(),
            Value::Undefined | Value::Int(Int::ZERO) => Targets::default(),
            Value::Foreign(reach) => foreign(reach),
            Value::Bytes { .. } => foreign(Reach::Escaped),
            Value::Int(_) | Value::Aggregate(_) => foreign(Reach::Untraced),
        }
    }

    pub fn pointer_to(&mut self, mut targets: Targets) -> Value {
        if targets.aims.len() > limits::AIMS {
            targets
                .aims
                .drain(..)
                .for_each(|aim| self.lost.push((Value::Pointer(aim), Cause::TooManyTargets)));
            targets.reach = Some(Reach::Untraced);
        }
        match (&targets.aims[..], targets.reach) {
            (&[only], None) => Value::Pointer(only),
            ([], reach) => reach.map_or(Value::Undefined, Value::Foreign),
            _ => {
                self.eithers.push(targets);
                Value::Either(self.eithers.len() as u32 - 1)
            }
        }
    }

    /// The width of the integers `a` and `b`, which fill `size` bytes.
    pub fn width_of(&self, a: Int, b: Int, size: u64) -> u32 {
        let widths =
            [a, b].into_iter().filter(|int| int.value().is_none()).map(|int| self.symbols.facts(int).width);
        widths.min().unwrap_or(8 * size.clamp(1, 8) as u32)
    }

    fn join_ints(&mut self, a: Int, b: Int, width: u32) -> Int {
        match self.joined_on {
            _ if a == b => a,
            Some(condition) => self.symbols.select(condition, width, a, b),
            None => self.symbols.fresh(self.symbols.number(a).union(self.symbols.number(b)), width, true),
        }
    }

    /// A value that may be either of two, which fill `size` bytes.
    pub fn join(&mut self, a: Value, b: Value, size: u64) -> Value {
        match (a, b) {
            _ if a == b => a,
            (Value::Undefined, other) | (other, Value::Undefined) => other,
            (Value::Int(a), Value::Int(b)) => Value::Int(self.join_ints(a, b, self.width_of(a, b, size))),
            (Value::Aggregate(a), Value::Aggregate(b)) => {
                let (a, b) = (self.aggregates[a as usize].clone(), self.aggregates[b as usize].clone());
                let cells = self.join_cells(&a, &b);
                self.aggregate(cells)
            }
            _ if a.is_pointer() || b.is_pointer() => self.join_pointers(a, b),
            _ => {
                [a, b].into_iter().for_each(|value| self.lose(value, Cause::Unfollowed));
                self.unknown_bytes(true)
            }
        }
    }

    fn join_pointers(&mut self, a: Value, b: Value) -> Value {
        let (mut targets, others) = (self.targets(a), self.targets(b));
        [a, b]
            .into_iter()
            .filter(|value| !value.is_pointer())
            .for_each(|value| self.lose(value, Cause::Unfollowed));
        targets.reach = targets.reach.max(others.reach);
        for other in others.aims {
            let is_same_place = |aim: &&mut Pointer| (aim.object, aim.anchor) == (other.object, other.anchor);
            match targets.aims.iter_mut().find(is_same_place) {
                Some(aim) => aim.offset = self.symbols.choice(aim.offset, other.offset),
                None => targets.aims.push(other),
            }
        }
        self.pointer_to(targets)
    }

    /// Cuts two lists of cells wherever either has an edge.
    pub fn segments(&mut self, mut first: &[Cell], mut second: &[Cell]) -> Vec<Segment> {
        self.steps += (first.len() + second.len()) as u64 / 4;
        let (mut segments, mut done) = (Vec::with_capacity(first.len().max(second.len())), 0);
        while let Some(start) =
            first.iter().take(1).chain(second.first()).map(|cell| cell.start.max(done)).min()
        {
            let next_edge = |cell: &Cell| if cell.start > start { cell.start } else { cell.end };
            done = first.iter().take(1).chain(second.first()).map(next_edge).min().unwrap_or(start);
            let bytes = start..done;
            let mut take = |cells: &mut &[Cell]| {
                let Some(cell) = cells.first().filter(|cell| cell.start <= start) else {
                    return Value::Undefined;
                };
                *cells = &cells[usize::from(cell.end == done)..];
                self.slice(cell, &bytes)
            };
            let (first, second) = (take(&mut first), take(&mut second));
            segments.push(Segment { bytes, first, second });
        }
        segments
    }

    fn join_cells(&mut self, first: &[Cell], second: &[Cell]) -> Cells {
        let joined = self.segments(first, second).into_iter().map(|Segment { bytes, first, second }| {
            Cell::over(bytes.clone(), self.join(first, second, bytes.end - bytes.start))
        });
        joined.collect()
    }

    /// Makes the current state hold for `other` too.
    pub fn join_state(&mut self, other: &State) {
        self.steps += other.weight();
        for local in self.state.differences(other) {
            let Some(allocated) = self.stack.get(local as usize) else { continue };
            // It escaped on one path, so what it holds on the other gets away too.
            if allocated.has_escaped {
                other.cells(local).iter().for_each(|cell| self.lose(cell.value, Cause::Stored));
                self.escape(Object::Local(local), self.doubt_here(Cause::Stored));
                continue;
            }
            let Some(theirs) = other.get(local) else { continue };
            let joined = match self.state.get(local).cloned() {
                None => theirs.clone(),
                Some(ours) if ours.cells == theirs.cells => continue,
                Some(ours) => Rc::new(Contents {
                    cells: self.join_cells(&ours.cells, &theirs.cells),
                    version: self.next_number(),
                }),
            };
            *self.state.slot(local) = Some(joined);
        }
        self.settle_losses();
    }
}
