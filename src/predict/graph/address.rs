//! An offset in a memory, as a constant plus a sum of run-time values with constant factors.
//!
//! In `int a[8][4]`, `a[i + 1][2]` is `16·i + 24`. Two addresses with the same sum are a known
//! distance apart. No memory on a chip has 2^32 bytes, so all this is modulo 2^32, where it does not
//! matter whether an index is an `int` or a `size_t`.

use super::number::Number;
use std::sync::Arc;

pub const BITS: u32 = 32;

/// Names a run-time value within one kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(pub u32);

#[derive(Debug, Clone, Copy)]
pub struct Term {
    pub symbol: Symbol,
    pub factor: i64,
    pub number: Number,
}

/// Names a sum within one kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Base(pub u32);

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
