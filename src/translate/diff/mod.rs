//! `diff`: pairs the targets of two builds and lists what changed.

mod address;
pub mod change;
pub mod controls;
mod declarations;
mod freshness;
pub mod meaning;
pub mod pairing;
pub mod records;
mod side;
mod source_patch;
mod targets;

pub use change::{Aspect, Change, ChangeKind, Diff};
pub use meaning::KeyChange;
pub use side::{Side, changes};
pub use source_patch::SourcePatch;
pub use targets::{as_declared, sides_of};

use crate::translate::source::Module;

impl Diff {
    /// The annotations and controls that differ between two builds, by meaning: ids, forms and source
    /// lines do not count. The modules of each build count together.
    ///
    /// ```
    /// use spirv_annotate::{Diff, Module};
    ///
    /// let old = std::fs::read("fixtures/compiled/average.emu.spv")?;
    /// let new = std::fs::read("fixtures/compiled/average.hw.spv")?;
    /// assert!(Diff::between(&[Module::parse("old", &old)?], &[Module::parse("new", &new)?]).is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn between(old: &[Module], new: &[Module]) -> Self {
        targets::between(old, new).plus(controls::changes(old, new))
    }

    /// The changes in one function stay together.
    pub(crate) fn plus(mut self, changes: Vec<Change>) -> Self {
        self.changes.extend(changes);
        self.changes.sort_by(|a, b| a.function().cmp(&b.function()));
        self
    }
}
