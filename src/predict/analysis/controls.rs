//! `controls`: each kernel's attributes, and the loops with their controls.

use super::Analysis;
use super::report::inventory::Scope;
use super::report::rows::Shared;
use crate::predict::device::family::DeviceFamily;
use crate::predict::duration::trip_counts::TripCounts;
use crate::predict::graph::Graph;
use crate::predict::graph::loops::{Loop, Trips};
use crate::translate::controls::read;
use crate::translate::controls::settings::{self, Control};
use crate::translate::flow::calls::CallGraph;
use crate::translate::select::counters;
use crate::translate::select::pattern::Pattern;
use crate::translate::source::{Location, Module, Signature, demangle};
use crate::translate::words::{Id, Offset};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

/// The loop controls and kernel attributes of one module. Made by [`Module::controls`].
#[derive(Debug, Clone)]
pub struct Controls {
    pub(crate) source: String,
    pub(crate) loops: Vec<LoopControls>,
    pub(crate) kernels: Vec<KernelControls>,
    /// The functions whose loops cannot be found, since a `goto` leads into one.
    pub(crate) irreducible: Vec<String>,
}

/// One loop, whether or not it has a control.
#[derive(Debug, Clone)]
pub struct LoopControls {
    pub(crate) id: Id,
    pub(crate) function_id: Id,
    pub(crate) function: Option<Signature>,
    pub(crate) location: Option<Location>,
    counter: Option<SmolStr>,
    pub(crate) depth: usize,
    trips: Trips,
    pub(crate) controls: Option<String>,
    obstacle: Option<String>,
}

/// One kernel, whether or not it has an attribute.
#[derive(Debug, Clone)]
pub struct KernelControls {
    pub(crate) name: String,
    pub(crate) controls: String,
    pub(crate) loops: Vec<usize>,
}

fn joined(controls: &[Control]) -> String {
    controls.iter().map(Control::to_string).collect()
}

impl Module<'_> {
    /// Finds every loop and kernel, with its controls.
    ///
    /// ```
    /// use spirv_annotate::Module;
    ///
    /// let bytes = std::fs::read("fixtures/controls/loops_after.hw.spv")?;
    /// let controls = Module::parse("loops_after.hw.spv", &bytes)?.controls();
    /// assert_eq!(controls.loops()[0].controls(), Some("{unroll:4}"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn controls(&self) -> Controls {
        Analysis::of(self, DeviceFamily::default(), |analysis| self.controls_by(analysis))
    }

    fn controls_by(&self, analysis: &Analysis) -> Controls {
        let found = read::loops(self);
        let (trips, obstacles) = survey(analysis, &found.loops);
        let functions: Vec<_> =
            found.loops.chunk_by(|a, b| a.function == b.function).map(|it| it[0].function).collect();
        let counters = analysis.map(&functions, |&function| counters::of(self, &self.functions()[function]));
        let counters: FxHashMap<_, _> = counters.into_iter().flatten().collect();
        let describe = |found: &read::Loop| {
            let function = &self.functions()[found.function];
            LoopControls {
                id: found.header,
                function_id: function.id,
                function: self.function_name(function).cloned(),
                location: found.location.clone(),
                counter: counters.get(&found.header).cloned(),
                depth: found.depth,
                trips: trips.get(&found.start).copied().unwrap_or(Trips::Unknown),
                obstacle: obstacles.get(&found.start).cloned(),
                controls: found.stored.as_ref().map(|stored| joined(&settings::shown(self, stored))),
            }
        };
        let mut loops_of = FxHashMap::<usize, Vec<usize>>::default();
        for (position, found) in found.loops.iter().enumerate() {
            loops_of.entry(found.function).or_default().push(position);
        }
        let kernel = |kernel: read::Kernel| {
            let functions = in_call_order(analysis.calls, self.function_index_of(kernel.entry));
            KernelControls {
                name: demangle::signature(kernel.symbol),
                controls: joined(&settings::shown(self, &kernel.stored)),
                loops: functions
                    .iter()
                    .filter_map(|function| loops_of.get(function))
                    .flatten()
                    .copied()
                    .collect(),
            }
        };
        let name = |&function: &usize| {
            let function = &self.functions()[function];
            self.function_name(function).map_or_else(|| function.id.to_string(), |name| (**name).to_owned())
        };
        Controls {
            source: self.source().to_owned(),
            loops: found.loops.iter().map(describe).collect(),
            kernels: read::kernels(self).into_iter().map(kernel).collect(),
            irreducible: found.irreducible.iter().map(name).collect(),
        }
    }
}

/// By the label of its header, how often each loop runs, where all its instances agree on that; and what stands
/// in the way of its interval.
fn survey(
    analysis: &Analysis,
    loops: &[read::Loop],
) -> (FxHashMap<Offset, Trips>, FxHashMap<Offset, String>) {
    let kernels = analysis.calls.kernels.iter().map(|kernel| kernel.function);
    let has_loops = analysis.calls.leading_to(loops.iter().map(|it| it.function));
    let entries: Vec<_> =
        kernels.chain(analysis.calls.unreached_entries()).filter(|&entry| has_loops[entry]).collect();
    let of_entry = |&entry: &usize| {
        let graph = analysis.graph(&[entry]);
        (trips_by_header(&graph.loops), obstacles(analysis, &graph))
    };
    let (trips, obstacles): (Vec<_>, Vec<_>) = analysis.map(&entries, of_entry).into_iter().unzip();
    let mut agreed = FxHashMap::default();
    for (header, trips) in trips.into_iter().flatten() {
        if *agreed.entry(header).or_insert(trips) != trips {
            agreed.insert(header, Trips::Unknown);
        }
    }
    (agreed, obstacles.into_iter().flatten().collect())
}

