//! Compares two builds in every respect that is asked for.

use super::change::Diff;
use super::records::{self, Record};
use super::{controls, memories, pairing};
use crate::banking::family::DeviceFamily;
use crate::parallel;
use crate::source::Module;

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
        let mut diff = pairing::between(old, new);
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
    records.extend(memories::records(module, options.family));
    records
}
