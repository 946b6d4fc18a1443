//! The circuits that take DSP blocks.
//!
//! A value that is computed twice is built once. An adder of floats takes in a product that only adders use, so
//! `a*b + c*d + e` is a multiply-add after a multiply-add: two blocks for four operations.

use super::factoring::saved_products;
use super::widths::Widths;
use super::{Area, Gap, Hardware, Missing, Source, Survey};
use crate::predict::device::arithmetic::{Circuit, Function, NARROW_BITS};
use crate::predict::device::latency::Latencies;
use crate::predict::device::resources::Resources;
use crate::predict::graph::node::{NodeId, Numeric, Opcode, Operation, Operator, is_between};
use crate::predict::graph::number::{Number, low_bits};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use spirv::{Op, OpenclStd100Op as ClOp};
use std::cell::LazyCell;
use std::collections::hash_map::Entry;

/// A product with a constant of at most this many signed digits is one adder, and takes no DSP block.
const DIGITS_IN_LOGIC: u32 = 2;

/// Nor does one with a constant of at most this many ones, each of which is a shift.
const ONES_IN_LOGIC: u32 = 5;

/// Nor does one with a factor of so few bits.
const BITS_IN_LOGIC: u32 = 2;

/// Circuits, each with how many there are of it.
type Circuits = SmallVec<[(Circuit, u64); 2]>;

/// The same for all the operators of a stage that compute one value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ValueId {
    stage: u32,
    value: u64,
}

/// An operator that the back end builds.
struct Built<'g> {
    operator: &'g Operator,
    value: ValueId,
    opcode: Opcode,
    numeric: Numeric,
    /// Those of an integer product that any of its uses needs.
    used_bits: u32,
    /// For each factor of one, whether the back end cannot see its bounds.
    is_veiled: [bool; 2],
}

pub fn add(survey: &Survey, source: &impl Source, area: &mut Area) {
    let (nodes, widths) = (&survey.graph.nodes, LazyCell::new(|| Widths::of(survey, source)));
    let saved = LazyCell::new(|| saved_products(survey, source));
    let doubles = LazyCell::new(|| used_as_they_are(survey));
    let (mut built, mut products, mut positions) =
        (Vec::<Built>::new(), FxHashMap::default(), FxHashMap::default());
    for operator in nodes.operators.iter().filter(|it| survey.liveness.needs(it.node)) {
        let Operation::Compute(opcode, mut numeric) = nodes[operator.node].operation else { continue };
        if opcode == Op::IMul.into()
            && (operator.operands.into_iter().any(is_a_few_shifts) || saved.contains(&operator.node))
        {
            continue;
        }
        let value = ValueId { stage: survey.stage_of(operator.node), value: operator.value };
        if is_product(opcode) && !is_trivial(survey, operator.node) {
            products.insert(operator.node, value);
        }
        if has_widened_floats(survey, operator.node, opcode, numeric) && !doubles.contains(&operator.node) {
            numeric.bits = 32;
        }
        let used_bits = if opcode == Op::IMul.into() { widths.used(operator.node) } else { 0 };
        match positions.entry((value, opcode)) {
            Entry::Vacant(new) => {
                new.insert(built.len());
                let is_veiled = [0, 1].map(|input| {
                    opcode == Op::IMul.into()
                        && survey.operands(operator.node).nth(input).is_some_and(|it| widths.is_veiled(it))
                });
                built.push(Built { operator, value, opcode, numeric, used_bits, is_veiled });
            }
            Entry::Occupied(known) => {
                let first = &mut built[*known.get()];
                first.used_bits = first.used_bits.max(used_bits);
            }
        }
    }
    let fusion = Fusion::of(survey, &built, products);
    for sum in accumulators(survey, &fusion) {
        let adder = Circuit::Float(Function::Add, 32);
        area.pieces.push(survey.piece(Hardware::Circuit(adder), sum, 1, adder.cost(survey.kernel.family)));
    }
    for it in &built {
        let node = it.operator.node;
        let Some(circuits) = circuits(survey, &fusion, it) else {
            let missing = Missing::Operation(it.opcode, nodes[node].position);
            area.gaps.push(Gap { stage: it.value.stage, missing });
            continue;
        };
        let lanes = if it.operator.varies { survey.lanes() } else { 1 };
        for (circuit, count) in circuits {
            let each = circuit.cost(survey.kernel.family);
            if count > 0 && each != Resources::NONE {
                area.pieces.push(survey.piece(Hardware::Circuit(circuit), node, count * lanes, each));
            }
        }
    }
}

