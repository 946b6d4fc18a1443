//! Arithmetic on integers. That on vectors is done component by component, and built-ins such as
//! `sycl::min` are spelled out in plain operations.

use super::composites::Typed;
use super::decoder::Decoder;
use crate::predict::graph::node::Opcode;
use crate::predict::unfold::code::{Action, Operand};
use crate::predict::unfold::symbols::fold::is_comparison;
use crate::predict::unfold::types::Type;
use crate::translate::words::Instruction;
use spirv::{Op, OpenclStd100Op as ClOp};

impl Decoder<'_> {
    /// The result of an instruction whose operands start at `first`, if it is modelled.
    pub fn arithmetic(
        &mut self,
        instruction: Instruction,
        first: usize,
        opcode: Opcode,
        saturates: bool,
    ) -> Option<Operand> {
        let result = self.result_type(instruction);
        let operand = self.type_of(instruction.id(first));
        let (width, scalar) = (self.scalar_type(operand).width()?, self.scalar_type(result));
        if !is_modelled(opcode) || (scalar.width().is_none() && opcode != Op::Select.into()) {
            return None;
        }
        // One condition selects between whole vectors.
        let is_whole =
            result.component.is_none() || (opcode == Op::Select.into() && operand.component.is_none());
        if let Opcode::Core(op) = opcode
            && is_whole
        {
            let a = self.operand_at(instruction, first);
            let [b, c] =
                [1, 2].map(|position| instruction.id(first + position).map_or(a, |id| self.operand(id)));
            return Steps { decoder: self, result, width }.core(op, [a, b, c], saturates);
        }
        let a = self.typed(instruction.id(first));
        let mut or_first = |position| instruction.id(first + position).map_or(a, |id| self.typed(Some(id)));
        let operands = [a, or_first(1), or_first(2)];
        self.by_component(result, |decoder, index| {
            let [a, b, c] =
                operands.map(|it| decoder.component(it, index).map(|Typed { operand, .. }| operand));
            let mut steps = Steps { decoder, result: scalar, width };
            match opcode {
                Opcode::Core(op) => steps.core(op, [a?, b?, c?], saturates),
                Opcode::OpenCl(op) => steps.built_in(op, [a?, b?, c?]),
            }
        })
    }
}

fn is_modelled(opcode: Opcode) -> bool {
    use {ClOp::*, Op::*};
    match opcode {
        Opcode::Core(op) => {
            on_integers(op).is_some()
                || matches!(op, Select | SConvert | UConvert | SatConvertSToU | SatConvertUToS)
        }
        Opcode::OpenCl(op) => matches!(
            op,
            s_min
                | u_min
                | s_max
                | u_max
                | s_clamp
                | u_clamp
                | s_abs
                | u_abs
                | s_abs_diff
                | u_abs_diff
                | s_mul24
                | u_mul24
                | s_mad24
                | u_mad24
                | popcount
                | clz
                | ctz
                | rotate
        ),
    }
}

/// The operation on integers that does the same. A boolean is an integer of one bit.
fn on_integers(op: Op) -> Option<Op> {
    use Op::*;
    Some(match op {
        LogicalAnd => BitwiseAnd,
        LogicalOr => BitwiseOr,
        LogicalNot => Not,
        LogicalEqual | PtrEqual => IEqual,
        LogicalNotEqual | PtrNotEqual => INotEqual,
        SNegate | IAdd | ISub | IMul | SDiv | UDiv | SRem | SMod | UMod => op,
        Not | BitwiseAnd | BitwiseOr | BitwiseXor | BitCount | BitReverse => op,
        ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => op,
        _ if is_comparison(op) => op,
        _ => return None,
    })
}

/// Adds steps on integers of one width.
struct Steps<'d, 'a> {
    decoder: &'d mut Decoder<'a>,
    result: Type,
    width: u32,
}

impl Steps<'_, '_> {
    fn core(&mut self, op: Op, [a, b, c]: [Operand; 3], saturates: bool) -> Option<Operand> {
        match op {
            Op::Select => self.select([a, b, c]),
            Op::SConvert if saturates => self.saturate(a, true, true),
            Op::UConvert if saturates => self.saturate(a, false, false),
            Op::SatConvertSToU => self.saturate(a, true, false),
            Op::SatConvertUToS => self.saturate(a, false, true),
            Op::SConvert | Op::UConvert => self.convert(a, op == Op::SConvert),
            // Its result may have another width.
            Op::BitCount => {
                let count = self.compute(op, a, a);
                self.convert(count, false)
            }
            _ => Some(self.compute(on_integers(op)?, a, b)),
        }
    }

