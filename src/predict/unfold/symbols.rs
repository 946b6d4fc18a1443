//! Integers that are not known until the kernel runs, in a form that relates one to another.
//!
//! An integer is a symbol plus a constant, so `i + 1` and `i + 2` are seen to differ by 1. The same
//! operation on the same operands gives the same symbol (value numbering), so `hash(x) & 7` is one
//! value however often the source spells it out.

use crate::limits::report as limits;
pub use crate::predict::graph::address::Symbol;
use crate::predict::graph::number::Number;
use crate::translate::words::Id;
use rustc_hash::{FxBuildHasher, FxHashMap};
use spirv::Op;
use std::hash::BuildHasher;

impl Symbol {
    /// Stands for 0, in a constant.
    const NONE: Self = Self(0);
}

/// `symbol + plus`, wrapped to the symbol's width. Constants are sign-extended, so true is -1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Int {
    pub symbol: Symbol,
    pub plus: i64,
}

pub fn wrap(value: i64, width: u32) -> i64 {
    value << (64 - width) >> (64 - width)
}

impl Int {
    pub const ZERO: Self = Self::constant(0);

    pub const fn constant(value: i64) -> Self {
        Self { symbol: Symbol::NONE, plus: value }
    }

    pub fn value(self) -> Option<i64> {
        (self.symbol == Symbol::NONE).then_some(self.plus)
    }

    /// Without its constant.
    pub fn bare(self) -> Self {
        Self { plus: 0, ..self }
    }

    pub fn offset_by(self, plus: i64, width: u32) -> Self {
        Self { plus: wrap(self.plus.wrapping_add(plus), width), ..self }
    }
}

/// Bytes that do not change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Bytes {
    /// What a local holds between two writes, or any other unknown bytes.
    Version(u32),
    /// The same for all memory off the chip.
    OffChip(u32),
    /// A constant, or a built-in variable.
    Of(Id),
}

/// How a symbol came about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    Opaque,
    /// Arithmetic, or a comparison, on integers of `width` bits.
    Operation {
        op: Op,
        width: u32,
        a: Int,
        b: Int,
    },
    Conversion {
        is_signed: bool,
        from: u32,
        to: u32,
        a: Int,
    },
    Selection {
        condition: Int,
        width: u32,
        a: Int,
        b: Int,
    },
    /// The offset of a pointer that is one of two.
    Choice(Int, Int),
    Read {
        source: Bytes,
        offset: Int,
        width: u32,
    },
}

#[derive(Clone, Copy)]
pub struct Facts {
    pub origin: Origin,
    pub width: u32,
    pub number: Number,
    /// Whether the lanes of a SIMD kernel may disagree on it.
    pub varies: bool,
}

pub struct Symbols {
    facts: Vec<Facts>,
    /// By the hash of their origin, which is a sixth of its size. A clash only makes one value two.
    known: FxHashMap<u64, Symbol>,
}

/// What stands for some symbols in [`Symbols::substitute`], and for what was worked out from them.
pub type Substitution = FxHashMap<Symbol, Int>;

impl Symbols {
    pub fn new() -> Self {
        let none = Facts { origin: Origin::Opaque, width: 64, number: Number::ZERO, varies: false };
        Self { facts: vec![none], known: FxHashMap::default() }
    }

    pub fn count(&self) -> usize {
        self.facts.len()
    }

    pub fn facts(&self, int: Int) -> &Facts {
        &self.facts[int.symbol.0 as usize]
    }

    pub fn number(&self, int: Int) -> Number {
        match (int.value(), self.facts(int)) {
            (Some(value), _) => Number::exactly(value),
            (None, facts) if int.plus == 0 => facts.number,
            (None, facts) => facts.number.plus(Number::exactly(int.plus)).wrapped(facts.width),
        }
    }

    /// An integer that is related to no other.
    pub fn fresh(&mut self, number: Number, width: u32, varies: bool) -> Int {
        self.add(Facts { origin: Origin::Opaque, width, number: number.wrapped(width), varies })
    }

