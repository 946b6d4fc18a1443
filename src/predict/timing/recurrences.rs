//! The interval that a loop's recurrences allow, and the serial regions that they make.
//!
//! Each cycle of dependences lies in one strongly connected component of the loop's graph. One with a loop inside
//! it is a serial region. In any other, the cycle with the most delay for its distance bounds the interval.

use super::chains;
use super::delay::{CYCLE, Delay};
use super::ratio::{self, Arc, Cycle};
use super::schedule::{Carrier, End, Recurrence};
use super::timed_body::{TimedBody, access_delay};
use crate::predict::dependence::body::{Edge, Link, Step, StepId};
use crate::predict::dependence::touch::Storage;
use crate::predict::dependence::values::Value;
use crate::predict::device::latency::{CUT_SHORT, Latencies};
use crate::predict::graph::address::Base;
use crate::predict::graph::loops::LoopId;
use crate::predict::graph::node::{Opcode, Operation};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use spirv::Op;

/// Outweighs any operations, so that the critical cycle of a serial region goes through a loop.
const INNER_LOOP: Delay = Delay::cycles(1 << 16);

/// No interval is so long, so a greater distance is as good as this.
const FARTHEST: u64 = 1 << 20;

/// The delay, in hundredths of a cycle, that the back end fits into an interval of 2 by lowering the clock.
const STRETCHED_PAIR: u64 = 450;

#[derive(Default)]
pub struct Recurrences {
    /// That with the greatest interval, if that is more than 1.
    pub slowest: Option<Recurrence>,
    /// The loops in serial regions, in order.
    pub serial: Vec<LoopId>,
    /// Of the recurrences through those, the one with the least distance.
    pub serialising: Option<Recurrence>,
}

/// Steps that all depend on each other.
struct Component<'c> {
    timed: &'c TimedBody<'c>,
    /// In order.
    steps: Vec<StepId>,
    edges: Vec<&'c Edge>,
    /// For each of those, how long it holds up its target.
    lags: Vec<Delay>,
}

/// What a component does with one RAM.
#[derive(Default)]
struct Uses {
    is_stored: bool,
    /// That of its first load.
    base: Option<Base>,
    has_other_loads: bool,
}

/// `None` if a search does not settle.
pub fn find(timed: &TimedBody) -> Option<Recurrences> {
    let (mut found, mut terms) = (Recurrences::default(), vec![0; timed.delays.len()]);
    for steps in components(timed) {
        let component = Component::new(timed, steps, &mut terms);
        let count = found.serial.len();
        let inner =
            |&step: &StepId| if let Step::Loop(id) = timed.body.steps[step] { Some(id) } else { None };
        found.serial.extend(component.steps.iter().filter_map(inner));
        if found.serial.len() > count {
            let recurrence = component.recurrence(&component.critical(Delay::total)?, 1);
            if found.serialising.as_ref().is_none_or(|known| recurrence.distance < known.distance) {
                found.serialising = Some(recurrence);
            }
        } else if !component.is_accumulator() {
            let (cycle, interval) = component.bound()?;
            if interval > found.slowest.as_ref().map_or(1, |known| known.interval) {
                found.slowest = Some(component.recurrence(&cycle, interval));
            }
        }
    }
    found.serial.sort_unstable();
    Some(found)
}

/// Those that have a cycle which could matter, in the order of the code. Most are only a counter.
fn components(timed: &TimedBody) -> Vec<Vec<StepId>> {
    let body = &timed.body;
    let graph =
        DiGraph::<(), ()>::from_edges(body.edges.iter().map(|edge| (edge.from as u32, edge.to as u32)));
    let Latencies { unstretched, megahertz, .. } = *timed.device.latencies;
    let target = body.flow.kernel.graph.attributes.target_mhz;
    let harmless =
        target.map_or(CYCLE, |target| CYCLE.min(unstretched * megahertz / u64::from(target.max(1))));
    let matters = |steps: &Vec<NodeIndex>| {
        let is_logic = |step: &NodeIndex| {
            timed.delays[step.index()].registered == 0
                && !matches!(body.operation(step.index()), None | Some(Operation::Access(..)))
        };
        let logic: u64 = steps.iter().map(|step| timed.delays[step.index()].logic).sum();
        (steps.len() > 1 || graph.contains_edge(steps[0], steps[0]))
            && (logic > harmless || !steps.iter().all(is_logic))
    };
    let in_order = |steps: Vec<NodeIndex>| {
        let mut steps: Vec<_> = steps.into_iter().map(NodeIndex::index).collect();
        steps.sort_unstable();
        steps
    };
    let mut all: Vec<_> =
        petgraph::algo::kosaraju_scc(&graph).into_iter().filter(matters).map(in_order).collect();
    all.sort_unstable_by_key(|steps| steps[0]);
    all
}

