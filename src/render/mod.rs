//! Formats results. Computes nothing.

mod advice;
mod controls;
mod diff;
mod findings;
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
use crate::analysis::report::{Kernel, Report};
use crate::listing::Listing;
use crate::parallel;
use rayon::prelude::*;
use std::io::{self, Write};
use style::Palette;

/// How to write a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Plain text, for people.
    Text,
    /// The same text with ANSI colours.
    ColoredText,
    /// One JSON document.
    Json,
    /// SARIF 2.1.0, for findings.
    Sarif,
    /// One self-contained page, for reports. It needs the `html` feature.
    Html,
    /// A rule file for `set`, for advice.
    Rules,
    /// Chrome's trace format, for profiles.
    Trace,
}

impl Format {
    fn unsupported(self, what: &str) -> io::Error {
        io::Error::new(io::ErrorKind::Unsupported, format!("{what} cannot be written as {self:?}"))
    }

    fn palette(self) -> Palette {
        Palette { colored: self == Self::ColoredText }
    }
}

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

/// Formats many modules side by side. A few are each written as they are formatted, which takes
/// no memory and shares out the work inside a large one.
fn write_modules<M: Sync>(
    modules: &[M],
    out: &mut dyn Write,
    write: impl Fn(&M, &mut dyn Write) -> io::Result<()> + Sync,
) -> io::Result<()> {
    const BATCH: usize = 64;
    if modules.len() < BATCH {
        return modules.iter().try_for_each(|module| write(module, out));
    }
    let text = |module: &M| {
        let mut text = Vec::new();
        write(module, &mut text).map(|()| text)
    };
    let texts = |batch: &[M]| batch.par_iter().map(text).collect::<io::Result<_>>();
    parallel::pipeline(modules.chunks(BATCH), texts, |texts| write_all(out, texts?))
}

/// Like [`write_each`], for a report's kernels: they are few, but each is much text.
fn write_kernels(
    report: &Report,
    out: &mut dyn Write,
    format: impl Fn(&Kernel, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    let texts = |batch| {
        parallel::map_large(report.module_bytes, batch, |kernel| {
            let mut text = Vec::new();
            format(kernel, &mut text);
            text
        })
    };
    let batch = if report.module_bytes < parallel::LARGE_MODULE { usize::MAX } else { 16 };
    parallel::pipeline(report.kernels.chunks(batch), texts, |texts| write_all(out, texts))
}

/// `1 error`, `2 errors`.
fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// Formats runs of `items` on all cores and writes them in order, a bounded batch at a time.
fn write_each<'i, T: Sync>(
    items: &'i [T],
    out: &mut dyn Write,
    format: impl Fn(&'i T, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    let texts = |batch| {
        parallel::chunks(batch, |chunk: &'i [T]| {
            let mut text = Vec::with_capacity(chunk.len() * 512);
            chunk.iter().for_each(|item| format(item, &mut text));
            text
        })
    };
    parallel::pipeline(items.chunks(8192), texts, |texts| write_all(out, texts))
}

fn write_all(out: &mut dyn Write, texts: Vec<Vec<u8>>) -> io::Result<()> {
    texts.iter().try_for_each(|text| out.write_all(text))
}
