//! Whether a bank has ports enough for its sites, and how many replicates would make it so.

use super::geometry::{Geometry, PortMode, Resource};
use super::sites::Counts;
use serde::Serialize;

/// What it takes to serve all of a bank's sites in one cycle.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Pressure {
    /// One replicate has ports enough.
    Fits,
    /// The sites exceed the ports, and replicates make up for it.
    Replicated,
    /// No allowed number of replicates is enough.
    Arbitrated,
}

/// The ports of one replicate.
#[derive(Clone, Copy)]
pub struct Ports {
    pump: u64,
    /// Whether half the ports only read and half only write.
    is_simple: bool,
}

impl Ports {
    /// The most ports that the attributes allow, so that no bank is blamed for an open choice.
    pub fn most(geometry: &Geometry) -> Self {
        let is_simple =
            geometry.port_mode == Some(PortMode::SimpleDual) || geometry.resource == Some(Resource::Mlab);
        Self { pump: geometry.pump.unwrap_or(2), is_simple }
    }

    pub fn simple(self) -> Self {
        Self { is_simple: true, ..self }
    }

    /// The replicates for stall-free access. Every store goes to all of them, so `None` if the
    /// stores leave no port to load through.
    pub fn replicates(self, Counts { loads, stores }: Counts) -> Option<u64> {
        let for_loads = match self.is_simple {
            true => (stores <= self.pump).then_some(self.pump)?,
            false => (2 * self.pump).checked_sub(stores)?,
        };
        if loads == 0 { Some(1) } else { (for_loads > 0).then(|| loads.div_ceil(for_loads)) }
    }

    /// The same, for the busiest of these banks.
    pub fn replicates_for_all(self, banks: &[Counts]) -> Option<u64> {
        banks.iter().try_fold(1, |most, &bank| Some(most.max(self.replicates(bank)?)))
    }
}

pub fn pressure(geometry: &Geometry, bank: Counts) -> Pressure {
    match Ports::most(geometry).replicates(bank) {
        Some(1) => Pressure::Fits,
        Some(needed) if geometry.max_replicates.is_none_or(|most| needed <= most) => Pressure::Replicated,
        _ => Pressure::Arbitrated,
    }
}