fn is_product(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Core(Op::FMul | Op::VectorTimesScalar))
}

fn is_sum(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Core(Op::FAdd | Op::FSub))
}

/// Whether it is an operation on `double`s that both fit a `float`, as in `x * 2.5`. If its result becomes a `float`
/// too, an operation on `float`s gives the same bits.
fn has_widened_floats(survey: &Survey, node: NodeId, opcode: Opcode, numeric: Numeric) -> bool {
    let nodes = &survey.graph.nodes;
    let fits = |(position, input)| match nodes.constant(node, position) {
        Some(bits) => {
            let value = f64::from_bits(bits as u64);
            f64::from(value as f32) == value
        }
        None => matches!(nodes.operation(input), Some(Operation::Compute(Opcode::Core(Op::FConvert), _))),
    };
    numeric.bits == 64
        && matches!(opcode, Opcode::Core(Op::FAdd | Op::FSub | Op::FMul | Op::FDiv))
        && survey.operands(node).enumerate().all(fits)
}

/// The values that have another use than a conversion to another type of float.
fn used_as_they_are(survey: &Survey) -> FxHashSet<NodeId> {
    let converts = |node| {
        matches!(survey.graph.nodes.operation(node), Some(Operation::Compute(Opcode::Core(Op::FConvert), _)))
    };
    let others = survey.live_nodes().filter(|&node| !converts(node));
    others.flat_map(|node| survey.operands(node)).chain(survey.kept_values()).collect()
}

/// The last sum of each loop that adds several products to a `float` from 0. The products make a dot product, and
/// the accumulator takes a block after that. One product alone shares the accumulator's block.
fn accumulators(survey: &Survey, fusion: &Fusion) -> Vec<NodeId> {
    let nodes = &survey.graph.nodes;
    if fusion.adders.is_empty()
        || !survey.graph.is_single_task
        || !Latencies::of(survey.kernel.family).has_accumulator
    {
        return Vec::new();
    }
    let is_link = |node: &NodeId| {
        fusion.adders.contains(node)
            && matches!(
                nodes[*node].operation,
                Operation::Compute(_, Numeric { bits: 32, keeps_order: false, .. })
            )
    };
    let last_sum = |carried: NodeId| {
        let last = survey.operands(carried).nth(1).filter(is_link)?;
        let mut earlier =
            std::iter::successors(Some(last), |&sum| survey.operands(sum).find(is_link)).skip(1);
        earlier.any(|sum| survey.operands(sum).any(|it| it == carried)).then_some(last)
    };
    let starts_at_zero = |&node: &NodeId| {
        matches!(nodes[node].operation, Operation::Carried(_)) && nodes.constant(node, 0) == Some(0)
    };
    survey.live_nodes().filter(starts_at_zero).filter_map(last_sum).collect()
}

/// Which products of floats go into adders.
#[derive(Default)]
struct Fusion {
    /// The sums that take one in.
    adders: FxHashSet<NodeId>,
    /// For each product that nothing else uses, how many of its components are taken in.
    taken: FxHashMap<ValueId, u64>,
}

