//! The FIFOs in which work-items wait at barriers. The back end's report counts them as state.
//!
//! No work-item passes a barrier until all of its group have come. So each value that it has before one and uses
//! after it is kept for whole groups.

use super::buffers::CONTROL_BLOCKS;
use super::{Area, Hardware, Source, Survey};
use crate::predict::banking::copies::GROUPS_UNDER_WAY;
use crate::predict::banking::habits::Habits;
use crate::predict::device::resources::Resources;
use crate::predict::graph::node::{NodeId, Operation};
use rustc_hash::FxHashMap;

/// The work-items that the back end allows a group if the kernel does not say.
const DEFAULT_GROUP_SIZE: u64 = 256;

/// Those of any value but a result in floats. Ids and indexes have 64 in the source, but the back end narrows them.
const USUAL_BITS: u64 = 32;

pub fn add(survey: &Survey, source: &impl Source, area: &mut Area) {
    let graph = survey.graph;
    if graph.is_single_task {
        return;
    }
    let is_barrier = |&node: &NodeId| {
        graph.nodes[node].operation == Operation::Effect && source.is_barrier(graph.nodes[node].position.at)
    };
    let barriers: Vec<_> = survey.live_nodes().filter(is_barrier).collect();
    let Some(&first) = barriers.first() else { return };

    let items = graph.attributes.work_items().unwrap_or(DEFAULT_GROUP_SIZE);
    let depth = items.div_ceil(survey.lanes()).saturating_mul(GROUPS_UNDER_WAY);
    let (block, before) =
        (Habits::of(survey.kernel.family).block, |node| barriers.partition_point(|&it| it < node));
    let kept = last_uses(survey).into_iter().map(|(value, last)| {
        let each = block.count(bits(survey, value) * survey.lanes(), depth);
        each.saturating_mul((before(last) - before(value)) as u64)
    });
    let blocks = kept.fold(CONTROL_BLOCKS * barriers.len() as u64, u64::saturating_add);
    area.pieces.push(survey.piece(Hardware::Buffers, first, 1, Resources::m20ks(blocks)));
}

/// Up to where each value that a work-item has of its own is needed.
fn last_uses(survey: &Survey) -> FxHashMap<NodeId, NodeId> {
    let (graph, mut uses) = (survey.graph, FxHashMap::<NodeId, NodeId>::default());
    for user in survey.live_nodes() {
        for value in survey.operands(user).filter(|&value| !survey.causes().is_uniform(value)) {
            let nest = survey.loop_of(user).into_iter().flat_map(|inner| graph.nest(inner));
            let mut bodies = nest.map(|id| &graph.loops[id as usize].nodes);
            // The next iteration needs a value that is carried to it, or that comes from before its loop.
            let lasts_through = if value >= user {
                bodies.next()
            } else {
                bodies.take_while(|body| value < body.start).last()
            };
            let last = uses.entry(value).or_insert(value);
            *last = lasts_through.map_or(user, |body| body.end).max(*last);
        }
    }
    uses
}

fn bits(survey: &Survey, value: NodeId) -> u64 {
    match survey.graph.nodes[value].operation {
        Operation::Compute(_, numeric) if numeric.is_float => {
            u64::from(numeric.bits) * u64::from(numeric.components)
        }
        _ => USUAL_BITS,
    }
}
