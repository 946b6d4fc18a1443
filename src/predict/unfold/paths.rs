//! The ways through a function: they part at a branch that is decided at run time, and join again.

use super::machine::Machine;
use super::state::State;
use super::value::Value;
use crate::predict::graph::trace::{Arm, ArmId, WHOLE_KERNEL, common_arm};
use smallvec::SmallVec;

/// What is known on the way to a block, or out of the function.
#[derive(Clone)]
pub struct Path {
    pub state: State,
    pub arm: ArmId,
    /// Whether it comes straight from the branch that made its arm.
    pub is_fresh: bool,
    pub returned: Value,
}

/// Stands for the caller, among the positions of blocks.
pub const RETURN: usize = usize::MAX;

/// Paths by the block that they lead to, the last block first.
#[derive(Default)]
pub struct Paths(SmallVec<[(usize, Path); 2]>);

impl Paths {
    /// The path to the first block, which no other of them leads to.
    pub fn pop(&mut self) -> Option<(usize, Path)> {
        self.0.pop()
    }

    /// The code after a rolled loop is in no arm of the branches inside it.
    pub fn leave_loop(&mut self, arm: ArmId) {
        self.0.iter_mut().for_each(|(_, path)| (path.arm, path.is_fresh) = (arm, false));
    }
}

impl Machine<'_> {
    /// Leaves the current path, to take it up again later.
    pub fn leave(&mut self) -> Path {
        Path {
            state: std::mem::take(&mut self.state),
            arm: self.when.arm,
            is_fresh: false,
            returned: Value::DATA,
        }
    }

    pub fn resume(&mut self, path: Path) {
        (self.state, self.when.arm) = (path.state, path.arm);
    }

    /// Makes `count` arms of a branch in the current one, and returns the first.
    pub fn new_arms(&mut self, count: usize) -> ArmId {
        let arms = &mut self.trace.arms;
        let (parent, first) = (self.when.arm, arms.len() as ArmId);
        arms.extend(std::iter::repeat_n(Arm { parent, first }, count));
        first
    }

    pub fn add_path(&mut self, paths: &mut Paths, target: usize, path: Path) {
        match paths.0.binary_search_by(|(other, _)| target.cmp(other)) {
            Ok(index) => self.join_path(&mut paths.0[index].1, path),
            Err(index) => paths.0.insert(index, (target, path)),
        }
    }

    /// Makes `path` hold for `other` too.
    pub fn join_path(&mut self, path: &mut Path, mut other: Path) {
        if other.arm < path.arm {
            std::mem::swap(path, &mut other);
        }
        let (earlier, later) = (path.arm, other.arm);
        self.joined_on = if later == earlier + 1 { self.conditions.get(&earlier).copied() } else { None };
        path.returned = self.join(path.returned, other.returned, 8);
        // Joining works on the current state, as does what escapes in it.
        let current = std::mem::replace(&mut self.state, std::mem::take(&mut path.state));
        self.join_state(&other.state);
        path.state = std::mem::replace(&mut self.state, current);
        self.joined_on = None;

        path.is_fresh = path.is_fresh && other.is_fresh && self.is_second_condition(earlier, later);
        if path.is_fresh {
            self.replace_branch(earlier, later);
        }
        path.arm = if path.is_fresh { later } else { common_arm(&self.trace.arms, earlier, later) };
    }

    /// `if (a && b)` is two branches, and both lead to the `else`: by the arms `first` and `second`.
    fn is_second_condition(&self, first: ArmId, second: ArmId) -> bool {
        let arms = &self.trace.arms;
        let between = arms[second as usize].parent;
        between != first
            && between != WHOLE_KERNEL
            && arms[between as usize].first == arms[first as usize].first
    }

    /// So that the `else` excludes the `then`, the second branch takes the place of the first.
    fn replace_branch(&mut self, first: ArmId, second: ArmId) {
        let arms = &mut self.trace.arms;
        let (outer, inner) = (arms[first as usize], arms[second as usize]);
        let branch = arms[inner.first as usize..].iter_mut().take_while(|arm| arm.first == inner.first);
        branch.for_each(|arm| arm.parent = outer.parent);
        self.conditions.remove(&inner.first);
    }
}
