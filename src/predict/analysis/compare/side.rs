//! One column of a comparison.

use crate::predict::analysis::report::ReportOptions;
use crate::predict::design::Report;
use crate::predict::design::cost::{Total, built_once};
use crate::predict::design::stated::Stated;
use crate::predict::device::resources::Resources;
use crate::translate::controls::read;
use crate::translate::source::{Location, Module, demangle};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

/// A build or a report of the back end, to be put in a [`Comparison`](crate::Comparison).
#[derive(Debug, Clone)]
pub struct ComparedSide {
    pub(super) name: String,
    pub(super) reports: Vec<Report>,
    source_loops: FxHashMap<Location, SourceLoop>,
    functions: FxHashSet<Function>,
}

/// One module of a [`ComparedSide`], from [`Module::to_compare`] or from a stated [`Report`].
#[derive(Debug, Clone)]
pub struct ComparedModule {
    report: Report,
    source_loops: Vec<(Location, SourceLoop)>,
}

/// A loop as `diff` knows it: by its function, and its position among all the loops there, unrolled or not.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct SourceLoop {
    function: Function,
    position: usize,
}

/// Positions mean the same in two functions only if they have as many loops.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Function {
    /// Without template arguments, which a sweep changes.
    name: SmolStr,
    loops: usize,
}

impl Module<'_> {
    /// Its [report](Self::report), with what it takes to find each loop again in another build.
    pub fn to_compare(&self, options: &ReportOptions) -> ComparedModule {
        let mut source_loops = Vec::new();
        for loops in read::loops(self).loops.chunk_by(|a, b| a.function == b.function) {
            let Some(name) = self.function_name(&self.functions()[loops[0].function]) else { continue };
            let function = Function { name: demangle::without_arguments(name).into(), loops: loops.len() };
            source_loops.extend(loops.iter().enumerate().filter_map(|(position, it)| {
                Some((it.location.clone()?, SourceLoop { function: function.clone(), position }))
            }));
        }
        // Memories are chosen once they are paired.
        let options = ReportOptions { variable: None, inside: None, min_bytes: 0, ..options.clone() };
        ComparedModule { report: self.report(&options), source_loops }
    }
}

impl From<Report> for ComparedModule {
    fn from(report: Report) -> Self {
        Self { report, source_loops: Vec::new() }
    }
}

impl ComparedSide {
    /// `name` heads its column. Its modules count together.
    pub fn new(name: impl Into<String>, modules: Vec<ComparedModule>) -> Self {
        let (mut reports, mut source_loops) = (Vec::new(), FxHashMap::default());
        for module in modules {
            reports.push(module.report);
            source_loops.extend(module.source_loops);
        }
        let functions = source_loops.values().map(|it: &SourceLoop| it.function.clone()).collect();
        Self { name: name.into(), reports, source_loops, functions }
    }

    pub(super) fn stated(&self) -> Option<&Stated> {
        self.reports.first()?.overview.stated.as_ref()
    }

    /// A pipe or a global that several objects use counts once. Only a prediction has the ledger that tells.
    pub(super) fn total(&self) -> Total {
        let costs = || self.reports.iter().map(|report| &report.overview.cost);
        if costs().any(|cost| cost.ledger.is_empty() && cost.total != Resources::NONE.into()) {
            return sum(costs().map(|cost| cost.total)).unwrap_or_default();
        }
        let all = |figure: fn(Total) -> Option<u64>| {
            let ledgers = costs().map(|cost| cost.ledger.iter());
            Some(built_once(ledgers.map(|entries| {
                entries.map(move |it| (it.identity.as_deref(), figure(it.total).unwrap_or(0)))
            })))
        };
        Total {
            m20k: all(|it| it.m20k),
            mlab: all(|it| it.mlab),
            dsp: all(|it| it.dsp),
            register_bits: all(|it| it.register_bits),
        }
    }

    pub(super) fn has_gaps(&self) -> bool {
        self.reports.iter().any(|report| !report.overview.cost.uncounted.is_empty())
    }

    pub(super) fn board_total(&self) -> Option<Total> {
        sum(self.reports.iter().filter_map(|report| report.overview.stated.as_ref()?.board_total))
    }

    pub(super) fn source_loop(&self, location: &Location) -> Option<&SourceLoop> {
        self.source_loops.get(location)
    }

    /// Whether its source has that loop of another side, even if it is unrolled here.
    pub(super) fn has(&self, source_loop: &SourceLoop) -> bool {
        self.functions.contains(&source_loop.function)
    }
}

pub fn sum(totals: impl Iterator<Item = Total>) -> Option<Total> {
    totals.reduce(|a, b| Total {
        m20k: plus(a.m20k, b.m20k),
        mlab: plus(a.mlab, b.mlab),
        dsp: plus(a.dsp, b.dsp),
        register_bits: plus(a.register_bits, b.register_bits),
    })
}

/// Unknown if either is.
pub fn plus(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    Some(a?.saturating_add(b?))
}
