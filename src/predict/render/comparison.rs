//! A comparison as text, JSON and Markdown. The first and the last lay out the same `sections`.

mod markdown;
mod sections;
mod text;

use crate::predict::analysis::compare::result::{Comparison, Heading, Sides};
use crate::translate::listing::FORMAT;
use crate::translate::render::{Format, json};
use serde::Serialize;
use std::io::{self, Write};

impl Comparison {
    /// Writes it as text, JSON or Markdown. JSON has everything, and the others the totals and what differs.
    ///
    /// # Errors
    ///
    /// If `out` fails, or the format is another.
    pub fn write(&self, format: Format, mut out: impl Write) -> io::Result<()> {
        match format {
            Format::Text | Format::ColoredText => text::write(self, format.palette(), &mut out),
            Format::Json => write_json(self, &mut out),
            Format::Markdown => markdown::write(self, &mut out),
            _ => Err(format.unsupported("a comparison")),
        }
    }
}

fn write_json(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Head<'c, T> {
        format: u32,
        differs: bool,
        sides: &'c [Heading],
        total: &'c Sides<T>,
    }
    let Comparison { sides, total, kernels } = comparison;
    let head = Head { format: FORMAT, differs: comparison.differs(), sides, total };
    json::object_with_list(out, &head, "kernels", kernels, |kernel| kernel)?;
    out.write_all(b"\n")
}
