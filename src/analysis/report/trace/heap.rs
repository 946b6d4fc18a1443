//! What variables hold. A field holds everything that is ever stored in it, in whatever order.

use super::value::{Pointer, Region, Value};
use crate::analysis::report::members;
use crate::analysis::report::number::Number;
use crate::limits::report as limits;
use crate::source::place::Place;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// The bytes that an access covers: `size` of them, from one of the offsets.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Span {
    pub offset: Number,
    pub size: u64,
}

impl Span {
    pub const ANYWHERE: Self = Self { offset: Number::ANY, size: 1 };

    /// An access of unknown size may touch any byte.
    pub fn new(offset: Number, size: Option<u64>) -> Self {
        size.map_or(Self::ANYWHERE, |size| Self { offset, size })
    }

    pub fn end(self) -> i128 {
        i128::from(self.offset.max) + i128::from(self.size)
    }

    pub fn overlaps(self, other: Self) -> bool {
        i128::from(self.offset.min) < other.end() && i128::from(other.offset.min) < self.end()
    }

    fn is_exact(self) -> bool {
        self.offset.value().is_some()
    }
}

#[derive(Clone)]
struct Cell {
    span: Span,
    value: Value,
}

pub struct Object {
    pub place: Place,
    /// Whether its accesses are worth recording, as those of a plain scalar are not.
    pub may_be_memory: bool,
    /// Whether code that the tracer cannot follow may have its address.
    pub has_escaped: bool,
    /// Whether the host or another kernel may have filled it.
    pub is_shared: bool,
    was_read: bool,
    cells: SmallVec<[Cell; 1]>,
}

#[derive(Default)]
pub struct Heap {
    pub objects: Vec<Object>,
    pub escaped_members: FxHashSet<Place>,
    /// Regions whose address has got away since the last [`Self::settle`].
    pub escaping: Vec<Region>,
    any_escaped: bool,
    /// Whether something has changed after it was read.
    is_stale: bool,
}

impl Heap {
    pub fn allocate(&mut self, place: Place, may_be_memory: bool, is_shared: bool) -> Value {
        let cells = SmallVec::new();
        self.objects.push(Object {
            place,
            may_be_memory,
            has_escaped: false,
            is_shared,
            was_read: false,
            cells,
        });
        Value::start_of(Region::Object(self.objects.len() as u32 - 1))
    }

    pub fn place(&self, region: Region) -> Place {
        match region {
            Region::Object(object) => self.objects[object as usize].place,
            Region::Member(structure, index) => members::place(structure, index),
        }
    }

    pub fn escape(&mut self, value: &Value) {
        self.escaping.extend(value.regions());
    }

    /// What memory that is not followed may hold, if the pointer can reach any.
    fn foreign_contents(&self, pointer: &Pointer) -> Option<Value> {
        let is_open = |object: &Object| object.is_shared || object.has_escaped;
        if pointer.untraced || objects(pointer).any(|(object, _)| is_open(&self.objects[object])) {
            return Some(Value::UNKNOWN);
        }
        let outside =
            || Value::Pointer(Pointer { outside: true, untraced: self.any_escaped, ..Pointer::default() });
        pointer.outside.then(outside)
    }

    pub fn load(&mut self, pointer: &Pointer, size: Option<u64>) -> Value {
        let mut loaded = self.foreign_contents(pointer);
        for (index, offset) in objects(pointer) {
            let (object, span) = (&mut self.objects[index], Span::new(offset, size));
            let mut is_written = false;
            for cell in object.cells.iter().filter(|cell| cell.span.overlaps(span)) {
                let is_whole = match &cell.value {
                    Value::Number(_) => cell.span == span && span.is_exact(),
                    // Pointers are aligned, and any part of what came from outside is from outside.
                    Value::Pointer(held) => cell.span.size == span.size || held.aims.is_empty(),
                };
                if !is_whole {
                    self.escaping.extend(cell.value.regions());
                }
                let value = if is_whole { cell.value.clone() } else { Value::UNKNOWN };
                Value::gather(&mut loaded, value, false, &mut self.escaping);
                is_written = true;
            }
            if !is_written {
                // What was there at the start stays possible, whatever is stored later.
                self.write(index, Cell { span, value: Value::UNKNOWN }, false);
                Value::gather(&mut loaded, Value::UNKNOWN, false, &mut self.escaping);
            }
            self.objects[index].was_read = true;
        }
        loaded.unwrap_or(Value::UNKNOWN)
    }