    fn add(&mut self, facts: Facts) -> Int {
        if let Some(value) = facts.number.value() {
            return Int::constant(value);
        }
        self.facts.push(facts);
        Int { symbol: Symbol(self.facts.len() as u32 - 1), plus: 0 }
    }

    fn derive(
        &mut self,
        origin: Origin,
        width: u32,
        inputs: &[Int],
        number: impl Fn(&Self) -> Number,
    ) -> Int {
        let hash = FxBuildHasher.hash_one(origin);
        let known = self.known.get(&hash).map(|&symbol| Int { symbol, plus: 0 });
        if let Some(known) = known.filter(|&known| self.facts(known).origin == origin) {
            return known;
        }
        let varies = inputs.iter().any(|&input| self.facts(input).varies);
        let int = self.add(Facts { origin, width, number: number(self), varies });
        if int.value().is_none() {
            self.known.insert(hash, int.symbol);
        }
        int
    }

    /// The result of an instruction on integers of `width` bits. One with a single operand ignores `b`.
    pub fn compute(&mut self, op: Op, width: u32, a: Int, b: Int) -> Int {
        let is_commutative =
            matches!(op, Op::IAdd | Op::IMul | Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor);
        let (a, b) = if is_commutative && a.symbol < b.symbol { (b, a) } else { (a, b) };
        // Constants move outwards, where they tell neighbouring addresses apart.
        match (op, b.value()) {
            (Op::IAdd, Some(constant)) => a.offset_by(constant, width),
            (Op::ISub, Some(constant)) => a.offset_by(constant.wrapping_neg(), width),
            (Op::ISub, None) if a.symbol == b.symbol => {
                Int::constant(a.plus).offset_by(b.plus.wrapping_neg(), width)
            }
            (Op::IAdd, None) => {
                self.operate(op, width, a.bare(), b.bare()).offset_by(a.plus.wrapping_add(b.plus), width)
            }
            (Op::ISub, None) => {
                self.operate(op, width, a.bare(), b.bare()).offset_by(a.plus.wrapping_sub(b.plus), width)
            }
            (Op::IMul, Some(factor)) if a.value().is_some() => {
                Int::constant(wrap(a.plus.wrapping_mul(factor), width))
            }
            (Op::IMul | Op::SDiv | Op::UDiv, Some(1)) => a,
            (Op::IMul, Some(factor)) => {
                self.operate(op, width, a.bare(), b).offset_by(a.plus.wrapping_mul(factor), width)
            }
            (Op::ShiftLeftLogical, Some(shift)) if (0..width.into()).contains(&shift) => {
                self.compute(Op::IMul, width, a, Int::constant(wrap(1 << shift, width)))
            }
            (Op::BitwiseOr | Op::BitwiseXor, _) if self.number(a).shares_no_bit(self.number(b)) => {
                self.compute(Op::IAdd, width, a, b)
            }
            _ => self.operate(op, width, a, b),
        }
    }

    fn operate(&mut self, op: Op, width: u32, a: Int, b: Int) -> Int {
        let number = |symbols: &Self| Number::compute(op, symbols.number(a), symbols.number(b), width);
        self.derive(Origin::Operation { op, width, a, b }, width, &[a, b], number)
    }

    pub fn compare(&mut self, op: Op, width: u32, mut a: Int, mut b: Int) -> Int {
        if a == b || (a.symbol == b.symbol && matches!(op, Op::IEqual | Op::INotEqual)) {
            (a, b) = (Int::constant(a.plus), Int::constant(b.plus));
        }
        match Number::compare(op, self.number(a), self.number(b), width) {
            Some(holds) => Int::constant(-i64::from(holds)),
            None => {
                self.derive(Origin::Operation { op, width, a, b }, 1, &[a, b], |_| Number::ANY.wrapped(1))
            }
        }
    }

