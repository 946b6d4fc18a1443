//! All that weaving takes from the access analysis: each kernel's memories, and the sites that may
//! touch each. Which memory a site does touch, and where, is left to the run.

use crate::measure::profile::map::{self, Access, Banking};
use crate::predict::analysis::report::inventory::Inventory;
use crate::predict::analysis::report::memory::Listed;
use crate::predict::graph::access::{self, Direction};
use crate::translate::source::Location;
use crate::translate::source::place::Place;
use crate::translate::words::{Id, Offset};

/// In the order of the report, which is that of the entry points.
pub struct Kernel {
    pub name: String,
    pub memories: Vec<Memory>,
    /// The variables that the module has as bytes, with the types that the code takes them for.
    pub retyped: Vec<(Id, Id)>,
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

pub fn of(kernel: &Inventory) -> Kernel {
    let site = |site: &access::Site| Site {
        at: site.at,
        access: if site.direction == Direction::Load { Access::Load } else { Access::Store },
        is_exclusive: !kernel.mixed_sites.contains(site),
    };
    let memories = kernel.memories.iter().map(|listed| {
        let has_escaped = listed.memory.unresolved != Default::default();
        let unresolved = if has_escaped { &kernel.unresolved[..] } else { &[] };
        Memory {
            home: Home { place: listed.place, field: listed.field.map(|field| (field.member, field.start)) },
            entry: entry_of(listed),
            sites: listed.sites.iter().chain(unresolved).map(site).collect(),
        }
    });
    Kernel {
        name: kernel.summary.name.clone().unwrap_or_default(),
        memories: memories.collect(),
        retyped: kernel.retyped.clone(),
    }
}

fn entry_of(Listed { memory, field, declaration, .. }: &Listed) -> map::Memory {
    map::Memory {
        id: memory.id,
        name: memory.description.name.as_deref().map(str::to_owned),
        location: memory.location().map(line),
        // A run adds up a member's counts over the elements of the arrays around it.
        bytes: field.map_or(memory.bytes(), |field| field.bytes),
        element_bytes: memory.declared.element_bytes,
        banking: declaration.map.map(|map| Banking { banks: map.banks, shift: map.shift }),
        unmeasured_sites: 0,
    }
}
