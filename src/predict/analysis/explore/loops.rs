//! The loops of the source whose unrolling can be chosen.
//!
//! Unrolling keeps the order of all operations, so it needs no promise. A loop is left alone where a promise of
//! the user's counts its iterations, where a pipe leaves nothing to gain, and where no rule or patch can reach it.

use super::instances::{self, Instance};
use super::rules::LoopRule;
use crate::grouping::{distinct, grouped};
use crate::predict::analysis::Analysis;
use crate::predict::analysis::advise::trial;
use crate::predict::analysis::report::inventory::Inventory;
use crate::predict::graph::loops::Unroll;
use crate::translate::controls::read;
use crate::translate::controls::settings::{self, Control};
use crate::translate::controls::table::IVDEP;
use crate::translate::select::loops::{LoopSelection, LoopTable};
use crate::translate::select::selector::Selector;
use crate::translate::source::{Location, Module};
use crate::translate::words::Offset;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// A `for`, `while` or `do`, with all that was compiled from it.
pub struct SourceLoop {
    /// Each kernel that has it, with the header of its copy. In order.
    pub uses: Vec<(usize, Offset)>,
    pub location: Option<Location>,
    pub counter: Option<String>,
    pub names: Vec<LoopSelection>,
    /// Whether it carries a sum of floats, which fast math lets the back end regroup once it is unrolled.
    pub sums_floats: bool,
    pub only_shifts: bool,
    /// The most that any instance is busy for.
    pub todays_cycles: u64,
    /// `None` if its instantiations differ.
    pub today: Option<Unroll>,
    /// The different counts of its instances; `None` unless all are constant.
    pub trips: Option<Vec<u64>>,
}

pub struct Loops {
    pub all: Vec<SourceLoop>,
    pub by_header: FxHashMap<Offset, usize>,
    /// For each kernel, each of its loops after those around it, as positions in `all`.
    pub nests: Vec<Vec<Vec<usize>>>,
    pub left_alone: Vec<(Location, Hindrance)>,
}

/// Why a loop keeps its factor.
#[derive(Clone, Copy)]
pub enum Hindrance {
    Promise,
    Pipe,
    OutOfReach,
}

/// The copies of one loop in the source share this.
#[derive(PartialEq, Eq, Hash)]
enum Origin<'a> {
    Line(&'a Location, Option<&'a str>, usize),
    Alone(usize),
}

fn unroll_of(module: &Module, found: &read::Loop) -> Result<Unroll, Hindrance> {
    let mut unroll = Unroll::Unasked;
    for Control { key, value } in settings::shown(module, found.stored.as_ref().ok_or(Hindrance::OutOfReach)?)
    {
        match key.as_str() {
            "unroll" => unroll = value.parse().map_or(Unroll::Full, Unroll::By),
            "nounroll" => unroll = Unroll::By(1),
            IVDEP if value.split(',').any(|part| part.parse::<u32>().is_ok()) => {
                return Err(Hindrance::Promise);
            }
            _ => {}
        }
    }
    Ok(unroll)
}