    pub fn store(&mut self, pointer: &Pointer, size: Option<u64>, value: &Value, widen: bool) {
        if pointer.outside || pointer.untraced {
            self.escape(value);
        }
        for (object, offset) in objects(pointer) {
            self.write(object, Cell { span: Span::new(offset, size), value: value.clone() }, widen);
        }
    }

    pub fn copy(&mut self, target: &Pointer, source: &Pointer, size: Option<u64>, widen: bool) {
        let whole = Span::new(Number::ZERO, size);
        let mut copied: Vec<_> =
            self.foreign_contents(source).map(|value| Cell { span: whole, value }).into_iter().collect();
        for (object, offset) in objects(source) {
            let (object, from) = (&mut self.objects[object], Span::new(offset, size));
            object.was_read = true;
            for cell in object.cells.iter().filter(|cell| cell.span.overlaps(from)) {
                let offset = cell.span.offset.minus(offset);
                copied.push(Cell { span: Span { offset, ..cell.span }, value: cell.value.clone() });
            }
        }
        for Cell { span, value } in copied {
            if target.outside || target.untraced {
                self.escape(&value);
            }
            for (object, offset) in objects(target) {
                let span = Span { offset: span.offset.plus(offset), ..span };
                self.write(object, Cell { span, value: value.clone() }, widen);
            }
        }
    }

    fn write(&mut self, object: usize, mut cell: Cell, widen: bool) {
        let Object { cells, was_read, .. } = &mut self.objects[object];
        let position = |span| cells.iter().position(|known| known.span == span);
        if !cell.span.is_exact() || (cells.len() >= limits::CELLS && position(cell.span).is_none()) {
            // One cell stands for all such stores, and one for each size of pointer.
            cell.span = match cell.value {
                Value::Pointer(_) if cells.len() < limits::CELLS => Span { offset: Number::ANY, ..cell.span },
                _ => Span::ANYWHERE,
            };
            if let Value::Number(number) = &mut cell.value {
                *number = Number::ANY;
            }
        }
        let grew = match position(cell.span) {
            Some(known) => cells[known].value.absorb(cell.value, widen, &mut self.escaping),
            None => {
                cells.push(cell);
                true
            }
        };
        self.is_stale |= grew && *was_read;
    }

    /// Ends a pass: whatever an escaped object points at escapes too. Says whether every load of
    /// the pass saw all that it could.
    pub fn settle(&mut self) -> bool {
        let held =
            |object: &Object| object.cells.iter().flat_map(|cell| cell.value.regions()).collect::<Vec<_>>();
        self.escaping.extend(self.objects.iter().filter(|object| object.has_escaped).flat_map(held));
        while let Some(region) = self.escaping.pop() {
            match region {
                Region::Member(..) => _ = self.escaped_members.insert(self.place(region)),
                Region::Object(object) => {
                    let object = &mut self.objects[object as usize];
                    if !std::mem::replace(&mut object.has_escaped, true) {
                        self.is_stale |= object.was_read || !self.any_escaped;
                        self.any_escaped = true;
                        self.escaping.extend(held(object));
                    }
                }
            }
        }
        !std::mem::take(&mut self.is_stale)
    }
}

fn objects(pointer: &Pointer) -> impl Iterator<Item = (usize, Number)> {
    pointer.aims.iter().filter_map(|aim| match aim.region {
        Region::Object(object) => Some((object as usize, aim.offset)),
        Region::Member(..) => None,
    })
}
