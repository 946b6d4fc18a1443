//! A loop's dependence graph, with the time that each step takes.

use super::chains::{self, Part};
use super::delay::{CHOICE, CYCLE, Delay, TABLE_BITS};
use super::schedule::Timed;
use crate::predict::banking::system::{MemoryKind, Verdict};
use crate::predict::dependence::body::{Body, Edge, Link, StepId};
use crate::predict::dependence::touch::{Storage, Touch};
use crate::predict::dependence::values::{Value, Vertex};
use crate::predict::device::latency::{ARBITRATED, AccessLatency, Latencies, STALL_FREE};
use crate::predict::graph::access::Direction;
use crate::predict::graph::loops::{LoopId, Trips};
use crate::predict::graph::node::Operation;

/// What a store adds to the latency if nothing waits for it.
pub const POSTED_STORE: Delay = Delay::cycles(2);

/// What holds for all the loops of one kernel.
#[derive(Clone, Copy)]
pub struct Device {
    pub latencies: &'static Latencies,
    pub off_chip: AccessLatency,
}

pub struct TimedBody<'f> {
    pub body: Body<'f>,
    pub device: Device,
    /// For each step, as it is written and at the usual latency of its memory. A loop takes no time.
    pub delays: Vec<Delay>,
    pub parts: Vec<Part>,
}

/// When each step starts if none waits for an earlier iteration.
pub struct Starts {
    starts: Vec<Delay>,
    delays: Vec<Delay>,
    /// In cycles: when the last has ended.
    pub latency: u64,
}

pub fn access_delay(latency: AccessLatency, direction: Direction) -> Delay {
    Delay::cycles(if direction == Direction::Load { latency.load } else { latency.store })
}

impl<'f> TimedBody<'f> {
    pub fn new(body: Body<'f>, device: Device) -> Self {
        let mut it = Self { body, device, delays: Vec::new(), parts: Vec::new() };
        it.delays = (0..it.body.steps.len()).map(|step| it.own_delay(step)).collect();
        it.parts = chains::parts(&it.body, &it.delays);
        for step in (0..it.parts.len()).filter(|&step| it.parts[step] == Part::Factor) {
            if matches!(it.body.operation(step), Some(Operation::Compute(_, numeric)) if numeric.bits == 32) {
                it.delays[step] = Delay::cycles(1);
            }
        }
        it
    }

