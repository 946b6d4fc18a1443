//! `diff`: pairs the targets of two builds and lists what changed.

mod address;
pub mod change;
pub mod controls;
mod declarations;
pub mod meaning;
mod pairing;
pub mod records;
mod side;
mod source_patch;

pub use change::{Aspect, Change, ChangeKind, Diff};
pub use meaning::KeyChange;
pub use pairing::between;
pub use side::{Side, changes};
pub use source_patch::SourcePatch;
