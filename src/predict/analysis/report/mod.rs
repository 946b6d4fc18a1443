//! `report`: each kernel's on-chip memories, the sites that touch each bank, and the predicted system.
//!
//! `catalog` knows what counts as a memory, and `parts` how a struct falls apart. `rows` sorts a graph's variables
//! by their `declaration`, and asks banking about each. `memory` names a row, counts its `sites`, and words the
//! `reason`. `inventory` does all that for each kernel, and this file narrows the result to what was asked for.

pub mod catalog;
pub mod cost;
pub mod cycles;
pub mod declaration;
pub mod inventory;
pub mod loops;
pub mod memory;
pub mod parts;
mod pieces;
mod reason;
pub mod rows;
mod sites;
mod tree;

use super::Analysis;
use crate::error::error;
use crate::escape::printable;
use crate::parallel;
use crate::predict::design::kernel::MergeGroup;
use crate::predict::design::memory::Finding;
use crate::predict::design::{Kernel, Memory, Overview, Report};
use crate::predict::device::family::DeviceFamily;
use crate::predict::duration::trip_counts::TripCounts;
use crate::translate::select::pattern::Pattern;
use crate::translate::source::Module;
use crate::translate::source::place::Place;
use crate::translate::words::Id;
use inventory::{Inventory, Scope};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Choices for [`Module::report`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReportOptions {
    /// Report only on the kernels whose name matches this glob.
    pub kernel: Option<String>,
    /// Report only on the memories whose name matches this glob.
    pub variable: Option<String>,
    /// Report only on the memories that are declared in a function whose name matches this glob.
    pub inside: Option<String>,
    /// The devices to predict for.
    pub family: DeviceFamily,
    /// The clock that the back end is told to aim for, as by `-Xsclock`. A kernel's own target outranks it.
    pub clock_mhz: Option<u32>,
    /// Leave out the memories of fewer bytes. A kernel's totals still count them.
    pub min_bytes: u64,
    /// The trips of loops that only a run decides.
    pub trips: TripCounts,
    /// With [`kernel`](Self::kernel), let advice weigh the other kernels' instantiations of a template too.
    /// A change to the source needs that, and a rule does not. It takes as long as advice on all kernels.
    pub all_instantiations: bool,
    /// Advice is only to be shown, so that [`Advice::rules`](crate::Advice::rules) may stay empty. Trying each
    /// rule against the module can take longer than all the rest.
    pub skips_rules: bool,
}

impl Module<'_> {
    /// Finds each kernel's on-chip memories, and predicts the system that the back end would build
    /// for each. `docs/model.md` has the rules, and `docs/report.md` the limits.
    ///
    /// ```
    /// use spirv_annotate::{Format, Module, Report, ReportOptions};
    ///
    /// let bytes = std::fs::read("fixtures/compiled/histogram.hw.spv")?;
    /// let mut options = ReportOptions::default();
    /// options.kernel = Some("Count".into());
    /// let report = Module::parse("histogram.hw.spv", &bytes)?.report(&options);
    /// assert!(report.unmatched().is_none());
    ///
    /// let bins = report.kernels()[0].memories().iter().find(|memory| memory.name() == Some("bins")).unwrap();
    /// println!("{}: {}", bins.verdict(), bins.reason());
    ///
    /// let mut text = Vec::new();
    /// Report::write(&[report], Format::Text, &mut text)?;
    /// assert!(String::from_utf8(text)?.contains("bins"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn report(&self, options: &ReportOptions) -> Report {
        Analysis::at_clock(self, options.family, options.clock_mhz, |analysis| analysis.report(options))
    }
}

type FindingsByPlace = FxHashMap<Place, Vec<Finding>>;

