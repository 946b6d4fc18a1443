//! What the back end does unasked, which differs between families.

use super::plan::Cost;
use super::ports::Ports;
use crate::predict::device::family::DeviceFamily;
use crate::predict::device::part::Part;
use crate::translate::ram::blocks::BlockKind;
use crate::translate::ram::geometry::{Geometry, PortMode};

#[derive(Debug, Clone, Copy)]
pub struct Habits {
    pub block: BlockKind,
    /// The blocks of the family's largest part. It does not replicate a memory past those.
    pub room: u64,
    /// Whether it double-pumps in place of replicates, or of arbitration.
    doubles_pump: bool,
    /// Whether it takes true dual ports only where no number of replicates makes simple ones do.
    prefers_simple_ports: bool,
}

impl Habits {
    pub fn of(family: DeviceFamily) -> Self {
        use DeviceFamily::*;
        Self {
            block: match family {
                Arria10 | Cyclone10Gx => BlockKind::M20k,
                Stratix10 | Agilex3 | Agilex5 | Agilex7 => BlockKind::ShallowM20k,
                CycloneV => BlockKind::M10k,
            },
            room: Part::all().filter(|part| part.family() == family).map(Part::m20k).fold(0, u64::max),
            doubles_pump: matches!(family, Arria10 | Cyclone10Gx | CycloneV),
            prefers_simple_ports: matches!(family, Agilex3 | Agilex5 | Agilex7),
        }
    }

    /// The most that it will give a replicate.
    pub fn most_ports(self, geometry: &Geometry) -> Ports {
        Ports::new(geometry, geometry.pump.unwrap_or(if self.doubles_pump { 2 } else { 1 }))
    }

    /// The ports that it takes, with what `stall_free` makes of them. That is `None` for ports that are too few.
    pub fn choose_ports<T>(
        self,
        geometry: &Geometry,
        stall_free: impl Fn(Ports) -> Option<(Cost, T)>,
    ) -> Option<(Cost, T)> {
        let at = |pump| {
            let ports = Ports::new(geometry, pump);
            if ports.is_simple || geometry.port_mode == Some(PortMode::TrueDual) {
                return stall_free(ports);
            }
            match stall_free(ports.simple()) {
                Some(simple) if simple.0.replicates == 1 || (pump == 1 && self.prefers_simple_ports) => {
                    Some(simple)
                }
                simple if pump == 1 => cheaper(simple, stall_free(ports)),
                _ => stall_free(ports),
            }
        };
        let first = at(geometry.pump.unwrap_or(1));
        let is_enough = first.as_ref().is_some_and(|(cost, _)| cost.replicates == 1);
        if is_enough || geometry.pump.is_some() || !self.doubles_pump { first } else { cheaper(first, at(2)) }
    }
}

/// The first, if they cost the same.
fn cheaper<T>(first: Option<(Cost, T)>, second: Option<(Cost, T)>) -> Option<(Cost, T)> {
    first.into_iter().chain(second).min_by_key(|&(cost, _)| cost)
}
