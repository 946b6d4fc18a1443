//! For generated index expressions, every bank that running them reaches is in the report.

use super::builder::Builder;
use super::{first_kernel, memory, touched};
use fastrand::Rng;
use spirv::Op;
use std::collections::BTreeSet;

const WIDTHS: [u32; 4] = [8, 16, 32, 64];

#[rustfmt::skip]
const OPERATORS: [Op; 16] = [
    Op::IAdd, Op::ISub, Op::IMul, Op::SDiv, Op::UDiv, Op::SRem, Op::SMod, Op::UMod, Op::BitwiseAnd, Op::BitwiseAnd,
    Op::BitwiseOr, Op::BitwiseXor, Op::ShiftLeftLogical, Op::ShiftRightLogical, Op::ShiftRightArithmetic, Op::IMul,
];

#[derive(Debug)]
enum Term {
    Input,
    Constant(u64),
    Unary(Op, Box<Term>),
    Binary(Op, Box<Term>, Box<Term>),
    /// From this width.
    Convert(Op, u32, Box<Term>),
    Select(Box<Term>, Box<Term>),
    /// A stack slot that is given one in each arm of a branch.
    Slot(Box<Term>, Box<Term>),
}

fn unsigned(bits: u64, width: u32) -> u64 {
    bits << (64 - width) >> (64 - width)
}

fn signed(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// Small numbers, powers of two and their neighbours, and their negatives.
fn interesting(rng: &mut Rng) -> u64 {
    let magnitude = match rng.u8(..4) {
        0 => (1u64 << rng.u32(..64)).wrapping_add(rng.u64(..3)).wrapping_sub(1),
        1 => rng.u64(..300),
        _ => rng.u64(..17),
    };
    if rng.u8(..5) == 0 { magnitude.wrapping_neg() } else { magnitude }
}

impl Term {
    fn generate(rng: &mut Rng, depth: u32, width: u32) -> Box<Self> {
        let constant = |rng: &mut Rng| Box::new(Self::Constant(unsigned(interesting(rng), width)));
        if depth == 0 {
            return if rng.u8(..3) == 0 { constant(rng) } else { Box::new(Self::Input) };
        }
        let part = |rng: &mut Rng| Self::generate(rng, depth - 1, width);
        let (operator, other_width) = (rng.choice(OPERATORS).unwrap(), rng.choice(WIDTHS).unwrap());
        Box::new(match rng.u8(..14) {
            0 => Self::Unary(if rng.bool() { Op::Not } else { Op::SNegate }, part(rng)),
            1 | 2 => {
                let op = if rng.bool() { Op::SConvert } else { Op::UConvert };
                Self::Convert(op, other_width, Self::generate(rng, depth - 1, other_width))
            }
            3 => Self::Select(part(rng), part(rng)),
            4 => Self::Slot(part(rng), part(rng)),
            5..8 => Self::Binary(operator, part(rng), part(rng)),
            _ => Self::Binary(operator, part(rng), constant(rng)),
        })
    }

    /// One possible value; `None` if this run is undefined.
    fn run(&self, rng: &mut Rng, width: u32) -> Option<u64> {
        let bits = match self {
            Self::Input if rng.bool() => rng.u64(..),
            Self::Input => interesting(rng),
            Self::Constant(bits) => *bits,
            Self::Unary(Op::Not, a) => !a.run(rng, width)?,
            Self::Unary(_, a) => a.run(rng, width)?.wrapping_neg(),
            Self::Convert(Op::SConvert, from, a) => signed(a.run(rng, *from)?, *from) as u64,
            Self::Convert(_, from, a) => a.run(rng, *from)?,
            Self::Select(a, b) | Self::Slot(a, b) => if rng.bool() { a } else { b }.run(rng, width)?,
            Self::Binary(op, a, b) => apply(*op, a.run(rng, width)?, b.run(rng, width)?, width)?,
        };
        Some(unsigned(bits, width))
    }

    fn emit(&self, b: &mut Builder, width: u32) -> u32 {
        let integer = b.integer(width);
        let (op, operands) = match self {
            Self::Input => (Op::Undef, vec![]),
            Self::Constant(bits) => return b.constant_of(width, *bits),
            Self::Unary(op, x) => (*op, vec![x.emit(b, width)]),
            Self::Binary(op, x, y) => (*op, vec![x.emit(b, width), y.emit(b, width)]),
            Self::Convert(op, from, x) => (*op, vec![x.emit(b, *from)]),
            Self::Select(x, y) => (Op::Select, vec![b.condition(), x.emit(b, width), y.emit(b, width)]),
            Self::Slot(x, y) => {
                let (slot, x, y) = (b.local(integer), x.emit(b, width), y.emit(b, width));
                let condition = b.condition();
                b.branch(condition, |b, holds| b.store(slot, if holds { x } else { y }));
                return b.value(Op::Load, integer, &[slot]);
            }
        };
        b.value(op, integer, &operands)
    }
}

fn apply(op: Op, a: u64, b: u64, width: u32) -> Option<u64> {
    let (signed_a, signed_b) = (signed(a, width), signed(b, width));
    let shift = (b < width.into()).then_some(b);
    Some(match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::SDiv => signed_a.checked_div(signed_b)? as u64,
        Op::UDiv => a.checked_div(b)?,
        Op::SRem => signed_a.checked_rem(signed_b)? as u64,
        Op::SMod => {
            let remainder = signed_a.checked_rem(signed_b)?;
            (remainder + if remainder != 0 && (remainder < 0) != (signed_b < 0) { signed_b } else { 0 })
                as u64
        }
        Op::UMod => a.checked_rem(b)?,
        Op::BitwiseAnd => a & b,
        Op::BitwiseOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::ShiftLeftLogical => a << shift?,
        Op::ShiftRightLogical => a >> shift?,
        _ => (signed_a >> shift?) as u64,
    })
}

