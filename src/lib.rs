//! Reads and edits the Intel FPGA memory attributes and `UserSemantic` annotations of SPIR-V.

mod analysis;
mod annotation;
mod binary;
#[cfg(feature = "capi")]
mod capi;
mod container;
mod edit;
mod error;
mod escape;
mod limits;
mod listing;
mod module;
mod parallel;
mod render;
mod typed;
mod words;

pub use analysis::check::{Finding, Findings, Severity};
pub use analysis::diff::Diff;
pub use analysis::report::{Report, ReportOptions};
pub use analysis::set::rule::Rule;
pub use annotation::{Dialect, Form, LowerOptions, Sizeinfo};
pub use binary::Binary;
pub use edit::Edit;
pub use error::{Error, ErrorKind, Result};
pub use listing::{Entry, Listing};
pub use module::place::TargetKind;
pub use module::{Location, Module};
pub use render::Format;
