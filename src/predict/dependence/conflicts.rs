//! Finds the pairs of accesses in a loop that must keep their order, without asking about every pair.
//!
//! Unrolled, `t[x][k] += t[y][k]` is thousands of accesses. Those of one `k` make a *lane*: they agree modulo the
//! size of a row, so they never meet those of another. Neighbours that no such rule parts, as in `a[x + k]`, make a
//! *burst*, which the back end fuses into one access. Only the bursts of one lane are compared in pairs.

use super::arms::ArmTree;
use super::footprint::{Footprint, gcd, last_iteration};
use super::touch::{Storage, Touch};
use crate::predict::graph::Graph;
use crate::predict::graph::address::Base;
use crate::predict::graph::loops::{LoopId, SafeLength};
use crate::predict::graph::node::{Operation, Target};
use std::ops::Range;

/// The most bursts of stores in a lane that are each compared with all others. More are all taken to meet.
const PAIRED_STORES: usize = 32;

/// How many earlier accesses of its lane each is kept in order with, within one iteration.
const RECENT: usize = 32;

/// One access waits for another. Both are positions among the touches that were given.
#[derive(Clone, Copy)]
pub struct Conflict {
    pub from: usize,
    pub to: usize,
    /// In iterations.
    pub distance: u64,
    /// Whether it waits only for the other to start, since both are parts of one access.
    pub is_fused: bool,
}

pub struct Conflicts {
    pub pairs: Vec<Conflict>,
    /// For each access, whether the loop may change what it finds.
    pub is_disturbed: Vec<bool>,
}

struct Member {
    position: usize,
    footprint: Footprint,
}

struct Burst {
    /// In the order of the code.
    positions: Vec<usize>,
    footprint: Footprint,
    /// The least distance that its dependences can have, whatever its addresses.
    promised: u64,
    is_linked: bool,
}

struct Finder<'f> {
    touches: &'f [Touch<'f>],
    graph: &'f Graph,
    arms: &'f ArmTree<'f>,
    id: LoopId,
    last: i128,
    found: Conflicts,
}

/// `touches` are those in the loop and in the loops inside it, in the order of the code.
pub fn find(graph: &Graph, arms: &ArmTree, id: LoopId, touches: &[Touch]) -> Conflicts {
    let found = Conflicts { pairs: Vec::new(), is_disturbed: vec![false; touches.len()] };
    let mut finder = Finder { touches, graph, arms, id, last: last_iteration(graph, id), found };
    let mut by_class: Vec<_> = (0..touches.len()).collect();
    by_class.sort_by_key(|&position| touches[position].class);
    for class in by_class.chunk_by(|&a, &b| touches[a].class == touches[b].class) {
        if class.len() > 1 && class.iter().any(|&position| touches[position].changes_storage()) {
            let member = |&position: &usize| Member {
                position,
                footprint: Footprint::of(graph, &touches[position], id),
            };
            finder.add_class(&mut class.iter().map(member).collect::<Vec<_>>());
        }
    }
    finder.found
}

/// Sorts the members by where they lie, and cuts them wherever none lies across.
fn apart(members: &mut [Member], extent: impl Fn(&Footprint) -> Range<i128>) -> Vec<Range<usize>> {
    members.sort_by_cached_key(|member| extent(&member.footprint).start);
    let (mut runs, mut end) = (Vec::<Range<usize>>::new(), i128::MIN);
    for (index, member) in members.iter().enumerate() {
        let extent = extent(&member.footprint);
        match runs.last_mut() {
            Some(run) if extent.start < end => run.end = index + 1,
            _ => runs.push(index..index + 1),
        }
        end = end.max(extent.end);
    }
    runs
}

