//! Which loops the back end does not pipeline. Apart from those that it is told not to, all have loops inside.

use super::schedule::Refusal;
use crate::predict::dependence::body::{Body, Link, Step, StepId};
use crate::predict::dependence::flow::Flow;
use crate::predict::dependence::touch::Storage;
use crate::predict::dependence::values::VertexId;
use crate::predict::graph::loops::{LoopId, Trips};
use crate::predict::graph::node::Operation;
use rustc_hash::FxHashSet;

pub fn find(body: &Body, id: LoopId) -> Option<Refusal> {
    let (flow, graph) = (body.flow, body.flow.kernel.graph);
    let inner = &flow.loops[id as usize].inner;
    if !graph.is_single_task {
        return Some(Refusal::WorkItems);
    } else if graph.loops[id as usize].controls.disables_pipelining {
        return Some(Refusal::Disabled);
    } else if inner.is_empty() {
        return None;
    }
    let entry = |id: LoopId| graph.loops[id as usize].entry;
    let are_exclusive =
        |pair: &&[LoopId]| flow.values.arms.parting(entry(pair[0]), entry(pair[1])).is_exclusive;
    if let Some(pair) = inner.windows(2).find(are_exclusive) {
        Some(Refusal::Divergent(pair[0], pair[1]))
    } else if body.exit.is_some_and(|exit| is_late(body, exit)) {
        Some(Refusal::LateExit)
    } else {
        overtaking(body, id).map(Refusal::OutOfOrder)
    }
}

/// Whether a step needs what a loop inside computes, or what is loaded from a memory.
fn is_late(body: &Body, step: StepId) -> bool {
    let (mut is_seen, mut pending) = (vec![false; body.steps.len()], vec![step]);
    while let Some(step) = pending.pop() {
        let Step::Operation(vertex) = body.steps[step] else { return true };
        if body.flow.touch(vertex).is_some_and(|touch| !matches!(touch.storage, Storage::Pipe(_))) {
            return true;
        }
        let inputs = body.edges_to(step).iter().filter(|edge| matches!(edge.link, Link::Value(_)));
        pending.extend(
            inputs.map(|edge| edge.from).filter(|&from| !std::mem::replace(&mut is_seen[from], true)),
        );
    }
    false
}

/// Whether constants decide a loop's first test, as in `done = false; while (!done)`.
fn always_starts(flow: &Flow, id: LoopId) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), Vec::from_iter(flow.loops[id as usize].exit));
    while let Some(vertex) = pending.pop() {
        let inputs = match flow.values.vertices[vertex].operation {
            Operation::Carried(within) if within == id => &flow.values.inputs(vertex)[..1],
            Operation::Compute(..) | Operation::Select(_) | Operation::Merge => flow.values.inputs(vertex),
            _ => return false,
        };
        pending.extend(inputs.iter().filter_map(|it| it.vertex()).filter(|&it| seen.insert(it)));
    }
    true
}

/// A loop inside, of which a short run could end before a long one that started earlier. Its trips must vary with
/// the outer loop, and it, or a loop inside it, is two deep and may be skipped, as one of unknown trips may.
fn overtaking(body: &Body, outer: LoopId) -> Option<LoopId> {
    let (flow, graph) = (body.flow, body.flow.kernel.graph);
    let is_counted = |id: LoopId| matches!(graph.loops[id as usize].trips, Trips::Constant(_));
    let may_be_skipped = |&id: &LoopId| !is_counted(id) && !always_starts(flow, id);
    let inner = |id: LoopId| flow.loops[id as usize].inner.iter().copied();
    for middle in inner(outer).filter(|&id| !is_counted(id)) {
        let mut below: Vec<_> = inner(middle).collect();
        if below.iter().any(may_be_skipped) && !tested_steps(body, middle).is_empty() {
            return Some(middle);
        }
        while let Some(id) = below.pop() {
            // What a loop in between computes does not count.
            if may_be_skipped(&id)
                && tested_steps(body, id).into_iter().any(|step| body.vertex(step).is_some())
            {
                return Some(id);
            }
            below.extend(inner(id));
        }
    }
    None
}

/// The steps of the outer loop that decide when a loop inside it ends.
fn tested_steps(body: &Body, inner: LoopId) -> Vec<StepId> {
    let (flow, region) = (body.flow, &body.flow.loops[inner as usize]);
    let (mut seen, mut pending) = (FxHashSet::<VertexId>::default(), Vec::from_iter(region.exit));
    let mut steps = Vec::new();
    while let Some(vertex) = pending.pop() {
        if !region.vertices.contains(&vertex) {
            steps.extend(body.step(vertex));
        } else if seen.insert(vertex) {
            // Whether a load is made at all does not change the trips.
            let inputs = flow.values.inputs(vertex);
            let is_access = matches!(flow.values.vertices[vertex].operation, Operation::Access(..));
            pending
                .extend(inputs[..inputs.len() - usize::from(is_access)].iter().filter_map(|it| it.vertex()));
        }
    }
    steps
}