impl Fusion {
    fn of(survey: &Survey, built: &[Built], products: FxHashMap<NodeId, ValueId>) -> Self {
        let mut fusion = Self::default();
        if products.is_empty() {
            return fusion;
        }
        let nodes = &survey.graph.nodes;
        let is_negation = |node: NodeId| {
            matches!(nodes.operation(node), Some(Operation::Compute(Opcode::Core(Op::FNegate), _)))
        };
        let product = |node: NodeId| {
            let unsigned = if is_negation(node) { survey.operands(node).next()? } else { node };
            products.get(&unsigned).copied()
        };
        let is_adder =
            |node: NodeId| matches!(nodes[node].operation, Operation::Compute(opcode, _) if is_sum(opcode));
        let others = survey.live_nodes().filter(|&node| !is_adder(node) && !is_negation(node));
        let apart: FxHashSet<_> = others
            .flat_map(|node| survey.operands(node))
            .chain(survey.kept_values())
            .filter_map(product)
            .collect();
        // A sum of two products takes in one. The other goes into the next sum after it that has none of its own.
        let mut spare = FxHashMap::<NodeId, SmallVec<[ValueId; 2]>>::default();
        for sum in built.iter().filter(|it| is_sum(it.opcode)) {
            let node = sum.operator.node;
            let mut terms: SmallVec<[_; 2]> =
                survey.operands(node).filter_map(|input| spare.remove(&input)).flatten().collect();
            terms.extend(survey.operands(node).filter_map(product).filter(|term| !apart.contains(term)));
            if let Some(term) = terms.pop() {
                *fusion.taken.entry(term).or_default() += u64::from(sum.numeric.components);
                fusion.adders.insert(node);
            }
            if !terms.is_empty() {
                spare.insert(node, terms);
            }
        }

        fusion
    }
}

/// Adding 0 takes nothing, and scaling by a power of two only changes the exponent.
fn is_trivial(survey: &Survey, node: NodeId) -> bool {
    let Operation::Compute(opcode, numeric) = survey.graph.nodes[node].operation else { return false };
    let (bits, mantissa) = match numeric.bits {
        16 => (16, 10),
        32 => (32, 23),
        _ => (64, 52),
    };
    let lacks = |input, count| {
        survey.graph.nodes.constant(node, input).is_some_and(|it| it as u64 & low_bits(count) == 0)
    };
    match opcode {
        _ if is_sum(opcode) => lacks(0, bits - 1) || lacks(1, bits - 1),
        _ if is_product(opcode) => lacks(0, mantissa) || lacks(1, mantissa),
        Opcode::Core(Op::FDiv) => lacks(1, mantissa),
        _ => false,
    }
}

/// `None` if it is not known what the operator is made of.
fn circuits(survey: &Survey, fusion: &Fusion, built: &Built) -> Option<Circuits> {
    let Built { operator, opcode, numeric, .. } = *built;
    let (node, bits, count) = (operator.node, u32::from(numeric.bits), u64::from(numeric.components));
    let float = |function, count| (Circuit::Float(function, bits), count);
    let has_constant_divisor = || survey.operands(node).nth(1) == Some(NodeId::CONSTANT);
    Some(match opcode {
        _ if fusion.adders.contains(&node) => smallvec![float(Function::MultiplyAdd, count)],
        _ if numeric.is_float && is_trivial(survey, node) => smallvec![],
        _ if is_sum(opcode) => smallvec![float(Function::Add, count)],
        _ if is_product(opcode) => {
            let taken = fusion.taken.get(&built.value).copied().unwrap_or(0);
            smallvec![float(Function::Multiply, count.saturating_sub(taken))]
        }
        Opcode::Core(Op::IMul) => {
            multiplier(survey, built, bits.min(built.used_bits)).map(|it| (it, count)).into_iter().collect()
        }
        Opcode::Core(Op::SDiv | Op::UDiv) if has_constant_divisor() => smallvec![],
        Opcode::Core(Op::SDiv | Op::UDiv) => smallvec![(Circuit::Divider(bits), count)],
        Opcode::Core(Op::FDiv) if has_constant_divisor() => smallvec![float(Function::Multiply, count)],
        Opcode::Core(op) => return core_circuits(op, bits, count),
        Opcode::OpenCl(op) => built_in_circuits(op, bits, count),
    })
}

