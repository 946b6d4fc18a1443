//! What is known of an integer: some of its bits, and its bounds. Every operation errs towards
//! knowing less, so a `Number` always includes each value that the program can compute.
//!
//! This is abstract interpretation over the reduced product of two domains: known bits, as in
//! Vishwanathan and others' "tristate numbers" (CGO 2022), and intervals.

use spirv::Op;

/// A set of integers. Narrow ones are held sign-extended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Number {
    /// The bits that are the same in all of them.
    pub known: u64,
    /// Those of the known bits that are set.
    pub ones: u64,
    pub min: i64,
    pub max: i64,
}

const SIGN: u64 = 1 << 63;

pub fn low_bits(count: u32) -> u64 {
    1u64.checked_shl(count).map_or(u64::MAX, |bit| bit - 1)
}

impl Number {
    pub const ANY: Self = Self { known: 0, ones: 0, min: i64::MIN, max: i64::MAX };
    pub const ZERO: Self = Self::exactly(0);

    pub const fn exactly(value: i64) -> Self {
        Self { known: u64::MAX, ones: value as u64, min: value, max: value }
    }

    /// Lets the bits tighten the bounds, and the bounds reveal the high bits.
    fn new(known: u64, ones: u64, (min, max): (i64, i64)) -> Self {
        let ones = ones & known;
        let min = min.max((ones | !known & SIGN) as i64);
        let max = max.min((ones | !known & !SIGN) as i64);
        let shared = !low_bits(64 - (min ^ max).leading_zeros());
        Self { known: known | shared, ones: ones | min as u64 & shared, min, max }
    }

    fn with_bits(known: u64, ones: u64) -> Self {
        Self::new(known, ones, (i64::MIN, i64::MAX))
    }

    pub fn between(min: i64, max: i64) -> Self {
        Self::new(0, 0, (min, max))
    }

    /// Those of them between two bounds.
    pub fn within(self, min: i64, max: i64) -> Self {
        Self::new(self.known, self.ones, (self.min.max(min), self.max.min(max)))
    }

    /// Any multiple of two to the power of `bits`.
    pub fn aligned(bits: u32) -> Self {
        Self::with_bits(low_bits(bits), 0)
    }

    /// How many of the lowest bits are surely 0.
    pub fn trailing_zeros(self) -> u32 {
        self.zeros().trailing_ones()
    }

    /// Whether no bit can be set in both, so that `|` adds them.
    pub fn shares_no_bit(self, other: Self) -> bool {
        self.zeros() | other.zeros() == u64::MAX
    }

    pub fn value(self) -> Option<i64> {
        (self.min == self.max).then_some(self.min)
    }

    fn zeros(self) -> u64 {
        self.known & !self.ones
    }