#[test]
fn every_bank_that_a_run_reaches_is_reported() {
    const CASES: u64 = 1000;
    let mut narrowed = 0;
    for seed in 0..CASES {
        let rng = &mut Rng::with_seed(seed);
        let (width, depth) = (rng.choice(WIDTHS).unwrap(), rng.u32(1..5));
        let index = Term::generate(rng, depth, width);
        let (element_bytes, bank_width, bank_bits, lowest_bit) =
            (rng.choice([1, 2, 3, 4, 4, 6, 8, 12]).unwrap(), 1 << rng.u32(..4), rng.u32(1..8), rng.u32(..3));
        let bits: Vec<_> = (lowest_bit..lowest_bit + bank_bits).rev().map(|bit| bit.to_string()).collect();

        let (mut b, _) = Builder::in_kernel();
        let byte = b.integer(8);
        let element = b.array_of(byte, &[element_bytes]);
        let (array, pointer) = (b.array_of(element, &[8192]), b.pointer(element));
        let (array, subscript) = (b.local(array), index.emit(&mut b, width));
        b.name(array, "a");
        b.annotate(array, &format!("{{bankwidth:{bank_width}}}{{bank_bits:{}}}", bits.join(",")));
        let address = b.value(Op::InBoundsAccessChain, pointer, &[array, subscript]);
        b.value(Op::Load, element, &[address]);
        let reported = BTreeSet::from_iter(touched(memory(&first_kernel(&b.finish()), "a")));

        for subscript in (0..100).filter_map(|_| index.run(rng, width)) {
            let start = (signed(subscript, width) as u64).wrapping_mul(element_bytes.into());
            for address in (0..element_bytes).map(|byte| start.wrapping_add(byte.into())) {
                let bank = ((address / bank_width) >> lowest_bit) % (1 << bank_bits);
                assert!(
                    reported.contains(&bank),
                    "seed {seed}: bank {bank} is not in {reported:?} for {index:?}"
                );
            }
        }
        narrowed += u64::from(reported.len() < 1 << bank_bits);
    }
    assert!(
        narrowed > CASES / 4,
        "answering `all banks` is sound too, but only {narrowed} answers said less"
    );
}
