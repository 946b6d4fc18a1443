//! What a memory is asked to do, once the optimiser has dropped the accesses that it can.

use crate::access::address::{Address, Base};
use crate::access::trace::{Access, Arm, Direction, Doubt, Site, When, encloses};
use crate::limits::report as limits;
use crate::module::types::Shape;
use rustc_hash::FxHashMap;
use std::sync::Arc;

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

/// What is known of a memory apart from its accesses.
#[derive(Debug, Clone)]
pub struct Setting {
    /// `None` for a local accessor, whose size the host chooses.
    pub shape: Option<Shape>,
    pub arms: Arc<[Arm]>,
    pub is_single_task: bool,
    /// Whether it belongs to one work-item, and so can be made of registers.
    pub is_private: bool,
    /// Whether the host can write it.
    pub is_host_writable: bool,
    pub doubt: Option<Doubt>,
}

#[derive(Debug, Clone)]
pub struct Workload {
    pub setting: Setting,
    /// In the order of the code.
    pub requests: Vec<Request>,
    pub has_run_time_index: bool,
    /// Whether it is stored to, other than to give it its initial value.
    pub is_written: bool,
}

impl Workload {
    pub fn new(setting: Setting, accesses: &[Access]) -> Self {
        let element = setting.shape.as_ref().map_or(1, |shape| shape.element.max(1));
        let bytes = setting.shape.as_ref().and_then(Shape::bytes);
        let mut stores = accesses.iter().filter(|access| access.site.direction == Direction::Store);
        let fills_it =
            |store: &Access| store.initialises && store.address.is_constant() && store.size >= bytes;
        let is_written = stores
            .next()
            .is_some_and(|first| !fills_it(first) || stores.any(|other| other.site != first.site));

        let mut requests = Vec::with_capacity(accesses.len());
        for stretch in accesses.chunk_by(|a, b| a.when.stretch == b.when.stretch) {
            let mut sharing = Sharing {
                arms: &setting.arms,
                kept: Vec::new(),
                stores: Vec::new(),
                latest: FxHashMap::default(),
            };
            let wanted = stretch.iter().filter(|access| access.size != Some(0));
            wanted
                .filter(|access| is_written || !access.initialises)
                .for_each(|access| sharing.add(access, element));
            requests.extend(sharing.kept.into_iter().flatten());
        }
        let has_run_time_index = accesses.iter().any(|access| !access.address.is_constant());
        Self { setting, requests, has_run_time_index, is_written }.padded()
    }

    pub fn bytes(&self) -> Option<u64> {
        self.setting.shape.as_ref()?.bytes()
    }

    /// The back end pads each element to a power of two, unless pointer arithmetic prevents it.
    fn padded(mut self) -> Self {
        let Some(shape) = self.setting.shape.as_mut().filter(|shape| !shape.dimensions.is_empty()) else {
            return self;
        };
        let Ok(element @ 1..) = i32::try_from(shape.element).map(i64::from) else { return self };
        let stays_in_one = |request: &Request| {
            let (address, size) = (&request.address, request.size as i64);
            address.terms.iter().all(|term| term.factor % element == 0)
                && address.constant.rem_euclid(element) + size <= element
        };
        if !shape.element.is_power_of_two() && self.requests.iter().all(stays_in_one) {
            shape.element = shape.element.next_power_of_two();
            let moved =
                |offset: i64| offset.div_euclid(element) * shape.element as i64 + offset.rem_euclid(element);
            for request in &mut self.requests {
                let is_related = request.address.base != Base::UNRELATED;
                request.address =
                    if is_related { request.address.relaid(moved) } else { Address::anywhere(shape.element) };
            }
        }
        self
    }
}

/// The requests of one stretch of code. A load of what was just loaded or stored goes away, and so
/// does a store that is overwritten before anything reads it.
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
        let earlier = self.latest.get(&key).copied().filter(|_| key.0 != Base::UNRELATED);
        match earlier {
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
            let phase =
                if access.when.is_pipelined { access.when.phase } else { u32::MAX - access.site.at.0 };
            Request {
                site: access.site,
                address: Address::anywhere(size),
                size,
                when: When { phase, ..access.when },
            }
        }
    }
}
