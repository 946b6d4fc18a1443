//! The binary form: words, instructions, and edits as splices. Knows no attribute.

pub mod grammar;
pub mod header;
pub mod splice;

use bstr::ByteSlice;
use spirv::Op;
use std::fmt;
use std::sync::LazyLock;

/// One little-endian word. Bytes rather than `u32`, since a module in an object is unaligned.
pub type Word = [u8; 4];

/// A result id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u32);

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

/// A position in a module, in words.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Offset(pub u32);

impl Offset {
    pub fn words(self) -> usize {
        self.0 as usize
    }

    pub fn bytes(self) -> usize {
        self.words() * 4
    }
}

/// icpx 2024.2 declares six words for `OpTaskSequenceGet` and writes seven.
const MISCOUNTED_TASK_GET: u32 = 6 << 16 | Op::TaskSequenceGetALTERA as u32;

/// How many words the instruction that starts with `first` occupies.
#[inline]
pub fn word_count(first: u32) -> usize {
    (first >> 16) as usize + usize::from(first == MISCOUNTED_TASK_GET)
}

/// One instruction, borrowed from its module. Operands count from 0, after the opcode word.
#[derive(Debug, Clone, Copy)]
pub struct Instruction<'a> {
    pub at: Offset,
    words: &'a [Word],
}

impl<'a> Instruction<'a> {
    /// The instruction at `at`, which the index has already framed.
    #[inline]
    pub fn new(module: &'a [Word], at: Offset) -> Self {
        let rest = &module[at.words()..];
        let words = &rest[..word_count(u32::from_le_bytes(rest[0]))];
        Self { at, words }
    }

    #[inline]
    pub fn first_word(self) -> u32 {
        u32::from_le_bytes(self.words[0])
    }

    #[inline]
    pub fn opcode(self) -> u32 {
        self.first_word() & 0xffff
    }

    /// The opcode by name; `None` if the grammar lacks it.
    #[inline]
    pub fn op(self) -> Option<Op> {
        // The core opcodes by number: a lookup is far cheaper than the conversion's many branches.
        static CORE: LazyLock<[Option<Op>; 512]> =
            LazyLock::new(|| std::array::from_fn(|opcode| Op::from_u32(opcode as u32)));
        CORE.get(self.opcode() as usize).copied().unwrap_or_else(|| Op::from_u32(self.opcode()))
    }

    #[inline]
    pub fn is(self, op: Op) -> bool {
        self.opcode() == op as u32
    }

    #[inline]
    pub fn end(self) -> Offset {
        Offset(self.at.0 + self.words.len() as u32)
    }

    #[inline]
    pub fn operand(self, index: usize) -> Option<u32> {
        self.words.get(index + 1).copied().map(u32::from_le_bytes)
    }

    #[inline]
    pub fn id(self, index: usize) -> Option<Id> {
        self.operand(index).map(Id)
    }

    /// The operands from `index` on.
    #[inline]
    pub fn tail(self, index: usize) -> &'a [Word] {
        self.words.get(index + 1..).unwrap_or_default()
    }

    pub fn ids(self, index: usize) -> impl Iterator<Item = Id> + Clone + use<'a> {
        numbers(self.tail(index)).map(Id)
    }

    pub fn string(self, index: usize) -> &'a [u8] {
        split_string(self.tail(index)).0
    }
}

pub fn numbers(words: &[Word]) -> impl Iterator<Item = u32> + Clone {
    words.iter().copied().map(u32::from_le_bytes)
}

/// The string that `words` start with, and the words after it. Without a terminator, it is all.
pub fn split_string(words: &[Word]) -> (&[u8], &[Word]) {
    let bytes = words.as_flattened();
    match bytes.find_byte(0) {
        Some(end) => (&bytes[..end], &words[end / 4 + 1..]),
        None => (bytes, &[]),
    }
}

/// Appends `text` as a terminated, padded string.
pub fn push_string(words: &mut impl Extend<Word>, text: &[u8]) {
    let (whole, rest) = text.as_chunks();
    let mut last = [0; 4];
    last[..rest.len()].copy_from_slice(rest);
    words.extend(whole.iter().copied().chain([last]));
}

/// The module with the bytes of each word reversed.
pub fn swapped(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes.as_chunks_mut::<4>().0.iter_mut().for_each(|word| word.reverse());
    bytes
}
