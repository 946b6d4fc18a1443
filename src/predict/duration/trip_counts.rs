//! Trip counts that are known only at run time.

use crate::error::{Error, Result, error};
use crate::escape::printable;
use crate::predict::graph::Graph;
use crate::predict::graph::loops::Loop;
use crate::translate::controls::read;
use crate::translate::flow::calls::{self, CallGraph};
use crate::translate::select::loop_name::{LoopName, SourceLine, is_same_line};
use crate::translate::select::pattern::Pattern;
use crate::translate::source::{Location, Module};
use crate::translate::words::Offset;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;
use std::str::FromStr;

/// How many lines with a loop are offered for one that has none.
const NEAREST: usize = 3;

/// The trips of one module's loops, as a user or a profile gives them. Those that the code itself fixes come first,
/// then the user's, then the profile's.
///
/// ```
/// use spirv_annotate::{Module, ReportOptions};
///
/// let bytes = std::fs::read("fixtures/cycles/nests_hardware.spv")?;
/// let module = Module::parse("nests.spv", &bytes)?;
/// let mut options = ReportOptions::default();
/// options.trips.give(&module, &"nests_hardware.cpp:12=1000".parse()?)?;
/// let report = module.report(&options);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TripCounts {
    /// By the label of a loop's header, or by a call into a library.
    given: FxHashMap<Offset, u64>,
    /// The headers of the loops that go by the call that leads to them, as that of `std::fill` does.
    in_libraries: FxHashSet<Offset>,
    /// By the position of the kernel's function.
    measured: FxHashMap<usize, KernelRuns>,
}

/// `fir.cpp:23=1024`: each run of the loop that starts on that line makes so many trips.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GivenTrips {
    file: String,
    line: u32,
    trips: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct KernelRuns {
    pub launches: u64,
    pub loops: FxHashMap<Offset, Measured>,
}

/// Summed over all launches, and over all instances of the loop in one kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Measured {
    pub runs: u64,
    /// As the source counts them.
    pub iterations: u64,
}

/// What an entry can name: a loop, or a call that leads to the loops of a library.
struct Named {
    at: Offset,
    location: Location,
}

impl FromStr for GivenTrips {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let wrong = || error!(Syntax, "`{}` is not SOURCE:LINE=N, as in fir.cpp:23=1024", printable(typed));
        let (place, count) = typed.rsplit_once('=').ok_or_else(wrong)?;
        let place = Pattern::new(place);
        let Some(LoopName::Line(SourceLine { file, line })) = LoopName::parse(&place) else {
            return Err(wrong());
        };
        let trips = count.trim().replace(['_', '\''], "").parse().map_err(|_| {
            error!(Syntax, "the trips must be a whole number below 2^64, not `{}`", printable(count.trim()))
        })?;
        Ok(Self { file: file.to_owned(), line, trips })
    }
}

impl GivenTrips {
    /// The trips of each run.
    pub fn trips(&self) -> u64 {
        self.trips
    }

    /// Of the recorded paths that end alike, only the closest are meant.
    fn select<'n>(&self, all: &'n [Named]) -> Result<Vec<&'n Named>> {
        let wanted = SourceLine { file: &self.file, line: self.line };
        let fit = |it: &Named| wanted.fit(&it.location);
        let in_file = || all.iter().filter(|it| fit(it).is_some());
        let mut found: Vec<_> = in_file().filter(|it| it.location.line() == self.line).collect();
        let best = found.iter().map(|it| fit(it)).max().flatten();
        found.retain(|it| fit(it) == best);

        let named = format!("{}:{}", printable(&self.file), self.line);
        let mut places = found.iter().map(|it| &it.location);
        let Some(first) = places.next() else {
            let mut lines: Vec<_> = in_file().map(|it| it.location.line()).collect();
            lines.sort_unstable_by_key(|&line| (line.abs_diff(self.line), line));
            lines.dedup();
            let nearest: Vec<_> = lines.iter().take(NEAREST).map(u32::to_string).collect();
            let advice = match nearest.is_empty() {
                true => "no loop is from that file; `controls` lists them all".to_owned(),
                false => format!("the nearest are at line {}", nearest.join(", ")),
            };
            return Err(error!(NoMatch, "no loop starts at `{named}`; {advice}"));
        };
        match places.find(|other| !is_same_line(first, other)) {
            Some(other) => {
                Err(error!(Refused, "`{named}` may be `{first}` or `{other}`; give more of the path"))
            }
            None => Ok(found),
        }
    }
}

