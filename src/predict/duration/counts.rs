//! How often each loop runs: by its code, or else by what the user or a profile says.

use super::nest::{Nest, Scope};
use super::trip_counts::{KernelRuns, TripCounts};
use crate::predict::graph::access::{ArmId, WHOLE_KERNEL};
use crate::predict::graph::loops::{LoopId, Trips};
use crate::translate::words::Offset;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// Where a loop's trips come from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TripSource {
    Code,
    User,
    Profile,
    /// Only a run decides them.
    #[default]
    Missing,
    /// The loop has no way out.
    Endless,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Count {
    pub source: TripSource,
    /// Those of an average run, as the source counts them.
    pub trips: Option<f64>,
    /// The same in the hardware, after partial unrolling.
    pub iterations: Option<f64>,
    /// Its runs for each iteration of what is around it: 1, unless a profile saw a branch go round it.
    pub frequency: f64,
    /// The arm that it counts in. With a measured frequency it excludes no other loop.
    pub arm: ArmId,
}

/// One for each loop of the graph.
pub fn of_loops(nest: &Nest, given: &TripCounts) -> Vec<Count> {
    let graph = nest.graph;
    let profile = graph.stages.first().and_then(|own| given.of_kernel(own.function));
    let frequencies = profile.map(|profile| frequencies(nest, profile)).unwrap_or_default();
    let mut counts = vec![Count::default(); graph.loops.len()];
    for &id in &nest.rolled {
        let it = nest.get(id);
        let measured = profile.and_then(|profile| profile.loops.get(&it.header));
        let (source, trips) = match (it.trips, given.of_loop(graph, it), measured) {
            (Trips::Constant(trips), ..) => (TripSource::Code, Some(trips as f64)),
            (Trips::Varying { total, outermost }, ..) => {
                let runs = runs_within(nest, &counts, id, outermost);
                (TripSource::Code, runs.map(|runs| total as f64 / runs.max(1.0)))
            }
            (_, Some(trips), _) => (TripSource::User, Some(trips as f64)),
            _ if it.is_endless => (TripSource::Endless, None),
            (.., Some(it)) => (TripSource::Profile, Some(it.iterations as f64 / it.runs.max(1) as f64)),
            _ => (TripSource::Missing, None),
        };
        let vary = matches!(it.trips, Trips::Varying { .. });
        let iterations = trips.map(|trips| unrolled(trips, it.copies.unwrap_or(1).into(), vary));
        let (frequency, arm) = match frequencies.get(&it.header) {
            Some(&frequency) if source != TripSource::User => (frequency, WHOLE_KERNEL),
            _ => (1.0, it.entry),
        };
        counts[id as usize] = Count { source, trips, iterations, frequency, arm };
    }
    counts
}

/// How often a loop is entered in one run of `outermost`.
fn runs_within(nest: &Nest, counts: &[Count], id: LoopId, outermost: LoopId) -> Option<f64> {
    let around = nest.graph.nest(id).skip(1).take_while(|&outer| outer >= outermost);
    around.map(|outer| counts[outer as usize].trips).product()
}

/// The last iteration may have idle copies. Where the trips vary, any number of them is as likely.
fn unrolled(trips: f64, copies: f64, vary: bool) -> f64 {
    if vary || trips.fract() != 0.0 {
        (trips + (copies - 1.0) / 2.0) / copies
    } else {
        (trips / copies).ceil()
    }
}

/// For each loop that a branch can go round, the part of its chances to run that it took. A profile sums
/// over the instances of a loop, so they all get the same.
fn frequencies(nest: &Nest, profile: &KernelRuns) -> FxHashMap<Offset, f64> {
    let mut instances = FxHashMap::<Offset, f64>::default();
    nest.rolled.iter().for_each(|&id| *instances.entry(nest.get(id).header).or_default() += 1.0);
    let passes = |scope: Scope| match scope {
        Scope::Stage(_) => Some(profile.launches as f64),
        Scope::Loop(id) => {
            let it = nest.get(id);
            let sharers = instances[&it.header] * f64::from(it.copies?);
            Some(profile.loops.get(&it.header)?.iterations as f64 / sharers)
        }
    };
    let mut chances = FxHashMap::<Offset, Option<f64>>::default();
    for &id in nest.rolled.iter().filter(|&&id| nest.get(id).entry != WHOLE_KERNEL) {
        let sum = chances.entry(nest.get(id).header).or_insert(Some(0.0));
        *sum = sum.zip(passes(nest.around(id))).map(|(sum, more)| sum + more);
    }
    let frequency = |(header, chances): (Offset, Option<f64>)| {
        Some((header, (profile.loops.get(&header)?.runs as f64 / chances?.max(1.0)).min(1.0)))
    };
    chances.into_iter().filter_map(frequency).collect()
}
