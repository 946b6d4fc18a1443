//! Compares the shapes and predicted verdicts of each kernel's memories.

use super::change::Aspect;
use super::records::Record;
use crate::analysis::report::{Memory, ReportOptions};
use crate::banking::family::DeviceFamily;
use crate::source::Module;

pub const SHAPE: &str = "shape";

/// Those of one kernel come in the order of their definitions.
pub fn records(module: &Module, family: DeviceFamily) -> Vec<Record> {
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