impl Loops {
    pub fn of(analysis: &Analysis, selector: &Selector, kernels: &[Inventory], is_timed: &[bool]) -> Self {
        let (module, table) = (analysis.module, LoopTable::new(read::loops(analysis.module)));
        let by_kernel = analysis
            .map(&analysis.calls.kernels, |kernel| instances::of(&analysis.graph(&[kernel.function])));
        let mut by_header = FxHashMap::<Offset, Vec<(usize, &Instance)>>::default();
        for (kernel, instances) in by_kernel.iter().enumerate() {
            for instance in instances {
                by_header.entry(instance.header()).or_default().push((kernel, instance));
            }
        }
        let found = &table.found.loops;
        let origins = grouped(0..found.len(), |&position| match &found[position].location {
            Some(at) => Origin::Line(at, table.counter(module, &found[position]), found[position].depth),
            None => Origin::Alone(position),
        });
        let (mut candidates, mut left_alone) = (Vec::new(), Vec::new());
        for copies in &origins {
            let uses = copies.iter().filter_map(|&position| by_header.get(&found[position].start)).flatten();
            let uses: Vec<_> = uses.copied().collect();
            if uses.iter().any(|&(kernel, _)| is_timed[kernel]) {
                match SourceLoop::new(selector, &table, copies, &uses) {
                    Ok(it) => candidates.push(it),
                    Err(why) => left_alone.extend(found[copies[0]].location.clone().map(|at| (at, why))),
                }
            }
        }
        let rules: Vec<_> = candidates
            .iter()
            .map(|it| LoopRule::all(it, Unroll::By(2)).map(|it| it.rule()).collect())
            .collect();
        let mut all = Vec::new();
        for (it, is_accepted) in candidates.into_iter().zip(trial::accepted(module, &rules, false)) {
            if is_accepted {
                all.push(it);
            } else {
                left_alone.extend(it.location.map(|at| (at, Hindrance::OutOfReach)));
            }
        }

        let headers =
            (0..).zip(&all).flat_map(|(id, it)| it.uses.iter().map(move |&(_, header)| (header, id)));
        let by_header: FxHashMap<_, usize> = headers.collect();
        for listed in kernels.iter().flat_map(|kernel| &kernel.summary.loops) {
            if let Some(&id) = listed.time.origin.and_then(|origin| by_header.get(&origin.header)) {
                all[id].todays_cycles = all[id].todays_cycles.max(listed.time.cycles.unwrap_or(0));
            }
        }
        let nest =
            |it: &Instance| it.nest.iter().filter_map(|header| by_header.get(header).copied()).collect();
        Self {
            nests: by_kernel.iter().map(|instances| instances.iter().map(nest).collect()).collect(),
            all,
            by_header,
            left_alone,
        }
    }
}

impl SourceLoop {
    /// `copies` are positions in the table, and `uses` their instances in each kernel.
    fn new(
        selector: &Selector,
        table: &LoopTable,
        copies: &[usize],
        uses: &[(usize, &Instance)],
    ) -> Result<Self, Hindrance> {
        let (module, loops) = (selector.module, &table.found.loops);
        let first = &loops[copies[0]];
        let unrolls: Vec<_> =
            copies.iter().map(|&at| unroll_of(module, &loops[at])).collect::<Result<_, _>>()?;
        let today = unrolls.iter().all(|&it| it == unrolls[0]).then_some(unrolls[0]);
        let is_unrolled_unasked = today == Some(Unroll::Unasked) && !uses.iter().any(|(_, it)| it.is_rolled);
        let is_librarys = match &first.location {
            Some(at) => at.is_in_library(),
            None => module.is_library(&module.functions()[first.function]),
        };
        if is_unrolled_unasked || is_librarys {
            return Err(Hindrance::OutOfReach);
        }
        if uses.iter().any(|(_, it)| it.has_pipe) {
            return Err(Hindrance::Pipe);
        }
        let trips: Option<Vec<_>> = uses.iter().map(|(_, it)| it.trips).collect();
        Ok(Self {
            uses: Vec::from_iter(BTreeSet::from_iter(uses.iter().map(|&(kernel, it)| (kernel, it.header())))),
            location: first.location.clone(),
            counter: table.counter(module, first).map(str::to_owned),
            names: table.names_for(selector, copies),
            sums_floats: uses.iter().any(|(_, it)| it.sums_floats),
            only_shifts: uses.iter().all(|(_, it)| it.only_shifts),
            todays_cycles: 0,
            today,
            trips: trips.map(distinct),
        })
    }

    pub fn headers_in(&self, kernel: usize) -> impl Iterator<Item = Offset> {
        let from = &self.uses[self.uses.partition_point(|&(other, _)| other < kernel)..];
        from.iter().take_while(move |&&(other, _)| other == kernel).map(|&(_, header)| header)
    }
}
