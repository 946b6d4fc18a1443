//! How many words each bank is asked for in one cycle.
//!
//! A word needs a port in every bank that the unknown bits of its address allow. Of the stores in the
//! arms of one branch, only the busiest arm's count: `if (c) { a[i] = x; a[j] = y; } else a[k] = z;`
//! asks for two.

use super::words::Word;
use crate::predict::graph::trace::{Arm, ArmId, Direction, WHOLE_KERNEL};
use crate::translate::ram::geometry::Banking;
use serde::Serialize;
use std::collections::BTreeMap;

/// A word with more unknown bank bits than this is counted in every bank.
const ENUMERATED_BITS: u32 = 10;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub loads: u64,
    pub stores: u64,
}

impl Counts {
    pub fn of(direction: Direction, count: u64) -> Self {
        match direction {
            Direction::Load => Self { loads: count, stores: 0 },
            Direction::Store => Self { loads: 0, stores: count },
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { loads: self.loads + other.loads, stores: self.stores + other.stores }
    }

    pub fn most(self, other: Self) -> Self {
        Self { loads: self.loads.max(other.loads), stores: self.stores.max(other.stores) }
    }

    fn less(self, other: Self) -> Self {
        Self { loads: self.loads - other.loads, stores: self.stores - other.stores }
    }
}

/// The banks that an address allows: those whose `known` bits are `ones`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pattern {
    known: u64,
    ones: u64,
}

impl Pattern {
    pub fn of(word: &Word, banking: Banking) -> Self {
        let known = word.address.known >> banking.shift & (banking.banks - 1);
        let is_vague = (!known & (banking.banks - 1)).count_ones() > ENUMERATED_BITS;
        let known = if is_vague { 0 } else { known };
        Self { known, ones: word.address.ones >> banking.shift & known }
    }

    pub fn allows(self, bank: u64) -> bool {
        bank & self.known == self.ones
    }
}

/// What the banks are asked for in one phase.
#[derive(Debug, Clone, Default)]
pub struct Demand {
    pub everywhere: Counts,
    /// What some banks are asked for besides.
    pub extra: BTreeMap<u64, Counts>,
}

impl Demand {
    /// `words` are those of one phase.
    pub fn new(words: &[Word], banking: Banking, arms: &[Arm]) -> Self {
        let mut demand = Self::default();
        for stretch in words.chunk_by(|a, b| a.when.stretch == b.when.stretch) {
            demand.add(Self::of_stretch(stretch, banking, arms));
        }
        demand
    }

    fn of_stretch(words: &[Word], banking: Banking, arms: &[Arm]) -> Self {
        let key = |word: &Word| match word.site.direction {
            Direction::Load => (WHOLE_KERNEL, Direction::Load, Pattern::of(word, banking)),
            Direction::Store => (word.when.arm, Direction::Store, Pattern::of(word, banking)),
        };
        let mut alike: Vec<_> = words.iter().map(key).collect();
        alike.sort_unstable();
        let (mut whole, mut by_arm) = (Self::default(), BTreeMap::<ArmId, Self>::new());
        for run in alike.chunk_by(|a, b| a == b) {
            let (arm, direction, pattern) = run[0];
            let counted = if arm == WHOLE_KERNEL { &mut whole } else { by_arm.entry(arm).or_default() };
            counted.add_pattern(pattern, banking, Counts::of(direction, run.len() as u64));
        }
        // An arm comes after the one that its branch is in, so the last has no inner arm left.
        while let Some((last, mut busiest)) = by_arm.pop_last() {
            let Arm { parent, first } = arms[last as usize];
            by_arm.split_off(&first).into_values().for_each(|other| busiest.raise_to(other));
            let around = if parent == WHOLE_KERNEL { &mut whole } else { by_arm.entry(parent).or_default() };
            around.add(busiest);
        }
        whole
    }

    fn add_pattern(&mut self, pattern: Pattern, banking: Banking, counts: Counts) {
        if pattern.known == 0 {
            self.everywhere = self.everywhere.plus(counts);
            return;
        }
        let free = !pattern.known & (banking.banks - 1);
        let subsets =
            std::iter::successors(Some(free), |&subset| subset.checked_sub(1).map(|less| less & free));
        subsets.for_each(|subset| self.add_to(pattern.ones | subset, counts));
    }

    fn add_to(&mut self, bank: u64, counts: Counts) {
        let extra = self.extra.entry(bank).or_default();
        *extra = extra.plus(counts);
    }

    fn add(&mut self, mut other: Self) {
        if other.extra.len() > self.extra.len() {
            std::mem::swap(self, &mut other);
        }
        self.everywhere = self.everywhere.plus(other.everywhere);
        other.extra.into_iter().for_each(|(bank, counts)| self.add_to(bank, counts));
    }

    fn raise_to(&mut self, mut other: Self) {
        if other.extra.len() > self.extra.len() {
            std::mem::swap(self, &mut other);
        }
        let (before, everywhere) = (self.everywhere, self.everywhere.most(other.everywhere));
        if everywhere != before {
            self.extra
                .values_mut()
                .for_each(|extra| *extra = before.plus(*extra).most(everywhere).less(everywhere));
        }
        self.everywhere = everywhere;
        for &bank in other.extra.keys() {
            let most = self.of(bank).most(other.of(bank));
            self.extra.insert(bank, most.less(everywhere));
        }
    }

    pub fn of(&self, bank: u64) -> Counts {
        self.everywhere.plus(self.extra.get(&bank).copied().unwrap_or_default())
    }

    /// The banks that may be the busiest, with their demands. `None` stands for any bank.
    pub fn candidates(&self) -> impl Iterator<Item = (Option<u64>, Counts)> {
        let named = self.extra.iter().map(|(&bank, &extra)| (Some(bank), self.everywhere.plus(extra)));
        [(None, self.everywhere)].into_iter().chain(named)
    }
}

pub fn phases(words: &[Word]) -> impl Iterator<Item = &[Word]> {
    words.chunk_by(|a, b| a.when.phase == b.when.phase)
}

/// The most loads, and the most stores, in any one cycle, whatever their banks.
pub fn peak(words: &[Word], arms: &[Arm]) -> Counts {
    let one_bank = Banking { banks: 1, width: 1, shift: 0 };
    phases(words)
        .map(|phase| Demand::new(phase, one_bank, arms).everywhere)
        .fold(Counts::default(), Counts::most)
}