impl TripCounts {
    /// Adds an entry for all the loops on its line, and returns their [ids](crate::LoopControls::id). If there is none,
    /// the error is of the kind [`NoMatch`](crate::ErrorKind::NoMatch).
    pub fn give(&mut self, module: &Module, entry: &GivenTrips) -> Result<Vec<u32>> {
        let loops = read::loops(module).loops;
        let in_libraries: Vec<_> =
            loops.iter().filter(|it| module.is_library(&module.functions()[it.function])).collect();
        let own = loops.iter().filter_map(|it| Some(Named { at: it.start, location: it.location.clone()? }));
        let all: Vec<_> = own.chain(calls_to(module, &in_libraries)).collect();
        let found: FxHashSet<_> = entry.select(&all)?.iter().map(|it| it.at).collect();
        self.given.extend(found.iter().map(|&at| (at, entry.trips)));
        self.in_libraries.extend(in_libraries.iter().map(|it| it.start));
        Ok(loops.iter().filter(|it| found.contains(&it.start)).map(|it| it.header.0).collect())
    }

    /// Adds what a profile saw of the kernel that starts at `function`. Loops go by the label of their header.
    pub(crate) fn measure(
        &mut self,
        function: usize,
        launches: u64,
        loops: impl IntoIterator<Item = (Offset, Measured)>,
    ) {
        self.measured.insert(function, KernelRuns { launches, loops: loops.into_iter().collect() });
    }

    /// The same counts for a module that `set` has made of `before`. An edit moves instructions, but keeps their ids.
    pub(crate) fn after_edit(&self, before: &Module, after: &Module) -> Self {
        let moved = |at: Offset| {
            let label_or_call = before.instruction(at);
            let id = label_or_call.id(if label_or_call.is(Op::Label) { 0 } else { 1 });
            id.and_then(|id| after.definition(id)).map_or(at, |it| it.at)
        };
        let runs = |it: &KernelRuns| KernelRuns {
            launches: it.launches,
            loops: it.loops.iter().map(|(&at, &measured)| (moved(at), measured)).collect(),
        };
        Self {
            given: self.given.iter().map(|(&at, &trips)| (moved(at), trips)).collect(),
            in_libraries: self.in_libraries.iter().map(|&at| moved(at)).collect(),
            measured: self.measured.iter().map(|(&function, it)| (function, runs(it))).collect(),
        }
    }

    pub(crate) fn of_loop(&self, graph: &Graph, it: &Loop) -> Option<u64> {
        let calls = self.in_libraries.contains(&it.header).then(|| graph.calls.around(it.call));
        [it.header].into_iter().chain(calls.into_iter().flatten()).find_map(|at| self.given.get(&at).copied())
    }

    pub(crate) fn of_kernel(&self, function: usize) -> Option<&KernelRuns> {
        self.measured.get(&function)
    }
}

/// Those from the user's code that lead to these loops of libraries.
fn calls_to(module: &Module, loops: &[&read::Loop]) -> Vec<Named> {
    if loops.is_empty() {
        return Vec::new();
    }
    let leads_to_one = CallGraph::of(module).leading_to(loops.iter().map(|it| it.function));
    let is_library = |function: usize| module.is_library(&module.functions()[function]);
    let named = |&at: &Offset| {
        let callee = calls::function(module, module.instruction(at).id(2)?)?;
        if !leads_to_one[callee] || !is_library(callee) || is_library(module.function_index(at)?) {
            return None;
        }
        Some(Named { at, location: module.users_line(at)? })
    };
    module.index.calls.iter().filter_map(named).collect()
}
