//! How two arms lie to each other, in constant time. An unrolled search nests thousands of them.

use crate::predict::graph::access::{Arm, ArmId, WHOLE_KERNEL};
use std::ops::Range;

/// How far up a common arm is looked for. Arms that are further apart are taken not to exclude each other.
const LEVELS: usize = 64;

pub struct ArmTree<'a> {
    arms: &'a [Arm],
    /// Each arm and those inside it, as a range of their numbers in preorder.
    spans: Vec<Range<u32>>,
    /// For the first arm of each branch, its last.
    last: Vec<ArmId>,
}

/// Where the paths to two arms part.
#[derive(Clone, Copy)]
pub struct Parting {
    /// The innermost arm that holds both.
    pub within: ArmId,
    /// Whether they are on different sides of one branch, so that at most one runs.
    pub is_exclusive: bool,
}

impl<'a> ArmTree<'a> {
    pub fn new(arms: &'a [Arm]) -> Self {
        let mut sizes = vec![1; arms.len()];
        for id in (1..arms.len()).rev() {
            sizes[arms[id].parent as usize] += sizes[id];
        }
        let (mut spans, mut last) = (vec![0..1; arms.len()], vec![WHOLE_KERNEL; arms.len()]);
        // A span grows to its full size as the arms inside it are numbered.
        for (id, arm) in arms.iter().enumerate().skip(1) {
            let start = spans[arm.parent as usize].end;
            spans[arm.parent as usize].end += sizes[id];
            spans[id] = start..start + 1;
            last[arm.first as usize] = id as ArmId;
        }
        Self { arms, spans, last }
    }

    pub fn get(&self, arm: ArmId) -> Arm {
        self.arms[arm as usize]
    }

    /// Whether every path into `inner` goes through `outer`.
    pub fn encloses(&self, outer: ArmId, inner: ArmId) -> bool {
        self.spans[outer as usize].contains(&self.spans[inner as usize].start)
    }

    /// The arms of the branch that `arm` is one of.
    pub fn branch(&self, arm: ArmId) -> Range<ArmId> {
        let first = self.get(arm).first;
        first..self.last[first as usize] + 1
    }

    pub fn parting(&self, mut a: ArmId, b: ArmId) -> Parting {
        if self.encloses(a, b) || self.encloses(b, a) {
            return Parting { within: a.min(b), is_exclusive: false };
        }
        for _ in 0..LEVELS {
            let within = self.get(a).parent;
            if self.encloses(within, b) {
                let Range { start, end } = self.branch(a);
                let branch = self.spans[start as usize].start..self.spans[end as usize - 1].end;
                return Parting { within, is_exclusive: branch.contains(&self.spans[b as usize].start) };
            }
            a = within;
        }
        Parting { within: WHOLE_KERNEL, is_exclusive: false }
    }
}
