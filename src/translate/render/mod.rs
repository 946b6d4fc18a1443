//! Formats results. Computes nothing.

pub mod batches;
mod diff;
pub mod findings;
mod format;
pub mod json;
mod listing_json;
mod listing_text;
pub mod namesakes;
mod sarif;
mod source_patch;
pub mod style;

use crate::translate::check::Findings;
use crate::translate::diff::Diff;
use crate::translate::listing::Listing;
use std::io::{self, Write};

pub use format::Format;

impl Listing {
    /// Writes listings as one text or JSON document, which [`Binary::apply`](crate::Binary::apply)
    /// reads back.
    ///
    /// # Errors
    ///
    /// If `out` fails, or the format is neither text nor JSON.
    pub fn write(listings: &[Self], format: Format, mut out: impl Write) -> io::Result<()> {
        match format {
            Format::Text | Format::ColoredText => listing_text::write(listings, format.palette(), &mut out),
            Format::Json => listing_json::write(listings, &mut out),
            _ => Err(format.unsupported("a listing")),
        }
    }
}

impl Findings {
    /// Writes the findings of any number of modules as one text, JSON or SARIF document.
    ///
    /// # Errors
    ///
    /// If `out` fails, or the format is another.
    pub fn write(modules: &[Self], format: Format, mut out: impl Write) -> io::Result<()> {
        match format {
            Format::Text | Format::ColoredText => findings::text(modules, format.palette(), &mut out),
            Format::Json => findings::json(modules, &mut out),
            Format::Sarif => sarif::write(modules, &mut out),
            _ => Err(format.unsupported("findings")),
        }
    }
}

impl Diff {
    /// Writes the changes as text or JSON. As text, no change is no output.
    ///
    /// # Errors
    ///
    /// If `out` fails, or the format is another.
    pub fn write(&self, format: Format, mut out: impl Write) -> io::Result<()> {
        match format {
            Format::Text | Format::ColoredText => diff::text(self, format.palette(), &mut out),
            Format::Json => diff::json(self, &mut out),
            _ => Err(format.unsupported("a diff")),
        }
    }
}