/// That for the lowest `bits` of a product. `None` if it is made of logic.
fn multiplier(survey: &Survey, built: &Built, bits: u32) -> Option<Circuit> {
    let (nodes, operator) = (&survey.graph.nodes, built.operator);
    let mut widths = [bits; 2];
    for ((width, number), input) in
        widths.iter_mut().zip(operator.operands).zip(survey.operands(operator.node))
    {
        // Nothing is known of a value of more than 64 bits, but what it was widened from.
        *width = match nodes.operation(input) {
            // The back end does not use the sign bits that a shift adds to pick a multiplier of 27 bits.
            Some(Operation::Compute(Opcode::Core(Op::ShiftRightArithmetic), from))
                if from.bits == 32 && significant_bits(number) > NARROW_BITS =>
            {
                32
            }
            _ if number != Number::ANY => significant_bits(number),
            Some(Operation::Compute(Opcode::Core(Op::SConvert | Op::UConvert), from)) => from.bits.into(),
            _ => bits,
        };
    }
    let at_least = |width: u32, is_veiled| if is_veiled { width.max(u32::BITS) } else { width };
    // The Standard edition sees no bounds, and builds all of a product.
    let is_whole = survey.platform.is_standard_edition();
    let widths = [0, 1].map(|input| at_least(widths[input], is_whole || built.is_veiled[input]));
    let [narrow, wide] = [widths[0].min(widths[1]), widths[0].max(widths[1])].map(|width| width.min(bits));
    // A second adder is cheaper than the two halves of a block that a wide factor needs.
    let is_two_adders =
        wide > NARROW_BITS && operator.operands.into_iter().any(|it| has_digits(it, DIGITS_IN_LOGIC + 1));
    let product = if is_whole { wide + narrow } else { bits.min(wide + narrow) };
    (narrow > BITS_IN_LOGIC && !is_two_adders).then_some(Circuit::Multiplier { wide, narrow, product })
}

/// With the sign, if it may be negative.
fn significant_bits(number: Number) -> u32 {
    let magnitude = number.max.max(!number.min).max(0);
    i64::BITS - magnitude.leading_zeros() + u32::from(number.min < 0)
}

fn is_a_few_shifts(factor: Number) -> bool {
    has_digits(factor, DIGITS_IN_LOGIC)
        || factor.value().is_some_and(|it| it.unsigned_abs().count_ones() <= ONES_IN_LOGIC)
}

/// Whether it is a constant that `most` powers of two add or subtract to, as 60 is 64 - 4. The fewest that do are
/// the digits of its non-adjacent form (Reitwiesner, 1960).
fn has_digits(number: Number, most: u32) -> bool {
    let magnitude = number.value().map(|constant| u128::from(constant.unsigned_abs()));
    magnitude.is_some_and(|it| (it ^ (3 * it)).count_ones() <= most)
}

