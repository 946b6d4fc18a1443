//! Lines up the things of any number of sides.

use super::side::ComparedSide;
use crate::predict::design::Kernel;
use crate::translate::diff::pairing::Pairing;
use crate::translate::source::{Location, file_name};

/// A kernel, stage, memory or loop, with the side that has it.
pub struct Item<'s, T> {
    pub thing: &'s T,
    pub side: &'s ComparedSide,
}

impl<T> Clone for Item<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Item<'_, T> {}

impl<T> Item<'_, T> {
    pub fn is_stated(&self) -> bool {
        self.side.stated().is_some()
    }
}

/// Whether the back end named any of these, in which case names and lines can only be near ours.
pub fn has_stated<T>(pairing: &Pairing<Item<T>>) -> bool {
    pairing.old.iter().chain(pairing.new).any(Item::is_stated)
}

/// A line in any folder, since the sides may have been built in different ones.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Line<'s> {
    pub file: &'s str,
    pub number: u32,
}

impl<'s> Line<'s> {
    pub fn of(location: Option<&'s Location>) -> Option<Self> {
        location.map(|location| Self { file: file_name(location.file()), number: location.line() })
    }
}

/// What each side has of one thing. The back end may list as several what we list as one.
pub struct Row<I> {
    pub cells: Vec<Vec<I>>,
}

impl<'s, T> Row<Item<'s, T>> {
    pub fn items(&self) -> impl DoubleEndedIterator<Item = Item<'s, T>> {
        self.cells.iter().flatten().copied()
    }

    pub fn predicted(&self) -> Option<Item<'s, T>> {
        self.items().find(|item| !item.is_stated())
    }

    /// The one that names the row. A prediction's names are the fuller.
    pub fn foremost(&self) -> Option<Item<'s, T>> {
        self.predicted().or_else(|| self.items().next())
    }

    /// The one that a further side is paired with: neighbours in a sweep are the most alike.
    fn latest(&self) -> Option<Item<'s, T>> {
        self.items().rfind(|item| !item.is_stated()).or_else(|| self.items().next_back())
    }

    /// `None` for each side that has nothing.
    pub fn map<U>(&self, of_cell: impl Fn(&[Item<'s, T>]) -> U) -> Vec<Option<U>> {
        self.cells.iter().map(|cell| (!cell.is_empty()).then(|| of_cell(cell))).collect()
    }
}

impl<'s> Row<Item<'s, Kernel>> {
    /// Each side's memories, loops or stages.
    pub fn parts<T>(&self, of: impl Fn(&'s Kernel) -> &'s Vec<T>) -> Vec<Vec<Item<'s, T>>> {
        let parts = |&Item { thing, side }: &Item<'s, Kernel>| {
            of(thing).iter().map(move |thing| Item { thing, side })
        };
        self.cells.iter().map(|kernels| kernels.iter().flat_map(parts).collect()).collect()
    }
}

/// Pairs each side in turn with the rows of those before it.
pub fn aligned<'s, T>(
    sides: Vec<Vec<Item<'s, T>>>,
    pair: impl Fn(&mut Pairing<Item<'s, T>>),
) -> Vec<Row<Item<'s, T>>> {
    let mut rows = Vec::<Row<_>>::new();
    for (side, items) in sides.iter().enumerate() {
        let earlier: Vec<_> = rows.iter().filter_map(Row::latest).collect();
        let mut pairing = Pairing::new(&earlier, items);
        if !earlier.is_empty() && !items.is_empty() {
            pair(&mut pairing);
        }
        for (&item, counterpart) in items.iter().zip(pairing.counterparts()) {
            let row = counterpart.unwrap_or_else(|| {
                rows.push(Row { cells: vec![Vec::new(); sides.len()] });
                rows.len() - 1
            });
            rows[row].cells[side].push(item);
        }
    }
    rows
}
