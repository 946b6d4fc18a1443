//! Follows values through the arrays that are kept in registers, as scalar replacement of aggregates does.
//!
//! An array is cut into cells wherever an access starts or ends. Within a region, a load gets what the last store
//! to its cell has left. Any other gets what the cell held before, and a store of that is only a move:
//!
//! ```text
//! t = a[2];  a[2] = a[1];  a[1] = a[0];  a[0] = t;  a[0] = a[0] + x;
//!
//! cell 2 takes what cell 1 held        the store of t is overwritten, and so is dropped
//! cell 1 takes what cell 0 held        the sum gets what cell 2 held
//! cell 0 takes the sum
//! ```

use super::Source;
use crate::predict::banking::built::BuiltKernel;
use crate::predict::banking::system::MemoryKind;
use crate::predict::graph::Graph;
use crate::predict::graph::access::{Access, Direction, When, encloses};
use crate::predict::graph::node::{NodeId, Opcode, Operation};
use smallvec::SmallVec;
use spirv::Op;
use std::ops::Range;

/// An array whose accesses cover more cells than this, on average, stays in one piece. That keeps the work linear.
const CELLS_FOR_EACH_ACCESS: usize = 64;

/// A position in [`Cells::all`].
pub type CellId = u32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// What a cell held before the region stored to it.
    Held(CellId),
    /// The value of a node, or for a store what its inputs pack together.
    Computed(NodeId),
}

pub struct Cell {
    /// 0 for an array that is left in one piece.
    pub bytes: u64,
    /// Whether something outside the graph may read it.
    pub is_exposed: bool,
    /// Those that are not overwritten before anything can see them.
    pub stores: SmallVec<[Store; 1]>,
    /// Whether the last of them is sure to have written it, and has only been read by loads that it was forwarded to.
    is_fresh: bool,
}

#[derive(Clone, Copy)]
pub struct Store {
    pub node: NodeId,
    pub origin: Origin,
    pub when: When,
    /// Whether its value is known when compiling.
    pub is_constant: bool,
}

#[derive(Default)]
pub struct Cells {
    pub all: Vec<Cell>,
    /// For each node, whether it is an access to a RAM or a ROM.
    pub is_in_ram: Vec<bool>,
    loads: Vec<Load>,
    /// For each node that is a load from registers, its position in `loads`.
    load_positions: Vec<Option<u32>>,
}

struct Load {
    cells: Range<CellId>,
    /// One for each of them.
    origins: SmallVec<[Origin; 1]>,
}

/// An access, with the cells that it covers.
struct Covering<'g> {
    access: &'g Access,
    cells: Range<CellId>,
}

impl Cells {
    pub fn of(kernel: &BuiltKernel, source: &impl Source) -> Self {
        let graph = kernel.graph;
        let mut cells = Self {
            is_in_ram: vec![false; graph.nodes.len()],
            load_positions: vec![None; graph.nodes.len()],
            ..Self::default()
        };
        let rams = kernel.memories.iter().filter(|it| it.prediction.system.kind != MemoryKind::Registers);
        for position in rams.flat_map(|ram| ram.accesses).filter_map(|access| access.node.position()) {
            cells.is_in_ram[position] = true;
        }
        let mut coverings = Vec::new();
        for instance in &graph.instances {
            let is_in_ram = |access: &Access| access.node.position().is_some_and(|it| cells.is_in_ram[it]);
            if instance.accesses.iter().all(is_in_ram) {
                continue;
            }
            // A copy of a struct may cover both a RAM and registers.
            let accesses: Vec<_> =
                instance.accesses.iter().filter(|it| it.is_copy || !is_in_ram(it)).collect();
            let is_exposed =
                instance.escape.or(instance.doubt).is_some() || source.is_global(instance.variable);
            cells.cut(&accesses, is_exposed, &mut coverings);
        }
        coverings.sort_by_key(|covering| covering.access.node);
        for covering in coverings {
            match covering.access.site.direction {
                Direction::Load => cells.load(graph, covering),
                Direction::Store => cells.store(graph, covering),
            }
        }
        cells
    }

