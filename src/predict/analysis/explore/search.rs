//! Chooses the unroll factors to try for one group.
//!
//! It is a Pareto local search (Paquete, Chiarandini and Stützle, 2004): the neighbours of each design that no other
//! beats are tried, until there are no new ones. The fastest design within the budget goes first, so a search that is
//! stopped has done the part that matters most. In a small space, all the other choices are tried after that.

use super::design::Design;
use super::front::{self, Candidate, Cost};
use super::limits;
use super::model::Model;
use super::premise::Premise;
use super::space::{Group, Steps};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

/// The choices that one search has tried side by side, and that all have. They do not depend on the
/// number of threads, so neither does the result.
const BATCH: usize = 8;
const ROUND: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Front,
    /// Only the fastest design within the budget, once the source is changed.
    Fastest(Premise),
}

pub struct Search<'a> {
    group: &'a Group,
    goal: Goal,
    /// What the group may cost if all others cost nothing.
    allowance: Cost,
    pub is_exhaustive: bool,
    unrolls_outer_loops: bool,
    /// The last is next.
    pending: Vec<Steps>,
    /// Every choice, if they are all to be tried.
    rest: Vec<Steps>,
    seen: FxHashSet<Steps>,
    pub designs: Vec<Design>,
    /// The positions of those that no other beats.
    front: Vec<usize>,
    expanded: FxHashSet<usize>,
}

impl<'a> Search<'a> {
    /// It is exhaustive if the group has at most `most_choices`.
    pub fn for_front(group: &'a Group, allowance: Cost, today: Design, most_choices: usize) -> Self {
        let mut search = Self::new(group, Goal::Front, allowance);
        search.unrolls_outer_loops = group.all_steps(limits::OUTER_LOOPS_TOO).is_some();
        if let Some(all) = group.all_steps(most_choices) {
            (search.is_exhaustive, search.rest) = (true, all);
        }
        search.propose([group.today(), vec![0; group.loops.len()]].into_iter());
        search.add(today);
        search
    }

    pub fn for_fastest(
        group: &'a Group,
        premise: Premise,
        allowance: Cost,
        starts: impl Iterator<Item = Steps>,
    ) -> Self {
        let mut search = Self::new(group, Goal::Fastest(premise), allowance);
        search.propose(starts);
        search
    }

    fn new(group: &'a Group, goal: Goal, allowance: Cost) -> Self {
        let (pending, rest, seen, designs, front, expanded) = Default::default();
        Self {
            group,
            goal,
            allowance,
            is_exhaustive: false,
            unrolls_outer_loops: false,
            pending,
            rest,
            seen,
            designs,
            front,
            expanded,
        }
    }

    fn propose(&mut self, choices: impl Iterator<Item = Steps>) {
        let first = self.pending.len();
        self.pending
            .extend(choices.filter(|steps| self.group.allows(steps) && self.seen.insert(steps.clone())));
        self.pending[first..].reverse();
    }

    /// Empty once the search is over.
    fn next_batch(&mut self) -> Vec<Steps> {
        while self.pending.is_empty()
            && let Some(position) = self.most_promising()
        {
            self.expanded.insert(position);
            self.propose(self.neighbours(&self.designs[position]).into_iter());
        }
        if self.pending.is_empty() {
            let rest = std::mem::take(&mut self.rest);
            self.propose(rest.into_iter());
        }
        self.pending.split_off(self.pending.len().saturating_sub(BATCH))
    }

    fn most_promising(&self) -> Option<usize> {
        let promise = |&position: &usize| {
            let design = &self.designs[position];
            (design.cost.excess_over(self.allowance), &design.pace, design.cost)
        };
        let is_open = |position: &usize| !self.expanded.contains(position);
        match self.goal {
            Goal::Front => self.front.iter().copied().filter(is_open).min_by_key(promise),
            // A layout may matter only once a loop is unrolled further. Any other premise matters at once, or never.
            Goal::Fastest(premise)
                if premise != Premise::Layout && self.designs.iter().all(|it| it.reliances.is_empty()) =>
            {
                None
            }
            Goal::Fastest(_) => self.front.iter().copied().min_by_key(promise).filter(is_open),
        }
    }

