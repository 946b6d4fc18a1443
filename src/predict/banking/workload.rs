//! What a memory is asked to do, once the optimiser has dropped the accesses that it can.

use super::copies::Overlap;
use super::members::Reach;
use super::sharing;
use crate::predict::graph::access::{Arm, ArmId, Direction};
use crate::predict::graph::address::{Address, Base};
use crate::translate::module::types::Shape;
use std::hash::{Hash, Hasher};
use std::ops::Range;

/// What is known of a memory apart from its accesses.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Setting {
    /// `None` if the size of its type is not known.
    pub shape: Option<Shape>,
    /// The bytes of each member in an element, in order, if it is an array of structs that may be split.
    pub members: Vec<Range<u64>>,
    pub overlap: Overlap,
    pub is_single_task: bool,
    /// Whether it belongs to one work-item, and so can be made of registers.
    pub is_private: bool,
    /// Whether the host can read and write it.
    pub is_host_writable: bool,
    /// Whether its accesses or its attributes may be other than those given.
    pub is_in_doubt: bool,
}

/// When a request is made: the graph's [`When`](crate::predict::graph::access::When), numbered within one memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Moment {
    /// A kernel or a task. Each is in one of its phases at a time, whatever the others do.
    pub stage: u32,
    pub phase: u32,
    pub region: u32,
    /// A position in [`Workload::arms`].
    pub arm: ArmId,
    pub interval: u32,
    pub is_pipelined: bool,
}

/// An access, as banking sees it.
#[derive(Debug, Clone)]
pub struct Request {
    /// The position of its access among those of all the memory's clients.
    pub origin: u32,
    /// Its instruction, numbered within one memory.
    pub site: u32,
    pub direction: Direction,
    pub address: Address,
    pub size: u64,
    pub when: Moment,
    pub member: Reach,
    /// Whether its pointer points to this memory alone.
    pub is_certain: bool,
    /// Whether it is volatile or atomic, and so is made just as it is written: never dropped, shared or fused.
    pub is_ordered: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Workload {
    pub setting: Setting,
    pub arms: Vec<Arm>,
    /// In the order of the code.
    pub requests: Vec<Request>,
    pub has_run_time_index: bool,
    /// Whether it is stored to, other than to give it its initial value.
    pub is_written: bool,
    /// Whether the source loads from it, even if the optimiser leaves no load.
    pub is_read: bool,
}

impl Setting {
    pub fn bytes(&self) -> Option<u64> {
        self.shape.as_ref()?.bytes()
    }
}

impl Request {
    pub fn is_store(&self) -> bool {
        self.direction == Direction::Store
    }

    pub fn may_overlap(&self, address: &Address, size: u64) -> bool {
        self.address.may_overlap(self.size, address, size)
    }
}

/// The symbols of the terms do not count: the base says which sums are the same.
impl PartialEq for Request {
    fn eq(&self, other: &Self) -> bool {
        let fields = |it: &Self| {
            let Self { origin, site, direction, ref address, size, when, member, is_certain, is_ordered } =
                *it;
            let address = (address.base, address.constant, address.number, address.terms.len());
            (origin, site, direction, address, size, when, member, is_certain, is_ordered)
        };
        let mut terms = self.address.terms.iter().zip(other.address.terms.iter());
        fields(self) == fields(other) && terms.all(|(a, b)| (a.factor, a.number) == (b.factor, b.number))
    }
}

impl Eq for Request {}

impl Hash for Request {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Address { base, constant, number, .. } = self.address;
        (self.direction, base, constant, number, self.size, self.when).hash(state);
    }
}

impl Workload {
    /// What the optimiser leaves of it.
    pub(super) fn optimised(&self) -> Self {
        let regions = self.requests.chunk_by(|a, b| a.when.region == b.when.region);
        let requests = regions.flat_map(|region| sharing::needed(region, &self.arms)).cloned().collect();
        Self { setting: self.setting.clone(), arms: self.arms.clone(), requests, ..*self }.padded()
    }

    pub fn bytes(&self) -> Option<u64> {
        self.setting.bytes()
    }

    pub fn is_read_only(&self) -> bool {
        !self.is_written && !self.setting.is_host_writable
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
