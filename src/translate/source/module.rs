//! One module, as the library's users hold it.

use super::tables::{FunctionTables, Tables};
use crate::error::Result;
use crate::translate::module::{Function, Indexed};
use crate::translate::words::Id;
use std::fmt;

/// One SPIR-V module, borrowed and indexed.
///
/// Parsing makes one pass and copies nothing (but a big-endian module, once). Names, types and
/// debug information are read later, and only when something asks for them.
pub struct Module<'a> {
    indexed: Indexed<'a>,
    source: String,
    /// How much of `source` names the file.
    file_length: usize,
    pub(super) tables: Tables,
}

impl<'a> Module<'a> {
    /// Indexes a bare module of either byte order. For objects, archives and programs, use
    /// [`Binary`](crate::Binary). `source` names the module in output, usually by its file.
    ///
    /// # Errors
    ///
    /// If the bytes are not SPIR-V, or the module is cut short or cannot be split into instructions.
    pub fn parse(source: &str, bytes: &'a [u8]) -> Result<Self> {
        Self::parse_at(source, source.len(), bytes, 0)
            .map_err(|error| error.at(crate::escape::printable(source)))
    }

    /// `base` is where the module starts in its file, so that errors give positions in the file.
    pub(crate) fn parse_at(source: &str, file_length: usize, stored: &'a [u8], base: usize) -> Result<Self> {
        Ok(Self {
            indexed: Indexed::build(stored, base)?,
            source: source.to_owned(),
            file_length,
            tables: Tables::default(),
        })
    }

    /// The module's name: its file, then any archive member and image, as in `libfir.a(fir.o)`.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The file that holds it.
    pub(crate) fn file(&self) -> &str {
        &self.source[..self.file_length]
    }

    /// The module as it is stored.
    pub fn as_bytes(&self) -> &'a [u8] {
        self.stored()
    }

    /// Builds the tables that describing a target needs, before threads would queue for them.
    pub(crate) fn prepare_descriptions(&self) {
        crate::parallel::join(
            self.stored().len(),
            || self.stored_name(Id(0)),
            || self.prepare_declarations(),
        );
    }

    pub(super) fn tables_of(&self, function: &Function) -> &FunctionTables {
        let empty = || self.functions().iter().map(|_| FunctionTables::default()).collect();
        &self.tables.functions.get_or_init(empty)[function.position as usize]
    }
}

/// Lets the layers above use the index as the module's own. It offers nothing outside the crate.
#[doc(hidden)]
impl<'a> std::ops::Deref for Module<'a> {
    type Target = Indexed<'a>;

    #[inline]
    fn deref(&self) -> &Indexed<'a> {
        &self.indexed
    }
}

impl fmt::Debug for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("source", &self.source).finish_non_exhaustive()
    }
}
