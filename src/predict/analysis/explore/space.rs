//! What can be chosen: a factor for each loop of the source, and attributes for each declaration. Kernels that
//! share either form a group, and each group is searched by itself.

use super::arrays::Arrays;
use super::factors::{self, Factor};
use super::loops::Loops;
use crate::grouping::{distinct, grouped};
use crate::predict::graph::loops::Unroll;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

/// For each loop of a group, a position among its factors.
pub type Steps = Vec<usize>;

pub struct Group {
    pub kernels: Vec<Member>,
    pub loops: Vec<Choice>,
    /// Loops that lie one inside the other, the outermost first.
    nests: Vec<Nest>,
    /// For the id of each loop, its position in `loops`.
    positions: FxHashMap<usize, usize>,
}

/// A kernel of a group.
pub struct Member {
    /// A position in the call graph's list.
    pub kernel: usize,
    /// Whether its cycles are to be lowered. Any other only must not get slower.
    pub is_timed: bool,
    /// The positions of its loops among the group's.
    pub loops: Vec<usize>,
}

/// What one loop can be given.
pub struct Choice {
    /// A position in [`Loops::all`].
    pub id: usize,
    /// The fewest copies first.
    pub factors: Vec<Factor>,
    pub today: usize,
}

struct Nest {
    loops: Vec<usize>,
    /// Of its innermost body. Today's design is always allowed.
    most_copies: u64,
}

/// The groups that have a timed kernel.
pub fn groups(loops: &Loops, arrays: &Arrays, is_timed: &[bool], most_copies: u32) -> Vec<Group> {
    let mut sets = UnionFind::new(is_timed.len());
    for pair in loops.all.iter().flat_map(|it| it.uses.windows(2)) {
        sets.union(pair[0].0, pair[1].0);
    }
    for pair in arrays.all.iter().flat_map(|it| it.kernels.windows(2)) {
        sets.union(pair[0], pair[1]);
    }
    let mut sets = grouped(0..is_timed.len(), |&kernel| sets.find(kernel));
    sets.retain(|kernels| kernels.iter().any(|&kernel| is_timed[kernel]));
    sets.iter().map(|kernels| Group::new(kernels, loops, is_timed, most_copies)).collect()
}

impl Group {
    fn new(kernels: &[usize], loops: &Loops, is_timed: &[bool], most_copies: u32) -> Self {
        let mut nests: Vec<_> = kernels.iter().flat_map(|&kernel| &loops.nests[kernel]).collect();
        nests.sort_unstable();
        nests.dedup();
        let ids = distinct(nests.iter().copied().flatten().copied());
        let positions: FxHashMap<usize, usize> = ids.iter().copied().zip(0..).collect();
        let choice = |id: usize| {
            let (factors, today) = factors::of(&loops.all[id], most_copies);
            Choice { id, factors, today }
        };
        let member = |&kernel: &usize| {
            let mut own: Vec<_> = loops.nests[kernel].iter().flatten().map(|id| positions[id]).collect();
            own.sort_unstable();
            own.dedup();
            Member { kernel, is_timed: is_timed[kernel], loops: own }
        };
        let mut group = Self {
            kernels: kernels.iter().map(member).collect(),
            loops: ids.into_iter().map(choice).collect(),
            nests: Vec::new(),
            positions,
        };
        let today = group.today();
        for nest in nests {
            let loops: Vec<_> = nest.iter().map(|id| group.positions[id]).collect();
            let most_copies = group.copies(&loops, &today).max(most_copies.into());
            group.nests.push(Nest { loops, most_copies });
        }
        group
    }

    pub fn position_of(&self, id: usize) -> Option<usize> {
        self.positions.get(&id).copied()
    }

    pub fn today(&self) -> Steps {
        self.loops.iter().map(|it| it.today).collect()
    }

    fn copies(&self, nest: &[usize], steps: &Steps) -> u64 {
        let each = nest.iter().map(|&position| self.loops[position].factors[steps[position]].weight);
        each.fold(1, u64::saturating_mul)
    }

    /// The copies of all bodies.
    pub fn all_copies(&self, steps: &Steps) -> u64 {
        self.nests.iter().map(|nest| self.copies(&nest.loops, steps)).fold(0, u64::saturating_add)
    }

    pub fn allows(&self, steps: &Steps) -> bool {
        self.nests.iter().all(|nest| self.copies(&nest.loops, steps) <= nest.most_copies)
    }

    /// All that it allows, unless those are more than `most`.
    pub fn all_steps(&self, most: usize) -> Option<Vec<Steps>> {
        let mut all = vec![vec![0; self.loops.len()]];
        for (position, choice) in self.loops.iter().enumerate() {
            let with = |steps: &Steps, step| [&steps[..position], &[step], &steps[position + 1..]].concat();
            let more =
                all.iter().flat_map(|steps| (0..choice.factors.len()).map(move |step| with(steps, step)));
            all = more.filter(|steps| self.allows(steps)).collect();
            if all.len() > most {
                return None;
            }
        }
        Some(all)
    }

    /// `steps`, with each of these loops in turn given its next factor, if that is allowed.
    pub fn raised(&self, steps: &Steps, loops: &[usize]) -> Steps {
        self.changed(steps, loops, |choice, now| (now + 1 < choice.factors.len()).then_some(now + 1))
    }

    /// The same, with each given at least twice the copies, or else its most.
    pub fn doubled(&self, steps: &Steps, loops: &[usize]) -> Steps {
        self.changed(steps, loops, |Choice { factors, .. }, now| {
            Some(factors.partition_point(|it| it.copies < 2 * factors[now].copies).min(factors.len() - 1))
        })
    }

    /// The same, with each unrolled fully.
    pub fn unrolled_away(&self, steps: &Steps, loops: &[usize]) -> Steps {
        self.changed(steps, loops, |choice, _| choice.factors.iter().position(|it| it.unroll == Unroll::Full))
    }

    pub fn is_unrolled_away(&self, steps: &Steps, position: usize) -> bool {
        self.loops[position].factors[steps[position]].unroll == Unroll::Full
    }

    fn changed(&self, steps: &Steps, loops: &[usize], next: fn(&Choice, usize) -> Option<usize>) -> Steps {
        let mut steps = steps.clone();
        for &position in loops {
            let before = steps[position];
            steps[position] = next(&self.loops[position], before).unwrap_or(before);
            if !self.allows(&steps) {
                steps[position] = before;
            }
        }
        steps
    }

    /// The loops inside one, each after those inside it.
    pub fn inside(&self, outer: usize) -> Vec<usize> {
        let tails = self.nests.iter().filter(|nest| nest.loops.contains(&outer));
        tails.flat_map(|nest| nest.loops.iter().rev().copied().take_while(|&inner| inner != outer)).collect()
    }
}
