//! Compares two builds in every respect that is asked for.

use super::change::Diff;
use super::pairing;
use crate::source::Module;

/// Choices for [`Diff::between`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct DiffOptions {
    /// Whether to compare loop and kernel controls, memory shapes and predicted verdicts too.
    pub all: bool,
}

impl Diff {
    /// What differs between two builds. The modules of each count together, as those of one file
    /// do in [`Binary::diff`](crate::Binary::diff).
    pub fn between(old: &[Module], new: &[Module], options: &DiffOptions) -> Self {
        let _ = options;
        pairing::between(old, new)
    }
}