/// `count` is that of the components of the first operand.
fn core_circuits(op: Op, bits: u32, count: u64) -> Option<Circuits> {
    let float = |function| (Circuit::Float(function, bits), count);
    let lies_in = |first, last| is_between(op, first, last);
    Some(match op {
        Op::FDiv => smallvec![float(Function::Divide)],
        Op::FRem | Op::FMod => smallvec![float(Function::Divide), float(Function::MultiplyAdd)],
        Op::Dot => smallvec![float(Function::MultiplyAdd)],
        Op::UMulExtended | Op::SMulExtended => smallvec![(full_multiplier(bits), count)],
        Op::AtomicFAddEXT => smallvec![float(Function::Add)],
        // Sums, comparisons and conversions of an `ap_float` are logic.
        _ if lies_in(Op::ArbitraryFloatCastALTERA, Op::ArbitraryFloatSubALTERA) => smallvec![],
        _ if lies_in(Op::ArbitraryFloatGTALTERA, Op::ArbitraryFloatEQALTERA) => smallvec![],
        Op::ArbitraryFloatMulALTERA => smallvec![float(Function::Multiply)],
        Op::ArbitraryFloatDivALTERA | Op::ArbitraryFloatRecipALTERA => smallvec![float(Function::Divide)],
        _ if lies_in(Op::ArbitraryFloatSinCosPiALTERA, Op::ArbitraryFloatPowNINTEL) => return None,
        _ if lies_in(Op::FixedSqrtALTERA, Op::FixedExpALTERA) => return None,
        _ if lies_in(Op::MatrixTimesScalar, Op::OuterProduct) => return None,
        _ => smallvec![],
    })
}

fn full_multiplier(bits: u32) -> Circuit {
    Circuit::Multiplier { wide: bits, narrow: bits, product: 2 * bits }
}

/// Those that are not named compare, truncate, or move bits.
fn built_in_circuits(op: ClOp, bits: u32, count: u64) -> Circuits {
    use {ClOp::*, Function::*};
    let each = |function| (Circuit::Float(function, bits), count);
    let one = |function| (Circuit::Float(function, bits), 1);
    match op {
        mad | fma => smallvec![each(MultiplyAdd)],
        degrees | radians => smallvec![each(Multiply)],
        fdim | fract | modf => smallvec![each(Add)],
        // It adds and takes off a constant so large that no fraction is left.
        round => smallvec![each(Add), each(Add)],
        mix => smallvec![each(Add), each(MultiplyAdd)],
        cross => smallvec![each(Multiply), each(MultiplyAdd)],
        half_divide | half_recip | native_divide | native_recip => smallvec![each(Divide)],
        fmod | remainder | remquo | smoothstep => smallvec![each(Divide), each(MultiplyAdd)],
        sqrt | rsqrt | cbrt | half_sqrt | half_rsqrt | native_sqrt | native_rsqrt => {
            smallvec![each(SquareRoot)]
        }
        hypot => smallvec![each(Multiply), each(MultiplyAdd), each(SquareRoot)],
        length | fast_length => smallvec![each(MultiplyAdd), one(SquareRoot)],
        distance | fast_distance => smallvec![each(Add), each(MultiplyAdd), one(SquareRoot)],
        normalize | fast_normalize => smallvec![each(MultiplyAdd), one(SquareRoot), each(Multiply)],
        exp | exp2 | exp10 | expm1 | half_exp | half_exp2 | half_exp10 | native_exp | native_exp2
        | native_exp10 => {
            smallvec![each(Exponential)]
        }
        log | log2 | log10 | log1p | half_log | half_log2 | half_log10 | native_log | native_log2
        | native_log10 => {
            smallvec![each(Logarithm)]
        }
        sinh | cosh | tanh | erf | erfc => smallvec![each(Exponential), each(Divide)],
        asinh | acosh | atanh => smallvec![each(Logarithm), each(SquareRoot)],
        sin | cos | tan | sinpi | cospi | tanpi | sincos | asin | acos | atan | atan2 | asinpi | acospi
        | atanpi | atan2pi | half_sin | half_cos | half_tan | native_sin | native_cos | native_tan => {
            smallvec![each(Trigonometric)]
        }
        pow | pown | powr | rootn | half_powr | native_powr | tgamma | lgamma | lgamma_r => {
            smallvec![each(Power)]
        }
        s_mul_hi | u_mul_hi | s_mad_hi | u_mad_hi | s_mad_sat | u_mad_sat => {
            smallvec![(full_multiplier(bits), count)]
        }
        _ => smallvec![],
    }
}
