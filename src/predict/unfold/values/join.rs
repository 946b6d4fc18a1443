//! What is known where two paths meet: whatever holds on both.

use super::{Datum, Value, Values};
use crate::predict::graph::access::Cause;
use crate::predict::graph::node::{NodeId, Position};
use crate::predict::unfold::state::{Cell, Cells};
use crate::predict::unfold::symbols::Int;
use std::ops::Range;

/// A place where two paths meet, or where a `select` stands.
#[derive(Clone, Copy)]
pub struct Junction {
    pub position: Position,
    /// What is true on the first path and false on the second, if that is known.
    pub condition: Option<Int>,
    /// The node that decides between them.
    pub selector: NodeId,
}

/// Bytes that hold one value on each of two paths.
pub struct Segment {
    pub bytes: Range<u64>,
    pub first: Datum,
    pub second: Datum,
}

impl Values<'_> {
    /// A datum that may be either of two, which fill `size` bytes.
    pub fn join(&mut self, junction: Junction, a: Datum, b: Datum, size: u64) -> Datum {
        let value = match (a.value, b.value) {
            _ if a == b => return a,
            (Value::Undefined, _) => return b,
            (_, Value::Undefined) => return a,
            (Value::Aggregate(_), Value::Aggregate(_)) => {
                let (a, b) = (self.cells_of(a, u64::MAX), self.cells_of(b, u64::MAX));
                let cells = self.join_cells(junction, &a, &b);
                return Datum::constant(self.aggregate(cells));
            }
            (a, b) if a == b => a,
            (Value::Int(a), Value::Int(b)) => Value::Int(self.join_ints(junction.condition, a, b, size)),
            (a, b) if a.is_pointer() || b.is_pointer() => self.join_pointers(a, b),
            (a, b) => {
                self.escape(a, Cause::Unfollowed);
                self.escape(b, Cause::Unfollowed);
                self.unknown_bytes()
            }
        };
        let bits = match value {
            _ if value.constant().is_some() => return Datum::constant(value),
            Value::Int(int) if Some(int) == junction.condition => return value.from(junction.selector),
            Value::Int(int) => self.symbols.facts(int).width,
            _ => size.saturating_mul(8).try_into().unwrap_or(u32::MAX),
        };
        value.from(self.select(junction.position, junction.selector, [a, b], bits))
    }

    /// The width of the integers `a` and `b`, which fill `size` bytes.
    pub fn width_of(&self, a: Int, b: Int, size: u64) -> u32 {
        let symbolic = [a, b].into_iter().filter(|int| int.value().is_none());
        symbolic.map(|int| self.symbols.facts(int).width).min().unwrap_or(8 * size.clamp(1, 8) as u32)
    }

    fn join_ints(&mut self, condition: Option<Int>, a: Int, b: Int, size: u64) -> Int {
        let width = self.width_of(a, b, size);
        let (a, b) = (self.int(Value::Int(a), width), self.int(Value::Int(b), width));
        let condition = condition.unwrap_or_else(|| self.unknown_int(1));
        self.symbols.select(condition, width, a, b)
    }

    fn join_pointers(&mut self, a: Value, b: Value) -> Value {
        let (mut places, others) = (self.points_to(a), self.points_to(b));
        for value in [a, b].into_iter().filter(|value| !value.is_pointer()) {
            self.escape(value, Cause::Unfollowed);
        }
        places.reach = places.reach.max(others.reach);
        places.may_be_null |= others.may_be_null;
        for other in others.targets {
            match places.targets.iter_mut().find(|it| (it.object, it.anchor) == (other.object, other.anchor))
            {
                Some(target) => target.offset = self.symbols.choice(target.offset, other.offset),
                None => places.targets.push(other),
            }
        }
        self.pointer_to(places)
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
                    return Datum::UNDEFINED;
                };
                *cells = &cells[usize::from(cell.end == done)..];
                self.slice(cell, &bytes)
            };
            let (first, second) = (take(&mut first), take(&mut second));
            segments.push(Segment { bytes, first, second });
        }
        segments
    }

    pub fn join_cells(&mut self, junction: Junction, first: &[Cell], second: &[Cell]) -> Cells {
        let joined = self.segments(first, second).into_iter().map(|Segment { bytes, first, second }| {
            Cell::over(bytes.clone(), self.join(junction, first, second, bytes.end - bytes.start))
        });
        joined.collect()
    }
}
