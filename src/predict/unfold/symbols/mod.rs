//! Integers that are not known until the kernel runs, in a form that relates one to another.
//!
//! An integer is a symbol plus a constant, so `i + 1` and `i + 2` are seen to differ by 1. The same
//! operation on the same operands gives the same symbol (value numbering), so `hash(x) & 7` is one
//! value however often the source spells it out.

pub mod fold;
pub mod substitution;
pub mod sums;

use crate::predict::graph::address::Symbol;
use crate::predict::graph::loops::LoopId;
use crate::predict::graph::number::Number;
use crate::translate::words::Id;
use fold::{fold, is_comparison};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};
use spirv::Op;
use std::hash::BuildHasher;

/// Stands for 0, in a constant.
const NO_SYMBOL: Symbol = Symbol(0);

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
        Self { symbol: NO_SYMBOL, plus: value }
    }

    pub fn value(self) -> Option<i64> {
        (self.symbol == NO_SYMBOL).then_some(self.plus)
    }

    /// Without its constant.
    pub fn bare(self) -> Self {
        Self { plus: 0, ..self }
    }

    pub fn offset_by(self, plus: i64, width: u32) -> Self {
        Self { plus: wrap(self.plus.wrapping_add(plus), width), ..self }
    }
}

/// Stands for some unknown bytes, or for a version of a memory. Later names are greater.
pub type Name = u32;

/// Bytes that do not change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Bytes {
    /// What a local holds between two writes, or any other unknown bytes.
    Version(Name),
    /// The same for a buffer off the chip.
    OffChip { buffer: u32, version: Name },
    /// A constant, an argument or a built-in variable.
    Of(Id),
    /// The result of a computation, by a hash of it.
    Digest(u64),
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
    /// The innermost rolled loop in which it may change.
    pub within: Option<LoopId>,
}

pub struct Symbols {
    facts: Vec<Facts>,
    /// By the hash of their origin, which is a sixth of its size. A clash only makes one value two.
    known: FxHashMap<u64, Symbol>,
    last_name: Name,
    /// The rolled loops around this point, each with the last name that is older than it.
    open_loops: Vec<(LoopId, Name)>,
}

impl Symbols {
    pub fn with_capacity(capacity: usize) -> Self {
        let none =
            Facts { origin: Origin::Opaque, width: 64, number: Number::ZERO, varies: false, within: None };
        let mut facts = Vec::with_capacity(capacity);
        facts.push(none);
        let known = FxHashMap::with_capacity_and_hasher(capacity, FxBuildHasher);
        Self { facts, known, last_name: 0, open_loops: Vec::new() }
    }

    pub fn new_name(&mut self) -> Name {
        self.last_name += 1;
        self.last_name
    }

    pub fn enter_loop(&mut self, id: LoopId) {
        self.open_loops.push((id, self.last_name));
    }

    pub fn leave_loop(&mut self) {
        self.open_loops.pop();
    }

    /// The innermost rolled loop around this point.
    pub fn open_loop(&self) -> Option<LoopId> {
        self.open_loops.last().map(|&(id, _)| id)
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
        let (number, within) = (number.wrapped(width), self.open_loop());
        self.add(Facts { origin: Origin::Opaque, width, number, varies, within })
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
        // An inner loop has a greater id than those around it.
        let within =
            inputs.iter().map(|&input| self.facts(input).within).fold(self.changes_of(origin), Option::max);
        let int = self.add(Facts { origin, width, number: number(self), varies, within });
        if int.value().is_none() {
            self.known.insert(hash, int.symbol);
        }
        int
    }

    /// The innermost loop in which the bytes that are read may be others.
    fn changes_of(&self, origin: Origin) -> Option<LoopId> {
        match origin {
            Origin::Read { source: Bytes::Version(name) | Bytes::OffChip { version: name, .. }, .. } => {
                self.open_loops.iter().rfind(|&&(_, older)| older < name).map(|&(id, _)| id)
            }
            Origin::Read { source: Bytes::Digest(_), .. } => self.open_loop(),
            _ => None,
        }
    }

