//! A group of kernels with all its choices made.

use super::front::{self, Cost, Effort, Figures};
use super::premise::Reliance;
use super::space::Steps;
use crate::predict::banking::search::Choice;

pub struct Design {
    pub steps: Steps,
    /// For the arrays that get attributes, by their positions.
    pub choices: Vec<(usize, Choice)>,
    /// The cycles of its timed kernels and their stages, the most first. Of two equally slow stages, speeding up
    /// one gains nothing yet, but it makes this less.
    pub pace: Vec<u64>,
    pub cost: Cost,
    pub mlab: u64,
    pub effort: Effort,
    /// Whether a memory is double-pumped only to save blocks.
    pub spends_clock: bool,
    /// The group's loops that the slowest stage spends its time in, each after those inside it.
    pub busy: Vec<usize>,
    /// For each loop that the time goes to, even one that is left alone, the loops inside it, the innermost first.
    pub bodies: Vec<Vec<usize>>,
    /// For each array whose indexes only change with loops, those loops. Without them it may be registers.
    pub indexing: Vec<Vec<usize>>,
    pub reliances: Vec<Reliance>,
}

impl Design {
    pub fn figures(&self) -> Figures {
        Figures { cycles: self.pace.first().copied().unwrap_or(0), cost: self.cost }
    }

    pub fn doubles_pump(&self) -> bool {
        self.choices.iter().any(|(_, choice)| matches!(choice, Choice::Ram { doubles_pump: true, .. }))
    }

    pub fn beats(&self, other: &Self) -> bool {
        self.pace <= other.pace && self.is_as_cheap(other)
    }

    /// Whether it leaves no reason to look further around `other`.
    pub fn nearly_beats(&self, other: &Self) -> bool {
        let is_as_fast =
            self.pace.iter().zip(&other.pace).all(|(&own, &theirs)| front::is_nearly_as_fast(own, theirs));
        self.beats(other) || (is_as_fast && self.is_as_cheap(other))
    }

    fn is_as_cheap(&self, other: &Self) -> bool {
        let clock = |it: &Self| (it.doubles_pump(), it.spends_clock);
        self.cost.is_within(other.cost) && clock(self) <= clock(other)
    }
}
