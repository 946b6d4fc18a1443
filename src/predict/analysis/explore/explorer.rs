//! The steps of an exploration: today's design, the search, the proof of each point, and changes to the source.

use super::ExploreOptions;
use super::arrays::Arrays;
use super::design::Design;
use super::exploration::{Coverage, Exploration};
use super::front::{self, Combination, Cost, Effort};
use super::loops::Loops;
use super::model::{Model, Subject};
use super::outcome::Outcome;
use super::point::{Point, Timing};
use super::premise::{Premise, SourceChange};
use super::rules::Edits;
use super::search::{self, Search};
use super::space::{self, Group};
use super::{limits, remarks};
use crate::error::{Result, error};
use crate::predict::analysis::Analysis;
use crate::predict::analysis::report::ReportOptions;
use crate::predict::analysis::report::inventory::Scope;
use crate::predict::banking::tuning::Planner;
use crate::predict::design::Report;
use crate::translate::binary::Binary;
use crate::translate::select::selector::Selector;
use crate::translate::source::Module;
use rayon::prelude::*;

pub fn explore(
    analysis: &Analysis,
    options: &ExploreOptions,
    goes_on: &mut dyn FnMut(usize) -> bool,
) -> Result<Exploration> {
    let asked = ReportOptions { kernel: options.kernel.clone(), ..ReportOptions::default() };
    let selected = analysis.selected_kernels(&asked).map_err(|miss| error!(NoMatch, "{miss}"))?;
    let all: Vec<_> = (0..analysis.calls.kernels.len()).collect();
    let kernels = analysis.inventories(&all, Scope::Whole(&options.trips));
    let timing = Timing::of(&kernels, &selected)?;

    let selector = Selector::new(analysis.annotations);
    let subject = Subject {
        analysis,
        code: analysis.calls.kernels.iter().map(|kernel| analysis.functions(&[kernel.function])).collect(),
        loops: Loops::of(analysis, &selector, &kernels, &timing.is_timed),
        arrays: Arrays::of(analysis, &selector, &kernels, &timing.is_timed),
        trips: &options.trips,
        planner: Planner::default(),
    };
    let groups = space::groups(&subject.loops, &subject.arrays, &timing.is_timed, options.most_copies());
    let report = analysis.report(&options.for_report(options.trips.clone()));
    let notes = [remarks::untimed_kernels(&kernels, &selected, &timing), remarks::uncounted(&report)];
    let explorer = Explorer {
        subject: &subject,
        groups: &groups,
        options,
        timing: &timing,
        goes_on,
        tried: 0,
        notes: notes.into_iter().flatten().collect(),
    };
    explorer.run(&report)
}

struct Explorer<'a> {
    subject: &'a Subject<'a>,
    groups: &'a [Group],
    options: &'a ExploreOptions,
    timing: &'a Timing,
    goes_on: &'a mut dyn FnMut(usize) -> bool,
    tried: usize,
    notes: Vec<String>,
}

impl<'a> Explorer<'a> {
    fn run(mut self, todays_report: &Report) -> Result<Exploration> {
        let (options, budget) = (self.options, self.options.budget());
        let today = self.timing.point(todays_report, Edits::default())?;
        let outcome = self.search_for_front(today.figures.cost);
        let is_in_haste = !outcome.is_over || options.is_for_fastest;

        let designs = outcome.front(budget);
        let found = designs.len();
        let designs = front::thinned(
            designs,
            if is_in_haste { limits::POINTS_IN_HASTE } else { outcome.most_points(budget) },
        );
        let points = self.proven(&designs, &today);
        let loops = &self.subject.loops;
        self.notes.extend(points.first().and_then(|fastest| remarks::untouched_bottleneck(fastest, loops)));

        let beyond = outcome.beyond(budget, points.first().map(|fastest| fastest.figures));
        let obstacle = points.is_empty().then(|| {
            let edits = beyond.as_ref().map(|nearest| Edits::of(self.subject, self.groups, &nearest.design));
            let nearest = edits.and_then(|edits| report_after(self.subject, options, &edits).ok());
            remarks::obstacle(nearest.as_ref().unwrap_or(todays_report), budget, outcome.coverage())
        });

        let (mut source_changes, mut coverage) = (Vec::new(), outcome.coverage());
        let premises: &[Premise] = if is_in_haste { &[] } else { &Premise::ALL };
        for &premise in premises {
            let changed = self.search_with(premise, &outcome, designs.first());
            if !changed.is_over {
                coverage = Coverage::Stopped;
                break;
            }
            let best = changed.gain_over(&outcome, designs.first(), budget);
            source_changes
                .extend(best.map(|best| SourceChange::new(premise, self.subject, self.groups, &best)));
        }
        Ok(Exploration {
            source: self.subject.analysis.module.source().to_owned(),
            options: options.clone(),
            per: self.timing.per,
            left_out: found - designs.len(),
            beyond_budget: beyond.map(|it| it.figures),
            tried: self.tried,
            notes: self.notes,
            today,
            points,
            obstacle,
            source_changes,
            coverage,
        })
    }

