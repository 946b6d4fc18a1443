//! A member of a struct.

use super::location::Location;
use crate::translate::words::Id;
use smol_str::SmolStr;

#[derive(Debug, Clone, Copy)]
pub struct Member {
    pub structure: Id,
    pub index: u32,
    /// The pointer through which an access reaches the struct. If the struct is only the pieces of an
    /// initial value, a pointer to the member itself.
    pub through: Option<Id>,
    /// Which of the classes it belongs to that a link has given this one struct type.
    pub class: u32,
}

impl Member {
    /// Of the first class that the struct stands for, which nearly always is the only one.
    pub fn new(structure: Id, index: u32) -> Self {
        Self { structure, index, through: None, class: 0 }
    }

    pub(super) fn through(self, pointer: Id) -> Self {
        Self { through: Some(pointer), ..self }
    }

    /// What tells it from other members, and orders them.
    pub fn key(self) -> (Id, u32, u32) {
        (self.structure, self.class, self.index)
    }
}

/// Members are equal however they are reached.
impl PartialEq for Member {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Member {}

impl std::hash::Hash for Member {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

/// What is known of a member's declaration.
#[derive(Debug, Clone, Default)]
pub struct MemberInfo {
    /// As `Class::member`.
    pub name: Option<SmolStr>,
    pub location: Option<Location>,
    pub is_reference: bool,
}
