//! Finds the cycle with the most weight for its distance, which bounds a loop's initiation interval (Rau,
//! "Iterative modulo scheduling", MICRO 1994).
//!
//! A sum that takes 12 cycles and passes through 4 registers allows an iteration every 3. A product beside it that
//! takes 5, and is needed by the very next iteration, allows one every 5, and so sets the pace.
//!
//! This is Howard's policy iteration, as in Dasdan, "Experimental analysis of the fastest optimum cycle ratio and
//! mean algorithms" (2004). Each vertex chooses one arc into it. The best cycle of those arcs gives each vertex a
//! start time, and a vertex that another arc would start later chooses that. It takes a few rounds, each linear.

/// Graphs seen so far settle in less than a tenth of this.
const ROUNDS: usize = 256;

#[derive(Debug, Clone, Copy)]
pub struct Arc {
    pub from: usize,
    pub to: usize,
    pub weight: u64,
    pub distance: u64,
}

#[derive(Debug, Clone, Default)]
pub struct Cycle {
    /// Positions among the arcs, in the order of the cycle.
    pub arcs: Vec<usize>,
    pub weight: u64,
    pub distance: u64,
}

impl Cycle {
    fn beats(&self, other: &Self) -> bool {
        u128::from(self.weight) * u128::from(other.distance)
            > u128::from(other.weight) * u128::from(self.distance)
    }

    /// How much later than its source an arc lets its target start, times the distance of this cycle.
    fn lag(&self, arc: &Arc) -> i128 {
        i128::from(arc.weight) * i128::from(self.distance)
            - i128::from(self.weight) * i128::from(arc.distance)
    }
}

struct Search<'a> {
    arcs: &'a [Arc],
    /// The positions of the arcs, by their source.
    leaving: Vec<usize>,
    /// Where each vertex's start among those, and where the last end.
    firsts: Vec<usize>,
    chosen: Vec<usize>,
}

/// Every vertex must lead to every other, and every cycle have a distance. `None` if the search does not settle.
pub fn critical(vertices: usize, arcs: &[Arc]) -> Option<Cycle> {
    let mut leaving: Vec<_> = (0..arcs.len()).collect();
    leaving.sort_by_key(|&arc| arcs[arc].from);
    let firsts =
        (0..=vertices).map(|vertex| leaving.partition_point(|&arc| arcs[arc].from < vertex)).collect();
    let mut search = Search { arcs, leaving, firsts, chosen: vec![0; vertices] };
    arcs.iter().enumerate().for_each(|(position, arc)| search.chosen[arc.to] = position);
    for _ in 0..ROUNDS {
        let cycle = search.best_cycle()?;
        let starts = search.starts(&cycle);
        if !search.improve(&cycle, starts) {
            return Some(cycle);
        }
    }
    None
}

impl Search<'_> {
    fn source(&self, vertex: usize) -> usize {
        self.arcs[self.chosen[vertex]].from
    }

    fn best_cycle(&self) -> Option<Cycle> {
        let (mut best, mut reached_from) = (None::<Cycle>, vec![usize::MAX; self.chosen.len()]);
        for start in 0..self.chosen.len() {
            let mut vertex = start;
            while reached_from[vertex] == usize::MAX {
                reached_from[vertex] = start;
                vertex = self.source(vertex);
            }
            if reached_from[vertex] == start {
                let cycle = self.cycle_through(vertex);
                if best.as_ref().is_none_or(|best| cycle.beats(best)) {
                    best = Some(cycle);
                }
            }
        }
        best
    }

    fn cycle_through(&self, vertex: usize) -> Cycle {
        let backwards =
            std::iter::successors(Some(vertex), |&it| Some(self.source(it)).filter(|&it| it != vertex));
        let mut arcs: Vec<_> = backwards.map(|it| self.chosen[it]).collect();
        arcs.reverse();
        let sum = |part: fn(&Arc) -> u64| arcs.iter().map(|&arc| part(&self.arcs[arc])).sum();
        Cycle { weight: sum(|arc| arc.weight), distance: sum(|arc| arc.distance), arcs }
    }

    /// Follows the chosen arcs from the cycle, and then makes whatever those do not reach choose another.
    fn starts(&mut self, cycle: &Cycle) -> Vec<i128> {
        let root = self.arcs[cycle.arcs[0]].from;
        let (mut starts, mut reached) = (vec![None; self.chosen.len()], vec![root]);
        starts[root] = Some(0);
        for takes_any in [false, true] {
            let mut next = 0;
            while let Some(&vertex) = reached.get(next) {
                for &position in &self.leaving[self.firsts[vertex]..self.firsts[vertex + 1]] {
                    let arc = &self.arcs[position];
                    if starts[arc.to].is_none() && (takes_any || self.chosen[arc.to] == position) {
                        starts[arc.to] = starts[vertex].map(|start| start + cycle.lag(arc));
                        self.chosen[arc.to] = position;
                        reached.push(arc.to);
                    }
                }
                next += 1;
            }
        }
        starts.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// Says whether any vertex chose another arc.
    fn improve(&mut self, cycle: &Cycle, mut starts: Vec<i128>) -> bool {
        let mut has_changed = false;
        for (position, arc) in self.arcs.iter().enumerate() {
            let start = starts[arc.from] + cycle.lag(arc);
            if start > starts[arc.to] {
                (starts[arc.to], self.chosen[arc.to], has_changed) = (start, position, true);
            }
        }
        has_changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The best ratio over all simple paths from `at` back to `start`.
    fn by_enumeration(arcs: &[Arc], start: usize, at: usize, seen: u32, so_far: [u64; 2]) -> f64 {
        let onward = |arc: &Arc| {
            let sums = [so_far[0] + arc.weight, so_far[1] + arc.distance];
            match arc.to {
                to if to == start => sums[0] as f64 / sums[1] as f64,
                to if seen >> to & 1 == 0 => by_enumeration(arcs, start, to, seen | 1 << to, sums),
                _ => 0.0,
            }
        };
        arcs.iter().filter(|arc| arc.from == at).map(onward).fold(0.0, f64::max)
    }

    #[test]
    fn the_critical_cycle_is_the_best_of_all() {
        for seed in 0..2000 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let count = rng.usize(1..8);
            let mut ends: Vec<_> = (0..count).map(|it| (it, (it + 1) % count)).collect();
            ends.extend((0..rng.usize(..12)).map(|_| (rng.usize(..count), rng.usize(..count))));
            let arc = |(from, to)| Arc {
                from,
                to,
                weight: rng.u64(..20),
                distance: rng.u64(u64::from(to <= from)..4),
            };
            let arcs: Vec<_> = ends.into_iter().map(arc).collect();
            let best = (0..count).map(|it| by_enumeration(&arcs, it, it, 0, [0, 0])).fold(0.0, f64::max);
            let found = critical(count, &arcs).unwrap();
            assert_eq!(found.weight as f64 / found.distance as f64, best, "seed {seed}");
        }
    }
}
