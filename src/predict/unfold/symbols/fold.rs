//! Arithmetic on constants of any width. They are held sign-extended, so one of more than 128 bits
//! is known only while it is small.

use spirv::Op;

pub fn is_comparison(op: Op) -> bool {
    (Op::IEqual as u32..=Op::SLessThanEqual as u32).contains(&(op as u32))
}

/// What is left of `value` in `width` bits.
pub fn wrap_wide(value: i128, width: u32) -> i128 {
    let spare = i128::BITS.saturating_sub(width);
    value << spare >> spare
}

/// The same bits, read without a sign. `None` if that is too large to hold.
pub fn unsigned(value: i128, width: u32) -> Option<i128> {
    match width {
        _ if value >= 0 => Some(value),
        ..128 => Some(value & (i128::MAX >> (127 - width))),
        _ => None,
    }
}

/// The result of an instruction on integers of `width` bits; true is -1. One with a single operand
/// ignores `b`. `None` where SPIR-V leaves it undefined, as for a division by 0.
pub fn fold(op: Op, width: u32, a: i128, b: i128) -> Option<i128> {
    if is_comparison(op) {
        return Some(-i128::from(holds(op, a, b)));
    }
    let exact = |(result, has_overflowed): (i128, bool)| (width <= 128 || !has_overflowed).then_some(result);
    let shift = || u32::try_from(unsigned(b, width)?).ok().filter(|&shift| shift < width.min(127));
    let result = match op {
        Op::IAdd => exact(a.overflowing_add(b))?,
        Op::ISub => exact(a.overflowing_sub(b))?,
        Op::IMul => exact(a.overflowing_mul(b))?,
        Op::SNegate => exact(a.overflowing_neg())?,
        Op::ShiftLeftLogical => exact(a.overflowing_mul(1 << shift()?))?,
        Op::ShiftRightArithmetic => a >> shift()?,
        Op::ShiftRightLogical => unsigned(a, width)? >> shift()?,
        Op::SDiv => a.checked_div(b)?,
        Op::SRem => a.checked_rem(b)?,
        // It takes the sign of the divisor.
        Op::SMod => {
            a.checked_rem(b).map(|rest| if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest })?
        }
        Op::UDiv => unsigned(a, width)?.checked_div(unsigned(b, width)?)?,
        Op::UMod => unsigned(a, width)?.checked_rem(unsigned(b, width)?)?,
        Op::Not => !a,
        Op::BitwiseAnd => a & b,
        Op::BitwiseOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::BitCount => unsigned(a, width)?.count_ones().into(),
        Op::BitReverse => a.reverse_bits() >> i128::BITS.checked_sub(width)?,
        _ => return None,
    };
    Some(wrap_wide(result, width))
}

/// The comparison with a sign that orders true integers as `op` orders its operands, and whether those have one.
pub fn signed_form(op: Op) -> (Op, bool) {
    match op {
        Op::ULessThan => (Op::SLessThan, false),
        Op::ULessThanEqual => (Op::SLessThanEqual, false),
        Op::UGreaterThan => (Op::SGreaterThan, false),
        Op::UGreaterThanEqual => (Op::SGreaterThanEqual, false),
        _ => (op, true),
    }
}

/// Extending the sign keeps the order without a sign too.
pub fn holds(comparison: Op, a: i128, b: i128) -> bool {
    match comparison {
        Op::IEqual => a == b,
        Op::INotEqual => a != b,
        Op::SLessThan => a < b,
        Op::SLessThanEqual => a <= b,
        Op::SGreaterThan => a > b,
        Op::SGreaterThanEqual => a >= b,
        Op::ULessThan => (a as u128) < b as u128,
        Op::ULessThanEqual => a as u128 <= b as u128,
        Op::UGreaterThan => a as u128 > b as u128,
        _ => a as u128 >= b as u128,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_fold_as_rust_computes_them() {
        for (a, b) in (i8::MIN..=i8::MAX).flat_map(|a| (i8::MIN..=i8::MAX).step_by(3).map(move |b| (a, b))) {
            let (ua, ub) = (a as u8, b as u8);
            let expected = [
                (Op::IMul, Some(a.wrapping_mul(b))),
                (Op::SDiv, (b != 0).then(|| a.wrapping_div(b))),
                (Op::SRem, (b != 0).then(|| a.wrapping_rem(b))),
                (Op::UDiv, ua.checked_div(ub).map(|it| it as i8)),
                (Op::UMod, ua.checked_rem(ub).map(|it| it as i8)),
                (Op::ShiftLeftLogical, a.checked_shl(ub.into())),
                (Op::ShiftRightLogical, ua.checked_shr(ub.into()).map(|it| it as i8)),
                (Op::ShiftRightArithmetic, a.checked_shr(ub.into())),
                (Op::BitCount, Some(a.count_ones() as i8)),
                (Op::BitReverse, Some(a.reverse_bits())),
                (Op::ULessThan, Some(-i8::from(ua < ub))),
            ];
            for (op, expected) in expected {
                assert_eq!(fold(op, 8, a.into(), b.into()), expected.map(i128::from), "{op:?} {a} {b}");
            }
        }
        assert_eq!([fold(Op::SMod, 8, -7, 5), fold(Op::SMod, 8, 7, -5)], [Some(3), Some(-3)]);
    }

    #[test]
    fn what_does_not_fit_128_bits_is_unknown() {
        assert_eq!(fold(Op::IMul, 256, 1 << 100, 4), Some(1 << 102));
        assert_eq!(fold(Op::IMul, 256, 1 << 100, 1 << 100), None);
        assert_eq!(fold(Op::IMul, 128, 1 << 100, 1 << 100), Some(0));
        assert_eq!(fold(Op::UDiv, 256, -1, 2), None);
    }
}
