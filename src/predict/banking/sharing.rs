//! The accesses that the optimiser leaves. In `a[i] = x; y = a[i] + a[j]; z = a[j]; a[i] = y`, the
//! load of `a[i]` gets `x`, and the second of `a[j]` shares the first. The first store would go too,
//! as it is overwritten, but `a[j]` may read it.

use super::workload::Request;
use crate::limits::report as limits;
use crate::predict::graph::access::{Arm, encloses};
use crate::predict::graph::address::Base;
use rustc_hash::FxHashMap;

/// `requests` are those of one region of code.
pub fn needed<'a>(requests: &'a [Request], arms: &'a [Arm]) -> impl Iterator<Item = &'a Request> {
    let mut sharing = Sharing { arms, kept: Vec::new(), stores: Vec::new(), latest: FxHashMap::default() };
    requests.iter().for_each(|request| sharing.add(request));
    sharing.kept.into_iter().flatten()
}

struct Sharing<'a> {
    arms: &'a [Arm],
    kept: Vec<Option<&'a Request>>,
    /// Positions in `kept`.
    stores: Vec<usize>,
    /// By address, the position of the last request that another may stand in for, or reuse.
    latest: FxHashMap<(Base, i64), usize>,
}

impl<'a> Sharing<'a> {
    fn add(&mut self, request: &'a Request) {
        let key = (request.address.base, request.address.constant);
        if !request.is_ordered && request.address.base != Base::UNRELATED {
            match self.latest.get(&key).copied() {
                Some(earlier) if !request.is_store() && self.serves(earlier, request) => return,
                Some(earlier) if request.is_certain && self.is_overwritten(earlier, request) => {
                    self.kept[earlier] = None;
                }
                _ => {}
            }
            self.latest.insert(key, self.kept.len());
        }
        self.stores.extend(request.is_store().then_some(self.kept.len()));
        self.kept.push(Some(request));
    }

    fn serves(&self, position: usize, load: &Request) -> bool {
        let Some(source) = &self.kept[position] else { return false };
        let has_happened = !source.is_store() || encloses(self.arms, source.when.arm, load.when.arm);
        let since = &self.stores[self.stores.partition_point(|&store| store <= position)..];
        let mut stores = since.iter().filter_map(|&store| self.kept[store].as_ref());
        source.is_certain
            && has_happened
            && source.size >= load.size
            && since.len() <= limits::ALIAS_SEARCH
            && !stores.any(|store| store.may_overlap(&load.address, load.size))
    }

    fn is_overwritten(&self, position: usize, store: &Request) -> bool {
        let Some(earlier) = self.kept[position].as_ref().filter(|earlier| earlier.is_store()) else {
            return false;
        };
        let since = &self.kept[position + 1..];
        let mut loads = since.iter().flatten().filter(|request| !request.is_store());
        store.is_store()
            && store.size >= earlier.size
            && encloses(self.arms, store.when.arm, earlier.when.arm)
            && since.len() <= limits::ALIAS_SEARCH
            && !loads.any(|load| load.may_overlap(&earlier.address, earlier.size))
    }
}
