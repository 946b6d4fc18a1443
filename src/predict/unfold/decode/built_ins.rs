//! The functions of `OpenCL.std` that indexes are made of, such as `sycl::min`, as plain arithmetic.

use super::decoder::Decoder;
use crate::predict::unfold::code::{Action, Operand};
use crate::predict::unfold::types::Type;
use crate::predict::unfold::value::Kind;
use crate::translate::words::Instruction;
use spirv::{Op, OpenclStd100Op as ClOp};

/// Adds steps on integers of one type.
struct Arithmetic<'d, 'a> {
    decoder: &'d mut Decoder<'a>,
    integer: Type,
    width: u32,
}

impl Arithmetic<'_, '_> {
    fn compute(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        self.decoder.computed(self.integer, Action::Compute { op, width: self.width, a, b })
    }

    /// `a` if it compares so with `b`, and else `b`.
    fn pick(&mut self, comparison: Op, a: Operand, b: Operand) -> Operand {
        let condition = self.compute(comparison, a, b);
        self.decoder.computed(self.integer, Action::Select { kind: self.integer.kind, condition, a, b })
    }

    fn clamp(&mut self, less: Op, greater: Op, [value, least, most]: [Operand; 3]) -> Operand {
        let raised = self.pick(greater, value, least);
        self.pick(less, raised, most)
    }
}

impl Decoder<'_> {
    /// `None` for any other extended instruction.
    pub fn integer_built_in(&mut self, instruction: Instruction) -> Option<Operand> {
        let (integer, op) = (self.result_type(instruction), ClOp::from_u32(instruction.operand(3)?)?);
        let Kind::Int(width) = integer.kind else { return None };
        let operands @ [a, b, c] = [4, 5, 6].map(|position| self.operand_at(instruction, position));
        let mut steps = Arithmetic { decoder: self, integer, width };
        Some(match op {
            ClOp::s_min => steps.pick(Op::SLessThan, a, b),
            ClOp::u_min => steps.pick(Op::ULessThan, a, b),
            ClOp::s_max => steps.pick(Op::SGreaterThan, a, b),
            ClOp::u_max => steps.pick(Op::UGreaterThan, a, b),
            ClOp::s_clamp => steps.clamp(Op::SLessThan, Op::SGreaterThan, operands),
            ClOp::u_clamp => steps.clamp(Op::ULessThan, Op::UGreaterThan, operands),
            ClOp::u_abs => a,
            ClOp::s_abs => {
                let negated = steps.compute(Op::SNegate, a, a);
                steps.pick(Op::SGreaterThan, a, negated)
            }
            ClOp::s_mul24 | ClOp::u_mul24 => steps.compute(Op::IMul, a, b),
            ClOp::s_mad24 | ClOp::u_mad24 => {
                let product = steps.compute(Op::IMul, a, b);
                steps.compute(Op::IAdd, product, c)
            }
            _ => return None,
        })
    }
}
