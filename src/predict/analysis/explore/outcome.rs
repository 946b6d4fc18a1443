//! The designs of a whole module, from the searches of its groups.

use super::design::Design;
use super::exploration::Coverage;
use super::front::{self, Candidate, Combination, Cost, Figures};
use super::limits;
use super::search::Search;
use crate::predict::banking::tuning::LEAST_SAVING;
use crate::translate::ram::blocks::Blocks;

pub struct Outcome<'a> {
    /// One for each group.
    pub searches: Vec<Search<'a>>,
    /// What the rest of the module costs: its pipes, and the kernels that are not explored.
    pub fixed: Cost,
    pub is_over: bool,
}

impl Outcome<'_> {
    pub fn coverage(&self) -> Coverage {
        if !self.is_over {
            Coverage::Stopped
        } else if self.searches.iter().all(|search| search.is_exhaustive) {
            Coverage::Exhaustive
        } else {
            Coverage::Local
        }
    }

    /// Double pumping can halve the clock, which cycles do not show. So it saves blocks, or is in the fastest design,
    /// only where the budget allows none nearly as fast without it.
    pub fn front(&self, budget: Cost) -> Vec<Combination<&Design>> {
        let fastest =
            |all: &[Combination<&Design>]| all.iter().map(|it| it.figures.cycles).min().unwrap_or(u64::MAX);
        let mut all = self.combined(budget, |design| !design.doubles_pump());
        if self.has(Design::doubles_pump) {
            let single = fastest(&all);
            let mut needing = self.combined(budget, |design| !design.spends_clock);
            needing.retain(|it| {
                it.figures.cycles > single || !front::is_nearly_as_fast(single, it.figures.cycles)
            });
            all.extend(needing);
        }
        if self.has(|design| design.spends_clock) {
            let (so_far, mut saving) = (fastest(&all), self.combined(budget, |_| true));
            saving.retain(|it| !front::is_nearly_as_fast(so_far, it.figures.cycles));
            all.extend(saving);
        }
        let all = front::unbeaten(all, |it| (it.figures, it.effort));
        if self.coverage() == Coverage::Exhaustive { all } else { front::worthwhile(all) }
    }

    /// How many points are worth an edit and a report of the whole module each.
    pub fn most_points(&self, budget: Cost) -> usize {
        if self.searches.len() <= limits::GROUPS_WITH_ALL_POINTS {
            return limits::POINTS;
        }
        let own_points = |search: &Search| {
            let candidates = search.candidates(|design| !design.spends_clock);
            front::worthwhile(front::combined(&[candidates], budget)).len()
        };
        self.searches.iter().map(own_points).max().unwrap_or(0).clamp(limits::POINTS_IN_HASTE, limits::POINTS)
    }

    /// Of the designs that are clearly faster than `fastest`, the one that is least over the budget.
    pub fn beyond(&self, budget: Cost, fastest: Option<Figures>) -> Option<Combination<&Design>> {
        if budget == Cost::UNLIMITED {
            return None;
        }
        let mut all = self.combined(Cost::UNLIMITED, |_| true);
        all.retain(|it| !it.figures.cost.is_within(budget));
        all.retain(|it| fastest.is_none_or(|fastest| it.figures.is_clearly_faster_than(fastest)));
        all.into_iter().min_by_key(|it| (it.figures.cost.excess_over(budget), it.figures.cycles))
    }

    /// The fastest design that takes this search's premise for granted, and is clearly better for it than the
    /// `fastest` of the `plain` search.
    pub fn gain_over<'d>(
        &'d self,
        plain: &'d Outcome,
        fastest: Option<&Combination<&Design>>,
        budget: Cost,
    ) -> Option<Combination<&'d Design>> {
        let relies = |design: &Design| !design.reliances.is_empty();
        if !self.has(relies) {
            return None;
        }
        // A change that saves only MLABs or the clock would be beaten by the plain designs, if those were beside it.
        let (mut where_it_gains, mut everywhere) = (Vec::new(), Vec::new());
        for (changed, plain) in self.searches.iter().zip(&plain.searches) {
            let (changed, plain) =
                (changed.candidates(relies), plain.candidates(|design| !design.spends_clock));
            where_it_gains.push([&changed[..], &plain[..]].concat());
            everywhere.push(if changed.is_empty() { plain } else { changed });
        }
        [where_it_gains, everywhere].iter().flat_map(|groups| self.within(groups, budget)).find(|it| {
            it.design.iter().any(|design| relies(design))
                && fastest.is_none_or(|fastest| is_clearly_better(it, fastest))
        })
    }

    fn has(&self, is_wanted: impl Fn(&Design) -> bool) -> bool {
        self.searches.iter().flat_map(|search| &search.designs).any(is_wanted)
    }

    fn combined(
        &self,
        budget: Cost,
        is_wanted: impl Fn(&Design) -> bool + Copy,
    ) -> Vec<Combination<&Design>> {
        let groups: Vec<_> = self.searches.iter().map(|search| search.candidates(is_wanted)).collect();
        self.within(&groups, budget)
    }

    /// With the figures of the whole module.
    fn within<'d>(
        &self,
        groups: &[Vec<Candidate<&'d Design>>],
        budget: Cost,
    ) -> Vec<Combination<&'d Design>> {
        if !self.fixed.is_within(budget) {
            return Vec::new();
        }
        let mut all = front::combined(groups, budget.less(self.fixed));
        all.iter_mut().for_each(|it| it.figures.cost = it.figures.cost + self.fixed);
        all
    }
}

/// Clearly faster; or as fast, with a quarter less RAM or with no more double pumping.
fn is_clearly_better(one: &Combination<&Design>, other: &Combination<&Design>) -> bool {
    let (own, theirs) = (ram_price(&one.design), ram_price(&other.design));
    let saves_blocks = theirs.saturating_sub(own) >= (theirs / 4).max(LEAST_SAVING);
    let is_pumped = |designs: &[&Design]| designs.iter().any(|design| design.doubles_pump());
    let saves_clock = is_pumped(&other.design) && !is_pumped(&one.design);
    let is_as_fast = front::is_nearly_as_fast(one.figures.cycles, other.figures.cycles);
    one.figures.is_clearly_faster_than(other.figures) || (is_as_fast && (saves_blocks || saves_clock))
}

fn ram_price(designs: &[&Design]) -> u64 {
    let each = designs.iter().map(|design| Blocks { m20k: design.cost.m20k, mlab: design.mlab }.price());
    each.fold(0, u64::saturating_add)
}
