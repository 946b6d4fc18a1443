//! What the rules have matched in the modules of one file.

use super::rule::Rule;
use crate::error::Result;
use crate::translate::select::loop_name::is_same_line;
use crate::translate::select::loops;
use crate::translate::select::selector::Miss;
use crate::translate::source::Location;
use std::fmt;

/// What one rule found in one module: for a loop, its line.
pub type Match = std::result::Result<Option<Location>, Miss>;

/// The best that each rule has found so far.
pub struct Matches<'r> {
    rules: &'r [Rule],
    so_far: Vec<Match>,
}

impl<'r> Matches<'r> {
    pub fn new(rules: &'r [Rule]) -> Self {
        Self { rules, so_far: vec![Err(Miss::new()); rules.len()] }
    }

    pub fn rules(&self) -> &'r [Rule] {
        self.rules
    }

    /// Fails if the rule names one loop here and another in an earlier module.
    pub(super) fn note(&mut self, index: usize, here: Match) -> Result<()> {
        match (&self.so_far[index], &here) {
            (Ok(Some(first)), Ok(Some(other))) if !is_same_line(first, other) => {
                let choices = [first, other].map(|place| format!("`{place}`"));
                return Err(loops::ambiguous(&self.rules[index].name, &choices));
            }
            // The longest reason says the most.
            (Err(first), Err(other)) if other.len() < first.len() => {}
            (Ok(Some(_)), _) | (Ok(None), Err(_)) => {}
            _ => self.so_far[index] = here,
        }
        Ok(())
    }

    /// The rules that have missed everywhere.
    pub fn unmatched(self) -> Vec<Unmatched> {
        let found = self.so_far.into_iter().zip(self.rules).enumerate();
        found.filter_map(|(index, (found, rule))| Some(Unmatched::new(index, rule, found.err()?))).collect()
    }
}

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
    fn new(index: usize, rule: &Rule, reason: String) -> Self {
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