    pub fn convert(&mut self, is_signed: bool, from: u32, to: u32, a: Int) -> Int {
        let number = |symbols: &Self| {
            let number = symbols.number(a);
            if is_signed || to < from { number } else { number.unsigned(from) }.wrapped(to)
        };
        match a.value() {
            _ if from == to => a,
            Some(_) => Int::constant(number(self).min),
            None => self.derive(Origin::Conversion { is_signed, from, to, a }, to, &[a], number),
        }
    }

    pub fn select(&mut self, condition: Int, width: u32, a: Int, b: Int) -> Int {
        match condition.value() {
            Some(0) => b,
            Some(_) => a,
            None if a == b => a,
            None => {
                let number = |symbols: &Self| symbols.number(a).union(symbols.number(b)).wrapped(width);
                self.derive(Origin::Selection { condition, width, a, b }, width, &[condition, a, b], number)
            }
        }
    }

    /// One of two offsets.
    pub fn choice(&mut self, a: Int, b: Int) -> Int {
        if a == b {
            return a;
        }
        let number = self.number(a).union(self.number(b));
        self.add(Facts { origin: Origin::Choice(a, b), width: 64, number, varies: true })
    }

    /// The offsets that `offset` is one of, if it is a choice among at most `most`.
    pub fn choices(&self, offset: Int, most: usize) -> Option<Vec<Int>> {
        let Origin::Choice(..) = self.facts(offset).origin else { return None };
        let (mut choices, mut pending) = (Vec::new(), vec![offset]);
        while let Some(next) = pending.pop() {
            match self.facts(next).origin {
                Origin::Choice(a, b) => pending.extend([a, b].map(|it| it.offset_by(next.plus, 64))),
                _ => choices.push(next),
            }
            if choices.len() + pending.len() > most {
                return None;
            }
        }
        Some(choices)
    }

    /// The integer at `offset` in `source`, which is one of `number`.
    pub fn read(&mut self, source: Bytes, offset: Int, width: u32, number: Number, varies: bool) -> Int {
        let int =
            self.derive(Origin::Read { source, offset, width }, width, &[offset], |_| number.wrapped(width));
        self.facts[int.symbol.0 as usize].varies |= varies && int.value().is_none();
        int
    }

    /// `int`, worked out again with other values for some symbols. Any other symbol that varies
    /// between lanes becomes a new one.
    pub fn substitute(&mut self, int: Int, values: &mut Substitution) -> Int {
        self.substitute_within(int, values, limits::EXPRESSION_DEPTH)
    }

    fn substitute_within(&mut self, int: Int, values: &mut Substitution, depth: u32) -> Int {
        let facts = *self.facts(int);
        if let Some(known) = values.get(&int.symbol) {
            return known.offset_by(int.plus, facts.width);
        }
        let mut part = |part| self.substitute_within(part, values, depth - 1);
        let value = match if depth == 0 { Origin::Opaque } else { facts.origin } {
            Origin::Operation { op, width, a, b } => {
                let (a, b) = (part(a), part(b));
                if is_comparison(op) { self.compare(op, width, a, b) } else { self.compute(op, width, a, b) }
            }
            Origin::Conversion { is_signed, from, to, a } => {
                let a = part(a);
                self.convert(is_signed, from, to, a)
            }
            Origin::Selection { condition, width, a, b } => {
                let (condition, a, b) = (part(condition), part(a), part(b));
                self.select(condition, width, a, b)
            }
            Origin::Opaque | Origin::Choice(..) | Origin::Read { .. } if facts.varies => {
                self.fresh(facts.number, facts.width, true)
            }
            Origin::Opaque | Origin::Choice(..) | Origin::Read { .. } => int.bare(),
        };
        values.insert(int.symbol, value);
        value.offset_by(int.plus, facts.width)
    }
}

pub fn is_comparison(op: Op) -> bool {
    (Op::IEqual as u32..=Op::SLessThanEqual as u32).contains(&(op as u32))
}