impl<'c> Component<'c> {
    fn new(timed: &'c TimedBody<'c>, steps: Vec<StepId>, terms: &mut [u64]) -> Self {
        let levels = chains::levels(&timed.body, &timed.parts, &steps, terms);
        let all = steps.iter().flat_map(|&step| timed.body.edges_to(step));
        let edges = all.filter(|edge| steps.binary_search(&edge.from).is_ok()).collect();
        let mut it = Self { timed, steps, edges, lags: Vec::new() };
        let is_cut_short = it.cut_short();
        let lag = |edge: &&Edge| match (timed.body.steps[edge.from], timed.touch(edge.from)) {
            (Step::Loop(_), _) => INNER_LOOP,
            (_, Some(touch)) if is_cut_short(touch.storage) => {
                timed.lag(edge, access_delay(CUT_SHORT, touch.direction))
            }
            _ => timed.lag(edge, timed.delays[edge.from] * levels[it.position(edge.from)]),
        };
        it.lags = it.edges.iter().map(lag).collect();
        it
    }

    fn position(&self, step: StepId) -> usize {
        self.steps.partition_point(|&it| it < step)
    }

    /// Whether a RAM is stored to here, and loaded at only one place, give or take a constant.
    fn cut_short(&self) -> impl Fn(Storage) -> bool + use<> {
        let mut memories = FxHashMap::<Storage, Uses>::default();
        let touches = self.steps.iter().filter_map(|&step| self.timed.touch(step));
        for touch in touches.filter(|touch| self.timed.is_stall_free(touch.storage)) {
            let uses = memories.entry(touch.storage).or_default();
            let base = touch.access.map_or(Base::UNRELATED, |access| access.address.base);
            match touch.is_store() {
                true => uses.is_stored = true,
                false => uses.has_other_loads |= *uses.base.get_or_insert(base) != base,
            }
        }
        move |storage| memories.get(&storage).is_some_and(|uses| uses.is_stored && !uses.has_other_loads)
    }

    /// A sum of `float`s that starts at 0, and that each iteration adds to, stays inside a DSP block. It may
    /// start anew at any time, at 0 or at its term.
    fn is_accumulator(&self) -> bool {
        const ZERO: Value = Value::Constant(Some(0));
        let (body, values) = (&self.timed.body, &self.timed.body.flow.values);
        let [carried, others @ ..] = &self.steps[..] else { return false };
        let is_term_of =
            |term: Value, sum: Value| sum.vertex().is_some_and(|it| values.inputs(it).contains(&term));
        let is_reset = |step: StepId| {
            let choice =
                body.vertex(step).filter(|_| matches!(body.operation(step), Some(Operation::Select(_))));
            choice.is_some_and(|it| match *values.inputs(it) {
                [_, a, b] => a == ZERO || b == ZERO || is_term_of(a, b) || is_term_of(b, a),
                _ => false,
            })
        };
        // The graph keeps no bits of what `= {}` stores.
        let starts_at_zero = |carried| matches!(values.inputs(carried)[0], ZERO | Value::Constant(None));
        let sums: Vec<_> = others.iter().copied().filter(|&step| !is_reset(step)).collect();
        let is_sum = |&step: &StepId| matches!(body.operation(step), Some(Operation::Compute(Opcode::Core(Op::FAdd | Op::FSub), it)) if it.bits == 32);
        let first = body
            .vertex(*carried)
            .filter(|&it| matches!(values.vertices[it].operation, Operation::Carried(_)));
        let ends = sums.iter().filter(|&&step| self.timed.parts[step] != chains::Part::Link);
        self.timed.device.latencies.has_accumulator
            && sums.iter().all(is_sum)
            && ends.count() == 1
            && self.edges.len() == self.steps.len()
            && first.is_some_and(|it| starts_at_zero(it) || sums.len() < others.len())
    }

