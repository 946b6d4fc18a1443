//! Reads and writes lists of cells: the bytes of a local, or the parts of an aggregate.

use super::{Datum, Source, Value, Values};
use crate::predict::graph::access::Cause;
use crate::predict::unfold::state::{Cell, Cells, overlapping};
use crate::predict::unfold::symbols::Int;
use crate::predict::unfold::symbols::fold::wrap_wide;
use spirv::Op;
use std::ops::Range;

impl Values<'_> {
    /// The part of a cell's value that lies in `bytes`.
    pub fn slice(&mut self, cell: &Cell, bytes: &Range<u64>) -> Datum {
        let (skipped, whole) = (bytes.start - cell.start, cell.datum.value);
        let part = match (whole, whole.constant()) {
            _ if cell.bytes() == *bytes => whole,
            (Value::Bytes { source: Source::Anonymous, .. }, _) => whole,
            (Value::Bytes { source, offset }, _) => {
                Value::Bytes { source, offset: offset.wrapping_add(skipped) }
            }
            (_, Some(constant)) if cell.end - cell.start <= 16 && !bytes.is_empty() => {
                let width = 8 * (bytes.end - bytes.start) as u32;
                Value::integer(wrap_wide(constant >> (8 * skipped), width), width)
            }
            (Value::Int(int), _)
                if u64::from(self.symbols.facts(int).width).div_ceil(8) == cell.end - cell.start =>
            {
                self.bytes_of(int, skipped as u32, (bytes.end - bytes.start) as u32)
            }
            _ => {
                self.escape(whole, Cause::Unfollowed);
                Value::UNKNOWN
            }
        };
        part.from(cell.datum.node)
    }

    fn bytes_of(&mut self, int: Int, skipped: u32, count: u32) -> Value {
        let width = self.symbols.facts(int).width;
        if count == 0 || 8 * (skipped + count) > width {
            return Value::UNKNOWN;
        }
        let shift = Int::constant((8 * skipped).into());
        let shifted = if skipped == 0 {
            int
        } else {
            self.symbols.compute(Op::ShiftRightArithmetic, width, int, shift)
        };
        Value::Int(self.symbols.convert(true, width, 8 * count, shifted))
    }

    /// What `bytes` hold, as one value: an aggregate if they hold several.
    pub fn value_in(&mut self, cells: &[Cell], bytes: &Range<u64>) -> Datum {
        match &cells[overlapping(cells, bytes)] {
            [] => Datum::UNDEFINED,
            [only] if only.start <= bytes.start && bytes.end <= only.end => self.slice(only, bytes),
            several => {
                self.steps += several.len() as u64;
                let cut = several.iter().map(|cell| {
                    let part = cell.start.max(bytes.start)..cell.end.min(bytes.end);
                    Cell::over(part.start - bytes.start..part.end - bytes.start, self.slice(cell, &part))
                });
                let cut = cut.collect();
                Datum::constant(self.aggregate(cut))
            }
        }
    }

    pub fn aggregate(&mut self, cells: Cells) -> Value {
        self.aggregates.push(cells);
        Value::Aggregate(self.aggregates.len() as u32 - 1)
    }

    /// A value of `size` bytes as cells.
    pub fn cells_of(&mut self, datum: Datum, size: u64) -> Cells {
        let mut cells = Cells::new();
        self.put(&mut cells, 0..size, datum);
        cells
    }

    /// Puts `datum` in `bytes`, over what was there.
    pub fn put(&mut self, cells: &mut Cells, bytes: Range<u64>, datum: Datum) {
        let covered = overlapping(cells, &bytes);
        if bytes.is_empty() {
            return;
        }
        let is_simple = !matches!(datum.value, Value::Aggregate(_) | Value::Undefined);
        match &mut cells[covered.clone()] {
            [same] if is_simple && same.bytes() == bytes => return same.datum = datum,
            [] if is_simple => return cells.insert(covered.start, Cell::over(bytes, datum)),
            _ => {}
        }
        let mut new = Cells::new();
        if let Some(first) = cells[covered.clone()].first().filter(|first| first.start < bytes.start) {
            new.push(Cell::over(first.start..bytes.start, self.slice(first, &(first.start..bytes.start))));
        }
        match datum.value {
            Value::Undefined => {}
            Value::Aggregate(index) => {
                let parts = self.aggregates[index as usize].iter();
                new.extend(parts.filter(|part| part.end <= bytes.end - bytes.start).map(|part| {
                    let moved = bytes.start + part.start..bytes.start + part.end;
                    Cell::over(moved, part.datum.value.from(datum.node.or(part.datum.node)))
                }));
            }
            _ => new.push(Cell::over(bytes.clone(), datum)),
        }
        if let Some(last) = cells[covered.clone()].last().filter(|last| last.end > bytes.end) {
            new.push(Cell::over(bytes.end..last.end, self.slice(last, &(bytes.end..last.end))));
        }
        self.steps += new.len() as u64;
        cells.drain(covered.clone());
        cells.insert_many(covered.start, new);
    }
}
