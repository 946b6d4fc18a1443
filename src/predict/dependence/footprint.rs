//! Whether two accesses in a loop can touch one byte, and how many iterations apart.
//!
//! In `for (i…) a[2 * i + 6] = a[2 * i] + a[2 * i + 1]`, on ints, the store is at `24 + 8i`. The first load, at
//! `8i`, gets there 3 iterations later. The second, at `4 + 8i`, never does, since 20 is no multiple of 8.
//!
//! These are the ZIV, SIV and GCD tests (Goff, Kennedy and Tseng, "Practical dependence testing", PLDI 1991), with
//! bounds. A stronger test would promise an interval of 1 where the back end does not.

use super::touch::Touch;
use crate::predict::graph::Graph;
use crate::predict::graph::address::{Base, Symbol, Term};
use crate::predict::graph::loops::{LoopId, Trips};
use smallvec::SmallVec;

/// More than any offset, size or trip count, and small enough that no sum of products overflows.
const FAR: i128 = 1 << 40;

/// The numbers from `least` to `most` that are `residue` plus a multiple of `modulus`, which may be 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Offsets {
    pub least: i128,
    pub most: i128,
    pub residue: i128,
    pub modulus: i128,
}

pub fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl Offsets {
    const ANY: Self = Self { least: -FAR, most: FAR, residue: 0, modulus: 1 };

    const fn exactly(value: i128) -> Self {
        Self { least: value, most: value, residue: value, modulus: 0 }
    }

    const fn up_to(most: i128) -> Self {
        Self { least: 0, most, residue: 0, modulus: 1 }
    }

    fn of(term: &Term) -> Self {
        let (number, modulus) = (term.number, 1i128 << term.number.known.trailing_ones().min(32));
        let [least, most] = [number.min, number.max].map(|bound| i128::from(bound).clamp(-FAR, FAR));
        Self { least, most, residue: i128::from(number.ones) % modulus, modulus }.times(term.factor.into())
    }

    fn plus(self, other: Self) -> Self {
        Self {
            least: self.least + other.least,
            most: self.most + other.most,
            residue: self.residue + other.residue,
            modulus: gcd(self.modulus, other.modulus),
        }
    }

    fn times(self, factor: i128) -> Self {
        let (a, b) = (self.least * factor, self.most * factor);
        Self {
            least: a.min(b),
            most: a.max(b),
            residue: self.residue * factor,
            modulus: self.modulus * factor.abs(),
        }
    }
}

/// The bytes that an access touches, as one loop around it sees them.
#[derive(Debug, Clone)]
pub struct Footprint {
    /// The terms that stay the same while the loop runs, and what they can add up to.
    fixed: SmallVec<[(Symbol, i64); 2]>,
    fixed_offsets: Offsets,
    /// What each iteration adds.
    pub step: i128,
    /// The constant, and the terms that change in any other way.
    pub loose: Offsets,
    pub size: i128,
    /// Its sum, if all that moves it is a counter times a stride that is not known, as in `a[i * n]`.
    strided: Option<(Base, i64)>,
}

/// The number of a loop's last iteration, counted from 0.
pub fn last_iteration(graph: &Graph, id: LoopId) -> i128 {
    let it = &graph.loops[id as usize];
    match it.trips {
        Trips::Constant(trips) => {
            i128::from(trips.div_ceil(it.copies.unwrap_or(1).max(1).into()).saturating_sub(1)).min(FAR)
        }
        Trips::Unknown | Trips::Varying { .. } => FAR,
    }
}

impl Footprint {
    pub fn of(graph: &Graph, touch: &Touch, around: LoopId) -> Self {
        let mut it = Self {
            fixed: SmallVec::new(),
            fixed_offsets: Offsets::exactly(0),
            step: 0,
            loose: Offsets::ANY,
            size: FAR,
            strided: None,
        };
        let Some(access) = touch.access.filter(|it| it.address.base != Base::UNRELATED) else { return it };
        let Some(size) = access.size else { return it };
        (it.loose, it.size) = (Offsets::exactly(access.address.constant.into()), i128::from(size).min(FAR));
        let (mut strides, mut others) = (0, 0);
        for term in access.address.terms.iter() {
            let variable = graph.variables.get(&term.symbol);
            let Some(variable) = variable.filter(|it| graph.nest(it.within).any(|id| id == around)) else {
                it.fixed.push((term.symbol, term.factor));
                it.fixed_offsets = it.fixed_offsets.plus(Offsets::of(term));
                continue;
            };
            let is_inside = graph.loops[variable.within as usize].nodes.contains(&access.node);
            let step = variable.step.map(|step| i128::from(step.wrapping_mul(term.factor) as i32));
            let offsets = match step {
                Some(step) if variable.within == around => {
                    it.step += step;
                    continue;
                }
                // Off the chip, the back end does not bound how far an inner loop goes.
                Some(step) if is_inside && touch.storage.is_off_chip() => Offsets::ANY.times(step),
                Some(step) if is_inside => Offsets::up_to(last_iteration(graph, variable.within)).times(step),
                _ => Offsets::of(term),
            };
            it.loose = it.loose.plus(offsets);
            let is_stride = variable.is_strided && variable.within == around;
            *(if is_stride { &mut strides } else { &mut others }) += 1;
        }
        it.strided = (strides == 1 && others == 0).then_some((access.address.base, access.address.constant));
        it
    }

    /// With the neighbours that follow it. A stride that is not known may be less than they cover.
    pub fn widened(&self, size: i128) -> Self {
        Self { size, strided: self.strided.filter(|_| size == self.size), ..self.clone() }
    }

    /// Whether the two move in step, and the terms that stay the same cancel. At different steps the back end does
    /// not cancel those, and so misses that `a[j]` never meets `a[i]` while `j` runs from `i + 1`.
    pub fn starts_as(&self, other: &Self) -> bool {
        self.step == other.step && self.fixed == other.fixed
    }

    /// Where it may start in any iteration up to `last`, leaving out the fixed terms unless they are asked for.
    pub fn starts(&self, last: i128, with_fixed: bool) -> Offsets {
        let moving = self.loose.plus(Offsets::up_to(last).times(self.step));
        if with_fixed { moving.plus(self.fixed_offsets) } else { moving }
    }

    /// The fewest iterations after this access in which `later` may touch one of its bytes.
    pub fn distance_to(&self, later: &Self, last: i128) -> Option<u64> {
        if self.strided.is_some() && (self.strided, self.size) == (later.strided, later.size) {
            return None;
        }
        // In iteration k this starts `gap - later.step·d` bytes after `later` does in iteration k + d.
        let drift = Offsets::up_to((last - 1).max(0)).times(self.step - later.step);
        let mut gap = self.loose.plus(later.loose.times(-1)).plus(drift);
        if !self.starts_as(later) {
            gap = gap.plus(self.fixed_offsets).plus(later.fixed_offsets.times(-1));
        }
        let (from, to) = (1 - self.size, later.size - 1);
        let modulus = gcd(gap.modulus, later.step);
        if modulus != 0 && from + (gap.residue - from).rem_euclid(modulus) > to {
            return None;
        }
        let reach = Offsets { least: gap.least - to, most: gap.most - from, ..gap };
        let (reach, step) = (reach.times(if later.step < 0 { -1 } else { 1 }), later.step.abs());
        let distance = if step == 0 { 1 } else { (reach.least + step - 1).div_euclid(step).max(1) };
        ((reach.least..=reach.most).contains(&(step * distance)) && distance <= last)
            .then_some(distance as u64)
    }
}