impl Finder<'_> {
    fn add_class(&mut self, members: &mut [Member]) {
        let (first, last) = (&members[0], self.last);
        if members.iter().any(|it| self.touches[it.position].storage != self.touches[first.position].storage)
        {
            return self.add_lane(members);
        }
        let with_fixed = members.iter().any(|it| !it.footprint.starts_as(&first.footprint));
        let starts = |footprint: &Footprint| footprint.starts(last, with_fixed);
        for run in apart(members, |it| starts(it).least..starts(it).most + it.size) {
            let members = &mut members[run];
            let modulus = members.iter().fold(0, |modulus, it| gcd(starts(&it.footprint).modulus, modulus));
            let residues = |it: &Footprint| {
                let first = starts(it).residue.rem_euclid(modulus);
                first..first + it.size
            };
            if modulus == 0 || members.iter().any(|it| residues(&it.footprint).end > modulus) {
                self.add_lane(members);
            } else {
                apart(members, residues).into_iter().for_each(|lane| self.add_lane(&mut members[lane]));
            }
        }
    }

    fn add_lane(&mut self, lane: &mut [Member]) {
        let touches = self.touches;
        if lane.len() < 2 || !lane.iter().any(|it| touches[it.position].changes_storage()) {
            return;
        }
        lane.iter().for_each(|it| self.found.is_disturbed[it.position] = true);
        lane.sort_unstable_by_key(|it| it.position);
        self.order_within_an_iteration(lane);
        let mut bursts = self.bursts(lane);
        let changes = |burst: &Burst| touches[burst.positions[0]].changes_storage();
        let stores: Vec<_> = (0..bursts.len()).filter(|&burst| changes(&bursts[burst])).collect();
        if stores.len() > PAIRED_STORES {
            return self.order_crowd(lane, &bursts);
        }
        for &store in &stores {
            for other in (0..bursts.len()).filter(|&other| other != store) {
                self.order_across_iterations(&mut bursts, store, other);
                if !changes(&bursts[other]) {
                    self.order_across_iterations(&mut bursts, other, store);
                }
            }
        }
        bursts.iter().filter(|burst| burst.is_linked).for_each(|burst| self.fuse(&burst.positions));
    }

    fn order_within_an_iteration(&mut self, lane: &[Member]) {
        let arm = |touch: &Touch| self.graph.nodes[touch.node].position.arm;
        for (index, &Member { position: to, .. }) in lane.iter().enumerate() {
            for &Member { position: from, .. } in lane[..index].iter().rev().take(RECENT) {
                let (earlier, later) = (&self.touches[from], &self.touches[to]);
                if (earlier.changes_storage() || later.changes_storage())
                    && earlier.may_overlap(later)
                    && !self.arms.parting(arm(earlier), arm(later)).is_exclusive
                {
                    self.found.pairs.push(Conflict { from, to, distance: 0, is_fused: false });
                }
            }
        }
    }

    fn bursts(&self, lane: &[Member]) -> Vec<Burst> {
        let touch = |member: &Member| &self.touches[member.position];
        let kind = |member: &Member| {
            let Touch { storage, direction, access, .. } = *touch(member);
            let access = access.filter(|it| !it.is_ordered && it.size.is_some())?;
            (access.address.base != Base::UNRELATED).then_some((
                storage,
                direction,
                access.when.region,
                access.address.base,
            ))
        };
        let constant = |member: &Member| touch(member).access.map_or(0, |it| i128::from(it.address.constant));
        let end = |member: &Member| constant(member) + member.footprint.size;
        let mut members: Vec<_> = lane.iter().collect();
        members.sort_by_key(|member| (kind(member), constant(member)));
        let are_neighbours =
            |a: &&Member, b: &&Member| kind(a).is_some() && kind(a) == kind(b) && constant(b) <= end(a);
        let burst = |members: &[&Member]| {
            let size = members.iter().map(|it| end(it) - constant(members[0])).max();
            let footprint = members[0].footprint.widened(size.unwrap_or(0));
            let mut positions: Vec<_> = members.iter().map(|it| it.position).collect();
            positions.sort_unstable();
            let promised = members.iter().map(|it| self.promised(touch(it))).min().unwrap_or(1);
            Burst { positions, footprint, promised, is_linked: false }
        };
        members.chunk_by(are_neighbours).map(burst).collect()
    }

    /// By `ivdep`, or because its array does not outlive an iteration. `u64::MAX` if it has no dependence at all.
    fn promised(&self, touch: &Touch) -> u64 {
        let (graph, it) = (self.graph, &self.graph.loops[self.id as usize]);
        let length = match (graph.nodes[touch.node].operation, touch.access) {
            (Operation::Access(_, Target::Memory(array)), _) if graph.lives_within(array, self.id) => {
                Some(SafeLength::Any)
            }
            _ if touch.is_ordered() => None,
            (_, Some(access)) => graph.safe_length(self.id, access),
            (_, None) => it.controls.safe_length,
        };
        match length {
            Some(SafeLength::Any) => u64::MAX,
            Some(SafeLength::Iterations(count)) => u64::from(count / it.copies.unwrap_or(1).max(1)).max(1),
            None => 1,
        }
    }

    fn order_across_iterations(&mut self, bursts: &mut [Burst], first: usize, second: usize) {
        let (earlier, later) = (&bursts[first], &bursts[second]);
        let (from, to) = (earlier.positions[earlier.positions.len() - 1], later.positions[0]);
        let proved = match self.touches[from].storage == self.touches[to].storage {
            true => earlier.footprint.distance_to(&later.footprint, self.last),
            false => Some(1),
        };
        let Some(distance) = proved.map(|it| it.max(earlier.promised.min(later.promised))) else { return };
        if i128::from(distance) <= self.last {
            self.found.pairs.push(Conflict { from, to, distance, is_fused: false });
            (bursts[first].is_linked, bursts[second].is_linked) = (true, true);
        }
    }

    /// Makes the first of some accesses stand for the start of all, and the last for their end.
    fn fuse(&mut self, positions: &[usize]) {
        let [first, between @ .., last] = positions else { return };
        let links = between.iter().flat_map(|&it| [(*first, it), (it, *last)]).chain([(*first, *last)]);
        self.found.pairs.extend(links.map(|(from, to)| Conflict { from, to, distance: 0, is_fused: true }));
    }

    /// All accesses of the lane wait for all stores of an earlier iteration.
    fn order_crowd(&mut self, lane: &[Member], bursts: &[Burst]) {
        let promised = bursts.iter().map(|burst| burst.promised).min().unwrap_or(1);
        let distance = self.least_distance(bursts).max(promised);
        let positions: Vec<_> = lane.iter().map(|it| it.position).collect();
        let last_store = positions.iter().rposition(|&it| self.touches[it].changes_storage()).unwrap_or(0);
        if i128::from(distance) <= self.last {
            let (from, to) = (positions[last_store], positions[0]);
            self.found.pairs.push(Conflict { from, to, distance, is_fused: false });
            self.fuse(&positions[..=last_store]);
            let rest = positions[last_store + 1..].iter();
            self.found.pairs.extend(rest.map(|&it| Conflict {
                from: to,
                to: it,
                distance: 0,
                is_fused: true,
            }));
        }
    }

    /// If all move in step, none reaches another before it has crossed the narrowest gap between them.
    fn least_distance(&self, bursts: &[Burst]) -> u64 {
        let storage = |burst: &Burst| -> Storage { self.touches[burst.positions[0]].storage };
        let Footprint { step, .. } = bursts[0].footprint;
        let is_in_step = |it: &Burst| {
            let Footprint { loose, size, .. } = it.footprint;
            it.footprint.starts_as(&bursts[0].footprint)
                && (storage(it), loose.modulus) == (storage(&bursts[0]), 0)
                && size <= step.abs()
        };
        if step == 0 || !bursts.iter().all(is_in_step) {
            return 1;
        }
        let mut extents: Vec<_> =
            bursts.iter().map(|it| (it.footprint.loose.least, it.footprint.size)).collect();
        extents.sort_unstable();
        extents.dedup();
        let gaps = extents.windows(2).map(|pair| (pair[1].0 - pair[0].0 - pair[0].1).max(0));
        gaps.min().map_or(u64::MAX, |gap| (gap / step.abs()) as u64 + 1)
    }
}