    /// Adds the cells of one variable.
    fn cut<'g>(&mut self, accesses: &[&'g Access], is_exposed: bool, coverings: &mut Vec<Covering<'g>>) {
        let first = self.all.len() as CellId;
        let cell = |bytes| Cell { bytes, is_exposed, stores: SmallVec::new(), is_fresh: false };
        let Some((edges, spans)) = spans(accesses) else {
            self.all.push(cell(0));
            return coverings
                .extend(accesses.iter().map(|&access| Covering { access, cells: first..first + 1 }));
        };
        self.all.extend(edges.windows(2).map(|pair| cell(pair[1] - pair[0])));
        let covering = |(&access, span): (_, Range<usize>)| Covering {
            access,
            cells: first + span.start as CellId..first + span.end as CellId,
        };
        coverings.extend(accesses.iter().zip(spans).map(covering));
    }

    fn load(&mut self, graph: &Graph, Covering { access, cells }: Covering) {
        let origin = |id: CellId| {
            let cell = &mut self.all[id as usize];
            match cell.stores.last() {
                Some(last) if cell.is_fresh && covers(graph, last.when, access.when) => last.origin,
                _ => {
                    cell.is_fresh = false;
                    Origin::Held(id)
                }
            }
        };
        let origins = cells.clone().map(origin).collect();
        if let Some(position) = access.node.position() {
            self.load_positions[position] = Some(self.loads.len() as u32);
            self.loads.push(Load { cells, origins });
        }
    }

    fn as_load(&self, node: NodeId) -> Option<&Load> {
        Some(&self.loads[self.load_positions[node.position()?]? as usize])
    }

    fn store(&mut self, graph: &Graph, Covering { access, cells }: Covering) {
        let (node, when) = (access.node, access.when);
        let value = match graph.nodes.inputs(node) {
            [NodeId::CONSTANT, value] => self.forwarded(*value),
            _ => node,
        };
        let moved = self
            .as_load(without_conversions(graph, value))
            .filter(|load| self.are_alike(&load.cells, &cells));
        let moved = moved.map(|load| load.origins.clone());
        let is_constant = value == NodeId::CONSTANT || access.initialises || access.is_fill;
        for (position, id) in cells.enumerate() {
            let cell = &mut self.all[id as usize];
            let is_sure = cell.bytes > 0 && access.is_certain && !access.is_ordered;
            if is_sure
                && cell.is_fresh
                && cell.stores.last().is_some_and(|last| covers(graph, when, last.when))
            {
                cell.stores.pop();
            }
            let origin = moved.as_ref().map_or(Origin::Computed(value), |origins| origins[position]);
            cell.stores.push(Store { node, origin, when, is_constant });
            cell.is_fresh = is_sure;
        }
    }

    /// Whether two runs of cells have the same known sizes.
    fn are_alike(&self, a: &Range<CellId>, b: &Range<CellId>) -> bool {
        let bytes = |id: CellId| self.all[id as usize].bytes;
        a.len() == b.len() && a.clone().zip(b.clone()).all(|(a, b)| bytes(a) == bytes(b) && bytes(a) > 0)
    }

    /// What each cell gives to a load from registers. Any other node has none.
    pub fn origins(&self, load: NodeId) -> &[Origin] {
        self.as_load(load).map_or(&[], |load| &load.origins)
    }

    /// The node whose value a load from registers gets, if there is one; or else `node` itself.
    pub fn forwarded(&self, node: NodeId) -> NodeId {
        match self.origins(node) {
            &[Origin::Computed(value)] => value,
            _ => node,
        }
    }
}

/// The offsets at which accesses start or end, in order, and between which of them each access lies. `None`
/// if any has a run-time index.
fn spans(accesses: &[&Access]) -> Option<(Vec<u64>, Vec<Range<usize>>)> {
    if !accesses.iter().all(|access| access.address.is_constant()) {
        return None;
    }
    let bytes = |access: &&Access| {
        let start = u64::try_from(access.address.constant).ok()?;
        Some(start..start.checked_add(access.size?)?)
    };
    let bytes: Vec<_> = accesses.iter().map(bytes).collect::<Option<_>>()?;
    let mut edges: Vec<_> = bytes.iter().flat_map(|bytes| [bytes.start, bytes.end]).collect();
    edges.sort_unstable();
    edges.dedup();
    let position = |edge| edges.partition_point(|&other| other < edge);
    let spans: Vec<_> = bytes.iter().map(|bytes| position(bytes.start)..position(bytes.end)).collect();
    let covered: usize = spans.iter().map(Range::len).sum();
    (covered <= CELLS_FOR_EACH_ACCESS * accesses.len()).then_some((edges, spans))
}

/// Whether `outer` happens whenever `inner` does, with no rolled loop between them.
pub fn covers(graph: &Graph, outer: When, inner: When) -> bool {
    outer.region == inner.region && encloses(&graph.arms, outer.arm, inner.arm)
}

/// A `bool` or an `ac_int` is narrowed when it is loaded, and widened again when it is stored.
fn without_conversions(graph: &Graph, mut node: NodeId) -> NodeId {
    const MOST_CONVERSIONS: usize = 4;
    for _ in 0..MOST_CONVERSIONS {
        match graph.nodes.operation(node) {
            Some(Operation::Compute(Opcode::Core(Op::SConvert | Op::UConvert), _)) => {
                node = graph.nodes.inputs(node)[0];
            }
            _ => break,
        }
    }
    node
}
