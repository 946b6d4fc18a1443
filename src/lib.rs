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
//! | `html` | The report as a web page, and `predict` |
//! | `predict` | Prediction and profiling |
//! | `capi` | The C interface |
//!
//! Work on a large module runs on rayon's current thread pool.

// The translator holds some things that only the other two parts ask for.
#![cfg_attr(not(feature = "predict"), allow(dead_code, unused_imports))]

#[cfg(feature = "capi")]
mod capi;
mod error;
mod escape;
mod grouping;
mod limits;
#[cfg(feature = "predict")]
mod measure;
mod parallel;
#[cfg(feature = "predict")]
mod predict;
mod text_file;
mod translate;

pub use error::{Error, ErrorKind, Result};
pub use translate::api::*;
#[cfg(feature = "predict")]
pub use {measure::api::*, predict::api::*};
