//! What the rules have matched in the modules of one file.

use super::rule::Rule;
use crate::error::Result;
use crate::translate::select::loop_name::is_same_line;
use crate::translate::select::loops;
use crate::translate::select::selector::Miss;
use crate::translate::source::Location;
use rustc_hash::FxHashMap;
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
            (Ok(Some(first)), Ok(Some(other))) => ensure_one_loop(&self.rules[index], first, other)?,
            // The longest reason says the most.
            (Err(first), Err(other)) if other.len() < first.len() => {}
            (Ok(Some(_)), _) | (Ok(None), Err(_)) => {}
            _ => self.so_far[index] = here,
        }
        Ok(())
    }

    pub fn finish(self) -> Outcome {
        let mut outcome = Outcome::default();
        for (found, rule) in self.so_far.into_iter().zip(self.rules) {
            match found {
                Ok(line) => outcome.loops.extend(line.map(|line| (rule.clone(), line))),
                Err(reason) => outcome.unmatched.push(Unmatched::new(rule, reason)),
            }
        }
        outcome
    }
}

/// What the rules have found in a whole file.
#[derive(Default)]
pub struct Outcome {
    /// The rules that have missed everywhere.
    pub unmatched: Vec<Unmatched>,
    /// The line of the loop that each rule has named.
    pub loops: Vec<(Rule, Location)>,
}

/// Fails if a rule has named different loops in the files that these come from.
pub fn ensure_same_loops<'l>(loops: impl Iterator<Item = &'l (Rule, Location)>) -> Result<()> {
    let mut firsts = FxHashMap::default();
    for (rule, line) in loops {
        let first = *firsts.entry(rule.position).or_insert(line);
        ensure_one_loop(rule, first, line).map_err(|error| rule.blame(error))?;
    }
    Ok(())
}

fn ensure_one_loop(rule: &Rule, first: &Location, other: &Location) -> Result<()> {
    match is_same_line(first, other) {
        true => Ok(()),
        false => Err(loops::ambiguous(&rule.name, &[first, other].map(|place| format!("`{place}`")))),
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
    fn new(rule: &Rule, reason: String) -> Self {
        Self { index: rule.position, line: rule.line, is_optional: rule.is_optional(), reason }
    }

    /// The rule's position among those that were run, from 0. Each name of a list misses by itself.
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
