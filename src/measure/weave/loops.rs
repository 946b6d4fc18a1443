//! Where a loop is entered, and where an iteration begins.
//!
//! An iteration is a run of the body, as in the prediction. The header of `for (i = 0; i < 8; i++)` runs nine
//! times, so its iterations are counted behind its test. Those of a `do` loop, and of one that has stored
//! something before it first asks whether to go on, are counted in the header.

use crate::translate::flow::blocks::{self, Block, BlockId};
use crate::translate::flow::loops::{LoopId, Loops};
use crate::translate::module::Function;
use crate::translate::source::Module;
use crate::translate::words::{Id, Instruction, Offset};
use smallvec::SmallVec;
use spirv::Op;

/// A place in the code. No block is split for it, so one on a branch that may go elsewhere has a condition.
#[derive(Clone, Copy)]
pub struct Point {
    /// The instruction that it is just before.
    pub at: Offset,
    pub condition: Option<Condition>,
}

#[derive(Clone, Copy)]
pub struct Condition {
    pub value: Id,
    pub is: bool,
}

pub struct Points {
    pub entries: Vec<Point>,
    pub iteration: Point,
    /// Whether its test compares with a constant, other than the 0 that a number of elements is counted down to.
    pub has_constant_bound: bool,
}

/// The blocks and loops of one function.
pub struct Flow<'m> {
    module: &'m Module<'m>,
    blocks: Vec<Block>,
    loops: Loops,
    predecessors: Vec<SmallVec<[BlockId; 2]>>,
    /// By block, its place in reverse postorder.
    ranks: Vec<usize>,
}

/// The branch that decides whether the body runs.
struct Test {
    block: BlockId,
    body: BlockId,
}

impl<'m> Flow<'m> {
    pub fn of(module: &'m Module<'m>, function: &Function) -> Option<Self> {
        let blocks = blocks::of(module, function);
        let loops = Loops::of(module, &blocks)?;
        let (mut predecessors, mut ranks) = (vec![SmallVec::new(); blocks.len()], vec![0; blocks.len()]);
        for (rank, &block) in loops.order.iter().enumerate() {
            ranks[block] = rank;
            blocks[block].successors.iter().for_each(|&next| predecessors[next].push(block));
        }
        Some(Self { module, blocks, loops, predecessors, ranks })
    }

    /// `None` if a switch leads straight into the loop, or the function starts with it.
    pub fn points(&self, header: Id) -> Option<Points> {
        let header = blocks::labelled(self.module, &self.blocks, header).filter(|&header| header > 0)?;
        let id = self.loops.innermost[header]?;
        let outside =
            self.predecessors[header].iter().filter(|&&block| self.ranks[block] < self.ranks[header]);
        let entries = outside.map(|&block| self.on_branch(block, header)).collect::<Option<_>>()?;
        let test = self.leading_test(id);
        let iteration = match test {
            Some(Test { body, .. }) if self.predecessors[body].len() == 1 => self.at_start(body),
            Some(Test { block, body }) => self.on_branch(block, body)?,
            None => self.at_start(header),
        };
        let has_constant_bound = test.is_some_and(|test| self.compares_with_constant(test.block));
        Some(Points { entries, iteration, has_constant_bound })
    }

    /// Follows the loop's condition, whose `&&` and `?:` have blocks of their own, to its first way out.
    fn leading_test(&self, id: LoopId) -> Option<Test> {
        let header = self.loops.all[id].header;
        let mut pending = std::collections::BTreeSet::from([(self.ranks[header], header)]);
        while let Some((_, block)) = pending.pop_first() {
            let next = &self.blocks[block].successors;
            let is_last = next.iter().any(|&next| self.leads_back(next, header));
            if is_last || self.loops.innermost[block] != Some(id) || self.stores(block) {
                return None;
            }
            match next[..] {
                _ if next.iter().all(|&next| self.loops.contains(id, next)) => {
                    pending.extend(next.iter().map(|&next| (self.ranks[next], next)))
                }
                [first, second] if pending.is_empty() && self.branch(block)?.is(Op::BranchConditional) => {
                    return Some(Test {
                        block,
                        body: if self.loops.contains(id, first) { first } else { second },
                    });
                }
                _ => return None,
            }
        }
        None
    }

    /// Whether it is the header, or does nothing but go there.
    fn leads_back(&self, block: BlockId, header: BlockId) -> bool {
        let is_idle = |it: Instruction| {
            self.is_aside(it) || it.is(Op::Branch) || it.is(Op::LifetimeStop) || it.is(Op::Bitcast)
        };
        block == header || (self.blocks[block].successors[..] == [header] && self.code(block).all(is_idle))
    }

    /// Whether it stores to more than a plain variable, as the `i--` of a condition does.
    fn stores(&self, block: BlockId) -> bool {
        let is_variable = |pointer| self.module.variable(self.module.without_casts(pointer)).is_some();
        self.code(block).any(|it| it.is(Op::Store) && !it.id(0).is_some_and(is_variable))
    }

    fn compares_with_constant(&self, block: BlockId) -> bool {
        let comparison = self.branch(block).and_then(|branch| self.module.definition(branch.id(0)?));
        let mut operands = comparison.into_iter().flat_map(|comparison| comparison.ids(2));
        operands.any(|operand| self.module.constant(operand).is_some_and(|bound| bound != 0))
    }

    /// Phis come first in a block.
    fn at_start(&self, block: BlockId) -> Point {
        let last_phi = self.code(block).filter(|it| it.is(Op::Phi)).last();
        let at = last_phi.unwrap_or(self.module.instruction(self.blocks[block].start)).end();
        Point { at, condition: None }
    }

    /// A merge instruction must stay just before its branch.
    fn on_branch(&self, from: BlockId, to: BlockId) -> Option<Point> {
        let (branch, targets) = (self.branch(from)?, &self.blocks[from].successors);
        let condition = match (branch.op()?, &targets[..]) {
            (Op::Branch, _) => None,
            (Op::BranchConditional, &[first, second]) if first != second => {
                Some(Condition { value: branch.id(0)?, is: first == to })
            }
            _ => return None,
        };
        let last = self.code(from).take_while(|it| it.at < branch.at).filter(|&it| !self.is_aside(it)).last();
        Some(Point { at: last.unwrap_or(self.module.instruction(self.blocks[from].start)).end(), condition })
    }

    /// Whether it only says something about other instructions.
    fn is_aside(&self, instruction: Instruction) -> bool {
        let asides = [Op::Line, Op::NoLine, Op::LoopMerge, Op::SelectionMerge, Op::LoopControlINTEL];
        asides.into_iter().any(|op| instruction.is(op)) || self.module.is_debug(instruction)
    }

    fn branch(&self, block: BlockId) -> Option<Instruction<'m>> {
        Some(self.module.instruction(self.blocks[block].terminator?))
    }

    /// The instructions after its label.
    fn code(&self, block: BlockId) -> impl Iterator<Item = Instruction<'m>> {
        let (module, Block { start, end, .. }) = (self.module, &self.blocks[block]);
        let next = move |last: &Instruction| (last.end() < *end).then(|| module.instruction(last.end()));
        std::iter::successors(Some(module.instruction(*start)), next).skip(1)
    }
}
