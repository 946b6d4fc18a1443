//! A run of new instructions.

use crate::limits;
use crate::translate::words::Word;
use spirv::Op;

#[derive(Default)]
pub struct Code {
    words: Vec<Word>,
    /// Whether an instruction had more words than its count can say.
    has_overflowed: bool,
}

impl Code {
    /// Appends an instruction. `operands` include its result type and id, if it has them.
    #[inline]
    pub fn push(&mut self, op: Op, operands: &[u32]) {
        self.push_parts(op, &[], operands);
    }

    /// Appends an instruction whose operands are `kept`, taken from the module, and then `added`.
    #[inline]
    pub fn push_parts(&mut self, op: Op, kept: &[Word], added: &[u32]) {
        let count = 1 + kept.len() + added.len();
        self.has_overflowed |= count > limits::INSTRUCTION_WORDS;
        self.words.push(((count as u32) << 16 | op as u32).to_le_bytes());
        self.words.extend_from_slice(kept);
        self.words.extend(added.iter().map(|word| word.to_le_bytes()));
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub fn clear(&mut self) {
        self.words.clear();
    }

    /// `None` if an instruction is too long.
    pub(super) fn bytes(&self) -> Option<&[u8]> {
        (!self.has_overflowed).then(|| self.words.as_flattened())
    }
}
