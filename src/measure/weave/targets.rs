//! All that weaving takes from the access analysis: each kernel's memories, and the sites that may
//! touch each. Which memory a site does touch, and where, is left to the run.

use crate::measure::profile::map::{self, Access, Banking};
use crate::predict::analysis::report::{self, Report};
use crate::predict::graph::trace::{self, Direction};
use crate::translate::source::Location;
use crate::translate::source::place::Place;
use crate::translate::words::Offset;

/// In the order of the report, which is that of the entry points.
pub struct Kernel {
    pub name: String,
    pub memories: Vec<Memory>,
}

pub struct Memory {
    pub home: Home,
    pub entry: map::Memory,
    /// Unresolved sites included, if its address escapes.
    pub sites: Vec<Site>,
}

/// What tells a memory from all others in its module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Home {
    pub place: Place,
    /// For an array that is split off a struct variable, its member and where it starts.
    pub field: Option<(Place, u64)>,
}

impl Home {
    pub fn member(self) -> Place {
        self.field.map_or(self.place, |(member, _)| member)
    }
}

#[derive(Clone, Copy)]
pub struct Site {
    pub at: Offset,
    pub access: Access,
    /// Whether its pointer aims at listed memories alone.
    pub is_exclusive: bool,
}

pub fn line(location: &Location) -> map::Line {
    map::Line { file: location.file().to_owned(), line: location.line() }
}

pub fn of(report: &Report) -> Vec<Kernel> {
    report.kernels.iter().map(kernel).collect()
}

fn kernel(kernel: &report::Kernel) -> Kernel {
    let site = |site: &trace::Site| Site {
        at: site.at,
        access: if site.direction == Direction::Load { Access::Load } else { Access::Store },
        is_exclusive: !kernel.pointers.strays.contains(site),
    };
    let memories = kernel.memories.iter().map(|memory| {
        let has_escaped = memory.sites.unresolved != Default::default();
        let unresolved = kernel.pointers.unresolved.iter().filter(|_| has_escaped);
        Memory {
            home: Home { place: memory.place, field: memory.field.map(|field| (field.member, field.start)) },
            entry: entry_of(memory),
            sites: memory.sites.all.iter().chain(unresolved).map(site).collect(),
        }
    });
    Kernel { name: kernel.name().to_owned(), memories: memories.collect() }
}

fn entry_of(memory: &report::Memory) -> map::Memory {
    map::Memory {
        id: memory.target.id.0,
        name: memory.description.name.as_deref().map(str::to_owned),
        location: memory.description.location.as_ref().map(line),
        bytes: memory.bytes(),
        element_bytes: memory.design.shape.as_ref().map(|shape| shape.element),
        banking: memory.design.map.map(|map| Banking { banks: map.banks, shift: map.shift }),
        unmeasured_sites: 0,
    }
}