    fn built_in(&mut self, op: ClOp, [a, b, c]: [Operand; 3]) -> Option<Operand> {
        let is_signed = matches!(op, ClOp::s_min | ClOp::s_max | ClOp::s_clamp | ClOp::s_abs_diff);
        match op {
            ClOp::s_min | ClOp::u_min => Some(self.min(is_signed, a, b)),
            ClOp::s_max | ClOp::u_max => Some(self.max(is_signed, a, b)),
            ClOp::s_clamp | ClOp::u_clamp => {
                let raised = self.max(is_signed, a, b);
                Some(self.min(is_signed, raised, c))
            }
            ClOp::u_abs => Some(a),
            ClOp::s_abs => {
                let negated = self.compute(Op::SNegate, a, a);
                Some(self.max(true, a, negated))
            }
            ClOp::s_abs_diff | ClOp::u_abs_diff => {
                let (most, least) = (self.max(is_signed, a, b), self.min(is_signed, a, b));
                Some(self.compute(Op::ISub, most, least))
            }
            ClOp::s_mul24 | ClOp::u_mul24 => Some(self.compute(Op::IMul, a, b)),
            ClOp::s_mad24 | ClOp::u_mad24 => {
                let product = self.compute(Op::IMul, a, b);
                Some(self.compute(Op::IAdd, product, c))
            }
            ClOp::popcount => Some(self.compute(Op::BitCount, a, a)),
            ClOp::ctz => Some(self.trailing_zeros(a)),
            ClOp::clz => {
                let reversed = self.compute(Op::BitReverse, a, a);
                Some(self.trailing_zeros(reversed))
            }
            ClOp::rotate if self.width.is_power_of_two() => Some(self.rotate(a, b)),
            _ => None,
        }
    }

    fn compute(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        self.decoder.computed(self.result, Action::Compute { op, width: self.width, a, b })
    }

    fn convert(&mut self, a: Operand, is_signed: bool) -> Option<Operand> {
        let (from, to) = (self.width, self.result.width()?);
        Some(self.decoder.computed(self.result, Action::Convert { is_signed, from, to, a }))
    }

    fn select(&mut self, [condition, a, b]: [Operand; 3]) -> Option<Operand> {
        let (kind, size) = (self.result.kind, self.result.size?);
        Some(self.decoder.computed(self.result, Action::Select { kind, size, condition, a, b }))
    }

    /// `a` if it compares so with `b`, and else `b`.
    fn pick(&mut self, comparison: Op, a: Operand, b: Operand) -> Operand {
        let (condition, kind) = (self.compute(comparison, a, b), Type::integer_kind(self.width));
        let size = self.width.div_ceil(8).into();
        self.decoder.computed(self.result, Action::Select { kind, size, condition, a, b })
    }

    fn min(&mut self, is_signed: bool, a: Operand, b: Operand) -> Operand {
        self.pick(if is_signed { Op::SLessThan } else { Op::ULessThan }, a, b)
    }

    fn max(&mut self, is_signed: bool, a: Operand, b: Operand) -> Operand {
        self.pick(if is_signed { Op::SGreaterThan } else { Op::UGreaterThan }, a, b)
    }

    /// Clamps to what the result can hold, wherever the operand can hold more, and then converts.
    fn saturate(&mut self, mut value: Operand, is_signed: bool, result_is_signed: bool) -> Option<Operand> {
        let bounds = |width: u32, is_signed: bool| {
            let most = i128::MAX >> 127u32.checked_sub(width - u32::from(is_signed))?;
            Some((if is_signed { !most } else { 0 }, most))
        };
        let (held, (least, most)) =
            (bounds(self.width, is_signed)?, bounds(self.result.width()?, result_is_signed)?);
        if least > held.0 {
            let least = self.decoder.integer(least.try_into().ok()?);
            value = self.max(is_signed, value, least);
        }
        if most < held.1 {
            let most = self.decoder.integer(most.try_into().ok()?);
            value = self.min(is_signed, value, most);
        }
        self.convert(value, is_signed)
    }

    /// Counts the bits of `!a & (a - 1)`.
    fn trailing_zeros(&mut self, a: Operand) -> Operand {
        let one = self.decoder.integer(1);
        let (inverse, less) = (self.compute(Op::Not, a, a), self.compute(Op::ISub, a, one));
        let below = self.compute(Op::BitwiseAnd, inverse, less);
        self.compute(Op::BitCount, below, below)
    }

    /// `a << (by & mask) | a >> (-by & mask)`
    fn rotate(&mut self, a: Operand, by: Operand) -> Operand {
        let (mask, back) =
            (self.decoder.integer(i64::from(self.width) - 1), self.compute(Op::SNegate, by, by));
        let [left, right] = [by, back].map(|shift| self.compute(Op::BitwiseAnd, shift, mask));
        let (high, low) =
            (self.compute(Op::ShiftLeftLogical, a, left), self.compute(Op::ShiftRightLogical, a, right));
        self.compute(Op::BitwiseOr, high, low)
    }
}
