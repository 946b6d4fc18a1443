//! What each kind of piece is worked out from.

use super::causes::Causes;
use super::cells::{Cells, Origin};
use super::liveness::{Liveness, Use};
use super::{Hardware, Piece, Source};
use crate::predict::banking::built::BuiltKernel;
use crate::predict::device::resources::Resources;
use crate::predict::device::units::Platform;
use crate::predict::graph::Graph;
use crate::predict::graph::loops::LoopId;
use crate::predict::graph::node::NodeId;
use std::cell::OnceCell;

pub struct Survey<'a> {
    pub kernel: &'a BuiltKernel<'a>,
    pub graph: &'a Graph,
    pub platform: Platform,
    pub cells: Cells,
    pub liveness: Liveness,
    /// For each node, the innermost rolled loop around it.
    loops: Vec<Option<LoopId>>,
    causes: OnceCell<Causes>,
}

impl<'a> Survey<'a> {
    pub fn of(kernel: &'a BuiltKernel<'a>, source: &impl Source) -> Self {
        let (graph, cells) = (kernel.graph, Cells::of(kernel, source));
        let loops = innermost_loops(graph);
        Self {
            kernel,
            graph,
            platform: Platform {
                family: kernel.family,
                language: source.language(),
                names_memories: graph.buffers.iter().any(|it| source.has_buffer_location(it.parameter)),
            },
            liveness: Liveness::of(kernel, &cells, &loops),
            cells,
            loops,
            causes: OnceCell::new(),
        }
    }

    pub fn causes(&self) -> &Causes {
        self.causes.get_or_init(|| Causes::of(self))
    }

    pub fn stage_of(&self, node: NodeId) -> u32 {
        self.graph.stage_of(node) as u32
    }

    pub fn loop_of(&self, node: NodeId) -> Option<LoopId> {
        self.loops[node.position()?]
    }

    /// The inputs of a node, with each load from registers replaced by the value that it gets.
    pub fn operands(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.graph.nodes.inputs(node).iter().map(|&input| self.cells.forwarded(input))
    }

    pub fn live_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.graph.node_ids().filter(|&node| self.liveness.needs(node))
    }

    /// The values that are used though they are no node's operands: those that registers keep for later, and the
    /// parts of a load of several cells.
    pub fn kept_values(&self) -> impl Iterator<Item = NodeId> {
        let cells = self.cells.all.iter().zip(&self.liveness.uses);
        let kept = cells.filter(|&(cell, &purpose)| purpose != Use::None || cell.is_exposed);
        let stored = kept.flat_map(|(cell, _)| &cell.stores).map(|store| &store.origin);
        let loaded = self.live_nodes().flat_map(|node| self.cells.origins(node));
        stored.chain(loaded).filter_map(|&origin| match origin {
            Origin::Computed(value) => Some(value),
            Origin::Held(_) => None,
        })
    }

    pub fn piece(&self, hardware: Hardware, node: NodeId, count: u64, each: Resources) -> Piece {
        let (stage, position) = (self.stage_of(node), self.graph.nodes[node].position);
        Piece { hardware, stage, position, count, resources: each.times(count) }
    }

    /// The work-items that are under way side by side.
    pub fn lanes(&self) -> u64 {
        self.graph.attributes.simd_lanes.unwrap_or(1).max(1).into()
    }
}

fn innermost_loops(graph: &Graph) -> Vec<Option<LoopId>> {
    let mut rolled = (0..).zip(&graph.loops).filter(|(_, it)| it.copies.is_some()).peekable();
    let mut open = Vec::<(LoopId, NodeId)>::new();
    let innermost = |node: NodeId| {
        while let Some((id, it)) = rolled.next_if(|(_, it)| it.nodes.start <= node) {
            open.push((id, it.nodes.end));
        }
        while open.pop_if(|(_, end)| *end <= node).is_some() {}
        open.last().map(|&(id, _)| id)
    };
    graph.node_ids().map(innermost).collect()
}
