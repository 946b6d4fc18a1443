//! Compares two builds in every respect that is asked for, the predicted ones included.

use super::report::{Memory, ReportOptions};
use crate::parallel;
use crate::predict::banking::family::DeviceFamily;
use crate::translate::diff::records::{self, Record, SHAPE};
use crate::translate::diff::{self, Aspect, Diff, controls};
use crate::translate::source::Module;

/// Choices for [`Diff::between`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct DiffOptions {
    /// Whether to compare loop and kernel controls, memory shapes and predicted verdicts too.
    pub all: bool,
    /// The devices to predict for.
    pub family: DeviceFamily,
}

impl Diff {
    /// What differs between two builds. The modules of each count together, as those of one file
    /// do in [`Binary::diff`](crate::Binary::diff).
    pub fn between(old: &[Module], new: &[Module], options: &DiffOptions) -> Self {
        let mut diff = diff::between(old, new);
        if options.all {
            let size = old.iter().map(|module| module.as_bytes().len()).sum();
            let read = |modules: &[Module]| {
                modules.iter().map(|module| records_of(module, options)).collect::<Vec<_>>()
            };
            let (old, new) = parallel::join(size, || read(old), || read(new));
            diff.changes.extend(records::changes(&old, &new));
            diff.changes.sort_by(|a, b| a.function().cmp(&b.function()));
        }
        diff
    }
}

fn records_of(module: &Module, options: &DiffOptions) -> Vec<Record> {
    let mut records = controls::records(module);
    records.extend(memory_records(module, options.family));
    records
}

/// Those of one kernel come in the order of their definitions.
fn memory_records(module: &Module, family: DeviceFamily) -> Vec<Record> {
    let report = module.report(&ReportOptions { family, ..ReportOptions::default() });
    let mut records = Vec::new();
    for kernel in report.kernels() {
        let mut memories: Vec<_> = kernel.memories().iter().collect();
        memories.sort_by_key(|memory| {
            (module.index.definitions.get(memory.target.id), memory.field.map(|field| field.start))
        });
        records.extend(memories.into_iter().map(|memory| Record {
            aspect: Aspect::Memory,
            source: module.source().into(),
            kernel: Some(kernel.name().to_owned()),
            target: memory.target,
            description: memory.description.clone(),
            facts: facts(memory),
        }));
    }
    records
}

fn facts(memory: &Memory) -> Vec<(String, Vec<u8>)> {
    let shape = memory.design.shape.as_ref().map_or("unknown".to_owned(), ToString::to_string);
    let facts = [
        (SHAPE, shape),
        ("kind", memory.kind().to_string().to_lowercase()),
        ("verdict", memory.verdict().to_string()),
    ];
    facts.map(|(key, value)| (key.to_owned(), value.into_bytes())).into()
}
