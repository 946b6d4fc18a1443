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
}

/// Members are equal however they are reached.
impl PartialEq for Member {
    fn eq(&self, other: &Self) -> bool {
        (self.structure, self.index) == (other.structure, other.index)
    }
}

impl Eq for Member {}

impl std::hash::Hash for Member {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.structure, self.index).hash(state);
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
