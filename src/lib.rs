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

#[cfg(feature = "capi")]
mod capi;
mod error;
mod escape;
mod grouping;
mod limits;
mod measure;
mod parallel;
mod predict;
mod text_file;
mod translate;

pub use error::{Error, ErrorKind, Result};
pub use measure::profile::Profile;
pub use measure::weave::Woven;
pub use predict::analysis::advise::Advice;
pub use predict::analysis::controls::{Controls, KernelControls, LoopControls};
pub use predict::analysis::diff::DiffOptions;
pub use predict::analysis::gate::CheckOptions;
pub use predict::analysis::report::{Kernel, Memory, Report, ReportOptions, Suggestion};
pub use predict::banking::family::DeviceFamily;
pub use predict::banking::system::{MemoryKind, Verdict};
pub use translate::annotation::{Attribute, Dialect, Form, LowerOptions, Sizeinfo};
pub use translate::binary::Binary;
pub use translate::check::{Finding, Findings, Severity};
pub use translate::diff::{Aspect, Change, ChangeKind, Diff, KeyChange, SourcePatch};
pub use translate::edit::Edit;
pub use translate::edit::set::rule::Rule;
pub use translate::edit::set::unmatched::Unmatched;
pub use translate::listing::{Entry, Listing};
pub use translate::render::Format;
pub use translate::source::place::TargetKind;
pub use translate::source::{Location, Module};
