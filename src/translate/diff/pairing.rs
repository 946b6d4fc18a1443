//! Finds each thing's counterpart in another build, for `diff` and `compare`.
//!
//! A caller tries its keys one after another, the surest first, and each sees only what is still unpaired.
//! Things with one key are namesakes, and are paired [in order](in_order).

use crate::grouping::grouped;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::hash::Hash;

/// Things that one mark is traced to. Past this it tells little, and tracing it would take quadratic time.
const BEARERS: usize = 64;

/// Positions in the old list and in the new.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pair {
    pub old: Option<usize>,
    pub new: Option<usize>,
}

/// Pairs namesakes by position. Their common end is settled first, so that one new loop does not shift all
/// that follow it: `a b c` against `a x b c` leaves only `x` alone.
pub fn in_order<T>(old: &[T], new: &[T], is_alike: impl Fn(&T, &T) -> bool) -> impl Iterator<Item = Pair> {
    let from_the_end = old.iter().rev().zip(new.iter().rev());
    let common = from_the_end.take_while(|(old, new)| is_alike(old, new)).count();
    let (old, new) = (old.len() - common, new.len() - common);
    let start = (0..old.max(new))
        .map(move |at| Pair { old: (at < old).then_some(at), new: (at < new).then_some(at) });
    start.chain((0..common).map(move |at| Pair { old: Some(old + at), new: Some(new + at) }))
}

pub struct Pairing<'l, T> {
    pub old: &'l [T],
    pub new: &'l [T],
    /// For each of `new`.
    counterparts: Vec<Option<usize>>,
    /// For each of `old`.
    is_taken: Vec<bool>,
}

/// The positions of the unpaired things that share a key.
#[derive(Default)]
pub struct Namesakes {
    pub old: Vec<usize>,
    pub new: Vec<usize>,
}

impl<'l, T> Pairing<'l, T> {
    pub fn new(old: &'l [T], new: &'l [T]) -> Self {
        Self { old, new, counterparts: vec![None; new.len()], is_taken: vec![false; old.len()] }
    }

    /// For each new thing, the position of its old one.
    pub fn counterparts(&self) -> &[Option<usize>] {
        &self.counterparts
    }

    /// Does nothing if either is paired already.
    pub fn join(&mut self, old: usize, new: usize) {
        if !self.is_taken[old] && self.counterparts[new].is_none() {
            (self.is_taken[old], self.counterparts[new]) = (true, Some(old));
        }
    }

    pub fn unpaired(&self) -> Namesakes {
        Namesakes {
            old: (0..self.old.len()).filter(|&at| !self.is_taken[at]).collect(),
            new: (0..self.new.len()).filter(|&at| self.counterparts[at].is_none()).collect(),
        }
    }

    /// Those of each key that both lists have.
    pub fn namesakes<K: Hash + Eq>(&self, key: impl Fn(&'l T) -> Option<K>) -> Vec<Namesakes> {
        let unpaired = self.unpaired();
        let (mut all, mut positions) = (Vec::<Namesakes>::new(), FxHashMap::default());
        for (at, key) in unpaired.old.into_iter().filter_map(|at| Some((at, key(&self.old[at])?))) {
            let position = *positions.entry(key).or_insert(all.len());
            all.resize_with(positions.len(), Namesakes::default);
            all[position].old.push(at);
        }
        for at in unpaired.new {
            if let Some(&position) = key(&self.new[at]).and_then(|key| positions.get(&key)) {
                all[position].new.push(at);
            }
        }
        all.retain(|namesakes| !namesakes.new.is_empty());
        all
    }

    pub fn join_in_order(&mut self, namesakes: &Namesakes, is_alike: impl Fn(&T, &T) -> bool) {
        let (old, new) = (self.old, self.new);
        for pair in in_order(&namesakes.old, &namesakes.new, |&a, &b| is_alike(&old[a], &new[b])) {
            if let Pair { old: Some(old), new: Some(new) } = pair {
                self.join(namesakes.old[old], namesakes.new[new]);
            }
        }
    }

    pub fn by<K: Hash + Eq>(&mut self, key: impl Fn(&'l T) -> Option<K>, is_alike: impl Fn(&T, &T) -> bool) {
        for namesakes in self.namesakes(key) {
            self.join_in_order(&namesakes, &is_alike);
        }
    }

    /// Leaves namesakes for a later key to tell apart.
    pub fn by_unique<K: Hash + Eq>(&mut self, key: impl Fn(&'l T) -> Option<K>) {
        for namesakes in self.namesakes(key) {
            if let ([old], [new]) = (&namesakes.old[..], &namesakes.new[..]) {
                self.join(*old, *new);
            }
        }
    }

    /// Pairs those that share the most marks, such as source lines, and of those the ones with the fewest
    /// marks of their own.
    pub fn by_overlap<M: Hash + Eq>(
        &mut self,
        marks: impl Fn(&'l T) -> FxHashSet<M>,
        may_pair: impl Fn(&T, &T) -> bool,
    ) {
        let unpaired = self.unpaired();
        if unpaired.new.is_empty() {
            return;
        }
        let (mut bearers, mut sizes) = (FxHashMap::<M, Vec<usize>>::default(), vec![0; self.old.len()]);
        for old in unpaired.old {
            let marks = marks(&self.old[old]);
            sizes[old] = marks.len();
            marks.into_iter().for_each(|mark| bearers.entry(mark).or_default().push(old));
        }
        let mut candidates = Vec::new();
        for new in unpaired.new {
            let marks = marks(&self.new[new]);
            let sharing = marks.iter().filter_map(|mark| bearers.get(mark));
            for shared in grouped(sharing.flat_map(|all| all.iter().copied().take(BEARERS)), |&old| old) {
                let old = shared[0];
                if may_pair(&self.old[old], &self.new[new]) {
                    candidates.push((Reverse(shared.len()), sizes[old] + marks.len(), new, old));
                }
            }
        }
        candidates.sort_unstable();
        candidates.into_iter().for_each(|(_, _, new, old)| self.join(old, new));
    }
}