    /// The result of an instruction on integers of `width` bits. One with a single operand ignores `b`.
    pub fn compute(&mut self, op: Op, width: u32, a: Int, b: Int) -> Int {
        if is_comparison(op) {
            return self.compare(op, width, a, b);
        } else if let Some((a, b)) = a.value().zip(b.value()) {
            return match fold(op, width, a.into(), b.into()) {
                Some(result) => Int::constant(result as i64),
                None => self.fresh(Number::ANY, width, true),
            };
        }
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

    fn compare(&mut self, op: Op, width: u32, mut a: Int, mut b: Int) -> Int {
        if a == b || (a.symbol == b.symbol && matches!(op, Op::IEqual | Op::INotEqual)) {
            (a, b) = (Int::constant(a.plus), Int::constant(b.plus));
        }
        if let Some(test) = self.test_of_flag(op, a, b) {
            return test;
        }
        match Number::compare(op, self.number(a), self.number(b), width) {
            Some(holds) => Int::constant(-i64::from(holds)),
            None => {
                self.derive(Origin::Operation { op, width, a, b }, 1, &[a, b], |_| Number::ANY.wrapped(1))
            }
        }
    }

    /// Code keeps a condition in a byte, and tests that. This gives the condition back.
    fn test_of_flag(&mut self, op: Op, flag: Int, constant: Int) -> Option<Int> {
        let Origin::Selection { condition, width, a, b } = self.facts(flag).origin else { return None };
        let test = |value: Int| {
            let value = wrap(value.value()?.wrapping_add(flag.plus), width);
            Some(Int::constant(fold(op, width, value.into(), constant.value()?.into())? as i64))
        };
        Some(self.select(condition, 1, test(a)?, test(b)?))
    }

    pub fn convert(&mut self, is_signed: bool, from: u32, to: u32, a: Int) -> Int {
        let number = |symbols: &Self| {
            let number = symbols.number(a);
            if is_signed || to < from { number } else { number.unsigned(from) }.wrapped(to)
        };
        match self.facts(a).origin {
            _ if from == to => a,
            _ if a.value().is_some() => Int::constant(number(self).min),
            // C++ widens a `char` to count with it, and narrows the sum again.
            Origin::Conversion { from: narrow, a: first, .. } if narrow == to && to < from => {
                first.offset_by(a.plus, to)
            }
            Origin::Selection { condition, a: first, b: second, .. }
                if first.value().is_some() && second.value().is_some() =>
            {
                let [first, second] =
                    [first, second].map(|it| self.convert(is_signed, from, to, it.offset_by(a.plus, from)));
                self.select(condition, to, first, second)
            }
            _ => self.derive(Origin::Conversion { is_signed, from, to, a }, to, &[a], number),
        }
    }

    pub fn select(&mut self, condition: Int, width: u32, a: Int, b: Int) -> Int {
        match condition.value() {
            Some(0) => b,
            Some(_) => a,
            None if a == b => a,
            None if (width, a.value(), b.value()) == (1, Some(-1), Some(0)) => condition,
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
        let within = self.open_loop();
        self.add(Facts { origin: Origin::Choice(a, b), width: 64, number, varies: true, within })
    }

    /// The constants that `int` is one of, if it is selected among at most `most`.
    pub fn constants(&self, int: Int, most: usize) -> Option<SmallVec<[i64; 4]>> {
        let (mut constants, mut pending): (SmallVec<_>, SmallVec<[Int; 4]>) =
            (SmallVec::new(), smallvec![int]);
        while let Some(next) = pending.pop() {
            match (next.value(), self.facts(next).origin) {
                _ if constants.len() + pending.len() >= most => return None,
                (Some(constant), _) => constants.push(constant),
                (_, Origin::Selection { width, a, b, .. }) => {
                    pending.extend([a, b].map(|it| it.offset_by(next.plus, width)))
                }
                _ => return None,
            }
        }
        Some(constants)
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

    /// Whether it is a counter, but for conversions and for arithmetic with values that its loop leaves alone.
    pub fn is_strided(&self, int: Int, steps: &FxHashMap<Symbol, i64>, depth: u32) -> bool {
        let Facts { origin, within, .. } = *self.facts(int);
        let is_fixed = |other: Int| self.facts(other).within < within;
        let moving = match origin {
            Origin::Conversion { a, .. } => a,
            Origin::Operation { op: Op::IAdd | Op::ISub | Op::IMul, a, b, .. } if is_fixed(b) => a,
            Origin::Operation { op: Op::IAdd | Op::ISub | Op::IMul, a, b, .. } if is_fixed(a) => b,
            _ => return steps.get(&int.symbol).is_some_and(|&step| step != 0),
        };
        depth > 0 && self.is_strided(moving, steps, depth - 1)
    }

    /// The integer at `offset` in `source`, which is one of `number`.
    pub fn read(&mut self, source: Bytes, offset: Int, width: u32, number: Number, varies: bool) -> Int {
        let int =
            self.derive(Origin::Read { source, offset, width }, width, &[offset], |_| number.wrapped(width));
        self.facts[int.symbol.0 as usize].varies |= varies && int.value().is_none();
        int
    }
}
