//! Modules word by word, with no help from the crate: an independent reader, and a writer for
//! what no assembler would accept.

use spirv::Op;

pub const USER_SEMANTIC: u32 = 5635;

/// The header, and each instruction's opcode and operands.
#[derive(Debug, Clone, PartialEq)]
pub struct Raw {
    pub header: [u32; 5],
    pub instructions: Vec<(u32, Vec<u32>)>,
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    let read = if bytes[0] == 0x07 { u32::from_be_bytes } else { u32::from_le_bytes };
    bytes.as_chunks().0.iter().map(|&word| read(word)).collect()
}

pub fn swapped(bytes: &[u8]) -> Vec<u8> {
    bytes.chunks(4).flat_map(|word| word.iter().rev().copied()).collect()
}

pub fn string(text: impl AsRef<[u8]>) -> Vec<u32> {
    let mut bytes = text.as_ref().to_vec();
    bytes.resize(bytes.len() / 4 * 4 + 4, 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

pub fn text(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect()
}

/// How many words differ between two modules of one length.
pub fn words_changed(old: &[u8], new: &[u8]) -> usize {
    assert_eq!(old.len(), new.len(), "the length changed");
    old.chunks(4).zip(new.chunks(4)).filter(|(old, new)| old != new).count()
}

pub fn is_annotation(decoration: u32) -> bool {
    matches!(decoration, USER_SEMANTIC | 5825..=5836 | 5883..=5885 | 5899..=5902 | 5921 | 6172 | 6173)
}

impl Raw {
    /// A kernel module of version 1.4 that so far has only its memory model.
    pub fn kernel() -> Self {
        let mut raw =
            Self { header: [spirv::MAGIC_NUMBER, 0x0001_0400, 0, 1000, 0], instructions: Vec::new() };
        for capability in
            [spirv::Capability::Addresses, spirv::Capability::Linkage, spirv::Capability::Kernel]
        {
            raw.push(Op::Capability, &[capability as u32]);
        }
        raw.push(Op::MemoryModel, &[2, 2]);
        raw
    }

    pub fn parse(bytes: &[u8]) -> Self {
        let words = words(bytes);
        let (mut instructions, mut rest) = (Vec::new(), &words[5..]);
        while let Some(&first) = rest.first() {
            // The compiler's OpTaskSequenceGet is one word longer than it says.
            let count = (first >> 16) as usize + usize::from(first == 6 << 16 | 6165);
            instructions.push((first & 0xffff, rest[1..count].to_vec()));
            rest = &rest[count..];
        }
        Self { header: words[..5].try_into().unwrap(), instructions }
    }

    pub fn push(&mut self, op: Op, operands: &[u32]) -> &mut Self {
        self.instructions.push((op as u32, operands.to_vec()));
        self
    }

    pub fn push_text(&mut self, op: Op, operands: &[u32], text: impl AsRef<[u8]>) -> &mut Self {
        self.push(op, &[operands, &string(text)].concat())
    }

    pub fn bytes(&self) -> Vec<u8> {
        let instructions = self.instructions.iter().flat_map(|(opcode, operands)| {
            [(operands.len() as u32 + 1) << 16 | opcode].into_iter().chain(operands.iter().copied())
        });
        self.header.into_iter().chain(instructions).flat_map(u32::to_le_bytes).collect()
    }

    pub fn each(&self, op: Op) -> impl Iterator<Item = &[u32]> {
        self.instructions
            .iter()
            .filter(move |(opcode, _)| *opcode == op as u32)
            .map(|(_, operands)| &operands[..])
    }

    /// The operands of each `OpDecorate` that is an annotation.
    pub fn annotations(&self) -> Vec<&[u32]> {
        self.each(Op::Decorate).filter(|operands| is_annotation(operands[1])).collect()
    }

    pub fn capabilities(&self) -> Vec<u32> {
        self.each(Op::Capability).map(|operands| operands[0]).collect()
    }

    pub fn extensions(&self) -> Vec<String> {
        self.each(Op::Extension).map(|operands| String::from_utf8(text(operands)).unwrap()).collect()
    }
}
