//! The operations on a recurrence, counted by kind and by line.

use super::names::Names;
use crate::grouping::grouped;
use crate::predict::design::loops::RecurrenceLine;
use crate::predict::graph::access::Direction;
use crate::predict::graph::node::{Opcode, Operation, Target, is_between};
use crate::predict::timing::delay::{CYCLE, Delay};
use crate::predict::timing::schedule::Timed;
use spirv::Op;

/// Those that hold up the next.
pub fn slow(path: &[Timed]) -> impl Iterator<Item = &Timed> {
    path.iter().filter(|it| it.delay != Delay::NONE)
}

fn noun(operation: Operation) -> &'static str {
    let op = match operation {
        Operation::Access(Direction::Load, Target::Pipe(_)) => return "pipe read",
        Operation::Access(Direction::Store, Target::Pipe(_)) => return "pipe write",
        Operation::Access(Direction::Load, _) => return "load",
        Operation::Access(Direction::Store, _) => return "store",
        Operation::Select(_) => return "choice",
        Operation::Address => return "addition",
        Operation::Compute(Opcode::Core(op), _) => op,
        _ => return "function call",
    };
    match op {
        Op::IAdd | Op::FAdd => "addition",
        Op::ISub | Op::FSub | Op::SNegate => "subtraction",
        Op::IMul | Op::FMul | Op::VectorTimesScalar => "multiplication",
        Op::SDiv | Op::UDiv | Op::FDiv | Op::SRem | Op::SMod | Op::UMod | Op::FRem | Op::FMod => "division",
        Op::ConvertFToS | Op::ConvertFToU | Op::ConvertSToF | Op::ConvertUToF | Op::FConvert => "conversion",
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => "shift",
        Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor => "logical operation",
        _ if is_between(op, Op::IEqual, Op::FUnordGreaterThanEqual) => "comparison",
        _ => "other operation",
    }
}

/// `a, b and c`
pub fn listed(items: &[String]) -> String {
    match items {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// `a load, 2 additions and a store`
pub fn operations<'p>(path: impl Iterator<Item = &'p Timed>) -> String {
    let counted = |alike: Vec<&str>| match alike[..] {
        [noun] if noun.starts_with(['a', 'o']) => format!("an {noun}"),
        [noun] => format!("a {noun}"),
        _ => format!("{} {}s", alike.len(), alike[0]),
    };
    let nouns = grouped(path.map(|it| noun(it.operation)), |&noun| noun);
    listed(&nouns.into_iter().map(counted).collect::<Vec<_>>())
}

pub fn by_line(names: &Names, path: &[Timed]) -> Vec<RecurrenceLine> {
    let line = |own: Vec<&Timed>| RecurrenceLine {
        location: names.line(own[0].node),
        cycles: own.iter().map(|it| it.delay.total()).sum::<u64>() as f64 / CYCLE as f64,
        operations: operations(own.into_iter()),
    };
    grouped(slow(path), |timed| names.line(timed.node)).into_iter().map(line).collect()
}

/// A recurrence whose arithmetic is of one associative kind, so that it can be done in parts.
#[derive(Clone, Copy, PartialEq)]
pub struct Reduction {
    /// Else it is a product.
    pub is_sum: bool,
    /// `None` for integers.
    pub float_bits: Option<u16>,
}

impl Reduction {
    pub fn of(path: &[Timed]) -> Option<Self> {
        let mut kinds = slow(path).filter_map(|it| {
            let Operation::Compute(opcode, numeric) = it.operation else { return None };
            let is_sum = match opcode {
                Opcode::Core(Op::IAdd | Op::ISub | Op::FAdd | Op::FSub) => true,
                Opcode::Core(Op::IMul | Op::FMul) => false,
                _ => return Some(None),
            };
            Some(Some(Self { is_sum, float_bits: numeric.is_float.then_some(numeric.bits) }))
        });
        let first = kinds.next()??;
        kinds.all(|kind| kind == Some(first)).then_some(first)
    }

    /// `a float sum`
    pub fn noun(self) -> String {
        let of = match self.float_bits {
            Some(32) => "float ",
            Some(64) => "double ",
            _ => "",
        };
        format!("a {of}{}", if self.is_sum { "sum" } else { "product" })
    }
}
