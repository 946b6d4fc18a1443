//! A module and what can be looked up in it: definitions, decorations, names, types and lines.

mod buckets;
mod chains;
mod complete;
mod debug;
pub mod decorations;
mod definitions;
pub mod demangle;
mod identity;
mod index;
mod lines;
mod made_up;
mod members;
mod names;
pub mod place;
mod roles;
mod signature;
pub mod types;

pub use lines::Location;
pub use signature::Signature;

use crate::error::Result;
use crate::words::{self, Id, Instruction, Offset, Word, header};
use index::Index;
use spirv::Op;
use std::borrow::Cow;
use std::fmt;
use std::sync::OnceLock;

/// One SPIR-V module, borrowed and indexed.
///
/// Parsing makes one pass and copies nothing (but a big-endian module, once). Names, types and
/// debug information are read later, and only when something asks for them.
pub struct Module<'a> {
    source: String,
    /// How much of `source` names the file.
    file_length: usize,
    stored: &'a [u8],
    little_endian: Cow<'a, [u8]>,
    pub(crate) index: Index,
    // Tables that many jobs never need.
    traits: OnceLock<Vec<decorations::Decoration>>,
    names: OnceLock<names::Names>,
    layouts: OnceLock<types::Layouts>,
    debug: OnceLock<debug::DebugInfo>,
    members: members::Tables,
    files: lines::Files,
}

/// A function, from its `OpFunction` to just after its `OpFunctionEnd`.
pub struct Function {
    pub id: Id,
    pub start: Offset,
    pub end: Offset,
    name: OnceLock<Option<Signature>>,
    lines: OnceLock<lines::Lines>,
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
        let little_endian = match header::check(stored)? {
            true => Cow::Owned(words::swapped(stored)),
            false => Cow::Borrowed(stored),
        };
        let module = Self {
            source: source.to_owned(),
            file_length,
            stored,
            index: Index::build(little_endian.as_chunks().0, base)?,
            little_endian,
            traits: OnceLock::new(),
            names: OnceLock::new(),
            layouts: OnceLock::new(),
            debug: OnceLock::new(),
            members: members::Tables::default(),
            files: lines::Files::default(),
        };
        module.check_complete(base)?;
        Ok(module)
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
        self.stored
    }

    /// Builds the tables that describing a target needs, before threads would queue for them.
    pub(crate) fn prepare_descriptions(&self) {
        crate::parallel::join(self.stored.len(), || self.stored_name(Id(0)), || self.prepare_declarations());
    }

    pub(crate) fn is_big_endian(&self) -> bool {
        matches!(self.little_endian, Cow::Owned(_))
    }

    #[inline]
    pub(crate) fn words(&self) -> &[Word] {
        self.little_endian.as_chunks().0
    }

    pub(crate) fn header(&self, word: usize) -> u32 {
        u32::from_le_bytes(self.words()[word])
    }

    #[inline]
    pub(crate) fn instruction(&self, at: Offset) -> Instruction<'_> {
        Instruction::new(self.words(), at)
    }

    pub(crate) fn each<'m>(&'m self, offsets: &'m [Offset]) -> impl Iterator<Item = Instruction<'m>> {
        offsets.iter().map(|&at| self.instruction(at))
    }

    pub(crate) fn body(&self, function: &Function) -> impl Iterator<Item = Instruction<'_>> + use<'_> {
        let (words, end) = (self.words(), function.end);
        let read = move |at| (at < end).then(|| Instruction::new(words, at));
        std::iter::successors(read(function.start), move |last| read(last.end()))
    }

    #[inline]
    pub(crate) fn definition(&self, id: Id) -> Option<Instruction<'_>> {
        self.index.definitions.get(id).map(|at| self.instruction(at))
    }

    /// The definition of `id`, if it is an `op`.
    pub(crate) fn definition_as(&self, id: Id, op: Op) -> Option<Instruction<'_>> {
        self.definition(id).filter(|definition| definition.is(op))
    }

    pub(crate) fn functions(&self) -> &[Function] {
        &self.index.functions
    }

    /// The position in [`Self::functions`] of the function that holds `at`.
    pub(crate) fn function_index(&self, at: Offset) -> Option<usize> {
        let index = self.index.function_buckets.search(self.functions(), at.0, |function| function.end <= at);
        (self.functions().get(index)?.start <= at).then_some(index)
    }

    /// The same, for the function that is `id` or defines it.
    pub(crate) fn function_index_of(&self, id: Id) -> Option<usize> {
        self.function_index(self.index.definitions.get(id)?)
    }

    pub(crate) fn function_of(&self, id: Id) -> Option<&Function> {
        self.function_index_of(id).map(|index| &self.functions()[index])
    }

    /// The variables of a function, or with `None` the globals.
    pub(crate) fn variables_of(&self, function: Option<&Function>) -> impl Iterator<Item = Id> + use<'_> {
        let code_start = self.functions().first().map_or(Offset(u32::MAX), |first| first.start);
        let (start, end) =
            function.map_or((Offset(0), code_start), |function| (function.start, function.end));
        let variables = &self.index.variables[self.index.variables.partition_point(|&at| at < start)..];
        self.each(variables)
            .take_while(move |variable| variable.at < end)
            .filter_map(|variable| variable.id(1))
    }

    pub(crate) fn parameters(&self, function: &Function) -> impl Iterator<Item = Id> + use<'_> {
        let head = self.body(function).take_while(|instruction| !instruction.is(Op::Label));
        head.filter(|instruction| instruction.is(Op::FunctionParameter))
            .filter_map(|parameter| parameter.id(1))
    }

    pub(crate) fn has_capability(&self, capability: spirv::Capability) -> bool {
        self.each(&self.index.capabilities).any(|c| c.operand(0) == Some(capability as u32))
    }

    /// The value of an integer constant, zero-extended. Specialisation constants are unknown.
    pub(crate) fn constant(&self, id: Id) -> Option<u64> {
        let definition = self.definition(id)?;
        if definition.is(Op::ConstantNull) {
            return Some(0);
        }
        let low = definition.operand(2).filter(|_| definition.is(Op::Constant))?;
        let high = definition.operand(3).unwrap_or(0);
        let fits = words::numbers(definition.tail(4)).all(|word| word == 0);
        fits.then_some(u64::from(high) << 32 | u64::from(low))
    }
}

impl fmt::Debug for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("source", &self.source).finish_non_exhaustive()
    }
}