    pub fn touch(&self, step: StepId) -> Option<&Touch<'f>> {
        self.body.flow.touch(self.body.vertex(step)?)
    }

    pub fn is_stall_free(&self, storage: Storage) -> bool {
        let Storage::OnChip(memory) = storage else { return false };
        self.body.flow.kernel.memories[memory as usize].prediction.system.verdict != Verdict::Arbitrated
    }

    fn own_delay(&self, step: StepId) -> Delay {
        let Some(vertex) = self.body.vertex(step) else { return Delay::NONE };
        match self.touch(step) {
            None => {
                let (values, latencies) = (&self.body.flow.values, self.device.latencies);
                let Vertex { node, operation, .. } = values.vertices[vertex];
                Delay::of(&values.graph.nodes, node, operation, values.inputs(vertex), latencies)
            }
            Some(touch) if self.is_small_table(touch) => CHOICE,
            Some(&Touch { storage, direction, .. }) => match storage {
                Storage::Pipe(_) => Delay::NONE,
                Storage::OnChip(_) if self.is_stall_free(storage) => access_delay(STALL_FREE, direction),
                Storage::OnChip(_) => access_delay(ARBITRATED, direction),
                Storage::Buffer(_) | Storage::Unknown => access_delay(self.device.off_chip, direction),
            },
        }
    }

    /// Whether it reads one of so few constants that they are logic.
    fn is_small_table(&self, touch: &Touch) -> bool {
        let (Storage::OnChip(memory), Some(access)) = (touch.storage, touch.access) else { return false };
        self.body.flow.kernel.memories[memory as usize].prediction.system.kind == MemoryKind::Rom
            && access.address.number.known.count_zeros() <= TABLE_BITS
    }

    /// How long after its source an edge lets its target start, given the delay of that source.
    pub fn lag(&self, edge: &Edge, delay: Delay) -> Delay {
        let Link::Memory { earlier, .. } = edge.link else {
            return if edge.link == Link::Order { Delay::NONE } else { delay };
        };
        match &self.body.touches[earlier] {
            // A RAM gives the old word to a load in the cycle of a store.
            Touch { storage: Storage::OnChip(_), direction: Direction::Load, .. } => Delay::NONE,
            _ => delay,
        }
    }

    pub fn timed(&self, step: StepId, delay: Delay) -> Option<Timed> {
        let vertex = &self.body.flow.values.vertices[self.body.vertex(step)?];
        Some(Timed { node: vertex.node, operation: vertex.operation, delay })
    }

    /// For each step, whether it follows from the counter of a short loop alone. An optimiser folds such arithmetic,
    /// however long, and what is left takes one table of logic.
    fn follows_from_counter(&self, id: LoopId) -> Vec<bool> {
        let (body, values) = (&self.body, &self.body.flow.values);
        let mut follows = vec![false; body.steps.len()];
        if !matches!(values.graph.loops[id as usize].trips, Trips::Constant(trips) if trips <= 1 << TABLE_BITS)
        {
            return follows;
        }
        for step in 0..follows.len() {
            let Some(vertex) = body.vertex(step) else { continue };
            let is_known =
                |input: &Value| input.vertex().is_none_or(|it| body.step(it).is_some_and(|it| follows[it]));
            follows[step] = match values.vertices[vertex].operation {
                Operation::Carried(_) => values.is_counter(vertex),
                Operation::Compute(_, numeric) if numeric.is_float => false,
                Operation::Compute(..) | Operation::Select(_) | Operation::Merge => {
                    values.inputs(vertex).iter().all(is_known)
                }
                _ => false,
            };
        }
        follows
    }

    /// Each as soon as it can. A loop inside starts once all before it have ended.
    pub fn starts(&self, id: LoopId) -> Starts {
        let steps: Vec<_> = (0..self.delays.len()).collect();
        let levels = chains::levels(&self.body, &self.parts, &steps, &mut vec![0; steps.len()]);
        let is_folded = self.follows_from_counter(id);
        let mut delays: Vec<_> =
            self.delays.iter().zip(levels).map(|(&delay, levels)| delay * levels).collect();
        let (mut starts, mut end) = (Vec::<Delay>::with_capacity(steps.len()), Delay::NONE);
        for step in steps {
            let edges = self.body.edges_to(step).iter().filter(|edge| edge.distance == 0);
            let ready = edges.map(|edge| starts[edge.from] + self.lag(edge, delays[edge.from]));
            let start =
                ready.chain(self.body.vertex(step).is_none().then_some(end)).max_by_key(|it| it.total());
            // The exit is timed as it is written, since it can set the interval.
            if is_folded[step] && self.body.exit < Some(step) {
                starts.push(Delay::NONE);
                delays[step] = CHOICE;
            } else {
                starts.push(start.unwrap_or_default());
            }
            let is_store = self.touch(step).is_some_and(Touch::is_store);
            let own_end = starts[step] + if is_store { POSTED_STORE } else { delays[step] };
            end = std::cmp::max_by_key(end, own_end, |it| it.total());
        }
        Starts { starts, delays, latency: end.total().div_ceil(CYCLE) }
    }
}

impl Starts {
    pub fn end_of(&self, step: StepId) -> Delay {
        self.starts[step] + self.delays[step]
    }

    /// The steps that `last` waits for longest, in order.
    pub fn path_to(&self, timed: &TimedBody, last: StepId) -> Vec<Timed> {
        let latest = |&step: &StepId| {
            let edges = timed.body.edges_to(step).iter().filter(|edge| edge.distance == 0);
            edges.map(|edge| edge.from).max_by_key(|&from| self.end_of(from).total())
        };
        let steps = std::iter::successors(Some(last), latest);
        let mut path: Vec<_> = steps.filter_map(|step| timed.timed(step, self.delays[step])).collect();
        path.reverse();
        path
    }
}
