//! Gives each function a tally: the counters of its loops, of its exchanges and of its accesses to small arrays.
//! The function finds it once for each call, so that each count is one addition at a known place.

use super::loops::{Condition, Flow, Points};
use super::operands::Size;
use super::pipes::{Exchange, Storages};
use super::probes::Count;
use super::targets;
use crate::measure::profile::fingerprint;
use crate::measure::profile::map::{self, Map, Table};
use crate::parallel;
use crate::translate::controls::read::Loop;
use crate::translate::flow::calls::CallGraph;
use crate::translate::module::Function;
use crate::translate::source::Module;
use crate::translate::words::{Id, Offset};
use rustc_hash::{FxHashMap, FxHashSet};
use std::num::NonZeroU64;

/// A table takes its room whether or not its probe ever runs, so a longer one is left to the host to make.
const MOST_CELLS: u16 = 256;

pub struct Tally {
    /// Its position in the map.
    pub position: usize,
    /// In module order.
    pub steps: Vec<Step>,
}

/// A change to make before an instruction.
pub struct Step {
    pub at: Offset,
    /// The first of the two counters of its loop or exchange.
    pub counter: usize,
    pub event: Event,
}

#[derive(Clone, Copy)]
pub enum Event {
    Entry(Option<Condition>),
    Iteration(Option<Condition>),
    WaitBegins,
    WaitEnds,
    /// A read or write that does not block has given this status.
    Attempt(Id),
}

/// What one function has to count.
#[derive(Default)]
struct Subjects<'a, 'm> {
    loops: Vec<(&'a Loop, Points)>,
    exchanges: Vec<Exchange<'m>>,
    tables: Vec<Table>,
}

/// Returns the tallies by function, and lists them and each kernel's loops in `map`. `counts` are by function.
pub fn plan(
    module: &Module,
    graph: &CallGraph,
    is_reached: &[bool],
    counts: &[Vec<Count>],
    map: &mut Map,
) -> FxHashMap<usize, Tally> {
    let loops = fingerprint::loops_by_function(module);
    let prints = fingerprint::of_kernels(module, graph, &loops);
    let of_kernels: FxHashSet<_> = prints.iter().flatten().flat_map(|print| &print.loops).copied().collect();
    let subjects = parallel::map(module.functions(), |function| match function.position as usize {
        position if is_reached[position] => Subjects {
            loops: counted_loops(module, function, &loops[position], &of_kernels),
            exchanges: module.body(function).filter_map(Exchange::of).collect(),
            tables: tables(module, function, &counts[position], map),
        },
        _ => Subjects::default(),
    });

    map.tallies = Some(Vec::new());
    let mut planner = Planner {
        module,
        map,
        storages: Storages::new(module),
        pipes: FxHashMap::default(),
        namesakes: FxHashMap::default(),
        loops: FxHashMap::default(),
    };
    let mut tallies = FxHashMap::default();
    for (function, subjects) in module.functions().iter().zip(subjects) {
        if !(subjects.loops.is_empty() && subjects.exchanges.is_empty() && subjects.tables.is_empty()) {
            tallies.insert(function.position as usize, planner.add(function, subjects));
        }
    }
    for (kernel, print) in planner.map.kernels.iter_mut().zip(prints) {
        kernel.code = print.as_ref().map(|print| print.hash);
        let headers = print.iter().flat_map(|print| &print.loops);
        kernel.loops = headers.map(|header| planner.loops.get(header).copied()).collect();
    }
    tallies
}

fn counted_loops<'a>(
    module: &Module,
    function: &Function,
    loops: &'a [Loop],
    wanted: &FxHashSet<Offset>,
) -> Vec<(&'a Loop, Points)> {
    let is_wanted = loops.iter().any(|it| wanted.contains(&it.start));
    let Some(flow) = is_wanted.then(|| Flow::of(module, function)).flatten() else { return Vec::new() };
    // Each operator of an `ac_int` has such loops. To count them would cost much, and tell nothing.
    let is_of_interest = |points: &Points| !(points.has_constant_bound && module.is_library(function));
    loops.iter().filter_map(|it| Some((it, flow.points(it.header).filter(is_of_interest)?))).collect()
}

