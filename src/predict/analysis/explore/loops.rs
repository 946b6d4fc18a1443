//! The loops of the source whose unrolling can be chosen.
//!
//! Unrolling keeps the order of all operations, so it needs no promise. A loop is left alone where a promise of
//! the user's counts its iterations, where a pipe leaves nothing to gain, and where no rule or patch can reach it.

use super::rules::LoopRule;
use crate::grouping::grouped;
use crate::predict::analysis::Analysis;
use crate::predict::analysis::advise::trial;
use crate::predict::graph::Graph;
use crate::predict::graph::loops::{Trips, Unroll};
use crate::predict::graph::node::{NodeId, Nodes, Opcode, Operation, Target};
use crate::translate::controls::read;
use crate::translate::controls::settings::{self, Control};
use crate::translate::controls::table::IVDEP;
use crate::translate::select::loops::{LoopSelection, LoopTable};
use crate::translate::select::selector::Selector;
use crate::translate::source::{Location, Module};
use crate::translate::words::Offset;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;
use std::collections::BTreeSet;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Factor {
    pub unroll: Unroll,
    /// Of the body.
    pub copies: u64,
}

/// A `for`, `while` or `do`, with all that was compiled from it.
pub struct SourceLoop {
    /// Each kernel that has it, with the header of its copy. In order.
    pub uses: Vec<(usize, Offset)>,
    pub location: Option<Location>,
    pub counter: Option<String>,
    pub names: Vec<LoopSelection>,
    /// Whether it carries a sum of floats, which fast math lets the back end regroup once it is unrolled.
    pub sums_floats: bool,
    /// `None` if its instantiations differ.
    today: Option<Unroll>,
    /// The different counts of its instances; `None` unless all are constant.
    trips: Option<Vec<u64>>,
}

pub struct Loops {
    pub all: Vec<SourceLoop>,
    pub by_header: FxHashMap<Offset, usize>,
    /// For each kernel, each of its loops after those around it, as positions in `all`.
    pub nests: Vec<Vec<Vec<usize>>>,
}

/// A loop in one calling context.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Instance {
    /// The headers of the loops around it, and its own last.
    nest: Vec<Offset>,
    trips: Option<u64>,
    is_rolled: bool,
    has_pipe: bool,
    sums_floats: bool,
}

impl Instance {
    fn header(&self) -> Offset {
        self.nest[self.nest.len() - 1]
    }
}

/// The copies of one loop in the source share this.
#[derive(PartialEq, Eq, Hash)]
enum Origin<'a> {
    Line(&'a Location, Option<&'a str>, usize),
    Alone(usize),
}

fn instances(graph: &Graph) -> Vec<Instance> {
    let (nodes, mut pipes, mut summing) = (&graph.nodes, Vec::new(), FxHashSet::default());
    let is_sum = |node: NodeId| {
        node != NodeId::CONSTANT
            && matches!(nodes[node].operation, Operation::Compute(Opcode::Core(Op::FAdd | Op::FSub), _))
    };
    for node in graph.stages.iter().flat_map(|stage| Nodes::between(&stage.nodes)) {
        match nodes[node].operation {
            Operation::Access(_, Target::Pipe(_)) => pipes.push(node),
            Operation::Carried(id) if is_sum(nodes.inputs(node)[1]) => _ = summing.insert(id as usize),
            _ => {}
        }
    }
    pipes.sort_unstable();
    let (mut all, mut seen, mut around) = (Vec::new(), FxHashSet::default(), Vec::<usize>::new());
    for (position, it) in graph.loops.iter().enumerate() {
        while around.pop_if(|&mut outer| graph.loops[outer].nodes.end <= it.nodes.start).is_some() {}
        around.push(position);
        let instance = Instance {
            nest: around.iter().map(|&outer| graph.loops[outer].header).collect(),
            trips: if let Trips::Constant(trips) = it.trips { Some(trips) } else { None },
            is_rolled: it.copies.is_some(),
            sums_floats: summing.contains(&position),
            has_pipe: pipes
                .get(pipes.partition_point(|&node| node < it.nodes.start))
                .is_some_and(|&node| node < it.nodes.end),
        };
        all.extend(seen.insert(instance.clone()).then_some(instance));
    }
    all
}

/// `None` if the loop's controls cannot be read, or promise a distance in iterations, which unrolling would shorten.
fn unroll_of(module: &Module, found: &read::Loop) -> Option<Unroll> {
    let mut unroll = Unroll::Unasked;
    for Control { key, value } in settings::shown(module, found.stored.as_ref()?) {
        match key.as_str() {
            "unroll" => unroll = value.parse().map_or(Unroll::Full, Unroll::By),
            "nounroll" => unroll = Unroll::By(1),
            IVDEP if value.split(',').any(|part| part.parse::<u32>().is_ok()) => return None,
            _ => {}
        }
    }
    Some(unroll)
}

