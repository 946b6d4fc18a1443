//! Hands the trips that a run measured to the prediction.

use super::Profile;
use super::fingerprint::{self, Fingerprint};
use super::run::{Run, Trips};
use crate::error::{Result, error};
use crate::escape::printable;
use crate::predict::duration::trip_counts::{Measured, TripCounts};
use crate::translate::flow::calls::CallGraph;
use crate::translate::source::{Module, demangle};
use crate::translate::words::Offset;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A kernel of a profile.
#[derive(Clone, Copy)]
struct Profiled<'a> {
    run: &'a Run,
    kernel: usize,
}

impl Profile {
    /// The trips that were measured for the loops of `module`; `None` if the profile has none of its kernels.
    ///
    /// The module may be another build of the profiled source: for hardware, with other attributes, loop
    /// controls or depths of pipes, or with its lines moved. A kernel gets no trips if it never ran, or if a
    /// launch of it never ended.
    ///
    /// # Errors
    ///
    /// If a kernel of that name in the profile is other code; or if the profile is incomplete, is of a release
    /// that counted no loops, or has no launch that ended.
    pub fn trips_for(&self, module: &Module) -> Result<Option<TripCounts>> {
        self.trips_in(module).map_err(|error| error.at(printable(&self.sources.join(", "))))
    }

    fn trips_in(&self, module: &Module) -> Result<Option<TripCounts>> {
        if !self.is_complete {
            return Err(error!(Refused, "the profile is incomplete, so its trips are too low"));
        } else if self.runs.iter().all(|run| run.map.tallies.is_none()) {
            return Err(error!(
                Refused,
                "the release that made the profile counted no loops; profile the design again"
            ));
        } else if self.runs.iter().flat_map(|run| &run.launches).all(|launches| launches.finished == 0) {
            return Err(error!(
                Refused,
                "no launch in the profile ended, so it has no trips; `profile` says where each waits"
            ));
        }
        let graph = CallGraph::of(module);
        let prints = fingerprint::of_kernels(module, &graph, &fingerprint::loops_by_function(module));
        let (by_name, mut counts) = (self.kernels_by_name(), None);
        for (kernel, print) in graph.kernels.iter().zip(&prints) {
            let name = demangle::signature(kernel.symbol);
            let Some(namesakes) = by_name.get(&*name) else { continue };
            let counts = counts.get_or_insert_with(TripCounts::default);
            let same: Vec<_> = namesakes.iter().filter(|it| it.is(print.as_ref())).collect();
            if same.is_empty() {
                return Err(error!(
                    Refused,
                    "the profile is of other code: the kernel `{}` of {} is not the one that ran; \
                     profile it again, with the same optimisation flags",
                    printable(&name),
                    printable(module.source())
                ));
            }
            let (mut launches, mut loops) = (0u64, BTreeMap::<Offset, Trips>::new());
            for profiled in same {
                launches = launches.saturating_add(profiled.add_to(&mut loops, print.as_ref()));
            }
            if launches > 0 {
                let measured = |(header, Trips { runs, iterations })| (header, Measured { runs, iterations });
                counts.measure(kernel.function, launches, loops.into_iter().map(measured));
            }
        }
        Ok(counts)
    }

    fn kernels_by_name(&self) -> FxHashMap<&str, Vec<Profiled<'_>>> {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for run in self.runs.iter().filter(|run| run.map.tallies.is_some()) {
            for (kernel, mapped) in run.map.kernels.iter().enumerate() {
                by_name.entry(&*mapped.name).or_default().push(Profiled { run, kernel });
            }
        }
        by_name
    }
}

impl Profiled<'_> {
    fn is(self, print: Option<&Fingerprint>) -> bool {
        let mapped = &self.run.map.kernels[self.kernel];
        mapped.code == print.map(|print| print.hash)
            && mapped.loops.len() == print.map_or(0, |it| it.loops.len())
    }

    /// Adds the trips of all its stages by their headers in `print`, and returns the launches that made them.
    fn add_to(self, loops: &mut BTreeMap<Offset, Trips>, print: Option<&Fingerprint>) -> u64 {
        let Self { run, kernel } = self;
        let mapped = &run.map.kernels[kernel];
        let counted_as = mapped.stands_for.unwrap_or(kernel);
        if run.launches[counted_as].never_ended() > 0 {
            return 0;
        }
        let mut sums = FxHashMap::<usize, Trips>::default();
        for (site, &trips) in run.started(counted_as).iter().flat_map(|stage| &stage.progress.loops) {
            sums.entry(site.position).or_default().add(trips);
        }
        for (&header, position) in print.iter().flat_map(|print| &print.loops).zip(&mapped.loops) {
            if let Some(position) = position {
                loops.entry(header).or_default().add(sums.get(position).copied().unwrap_or_default());
            }
        }
        run.launches[counted_as].finished
    }
}