fn tables(module: &Module, function: &Function, counts: &[Count], map: &Map) -> Vec<Table> {
    let table = |count: &Count| {
        let (&[object], Size::Fixed(size)) =
            (&map.probes[count.probe as usize].points_to.candidates[..], count.operands.size)
        else {
            return None;
        };
        let (size, last_offset) =
            (NonZeroU64::new(size)?, map.objects[object as usize].bytes?.checked_sub(size)?);
        let cells =
            u16::try_from(last_offset >> size.trailing_zeros()).ok().filter(|&last| last < MOST_CELLS)? + 1;
        // All of a library's tally counts for its caller.
        (count.takes_caller == module.is_library(function)).then_some(Table {
            probe: count.probe,
            object,
            size,
            cells,
        })
    };
    let mut seen = FxHashSet::default();
    counts.iter().filter(|count| seen.insert(count.probe)).filter_map(table).collect()
}

struct Planner<'a, 'm> {
    module: &'m Module<'m>,
    map: &'a mut Map,
    storages: Storages<'m>,
    /// Positions in the map, by storage.
    pipes: FxHashMap<Id, usize>,
    /// The same, by header.
    loops: FxHashMap<Offset, usize>,
    /// How many pipes have each name so far.
    namesakes: FxHashMap<String, usize>,
}

impl Planner<'_, '_> {
    fn add(&mut self, function: &Function, Subjects { loops, exchanges, tables }: Subjects) -> Tally {
        let (first_loop, first_exchange) = (self.map.loops.len(), self.map.exchanges.len());
        let (mut steps, mut counter) = (Vec::new(), 0);
        for (source, Points { entries, iteration, .. }) in loops {
            self.add_loop(function, source);
            steps.extend(entries.iter().map(|it| Step {
                at: it.at,
                counter,
                event: Event::Entry(it.condition),
            }));
            steps.push(Step { at: iteration.at, counter, event: Event::Iteration(iteration.condition) });
            counter += 2;
        }
        for exchange in exchanges {
            self.add_exchange(&exchange);
            let (before, after) = (exchange.instruction.at, exchange.instruction.end());
            if exchange.status.is_none() {
                steps.push(Step { at: before, counter, event: Event::WaitBegins });
            }
            steps.push(Step {
                at: after,
                counter,
                event: exchange.status.map_or(Event::WaitEnds, Event::Attempt),
            });
            counter += 2;
        }
        steps.sort_by_key(|step| step.at);
        let (loops, exchanges) = (first_loop..self.map.loops.len(), first_exchange..self.map.exchanges.len());
        let listed = self.map.tallies.get_or_insert_default();
        listed.push(map::Tally { loops, exchanges, tables });
        Tally { position: listed.len() - 1, steps }
    }

    fn add_loop(&mut self, function: &Function, source: &Loop) {
        self.loops.insert(source.start, self.map.loops.len());
        self.map.loops.push(map::Loop {
            id: source.header.0,
            location: source.location.as_ref().map(targets::line),
            function: self.module.function_name(function).map(|name| (**name).to_owned()),
            depth: source.depth,
            is_in_library: self.module.is_library(function),
        });
    }

    /// Pipes of different packets can share the class that names them, and a profile adds up those of one name.
    fn add_pipe(&mut self, storage: Id) -> usize {
        *self.pipes.entry(storage).or_insert_with(|| {
            let name = self.module.pipe_name(storage);
            let count = *self.namesakes.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            self.map.pipes.push(if count == 1 { name } else { format!("{name} #{count}") });
            self.map.pipes.len() - 1
        })
    }

    fn add_exchange(&mut self, exchange: &Exchange) {
        let pipe =
            exchange.pipe.and_then(|pipe| self.storages.of(pipe)).map(|storage| self.add_pipe(storage));
        let location = self.module.users_line(exchange.instruction.at).as_ref().map(targets::line);
        self.map.exchanges.push(map::Exchange {
            kind: exchange.kind,
            blocks: exchange.status.is_none(),
            pipe,
            location,
        });
    }
}