    /// Unrolling a little can cost more than unrolling fully, which turns arrays into registers, so some
    /// neighbours are a jump away.
    fn neighbours(&self, design: &Design) -> Vec<Steps> {
        let (group, now) = (self.group, &design.steps);
        let mut all = Vec::new();
        if design.cost.is_within(self.allowance) {
            // A loop that is unrolled around a rolled one copies all of that, so the inner one goes first.
            let can_grow =
                |inner: &usize| design.busy.contains(inner) && group.raised(now, &[*inner]) != *now;
            let mut innermost = design.busy.clone();
            innermost.retain(|&position| !group.inside(position).iter().any(can_grow));
            all.push(group.raised(now, &innermost));
            for &position in &innermost {
                all.push(group.raised(now, &[position]));
                all.push(group.unrolled_away(now, &[position]));
            }
            // But copies of a short inner loop can gain more than widening it, since each run of it has an overhead.
            let doubled = if self.unrolls_outer_loops { &design.busy } else { &innermost };
            all.extend(doubled.iter().map(|&position| group.doubled(now, &[position])));
            for inside in &design.bodies {
                let mut steps = group.unrolled_away(now, inside);
                all.push(steps.clone());
                // One rolled fill outside the body would keep an array from being registers.
                for loops in design.indexing.iter().filter(|loops| loops.iter().any(|it| inside.contains(it)))
                {
                    steps = group.unrolled_away(&steps, loops);
                }
                all.push(steps);
            }
        }
        // This can save blocks, so it is worth a try even over the budget.
        for loops in &design.indexing {
            let steps = group.unrolled_away(now, loops);
            if loops.iter().all(|&position| group.is_unrolled_away(&steps, position)) {
                all.push(steps);
            }
        }
        for position in (0..now.len()).filter(|&position| now[position] > 0) {
            let mut steps = now.clone();
            steps[position] -= 1;
            all.push(steps);
        }
        all
    }

    fn add(&mut self, design: Design) {
        let designs = &self.designs;
        if !self.front.iter().any(|&other| designs[other].nearly_beats(&design)) {
            self.front.retain(|&other| !design.beats(&designs[other]));
            self.front.push(designs.len());
        }
        self.designs.push(design);
    }

    /// The unbeaten ones of the designs that `is_wanted`.
    pub fn candidates(&self, is_wanted: impl Fn(&Design) -> bool) -> Vec<Candidate<&Design>> {
        let wanted = self.designs.iter().filter(|design| is_wanted(design));
        let all = wanted.map(|design| Candidate { figures: design.figures(), effort: design.effort, design });
        // A design that is faster at the same cost may gain nothing, where another group is slower.
        let (todays, others): (Vec<_>, Vec<_>) = all.partition(|it| it.effort.rules == 0);
        let mut candidates = front::unbeaten(others, |it| (it.figures, it.effort));
        candidates.extend(todays);
        candidates
    }
}

/// Gives each search its turns, until all are over or `goes_on` says no. That is told how many more choices
/// were tried. Returns whether all are over.
pub fn run(searches: &mut [Search], model: &Model, goes_on: &mut dyn FnMut(usize) -> bool) -> bool {
    let mut open: Vec<_> = (0..searches.len()).collect();
    let mut is_wanted = true;
    while !open.is_empty() {
        let mut still_open = Vec::new();
        for round in open.chunks(ROUND / BATCH) {
            let mut jobs = Vec::new();
            for &position in round {
                let batch = searches[position].next_batch();
                still_open.extend((!batch.is_empty()).then_some(position));
                jobs.extend(batch.into_iter().map(|steps| (position, steps)));
            }
            if !is_wanted && !jobs.is_empty() {
                return false;
            }
            let evaluate =
                |(position, steps): &(usize, Steps)| model.designs(searches[*position].group, steps);
            let results: Vec<_> = jobs.par_iter().map(evaluate).collect();
            for (&(position, _), designs) in jobs.iter().zip(results) {
                designs.into_iter().for_each(|design| searches[position].add(design));
            }
            is_wanted = is_wanted && goes_on(jobs.len());
        }
        open = still_open;
    }
    true
}
