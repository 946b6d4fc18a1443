//! What the locals hold at one point of a run. A copy shares all that it does not change, so a
//! branch costs little however many locals there are.

use super::symbols::Name;
use super::values::Datum;
use smallvec::SmallVec;
use std::ops::Range;
use std::rc::Rc;

/// Locals that are copied together.
const CHUNK: usize = 16;

/// Some bytes of a local, and the value that fills them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cell {
    pub start: u64,
    pub end: u64,
    pub datum: Datum,
}

impl Cell {
    pub fn over(bytes: Range<u64>, datum: Datum) -> Self {
        Self { start: bytes.start, end: bytes.end, datum }
    }

    pub fn bytes(&self) -> Range<u64> {
        self.start..self.end
    }
}

/// In order, without overlap. The bytes between them are undefined.
pub type Cells = SmallVec<[Cell; 1]>;

/// The positions of the cells that share a byte with `bytes`.
pub fn overlapping(cells: &[Cell], bytes: &Range<u64>) -> Range<usize> {
    let first = cells.partition_point(|cell| cell.end <= bytes.start);
    first..first + cells[first..].partition_point(|cell| cell.start < bytes.end)
}

#[derive(Clone, Default)]
pub struct Contents {
    pub cells: Cells,
    /// Changes at every write.
    pub version: Name,
}

#[derive(Clone, Default)]
pub struct State {
    chunks: Vec<Rc<[Option<Rc<Contents>>; CHUNK]>>,
}

impl State {
    pub fn get(&self, local: u32) -> Option<&Rc<Contents>> {
        self.chunks.get(local as usize / CHUNK)?[local as usize % CHUNK].as_ref()
    }

    pub fn cells(&self, local: u32) -> &[Cell] {
        self.get(local).map_or(&[], |contents| &contents.cells)
    }

    pub fn slot(&mut self, local: u32) -> &mut Option<Rc<Contents>> {
        let chunk = local as usize / CHUNK;
        if self.chunks.len() <= chunk {
            self.chunks.resize_with(chunk + 1, Rc::default);
        }
        &mut Rc::make_mut(&mut self.chunks[chunk])[local as usize % CHUNK]
    }

    pub fn clear(&mut self, local: u32) -> Option<Rc<Contents>> {
        self.get(local)?;
        self.slot(local).take()
    }

    /// What copying it costs, in steps.
    pub fn weight(&self) -> u64 {
        self.chunks.len() as u64 / 8
    }

    /// The locals that `other` has written since the two parted, or this one has.
    pub fn differences(&self, other: &Self) -> Vec<u32> {
        let mut locals = Vec::new();
        for chunk in 0..self.chunks.len().max(other.chunks.len()) {
            if self.chunks.get(chunk).map(Rc::as_ptr) != other.chunks.get(chunk).map(Rc::as_ptr) {
                let differs =
                    |&local: &u32| self.get(local).map(Rc::as_ptr) != other.get(local).map(Rc::as_ptr);
                locals.extend(((chunk * CHUNK) as u32..).take(CHUNK).filter(differs));
            }
        }
        locals
    }
}
