//! One target and its annotation decorations.

use super::table::{Key, USER_SEMANTIC, Value};
use crate::translate::module::decorations::{Decoration, Target};
use crate::translate::source::Module;
use crate::translate::source::place::Place;
use crate::translate::words::{Word, split_string};

/// One target with its annotation decorations, in module order.
#[derive(Clone, Copy)]
pub struct Annotated<'m> {
    pub module: &'m Module<'m>,
    pub target: Target,
    pub decorations: &'m [Decoration],
}

impl<'m> Annotated<'m> {
    pub fn holds_memory(&self) -> bool {
        self.module.can_hold_memory(self.target)
    }

    /// Whether the target is a pointer to the member at `place`, rather than the member of a type.
    pub fn is_member_access(&self, place: Place) -> bool {
        matches!(place, Place::Member(_)) && self.target.member.is_none() && self.holds_memory()
    }

    pub fn operands(&self, index: usize) -> &'m [Word] {
        match &self.decorations[index] {
            implied if implied.is_implied() => &self.module.wrapper_properties()[&implied.target],
            stored => self.module.operands(stored),
        }
    }

    /// Whether its last decoration is the string of an `fpga_mem` that the module has only in its type.
    pub fn has_implied(&self) -> bool {
        self.decorations.last().is_some_and(Decoration::is_implied)
    }

    /// The same without what is implied.
    pub fn stored(self) -> Self {
        Self {
            decorations: &self.decorations[..self.decorations.len() - usize::from(self.has_implied())],
            ..self
        }
    }

    pub fn has_same_words(&self, other: &Annotated) -> bool {
        let same = |index: usize| {
            self.decorations[index].number == other.decorations[index].number
                && self.operands(index) == other.operands(index)
        };
        self.decorations.len() == other.decorations.len() && (0..self.decorations.len()).all(same)
    }

    /// Each UserSemantic, with its index in [`Self::decorations`].
    pub fn texts(self) -> impl Iterator<Item = (usize, &'m [u8])> {
        let texts = self.decorations.iter().enumerate().filter(|(_, d)| d.number == USER_SEMANTIC);
        texts.map(move |(index, _)| (index, split_string(self.operands(index)).0))
    }

    /// Each native attribute, with its index in [`Self::decorations`].
    pub fn natives(self) -> impl Iterator<Item = (usize, Key)> {
        let keys = self.decorations.iter().map(|d| Key::numbered(d.number));
        keys.enumerate().filter_map(|(index, key)| Some((index, key?)))
    }

    /// The words that follow all the operands of a decoration. No string shows them.
    pub fn surplus(&self, index: usize) -> &'m [Word] {
        let operands = self.operands(index);
        let after_string = |words| split_string(words).1;
        match Key::numbered(self.decorations[index].number).map(|key| key.row().value) {
            Some(Value::Fixed(_)) => operands,
            None | Some(Value::Text) => after_string(operands),
            Some(Value::TextPair) => after_string(after_string(operands)),
            Some(Value::Numbers(_) | Value::List) => &[],
        }
    }
}
