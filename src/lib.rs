//! Reads and edits the Intel FPGA memory attributes and `UserSemantic` annotations of SPIR-V.
//!
//! Everything works on byte slices. [`Module`] reads one module: [`lower`](Module::lower),
//! [`check`](Module::check), [`controls`](Module::controls), [`report`](Module::report) and
//! [`advise`](Module::advise). [`Binary`] finds the modules in any file and edits them:
//! [`apply`](Binary::apply), [`set`](Binary::set), [`convert`](Binary::convert) and
//! [`strip`](Binary::strip). [`Module::weave`] prepares a module to record a [`Profile`].
//!
//! ```
//! use spirv_annotate::{Binary, Format, Listing, LowerOptions, Module};
//!
//! let bytes = std::fs::read("fixtures/compiled/fir.hw.spv")?;
//! let listing = Module::parse("fir.hw.spv", &bytes)?.lower(LowerOptions::default());
//! let mut text = Vec::new();
//! Listing::write(&[listing], Format::Text, &mut text)?;
//!
//! let text = String::from_utf8(text)?.replace("{numbanks:4}", "{numbanks:8}");
//! let edit = Binary::parse("fir.hw.spv", &bytes)?.apply(text.as_bytes(), None)?;
//! assert_eq!(edit.changes().len(), 1);
//! assert!(!Module::parse("tuned.spv", &edit.to_vec())?.check().has_errors());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli` (default) | The `spirv-annotate` command, and `html` |
//! | `html` | The report as a web page |
//! | `capi` | The C interface |
//!
//! Work on a large module runs on rayon's current thread pool.

mod access;
mod advised_rules;
mod analysis;
mod annotation;
mod banking;
mod binary;
#[cfg(feature = "capi")]
mod capi;
mod container;
mod controls;
mod cpp;
mod edit;
mod error;
mod escape;
mod flow;
mod grouping;
mod limits;
mod listing;
mod module;
mod parallel;
mod patch;
mod profile;
mod render;
mod select;
mod source;
mod text_file;
mod words;

pub use analysis::advise::Advice;
pub use analysis::check::predicted::CheckOptions;
pub use analysis::check::{Finding, Findings, Severity};
pub use analysis::controls::{Controls, KernelControls, LoopControls};
pub use analysis::diff::{Aspect, Change, ChangeKind, Diff, DiffOptions, KeyChange, SourcePatch};
pub use analysis::report::{Kernel, Memory, Report, ReportOptions, Suggestion};
pub use annotation::{Attribute, Dialect, Form, LowerOptions, Sizeinfo};
pub use banking::family::DeviceFamily;
pub use banking::system::{MemoryKind, Verdict};
pub use binary::Binary;
pub use edit::Edit;
pub use edit::set::rule::Rule;
pub use edit::set::unmatched::Unmatched;
pub use edit::weave::Woven;
pub use error::{Error, ErrorKind, Result};
pub use listing::{Entry, Listing};
pub use profile::Profile;
pub use render::Format;
pub use source::place::TargetKind;
pub use source::{Location, Module};