impl Analysis<'_> {
    pub fn report(&self, options: &ReportOptions) -> Report {
        match self.selected_kernels(options) {
            Ok(kernels) => self.report_of(self.inventories(&kernels, Scope::Whole(&options.trips)), options),
            Err(miss) => self.unmatched(&miss),
        }
    }

    /// Their positions in the call graph's list, in order; or why there are none.
    pub fn selected_kernels(&self, options: &ReportOptions) -> Result<Vec<usize>, String> {
        let all = &self.calls.kernels;
        let Some(glob) = &options.kernel else { return Ok((0..all.len()).collect()) };
        let matching = self.calls.kernels_matching(&Pattern::new(glob))?;
        let symbols: rustc_hash::FxHashSet<_> = matching.iter().map(|kernel| &kernel.symbol).collect();
        Ok((0..all.len()).filter(|&kernel| symbols.contains(&all[kernel].symbol)).collect())
    }

    /// An empty report that says why it is.
    pub fn unmatched(&self, miss: &str) -> Report {
        let unmatched = Some(error!(NoMatch, "{}: {miss}", printable(self.module.source())));
        Report { unmatched, ..self.empty_report() }
    }

    fn empty_report(&self) -> Report {
        let (source, family) = (self.module.source().to_owned(), Some(self.family));
        Report { overview: Overview { source, family, ..Overview::default() }, ..Report::default() }
    }

    /// `kernels` are those that `options` select.
    pub fn report_of(&self, kernels: Vec<Inventory>, options: &ReportOptions) -> Report {
        let unreached = options.kernel.is_none().then(|| self.unreached(&kernels));
        let filter = Filter::of(options);
        let mut all = kernels.iter().chain(&unreached).flat_map(|kernel| &kernel.memories);
        let mut empty = match filter.wanted() {
            Some(wanted) if !all.any(|listed| filter.names(&listed.memory)) => {
                self.unmatched(&format!("no memory {wanted}; `report` lists them"))
            }
            _ => self.empty_report(),
        };
        let costed = kernels.iter().chain(&unreached).map(|kernel| (&kernel.summary, &kernel.contribution));
        empty.overview.cost = cost::of_module(self, costed);
        empty.overview.slowest = cycles::slowest(kernels.iter().map(|kernel| &kernel.summary));
        let mut findings = FindingsByPlace::default();
        self.findings().iter().for_each(|it| findings.entry(it.place).or_default().push(it.into()));
        let finish = |inventory| kernel(inventory, &filter, &findings);
        let kernels = if self.module.as_bytes().len() < parallel::LARGE_MODULE {
            kernels.into_iter().map(finish).collect()
        } else {
            kernels.into_par_iter().map(finish).collect()
        };
        Report { kernels, unreached: unreached.map(finish), ..empty }
    }
}

/// Which memories are asked for.
pub struct Filter {
    name: Option<Pattern>,
    function: Option<Pattern>,
    min_bytes: u64,
}

impl Filter {
    pub fn of(options: &ReportOptions) -> Self {
        let [name, function] =
            [&options.variable, &options.inside].map(|glob| glob.as_deref().map(Pattern::new));
        Self { name, function, min_bytes: options.min_bytes }
    }

    /// A member that is split off a struct also goes by the name of the variable.
    fn names(&self, memory: &Memory) -> bool {
        let is_inside =
            |pattern: &Pattern| memory.function().is_some_and(|it| pattern.matches_or_encloses(it));
        if !self.function.as_ref().is_none_or(is_inside) {
            return false;
        }
        let Some(pattern) = &self.name else { return true };
        let holders = if memory.offset.is_some() { &memory.holders[..] } else { &[] };
        let mut names = memory.name().into_iter().chain(holders.iter().filter_map(|it| it.name.as_deref()));
        pattern.target() == Some(memory.target()) || names.any(|name| pattern.matches(name))
    }

    /// What it asks for by name, to follow "no memory".
    pub fn wanted(&self) -> Option<String> {
        let [name, function] =
            [&self.name, &self.function].map(|it| it.as_ref().map(|it| printable(&it.typed)));
        match (name, function) {
            (Some(name), Some(function)) => Some(format!("in `{function}` matches `{name}`")),
            (Some(name), None) => Some(format!("matches `{name}`")),
            (None, function) => function.map(|function| format!("is in `{function}`")),
        }
    }

    pub fn admits(&self, memory: &Memory) -> bool {
        self.names(memory) && memory.bytes().is_none_or(|bytes| bytes >= self.min_bytes)
    }
}

fn kernel(inventory: Inventory, filter: &Filter, findings: &FindingsByPlace) -> Kernel {
    let Inventory { mut summary, memories: all, .. } = inventory;
    let findings_on = |place| findings.get(&place).cloned().unwrap_or_default();
    let count = all.len();
    let shown = all.into_iter().filter(|listed| filter.admits(&listed.memory));
    let memories: Vec<_> = shown.map(|it| Memory { findings: findings_on(it.place), ..it.memory }).collect();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for memory in &memories {
        if let Some(merge) = &memory.declared.geometry.merge {
            groups.entry(merge).or_default().push(memory.id);
        }
    }
    let group = |(merge, memories): (&_, _)| MergeGroup { merge: Clone::clone(merge), memories };
    summary.merge_groups = groups.into_iter().map(group).collect();
    summary.left_out = count - memories.len();
    summary.functions.iter_mut().for_each(|it| it.findings = findings_on(Place::Function(Id(it.id))));
    Kernel { summary, memories }
}
