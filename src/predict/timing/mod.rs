//! How each loop is pipelined. `docs/timing.md` says which rules are the vendor's, and which inferred.
//!
//! | Files | Job |
//! |---|---|
//! | `delay`, `chains`, `timed_body` | How long each step of a loop takes, and when it can start |
//! | `ratio`, `recurrences` | The cycles of dependences, and the interval that they allow |
//! | `counter` | When a loop's own counter is too slow |
//! | `refusal` | Which loops are not pipelined |
//! | `straight` | The latency of the code outside all loops |
//! | `schedule` | The result |

mod chains;
mod counter;
pub mod delay;
mod ratio;
mod recurrences;
mod refusal;
pub mod schedule;
mod straight;
mod timed_body;

use crate::predict::banking::built::BuiltKernel;
use crate::predict::dependence::body::Body;
use crate::predict::dependence::flow::Flow;
use crate::predict::dependence::touch::Storage;
use crate::predict::device::latency::{AccessLatency, Latencies};
use crate::predict::graph::access::Direction;
use crate::predict::graph::loops::{Controls, LoopId};
use crate::predict::graph::node::{NodeId, Nodes, Operation, Target};
use delay::{CYCLE, Delay};
use rustc_hash::FxHashSet;
use schedule::{Carrier, Doubt, Limit, Recurrence, Schedule, Schedules};
use std::ops::RangeInclusive;
use timed_body::{Device, Starts, TimedBody, access_delay};

/// How many times faster arithmetic gets, in cycles, at the slowest clock that the back end takes.
const SLOWEST_CLOCK: u64 = 4;

pub fn schedules(kernel: &BuiltKernel) -> Schedules {
    Schedules { loops: of_loops(kernel), stages: straight::latencies(kernel) }
}

fn of_loops(kernel: &BuiltKernel) -> Vec<Option<Schedule>> {
    let graph = kernel.graph;
    if graph.loops.iter().all(|it| it.copies.is_none()) {
        return vec![None; graph.loops.len()];
    }
    let (flow, latencies) = (Flow::of(kernel), Latencies::of(kernel.family));
    let device = Device { latencies, off_chip: latencies.off_chip_with(load_store_units(&flow)) };
    let mut loops = Vec::<Option<Schedule>>::with_capacity(graph.loops.len());
    for (id, it) in (0..).zip(&graph.loops) {
        let around = it.parent.and_then(|parent| loops[parent as usize].as_ref());
        let schedule =
            it.copies.map(|_| schedule(&TimedBody::new(Body::of_loop(&flow, id), device), id, around));
        loops.push(schedule);
    }
    loops
}

/// The unrolled copies of one access are fused, as a rule.
fn load_store_units(flow: &Flow) -> u64 {
    let accesses = flow.touches.iter().filter(|it| it.storage.is_off_chip()).filter_map(|it| it.access);
    accesses.map(|access| (access.site, access.address.base)).collect::<FxHashSet<_>>().len() as u64
}

