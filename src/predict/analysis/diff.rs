//! Compares what is predicted for the memories of two builds.

use super::report::ReportOptions;
use crate::parallel;
use crate::predict::design::Memory;
use crate::predict::device::family::DeviceFamily;
use crate::translate::diff::records::{self, Record, SHAPE};
use crate::translate::diff::{Aspect, Diff};
use crate::translate::source::Module;
use crate::translate::source::place::Description;

impl Diff {
    /// Like [`between`](Self::between), and also compares each memory's shape, and the kind and
    /// verdict that are predicted for it. `family` gives the devices that a module is built for.
    pub fn with_memories(
        old: &[Module],
        new: &[Module],
        family: impl Fn(&Module) -> DeviceFamily + Sync,
    ) -> Self {
        let size = old.iter().map(|module| module.as_bytes().len()).sum();
        let read = |modules: &[Module]| {
            modules.iter().map(|module| memory_records(module, family(module))).collect::<Vec<_>>()
        };
        let (before, after) = parallel::join(size, || read(old), || read(new));
        Self::between(old, new).plus(records::changes(&before, &after))
    }
}

/// Those of one kernel come in the order of their definitions.
fn memory_records(module: &Module, family: DeviceFamily) -> Vec<Record> {
    let report = module.report(&ReportOptions { family, ..ReportOptions::default() });
    let mut records = Vec::new();
    for kernel in report.kernels() {
        let mut memories: Vec<_> = kernel.memories().iter().collect();
        memories.sort_by_key(|memory| (module.index.definitions.get(memory.target().id), memory.offset));
        records.extend(memories.into_iter().map(|memory| Record {
            aspect: Aspect::Memory,
            source: module.source().into(),
            kernel: Some(kernel.name().to_owned()),
            target: memory.target(),
            // A work-group memory goes by the name of the reference to it.
            description: Description { name: memory.name().map(Into::into), ..memory.description.clone() },
            facts: facts(memory),
        }));
    }
    records
}

fn facts(memory: &Memory) -> Vec<(String, Vec<u8>)> {
    let shape = memory.shape().map_or("unknown".to_owned(), |shape| shape.to_string());
    let facts = [
        (SHAPE, shape),
        ("kind", memory.kind().to_string().to_lowercase()),
        ("verdict", memory.verdict().to_string()),
    ];
    facts.map(|(key, value)| (key.to_owned(), value.into_bytes())).into()
}
