//! What surely happens in a loop: how many trips it makes, and which accesses no branch goes round.

use crate::predict::graph::Graph;
use crate::predict::graph::access::{Access, ArmId, Direction, WHOLE_KERNEL};
use crate::predict::graph::loops::{Loop, LoopId, Trips};
use crate::predict::graph::node::{NodeId, Nodes, Opcode, Operation, Target};
use rustc_hash::FxHashSet;
use spirv::Op;

/// A test that is made of more nodes is no plain comparison with a bound.
const TEST_NODES: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Length {
    /// Some run makes so many whole trips. Unless they vary, every run does.
    AtLeast(u64),
    /// It counts up to a bound that it is given, and that nothing clamps.
    Open,
}

pub struct Certainty<'g> {
    graph: &'g Graph,
    /// For each arm, the innermost around it, or itself, that is more than the way on past a loop's only test.
    conditions: Vec<ArmId>,
}

impl<'g> Certainty<'g> {
    pub fn of(graph: &'g Graph) -> Self {
        let has_one_test = |it: &&Loop| it.copies.is_some_and(|copies| it.exits.len() <= copies as usize);
        let tests: FxHashSet<_> = graph.loops.iter().filter(has_one_test).flat_map(|it| &it.exits).collect();
        let mut conditions = vec![WHOLE_KERNEL];
        for ((id, arm), selector) in (0..).zip(&graph.arms).zip(&graph.selectors).skip(1) {
            conditions.push(if tests.contains(selector) { conditions[arm.parent as usize] } else { id });
        }
        Self { graph, conditions }
    }

    /// Whether nothing but the trips of loops decides if it is made, once `around` is entered.
    pub fn is_unconditional(&self, access: &Access, around: LoopId) -> bool {
        self.conditions[access.when.arm as usize] == self.conditions[self.get(around).entry as usize]
    }

    fn get(&self, id: LoopId) -> &'g Loop {
        &self.graph.loops[id as usize]
    }

    /// That of a loop, in a way that holds for each iteration of `around`, which may be the loop itself.
    pub fn length(&self, id: LoopId, around: LoopId) -> Option<Length> {
        let it = self.get(id);
        let whole = |trips: u64| Length::AtLeast(trips.saturating_sub(self.leaves_midway(it).into()));
        match it.trips {
            _ if it.is_endless => (id == around).then_some(Length::AtLeast(u64::MAX)),
            Trips::Constant(trips) => Some(whole(trips)),
            // The longest run is no shorter than the average.
            Trips::Varying { total, outermost } if id == around => {
                let mut outer = self.graph.nest(id).skip(1).take_while(|&outer| outer >= outermost);
                let runs = outer.try_fold(1u64, |runs, outer| match self.get(outer).trips {
                    Trips::Constant(trips) => runs.checked_mul(trips),
                    _ => None,
                });
                Some(whole(total.div_ceil(runs?.max(1))))
            }
            Trips::Varying { .. } => None,
            Trips::Unknown => {
                let has_one_test = (1..=it.copies? as usize).contains(&it.exits.len());
                (has_one_test && self.is_open(it.exits[0], id, around)).then_some(Length::Open)
            }
        }
    }

    /// A trip that stores before its test counts, even if the test ends it there.
    fn leaves_midway(&self, it: &Loop) -> bool {
        let (Some(&first), Some(&last)) = (it.exits.first(), it.exits.last()) else { return false };
        let direction = |node: NodeId| match self.graph.nodes[node].operation {
            Operation::Access(direction, _) => Some(direction),
            _ => None,
        };
        Nodes::between(&(it.nodes.start..first)).any(|node| direction(node) == Some(Direction::Store))
            && Nodes::between(&(last.max(it.nodes.start)..it.nodes.end)).any(|node| direction(node).is_some())
    }

    /// Whether a test compares sums of counters with something from outside the kernel that `around` does not change.
    fn is_open(&self, test: NodeId, id: LoopId, around: LoopId) -> bool {
        let (nodes, changing) = (&self.graph.nodes, &self.get(around).nodes);
        let (mut pending, mut seen) = (nodes.inputs(test).to_vec(), FxHashSet::default());
        let (mut has_bound, mut has_counter) = (false, false);
        while let Some(node) = pending.pop() {
            if node.position().is_none() || !seen.insert(node) {
                continue;
            }
            match nodes[node].operation {
                _ if seen.len() > TEST_NODES => return false,
                Operation::Carried(own) if own == id => {
                    has_counter = true;
                    pending.extend(nodes.inputs(node));
                }
                Operation::Compute(Opcode::Core(op), _) if is_unclamped(op) => {
                    pending.extend(nodes.inputs(node))
                }
                Operation::Address => pending.extend(nodes.inputs(node)),
                _ if changing.contains(&node) => return false,
                Operation::Input | Operation::Access(_, Target::Buffer(_) | Target::Pipe(_)) => {
                    has_bound = true
                }
                Operation::Carried(_) => {}
                _ => return false,
            }
        }
        has_bound && has_counter
    }
}

/// Whether its result can be as large as its operands allow.
fn is_unclamped(op: Op) -> bool {
    matches!(op, Op::IAdd | Op::ISub | Op::IMul | Op::SDiv | Op::UDiv | Op::SConvert | Op::UConvert)
}
