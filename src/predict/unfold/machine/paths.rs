//! The ways through a function: they part at a branch that is decided at run time, and join again.

use super::Machine;
use crate::predict::graph::access::{ArmId, Cause, WHOLE_KERNEL};
use crate::predict::graph::node::{NodeId, Position};
use crate::predict::unfold::branches::{Decision, Share};
use crate::predict::unfold::state::{Contents, State};
use crate::predict::unfold::values::{Datum, Junction, Object, Value};
use smallvec::SmallVec;
use std::rc::Rc;

/// What is known on the way to a block, or out of the function.
#[derive(Clone)]
pub struct Path {
    pub state: State,
    pub share: Share,
    /// What decided between the last two paths that were joined into it.
    selector: NodeId,
    pub returned: Datum,
}

/// Stands for the caller, among the positions of blocks.
pub const RETURN: usize = usize::MAX;

/// Paths by the block that they lead to, the last block first.
#[derive(Default)]
pub struct Paths(SmallVec<[(usize, Path); 2]>);

impl Paths {
    pub fn only(target: usize, path: Path) -> Self {
        Self(smallvec::smallvec![(target, path)])
    }

    /// The path to the first block, which no other of them leads to.
    pub fn pop(&mut self) -> Option<(usize, Path)> {
        self.0.pop()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Machine<'_> {
    /// Leaves the current path, to take it up again later.
    pub fn leave(&mut self) -> Path {
        let (state, share) = (std::mem::take(&mut self.state), self.branches.whole(self.here.when.arm));
        Path { state, share, selector: NodeId::CONSTANT, returned: Datum::UNDEFINED }
    }

    pub fn resume(&mut self, path: Path) {
        (self.state, self.here.when.arm) = (path.state, self.branches.arm_of(path.share, path.selector));
    }

    /// The code after a rolled loop is in no arm of the branches inside it. The loop as a whole is
    /// one branch, in the arm that it was entered from.
    pub fn leave_loop(&mut self, exits: &mut Paths, entry: ArmId, selector: NodeId) {
        if let [(_, only)] = &mut exits.0[..] {
            only.share = self.branches.whole(entry);
            return;
        }
        let shares = self.branches.branch(entry, exits.0.len(), Decision::unknown(selector));
        exits.0.iter_mut().zip(shares).for_each(|((_, path), share)| path.share = share);
    }

    pub fn add_path(&mut self, paths: &mut Paths, target: usize, path: Path) {
        match paths.0.binary_search_by(|(other, _)| target.cmp(other)) {
            Ok(index) => self.join_path(&mut paths.0[index].1, path),
            Err(index) => paths.0.insert(index, (target, path)),
        }
    }

    pub fn add_paths(&mut self, paths: &mut Paths, more: Paths) {
        more.0.into_iter().for_each(|(target, path)| self.add_path(paths, target, path));
    }

    /// Makes `path` hold for `other` too.
    pub fn join_path(&mut self, path: &mut Path, mut other: Path) {
        if !self.branches.are_in_order(path.share, other.share) {
            std::mem::swap(path, &mut other);
        }
        let tests = [&*path, &other].map(|it| [it.selector, self.branches.selector(it.share.arm)]);
        let (share, Decision { condition, selector, .. }) = self.branches.join(path.share, other.share);
        let junction =
            Junction { position: Position { arm: share.arm, ..self.here.position() }, condition, selector };
        (path.share, path.selector) = (share, selector);
        // Whether the `else` of `if (p && q)` runs hangs on both tests, as does the code after a `continue`.
        if self.branches.is_partial(share) {
            let all = tests.into_iter().flatten().chain([selector]).map(|it| Value::UNKNOWN.from(it));
            let latest = self.values.nodes.last().map_or(WHOLE_KERNEL, |it| it.position.arm);
            path.selector = self.values.merge(junction.position, all);
            self.branches.decide_by(share, path.selector, latest);
        }
        path.returned = self.values.join(junction, path.returned, other.returned, 8);
        // Joining works on the current state, as does what escapes in it.
        let current = std::mem::replace(&mut self.state, std::mem::take(&mut path.state));
        self.join_state(junction, &other.state);
        path.state = std::mem::replace(&mut self.state, current);
    }

    /// Makes the current state hold for `other` too.
    fn join_state(&mut self, junction: Junction, other: &State) {
        self.values.steps += other.weight();
        for local in self.state.differences(other) {
            let Some(allocated) = self.stack.locals.get(local as usize) else { continue };
            // It escaped on one path, so what it holds on the other gets away too.
            if allocated.has_escaped {
                other
                    .cells(local)
                    .iter()
                    .for_each(|cell| self.values.escape(cell.datum.value, Cause::Stored));
                self.escape(Object::Local(local), self.here.doubt(Cause::Stored));
                continue;
            }
            let Some(theirs) = other.get(local) else { continue };
            let joined = match self.state.get(local) {
                None => theirs.clone(),
                Some(ours) if ours.cells == theirs.cells => continue,
                Some(ours) => {
                    let selector = if self.is_memory(local) { NodeId::CONSTANT } else { junction.selector };
                    let cells =
                        self.values.join_cells(Junction { selector, ..junction }, &ours.cells, &theirs.cells);
                    Rc::new(Contents { cells, version: self.values.symbols.new_name() })
                }
            };
            *self.state.slot(local) = Some(joined);
        }
        self.settle_escapes();
    }
}
