//! What a load gets from an object, and what a store leaves in it.

use super::Machine;
use crate::limits::report as limits;
use crate::predict::graph::access::Cause;
use crate::predict::graph::node::NodeId;
use crate::predict::graph::number::{Number, low_bits};
use crate::predict::unfold::state::{Cell, Cells, overlapping};
use crate::predict::unfold::symbols::{Bytes, Int, Name};
use crate::predict::unfold::types;
use crate::predict::unfold::values::{Datum, Junction, Kind, Object, Pointer, Source, Value};
use std::ops::Range;
use std::rc::Rc;

/// Where the bytes that an access covers are in their object.
enum Extent {
    Exactly(Range<u64>),
    Somewhere(Range<u64>),
}

/// A pointer with one target, and the node that computes it.
#[derive(Clone, Copy)]
pub struct Place {
    pub pointer: Pointer,
    pub address: NodeId,
    /// Whether the pointer can point nowhere else.
    pub is_certain: bool,
}

impl Place {
    pub fn of_local(local: u32) -> Self {
        Self { pointer: Pointer::start_of(Object::Local(local)), address: NodeId::CONSTANT, is_certain: true }
    }
}

impl Machine<'_> {
    fn extent(&self, local: u32, pointer: Pointer, size: Option<u64>) -> Extent {
        let start = pointer.offset.value().and_then(|start| u64::try_from(start).ok());
        if let Some((start, size)) = start.zip(size) {
            return Extent::Exactly(start..start.saturating_add(size));
        }
        let array = size.and(pointer.anchor).and_then(|anchor| self.enclosing_array(local, anchor.into()));
        Extent::Somewhere(array.unwrap_or(0..self.stack.locals[local as usize].local.size))
    }

    pub fn enclosing_array(&self, local: u32, offset: u64) -> Option<Range<u64>> {
        types::enclosing_array(
            self.program.module,
            self.stack.locals.get(local as usize)?.local.type_id?,
            offset,
        )
    }

    /// Whether values flow through a local by its accesses, so that its cells have no nodes.
    pub fn is_memory(&self, local: u32) -> bool {
        let allocated = &self.stack.locals[local as usize];
        allocated.local.may_be_memory || allocated.original.is_some()
    }

    pub fn write_local(&mut self, local: u32, bytes: Range<u64>, datum: Datum) {
        let mut shared = self.state.slot(local).take().unwrap_or_default();
        if Rc::strong_count(&shared) > 1 {
            self.values.steps += shared.cells.len() as u64 / 8;
        }
        let contents = Rc::make_mut(&mut shared);
        contents.version = self.values.symbols.new_name();
        self.values.put(&mut contents.cells, bytes.clone(), datum);
        if self.is_memory(local) {
            let written = overlapping(&contents.cells, &bytes);
            contents.cells[written].iter_mut().for_each(|cell| cell.datum.node = NodeId::CONSTANT);
        }
        if contents.cells.len() > limits::CELLS {
            self.summarise(local, &mut contents.cells);
        }
        *self.state.slot(local) = Some(shared);
    }

    /// Forgets what the largest array in a local holds, or else all that the local does.
    fn summarise(&mut self, local: u32, cells: &mut Cells) {
        let array = self.enclosing_array(local, cells[cells.len() / 2].start);
        let is_most = |array: &Range<u64>| overlapping(cells, array).len() > limits::CELLS / 4;
        let bytes = array.filter(is_most).unwrap_or(0..cells[cells.len() - 1].end);
        let summary = self.mixed(cells[overlapping(cells, &bytes)].iter().map(|cell| cell.datum));
        self.values.put(cells, bytes, summary);
    }

    /// Unknown bytes that may hold any of `parts`.
    fn mixed(&mut self, parts: impl Iterator<Item = Datum> + Clone) -> Datum {
        parts.clone().for_each(|part| self.values.escape(part.value, Cause::Stored));
        self.values.unknown_bytes().from(self.values.merge(self.here.position(), parts))
    }

    pub fn write(&mut self, place: Place, size: Option<u64>, datum: Datum) {
        let followed = match place.pointer.object {
            Object::Local(local) => self.stack.followed(local).map(|allocated| (local, allocated.local)),
            Object::Global(_) | Object::Buffer(_) => None,
        };
        let Some((local, declared)) = followed else { return self.values.escape(datum.value, Cause::Stored) };
        let extent = match self.extent(local, place.pointer, size) {
            Extent::Exactly(bytes) if !declared.is_itemised && bytes != (0..declared.size) => {
                Extent::Somewhere(0..declared.size)
            }
            extent => extent,
        };
        match extent {
            Extent::Exactly(bytes) if place.is_certain => self.write_local(local, bytes, datum),
            Extent::Exactly(bytes) => {
                let old = self.read(place, size, Kind::Bytes);
                let either = self.values.join(self.junction_of(place), old, datum, bytes.end - bytes.start);
                self.write_local(local, bytes, either);
            }
            Extent::Somewhere(bytes) => {
                let old = self.state.get(local).cloned().unwrap_or_default();
                let mut new = [datum, Value::UNKNOWN.from(place.address)];
                if self.is_memory(local) {
                    new = [Datum::constant(datum.value), Datum::UNDEFINED];
                }
                let mixed = self.mixed(
                    old.cells[overlapping(&old.cells, &bytes)].iter().map(|cell| cell.datum).chain(new),
                );
                drop(old);
                self.write_local(local, bytes, mixed);
            }
        }
    }

    /// Where the value of a pointer decides between two values.
    pub fn junction_of(&self, place: Place) -> Junction {
        Junction { position: self.here.position(), condition: None, selector: place.address }
    }

    #[inline]
    pub fn read(&mut self, place: Place, size: Option<u64>, kind: Kind) -> Datum {
        let offset = place.pointer.offset;
        let value = match place.pointer.object {
            Object::Local(local) if self.stack.followed(local).is_some() => {
                return self.read_local(local, place, size, kind);
            }
            Object::Local(_) => self.values.unknown(kind),
            Object::Buffer(buffer) => {
                let version = self.version_of(buffer);
                self.read_unknown(Bytes::OffChip { buffer, version }, offset, Number::ANY, kind)
            }
            Object::Global(variable) => match (self.global(variable).source, offset.value()) {
                (Some(source), Some(offset)) => {
                    self.values.value_as(kind, Value::Bytes { source, offset: offset as u64 })
                }
                (Some(Source::Constant(table)), None) => {
                    self.read_unknown(Bytes::Of(table), offset, Number::ANY, kind)
                }
                _ => self.values.unknown(kind),
            },
        };
        value.from(place.address)
    }

    /// Equal reads of the same bytes give one value.
    fn read_unknown(&mut self, source: Bytes, offset: Int, number: Number, kind: Kind) -> Value {
        match kind {
            Kind::Int(width) => Value::Int(self.values.symbols.read(
                source,
                offset,
                width,
                number,
                !matches!(source, Bytes::Of(_)),
            )),
            Kind::Pointer => self.values.unknown(kind),
            Kind::Wide(_) | Kind::Bytes => self.values.digest(source, [Value::Int(offset)]),
        }
    }

    #[inline]
    fn read_local(&mut self, local: u32, place: Place, size: Option<u64>, kind: Kind) -> Datum {
        let position = self.here.position();
        match (self.extent(local, place.pointer, size), self.state.get(local)) {
            (_, None) => self.values.taken_for(position, kind, Datum::UNDEFINED),
            (Extent::Exactly(bytes), Some(contents)) => {
                let datum = self.values.value_in(&contents.cells, &bytes);
                self.values.taken_for(position, kind, datum)
            }
            (Extent::Somewhere(bytes), Some(contents)) => {
                let contents = contents.clone();
                let cells = &contents.cells[overlapping(&contents.cells, &bytes)];
                let value = self.read_any(cells, contents.version, place, size, kind);
                let parts = cells.iter().map(|cell| cell.datum).chain([Value::UNKNOWN.from(place.address)]);
                value.from(self.values.merge(position, parts))
            }
        }
    }

    /// One of `cells`, by an index that is not known.
    fn read_any(
        &mut self,
        cells: &[Cell],
        version: Name,
        place: Place,
        size: Option<u64>,
        kind: Kind,
    ) -> Value {
        self.values.steps += cells.len() as u64 / 4;
        let alignment =
            low_bits(self.values.symbols.number(place.pointer.offset).trailing_zeros()).saturating_add(1);
        let is_whole = |cell: &Cell| {
            size.is_some_and(|size| {
                cell.end - cell.start == size && size <= alignment && cell.start.is_multiple_of(size)
            })
        };
        if kind == Kind::Pointer && cells.iter().all(is_whole) {
            let junction = Junction { selector: NodeId::CONSTANT, ..self.junction_of(place) };
            let join =
                |any, cell: &Cell| self.values.join(junction, any, Datum::constant(cell.datum.value), 8);
            let any = cells.iter().fold(Datum::UNDEFINED, join);
            return self.values.value_as(kind, any.value);
        }
        cells.iter().for_each(|cell| self.values.escape(cell.datum.value, Cause::Stored));
        let numbers = cells.iter().map(|cell| match cell.datum.value {
            Value::Int(int) if is_whole(cell) => self.values.symbols.number(int),
            _ => Number::ANY,
        });
        let number = numbers.reduce(Number::union).unwrap_or(Number::ANY);
        self.read_unknown(Bytes::Version(version), place.pointer.offset, number, kind)
    }
}