fn schedule(timed: &TimedBody, id: LoopId, around: Option<&Schedule>) -> Schedule {
    let (graph, starts) = (timed.body.flow.kernel.graph, timed.starts(id));
    let controls = graph.loops[id as usize].controls;
    let mut it = Schedule { latency: starts.latency.max(1), interleaved: 1, ..Schedule::default() };
    it.is_outer = !timed.body.flow.loops[id as usize].inner.is_empty();
    if let Some(refusal) = refusal::find(&timed.body, id) {
        return Schedule { limit: Some(Limit::Unpipelined(refusal)), ..it };
    }
    it.is_pipelined = true;
    let found = match doubt(timed, id).map_or_else(|| recurrences::find(timed).ok_or(Doubt::PastLimit), Err) {
        Ok(found) => found,
        Err(doubt) => return Schedule { limit: Some(Limit::Unknown(doubt)), ..it },
    };
    if let Some(node) = found.slowest.as_ref().and_then(unfollowed) {
        return Schedule { limit: Some(Limit::Unknown(Doubt::Unfollowed(node))), ..it };
    }
    let counted = counter::interval(timed, id).filter(|_| controls.interval.is_none());
    it.has_slow_counter = counted.is_some();
    let (interval, limit) = match (pace(timed, &controls, &starts, found.slowest), counted) {
        ((interval, _), Some(counted)) if counted > interval => (counted, Some(Limit::Counter)),
        (paced, _) => paced,
    };
    // Once a nest is one loop, what it carries in variables passes from each iteration straight to the next.
    let is_merged =
        |it: &&Recurrence| matches!(it.carrier, Carrier::Value(_)) && is_coalesced(timed.body.flow, id);
    let apart = found.serialising.as_ref().filter(|it| !is_merged(it)).map(|it| it.distance);
    if apart == Some(1) {
        (it.is_serial, it.serial, it.serialised_by) = (true, found.serial, found.serialising);
    }
    let limits = [
        apart.filter(|&apart| apart > 1),
        controls.max_concurrency.map(u64::from),
        private_copies(timed, id),
    ];
    it.concurrency = limits.into_iter().flatten().filter(|&limit| limit > 0).min();
    it.speculated =
        controls.speculated_iterations.map_or_else(|| speculated(timed, &starts, interval), u64::from);
    if graph.loops[id as usize].parent.is_some_and(|parent| is_coalesced(timed.body.flow, parent)) {
        it.speculated = 0;
    } else if around.is_some_and(|around| around.is_pipelined && around.serial.binary_search(&id).is_err())
        && controls.max_interleaving != Some(1)
    {
        it.interleaved = interval;
    }
    if let Some(recurrence) = limit.as_ref().and_then(Limit::recurrence) {
        it.range = range(recurrence, timed.device).filter(|range| range.contains(&interval));
    }
    Schedule { interval: Some(interval), limit, ..it }
}

/// Whether `loop_coalesce` makes one loop of this and the only one inside it.
fn is_coalesced(flow: &Flow, id: LoopId) -> bool {
    let graph = flow.kernel.graph;
    let chain = graph.nest(id).take_while(|&outer| flow.loops[outer as usize].inner.len() == 1);
    (2..).zip(chain).any(|(depth, outer)| {
        graph.loops[outer as usize]
            .controls
            .coalesced_levels
            .is_some_and(|levels| levels == 0 || levels >= depth)
    })
}

/// Code that is not modelled may carry anything.
fn doubt(timed: &TimedBody, id: LoopId) -> Option<Doubt> {
    let graph = timed.body.flow.kernel.graph;
    if graph.loops[id as usize].doubt.is_some() {
        return Some(Doubt::PastLimit);
    }
    Nodes::between(&graph.loops[id as usize].nodes).find_map(|id| match graph.nodes[id].operation {
        Operation::Unknown => Some(Doubt::Unmodelled(id)),
        // It may touch an array on the chip, which then has more accesses than it shows.
        Operation::Access(_, Target::Unknown) if !graph.unresolved.is_empty() => {
            let at = graph.nodes[id].position.at;
            graph
                .unresolved
                .binary_search_by_key(&at, |site| site.at)
                .is_ok()
                .then_some(Doubt::Unfollowed(id))
        }
        _ => None,
    })
}

/// The back end may know more of a pointer that was not followed.
fn unfollowed(recurrence: &Recurrence) -> Option<NodeId> {
    let Carrier::Memory { earlier, later } = recurrence.carrier else { return None };
    [earlier, later].iter().find(|end| end.storage == Storage::Unknown).map(|end| end.node)
}