    pub fn union(self, other: Self) -> Self {
        let known = self.known & other.known & !(self.ones ^ other.ones);
        Self { known, ones: self.ones & known, min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Keeps only the remainder modulo a power of two, which is all that a loop counter keeps.
    pub fn widened(self) -> Self {
        Self::with_bits(low_bits(self.known.trailing_ones()), self.ones)
    }

    /// What is left in an integer of `width` bits.
    #[inline]
    pub fn wrapped(self, width: u32) -> Self {
        let spare = 64 - width;
        let extend = |bits: u64| ((bits << spare) as i64 >> spare) as u64;
        let (min, max) = (i64::MIN >> spare, i64::MAX >> spare);
        if min <= self.min && self.max <= max {
            return self;
        }
        Self::new(extend(self.known), extend(self.ones), (min, max))
    }

    /// The same `width` bits, read without a sign.
    pub fn unsigned(self, width: u32) -> Self {
        if self.min >= 0 { self } else { self.and(Self::exactly(low_bits(width) as i64)) }
    }

    pub fn plus(self, other: Self) -> Self {
        let (least, most) =
            (self.ones.wrapping_add(other.ones), (!self.zeros()).wrapping_add(!other.zeros()));
        // A carry is known where the least and the greatest sum agree on it.
        let carries = !(most ^ self.zeros() ^ other.zeros()) | (least ^ self.ones ^ other.ones);
        let bounds = self.min.checked_add(other.min).zip(self.max.checked_add(other.max));
        Self::new(self.known & other.known & carries, least, bounds.unwrap_or((i64::MIN, i64::MAX)))
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(other.negated())
    }

    pub fn times(self, other: Self) -> Self {
        let corners = [self.min, self.max].map(|a| [other.min, other.max].map(|b| a.checked_mul(b)));
        let bounds = corners
            .as_flattened()
            .iter()
            .try_fold((i64::MAX, i64::MIN), |(min, max), &corner| Some((min.min(corner?), max.max(corner?))));
        let bounds = bounds.unwrap_or((i64::MIN, i64::MAX));
        for (number, factor) in [(self, other), (other, self)] {
            if factor.value().is_some() && factor.ones.is_power_of_two() {
                let shift = factor.ones.trailing_zeros();
                return Self::new(number.known << shift | low_bits(shift), number.ones << shift, bounds);
            }
        }
        let sure = |a: Self, b: Self| a.known.trailing_ones() + b.zeros().trailing_ones();
        Self::new(
            low_bits(sure(self, other).min(sure(other, self))),
            self.ones.wrapping_mul(other.ones),
            bounds,
        )
    }

    fn not(self) -> Self {
        Self { known: self.known, ones: self.zeros(), min: !self.max, max: !self.min }
    }

    fn negated(self) -> Self {
        self.not().plus(Self::exactly(1))
    }

    fn and(self, other: Self) -> Self {
        let ones = self.ones & other.ones;
        let ceiling = [self, other].iter().filter(|number| number.min >= 0).map(|number| number.max).min();
        Self::new(ones | self.zeros() | other.zeros(), ones, (i64::MIN, ceiling.unwrap_or(i64::MAX)))
    }

    fn shifted_right(self, shift: u32) -> Self {
        let shifted = |bits: u64| (bits as i64 >> shift) as u64;
        Self::new(shifted(self.known), shifted(self.ones), (self.min >> shift, self.max >> shift))
    }

    fn quotient(self, divisor: i64) -> Self {
        if self.min >= 0 && divisor.count_ones() == 1 {
            return self.shifted_right(divisor.trailing_zeros());
        }
        Self::new(0, 0, (self.min / divisor, self.max / divisor))
    }

    /// A remainder that is at least `min`. It keeps the bits below the divisor's lowest.
    fn remainder(self, divisor: i64, min: i64) -> Self {
        if self.min >= 0 && self.min / divisor == self.max / divisor {
            return self.plus(Self::exactly(-(self.min / divisor * divisor)));
        }
        Self::new(self.known & low_bits(divisor.trailing_zeros()), self.ones, (min, divisor - 1))
    }

    /// The outcome of a comparison of integers of `width` bits, if it is sure.
    pub fn compare(op: Op, a: Self, b: Self, width: u32) -> Option<bool> {
        let less =
            |a: Self, b: Self| if a.max < b.min { Some(true) } else { (a.min >= b.max).then_some(false) };
        // Flipping the sign bit turns the order without a sign into that with one.
        let flipped = |number: Self| number.plus(Self::exactly(i64::MIN >> (64 - width))).wrapped(width);
        let below = |a, b| less(flipped(a), flipped(b));
        let differs = (a.ones ^ b.ones) & a.known & b.known != 0 || a.max < b.min || b.max < a.min;
        let equal = if differs { Some(false) } else { a.value().and(b.value()).map(|_| true) };
        let not = |outcome: Option<bool>| outcome.map(|holds| !holds);
        match op {
            Op::IEqual => equal,
            Op::INotEqual => not(equal),
            Op::SLessThan => less(a, b),
            Op::SGreaterThan => less(b, a),
            Op::SGreaterThanEqual => not(less(a, b)),
            Op::SLessThanEqual => not(less(b, a)),
            Op::ULessThan => below(a, b),
            Op::UGreaterThan => below(b, a),
            Op::UGreaterThanEqual => not(below(a, b)),
            Op::ULessThanEqual => not(below(b, a)),
            _ => None,
        }
    }

    /// The result of an instruction on integers of `width` bits. One with a single operand ignores `b`.
    pub fn compute(op: Op, a: Self, b: Self, width: u32) -> Self {
        let shift = b.value().and_then(|shift| u32::try_from(shift).ok()).filter(|&shift| shift < width);
        let divisor = b.value().filter(|&divisor| divisor > 0);
        let result = match op {
            Op::IAdd => Some(a.plus(b)),
            Op::ISub => Some(a.minus(b)),
            Op::IMul => Some(a.times(b)),
            Op::SNegate => Some(a.negated()),
            Op::Not => Some(a.not()),
            Op::BitwiseAnd => Some(a.and(b)),
            Op::BitwiseOr => Some(a.not().and(b.not()).not()),
            Op::BitwiseXor => Some(Self::with_bits(a.known & b.known, a.ones ^ b.ones)),
            Op::ShiftLeftLogical => shift.map(|shift| a.times(Self::exactly(1 << shift))),
            Op::ShiftRightArithmetic => shift.map(|shift| a.shifted_right(shift)),
            Op::ShiftRightLogical => shift.map(|shift| a.shifted_right(shift).unsigned(width - shift)),
            Op::SDiv => divisor.map(|divisor| a.quotient(divisor)),
            Op::UDiv if a.unsigned(width).min >= 0 => {
                divisor.map(|divisor| a.unsigned(width).quotient(divisor))
            }
            Op::SRem => divisor.map(|divisor| a.remainder(divisor, if a.min < 0 { 1 - divisor } else { 0 })),
            Op::SMod => divisor.map(|divisor| a.remainder(divisor, 0)),
            Op::UMod => divisor.map(|divisor| a.unsigned(width).remainder(divisor, 0)),
            Op::BitCount => Some(Self::between(0, width.into())),
            _ => None,
        };
        result.unwrap_or(Self::ANY).wrapped(width)
    }
}
