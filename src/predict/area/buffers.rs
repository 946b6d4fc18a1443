//! The FIFOs in which values wait while the pipeline does. The back end's report calls them state and cluster logic.
//!
//! In `y[i] = x[index[i]] + i`, the load of `x` starts only when that of `index` has come back, and the sum after
//! both. So the loop has two waits, and `i` and the loop's own control have to last through them.

use super::{Area, Hardware, Survey};
use crate::predict::banking::habits::Habits;
use crate::predict::device::resources::Resources;
use crate::predict::graph::access::Direction;
use crate::predict::graph::loops::LoopId;
use crate::predict::graph::node::{NodeId, Operation, Target};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// The iterations that are under way during a wait, at most.
const DEPTH: u64 = 512;

/// The blocks for what lasts through any wait: whether an iteration is valid, whether it is the last, and its counter.
const CONTROL_BLOCKS: u64 = 3;

/// The body of one rolled loop, or the code of a work-item outside any.
#[derive(Default)]
struct Pipeline {
    first: Option<NodeId>,
    /// The most slow accesses that follow each other in one iteration.
    waits: u64,
    /// The blocks for the values that come from one, and last through another.
    held: u64,
    /// Whether it multiplies, computes with floats or reads a RAM, and so is deep.
    is_deep: bool,
    /// What it writes to pipes and off the chip.
    output_bits: u64,
}

/// `slow` are the accesses that take hundreds of cycles.
pub fn add(survey: &Survey, slow: &FxHashSet<NodeId>, area: &mut Area) {
    let (graph, family) = (survey.graph, survey.kernel.family);
    if slow.is_empty() && !family.is_hyperflex() {
        return;
    }
    let block = Habits::of(family).block;
    let off_chip = graph.buffers.iter().flat_map(|buffer| &buffer.accesses);
    let sizes: FxHashMap<_, _> = off_chip.filter_map(|access| Some((access.node, access.size?))).collect();
    let mut pipelines = BTreeMap::<(u32, Option<LoopId>), Pipeline>::new();
    // For each node, how many waits of its own pipeline lie before its result.
    let (mut waits, mut is_held) = (vec![0; graph.nodes.len()], vec![false; graph.nodes.len()]);
    for node in survey.live_nodes() {
        let (around, Some(position)) = (survey.loop_of(node), node.position()) else { continue };
        if around.is_none() && graph.is_single_task {
            continue;
        }
        let pipeline = pipelines.entry((survey.stage_of(node), around)).or_default();
        pipeline.first.get_or_insert(node);
        let is_own = |&input: &NodeId| input < node && survey.loop_of(input) == around;
        // An access also waits for the condition that it is under.
        let arm = graph.nodes[node].position.arm as usize;
        let condition = slow.contains(&node).then(|| graph.selectors[arm]);
        let operands = || {
            survey
                .operands(node)
                .chain(condition)
                .filter(is_own)
                .filter_map(|input| Some((input, input.position()?)))
        };
        let start = operands().map(|(_, input)| waits[input]).max().unwrap_or(0);
        for (input, position) in operands() {
            // What needs no load is computed from the counter, as late as it is needed.
            if (1..start).contains(&waits[position]) && !std::mem::replace(&mut is_held[position], true) {
                pipeline.held += block.count(bits(survey, &sizes, input), DEPTH);
            }
        }
        waits[position] = start + u64::from(slow.contains(&node));
        pipeline.waits = pipeline.waits.max(waits[position]);
        match graph.nodes[node].operation {
            Operation::Access(Direction::Load, _) => pipeline.is_deep |= survey.cells.is_in_ram[position],
            Operation::Access(_, Target::Buffer(_) | Target::Pipe(_)) => {
                pipeline.output_bits = pipeline.output_bits.saturating_add(bits(survey, &sizes, node));
            }
            Operation::Compute(opcode, numeric) => {
                pipeline.is_deep |= numeric.is_float || opcode == spirv::Op::IMul.into()
            }
            _ => {}
        }
    }
    for pipeline in pipelines.into_values() {
        // Results leave a deep pipeline through a FIFO that can take all that are under way when it stalls. At the
        // lower clock of the older families, they are few enough for MLABs.
        let has_exit = pipeline.is_deep && family.is_hyperflex();
        let exit = if has_exit { block.count(pipeline.output_bits, DEPTH) } else { 0 };
        let blocks = (CONTROL_BLOCKS * pipeline.waits + pipeline.held).saturating_add(exit);
        if let Some(first) = pipeline.first.filter(|_| blocks > 0) {
            area.pieces.push(survey.piece(Hardware::Buffers, first, 1, Resources::m20ks(blocks)));
        }
    }
}

/// Those of a node's result, or of what it stores. `sizes` are the bytes of the accesses off the chip.
fn bits(survey: &Survey, sizes: &FxHashMap<NodeId, u64>, node: NodeId) -> u64 {
    let bytes = match survey.graph.nodes[node].operation {
        Operation::Compute(_, numeric) => return u64::from(numeric.bits) * u64::from(numeric.components),
        Operation::Select(bits) => return bits.into(),
        Operation::Address => Some(8),
        Operation::Access(_, Target::Pipe(pipe)) => survey.graph.pipes[pipe as usize].bytes,
        _ => sizes.get(&node).copied(),
    };
    8 * bytes.unwrap_or(4).min(WIDEST_VALUE)
}

/// A longer copy is a loop that moves this many bytes at a time.
const WIDEST_VALUE: u64 = 1024;
