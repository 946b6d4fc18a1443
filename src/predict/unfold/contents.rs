//! Reads and writes the bytes of locals.

use super::machine::Machine;
use super::state::{Cell, Cells, overlapping};
use super::symbols::{Bytes, Int, wrap};
use super::types;
use super::value::{Kind, Object, Pointer, Source, Value};
use crate::limits::report as limits;
use crate::predict::graph::number::{Number, low_bits};
use crate::predict::graph::trace::Cause;
use std::ops::Range;
use std::rc::Rc;

/// Where the bytes that an access covers are in their object.
enum Extent {
    Exactly(Range<u64>),
    Somewhere(Range<u64>),
}

impl Machine<'_> {
    fn extent(&self, local: u32, pointer: Pointer, size: Option<u64>) -> Extent {
        let allocated = self.stack[local as usize].local;
        let start = pointer.offset.value().and_then(|start| u64::try_from(start).ok());
        if let Some((start, size)) = start.zip(size) {
            return Extent::Exactly(start..start.saturating_add(size));
        }
        let anchor = size.and(pointer.anchor);
        let array = anchor.and_then(|anchor| self.enclosing_array(local, anchor.into()));
        Extent::Somewhere(array.unwrap_or(0..allocated.size))
    }

    pub fn enclosing_array(&self, local: u32, offset: u64) -> Option<Range<u64>> {
        types::enclosing_array(self.module, self.stack[local as usize].local.type_id?, offset)
    }

    /// The position of a local whose contents are followed.
    fn followed(&self, object: Object) -> Option<u32> {
        let Object::Local(local) = object else { return None };
        self.stack.get(local as usize).filter(|it| it.local.is_tracked && !it.has_escaped).map(|_| local)
    }

    /// The part of a cell's value that lies in `bytes`.
    pub fn slice(&mut self, cell: &Cell, bytes: &Range<u64>) -> Value {
        let skipped = bytes.start - cell.start;
        match cell.value {
            whole if cell.bytes() == *bytes => whole,
            Value::Bytes { source: Source::Anonymous, .. } => Value::DATA,
            Value::Bytes { source, offset } => Value::Bytes { source, offset: offset.wrapping_add(skipped) },
            Value::Int(int) if int.value().is_some() && cell.end - cell.start <= 8 && !bytes.is_empty() => {
                Value::Int(Int::constant(wrap(
                    int.plus >> (8 * skipped),
                    8 * (bytes.end - bytes.start) as u32,
                )))
            }
            other => {
                self.lose(other, Cause::Unfollowed);
                Value::DATA
            }
        }
    }

    /// The cells that lie in `bytes`, counted from its start.
    fn cut_out(&mut self, cells: &[Cell], bytes: &Range<u64>) -> Cells {
        let cut = cells[overlapping(cells, bytes)].iter().map(|cell| {
            let part = cell.start.max(bytes.start)..cell.end.min(bytes.end);
            Cell::over(part.start - bytes.start..part.end - bytes.start, self.slice(cell, &part))
        });
        let cut: Cells = cut.collect();
        self.steps += cut.len() as u64;
        cut
    }

    /// What `bytes` hold, as one value: an aggregate if they hold several.
    pub fn value_in(&mut self, cells: &[Cell], bytes: &Range<u64>) -> Value {
        match &cells[overlapping(cells, bytes)] {
            [] => Value::Undefined,
            [only] if only.start <= bytes.start && bytes.end <= only.end => self.slice(only, bytes),
            _ => {
                let cells = self.cut_out(cells, bytes);
                self.aggregate(cells)
            }
        }
    }

    pub fn aggregate(&mut self, cells: Cells) -> Value {
        self.aggregates.push(cells);
        Value::Aggregate(self.aggregates.len() as u32 - 1)
    }

    /// Puts `value` in `bytes`, over what was there.
    pub fn put(&mut self, cells: &mut Cells, bytes: Range<u64>, value: Value) {
        let covered = overlapping(cells, &bytes);
        if bytes.is_empty() {
            return;
        }
        let is_simple = !matches!(value, Value::Aggregate(_) | Value::Undefined);
        match &mut cells[covered.clone()] {
            [same] if is_simple && same.bytes() == bytes => return same.value = value,
            [] if is_simple => return cells.insert(covered.start, Cell::over(bytes, value)),
            _ => {}
        }
        let mut new = Cells::new();
        if let Some(first) = cells[covered.clone()].first().filter(|first| first.start < bytes.start) {
            new.push(Cell::over(first.start..bytes.start, self.slice(first, &(first.start..bytes.start))));
        }
        match value {
            Value::Undefined => {}
            Value::Aggregate(index) => {
                let parts =
                    self.aggregates[index as usize].iter().filter(|part| part.end <= bytes.end - bytes.start);
                new.extend(
                    parts
                        .map(|part| Cell::over(bytes.start + part.start..bytes.start + part.end, part.value)),
                );
            }
            _ => new.push(Cell::over(bytes.clone(), value)),
        }
        if let Some(last) = cells[covered.clone()].last().filter(|last| last.end > bytes.end) {
            new.push(Cell::over(bytes.end..last.end, self.slice(last, &(bytes.end..last.end))));
        }
        self.steps += new.len() as u64;
        cells.drain(covered.clone());
        cells.insert_many(covered.start, new);
    }

    pub fn write_local(&mut self, local: u32, bytes: Range<u64>, value: Value) {
        let mut shared = self.state.slot(local).take().unwrap_or_default();
        if Rc::strong_count(&shared) > 1 {
            self.steps += shared.cells.len() as u64 / 8;
        }
        let contents = Rc::make_mut(&mut shared);
        contents.version = self.next_number();
        self.put(&mut contents.cells, bytes, value);
        if contents.cells.len() > limits::CELLS {
            self.blur(local, &mut contents.cells);
        }
        *self.state.slot(local) = Some(shared);
    }

    /// Forgets what the largest array in a local holds, or else all that the local does.
    fn blur(&mut self, local: u32, cells: &mut Cells) {
        let array = self.enclosing_array(local, cells[cells.len() / 2].start);
        let is_most = |array: &Range<u64>| overlapping(cells, array).len() > limits::CELLS / 4;
        let bytes = array.filter(is_most).unwrap_or(0..cells[cells.len() - 1].end);
        cells[overlapping(cells, &bytes)].iter().for_each(|cell| self.lose(cell.value, Cause::Stored));
        let unknown = self.unknown_bytes(true);
        self.put(cells, bytes, unknown);
    }

    /// Unless the pointer `is_certain`, what was there may still be.
    pub fn write(&mut self, pointer: Pointer, size: Option<u64>, value: Value, is_certain: bool) {
        if pointer.object == Object::OffChip {
            self.clobber_off_chip();
        }
        let Some(local) = self.followed(pointer.object) else { return self.lose(value, Cause::Stored) };
        match self.extent(local, pointer, size) {
            Extent::Exactly(bytes) if is_certain => self.write_local(local, bytes, value),
            Extent::Exactly(bytes) => {
                let old = self.read(pointer, size, Kind::Aggregate);
                let either = self.join(old, value, bytes.end - bytes.start);
                self.write_local(local, bytes, either);
            }
            Extent::Somewhere(bytes) => {
                let old = self.state.get(local).cloned().unwrap_or_default();
                old.cells[overlapping(&old.cells, &bytes)]
                    .iter()
                    .for_each(|cell| self.lose(cell.value, Cause::Stored));
                drop(old);
                self.lose(value, Cause::Stored);
                let unknown = self.unknown_bytes(true);
                self.write_local(local, bytes, unknown);
            }
        }
    }

    pub fn read(&mut self, pointer: Pointer, size: Option<u64>, kind: Kind) -> Value {
        match pointer.object {
            Object::Global(variable) => return self.read_global(variable, pointer.offset, kind),
            Object::OffChip => return self.read_off_chip(pointer.offset, kind),
            Object::Local(_) => {}
        }
        let Some(local) = self.followed(pointer.object) else { return self.unknown(kind) };
        let Some(contents) = self.state.get(local).cloned() else {
            return self.taken_for(kind, Value::Undefined);
        };
        match self.extent(local, pointer, size) {
            Extent::Exactly(bytes) => {
                let value = self.value_in(&contents.cells, &bytes);
                self.taken_for(kind, value)
            }
            Extent::Somewhere(bytes) => {
                let cells = &contents.cells[overlapping(&contents.cells, &bytes)];
                self.read_any(cells, contents.version, pointer.offset, size, kind)
            }
        }
    }

    /// One of `cells`, by an index that is not known.
    fn read_any(
        &mut self,
        cells: &[Cell],
        version: u32,
        offset: Int,
        size: Option<u64>,
        kind: Kind,
    ) -> Value {
        self.steps += cells.len() as u64 / 4;
        let alignment = low_bits(self.symbols.number(offset).trailing_zeros()).saturating_add(1);
        let is_whole = |cell: &Cell| {
            size.is_some_and(|size| {
                cell.end - cell.start == size && size <= alignment && cell.start.is_multiple_of(size)
            })
        };
        if kind == Kind::Pointer && cells.iter().all(is_whole) {
            let any = cells.iter().fold(Value::Undefined, |any, cell| self.join(any, cell.value, 8));
            return self.taken_for(kind, any);
        }
        cells.iter().for_each(|cell| self.lose(cell.value, Cause::Stored));
        let Kind::Int(width) = kind else { return self.unknown(kind) };
        let numbers = cells.iter().map(|cell| match cell.value {
            Value::Int(int) if is_whole(cell) => self.symbols.number(int),
            _ => Number::ANY,
        });
        let number = numbers.reduce(Number::union).unwrap_or(Number::ANY);
        Value::Int(self.symbols.read(Bytes::Version(version), offset, width, number, true))
    }
}
