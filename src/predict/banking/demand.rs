//! How many words each bank is asked for in one cycle.
//!
//! A word needs a port in every bank that the unknown bits of its address allow. Of the stores in the
//! arms of one branch, only the busiest arm's count: `if (c) { a[i] = x; a[j] = y; } else a[k] = z;`
//! asks for two.
//!
//! A stage is in one phase at a time, but stages run side by side. If one kernel stores in its first loop and
//! loads in its second, and another kernel loads, a cycle has a store and a load, or two loads.

use super::words::{Word, greatest_common_divisor};
use crate::grouping::grouped;
use crate::predict::graph::access::{Arm, ArmId, Direction, WHOLE_KERNEL};
use crate::translate::ram::geometry::Banking;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A word with more unknown bank bits than this is counted in every bank.
const ENUMERATED_BITS: u32 = 10;

/// Past this many combinations of phases, a stage counts as asking for the most of any of its phases.
const COMBINATIONS: usize = 64;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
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

/// The banks that an address allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pattern {
    Any,
    /// Those whose `known` bits are `ones`.
    Bits {
        known: u64,
        ones: u64,
    },
    /// Every `step`th, where the banks are no power of two. Of 6 banks, the word `3·i + 1` is in 1 or 4.
    Every {
        first: u64,
        step: u64,
    },
}

impl Pattern {
    pub fn of(word: &Word, Banking { banks, shift, .. }: Banking) -> Self {
        if banks.is_power_of_two() {
            let known = word.address.known >> shift & (banks - 1);
            let is_vague = known == 0 || (!known & (banks - 1)).count_ones() > ENUMERATED_BITS;
            return if is_vague {
                Self::Any
            } else {
                Self::Bits { known, ones: word.address.ones >> shift & known }
            };
        }
        match greatest_common_divisor(word.step >> shift, banks) {
            step @ 2.. if word.step.trailing_zeros() >= shift => {
                Self::Every { first: (word.offset >> shift).rem_euclid(step as i64) as u64, step }
            }
            _ => Self::Any,
        }
    }

    pub fn allows(self, bank: u64) -> bool {
        match self {
            Self::Any => true,
            Self::Bits { known, ones } => bank & known == ones,
            Self::Every { first, step } => bank % step == first,
        }
    }
}

/// Words that can all be asked for at once.
#[derive(Clone, Default)]
pub struct Cycle<'a> {
    /// One of each stage.
    phases: Vec<&'a [Word]>,
    pub demand: Demand,
}

impl<'a> Cycle<'a> {
    /// `words` are phase by phase.
    pub fn all(words: &'a [Word], banking: Banking, arms: &[Arm]) -> Vec<Self> {
        let alone = |phase| Self { phases: vec![phase], demand: Demand::new(phase, banking, arms) };
        let phases = words.chunk_by(|a, b| a.when.phase == b.when.phase);
        let mut stages = grouped(phases.map(alone), |cycle| cycle.phases[0][0].when.stage).into_iter();
        let mut cycles = stages.next().unwrap_or_default();
        for mut stage in stages {
            if cycles.len() * stage.len() > COMBINATIONS {
                stage = vec![stage.into_iter().fold(Self::default(), Self::or)];
            }
            let beside_each =
                |cycle: Self| std::iter::repeat_n(cycle, stage.len()).zip(stage.iter().cloned());
            cycles = cycles.into_iter().flat_map(beside_each).map(|(a, b)| a.and(b)).collect();
        }
        cycles
    }

    fn and(mut self, other: Self) -> Self {
        self.phases.extend(other.phases);
        self.demand.add(other.demand);
        self
    }

    fn or(mut self, other: Self) -> Self {
        self.phases.extend(other.phases);
        self.demand.raise_to(other.demand);
        self
    }

    pub fn words(&self) -> impl Iterator<Item = &Word> {
        self.phases.iter().copied().flatten()
    }
}

/// What the banks are asked for in one cycle.
#[derive(Debug, Clone, Default)]
pub struct Demand {
    pub everywhere: Counts,
    /// What some banks are asked for besides.
    pub extra: BTreeMap<u64, Counts>,
}

impl Demand {
    /// `words` are those of one phase.
    fn new(words: &[Word], banking: Banking, arms: &[Arm]) -> Self {
        let mut demand = Self::default();
        for region in words.chunk_by(|a, b| a.when.region == b.when.region) {
            demand.add(Self::of_region(region, banking, arms));
        }
        demand
    }

    fn of_region(words: &[Word], banking: Banking, arms: &[Arm]) -> Self {
        let key = |word: &Word| match word.direction {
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
        match pattern {
            Pattern::Any => self.everywhere = self.everywhere.plus(counts),
            Pattern::Bits { known, ones } => {
                let free = !known & (banking.banks - 1);
                let next = |subset: &u64| subset.checked_sub(1).map(|less| less & free);
                std::iter::successors(Some(free), next).for_each(|subset| self.add_to(ones | subset, counts));
            }
            Pattern::Every { first, step } => {
                (first..banking.banks).step_by(step as usize).for_each(|bank| self.add_to(bank, counts));
            }
        }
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

/// The most loads, and the most stores, in any one cycle, whatever their banks.
pub fn peak(words: &[Word], arms: &[Arm]) -> Counts {
    let one_bank = Banking { banks: 1, width: 1, shift: 0 };
    let cycles = Cycle::all(words, one_bank, arms);
    cycles.iter().map(|cycle| cycle.demand.everywhere).fold(Counts::default(), Counts::most)
}
