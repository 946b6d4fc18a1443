//! A design as `report` sees it.

use super::front::{Cost, Figures};
use super::rules::Edits;
use crate::error::{Error, Result, error};
use crate::escape::printable;
use crate::grouping::distinct;
use crate::predict::analysis::report::inventory::Inventory;
use crate::predict::design::Report;
use crate::predict::design::cycles::{LimitKind, Time, Untimed};
use crate::predict::design::kernel::Summary;
use crate::predict::design::loops::Loop;
use crate::predict::duration::Per;
use crate::translate::edit::set::rule::Rule;
use crate::translate::render::style::line_name;
use crate::translate::source::{Location, file_name};

const DOUBLE_PUMP: &str = "Double pumping can halve the kernel's clock.";
const FAST_MATH: &str = "Fast math lets the compiler regroup an unrolled sum of floats, and so round it otherwise; `-fp-model=precise` does not.";

/// One design of a module, in an [`Exploration`](crate::Exploration).
#[derive(Debug, Clone)]
pub struct Point {
    pub(crate) figures: Figures,
    pub(crate) mlab: u64,
    pub(crate) limit: String,
    /// The loop that most of its time goes to.
    pub(crate) bottleneck: Option<Location>,
    pub(crate) edits: Edits,
}

impl Point {
    /// Those of the slowest kernel that was explored.
    pub fn cycles(&self) -> u64 {
        self.figures.cycles
    }

    /// The M20K blocks of the whole module.
    pub fn m20k(&self) -> u64 {
        self.figures.cost.m20k
    }

    /// The DSP blocks of the whole module.
    pub fn dsp(&self) -> u64 {
        self.figures.cost.dsp
    }

    /// Where most of its cycles go, and why.
    pub fn limit(&self) -> &str {
        &self.limit
    }

    /// What to know before taking it, as sentences.
    pub fn cautions(&self) -> impl Iterator<Item = &'static str> + use<> {
        let (pump, sum) = (self.edits.doubles_pump, self.edits.unrolls_float_sum);
        [pump.then_some(DOUBLE_PUMP), sum.then_some(FAST_MATH)].into_iter().flatten()
    }

    /// The rules for [`Binary::set`](crate::Binary::set) that make it.
    pub fn rules(&self) -> Vec<Rule> {
        self.edits.rules()
    }

    /// Whether it is the module as it is.
    pub fn is_today(&self) -> bool {
        self.edits.settings.is_empty()
    }
}

/// The kernels whose cycles count, and what those cycles are for.
pub struct Timing {
    pub is_timed: Vec<bool>,
    pub per: Per,
}

fn cycles(time: &Time, per: Per) -> Option<u64> {
    match per {
        Per::Launch => time.cycles,
        Per::Iteration => time.cycles_per_iteration,
        Per::WorkItem => time.cycles_per_work_item,
    }
}

impl Timing {
    /// Cycles of different kinds cannot be compared. A kernel that never ends sets the pace of all around it.
    pub fn of(kernels: &[Inventory], selected: &[usize]) -> Result<Self> {
        let summaries = || selected.iter().map(|&kernel| &kernels[kernel].summary);
        if let Some(refusal) = unknown_cycles(&summaries().collect::<Vec<_>>()) {
            return Err(refusal);
        }
        let is_counted = |&per: &Per| summaries().any(|it| cycles(&it.time, per).is_some());
        let per = [Per::Iteration, Per::Launch, Per::WorkItem].into_iter().find(is_counted);
        let per = per.ok_or_else(|| error!(NoMatch, "it has no kernel to explore"))?;
        let mut is_timed = vec![false; kernels.len()];
        for &kernel in selected {
            is_timed[kernel] = cycles(&kernels[kernel].summary.time, per).is_some();
        }
        Ok(Self { is_timed, per })
    }

    /// `report` is of the whole module.
    pub fn point(&self, report: &Report, edits: Edits) -> Result<Point> {
        let timed = report.kernels.iter().zip(&self.is_timed).filter(|(_, is_timed)| **is_timed);
        let timed: Option<Vec<_>> =
            timed.map(|(it, _)| Some((cycles(&it.summary.time, self.per)?, &it.summary))).collect();
        let slowest = timed.and_then(|timed| timed.into_iter().rev().max_by_key(|&(cycles, _)| cycles));
        let total = report.overview.cost.total;
        let (Some((cycles, kernel)), Some(m20k), Some(dsp)) = (slowest, total.m20k, total.dsp) else {
            return Err(error!(Refused, "its cycles or its cost are unknown; `report` says why"));
        };
        let bottleneck = kernel.time.bottleneck.and_then(|position| kernel.loops.get(position));
        Ok(Point {
            figures: Figures { cycles, cost: Cost { m20k, dsp } },
            mlab: total.mlab.unwrap_or(0),
            limit: bottleneck.map_or_else(|| "the latency of code outside loops".to_owned(), limit),
            bottleneck: bottleneck.and_then(|it| it.location.clone()),
            edits,
        })
    }
}

/// What no trip count would mend comes first. The missing trips of all kernels are named together.
fn unknown_cycles(kernels: &[&Summary]) -> Option<Error> {
    let instead = if kernels.len() > 1 { "; or choose other kernels with `--kernel`" } else { "" };
    let refusal =
        |subject: &str, why: &Untimed| error!(Refused, "the cycles of {subject} are unknown: {why}{instead}");
    let (mut names, mut missing) = (Vec::new(), Vec::<&Option<Location>>::new());
    for kernel in kernels {
        let name = || format!("`{}`", line_name(kernel.name.as_deref().unwrap_or_default()));
        match &kernel.time.untimed {
            Some(Untimed::Trips { loops }) => {
                names.push(name());
                missing.extend(loops);
            }
            Some(why) => return Some(refusal(&name(), why)),
            None => {}
        }
    }
    let subject = if names.len() > 1 { format!("{} kernels", names.len()) } else { names.pop()? };
    let loops = distinct(missing.into_iter().cloned());
    Some(refusal(&subject, &Untimed::Trips { loops }))
}

fn limit(it: &Loop) -> String {
    let line = |at: &Location| format!("the loop at {}:{}", printable(file_name(at.file())), at.line());
    let place = it.location.as_ref().map_or("a loop".to_owned(), line);
    match (&it.time.limit, it.ii, &it.variable) {
        (Some(limit), ..) if limit.kind != LimitKind::InnerLoop => format!("{limit}, in {place}"),
        (_, Some(ii @ 2..), Some(variable)) => {
            format!("II {ii} through `{}`, in {place}", printable(variable))
        }
        (_, Some(ii @ 2..), None) => format!("II {ii} in {place}"),
        _ => format!("the trips of {place}"),
    }
}
