//! The loops of a function, found from its branches: a loop with no control has no marker.
//!
//! This is Tarjan's test of reducibility ("Testing flow graph reducibility", 1974). A branch to an
//! ancestor in a depth-first search closes a loop, and the loop's blocks are those that lead to that
//! branch without passing its target, the header. Inner loops are found first, and each then counts
//! as one block, so the time is close to linear however deep they nest.

use super::blocks::{self, Block, BlockId};
use crate::translate::module::Indexed;
use crate::translate::words::Offset;
use petgraph::unionfind::UnionFind;
use smallvec::SmallVec;
use spirv::Op;

/// A position in [`Loops::all`].
pub type LoopId = usize;

pub struct Loop {
    pub header: BlockId,
    pub parent: Option<LoopId>,
    /// The blocks that branch back to the header.
    pub latches: SmallVec<[BlockId; 1]>,
    /// Each `OpLoopMerge` or `OpLoopControlINTEL` that holds its controls, in module order.
    pub markers: Vec<Offset>,
    /// 1 for an outermost loop.
    pub depth: usize,
}

pub struct Loops {
    /// Each loop comes before the one around it.
    pub all: Vec<Loop>,
    /// For each block, the innermost loop that holds it.
    pub innermost: Vec<Option<LoopId>>,
    /// The reachable blocks in reverse postorder: each after all that branch forward to it.
    pub order: Vec<BlockId>,
}

/// A depth-first search from the entry.
struct Search {
    preorder: Vec<BlockId>,
    postorder: Vec<BlockId>,
    /// For each block, the positions in `preorder` of itself and its descendants.
    subtrees: Vec<std::ops::Range<usize>>,
}

impl Search {
    fn new(blocks: &[Block]) -> Self {
        let mut search =
            Self { preorder: vec![0], postorder: Vec::new(), subtrees: vec![0..0; blocks.len()] };
        let mut is_seen = vec![false; blocks.len()];
        is_seen[0] = true;
        // The last successor first, so that the first comes first in reverse postorder.
        let mut path = vec![(0, blocks[0].successors.iter().rev())];
        while let Some((block, successors)) = path.last_mut() {
            if let Some(&next) = successors.find(|&&next| !is_seen[next]) {
                is_seen[next] = true;
                search.subtrees[next].start = search.preorder.len();
                search.preorder.push(next);
                path.push((next, blocks[next].successors.iter().rev()));
            } else {
                search.subtrees[*block].end = search.preorder.len();
                search.postorder.push(*block);
                path.pop();
            }
        }
        search
    }

    fn is_ancestor(&self, ancestor: BlockId, block: BlockId) -> bool {
        self.subtrees[ancestor].contains(&self.subtrees[block].start)
    }
}

impl Loops {
    /// `None` if a loop can be entered other than at its header, as by a `goto`.
    pub fn of(module: &Indexed, blocks: &[Block]) -> Option<Self> {
        let mut loops = Self { all: Vec::new(), innermost: vec![None; blocks.len()], order: Vec::new() };
        let runs_forward =
            |(index, block): (BlockId, &Block)| block.successors.iter().all(|&next| next > index);
        if blocks.len() <= 1 && blocks.iter().enumerate().all(runs_forward) {
            loops.order.extend(0..blocks.len());
            return Some(loops);
        }
        let search = Search::new(blocks);
        let mut predecessors = vec![SmallVec::<[BlockId; 2]>::new(); blocks.len()];
        for &block in &search.preorder {
            blocks[block].successors.iter().for_each(|&next| predecessors[next].push(block));
        }
        // The blocks of each loop found so far are one set, and its header stands for it.
        let mut sets = UnionFind::new(blocks.len());
        let mut headers: Vec<BlockId> = (0..blocks.len()).collect();
        for &header in search.preorder.iter().rev() {
            let closes = |latch: &BlockId| search.is_ancestor(header, *latch);
            let latches: SmallVec<_> = predecessors[header].iter().copied().filter(closes).collect();
            if latches.is_empty() {
                continue;
            }
            let id = loops.all.len();
            let mut pending = latches.to_vec();
            loops.all.push(Loop { header, parent: None, latches, markers: Vec::new(), depth: 1 });
            loops.innermost[header] = Some(id);
            while let Some(block) = pending.pop() {
                let block = headers[sets.find_mut(block)];
                if !search.is_ancestor(header, block) {
                    return None;
                }
                if sets.union(header, block) {
                    headers[sets.find_mut(header)] = header;
                    match loops.innermost[block] {
                        Some(inner) => loops.all[inner].parent = Some(id),
                        None => loops.innermost[block] = Some(id),
                    }
                    pending.extend(&predecessors[block]);
                }
            }
        }
        loops.order = search.postorder.into_iter().rev().collect();
        loops.add_depths();
        loops.add_markers(module, blocks);
        Some(loops)
    }

    fn add_depths(&mut self) {
        for id in (0..self.all.len()).rev() {
            self.all[id].depth = self.all[id].parent.map_or(1, |parent| self.all[parent].depth + 1);
        }
    }

    /// The translator leaves stray copies of a marker behind an optimised loop, which name its
    /// header as their merge block.
    fn add_markers(&mut self, module: &Indexed, blocks: &[Block]) {
        let headed_by = |block: BlockId| self.innermost[block].filter(|&id| self.all[id].header == block);
        let mut owned = Vec::new();
        for (id, block) in blocks.iter().enumerate() {
            for marker in module.each(&block.markers) {
                let merge = if marker.is(Op::LoopMerge) { marker.id(0) } else { None };
                let named = merge.and_then(|label| headed_by(blocks::labelled(module, blocks, label)?));
                owned.extend(headed_by(id).or(named).or(self.innermost[id]).map(|owner| (owner, marker.at)));
            }
        }
        owned.into_iter().for_each(|(owner, at)| self.all[owner].markers.push(at));
    }

    /// Whether `block` is in the loop, or in one inside it.
    pub fn contains(&self, outer: LoopId, block: BlockId) -> bool {
        let around = std::iter::successors(self.innermost[block], |&id| self.all[id].parent);
        around.take_while(|&id| self.all[id].depth >= self.all[outer].depth).any(|id| id == outer)
    }
}
