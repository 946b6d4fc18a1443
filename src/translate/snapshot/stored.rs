//! Reads a snapshot that was stored, and compares it with a new one.

use super::{FORMAT, SIGNATURE, Snapshot};
use crate::error::{Result, error};
use crate::escape::printable;
use crate::text_file;
use crate::translate::render::Format;
use crate::translate::render::style::Tone;
use similar::{Algorithm, DiffTag};
use std::io::{self, Write};

impl Snapshot {
    /// Reads a stored snapshot, however an editor or git has saved it.
    ///
    /// # Errors
    ///
    /// Of kind `Syntax` if it is no snapshot, and `Limit` if it is in the format of a later release.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let snapshot = Self { text: text_file::decode(bytes)?.into_owned() };
        let version = snapshot.lines().next().and_then(|line| line.trim().strip_prefix(SIGNATURE));
        match version.and_then(|version| version.trim().parse::<u32>().ok()) {
            Some(FORMAT) => Ok(snapshot),
            Some(later) if later > FORMAT => Err(error!(
                Limit,
                "the snapshot is of format {later}, and this release knows only {FORMAT}; update spirv-annotate"
            )),
            _ => Err(error!(Syntax, "this is no snapshot: its first line is not `{SIGNATURE} {FORMAT}`")),
        }
    }

    fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines().map(str::trim_end).filter(|line| !line.is_empty())
    }

    /// Writes the lines that differ in `new`, each under its heading, with `-` or `+` before it.
    /// With no `old`, all are new.
    ///
    /// # Errors
    ///
    /// If `out` fails, or the format is not text.
    pub fn write_changes(
        old: Option<&Self>,
        new: &Self,
        format: Format,
        mut out: impl Write,
    ) -> io::Result<()> {
        if !matches!(format, Format::Text | Format::ColoredText) {
            return Err(format.unsupported("the changes to a snapshot"));
        }
        let palette = format.palette();
        let (old, new) = (old.map(Self::entries).unwrap_or_default(), new.entries());
        let mut last_heading = "";
        for operation in similar::capture_diff_slices(Algorithm::Patience, &old, &new) {
            let (tag, gone, arrived) = operation.as_tag_tuple();
            if tag == DiffTag::Equal {
                continue;
            }
            let gone = old[gone].iter().map(|entry| ('-', Tone::Bad, entry));
            for (sign, tone, entry) in gone.chain(new[arrived].iter().map(|entry| ('+', Tone::Text, entry))) {
                let (indent, line) =
                    if entry.line.is_empty() { ("", entry.heading) } else { ("  ", entry.line) };
                if std::mem::replace(&mut last_heading, entry.heading) != entry.heading
                    && !entry.line.is_empty()
                {
                    writeln!(out, " {}", printable(entry.heading))?;
                }
                writeln!(out, "{}", palette.paint(tone, format_args!("{sign}{indent}{}", printable(line))))?;
            }
        }
        Ok(())
    }

    fn entries(&self) -> Vec<Entry<'_>> {
        let mut heading = "";
        let entries = self.lines().skip(1).map(str::trim_start).map(|line| match line.contains(" = ") {
            true => Entry { heading, line },
            false => {
                heading = line;
                Entry { heading, line: "" }
            }
        });
        entries.collect()
    }
}

/// A line under its heading, or with no line the heading itself.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Entry<'s> {
    heading: &'s str,
    line: &'s str,
}

impl PartialEq for Snapshot {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text || self.entries() == other.entries()
    }
}

impl Eq for Snapshot {}
