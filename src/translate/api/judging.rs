//! Checks and differences.

pub use crate::translate::check::{Finding, Findings, Severity};
pub use crate::translate::diff::{Aspect, Change, ChangeKind, Diff, KeyChange, SourcePatch};
