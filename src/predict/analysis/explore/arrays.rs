//! The declarations whose attributes can be chosen.

use crate::grouping::grouped;
use crate::predict::analysis::Analysis;
use crate::predict::analysis::advise::selection::{Declared, Selection, Trials};
use crate::predict::analysis::advise::{Declaration, carrier};
use crate::predict::analysis::report::inventory::Inventory;
use crate::predict::analysis::report::memory::Listed;
use crate::translate::annotation::table::Key;
use crate::translate::edit::set::{has_stray_sizeinfo, partial_member};
use crate::translate::select::Selected;
use crate::translate::select::selector::Selector;
use crate::translate::source::place::{Place, Storage};
use rustc_hash::FxHashMap;
use std::cell::LazyCell;

/// A declaration, with all the memories that it gives rise to in any kernel.
pub struct Array<'a> {
    /// The first of them, as it is today.
    pub listed: &'a Listed,
    pub kernels: Vec<usize>,
    /// Empty if no rule can give it attributes.
    pub names: Vec<Selection>,
    /// Those of the attributes that any of them has.
    pub keys: Vec<Key>,
}

pub struct Arrays<'a> {
    pub all: Vec<Array<'a>>,
    /// Positions in `all`.
    pub by_place: FxHashMap<Place, usize>,
}

impl<'a> Arrays<'a> {
    /// Those that a timed kernel has. `kernels` are all of the module's.
    pub fn of<'m>(
        analysis: &Analysis,
        selector: &'m Selector<'m>,
        kernels: &'a [Inventory],
        is_timed: &[bool],
    ) -> Self {
        let memories = kernels
            .iter()
            .enumerate()
            .flat_map(|(kernel, it)| it.memories.iter().map(move |it| (kernel, it)));
        let mut declarations = grouped(memories, |&(_, listed)| Declaration::of(listed));
        // A device global has properties, and accesses in kernels that are tried apart.
        declarations.retain(|uses| {
            uses.iter().any(|&(kernel, _)| is_timed[kernel])
                && uses[0].1.memory.storage != Some(Storage::DeviceGlobal)
        });
        let has_strays = LazyCell::new(|| has_stray_sizeinfo(analysis.annotations));
        let is_partial =
            |member: &Selected| partial_member(analysis.annotations, member, || *has_strays).is_some();
        let declared = |&(kernel, listed): &(usize, &'a Listed)| {
            if !listed.takes_attributes() {
                return None;
            }
            Some(Declared {
                place: listed.declared_place(),
                id: carrier(selector, is_partial, listed)?,
                known_as: listed.memory.known_as.as_deref(),
                kernel: kernels[kernel].summary.name.as_deref()?,
            })
        };
        let (mut trials, mut arrays) =
            (Trials::new(selector), Self { all: Vec::new(), by_place: FxHashMap::default() });
        for uses in declarations {
            let declared: Option<Vec<_>> = uses.iter().map(declared).collect();
            let mut keys: Vec<_> = uses.iter().flat_map(|(_, it)| &it.declaration.keys).copied().collect();
            keys.sort_unstable();
            keys.dedup();
            arrays
                .by_place
                .extend(uses.iter().map(|(_, listed)| (listed.declared_place(), arrays.all.len())));
            arrays.all.push(Array {
                listed: uses[0].1,
                kernels: uses.iter().map(|&(kernel, _)| kernel).collect(),
                names: declared.map(|declared| trials.select(&declared)).unwrap_or_default(),
                keys,
            });
        }
        arrays
    }
}
