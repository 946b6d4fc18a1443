//! What makes each value change: data, or only the counters of the loops around it.
//!
//! In `x[i < 2 ? i + 8 : i]`, nothing but `i` moves the index. So it takes no more values than the loop has trips.

use super::Survey;
use crate::predict::graph::loops::Trips;
use crate::predict::graph::node::{NodeId, Opcode, Operation};
use spirv::Op;

#[derive(Clone, Copy, Default)]
struct Cause {
    /// What is read from a memory or a pipe.
    is_data: bool,
    /// A work-item's own id.
    is_own_id: bool,
    /// That id, after more than sums and conversions.
    is_scaled_id: bool,
    /// Those, an argument, or anything else that no counter decides.
    is_open: bool,
    /// A bit for each level of the nest whose counter it follows, the outermost lowest.
    levels: u32,
}

impl Cause {
    const OPEN: Self =
        Self { is_data: false, is_own_id: false, is_scaled_id: false, is_open: true, levels: 0 };

    fn and(self, other: Self) -> Self {
        Self {
            is_data: self.is_data | other.is_data,
            is_own_id: self.is_own_id | other.is_own_id,
            is_scaled_id: self.is_scaled_id | other.is_scaled_id,
            is_open: self.is_open | other.is_open,
            levels: self.levels | other.levels,
        }
    }
}

/// Whether it may turn consecutive values into others.
fn scales(operation: Operation) -> bool {
    match operation {
        Operation::Compute(opcode, _) => {
            !matches!(opcode, Opcode::Core(Op::IAdd | Op::SConvert | Op::UConvert))
        }
        Operation::Select(_) => true,
        _ => false,
    }
}

pub struct Causes(Vec<Cause>);

impl Causes {
    pub fn of(survey: &Survey) -> Self {
        let graph = survey.graph;
        let mut causes = Self(vec![Cause::default(); graph.nodes.len()]);
        // The second pass takes them round the loops.
        for node in survey.live_nodes().chain(survey.live_nodes()) {
            let own = match graph.nodes[node].operation {
                Operation::Compute(..) | Operation::Address | Operation::Select(_) => Cause::default(),
                Operation::Carried(around) => 1u32
                    .checked_shl(graph.nest(around).count() as u32 - 1)
                    .map_or(Cause::OPEN, |levels| Cause { levels, ..Cause::default() }),
                Operation::Access(..) => {
                    Cause { is_data: survey.cells.origins(node).is_empty(), ..Cause::OPEN }
                }
                _ => {
                    Cause { is_own_id: graph.own_ids.contains(&graph.nodes[node].position.at), ..Cause::OPEN }
                }
            };
            let mut all = survey.operands(node).map(|input| causes.get(input)).fold(own, Cause::and);
            all.is_scaled_id |= all.is_own_id && scales(graph.nodes[node].operation);
            if let Some(position) = node.position() {
                causes.0[position] = all;
            }
        }
        causes
    }

    fn get(&self, node: NodeId) -> Cause {
        node.position().map(|position| self.0[position]).unwrap_or_default()
    }

    fn of_address(&self, survey: &Survey, access: NodeId) -> Cause {
        survey.operands(access).next().map_or(Cause::OPEN, |address| self.get(address))
    }

    /// Whether the address of an access depends on data.
    pub fn is_indirect(&self, survey: &Survey, access: NodeId) -> bool {
        self.of_address(survey, access).is_data
    }

    /// Whether the address of an access follows a work-item's own id.
    pub fn follows_own_id(&self, survey: &Survey, access: NodeId) -> bool {
        self.of_address(survey, access).is_own_id
    }

    /// Whether the address of an access is a work-item's own id, with nothing but other values added.
    pub fn is_own_id(&self, survey: &Survey, access: NodeId) -> bool {
        let cause = self.of_address(survey, access);
        cause.is_own_id && !cause.is_scaled_id && !cause.is_data
    }

    /// Whether a value is the same for all work-items of a group, wherever they are in their loops.
    pub fn is_uniform(&self, node: NodeId) -> bool {
        let cause = self.get(node);
        !cause.is_data && !cause.is_own_id && cause.levels == 0
    }

    /// The most addresses that an access can have, if only counters with known trips move it.
    pub fn most_addresses(&self, survey: &Survey, access: NodeId) -> Option<u64> {
        let (graph, cause, inner) = (survey.graph, self.of_address(survey, access), survey.loop_of(access)?);
        let levels = (0..graph.nest(inner).count() as u32).rev();
        let followed = graph
            .nest(inner)
            .zip(levels)
            .filter(|&(_, level)| level >= u32::BITS || cause.levels >> level & 1 == 1);
        let mut iterations = followed.map(|(id, _)| {
            let it = &graph.loops[id as usize];
            let Trips::Constant(trips) = it.trips else { return None };
            Some(trips.div_ceil(it.copies?.max(1).into()))
        });
        if cause.is_open { None } else { iterations.try_fold(1, |count: u64, each| count.checked_mul(each?)) }
    }
}