    fn critical(&self, weight: impl Fn(Delay) -> u64) -> Option<Cycle> {
        let arc = |(edge, &lag): (&&Edge, &Delay)| Arc {
            from: self.position(edge.from),
            to: self.position(edge.to),
            weight: weight(lag),
            distance: edge.distance.min(FARTHEST),
        };
        ratio::critical(self.steps.len(), &self.edges.iter().zip(&self.lags).map(arc).collect::<Vec<_>>())
    }

    /// The back end minimises the interval times the clock period. So where registers allow an interval of 1 or 2,
    /// it lowers the clock until the logic fits. Otherwise logic takes cycles of its own.
    fn bound(&self) -> Option<(Cycle, u64)> {
        if let Some(target) = self.timed.body.flow.kernel.graph.attributes.target_mhz {
            return self.bound_at(target.into());
        }
        let (whole, registered) = (self.critical(Delay::total)?, self.critical(|lag| lag.registered)?);
        let (least, delay) = (registered.weight.div_ceil(registered.distance), whole.weight / whole.distance);
        let stretch = self.timed.device.latencies.stretch * CYCLE;
        let interval = match least {
            ..=1 if delay <= stretch => 1,
            ..=1 => (2 * delay).div_ceil(stretch),
            2 if delay <= STRETCHED_PAIR => 2,
            _ => ((delay + CYCLE / 2 - 1) / CYCLE).max(least),
        };
        let is_logic = whole.arcs.iter().all(|&arc| self.lags[arc].registered == 0);
        Some((if is_logic && interval == least { registered } else { whole }, interval))
    }

    /// `scheduler_target_fmax_mhz` fixes the clock, so logic takes as many cycles as it needs at that.
    fn bound_at(&self, megahertz: u64) -> Option<(Cycle, u64)> {
        let usual = self.timed.device.latencies.megahertz;
        let whole = self.critical(|lag| lag.registered * CYCLE + lag.logic * megahertz / usual)?;
        let registered = self.critical(|lag| lag.registered)?;
        let delay = whole.weight / whole.distance;
        let fits =
            registered.weight <= registered.distance && delay <= self.timed.device.latencies.unstretched;
        Some((whole, if fits { 1 } else { delay.div_ceil(CYCLE).max(2) }))
    }

    fn recurrence(&self, cycle: &Cycle, interval: u64) -> Recurrence {
        let (body, mut arcs) = (&self.timed.body, cycle.arcs.clone());
        // A memory is to blame before the exit, and that before a value.
        let blame = |arc: usize| match self.edges[arc] {
            Edge { distance: 0, .. } => 0,
            Edge { link: Link::Memory { earlier, .. }, .. } => {
                3 + u8::from(body.touches[*earlier].storage.is_off_chip())
            }
            Edge { link: Link::Exit, .. } => 2,
            _ => 1,
        };
        let blamed = (0..arcs.len()).max_by_key(|&it| blame(arcs[it])).unwrap_or(0);
        let end = |touch: usize| {
            let touch = &body.touches[touch];
            End { node: touch.node, storage: touch.storage, direction: touch.direction }
        };
        let carrier = match self.edges[arcs[blamed]].link {
            Link::Value(vertex) => Carrier::Value(body.flow.values.vertices[vertex].node),
            Link::Memory { earlier, later } => Carrier::Memory { earlier: end(earlier), later: end(later) },
            Link::Exit | Link::Order => Carrier::Exit,
        };
        arcs.rotate_left(blamed + 1);
        let path =
            arcs.iter().filter_map(|&arc| self.timed.timed(self.edges[arc].from, self.lags[arc])).collect();
        Recurrence { carrier, path, distance: cycle.distance, interval }
    }
}
