//! An edit as replaced ranges of its input. Everything else is copied.

use super::{Offset, Word};
use crate::error::{Result, error};
use crate::limits;
use std::ops::Range;

/// Replacements of byte ranges. Ranges never overlap; insertions at one place keep their order.
#[derive(Debug, Default)]
pub struct Splices {
    /// The range of the input, and the range of `bytes` that takes its place.
    edits: Vec<(Range<usize>, Range<usize>)>,
    bytes: Vec<u8>,
}

impl Splices {
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    pub fn replace_bytes(&mut self, range: Range<usize>, with: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(with);
        self.edits.push((range, start..self.bytes.len()));
    }

    pub fn remove(&mut self, range: Range<Offset>) {
        self.replace_bytes(range.start.bytes()..range.end.bytes(), &[]);
    }

    /// Puts one instruction in place of `range`. Its operands are `head`, then `tail`.
    pub fn put(&mut self, range: Range<Offset>, opcode: u32, head: &[u32], tail: &[Word]) -> Result<()> {
        let count = 1 + head.len() + tail.len();
        if count > limits::INSTRUCTION_WORDS {
            let most = (limits::INSTRUCTION_WORDS - 1 - head.len()) * 4 - 1;
            return Err(error!(
                Limit,
                "the annotation is too long: an instruction of 65,535 words holds {most} bytes of it"
            ));
        }
        let start = self.bytes.len();
        self.bytes.extend(((count as u32) << 16 | opcode).to_le_bytes());
        self.bytes.extend(head.iter().flat_map(|word| word.to_le_bytes()));
        self.bytes.extend_from_slice(tail.as_flattened());
        self.edits.push((range.start.bytes()..range.end.bytes(), start..self.bytes.len()));
        Ok(())
    }

    /// Turns the new words big-endian.
    pub fn swap_words(&mut self) {
        self.bytes = super::swapped(&self.bytes);
    }

    /// Adds the edits of a part of the input that starts at byte `base`.
    pub fn append(&mut self, part: Self, base: usize) {
        let shift = |range: Range<usize>, by| range.start + by..range.end + by;
        let stored = self.bytes.len();
        let edits = part.edits.into_iter();
        self.edits.extend(edits.map(|(old, new)| (shift(old, base), shift(new, stored))));
        self.bytes.extend(part.bytes);
    }

    /// How many bytes longer the output is than the input.
    pub fn growth(&self) -> isize {
        self.edits.iter().map(|(old, new)| new.len() as isize - old.len() as isize).sum()
    }

    /// Orders the edits, as [`Self::pieces`] needs. They overlap only if the input's parts do.
    pub fn sort(&mut self) -> Result<()> {
        self.edits.sort_by_key(|(old, _)| (old.start, old.end));
        match self.edits.windows(2).find(|pair| pair[0].0.end > pair[1].0.start) {
            Some(pair) => Err(error!(
                Malformed,
                "the file is damaged: two of its parts overlap at byte {}", pair[1].0.start
            )
            .with_offset(pair[1].0.start)),
            None => Ok(()),
        }
    }

    /// The output, in pieces that borrow from the input and from the edits.
    pub fn pieces<'a>(&'a self, input: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let tail = self.edits.last().map_or(0, |(old, _)| old.end);
        let mut copied = 0;
        let edited = self.edits.iter().flat_map(move |(old, new)| {
            let kept = &input[copied..old.start];
            copied = old.end;
            [kept, &self.bytes[new.clone()]]
        });
        edited.chain([&input[tail..]])
    }
}
