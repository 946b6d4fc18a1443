//! All that weaving takes from the access analysis: each kernel's memories, and the sites that may
//! touch each. Which memory a site does touch, and where, is left to the run.

use crate::measure::profile::map::{self, Access, Banking, Elements};
use crate::predict::analysis::report::catalog::Catalog;
use crate::predict::analysis::report::inventory::Inventory;
use crate::predict::analysis::report::memory::Listed;
use crate::predict::analysis::report::parts;
use crate::predict::graph::access::{self, Direction};
use crate::translate::source::Location;
use crate::translate::source::place::Place;
use crate::translate::words::Offset;
use spirv::Op;

/// What tells a memory from all others in its module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Home {
    pub place: Place,
    /// For an array that is split off a struct variable, its member and where it starts.
    pub field: Option<(Place, u64)>,
}

impl Home {
    pub fn of(listed: &Listed) -> Self {
        Self { place: listed.place, field: listed.field.map(|field| (field.member, field.start)) }
    }

    pub fn member(self) -> Place {
        self.field.map_or(self.place, |(member, _)| member)
    }
}

#[derive(Clone, Copy)]
pub struct Site {
    pub at: Offset,
    pub access: Access,
    /// Whether its pointer points at listed memories alone.
    pub is_exclusive: bool,
}

pub fn line(location: &Location) -> map::Line {
    map::Line { file: location.file().to_owned(), line: location.line() }
}

/// Those of a memory that are `wanted`. Unresolved sites are included, if its address escapes.
pub fn sites(kernel: &Inventory, listed: &Listed, wanted: impl Fn(Offset) -> bool) -> Vec<Site> {
    let site = |site: &access::Site| Site {
        at: site.at,
        access: if site.direction == Direction::Load { Access::Load } else { Access::Store },
        is_exclusive: !kernel.mixed_sites.contains(site),
    };
    let has_escaped = listed.memory.unresolved != Default::default();
    let unresolved = if has_escaped { &kernel.unresolved[..] } else { &[] };
    listed.sites.iter().chain(unresolved).filter(|site| wanted(site.at)).map(site).collect()
}

/// The report takes a `std::array` for one element.
fn wrapped_elements(catalog: &Catalog, listed: &Listed) -> Option<Elements> {
    let type_id = catalog.module.memory_type(listed.declared_place())?;
    catalog.module.definition_as(catalog.module.innermost_element(type_id), Op::TypeStruct)?;
    let shape = parts::indexed_shape(catalog, type_id).filter(|shape| !shape.dimensions.is_empty())?;
    Some(Elements { bytes: shape.element, dimensions: shape.dimensions })
}

pub fn entry(catalog: &Catalog, listed: &Listed) -> map::Memory {
    let Listed { memory, field, declaration, .. } = listed;
    map::Memory {
        id: memory.id,
        name: memory.description.name.as_deref().map(str::to_owned),
        location: memory.location().map(line),
        // A run adds up a member's counts over the elements of the arrays around it.
        bytes: field.map_or(memory.bytes(), |field| field.bytes),
        element_bytes: memory.declared.element_bytes,
        elements: wrapped_elements(catalog, listed),
        banking: declaration.map.map(|map| Banking { banks: map.banks, shift: map.shift, padding: None }),
        predicted_banking: None,
        unmeasured_sites: 0,
    }
}
