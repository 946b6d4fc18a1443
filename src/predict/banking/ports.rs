//! Whether a bank has ports enough for one cycle's accesses, and how many replicates would make it so.

use super::demand::Counts;
use crate::translate::ram::geometry::{Geometry, PortMode, Resource};
use serde::{Deserialize, Serialize};

/// What it takes to serve all of a bank's accesses in one cycle.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pressure {
    /// One replicate has ports enough.
    Fits,
    /// The accesses exceed the ports, and replicates make up for it.
    Replicated,
    /// No allowed number of replicates is enough.
    Arbitrated,
}

/// The ports of one replicate, and how many replicates there may be.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ports {
    pub pump: u64,
    /// Whether half the ports only read and half only write.
    pub is_simple: bool,
    pub max_replicates: Option<u64>,
}

impl Ports {
    /// The most that the attributes allow at this pump.
    pub fn new(geometry: &Geometry, pump: u64) -> Self {
        let is_simple =
            geometry.port_mode == Some(PortMode::SimpleDual) || geometry.resource == Some(Resource::Mlab);
        Self { pump, is_simple, max_replicates: geometry.max_replicates }
    }

    pub fn simple(self) -> Self {
        Self { is_simple: true, ..self }
    }

    /// The ports that stores can have, if any load needs one too.
    pub fn for_stores(self, has_loads: bool) -> u64 {
        if self.is_simple { self.pump } else { 2 * self.pump - u64::from(has_loads) }
    }

    /// The ports of one replicate that the stores leave.
    pub fn for_loads(self, stores: u64) -> u64 {
        if self.is_simple { self.pump } else { (2 * self.pump).saturating_sub(stores) }
    }

    /// The replicates for stall-free access, if they are allowed. Every store goes to all of them,
    /// so no number makes up for too many stores.
    pub fn replicates(self, Counts { loads, stores }: Counts) -> Option<u64> {
        if stores > self.for_stores(loads > 0) {
            return None;
        }
        let needed = if loads == 0 { 1 } else { loads.div_ceil(self.for_loads(stores)) };
        self.max_replicates.is_none_or(|most| needed <= most).then_some(needed)
    }

    pub fn pressure(self, bank: Counts) -> Pressure {
        match self.replicates(bank) {
            Some(1) => Pressure::Fits,
            Some(_) => Pressure::Replicated,
            None => Pressure::Arbitrated,
        }
    }
}
