//! The arms of the branches that are decided at run time, and which arm two paths are in once they meet.
//!
//! Take `if (a) { if (b) continue; } x[i] = 0;`. Two paths lead to the store, and the innermost arm
//! that holds both is the loop's whole body. Yet the store is not sure to happen, since a third path
//! went round it. To tell, each branch shares out its arm's credit among its own arms, and paths that
//! meet add theirs up. Only with all of an arm's credit is a path back in that arm. This is Mattern's
//! credit recovery (1989), with sums of hashes in place of fractions, which would grow without end.

use super::symbols::Int;
use crate::predict::graph::access::{Arm, ArmId, WHOLE_KERNEL};
use crate::predict::graph::node::NodeId;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// Some of the executions that reach an arm.
#[derive(Clone, Copy)]
pub struct Share {
    /// The innermost arm that holds them all.
    pub arm: ArmId,
    credit: u64,
    /// Whether they come straight from the branch that made the arm.
    is_fresh: bool,
}

/// What decides a branch.
#[derive(Clone, Copy)]
pub struct Decision {
    /// For an `if`, what is true in its first arm and false in its second.
    pub condition: Option<Int>,
    pub selector: NodeId,
    /// Whether the lanes of a SIMD kernel may take different arms.
    pub varies: bool,
}

impl Decision {
    pub const fn unknown(selector: NodeId) -> Self {
        Self { condition: None, selector, varies: true }
    }
}

#[derive(Clone, Copy)]
struct Record {
    arm: Arm,
    decision: Decision,
    credit: u64,
    depth: u32,
    /// An ancestor, so chosen that any other is a logarithmic number of jumps away (Myers, "An
    /// applicative random-access stack", 1983). An unrolled search nests thousands of arms.
    jump: ArmId,
}

pub struct Branches(Vec<Record>);

impl Branches {
    pub fn new() -> Self {
        let arm = Arm { parent: WHOLE_KERNEL, first: WHOLE_KERNEL };
        let decision = Decision { varies: false, ..Decision::unknown(NodeId::CONSTANT) };
        Self(vec![Record { arm, decision, credit: 0, depth: 0, jump: WHOLE_KERNEL }])
    }

    fn get(&self, arm: ArmId) -> &Record {
        &self.0[arm as usize]
    }

    /// The id that the next arm will get.
    pub fn next(&self) -> ArmId {
        self.0.len() as ArmId
    }

    pub fn truncate(&mut self, first: ArmId) {
        self.0.truncate(first as usize);
    }

    pub fn whole(&self, arm: ArmId) -> Share {
        Share { arm, credit: self.get(arm).credit, is_fresh: false }
    }

    fn record(&self, arm: Arm, decision: Decision, credit: u64) -> Record {
        let parent = self.get(arm.parent);
        let (near, far) = (self.get(parent.jump), self.get(self.get(parent.jump).jump));
        let jump = if parent.depth - near.depth == near.depth - far.depth { near.jump } else { arm.parent };
        Record { arm, decision, credit, depth: parent.depth + 1, jump }
    }

    /// Makes the `count` arms of a branch in `parent`.
    pub fn branch(
        &mut self,
        parent: ArmId,
        count: usize,
        decision: Decision,
    ) -> impl Iterator<Item = Share> + use<> {
        let (first, mut left) = (self.next(), self.get(parent).credit);
        let mut shares = smallvec::SmallVec::<[Share; 2]>::new();
        for arm in (first..).take(count) {
            let is_last = shares.len() + 1 == count;
            let credit =
                if is_last { left } else { BuildHasherDefault::<DefaultHasher>::new().hash_one(arm) };
            left = left.wrapping_sub(credit);
            self.0.push(self.record(Arm { parent, first }, decision, credit));
            shares.push(Share { arm, credit, is_fresh: true });
        }
        shares.into_iter()
    }

    /// The arm for the code that `share` runs: a new one, which excludes no other, if it lacks some credit.
    pub fn arm_of(&mut self, share: Share, selector: NodeId) -> ArmId {
        if share.credit == self.get(share.arm).credit {
            return share.arm;
        }
        let arm = Arm { parent: share.arm, first: self.next() };
        self.0.push(self.record(arm, Decision::unknown(selector), share.credit));
        arm.first
    }

