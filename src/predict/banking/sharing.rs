//! The accesses that the optimiser leaves. In `a[i] = x; y = a[i] + a[j]; z = a[j]; a[i] = y`, the
//! load of `a[i]` gets `x`, and the second of `a[j]` shares the first. The first store would go too,
//! as it is overwritten, but `a[j]` may read it.

use crate::limits::report as limits;
use crate::predict::graph::address::{Address, Base};
use crate::predict::graph::trace::{Access, Arm, Direction, Site, When, encloses};
use rustc_hash::FxHashMap;

/// A copy of more than this and more than one element is a loop, which moves an element a cycle.
const WIDEST_COPY: u64 = 64;

/// So is one of more than this, even of one element.
const WIDEST_ELEMENT_COPY: u64 = 4096;

#[derive(Debug, Clone)]
pub struct Request {
    pub site: Site,
    pub address: Address,
    pub size: u64,
    pub when: When,
}

impl Request {
    pub fn is_store(&self) -> bool {
        self.site.direction == Direction::Store
    }

    pub fn may_overlap(&self, address: &Address, size: u64) -> bool {
        self.address.may_overlap(self.size, address, size)
    }
}

/// `accesses` are those of one stretch of code, to elements of `element` bytes.
pub fn requests<'a>(
    accesses: impl Iterator<Item = &'a Access>,
    element: u64,
    arms: &[Arm],
) -> impl Iterator<Item = Request> {
    let mut sharing = Sharing { arms, kept: Vec::new(), stores: Vec::new(), latest: FxHashMap::default() };
    accesses.for_each(|access| sharing.add(access, element));
    sharing.kept.into_iter().flatten()
}

struct Sharing<'a> {
    arms: &'a [Arm],
    kept: Vec<Option<Request>>,
    /// Positions in `kept`.
    stores: Vec<usize>,
    latest: FxHashMap<(Base, i64), Latest>,
}

#[derive(Clone, Copy)]
struct Latest {
    position: usize,
    is_certain: bool,
}

impl Sharing<'_> {
    fn add(&mut self, access: &Access, element: u64) {
        let request = request(access, element);
        let key = (request.address.base, request.address.constant);
        match self.latest.get(&key).copied() {
            _ if request.address.base == Base::UNRELATED => {}
            Some(earlier) if !request.is_store() && self.serves(earlier, &request) => return,
            Some(earlier) if access.is_certain && self.is_overwritten(earlier.position, &request) => {
                self.kept[earlier.position] = None;
            }
            _ => {}
        }
        self.latest.insert(key, Latest { position: self.kept.len(), is_certain: access.is_certain });
        self.stores.extend(request.is_store().then_some(self.kept.len()));
        self.kept.push(Some(request));
    }

    fn serves(&self, earlier: Latest, load: &Request) -> bool {
        let Some(source) = &self.kept[earlier.position] else { return false };
        let has_happened = !source.is_store() || encloses(self.arms, source.when.arm, load.when.arm);
        let since = &self.stores[self.stores.partition_point(|&store| store <= earlier.position)..];
        let mut stores = since.iter().filter_map(|&store| self.kept[store].as_ref());
        earlier.is_certain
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

fn request(access: &Access, element: u64) -> Request {
    let widest = WIDEST_COPY.max(element.min(WIDEST_ELEMENT_COPY));
    match access.size {
        Some(size) if size <= widest => {
            Request { site: access.site, address: access.address.clone(), size, when: access.when }
        }
        _ => {
            let size = if element <= WIDEST_COPY { element } else { WIDEST_COPY };
            // A loop of its own shares the ports of its neighbours, unless a pipeline holds them all.
            // Phases are numbered from 0 up, so one that counts down from the top is nobody else's.
            let own_phase = u32::MAX - access.site.at.0;
            let phase = if access.when.is_pipelined { access.when.phase } else { own_phase };
            Request {
                site: access.site,
                address: Address::anywhere(size),
                size,
                when: When { phase, ..access.when },
            }
        }
    }
}
