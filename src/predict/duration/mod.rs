//! The cycles that loops and stages take, from their schedules and their trips.
//!
//! One run of a loop takes the *span* of its first iteration, and its *pace* for each further one. Take a pipelined
//! loop of 10 trips and latency 2, around one of 100 trips with II 3, latency 20 and 1 speculated iteration:
//!
//! ```text
//! inner: run = 20 + 99 × 3 = 317            its next run can start after (100 + 1) × 3 = 303
//! outer: span = 2 + 317, pace = 303         run = 319 + 9 × 303 = 3046
//! ```
//!
//! Had the inner loop been a serial region, the pace would be its whole run. `nest` has the tree of loops, `counts`
//! their trips, and `traffic` what each iteration asks of ports, pipes and the memory off the chip. From those, `pace`
//! works outwards, and `stages` adds up. Trips that vary count as their average, so the arithmetic is in floats.

mod counts;
mod nest;
mod pace;
mod stages;
mod traffic;
pub mod trip_counts;

pub use counts::TripSource;
pub use traffic::Resource;

use crate::predict::banking::built::BuiltKernel;
use crate::predict::graph::Stage;
use crate::predict::graph::access::{Cause, Doubt};
use crate::predict::graph::loops::LoopId;
use crate::predict::timing::schedule::Schedules;
use nest::Nest;
use trip_counts::TripCounts;

/// Those of one kernel.
pub struct Durations {
    pub kernel: Duration,
    pub stages: Vec<Duration>,
    /// For each loop of the graph. One that is unrolled away has none.
    pub loops: Vec<Option<LoopDuration>>,
}

/// That of a kernel or a stage.
#[derive(Debug, Clone, Copy)]
pub struct Duration {
    /// `None` while a trip count or an interval is unknown, or if some code was not followed.
    pub cycles: Option<u64>,
    pub per: Per,
    /// The loop that most of the time goes to: the innermost one that sets the pace.
    pub bottleneck: Option<LoopId>,
}

/// What a number of cycles is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Per {
    Launch,
    /// Each iteration of a loop that never ends.
    Iteration,
    /// Each further work-item of an NDRange kernel.
    WorkItem,
}

#[derive(Debug, Clone, Copy)]
pub struct LoopDuration {
    /// A position among the stages.
    pub stage: usize,
    /// Those of an average run, as the source counts them.
    pub trips: Option<f64>,
    pub source: TripSource,
    /// How many of its stage's cycles it is busy for, with the loops inside it.
    pub cycles: Option<u64>,
    /// The cycles from one iteration to the next, in effect.
    pub pace: Option<f64>,
    /// What sets that pace.
    pub limit: Option<Limit>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    /// Its own initiation interval, which may well be 1.
    Interval,
    /// This loop inside it, whose runs follow each other closely.
    Inner(LoopId),
    /// One iteration at a time is in its inner loops.
    SerialRegion,
    NotPipelined,
    /// Only so many iterations may be under way at once.
    Concurrency,
    Resource(Resource),
}

impl Duration {
    /// Its cycles, if they are for that. An endless loop or an NDRange kernel has none for a launch.
    pub fn cycles_per(self, per: Per) -> Option<u64> {
        if self.per == per { self.cycles } else { None }
    }
}

impl Durations {
    /// The loops that are not unrolled away.
    pub fn rolled(&self) -> impl Iterator<Item = (LoopId, &LoopDuration)> {
        (0..).zip(&self.loops).filter_map(|(id, duration)| Some((id, duration.as_ref()?)))
    }
}

pub fn durations(kernel: &BuiltKernel, schedules: &Schedules, given: &TripCounts) -> Durations {
    let nest = Nest::of(kernel.graph);
    let counts = counts::of_loops(&nest, given);
    let mut traffic = traffic::Traffic::of(kernel, &nest);
    let paces = pace::of_loops(&nest, schedules, &counts, &mut traffic);
    stages::Launch { nest: &nest, schedules, counts: &counts, paces: &paces }.durations(traffic)
}

/// Why a stage may take any time. A loop that cannot be unrolled for want of its trips just stays a loop.
pub fn unfollowed(stage: &Stage) -> Option<Doubt> {
    stage.doubt.filter(|doubt| doubt.cause != Cause::UnknownTrips)
}

/// Keeps the products of deep nests finite. A count that large is reported as the largest there is.
fn capped(amount: f64) -> f64 {
    amount.min(u64::MAX as f64)
}
