//! `explore`: the designs that no other beats in cycles, M20K and DSPs.
//!
//! | Files | Job |
//! |---|---|
//! | `loops`, `arrays`, `space` | What can be chosen, and which kernels have to choose together |
//! | `model` | The figures of one choice |
//! | `search`, `front` | Which choices to try; the best of each group, and of their sum |
//! | `rules`, `point` | The rules for a design, and its figures as `report` gives them |
//! | `premise` | Changes to the source, and what they would allow |

mod arrays;
mod front;
mod limits;
mod loops;
mod model;
mod point;
mod premise;
pub(crate) mod rules;
mod search;
mod space;

pub use point::Point;
pub use premise::SourceChange;

use super::Analysis;
use super::report::ReportOptions;
use super::report::inventory::{Inventory, Scope};
use crate::error::{Result, error};
use crate::escape::printable;
use crate::predict::banking::tuning::Planner;
use crate::predict::device::family::DeviceFamily;
use crate::predict::duration::Per;
use crate::predict::duration::trip_counts::TripCounts;
use crate::translate::select::selector::Selector;
use crate::translate::source::Module;
use arrays::Arrays;
use front::{Combination, Cost, Effort, Figures};
use loops::Loops;
use model::{Design, Model, Subject};
use point::Timing;
use premise::Premise;
use rayon::prelude::*;
use rules::Edits;
use search::{Goal, Search};
use space::Group;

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
    /// The M20K blocks that the whole module may take.
    pub max_m20k: Option<u64>,
    /// The same for DSP blocks.
    pub max_dsp: Option<u64>,
    /// The most copies that unrolling may make of one loop's body. Without it that is 64, or `max_dsp` up to 1,024.
    pub max_unroll: Option<u32>,
    /// Only the fastest point is wanted, and no changes to the source.
    pub is_for_fastest: bool,
}

/// What [`Module::explore`] found in one module. [`Exploration::write`] shows it.
#[derive(Debug, Clone)]
pub struct Exploration {
    pub(crate) source: String,
    pub(crate) options: ExploreOptions,
    pub(crate) per: Per,
    pub(crate) today: Point,
    pub(crate) points: Vec<Point>,
    /// The points that were found besides.
    pub(crate) left_out: usize,
    /// The next faster design that was seen, or if nothing fits the nearest.
    pub(crate) beyond_budget: Option<Figures>,
    pub(crate) source_changes: Vec<SourceChange>,
    pub(crate) coverage: Coverage,
    pub(crate) tried: usize,
    /// Sentences that are safe to print.
    pub(crate) notes: Vec<String>,
}

/// How much of the space was searched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Coverage {
    /// Every choice of unrolling.
    Exhaustive,
    /// All the neighbours of each point.
    Local,
    /// It was stopped, and has the best so far.
    Stopped,
}

impl Exploration {
    /// The designs within the budget that no other beats, the fastest first. With none, nothing fits.
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// The module as it is, whether or not that is among the points.
    pub fn today(&self) -> &Point {
        &self.today
    }

    /// Changes to the source that would clearly beat the fastest point.
    pub fn source_changes(&self) -> &[SourceChange] {
        &self.source_changes
    }

    /// How much of the space was searched.
    pub fn coverage(&self) -> Coverage {
        self.coverage
    }

    /// At most `most` points. The one that is nearest in cycles to the one before it goes first.
    pub(crate) fn highlights(&self, most: usize) -> Vec<&Point> {
        let mut points: Vec<_> = self.points.iter().collect();
        while points.len() > most.max(2) {
            let step = |at: usize| points[at].cycles() as f64 / points[at - 1].cycles().max(1) as f64;
            let least = (1..points.len()).min_by(|&a, &b| step(a).total_cmp(&step(b))).unwrap_or(1);
            // Of two that are nearly as fast, the cheaper tells more, but the fastest of all has to stay.
            points.remove((least - 1).max(1));
        }
        points
    }

    /// The module's name, as [`Module::source`] gives it.
    pub fn source(&self) -> &str {
        &self.source
    }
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
    fn for_report(&self) -> ReportOptions {
        ReportOptions { family: self.family, trips: self.trips.clone(), ..ReportOptions::default() }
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
        Analysis::of(self, options.family, |analysis| explore(analysis, options, &mut goes_on))
            .map_err(|error| error.at(printable(self.source())))
    }
}

