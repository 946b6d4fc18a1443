//! What a memory is asked to do, once the optimiser has dropped the accesses that it can.

use super::sharing::{self, Request};
use crate::predict::graph::address::{Address, Base};
use crate::predict::graph::trace::{Access, Arm, Direction, Doubt};
use crate::translate::module::types::Shape;
use std::sync::Arc;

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

        let is_made = |access: &&Access| access.size != Some(0) && (is_written || !access.initialises);
        let stretches = accesses.chunk_by(|a, b| a.when.stretch == b.when.stretch);
        let mut requests = Vec::with_capacity(accesses.len());
        for stretch in stretches {
            requests.extend(sharing::requests(stretch.iter().filter(is_made), element, &setting.arms));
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
