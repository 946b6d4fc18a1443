//! How long one operation takes.

use crate::predict::dependence::values::Value;
use crate::predict::device::latency::{FloatLatencies, Latencies};
use crate::predict::graph::node::{NodeId, Nodes, Numeric, Opcode, Operation, is_between};
use spirv::{Op, OpenclStd100Op as ClOp};
use std::ops::{Add, Mul};

/// A cycle, in the unit of [`Delay::logic`].
pub const CYCLE: u64 = 100;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Delay {
    /// Whole cycles, which it takes at any clock.
    pub registered: u64,
    /// Hundredths of a cycle. Such delays chain within a cycle, and a slower clock fits more of them.
    pub logic: u64,
}

/// The inputs of one table of logic. Any function of so few bits takes one.
pub const TABLE_BITS: u32 = 6;

const GATE: Delay = Delay::logic(30);
pub const CHOICE: Delay = Delay::logic(50);
const COMPARISON: Delay = Delay::logic(60);
const ADDITION: Delay = Delay::logic(90);
const SHIFT: Delay = Delay::logic(100);

impl Delay {
    pub const NONE: Self = Self::logic(0);

    pub const fn logic(logic: u64) -> Self {
        Self { registered: 0, logic }
    }

    pub const fn cycles(registered: u64) -> Self {
        Self { registered, logic: 0 }
    }

    /// In hundredths of a cycle.
    pub fn total(self) -> u64 {
        self.registered * CYCLE + self.logic
    }

    /// That of an operation that makes no access, and stands for `node`.
    pub fn of(
        nodes: &Nodes,
        node: NodeId,
        operation: Operation,
        inputs: &[Value],
        latencies: &Latencies,
    ) -> Self {
        let varying = || inputs.iter().filter(|input| input.vertex().is_some()).count();
        match operation {
            Operation::Compute(opcode, numeric) => {
                let floats = if numeric.bits > 32 { &latencies.double } else { &latencies.single };
                match opcode {
                    Opcode::Core(op) if !numeric.is_float => {
                        on_integers(op, numeric, Operands::of(nodes, node, op, inputs), latencies)
                    }
                    Opcode::Core(op) => on_floats(op, numeric, floats),
                    Opcode::OpenCl(_) if !numeric.is_float => Self::cycles(latencies.multiply),
                    Opcode::OpenCl(op) => built_in(op, floats),
                }
            }
            Operation::Address if varying() > 1 => CHOICE,
            Operation::Select(1) => Self::NONE,
            // One table of logic chooses among four.
            Operation::Select(_) => CHOICE * u64::from((inputs.len().max(3) - 2).ilog2() / 2 + 1),
            _ => Self::NONE,
        }
    }
}

impl Add for Delay {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { registered: self.registered + other.registered, logic: self.logic + other.logic }
    }
}

impl Mul<u64> for Delay {
    type Output = Self;

    fn mul(self, times: u64) -> Self {
        Self { registered: self.registered * times, logic: self.logic * times }
    }
}

/// What is known of the operands of an operation on integers.
#[derive(Clone, Copy)]
struct Operands {
    /// The most that the first can need, if it is a dividend.
    first_bits: u32,
    has_constant: bool,
    is_second_constant: bool,
    /// The bits that are set in that constant, if it is known.
    ones: Option<u32>,
}

impl Operands {
    fn of(nodes: &Nodes, node: NodeId, op: Op, inputs: &[Value]) -> Self {
        let operators = if is_between(op, Op::UDiv, Op::SMod) { &nodes.operators[..] } else { &[] };
        let operator = operators.binary_search_by_key(&node, |it| it.node).ok();
        let first = operator.map(|position| operators[position].operands[0]);
        let constant = |input: &Value| if let Value::Constant(bits) = *input { Some(bits) } else { None };
        let found = inputs.iter().find_map(constant);
        Self {
            first_bits: first.map_or(u32::MAX, |it| {
                u64::BITS - it.min.unsigned_abs().max(it.max.unsigned_abs()).leading_zeros()
            }),
            has_constant: found.is_some(),
            is_second_constant: inputs.get(1).and_then(constant).is_some(),
            ones: found.flatten().map(|it| it.unsigned_abs().count_ones()),
        }
    }
}