fn explore(
    analysis: &Analysis,
    options: &ExploreOptions,
    goes_on: &mut dyn FnMut(usize) -> bool,
) -> Result<Exploration> {
    let asked = ReportOptions { kernel: options.kernel.clone(), ..ReportOptions::default() };
    let selected = analysis.selected_kernels(&asked).map_err(|miss| error!(NoMatch, "{miss}"))?;
    let all: Vec<_> = (0..analysis.calls.kernels.len()).collect();
    let kernels = analysis.inventories(&all, Scope::Whole(&options.trips));
    let timing = Timing::of(&kernels, &selected)?;
    let today = timing.point(&analysis.report(&options.for_report()), Edits::default())?;

    let selector = Selector::new(analysis.annotations);
    let subject = Subject {
        analysis,
        code: analysis.calls.kernels.iter().map(|kernel| analysis.functions(&[kernel.function])).collect(),
        loops: Loops::of(analysis, &selector, &timing.is_timed),
        arrays: Arrays::of(analysis, &selector, &kernels, &timing.is_timed),
        trips: &options.trips,
        planner: Planner::default(),
    };
    let groups = space::groups(&subject.loops, &subject.arrays, &timing.is_timed, options.most_copies());
    let notes = left_untimed(&kernels, &selected, &timing).into_iter().collect();
    Explorer { subject: &subject, groups: &groups, options, timing: &timing, goes_on, tried: 0 }
        .run(today, notes)
}

fn left_untimed(kernels: &[Inventory], selected: &[usize], timing: &Timing) -> Option<String> {
    let mut left = selected.iter().filter(|&&kernel| !timing.is_timed[kernel]);
    let name = printable(kernels[*left.next()?].summary.name.as_deref()?);
    let others = if left.next().is_some() { " and others are" } else { " is" };
    Some(format!(
        "`{name}`{others} not timed in the same way as the rest; `--kernel` explores such a kernel by itself."
    ))
}

struct Explorer<'a> {
    subject: &'a Subject<'a>,
    groups: &'a [Group],
    options: &'a ExploreOptions,
    timing: &'a Timing,
    goes_on: &'a mut dyn FnMut(usize) -> bool,
    tried: usize,
}

/// The searches of all groups, and what is left of the budget for them.
struct Outcome<'a> {
    searches: Vec<Search<'a>>,
    /// What the rest of the module costs: its pipes, and the kernels that are not explored.
    fixed: Cost,
    is_over: bool,
}

impl<'a> Explorer<'a> {
    fn run(mut self, today: Point, mut notes: Vec<String>) -> Result<Exploration> {
        let budget = self.options.budget();
        let as_it_is = Model::new(self.subject, None);
        let todays: Vec<_> = self.groups.par_iter().map(|group| as_it_is.today(group)).collect();
        let fixed = todays.iter().fold(today.figures.cost, |rest, design| rest.less(design.cost));
        let share = |most: u64| most.saturating_sub(fixed.m20k) / self.groups.len().max(1) as u64;
        let model = as_it_is.with_fair_m20k(self.options.max_m20k.map_or(u64::MAX, share));
        let start = |(group, today)| Search::for_front(group, budget.less(fixed), today);
        let outcome = self.search(&model, self.groups.iter().zip(todays).map(start).collect(), fixed);

        let designs = outcome.front(budget);
        let most = if outcome.is_over && !self.options.is_for_fastest {
            limits::POINTS
        } else {
            limits::POINTS_IN_HASTE
        };
        let (found, beyond_budget) = (designs.len(), outcome.beyond(budget, designs.first()));
        let designs = front::thinned(designs, most);
        let points = self.points(&designs, &today, &mut notes);
        let mut coverage = outcome.coverage();
        let mut source_changes = Vec::new();
        if outcome.is_over && !self.options.is_for_fastest {
            let premises =
                Premise::ALL.into_iter().map(|it| self.with_premise(it, &outcome, designs.first()));
            match premises.collect::<Option<Vec<_>>>() {
                Some(changes) => source_changes.extend(changes.into_iter().flatten()),
                None => coverage = Coverage::Stopped,
            }
        }
        Ok(Exploration {
            source: self.subject.analysis.module.source().to_owned(),
            options: self.options.clone(),
            per: self.timing.per,
            left_out: found - designs.len(),
            tried: self.tried,
            today,
            points,
            beyond_budget,
            source_changes,
            coverage,
            notes,
        })
    }

