//! A decoration, and what it is attached to.

use crate::translate::words::{Id, Offset};
use std::fmt;
use std::num::NonZero;

/// What a decoration is attached to: an id, or one member of a struct type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub id: Id,
    pub member: Option<u32>,
}

impl From<Id> for Target {
    fn from(id: Id) -> Self {
        Self { id, member: None }
    }
}

impl Target {
    /// Reads `42` or `42.1`.
    pub fn numbered(digits: &str) -> Option<Self> {
        let number = |digits: &str| digits.parse().ok().filter(|_| !digits.starts_with('+'));
        Some(match digits.split_once('.') {
            Some((id, member)) => Self { id: Id(number(id)?), member: Some(number(member)?) },
            None => Id(number(digits)?).into(),
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)?;
        self.member.map_or(Ok(()), |member| write!(f, ".{member}"))
    }
}

/// One mention of a target in an `OpGroupDecorate` or `OpGroupMemberDecorate`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupUse {
    pub at: Offset,
    pub operand: NonZero<u16>,
}

/// One decoration on one target.
#[derive(Debug, Clone, Copy)]
pub struct Decoration {
    pub target: Target,
    pub number: u32,
    /// The instruction that holds it.
    pub at: Offset,
    /// How it reaches the target, if that instruction decorates a group.
    pub via: Option<GroupUse>,
    /// Its operands, in words from `at`.
    pub(super) operands: (u16, u16),
}

impl Decoration {
    /// One that no instruction states, but that follows from something else in the module.
    pub fn implied(target: Target, number: u32) -> Self {
        Self { target, number, at: Offset(0), via: None, operands: (0, 0) }
    }

    pub fn is_implied(&self) -> bool {
        self.at == Offset(0)
    }
}
