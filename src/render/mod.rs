//! Formats results. Computes nothing.

mod advice;
mod batches;
mod controls;
mod diff;
mod findings;
mod format;
mod json;
mod listing_json;
mod listing_text;
mod profile;
#[cfg(feature = "html")]
mod report_html;
mod report_json;
mod report_text;
mod sarif;
mod source_patch;
mod style;

use crate::analysis::advise::Advice;
use crate::analysis::check::Findings;
use crate::analysis::diff::Diff;
use crate::analysis::report::Report;
use crate::listing::Listing;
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

impl Report {
    /// Writes the reports of any number of modules as one text, JSON or HTML document.
    ///
    /// # Errors
    ///
    /// If `out` fails, or the format is another.
    pub fn write(reports: &[Self], format: Format, mut out: impl Write) -> io::Result<()> {
        match format {
            Format::Text | Format::ColoredText => report_text::write(reports, format.palette(), &mut out),
            Format::Json => report_json::write(reports, &mut out),
            #[cfg(feature = "html")]
            Format::Html => report_html::write(reports, &mut out),
            _ => Err(format.unsupported("a report")),
        }
    }
}

impl Advice {
    /// Writes the advice on any number of modules as one text, JSON document or rule file. As text,
    /// no advice is no output.
    ///
    /// # Errors
    ///
    /// If `out` fails, or the format is another.
    pub fn write(modules: &[Self], format: Format, mut out: impl Write) -> io::Result<()> {
        match format {
            Format::Text | Format::ColoredText => advice::text(modules, format.palette(), &mut out),
            Format::Json => advice::json(modules, &mut out),
            Format::Rules => advice::rules(modules, &mut out),
            _ => Err(format.unsupported("advice")),
        }
    }
}