    /// `total` is what the module costs today.
    fn search_for_front(&mut self, total: Cost) -> Outcome<'a> {
        let as_it_is = Model::new(self.subject, None);
        let todays: Vec<_> = self.groups.par_iter().map(|group| as_it_is.today(group)).collect();
        let fixed = todays.iter().fold(total, |rest, design| rest.less(design.cost));
        let allowance = self.options.budget().less(fixed);
        let fair_m20k = self.options.max_m20k.map(|_| allowance.m20k / self.groups.len().max(1) as u64);
        let most_choices =
            if self.options.is_exhaustive { limits::EXHAUSTIVE_IF_ASKED } else { limits::EXHAUSTIVE };
        let start = |(group, today)| Search::for_front(group, allowance, today, most_choices);
        let searches = self.groups.iter().zip(todays).map(start).collect();
        self.search(&as_it_is.with_fair_m20k(fair_m20k), searches, fixed)
    }

    /// Climbs on from the fastest design, as if the source had been changed.
    fn search_with(
        &mut self,
        premise: Premise,
        plain: &Outcome<'a>,
        fastest: Option<&Combination<&Design>>,
    ) -> Outcome<'a> {
        let allowance = self.options.budget().less(plain.fixed);
        let start = |(position, group): (usize, &'a Group)| {
            let starts =
                fastest.map(|it| it.design[position].steps.clone()).into_iter().chain([group.today()]);
            Search::for_fastest(group, premise, allowance, starts)
        };
        let searches = self.groups.iter().enumerate().map(start).collect();
        self.search(&Model::new(self.subject, Some(premise)), searches, plain.fixed)
    }

    fn search(&mut self, model: &Model, mut searches: Vec<Search<'a>>, fixed: Cost) -> Outcome<'a> {
        let is_over = search::run(&mut searches, model, &mut |more| {
            self.tried += more;
            (self.goes_on)(self.tried)
        });
        Outcome { searches, fixed, is_over }
    }

    /// Each design is edited and reported for real, so its figures cannot differ from those that its user gets.
    fn proven(&mut self, designs: &[Combination<&Design>], today: &Point) -> Vec<Point> {
        let (subject, groups, timing, options) = (self.subject, self.groups, self.timing, self.options);
        let prove = |it: &Combination<&Design>| -> Result<Point> {
            let edits = Edits::of(subject, groups, &it.design);
            timing.point(&report_after(subject, options, &edits)?, edits)
        };
        let (points, refusals): (Vec<_>, Vec<_>) = designs.par_iter().map(prove).partition(Result::is_ok);
        if let Some(Err(error)) = refusals.first() {
            self.notes
                .push(format!("{} of the designs found cannot be made by rules: {error}.", refusals.len()));
        }
        let mut points: Vec<_> = points.into_iter().flatten().chain([today.clone()]).collect();
        points.retain(|point| point.figures.cost.is_within(options.budget()));
        front::unbeaten(points, |it| {
            (it.figures, Effort { rules: it.edits.settings.len() as u64, copies: 0 })
        })
    }
}

fn report_after(subject: &Subject, options: &ExploreOptions, edits: &Edits) -> Result<Report> {
    let module = subject.analysis.module;
    let bytes = Binary::parse(module.source(), module.as_bytes())?.set(&edits.rules(), None)?.to_vec();
    let edited = Module::parse(module.source(), &bytes)?;
    Ok(edited.report(&options.for_report(options.trips.after_edit(module, &edited))))
}