/// Only a kernel that asks for an interval is timed.
fn obstacles(analysis: &Analysis, graph: &Graph) -> Vec<(Offset, String)> {
    if graph.loops.iter().all(|it| it.controls.interval.is_none()) {
        return Vec::new();
    }
    let timed = analysis.inventory(graph, &Shared::default(), Scope::Whole(&TripCounts::default()));
    let loops = timed.summary.loops.into_iter();
    loops.filter_map(|it| Some((it.time.origin.filter(|it| it.is_contested)?.header, it.reason?))).collect()
}

/// The instances that share an outermost loop, as unrolled copies do, add up to one total.
fn trips_by_header(loops: &[Loop]) -> Vec<(Offset, Trips)> {
    let (mut all, mut totals) = (Vec::new(), FxHashMap::<_, u64>::default());
    for it in loops {
        if let Trips::Varying { total, outermost } = it.trips {
            let sum = totals.entry((it.header, outermost)).or_default();
            *sum = sum.saturating_add(total);
        } else {
            all.push((it.header, it.trips));
        }
    }
    let mut outermost_of = FxHashMap::default();
    for (&(header, outermost), &total) in &totals {
        // Totals over different loops of the source cannot be told as one. A position says nothing in another graph.
        let outermost = loops[outermost as usize].header;
        let is_alike = *outermost_of.entry(header).or_insert(outermost) == outermost;
        all.push((header, if is_alike { Trips::Varying { total, outermost: 0 } } else { Trips::Unknown }));
    }
    all
}

/// The functions that `root` reaches, each before those that it is the first to call.
fn in_call_order(graph: &CallGraph, root: Option<usize>) -> Vec<usize> {
    let mut seen = rustc_hash::FxHashSet::default();
    let (mut order, mut pending) = (Vec::new(), Vec::from_iter(root));
    while let Some(function) = pending.pop() {
        if seen.insert(function) {
            order.push(function);
            let first_callee = pending.len();
            pending.extend(graph.callees(function));
            pending[first_callee..].reverse();
        }
    }
    order
}

impl Controls {
    /// The module's name, as [`Module::source`] gives it.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Keeps only the kernels whose name matches `kernel`, and of their loops those in a function whose name
    /// matches `inside`. Both are globs. Says whether anything is left.
    pub fn narrow(&mut self, kernel: Option<&str>, inside: Option<&str>) -> bool {
        let [kernel, inside] = [kernel, inside].map(|glob| glob.map(Pattern::new));
        let mut is_kept = vec![kernel.is_none(); self.loops.len()];
        if let Some(pattern) = &kernel {
            self.kernels.retain(|kernel| pattern.matches(&kernel.name));
            self.kernels
                .iter()
                .flat_map(|kernel| &kernel.loops)
                .for_each(|&position| is_kept[position] = true);
        }
        let mut positions = Vec::with_capacity(self.loops.len());
        for (it, is_kept) in std::mem::take(&mut self.loops).into_iter().zip(is_kept) {
            let is_inside =
                |pattern: &Pattern| it.function().is_some_and(|it| pattern.matches_or_encloses(it));
            let is_kept = is_kept && inside.as_ref().is_none_or(is_inside);
            positions.push(is_kept.then_some(self.loops.len()));
            self.loops.extend(is_kept.then_some(it));
        }
        self.kernels.retain_mut(|kernel| {
            kernel.loops = kernel.loops.iter().filter_map(|&old| positions[old]).collect();
            inside.is_none() || !kernel.loops.is_empty()
        });
        !self.kernels.is_empty() || !self.loops.is_empty()
    }

    /// The loops by function, each just before those inside it.
    pub fn loops(&self) -> &[LoopControls] {
        &self.loops
    }

    /// The kernels, in module order.
    pub fn kernels(&self) -> &[KernelControls] {
        &self.kernels
    }
}

impl LoopControls {
    /// The id of its first block, which [`Rule::loop_at`](crate::Rule::loop_at) takes as `%42`.
    pub fn id(&self) -> u32 {
        self.id.0
    }

    /// The demangled function that it is in.
    pub fn function(&self) -> Option<&str> {
        self.function.as_deref()
    }

    /// The line of its `for`, `while` or `do`.
    pub fn location(&self) -> Option<&Location> {
        self.location.as_ref()
    }

    /// The variable that it counts with, by which a rule can name it.
    pub fn counter(&self) -> Option<&str> {
        self.counter.as_deref()
    }

    /// 1 for a loop that is in no other loop of its function.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// How often its body runs, if that is a constant that could be derived.
    pub fn trip_count(&self) -> Option<u64> {
        if let Trips::Constant(count) = self.trips { Some(count) } else { None }
    }

    /// If its trips depend on the counters of loops around it, how often its body runs in all, in one
    /// run of the outermost of those.
    pub fn total_trips(&self) -> Option<u64> {
        if let Trips::Varying { total, .. } = self.trips { Some(total) } else { None }
    }

    /// The recurrence that stands in the way of its `initiation_interval` on the default family, in a sentence.
    pub fn obstacle(&self) -> Option<&str> {
        self.obstacle.as_deref()
    }

    /// Its controls, as in `{unroll:4}{nofusion}`; `None` if it has one that this release cannot read.
    pub fn controls(&self) -> Option<&str> {
        self.controls.as_deref()
    }
}

impl KernelControls {
    /// Its demangled name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its attributes, as in `{scheduler_target_fmax_mhz:480}`.
    pub fn controls(&self) -> &str {
        &self.controls
    }

    /// The positions in [`Controls::loops`] of the loops in the functions that it reaches.
    pub fn loops(&self) -> &[usize] {
        &self.loops
    }
}
