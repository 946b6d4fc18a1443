//! A rule that matched nothing in a file.

use super::rule::Rule;
use std::fmt;

/// A rule that matched nothing in a file, and why. It prints as a message for the user.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unmatched {
    index: usize,
    line: Option<usize>,
    is_optional: bool,
    /// What was not found, with the nearest names.
    reason: String,
}

impl Unmatched {
    pub(crate) fn new(index: usize, rule: &Rule, reason: String) -> Self {
        Self { index, line: rule.line, is_optional: rule.is_optional(), reason }
    }

    /// The rule's position among those that were run, from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Whether the rule may match nothing.
    pub(crate) fn is_optional(&self) -> bool {
        self.is_optional
    }
}

impl fmt::Display for Unmatched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "the rule at line {line} matches nothing: ")?;
        }
        f.write_str(&self.reason)
    }
}
