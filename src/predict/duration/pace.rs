//! How quickly the iterations of each loop follow each other, from the innermost loops outwards.

use super::counts::Count;
use super::nest::{Nest, Scope};
use super::traffic::{self, Load, Traffic};
use super::{Limit, capped};
use crate::predict::graph::loops::LoopId;
use crate::predict::timing::schedule::{Schedule, Schedules};
use smallvec::SmallVec;

/// Bounds that differ by less are the same but for rounding.
const TOLERANCE: f64 = 1e-9;

/// A least number of cycles from one iteration to the next.
#[derive(Debug, Clone, Copy)]
pub struct Bound {
    pub cycles: f64,
    pub limit: Limit,
}

impl Bound {
    /// Of equal ones the first stays, so the plainest reason is given.
    fn or_slower(self, other: Self) -> Self {
        if other.cycles > self.cycles * (1.0 + TOLERANCE) { other } else { self }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Pace {
    pub bound: Bound,
    /// `None` if the loop's own trips are not known.
    pub run: Option<Run>,
}

/// The cycles of an average run.
#[derive(Debug, Clone, Copy)]
pub struct Run {
    /// Until its last iteration has ended.
    pub length: f64,
    /// Until the next run can start.
    pub occupancy: f64,
}

/// One for each loop of the graph whose interval is known, with the trips of all loops inside it. The loads of each
/// loop pass to the scope around it.
pub fn of_loops(
    nest: &Nest,
    schedules: &Schedules,
    counts: &[Count],
    traffic: &mut Traffic,
) -> Vec<Option<Pace>> {
    let mut pacing = Pacing { nest, schedules, counts, paces: vec![None; counts.len()] };
    for &id in nest.rolled.iter().rev() {
        let (count, loads) = (counts[id as usize], traffic.take(nest, Scope::Loop(id)));
        pacing.paces[id as usize] = pacing.pace(id, traffic::heaviest(&loads));
        let passes = count.iterations.unwrap_or(0.0) * count.frequency;
        for Load { resource, cycles } in loads {
            traffic.add(nest.around(id), count.arm, resource, capped(cycles * passes));
        }
    }
    pacing.paces
}

struct Pacing<'a> {
    nest: &'a Nest<'a>,
    schedules: &'a Schedules,
    counts: &'a [Count],
    paces: Vec<Option<Pace>>,
}

/// Loops that lie just inside one scope, in one pass over it.
pub struct Inside {
    /// One after the other.
    pub length: f64,
    /// Side by side: the one that can be entered least often.
    pub slowest: Option<Bound>,
}

impl Inside {
    pub fn of(nest: &Nest, loops: &[LoopId], counts: &[Count], paces: &[Option<Pace>]) -> Option<Self> {
        let (mut lengths, mut slowest) = (SmallVec::<[_; 4]>::new(), None::<Bound>);
        for &id in loops {
            let Count { frequency, arm, .. } = counts[id as usize];
            let run = paces[id as usize]?.run?;
            lengths.push((arm, run.length * frequency));
            let bound = Bound { cycles: run.occupancy * frequency, limit: Limit::Inner(id) };
            slowest = Some(slowest.map_or(bound, |slowest| slowest.or_slower(bound)));
        }
        Some(Self { length: nest.longest_way(lengths), slowest })
    }
}

/// Whether several iterations of a loop can be in this inner loop at once.
pub fn overlaps(outer: &Schedule, inner: LoopId) -> bool {
    outer.is_pipelined && outer.serial.binary_search(&inner).is_err()
}

impl Pacing<'_> {
    fn inside(&self, loops: &[LoopId]) -> Option<Inside> {
        Inside::of(self.nest, loops, self.counts, &self.paces)
    }

    fn pace(&self, id: LoopId, load: Option<Load>) -> Option<Pace> {
        let schedule = self.schedules.loops[id as usize].as_ref()?;
        let inside = self.inside(self.nest.inner(Scope::Loop(id)))?;
        let load = load.map(|it| Bound { cycles: it.cycles, limit: Limit::Resource(it.resource) });
        let span = schedule.latency as f64 + inside.length.max(load.map_or(0.0, |it| it.cycles - 1.0));
        let (own, speculated) = match (self.nest.graph.is_single_task, schedule.is_pipelined) {
            // Other work-items fill the cycles that one leaves idle.
            (false, _) => (Bound { cycles: 1.0, limit: Limit::Interval }, 0.0),
            (true, false) => (Bound { cycles: span, limit: Limit::NotPipelined }, 0.0),
            (true, true) => (
                Bound { cycles: schedule.interval? as f64, limit: Limit::Interval },
                schedule.speculated as f64,
            ),
        };
        let serial =
            Some(Bound { cycles: self.inside(&schedule.serial)?.length, limit: Limit::SerialRegion });
        let crowded = schedule.concurrency.filter(|&most| most > 0);
        let crowded = crowded.map(|most| Bound { cycles: span / most as f64, limit: Limit::Concurrency });
        let with_others =
            |own| [serial, inside.slowest, crowded, load].into_iter().flatten().fold(own, Bound::or_slower);

        let bound = with_others(own);
        let shared = Bound { cycles: (own.cycles / self.interleaved(id, schedule)).max(1.0), ..own };
        let run = self.counts[id as usize].iterations.map(|iterations| Run {
            length: capped(span * iterations.min(1.0) + bound.cycles * (iterations - 1.0).max(0.0)),
            occupancy: capped(with_others(shared).cycles * iterations + shared.cycles * speculated),
        });
        Some(Pace { bound, run })
    }

    /// How many runs of a loop share its cycles. The loop around it has to bring that many at once.
    fn interleaved(&self, id: LoopId, schedule: &Schedule) -> f64 {
        let Some(parent) = self.nest.get(id).parent else { return 1.0 };
        let Some(outer) = self.schedules.loops[parent as usize].as_ref().filter(|it| overlaps(it, id)) else {
            return 1.0;
        };
        let allowed =
            outer.concurrency.filter(|&most| most > 0).unwrap_or(u64::MAX).min(schedule.interleaved);
        (allowed as f64).min(self.counts[parent as usize].iterations.unwrap_or(f64::INFINITY)).max(1.0)
    }
}