    fn search(&mut self, model: &Model, mut searches: Vec<Search<'a>>, fixed: Cost) -> Outcome<'a> {
        let is_over = search::run(&mut searches, model, &mut |more| {
            self.tried += more;
            (self.goes_on)(self.tried)
        });
        Outcome { searches, fixed, is_over }
    }

    /// Those that hold, by the figures that `report` gives.
    fn points(&self, designs: &[Combination<&Design>], today: &Point, notes: &mut Vec<String>) -> Vec<Point> {
        let (subject, groups, timing, options) =
            (self.subject, self.groups, self.timing, self.options.for_report());
        let point = |it: &Combination<&Design>| {
            timing.point_after(subject.analysis.module, Edits::of(subject, groups, &it.design), &options)
        };
        let (points, mut refusals): (Vec<_>, Vec<_>) = designs.par_iter().map(point).partition(Result::is_ok);
        if let Some(Err(error)) = refusals.pop() {
            notes.push(format!(
                "{} of the designs found cannot be made by rules: {error}.",
                refusals.len() + 1
            ));
        }
        let mut points: Vec<_> = points.into_iter().flatten().collect();
        points.push(today.clone());
        points.retain(|point| point.figures.cost.is_within(self.options.budget()));
        front::unbeaten(points, |it| {
            (it.figures, Effort { rules: it.edits.settings.len() as u64, copies: 0 })
        })
    }

    /// Climbs on from the fastest design. The outer `None` is for a search that was stopped.
    fn with_premise(
        &mut self,
        premise: Premise,
        plain: &Outcome<'a>,
        fastest: Option<&Combination<&Design>>,
    ) -> Option<Option<SourceChange>> {
        let (model, budget) = (Model::new(self.subject, Some(premise)), self.options.budget());
        let start = |(position, group): (usize, &'a Group)| {
            let starts =
                fastest.map(|it| it.design[position].steps.clone()).into_iter().chain([group.today()]);
            Search::new(group, Goal::Fastest(premise), budget.less(plain.fixed), starts)
        };
        let outcome = self.search(&model, self.groups.iter().enumerate().map(start).collect(), plain.fixed);
        // Each group can also stay as its source is.
        let both = outcome.searches.iter().zip(&plain.searches);
        let candidates = both.map(|(changed, plain)| {
            let mut all = changed.candidates(|it| !it.spends_clock && !it.reliances.is_empty());
            all.extend(plain.candidates(|it| !it.spends_clock));
            all
        });
        let best = outcome.within(&candidates.collect::<Vec<_>>(), budget).into_iter().next();
        let best = best.filter(|best| {
            fastest.is_none_or(|fastest| best.figures.is_clearly_better_than(fastest.figures))
        });
        let change = best.and_then(|best| SourceChange::new(premise, self.subject, self.groups, &best));
        outcome.is_over.then_some(change)
    }
}

impl Outcome<'_> {
    fn coverage(&self) -> Coverage {
        match self.searches.iter().all(|search| search.is_exhaustive) {
            _ if !self.is_over => Coverage::Stopped,
            true => Coverage::Exhaustive,
            false => Coverage::Local,
        }
    }

    /// With the figures of the whole module.
    fn within<'d>(
        &self,
        groups: &[Vec<front::Candidate<&'d Design>>],
        budget: Cost,
    ) -> Vec<Combination<&'d Design>> {
        let mut all = if self.fixed.is_within(budget) {
            front::combined(groups, budget.less(self.fixed))
        } else {
            Vec::new()
        };
        all.iter_mut().for_each(|it| it.figures.cost = it.figures.cost + self.fixed);
        all
    }

    fn combined(
        &self,
        budget: Cost,
        is_wanted: impl Fn(&Design) -> bool + Copy,
    ) -> Vec<Combination<&Design>> {
        self.within(
            &self.searches.iter().map(|search| search.candidates(is_wanted)).collect::<Vec<_>>(),
            budget,
        )
    }

    /// Double pumping can halve the clock, which cycles do not show. So it saves blocks only where the
    /// budget allows no design as fast without it.
    fn front(&self, budget: Cost) -> Vec<Combination<&Design>> {
        let mut all = self.combined(budget, |design| !design.spends_clock);
        let fastest = all.first().map_or(u64::MAX, |it| it.figures.cycles);
        if self.searches.iter().flat_map(|search| &search.designs).any(|design| design.spends_clock) {
            all.extend(self.combined(budget, |_| true).into_iter().filter(|it| it.figures.cycles < fastest));
        }
        let all = front::unbeaten(all, |it| (it.figures, it.effort));
        if self.coverage() == Coverage::Exhaustive { all } else { front::worthwhile(all) }
    }

    /// Of the designs that are faster than `fastest`, the one that is least over the budget.
    fn beyond(&self, budget: Cost, fastest: Option<&Combination<&Design>>) -> Option<Figures> {
        let all =
            self.combined(Cost { m20k: u64::MAX, dsp: u64::MAX }, |_| true).into_iter().map(|it| it.figures);
        let faster =
            all.filter(|&it| fastest.is_none_or(|fastest| it.is_clearly_faster_than(fastest.figures)));
        faster
            .filter(|it| !it.cost.is_within(budget))
            .min_by_key(|it| (it.cost.excess_over(budget), it.cycles))
    }
}
