//! What a kernel's graph tells about the unrolling of each of its loops.

use crate::predict::graph::Graph;
use crate::predict::graph::access::Direction;
use crate::predict::graph::loops::{Loop, Trips};
use crate::predict::graph::node::{NodeId, Nodes, Opcode, Operation, Target};
use crate::translate::words::Offset;
use rustc_hash::FxHashSet;
use spirv::Op;

/// A loop in one calling context.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Instance {
    /// The headers of the loops around it, and its own last.
    pub nest: Vec<Offset>,
    pub trips: Option<u64>,
    pub is_rolled: bool,
    pub has_pipe: bool,
    pub sums_floats: bool,
    /// Whether it only shifts the elements of an array, or fills one that another loop shifts.
    pub only_shifts: bool,
}

impl Instance {
    pub fn header(&self) -> Offset {
        self.nest[self.nest.len() - 1]
    }
}

/// Those that are alike are given once.
pub fn of(graph: &Graph) -> Vec<Instance> {
    let (nodes, mut pipes, mut summing) = (&graph.nodes, Vec::new(), FxHashSet::default());
    let is_sum = |node: NodeId| {
        node != NodeId::CONSTANT
            && matches!(nodes[node].operation, Operation::Compute(Opcode::Core(Op::FAdd | Op::FSub), _))
    };
    for node in graph.node_ids() {
        match nodes[node].operation {
            Operation::Access(_, Target::Pipe(_)) => pipes.push(node),
            Operation::Carried(id) if is_sum(nodes.inputs(node)[1]) => _ = summing.insert(id as usize),
            _ => {}
        }
    }
    pipes.sort_unstable();
    let moves: Vec<_> = graph.loops.iter().map(|it| moves(nodes, it)).collect();
    let shifts = moves.iter().filter(|of_loop| of_loop.iter().all(|it| it.is_from_itself));
    let shift_registers: FxHashSet<_> = shifts.flatten().map(|it| it.array).collect();
    let (mut all, mut seen, mut around) = (Vec::new(), FxHashSet::default(), Vec::<usize>::new());
    for (position, it) in graph.loops.iter().enumerate() {
        while around.pop_if(|&mut outer| graph.loops[outer].nodes.end <= it.nodes.start).is_some() {}
        around.push(position);
        let instance = Instance {
            nest: around.iter().map(|&outer| graph.loops[outer].header).collect(),
            trips: if let Trips::Constant(trips) = it.trips { Some(trips) } else { None },
            is_rolled: it.copies.is_some(),
            sums_floats: summing.contains(&position),
            only_shifts: moves[position].iter().any(|it| shift_registers.contains(&it.array)),
            has_pipe: pipes
                .get(pipes.partition_point(|&node| node < it.nodes.start))
                .is_some_and(|&node| node < it.nodes.end),
        };
        all.extend(seen.insert(instance.clone()).then_some(instance));
    }
    all
}

/// A store in a loop that only moves data on the chip.
struct Move {
    array: u32,
    is_from_itself: bool,
}

/// Empty if the loop does more than that.
fn moves(nodes: &Nodes, it: &Loop) -> Vec<Move> {
    let mut moves = Vec::new();
    for node in Nodes::between(&it.nodes) {
        match nodes[node].operation {
            Operation::Access(Direction::Store, Target::Memory(array)) => {
                let load = Operation::Access(Direction::Load, Target::Memory(array));
                let mut values =
                    nodes.inputs(node).iter().skip(1).filter(|&&value| value != NodeId::CONSTANT);
                moves.push(Move {
                    array,
                    is_from_itself: values.any(|&value| nodes[value].operation == load),
                });
            }
            Operation::Access(Direction::Load, Target::Memory(_)) => {}
            Operation::Access(..) => return Vec::new(),
            Operation::Compute(_, numeric) if numeric.is_float => return Vec::new(),
            _ => {}
        }
    }
    moves
}