impl Loops {
    pub fn of(analysis: &Analysis, selector: &Selector, is_timed: &[bool]) -> Self {
        let (module, table) = (analysis.module, LoopTable::new(read::loops(analysis.module)));
        let by_kernel =
            analysis.map(&analysis.calls.kernels, |kernel| instances(&analysis.graph(&[kernel.function])));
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
        let source_loop = |copies: &Vec<usize>| {
            let uses = copies.iter().filter_map(|&position| by_header.get(&found[position].start)).flatten();
            let uses: Vec<_> = uses.copied().collect();
            uses.iter()
                .any(|&(kernel, _)| is_timed[kernel])
                .then(|| SourceLoop::new(selector, &table, copies, &uses))?
        };
        let mut all: Vec<_> = origins.iter().filter_map(source_loop).collect();
        let rules: Vec<_> =
            all.iter().map(|it| LoopRule::all(it, Unroll::By(2)).map(|it| it.rule()).collect()).collect();
        let mut accepted = trial::accepted(module, &rules, false).into_iter();
        all.retain(|_| accepted.next() == Some(true));

        let headers =
            (0..).zip(&all).flat_map(|(id, it)| it.uses.iter().map(move |&(_, header)| (header, id)));
        let by_header: FxHashMap<_, _> = headers.collect();
        let nest =
            |it: &Instance| it.nest.iter().filter_map(|header| by_header.get(header).copied()).collect();
        Self {
            nests: by_kernel.iter().map(|instances| instances.iter().map(nest).collect()).collect(),
            all,
            by_header,
        }
    }
}

impl SourceLoop {
    /// `copies` are positions in the table, and `uses` their instances in each kernel. `None` if it is to be left alone.
    fn new(
        selector: &Selector,
        table: &LoopTable,
        copies: &[usize],
        uses: &[(usize, &Instance)],
    ) -> Option<Self> {
        let (module, loops) = (selector.module, &table.found.loops);
        let first = &loops[copies[0]];
        let unrolls: Vec<_> =
            copies.iter().map(|&at| unroll_of(module, &loops[at])).collect::<Option<_>>()?;
        let today = unrolls.iter().all(|&it| it == unrolls[0]).then_some(unrolls[0]);
        let is_unrolled_unasked = today == Some(Unroll::Unasked) && !uses.iter().any(|(_, it)| it.is_rolled);
        let is_librarys = match &first.location {
            Some(at) => at.is_in_library(),
            None => module.is_library(&module.functions()[first.function]),
        };
        if is_unrolled_unasked || is_librarys || uses.iter().any(|(_, it)| it.has_pipe) {
            return None;
        }
        let trips: Option<Vec<_>> = uses.iter().map(|(_, it)| it.trips).collect();
        Some(Self {
            uses: Vec::from_iter(BTreeSet::from_iter(uses.iter().map(|&(kernel, it)| (kernel, it.header())))),
            location: first.location.clone(),
            counter: table.counter(module, first).map(str::to_owned),
            names: table.names_for(selector, copies),
            sums_floats: uses.iter().any(|(_, it)| it.sums_floats),
            today,
            trips: trips.map(|trips| grouped(trips, |&it| it).iter().map(|same| same[0]).collect()),
        })
    }

    pub fn headers_in(&self, kernel: usize) -> impl Iterator<Item = Offset> {
        let from = &self.uses[self.uses.partition_point(|&(other, _)| other < kernel)..];
        from.iter().take_while(move |&&(other, _)| other == kernel).map(|&(_, header)| header)
    }

    /// Those worth a try, and which of them it has today: the powers of two, the divisors of its trips, and
    /// all of those.
    pub fn factors(&self, most_copies: u32) -> (Vec<Factor>, usize) {
        let most_trips = self.trips.iter().flatten().copied().max();
        let factor = |unroll| match unroll {
            Unroll::Unasked => Factor { unroll, copies: 1 },
            Unroll::By(count) => {
                Factor { unroll, copies: u64::from(count).min(most_trips.unwrap_or(u64::MAX)).max(1) }
            }
            Unroll::Full => Factor { unroll, copies: most_trips.unwrap_or(most_copies.into()).max(1) },
        };
        let divides = |count: u32| {
            self.trips.as_ref().is_some_and(|all| all.iter().all(|it| it % u64::from(count) == 0))
        };
        let counts =
            (2..=most_copies).take_while(|&count| most_trips.is_none_or(|trips| u64::from(count) < trips));
        let counts = counts.filter(|&count| count.is_power_of_two() || divides(count));
        let is_short = most_trips.is_some_and(|trips| (2..=most_copies.into()).contains(&trips));
        let unrolls = [Unroll::Unasked]
            .into_iter()
            .chain(counts.map(Unroll::By))
            .chain(is_short.then_some(Unroll::Full));
        let mut factors: Vec<_> = unrolls.map(factor).collect();

        // Where the instantiations differ, leaving them so is a choice of its own.
        let today = factor(self.today.unwrap_or(Unroll::Unasked));
        let position = factors.partition_point(|it| it.copies < today.copies);
        match factors.get_mut(position) {
            Some(same) if same.copies == today.copies && self.today.is_some() => *same = today,
            _ => factors.insert(position, today),
        }
        (factors, position)
    }
}