/// The interval, and what sets it.
fn pace(
    timed: &TimedBody,
    controls: &Controls,
    starts: &Starts,
    slowest: Option<Recurrence>,
) -> (u64, Option<Limit>) {
    let needed = slowest.as_ref().map_or(1, |recurrence| recurrence.interval);
    match (controls.interval.map(u64::from), slowest) {
        (Some(asked), Some(recurrence)) if asked < needed => {
            let can_be_met = asked >= at_slowest_clock(&recurrence);
            (
                if can_be_met { asked } else { needed },
                Some(Limit::Contested { asked, recurrence, can_be_met }),
            )
        }
        (Some(asked), _) => (asked, (asked > 1).then_some(Limit::User)),
        (None, slowest) => {
            let cycles = exit_latency(timed, starts);
            let for_exit =
                controls.speculated_iterations.map_or(1, |count| cycles.div_ceil(count.max(1).into()));
            match timed.body.exit {
                Some(exit) if for_exit > needed => {
                    (for_exit, Some(Limit::Exit { cycles, path: starts.path_to(timed, exit) }))
                }
                _ => (needed, slowest.map(Limit::Recurrence)),
            }
        }
    }
}

/// The least interval at any clock. Logic then takes no cycle, and a RAM one; memory off the chip is as slow.
fn at_slowest_clock(recurrence: &Recurrence) -> u64 {
    let quarters = recurrence.path.iter().map(|it| match it.operation {
        Operation::Access(_, Target::Memory(_)) => it.delay.registered.min(1) * SLOWEST_CLOCK,
        Operation::Access(..) => it.delay.registered * SLOWEST_CLOCK,
        _ => it.delay.registered,
    });
    (quarters.sum::<u64>() / SLOWEST_CLOCK).div_ceil(recurrence.distance)
}

/// The cycles until it is known whether the loop goes on. Logic alone fits into one.
fn exit_latency(timed: &TimedBody, starts: &Starts) -> u64 {
    let delay = timed.body.exit.map_or(Delay::NONE, |exit| starts.end_of(exit));
    if delay.registered == 0 { 1 } else { delay.total().div_ceil(CYCLE) }
}

/// Unasked, a loop speculates enough to hide its exit.
fn speculated(timed: &TimedBody, starts: &Starts, interval: u64) -> u64 {
    match timed.body.exit {
        Some(_) => exit_latency(timed, starts).max(timed.device.latencies.speculated).div_ceil(interval),
        None => 0,
    }
}

/// Each iteration that is under way needs a copy of the arrays that it declares.
fn private_copies(timed: &TimedBody, id: LoopId) -> Option<u64> {
    let kernel = timed.body.flow.kernel;
    let copies = timed.body.touches.iter().filter_map(|touch| {
        let (Storage::OnChip(memory), Operation::Access(_, Target::Memory(instance))) =
            (touch.storage, kernel.graph.nodes[touch.node].operation)
        else {
            return None;
        };
        let copies = kernel.memories[memory as usize].prediction.geometry.private_copies?;
        (kernel.graph.instances[instance as usize].declared_in == Some(id)).then_some(copies)
    });
    copies.min()
}

/// With the fastest and the slowest memory off the chip, if it goes through that.
fn range(recurrence: &Recurrence, device: Device) -> Option<RangeInclusive<u64>> {
    let off_chip = |operation| match operation {
        Operation::Access(direction, Target::Buffer(_) | Target::Unknown) => Some::<Direction>(direction),
        _ => None,
    };
    let waits = || recurrence.path.iter().filter(|it| it.delay != Delay::NONE);
    let with = |latency: &AccessLatency| {
        let delays =
            waits().map(|it| off_chip(it.operation).map_or(it.delay, |it| access_delay(*latency, it)));
        delays.map(Delay::total).sum::<u64>().div_ceil(CYCLE * recurrence.distance)
    };
    let boards = &device.latencies.off_chip_range;
    let (least, most) = (with(boards.start()), with(boards.end()));
    waits()
        .any(|it| off_chip(it.operation).is_some())
        .then(|| least.min(recurrence.interval)..=most.max(recurrence.interval))
}
