//! What a name selects.

use crate::translate::module::decorations::Target;
use crate::translate::source::place::Place;
use smallvec::SmallVec;
use smol_str::SmolStr;

pub struct Candidate {
    pub name: Option<SmolStr>,
    pub whole: Selected,
}

impl std::ops::Deref for Candidate {
    type Target = Selected;

    fn deref(&self) -> &Selected {
        &self.whole
    }
}

/// A variable, a parameter, a struct member or a function, with the targets that carry its annotations.
#[derive(Clone)]
pub struct Selected {
    pub place: Place,
    /// One for a variable. For a member, each access.
    pub targets: SmallVec<[Target; 1]>,
    /// The accesses to a member that have no pointer of their own to annotate.
    pub folded_away: usize,
}

impl Selected {
    pub fn new(place: Place, targets: impl IntoIterator<Item = Target>) -> Self {
        Self { place, targets: targets.into_iter().collect(), folded_away: 0 }
    }
}
