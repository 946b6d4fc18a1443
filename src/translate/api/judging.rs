//! Checks and differences.

pub use crate::translate::check::{Finding, Findings, Severity};
pub use crate::translate::cpp::Project;
pub use crate::translate::diff::{Aspect, Change, ChangeKind, Diff, KeyChange, SourcePatch};
