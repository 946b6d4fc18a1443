//! An offset in a memory, as a constant plus a sum of run-time values with constant factors.
//!
//! In `int a[8][4]`, `a[i + 1][2]` is `16·i + 24`. Two addresses with the same sum are a known
//! distance apart. No memory on a chip has 2^32 bytes, so all this is modulo 2^32, where it does not
//! matter whether an index is an `int` or a `size_t`.

use super::number::Number;
use super::symbols::{Int, Origin, Symbol, Symbols, wrap};
use crate::limits::report as limits;
use rustc_hash::FxHashMap;
use spirv::Op;
use std::sync::Arc;

const BITS: u32 = 32;

/// A longer sum counts as one value.
const TERMS: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    pub symbol: Symbol,
    pub factor: i64,
    pub number: Number,
}

/// Names a sum within one kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Base(u32);

impl Base {
    /// That of an address that is related to no other, not even to itself.
    pub const UNRELATED: Self = Self(u32::MAX);
}

#[derive(Debug, Clone)]
pub struct Address {
    pub base: Base,
    /// Empty for a constant address.
    pub terms: Arc<[Term]>,
    pub constant: i64,
    /// What is known of the whole.
    pub number: Number,
}

impl Address {
    /// Any multiple of `alignment`, of which nothing else is known.
    pub fn anywhere(alignment: u64) -> Self {
        let number = Number::aligned(alignment.max(1).trailing_zeros());
        Self { base: Base::UNRELATED, terms: Arc::default(), constant: 0, number }
    }

    pub fn is_constant(&self) -> bool {
        self.terms.is_empty() && self.base != Base::UNRELATED
    }

    /// Whether `size` bytes from here may share one with `other_size` bytes from `other`.
    pub fn may_overlap(&self, size: u64, other: &Self, other_size: u64) -> bool {
        let (a, b, size, other_size) = (self.number, other.number, i128::from(size), i128::from(other_size));
        if self.base == other.base && self.base != Base::UNRELATED {
            return (1 - other_size..size)
                .contains(&(i128::from(other.constant) - i128::from(self.constant)));
        }
        let period = 1i128 << (a.known & b.known).trailing_ones().min(BITS);
        let distance = (i128::from(b.ones) - i128::from(a.ones)).rem_euclid(period);
        let are_apart =
            i128::from(a.max) + size <= b.min.into() || i128::from(b.max) + other_size <= a.min.into();
        !are_apart && (distance < size || period - distance < other_size)
    }

    pub fn offset_by(&self, bytes: i64) -> Self {
        let number = self.number.plus(Number::exactly(bytes));
        Self { constant: self.constant.wrapping_add(bytes), number, ..self.clone() }
    }

    /// The same place in another layout. `moved` must be linear and keep different offsets apart.
    pub fn relaid(&self, moved: impl Fn(i64) -> i64) -> Self {
        if self.base == Base::UNRELATED {
            return self.clone();
        }
        let terms: Arc<[Term]> =
            self.terms.iter().map(|&term| Term { factor: moved(term.factor), ..term }).collect();
        let constant = moved(self.constant);
        Self { base: self.base, number: total(&terms, constant), terms, constant }
    }
}

pub fn total(terms: &[Term], constant: i64) -> Number {
    let products = terms.iter().map(|term| term.number.times(Number::exactly(term.factor)));
    products.fold(Number::exactly(constant), Number::plus).wrapped(BITS)
}

#[derive(Clone)]
struct Sum {
    base: Base,
    terms: Arc<[Term]>,
    constant: i64,
}

/// Turns integers into addresses.
#[derive(Default)]
pub struct Sums {
    of_symbols: FxHashMap<Symbol, Sum>,
    bases: FxHashMap<Arc<[Term]>, Base>,
}

impl Sums {
    pub fn address(&mut self, symbols: &Symbols, offset: Int) -> Address {
        let Sum { base, terms, constant } = self.of(symbols, offset, limits::EXPRESSION_DEPTH);
        Address { base, terms, constant, number: symbols.number(offset) }
    }

