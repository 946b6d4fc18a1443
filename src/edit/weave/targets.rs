//! All that weaving takes from the access analysis: each kernel's memories, and the sites that may
//! touch each. Which memory a site does touch, and where, is left to the run.

use crate::analysis::report::catalog::Catalog;
use crate::analysis::report::{Report, memories, trace};
use crate::annotation::Annotations;
use crate::flow::calls::CallGraph;
use crate::profile::map::{self, Access, Banking};
use crate::source::place::Place;
use crate::source::{Location, Module};
use crate::words::Offset;

/// In the order of the report, which is that of the entry points.
pub struct Kernel {
    pub name: String,
    pub memories: Vec<Memory>,
}

pub struct Memory {
    pub place: Place,
    pub entry: map::Memory,
    /// Unresolved sites included, if its address escapes.
    pub sites: Vec<Site>,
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

pub fn of(module: &Module, report: &Report) -> Vec<Kernel> {
    let annotations = Annotations::of(module);
    let targets = annotations.targets();
    let catalog = Catalog::new(module, &targets);
    let graph = CallGraph::of(module);
    let site = |site: &trace::Site| Site {
        at: site.at,
        access: if site.access == trace::Access::Load { Access::Load } else { Access::Store },
        is_exclusive: false,
    };
    let mut kernels = Vec::new();
    for (kernel, entry) in report.kernels.iter().zip(&graph.kernels) {
        let reached = graph.reached_from([entry.function]);
        let functions: Vec<_> = (0..reached.len()).filter(|&function| reached[function]).collect();
        let trace = trace::trace(&catalog, &[entry.function], &functions);
        let memories = kernel.memories.iter().map(|memory| {
            let hits = trace.hits.iter().filter(|hit| hit.place == memory.place).map(|hit| &hit.site);
            let unresolved = trace.unresolved.iter().filter(|_| trace.escaped.contains(&memory.place));
            Memory {
                place: memory.place,
                entry: entry_of(memory),
                sites: hits.chain(unresolved).map(site).collect(),
            }
        });
        kernels.push(Kernel { name: kernel.name.clone().unwrap_or_default(), memories: memories.collect() });
    }
    kernels
}

fn entry_of(memory: &memories::Memory) -> map::Memory {
    let shift = memory.design.geometry.bank_shift.unwrap_or(0);
    map::Memory {
        id: memory.target.id.0,
        name: memory.description.name.as_deref().map(str::to_owned),
        location: memory.description.location.as_ref().map(line),
        bytes: memory.bytes(),
        element_bytes: memory.design.shape.as_ref().map(|shape| shape.element),
        banking: memory.banks.as_ref().map(|banks| Banking { banks: banks.len() as u64, shift }),
        unmeasured_sites: 0,
    }
}
