//! `explore`: the designs that no other beats in cycles, M20K and DSPs.
//!
//! | Files | Job |
//! |---|---|
//! | `instances`, `loops`, `factors`, `arrays`, `space` | What can be chosen, and which kernels have to choose together |
//! | `model`, `builds`, `measure`, `design` | The figures of one choice |
//! | `search`, `front`, `outcome` | Which choices to try; the best of each group, and of their sum |
//! | `rules`, `point` | The rules for a design, and its figures as `report` gives them |
//! | `premise` | Changes to the source, and what they would allow |
//! | `explorer`, `remarks`, `exploration` | The steps in their order, what is said besides, and the result |

mod arrays;
mod builds;
mod design;
mod exploration;
mod explorer;
mod factors;
mod front;
mod instances;
mod limits;
mod loops;
mod measure;
mod model;
mod outcome;
mod point;
mod premise;
mod remarks;
pub(crate) mod rules;
mod search;
mod space;

pub use exploration::{Coverage, Exploration};
pub use point::Point;
pub use premise::SourceChange;

use super::Analysis;
use super::report::ReportOptions;
use crate::error::Result;
use crate::escape::printable;
use crate::predict::device::family::DeviceFamily;
use crate::predict::duration::trip_counts::TripCounts;
use crate::translate::source::Module;
use front::Cost;

/// Choices for [`Module::explore`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExploreOptions {
    /// Speed up only the kernels whose name matches this glob. The others count in the budget.
    pub kernel: Option<String>,
    /// The devices to predict for.
    pub family: DeviceFamily,
    /// The trips of loops that only a run decides.
    pub trips: TripCounts,
    /// As [`ReportOptions::clock_mhz`].
    pub clock_mhz: Option<u32>,
    /// The M20K blocks that the whole module may take.
    pub max_m20k: Option<u64>,
    /// The same for DSP blocks.
    pub max_dsp: Option<u64>,
    /// The most copies that unrolling may make of one loop's body. Without it that is 64, or `max_dsp` up to 1,024.
    pub max_unroll: Option<u32>,
    /// Try every choice of unrolling even where there are many, up to 65,536 for kernels that choose together.
    pub is_exhaustive: bool,
    /// Only the fastest point is wanted, and no changes to the source.
    pub is_for_fastest: bool,
}

impl ExploreOptions {
    fn budget(&self) -> Cost {
        Cost { m20k: self.max_m20k.unwrap_or(u64::MAX), dsp: self.max_dsp.unwrap_or(u64::MAX) }
    }

    pub(crate) fn most_copies(&self) -> u32 {
        let by_budget = u32::try_from(self.max_dsp.unwrap_or(0)).unwrap_or(u32::MAX);
        let usual = by_budget.clamp(limits::COPIES, limits::COPIES_BY_BUDGET);
        self.max_unroll.unwrap_or(usual).clamp(1, crate::limits::report::UNROLLED_COPIES)
    }

    /// For all the kernels, since the budget is for them all.
    fn for_report(&self, trips: TripCounts) -> ReportOptions {
        ReportOptions { family: self.family, clock_mhz: self.clock_mhz, trips, ..ReportOptions::default() }
    }
}

impl Module<'_> {
    /// Searches unroll factors, with the attributes that each needs, for the fastest designs within a budget.
    /// `docs/explore.md` says how.
    ///
    /// ```
    /// use spirv_annotate::{Binary, ExploreOptions, Module};
    ///
    /// let bytes = std::fs::read("fixtures/explore/dot.hw.spv")?;
    /// let mut options = ExploreOptions::default();
    /// options.max_dsp = Some(8);
    /// let exploration = Module::parse("dot.hw.spv", &bytes)?.explore(&options)?;
    /// let fastest = &exploration.points()[0];
    /// assert!(fastest.dsp() <= 8 && fastest.cycles() < exploration.today().cycles());
    /// let tuned = Binary::parse("dot.hw.spv", &bytes)?.set(&fastest.rules(), None)?;
    /// assert!(!tuned.is_unchanged());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If no kernel matches, or the cycles or the cost of today's design are unknown. The message says how to
    /// supply what is missing.
    pub fn explore(&self, options: &ExploreOptions) -> Result<Exploration> {
        self.explore_while(options, |_| true)
    }

    /// The same, for as long as `goes_on` says so. That is told every so often how many choices have been tried.
    ///
    /// # Errors
    ///
    /// As for [`explore`](Self::explore).
    pub fn explore_while(
        &self,
        options: &ExploreOptions,
        mut goes_on: impl FnMut(usize) -> bool,
    ) -> Result<Exploration> {
        Analysis::at_clock(self, options.family, options.clock_mhz, |analysis| {
            explorer::explore(analysis, options, &mut goes_on)
        })
        .map_err(|error| error.at(printable(self.source())))
    }
}