    /// The arms just inside the innermost one that holds both, if neither holds the other. Else that one, twice.
    fn parting(&self, mut a: ArmId, mut b: ArmId) -> (ArmId, ArmId) {
        let rise = |mut arm: ArmId, depth: u32| {
            while self.get(arm).depth > depth {
                let Record { jump, arm: Arm { parent, .. }, .. } = *self.get(arm);
                arm = if self.get(jump).depth >= depth { jump } else { parent };
            }
            arm
        };
        (a, b) = (rise(a, self.get(b).depth), rise(b, self.get(a).depth));
        while self.get(a).arm.parent != self.get(b).arm.parent && a != b {
            let (first, second) = (self.get(a), self.get(b));
            (a, b) = if first.jump == second.jump {
                (first.arm.parent, second.arm.parent)
            } else {
                (first.jump, second.jump)
            };
        }
        (a, b)
    }

    /// What two shares make together, and what decides between them. The condition is true for `a`,
    /// if they are in the order of their arms.
    pub fn join(&mut self, a: Share, b: Share) -> (Share, Decision) {
        let credit = a.credit.wrapping_add(b.credit);
        let (side_of_a, side_of_b) = self.parting(a.arm, b.arm);
        let Record { arm: Arm { parent, first }, decision, .. } = *self.get(side_of_a);
        if side_of_a == side_of_b {
            let inner = self.get(a.arm.max(b.arm)).decision.selector;
            return (Share { arm: side_of_a, credit, is_fresh: false }, Decision::unknown(inner));
        }
        let is_if = side_of_a == first && side_of_b == first + 1 && self.get(side_of_b).arm.first == first;
        let decision = if is_if { decision } else { Decision::unknown(decision.selector) };
        // In `if (p && q)`, both branches lead straight to the `else`.
        let (outer, inner) = (a.arm.min(b.arm), a.arm.max(b.arm));
        let between = self.get(inner).arm.parent;
        let is_second_test = a.is_fresh
            && b.is_fresh
            && between != outer
            && between != WHOLE_KERNEL
            && self.get(between).arm.first == self.get(outer).arm.first
            && self.is_last_branch(inner);
        if is_second_test {
            self.replace_branch(outer, inner, credit);
            return (Share { arm: inner, credit, is_fresh: true }, decision);
        }
        (Share { arm: parent, credit, is_fresh: false }, decision)
    }

    pub fn selector(&self, arm: ArmId) -> NodeId {
        self.get(arm).decision.selector
    }

    /// Whether what [`Self::join`] gave still lacks some of the paths that parted.
    pub fn is_partial(&self, joined: Share) -> bool {
        joined.is_fresh || joined.credit != self.get(joined.arm).credit
    }

    /// If [`Self::join`] has made two branches one, gives that the selector of both. Code that has
    /// already run in one of its arms cannot wait for that. `latest` is the arm of the last node.
    pub fn decide_by(&mut self, joined: Share, selector: NodeId, latest: ArmId) {
        let first = self.get(joined.arm).arm.first;
        if joined.is_fresh && latest < first {
            self.0[first as usize..].iter_mut().for_each(|record| record.decision.selector = selector);
        }
    }

    /// Whether two shares are in the order of the arms in which they part.
    pub fn are_in_order(&self, a: Share, b: Share) -> bool {
        let (side_of_a, side_of_b) = self.parting(a.arm, b.arm);
        side_of_a <= side_of_b
    }

    fn is_last_branch(&self, arm: ArmId) -> bool {
        self.get(self.next() - 1).arm.first == self.get(arm).arm.first
    }

    /// So that the `else` excludes the `then`, the second branch takes the place of the first.
    fn replace_branch(&mut self, outer: ArmId, inner: ArmId, credit: u64) {
        let (outer, first) = (*self.get(outer), self.get(inner).arm.first);
        self.0[inner as usize].credit = credit;
        for arm in first..self.next() {
            let Record { decision, credit, .. } = *self.get(arm);
            let decision =
                Decision { condition: None, varies: decision.varies || outer.decision.varies, ..decision };
            self.0[arm as usize] = self.record(Arm { parent: outer.arm.parent, first }, decision, credit);
        }
    }

    /// For each arm, the one that stands for it in another SIMD lane. Arms exclude each other across
    /// lanes only if all lanes take the same.
    pub fn for_another_lane(&mut self, count: ArmId) -> Vec<ArmId> {
        let mut twins = vec![WHOLE_KERNEL];
        for id in 1..count {
            let Record { arm: Arm { parent, first }, decision, credit, .. } = *self.get(id);
            let (is_shared, twin) = (!decision.varies && twins[parent as usize] == parent, self.next());
            twins.push(if is_shared { id } else { twin });
            if !is_shared {
                let arm = Arm { parent: twins[parent as usize], first: twins[first as usize] };
                self.0.push(self.record(arm, decision, credit));
            }
        }
        twins
    }

    pub fn finish(self) -> (Vec<Arm>, Vec<NodeId>) {
        self.0.into_iter().map(|record| (record.arm, record.decision.selector)).unzip()
    }
}
