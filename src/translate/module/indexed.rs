//! A module's words with its index, and the questions that the index answers at once.

use super::decorations::Decoration;
use super::index::{Function, Index};
use super::types::Layouts;
use crate::error::Result;
use crate::translate::words::{self, Id, Instruction, Offset, Word, grammar, header};

use spirv::Op;
use std::borrow::Cow;
use std::sync::OnceLock;

/// A module's words, and where things are in them.
pub struct Indexed<'a> {
    pub(super) stored: &'a [u8],
    pub(super) little_endian: Cow<'a, [u8]>,
    pub(crate) index: Index,
    // Tables that many jobs never need.
    pub(super) traits: OnceLock<Vec<Decoration>>,
    pub(super) layouts: OnceLock<Layouts>,
}

impl<'a> Indexed<'a> {
    /// `base` is where the module starts in its file, so that errors give positions in the file.
    pub(crate) fn build(stored: &'a [u8], base: usize) -> Result<Self> {
        let little_endian = match header::check_at(stored, base)? {
            true => Cow::Owned(words::swapped(stored)),
            false => Cow::Borrowed(stored),
        };
        let module = Self {
            stored,
            index: Index::build(little_endian.as_chunks().0, base)?,
            little_endian,
            traits: OnceLock::new(),
            layouts: OnceLock::new(),
        };
        module.check_complete(base)?;
        Ok(module)
    }

    /// The module as it is stored.
    pub(crate) fn stored(&self) -> &'a [u8] {
        self.stored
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

    /// The `OpFunctionParameter` instructions of a function.
    pub(crate) fn parameter_definitions(
        &self,
        function: &Function,
    ) -> impl Iterator<Item = Instruction<'_>> + use<'_> {
        let head = self.body(function).take_while(|instruction| !instruction.is(Op::Label));
        head.filter(|instruction| instruction.is(Op::FunctionParameter))
    }

    pub(crate) fn parameters(&self, function: &Function) -> impl Iterator<Item = Id> + use<'_> {
        self.parameter_definitions(function).filter_map(|parameter| parameter.id(1))
    }

    /// The instructions after the one that defines `id`, to the end of its function.
    pub(crate) fn code_after(&self, id: Id) -> impl Iterator<Item = Instruction<'_>> + use<'_> {
        let end = self.function_of(id).map_or(Offset(0), |function| function.end);
        let next = move |last: &Instruction| (last.end() < end).then(|| self.instruction(last.end()));
        std::iter::successors(self.definition(id), next).skip(1)
    }

    /// The members of a struct type, or the constituents of a composite, with those of the
    /// instructions that continue it.
    pub(crate) fn constituents<'m>(&'m self, first: Instruction<'m>) -> impl Iterator<Item = Id> + use<'m> {
        self.constituent_runs(first).flat_map(words::numbers).map(Id)
    }

    pub(super) fn constituent_runs<'m>(
        &'m self,
        first: Instruction<'m>,
    ) -> impl Iterator<Item = &'m [Word]> + use<'m> {
        let next = move |last: &Instruction| {
            let continuation = grammar::continuation(first.op()?)?;
            let next = (last.end().words() < self.words().len()).then(|| self.instruction(last.end()))?;
            next.is(continuation).then_some(next)
        };
        // Unlike `successors`, this reads no instruction before it is asked for.
        let mut last = first;
        let continued = std::iter::from_fn(move || {
            last = next(&last)?;
            Some(last.tail(0))
        });
        std::iter::once(first.tail(if first.is(Op::TypeStruct) { 1 } else { 2 })).chain(continued)
    }

    /// The value of an integer constant, zero-extended. Specialisation constants are unknown.
    pub(crate) fn constant(&self, id: Id) -> Option<u64> {
        let definition = self.definition(id)?;
        if definition.is(Op::ConstantNull) {
            return Some(0);
        }
        if !definition.is(Op::Constant) {
            return None;
        }
        let low = definition.operand(2)?;
        let high = definition.operand(3).unwrap_or(0);
        let fits = words::numbers(definition.tail(4)).all(|word| word == 0);
        fits.then_some(u64::from(high) << 32 | u64::from(low))
    }
}
