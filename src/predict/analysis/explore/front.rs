//! Pareto fronts, and the front of a module from those of its groups.
//!
//! A module is as slow as its slowest group, and costs what they all do. So for each limit on cycles, each group
//! gives its cheapest designs within that limit, and those are added up. With designs as (cycles, DSPs):
//!
//! ```text
//! group A  (800, 1) (400, 2) (200, 4)        limit 800: 1 + 1     limit 400: 2 + 1     limit 300: 4 + 1
//! group B  (300, 1) (150, 2)                 limit 200: 4 + 2     limit 150: A has none
//! ```
//!
//! This is the ε-constraint method (Haimes, Lasdon and Wismer, 1971), with dominance pruning after each addition.

use super::limits;
use std::ops::Add;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    pub m20k: u64,
    pub dsp: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Figures {
    pub cycles: u64,
    pub cost: Cost,
}

/// How much a design changes. Of designs with equal figures, the least is taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Effort {
    pub rules: u64,
    /// The copies of loop bodies, which cost logic.
    pub copies: u64,
}

impl Figures {
    /// By a tenth. The model cannot tell smaller gains from none.
    pub fn is_clearly_faster_than(self, other: Self) -> bool {
        self.cycles < other.cycles - other.cycles / 10
    }
}

impl Cost {
    pub const UNLIMITED: Self = Self { m20k: u64::MAX, dsp: u64::MAX };

    pub fn is_within(self, other: Self) -> bool {
        self.m20k <= other.m20k && self.dsp <= other.dsp
    }

    pub fn excess_over(self, budget: Self) -> u64 {
        let excess = self.less(budget);
        excess.m20k.saturating_add(excess.dsp)
    }

    pub fn less(self, other: Self) -> Self {
        Self { m20k: self.m20k.saturating_sub(other.m20k), dsp: self.dsp.saturating_sub(other.dsp) }
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { m20k: self.m20k.saturating_add(other.m20k), dsp: self.dsp.saturating_add(other.dsp) }
    }
}

impl Add for Effort {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { rules: self.rules + other.rules, copies: self.copies.saturating_add(other.copies) }
    }
}

/// Those that no other beats or equals with less effort, the fastest first.
pub fn unbeaten<T>(mut all: Vec<T>, rank: impl Fn(&T) -> (Figures, Effort)) -> Vec<T> {
    all.sort_by_key(&rank);
    let mut costs = Vec::<Cost>::new();
    // All before it are at least as fast.
    all.retain(|it| {
        let cost = rank(it).0.cost;
        let is_beaten = costs.iter().any(|other| other.is_within(cost));
        if !is_beaten {
            costs.retain(|other| !cost.is_within(*other));
            costs.push(cost);
        }
        !is_beaten
    });
    all
}

pub fn is_nearly_as_fast(cycles: u64, other: u64) -> bool {
    cycles <= other.saturating_add(other / limits::NEGLIGIBLE)
}

/// Those that gain more than a trifle over all that cost no more. `all` are unbeaten, the fastest first.
pub fn worthwhile<D>(all: Vec<Candidate<D>>) -> Vec<Candidate<D>> {
    let mut kept = Vec::<Candidate<D>>::new();
    for it in all.into_iter().rev() {
        let mut near =
            kept.iter().rev().take_while(|other| is_nearly_as_fast(other.figures.cycles, it.figures.cycles));
        if !near.any(|other| other.figures.cost.is_within(it.figures.cost)) {
            kept.push(it);
        }
    }
    kept.reverse();
    kept
}

/// At most `most` of them, evenly spread, with the first and the last.
pub fn thinned<T>(all: Vec<T>, most: usize) -> Vec<T> {
    let last = all.len().saturating_sub(1);
    let is_kept = |at: usize| at == 0 || at * (most - 1) / last > (at - 1) * (most - 1) / last;
    all.into_iter().enumerate().filter(|&(at, _)| is_kept(at)).map(|(_, it)| it).collect()
}

/// One design of a group.
#[derive(Clone)]
pub struct Candidate<D> {
    pub figures: Figures,
    pub effort: Effort,
    pub design: D,
}

/// One design for each group.
pub type Combination<D> = Candidate<Vec<D>>;

/// A sum over the first groups.
#[derive(Clone, Copy, Default)]
struct Partial {
    figures: Figures,
    effort: Effort,
    /// Its position among the sums without the last group, and that of the last group's design.
    before: usize,
    chosen: usize,
}

impl Partial {
    fn by_cost(&self) -> (Figures, Effort) {
        (Figures { cycles: 0, ..self.figures }, self.effort)
    }
}

/// The unbeaten combinations that cost no more than `budget`, the fastest first.
pub fn combined<D: Copy>(groups: &[Vec<Candidate<D>>], budget: Cost) -> Vec<Combination<D>> {
    let mut limits: Vec<_> = groups.iter().flatten().map(|it| it.figures.cycles).collect();
    limits.sort_unstable();
    limits.dedup();
    let fastest = limits.partition_point(|&limit| cheapest_within(groups, limit, budget).is_empty());
    let limits = thinned(limits.split_off(fastest), limits::CYCLE_LIMITS);
    let all = limits.into_iter().flat_map(|limit| cheapest_within(groups, limit, budget));
    unbeaten(all.collect(), |it| (it.figures, it.effort))
}

fn cheapest_within<D: Copy>(groups: &[Vec<Candidate<D>>], cycles: u64, budget: Cost) -> Vec<Combination<D>> {
    let mut sums = vec![vec![Partial::default()]];
    for group in groups {
        let own = group.iter().enumerate().filter(|(_, it)| it.figures.cycles <= cycles);
        let own =
            own.map(|(chosen, it)| Partial { figures: it.figures, effort: it.effort, before: 0, chosen });
        let own = unbeaten(own.collect(), Partial::by_cost);
        let mut next = Vec::new();
        for (before, sum) in sums[sums.len() - 1].iter().enumerate() {
            let plus = |it: &Partial| Partial {
                figures: Figures {
                    cycles: sum.figures.cycles.max(it.figures.cycles),
                    cost: sum.figures.cost + it.figures.cost,
                },
                effort: sum.effort + it.effort,
                before,
                chosen: it.chosen,
            };
            next.extend(own.iter().map(plus).filter(|it| it.figures.cost.is_within(budget)));
        }
        sums.push(thinned(unbeaten(next, Partial::by_cost), limits::TRADE_OFFS));
    }
    let traced = |(mut position, whole): (usize, &Partial)| {
        let mut design = Vec::with_capacity(groups.len());
        for (group, sums) in groups.iter().zip(&sums[1..]).rev() {
            design.push(group[sums[position].chosen].design);
            position = sums[position].before;
        }
        design.reverse();
        Candidate { figures: whole.figures, effort: whole.effort, design }
    };
    sums[groups.len()].iter().enumerate().map(traced).collect()
}
