//! Turns integers into addresses, by multiplying out the arithmetic that led to them.

use super::{Int, Origin, Symbols, wrap};
use crate::limits::report as limits;
use crate::predict::graph::address::{Address, BITS, Base, Symbol, Term, total};
use crate::predict::graph::number::Number;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirv::Op;
use std::sync::Arc;

/// A longer sum counts as one value.
const TERMS: usize = 16;

/// Symbols in order, each with a factor other than 0.
type Factors = SmallVec<[(Symbol, i64); 2]>;

#[derive(Clone, Default)]
struct Sum {
    factors: Factors,
    constant: i64,
}

impl Sum {
    fn of_one(symbol: Symbol) -> Self {
        Self { factors: smallvec![(symbol, 1)], constant: 0 }
    }

    fn times(mut self, multiplier: i64) -> Self {
        self.factors.retain(|(_, factor)| {
            *factor = wrap(factor.wrapping_mul(multiplier), BITS);
            *factor != 0
        });
        Self { constant: wrap(self.constant.wrapping_mul(multiplier), BITS), ..self }
    }

    fn plus(mut self, other: Self) -> Self {
        for (symbol, factor) in other.factors {
            match self.factors.binary_search_by_key(&symbol, |&(known, _)| known) {
                Ok(same) => self.factors[same].1 = wrap(self.factors[same].1 + factor, BITS),
                Err(position) => self.factors.insert(position, (symbol, factor)),
            }
        }
        self.factors.retain(|(_, factor)| *factor != 0);
        Self { constant: wrap(self.constant + other.constant, BITS), ..self }
    }

    fn terms(&self, symbols: &Symbols) -> impl Iterator<Item = Term> {
        let number = |symbol| symbols.number(Int { symbol, plus: 0 });
        self.factors.iter().map(move |&(symbol, factor)| Term { symbol, factor, number: number(symbol) })
    }
}

#[derive(Default)]
pub struct Sums {
    /// Without these, `x += x` in an unrolled loop would take exponential time.
    of_additions: FxHashMap<Symbol, Sum>,
    bases: FxHashMap<Factors, (Base, Arc<[Term]>)>,
}

impl Sums {
    pub fn address(&mut self, symbols: &Symbols, offset: Int) -> Address {
        let (sum, next) = (self.of(symbols, offset, limits::EXPRESSION_DEPTH), Base(self.bases.len() as u32));
        let known = self.bases.entry(sum.factors.clone());
        let (base, terms) = known.or_insert_with(|| (next, sum.terms(symbols).collect())).clone();
        Address { base, terms, constant: sum.constant, number: symbols.number(offset) }
    }

    /// Those of all the addresses so far.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.bases.keys().flatten().map(|&(symbol, _)| symbol)
    }

    /// In how many of their lowest bits two integers surely agree, and whether the lanes of a SIMD
    /// kernel may disagree on their difference.
    pub fn agreement(&mut self, symbols: &Symbols, a: Int, b: Int) -> (u32, bool) {
        let by_bits = symbols.number(a).union(symbols.number(b)).known.trailing_ones().min(BITS);
        let [first, second] = [a, b].map(|int| self.of(symbols, int, limits::EXPRESSION_DEPTH));
        let difference = first.plus(second.times(-1));
        let terms: SmallVec<[Term; 2]> = difference.terms(symbols).collect();
        let by_difference = total(&terms, difference.constant).trailing_zeros().min(BITS);
        let varies = |int| symbols.facts(int).varies;
        let any_term_varies = terms.iter().any(|term| varies(Int { symbol: term.symbol, plus: 0 }));
        (by_bits.max(by_difference), (varies(a) || varies(b)) && any_term_varies)
    }

    /// For an integer of fewer than 32 bits, the sum holds only in those.
    fn of(&mut self, symbols: &Symbols, int: Int, depth: u32) -> Sum {
        let sum = match int.value() {
            Some(_) => Sum::default(),
            None => self.expanded(symbols, int.bare(), depth).unwrap_or_else(|| Sum::of_one(int.symbol)),
        };
        Sum { constant: wrap(sum.constant.wrapping_add(int.plus), BITS), ..sum }
    }

    /// `None` if the symbol is no sum of others.
    fn expanded(&mut self, symbols: &Symbols, int: Int, depth: u32) -> Option<Sum> {
        let depth = depth.checked_sub(1)?;
        match symbols.facts(int).origin {
            Origin::Operation { op: Op::IMul, width: BITS.., a, b } => {
                b.value().map(|multiplier| self.of(symbols, a, depth).times(multiplier))
            }
            Origin::Operation { op: op @ (Op::IAdd | Op::ISub), width: BITS.., a, b } => {
                if let Some(known) = self.of_additions.get(&int.symbol) {
                    return Some(known.clone());
                }
                let sign = if op == Op::ISub { -1 } else { 1 };
                let sum = self.of(symbols, a, depth).plus(self.of(symbols, b, depth).times(sign));
                let sum = if sum.factors.len() <= TERMS { sum } else { Sum::of_one(int.symbol) };
                Some(self.of_additions.entry(int.symbol).or_insert(sum).clone())
            }
            Origin::Conversion { from, to, a, .. }
                if from.min(to) >= BITS || keeps_value(symbols, int, a) =>
            {
                Some(self.of(symbols, a, depth))
            }
            _ => None,
        }
    }
}

/// Whether a conversion to or from a narrow integer loses nothing, and its operand has not wrapped.
fn keeps_value(symbols: &Symbols, result: Int, operand: Int) -> bool {
    let unwrapped = symbols.facts(operand).number.plus(Number::exactly(operand.plus));
    let result = symbols.number(result);
    (unwrapped.min, unwrapped.max) == (result.min, result.max)
}
