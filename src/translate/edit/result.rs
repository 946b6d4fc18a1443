//! The result of an edit.

use super::set::rule::Rule;
use super::set::unmatched;
use crate::error::Result;
use crate::translate::diff::Diff;
use crate::translate::source::Location;
use crate::translate::words::splice::Splices;
use std::io::{self, Write};

/// A file with an edit made. It borrows the unchanged bytes, so nothing is copied until it is written.
#[derive(Debug)]
#[must_use = "an edit changes nothing until it is written"]
pub struct Edit<'a> {
    pub(crate) input: &'a [u8],
    pub(crate) splices: Splices,
    pub(crate) changes: Diff,
    pub(crate) warnings: Vec<String>,
    /// The line of the loop that each rule has named.
    pub(crate) loops: Vec<(Rule, Location)>,
}

impl Edit<'_> {
    /// Whether the output is the input, byte for byte.
    pub fn is_unchanged(&self) -> bool {
        self.splices.is_empty()
    }

    /// What `apply` or `set` changed. It is empty for `convert`, which changes no meaning, and `strip`.
    pub fn changes(&self) -> &Diff {
        &self.changes
    }

    /// What the user should know about the edit, a sentence each.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Checks the edits that [`set_matching`](crate::Binary::set_matching) made of several files with
    /// the same rules.
    ///
    /// # Errors
    ///
    /// If a rule names one loop of the source in one file, and a different one in another.
    pub fn ensure_same_loops(edits: &[Self]) -> Result<()> {
        unmatched::ensure_same_loops(edits.iter().flat_map(|edit| &edit.loops))
    }

    /// Writes the edited file.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let mut out = io::BufWriter::with_capacity(256 << 10, out);
        self.splices.pieces(self.input).try_for_each(|piece| out.write_all(piece))?;
        out.flush()
    }

    /// The edited file.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.input.len().saturating_add_signed(self.splices.growth()));
        self.splices.pieces(self.input).for_each(|piece| bytes.extend_from_slice(piece));
        bytes
    }
}
