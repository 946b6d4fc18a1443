//! What is left once dead code is removed: all that leads to an effect, through nodes and through cells.

use super::cells::{CellId, Cells, Origin};
use crate::predict::banking::built::BuiltKernel;
use crate::predict::banking::system::{Ground, MemoryKind};
use crate::predict::graph::Graph;
use crate::predict::graph::access::{Direction, WHOLE_KERNEL};
use crate::predict::graph::loops::LoopId;
use crate::predict::graph::node::{NodeId, Operation, Target};

/// What becomes of the value that a cell holds.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Use {
    #[default]
    None,
    /// It only moves on, to this cell.
    Moves(CellId),
    /// It is computed with, or moves to several cells.
    Tapped,
}

pub struct Liveness {
    nodes: Vec<bool>,
    /// For each cell.
    pub uses: Vec<Use>,
}

struct Search<'a> {
    graph: &'a Graph,
    cells: &'a Cells,
    loops: &'a [Option<LoopId>],
    found: Liveness,
    is_loop_live: Vec<bool>,
    is_arm_live: Vec<bool>,
    is_cell_live: Vec<bool>,
    pending_nodes: Vec<NodeId>,
    pending_cells: Vec<CellId>,
}

impl Liveness {
    /// `loops` has for each node the innermost rolled loop around it.
    pub fn of(kernel: &BuiltKernel, cells: &Cells, loops: &[Option<LoopId>]) -> Self {
        let (graph, count) = (kernel.graph, cells.all.len());
        let mut search = Search {
            graph,
            cells,
            found: Self { nodes: vec![false; graph.nodes.len()], uses: vec![Use::None; count] },
            loops,
            is_loop_live: vec![false; graph.loops.len()],
            is_arm_live: vec![false; graph.arms.len()],
            is_cell_live: vec![false; count],
            pending_nodes: effects(kernel),
            pending_cells: (0..).zip(&cells.all).filter(|(_, it)| it.is_exposed).map(|(id, _)| id).collect(),
        };
        loop {
            if let Some(node) = search.pending_nodes.pop() {
                search.visit_node(node);
            } else if let Some(cell) = search.pending_cells.pop() {
                search.visit_cell(cell);
            } else {
                return search.found;
            }
        }
    }

    /// A store to registers is not needed itself, unless it packs or picks: only its value is.
    pub fn needs(&self, node: NodeId) -> bool {
        node.position().is_some_and(|position| self.nodes[position])
    }
}

/// The back end keeps each store to a RAM that is ever read, even if nothing comes of what is read.
fn effects(kernel: &BuiltKernel) -> Vec<NodeId> {
    let graph = kernel.graph;
    let has_effect = |&node: &NodeId| match graph.nodes[node].operation {
        Operation::Access(_, Target::Pipe(_)) => true,
        Operation::Access(direction, Target::Buffer(_) | Target::Unknown) => direction == Direction::Store,
        Operation::Task(..) | Operation::Effect | Operation::Unknown => true,
        _ => false,
    };
    let mut effects: Vec<_> = graph.node_ids().filter(has_effect).collect();
    let off_chip = graph.buffers.iter().flat_map(|buffer| &buffer.accesses);
    effects.extend(off_chip.filter(|access| access.is_ordered).map(|access| access.node));
    for memory in &kernel.memories {
        let system = &memory.prediction.system;
        if system.kind != MemoryKind::Registers && system.ground != Ground::NeverRead {
            let stores = memory.accesses.iter().filter(|access| access.site.direction == Direction::Store);
            effects.extend(stores.map(|store| store.node));
        }
    }
    effects
}

impl Search<'_> {
    fn visit_node(&mut self, node: NodeId) {
        if node.position().is_none_or(|position| std::mem::replace(&mut self.found.nodes[position], true)) {
            return;
        }
        let cells = self.cells;
        self.pending_nodes.extend(self.graph.nodes.inputs(node).iter().map(|&input| cells.forwarded(input)));
        cells.origins(node).iter().for_each(|&origin| self.need(origin, Use::Tapped));
        self.need_conditions(node);
    }

    fn visit_cell(&mut self, cell: CellId) {
        if std::mem::replace(&mut self.is_cell_live[cell as usize], true) {
            return;
        }
        for store in &self.cells.all[cell as usize].stores {
            self.need(store.origin, Use::Moves(cell));
            self.need_conditions(store.node);
        }
    }

    fn need(&mut self, origin: Origin, purpose: Use) {
        match origin {
            Origin::Computed(node) => self.pending_nodes.push(node),
            Origin::Held(cell) => {
                let known = &mut self.found.uses[cell as usize];
                *known = if *known == Use::None || *known == purpose { purpose } else { Use::Tapped };
                self.pending_cells.push(cell);
            }
        }
    }

    /// Those of the loops and the branches around a node.
    fn need_conditions(&mut self, node: NodeId) {
        let mut around = node.position().and_then(|position| self.loops[position]);
        while let Some(id) = around
            && !std::mem::replace(&mut self.is_loop_live[id as usize], true)
        {
            let it = &self.graph.loops[id as usize];
            self.pending_nodes.extend(it.exits.iter().map(|&exit| self.cells.forwarded(exit)));
            around = it.parent;
        }
        let mut arm = self.graph.nodes[node].position.arm;
        while arm != WHOLE_KERNEL && !std::mem::replace(&mut self.is_arm_live[arm as usize], true) {
            self.pending_nodes.push(self.graph.selectors[arm as usize]);
            arm = self.graph.arms[arm as usize].parent;
        }
    }
}