fn on_integers(op: Op, Numeric { bits, .. }: Numeric, operands: Operands, latencies: &Latencies) -> Delay {
    let Operands { first_bits, has_constant, is_second_constant, ones } = operands;
    let bits = u64::from(bits);
    // A carry runs through all the bits, but most of an adder's time is that of getting there.
    let by_width = |delay: Delay| Delay::logic(delay.logic * (bits + 64) / 96);
    let multiply = Delay::cycles(latencies.multiply + bits.saturating_sub(1) / 64);
    match op {
        Op::SConvert | Op::UConvert | Op::BitReverse | Op::Not | Op::VectorShuffle => Delay::NONE,
        Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor if has_constant => Delay::NONE,
        Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor => GATE,
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic if is_second_constant => {
            Delay::NONE
        }
        Op::IAdd | Op::ISub | Op::SNegate => by_width(ADDITION),
        // A factor with few bits is a sum of shifts.
        Op::IMul => match ones {
            Some(ones @ ..=4) => by_width(ADDITION) * u64::from(ones.next_power_of_two().ilog2()),
            _ => multiply,
        },
        Op::UDiv | Op::UMod if is_second_constant && ones == Some(1) => Delay::NONE,
        Op::SDiv | Op::SRem | Op::SMod if is_second_constant && ones == Some(1) => by_width(ADDITION),
        // A quotient by a constant is a product. Any other, and any remainder, takes a step for each bit.
        Op::UDiv | Op::SDiv if is_second_constant => multiply + by_width(ADDITION),
        Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::SMod => match bits.min(first_bits.into()) {
            steps if steps <= TABLE_BITS.into() && is_second_constant => SHIFT,
            steps => Delay::cycles(steps.max(1)),
        },
        Op::ConvertSToF | Op::ConvertUToF => Delay::cycles(latencies.single.convert),
        _ if is_between(op, Op::IEqual, Op::SLessThanEqual) => {
            if bits == 1 {
                GATE
            } else {
                by_width(COMPARISON)
            }
        }
        _ if is_between(op, Op::ArbitraryFloatSinCosPiALTERA, Op::ArbitraryFloatPowNINTEL) => {
            on_arbitrary_floats(op, if bits > 32 { &latencies.double } else { &latencies.single })
        }
        _ if is_between(op, Op::FixedSqrtALTERA, Op::FixedExpALTERA) => {
            Delay::cycles(latencies.single.function)
        }
        _ => SHIFT,
    }
}

fn on_floats(op: Op, numeric: Numeric, floats: &FloatLatencies) -> Delay {
    match op {
        Op::FNegate | Op::VectorShuffle | Op::Bitcast => Delay::NONE,
        Op::FAdd | Op::FSub | Op::AtomicFAddEXT => Delay::cycles(floats.add),
        Op::FMul | Op::VectorTimesScalar => Delay::cycles(floats.multiply),
        Op::Dot => Delay::cycles(floats.multiply + floats.add * u64::from(numeric.components.max(2).ilog2())),
        Op::FDiv => Delay::cycles(floats.divide),
        Op::FRem | Op::FMod => Delay::cycles(floats.function),
        Op::ConvertFToS | Op::ConvertFToU => Delay::cycles(floats.convert),
        Op::FConvert => Delay::cycles(1),
        // Comparisons, tests and choices.
        _ => SHIFT,
    }
}

/// Those of `ap_float` are built in logic, as doubles are.
fn on_arbitrary_floats(op: Op, floats: &FloatLatencies) -> Delay {
    match op {
        _ if is_between(op, Op::ArbitraryFloatGTALTERA, Op::ArbitraryFloatEQALTERA) => SHIFT,
        _ if is_between(op, Op::ArbitraryFloatCastALTERA, Op::ArbitraryFloatCastToIntALTERA) => {
            Delay::cycles(floats.convert)
        }
        _ if is_between(op, Op::ArbitraryFloatAddALTERA, Op::ArbitraryFloatMulALTERA) => {
            Delay::cycles(floats.add.max(floats.multiply))
        }
        _ => Delay::cycles(floats.function),
    }
}

fn built_in(op: ClOp, floats: &FloatLatencies) -> Delay {
    use ClOp::*;
    match op {
        fabs | copysign => Delay::NONE,
        fmin | fmax | fmin_common | fmax_common | sign | step | select | bitselect => SHIFT + CHOICE,
        fclamp => (SHIFT + CHOICE) * 2,
        floor | ceil | trunc | round | rint | ldexp => Delay::cycles(floats.convert),
        sqrt | native_sqrt | native_divide => Delay::cycles(floats.divide),
        // A quotient or a root is one of these and a product.
        rsqrt | native_rsqrt | native_recip => Delay::cycles(floats.divide - floats.multiply),
        _ => Delay::cycles(floats.function),
    }
}
