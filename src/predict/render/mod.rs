//! Formats predictions. Computes nothing.

mod advice;
mod comparison;
mod controls;
mod exploration;
#[cfg(feature = "html")]
pub mod report_html;
mod report_json;
mod report_text;

use crate::parallel;
use crate::predict::analysis::advise::Advice;
use crate::predict::design::{Kernel, Report};
use crate::translate::render::{Format, batches};
use rayon::prelude::*;
use std::io::{self, Write};

impl Report {
    /// Writes the reports of any number of modules as one text, JSON or HTML document. Before a page
    /// is sent on, its reports should be [made relative](Self::make_relative).
    ///
    /// # Errors
    ///
    /// If `out` fails, or the format is another.
    pub fn write(reports: &[Self], format: Format, mut out: impl Write) -> io::Result<()> {
        match format {
            Format::Text | Format::ColoredText => report_text::write(reports, format.palette(), &mut out),
            Format::Json => report_json::write(reports, &mut out),
            #[cfg(feature = "html")]
            Format::Html => Self::write_page(reports, &[], out),
            _ => Err(format.unsupported("a report")),
        }
    }

    /// Writes them as HTML, on a page that names the files that are `missing` because they could not be read.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    #[cfg(feature = "html")]
    pub fn write_page(reports: &[Self], missing: &[String], mut out: impl Write) -> io::Result<()> {
        report_html::write(reports, missing, &mut out)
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

/// `1,048,576`
fn figure(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", figure(count / 1000), count % 1000),
    }
}

/// Like [`batches::write_each`], for a report's kernels: they are few, but each is much text.
fn write_kernels<'k>(
    kernels: &'k [Kernel],
    out: &mut dyn Write,
    format: impl Fn(&Kernel, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    /// Fewer take less time than starting the threads.
    const MANY_MEMORIES: usize = 512;
    const KERNELS_IN_A_BATCH: usize = 16;
    let text = |kernel| {
        let mut text = Vec::new();
        format(kernel, &mut text);
        text
    };
    if kernels.iter().map(|kernel| kernel.memories.len()).sum::<usize>() < MANY_MEMORIES {
        return kernels.iter().try_for_each(|kernel| out.write_all(&text(kernel)));
    }
    let texts = |batch: &'k [Kernel]| batch.par_iter().map(text).collect();
    parallel::pipeline(kernels.chunks(KERNELS_IN_A_BATCH), texts, |texts| batches::write_all(out, texts))
}
