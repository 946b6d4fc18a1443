//! The result of an edit.

use crate::translate::diff::Diff;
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
