//! What this part adds to the public API.

pub use super::annotation::{Attribute, Dialect, Form, LowerOptions, Sizeinfo};
pub use super::binary::Binary;
pub use super::check::{Baseline, Finding, Findings, Severity};
pub use super::container::compiled_ahead_of_time;
pub use super::cpp::Project;
pub use super::diff::{Aspect, Change, ChangeKind, Diff, KeyChange, SourcePatch};
pub use super::edit::set::rule::Rule;
pub use super::edit::set::unmatched::Unmatched;
pub use super::edit::{Edit, EditOptions};
pub use super::listing::{Entry, Listing};
pub use super::render::Format;
pub use super::snapshot::Snapshot;
pub use super::source::place::TargetKind;
pub use super::source::{Location, Module};