    /// In how many of their lowest bits two integers surely agree, and whether the lanes of a SIMD
    /// kernel may disagree on their difference.
    pub fn agreement(&mut self, symbols: &Symbols, a: Int, b: Int) -> (u32, bool) {
        let (first, second) = (symbols.number(a), symbols.number(b));
        let by_bits = first.union(second).known.trailing_ones().min(BITS);
        let varies = symbols.facts(a).varies || symbols.facts(b).varies;
        let (a, b) =
            (self.of(symbols, a, limits::EXPRESSION_DEPTH), self.of(symbols, b, limits::EXPRESSION_DEPTH));
        let (terms, constant) = combined(&a, &b, -1);
        let by_difference = total(&terms, constant).trailing_zeros().min(BITS);
        let term_varies = |term: &Term| symbols.facts(Int { symbol: term.symbol, plus: 0 }).varies;
        (by_bits.max(by_difference), varies && terms.iter().any(term_varies))
    }

    /// For an integer of fewer than 32 bits, the sum holds only in those.
    fn of(&mut self, symbols: &Symbols, int: Int, depth: u32) -> Sum {
        let mut sum = match self.of_symbols.get(&int.symbol) {
            Some(sum) => sum.clone(),
            None => {
                let sum = self.expanded(symbols, int.bare(), depth);
                self.of_symbols.entry(int.symbol).or_insert(sum).clone()
            }
        };
        sum.constant = wrap(sum.constant.wrapping_add(int.plus), BITS);
        sum
    }

    fn expanded(&mut self, symbols: &Symbols, int: Int, depth: u32) -> Sum {
        if int.value().is_some() {
            return self.sum(Vec::new(), 0);
        }
        let facts = symbols.facts(int);
        let mut part = |part| self.of(symbols, part, depth - 1);
        let expansion = match if depth == 0 { Origin::Opaque } else { facts.origin } {
            Origin::Operation { op, width, a, b } if width >= BITS => match (op, b.value()) {
                (Op::IAdd, _) => Some(combined(&part(a), &part(b), 1)),
                (Op::ISub, _) => Some(combined(&part(a), &part(b), -1)),
                (Op::IMul, Some(factor)) => Some(combined(&part(Int::ZERO), &part(a), factor)),
                _ => None,
            },
            Origin::Conversion { from, to, a, .. }
                if from.min(to) >= BITS || keeps_value(symbols, int, a) =>
            {
                Some(combined(&part(a), &part(Int::ZERO), 1))
            }
            _ => None,
        };
        match expansion.filter(|(terms, _)| terms.len() <= TERMS) {
            Some((terms, constant)) => self.sum(terms, constant),
            None => self.sum(vec![Term { symbol: int.symbol, factor: 1, number: facts.number }], 0),
        }
    }

    fn sum(&mut self, terms: Vec<Term>, constant: i64) -> Sum {
        let (terms, next) = (Arc::<[Term]>::from(terms), Base(self.bases.len() as u32));
        Sum { base: *self.bases.entry(terms.clone()).or_insert(next), terms, constant }
    }
}

/// Whether a conversion to or from a narrow integer loses nothing, and its operand has not wrapped.
fn keeps_value(symbols: &Symbols, result: Int, operand: Int) -> bool {
    let unwrapped = symbols.facts(operand).number.plus(Number::exactly(operand.plus));
    let result = symbols.number(result);
    (unwrapped.min, unwrapped.max) == (result.min, result.max)
}

/// `a + factor · b`, with its terms in the order of their symbols.
fn combined(a: &Sum, b: &Sum, factor: i64) -> (Vec<Term>, i64) {
    let scaled = b.terms.iter().map(|&term| Term { factor: term.factor.wrapping_mul(factor), ..term });
    let mut terms: Vec<_> = a.terms.iter().copied().chain(scaled).collect();
    terms.sort_unstable();
    terms.dedup_by(|later, first| {
        let is_same = later.symbol == first.symbol;
        if is_same {
            first.factor = first.factor.wrapping_add(later.factor);
        }
        is_same
    });
    terms.iter_mut().for_each(|term| term.factor = wrap(term.factor, BITS));
    terms.retain(|term| term.factor != 0);
    (terms, wrap(a.constant.wrapping_add(b.constant.wrapping_mul(factor)), BITS))
}
