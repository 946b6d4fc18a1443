//! The accesses that an optimiser removes. `c[i] += x; c[i] += y;` is one load and one store: the second load
//! gets what was just stored, and then nothing reads the first store. Nothing is forwarded round a loop.

use super::arms::ArmTree;
use super::touch::Touch;
use crate::limits::report::ALIAS_SEARCH;
use crate::predict::graph::access::Access;
use crate::predict::graph::address::Base;
use crate::predict::graph::node::NodeId;

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Kept,
    /// A load gets the value that this earlier access loaded or stored.
    Forwarded(NodeId),
    Overwritten,
}

/// One for each of `touches`, which are in the order of the code.
pub fn fates(touches: &[Touch], arms: &ArmTree) -> Vec<Fate> {
    let mut search = Search { touches, arms, fates: vec![Fate::Kept; touches.len()], kept: Vec::new() };
    let mut by_class: Vec<_> = (0..touches.len()).collect();
    by_class.sort_by_key(|&position| touches[position].class);
    for class in by_class.chunk_by(|&a, &b| touches[a].class == touches[b].class) {
        search.kept.clear();
        class.iter().for_each(|&position| search.add(position));
    }
    search.fates
}

struct Search<'s> {
    touches: &'s [Touch<'s>],
    arms: &'s ArmTree<'s>,
    fates: Vec<Fate>,
    /// The positions of the accesses of this class that are left so far.
    kept: Vec<usize>,
}

impl<'s> Search<'s> {
    fn add(&mut self, position: usize) {
        match (self.stand_in_for(position), self.touches[position].is_store()) {
            (Some(source), false) => {
                self.fates[position] = Fate::Forwarded(self.touches[self.kept[source]].node);
                return;
            }
            (Some(earlier), true) => self.fates[self.kept.remove(earlier)] = Fate::Overwritten,
            (None, _) => {}
        }
        self.kept.push(position);
    }

    /// Among those kept, the access that serves this load, or the store that this one overwrites.
    fn stand_in_for(&self, position: usize) -> Option<usize> {
        let (touch, access) = (&self.touches[position], self.plain(position)?);
        for (index, &before) in self.kept.iter().enumerate().rev().take(ALIAS_SEARCH) {
            let (other, earlier) = (&self.touches[before], self.touches[before].access?);
            if earlier.when.region != access.when.region || earlier.is_ordered {
                return None;
            }
            let is_alike = other.storage == touch.storage && self.plain(before).is_some();
            let stands_in = match touch.is_store() {
                true => other.is_store() && self.covers(access, earlier),
                false => self.covers(earlier, access),
            };
            if is_alike && stands_in {
                return Some(index);
            } else if other.direction != touch.direction && other.may_overlap(touch) {
                return None;
            }
        }
        None
    }

    /// The access, if it goes to one known place and may be optimised.
    fn plain(&self, position: usize) -> Option<&'s Access> {
        let access = self.touches[position].access?;
        let mut neighbours = [position.wrapping_sub(1), position + 1].into_iter();
        let is_split = neighbours.any(|it| self.touches.get(it).is_some_and(|it| it.node == access.node));
        let is_plain = access.is_certain && !access.is_ordered && access.address.base != Base::UNRELATED;
        (is_plain && !is_split).then_some(access)
    }

    /// Whether `whole` happens whenever `part` does, and has all its bytes.
    fn covers(&self, whole: &Access, part: &Access) -> bool {
        let start = u64::try_from(part.address.constant.wrapping_sub(whole.address.constant)).ok();
        let end = start.zip(part.size).map(|(start, size)| start.saturating_add(size));
        whole.address.base == part.address.base
            && end.zip(whole.size).is_some_and(|(end, size)| end <= size)
            && self.arms.encloses(whole.when.arm, part.when.arm)
    }
}
