//! What lowering makes, and what it makes it of.

use super::table::Key;
use crate::translate::words::Word;
use smallvec::{SmallVec, smallvec};
use std::borrow::Cow;

/// Indexes into a target's decorations.
pub type Sources = SmallVec<[usize; 5]>;

/// One annotation string, and the decorations that it came from.
#[derive(Debug, Clone)]
pub struct Lowered<'m> {
    pub text: Cow<'m, [u8]>,
    pub sources: Sources,
    /// Whether it was put together from native attributes or pieces, rather than stored whole.
    pub joined: bool,
    /// Whether it is listed first wherever its decorations stand, rather than in module order.
    pub leads: bool,
}

pub type Strings<'m> = SmallVec<[Lowered<'m>; 1]>;

/// A native attribute of a target.
#[derive(Clone, Copy)]
pub struct Native<'m> {
    pub key: Key,
    pub operands: &'m [Word],
    pub index: usize,
}

impl<'m> Lowered<'m> {
    pub fn joined(text: Vec<u8>, sources: Sources) -> Self {
        Self { text: text.into(), sources, joined: true, leads: true }
    }

    pub fn stored(text: &'m [u8], index: usize) -> Self {
        Self { text: text.into(), sources: smallvec![index], joined: false, leads: false }
    }
}
