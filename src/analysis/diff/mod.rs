//! `diff`: pairs the targets of two builds and lists what changed.

mod address;
mod change;
mod compare;
pub mod controls;
mod declarations;
pub mod meaning;
mod memories;
mod pairing;
pub mod records;
mod side;
mod source_patch;

pub use change::{Aspect, Change, ChangeKind, Diff};
pub use compare::DiffOptions;
pub use meaning::KeyChange;
pub use pairing::between;
pub use side::{Side, changes};
pub use source_patch::SourcePatch;
