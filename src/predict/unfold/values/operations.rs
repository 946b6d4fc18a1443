//! The nodes of operations, simplified where any optimiser would.

use super::{Datum, Inputs, Source, Value, Values};
use crate::predict::graph::node::{NodeId, Numeric, Opcode, Operation, Operator, Position};
use crate::predict::graph::number::Number;
use crate::predict::unfold::symbols::Int;
use crate::predict::unfold::symbols::fold::is_comparison;
use crate::predict::unfold::types;
use rustc_hash::FxBuildHasher;
use spirv::Op;
use std::hash::BuildHasher;

impl Values<'_> {
    /// Notes an operand's value, which has `bits`, if it is a constant.
    #[inline]
    pub fn note_constant(&mut self, node: NodeId, input: usize, value: Value, bits: u32) {
        let constant = match value {
            Value::Bytes { source: Source::Constant(id), offset } if (1..=64).contains(&bits) => {
                types::integer_in(self.program.module, id, offset, bits).and_then(Int::value)
            }
            _ => value.constant().and_then(|constant| constant.try_into().ok()),
        };
        constant.into_iter().for_each(|constant| self.nodes.set_constant(node, input, constant));
    }

    /// The node of an operation without effects, with one input for each scalar operand.
    #[inline]
    pub fn operation(
        &mut self,
        position: Position,
        operation: Operation,
        operands: &[Datum],
        bits: u32,
    ) -> NodeId {
        let mut inputs = Inputs::new();
        operands.iter().for_each(|&operand| self.add_inputs(&mut inputs, operand));
        let node = self.node(position, operation, &inputs);
        if node != NodeId::CONSTANT && inputs.len() == operands.len() {
            (0..)
                .zip(operands)
                .for_each(|(input, operand)| self.note_constant(node, input, operand.value, bits));
        }
        node
    }

    /// The node of arithmetic on integers whose `result` is no constant.
    #[inline]
    pub fn on_integers(
        &mut self,
        position: Position,
        op: Op,
        width: u32,
        operands: &[Datum],
        result: Value,
    ) -> NodeId {
        let numeric =
            Numeric { bits: width.try_into().unwrap_or(u16::MAX), components: 1, ..Numeric::default() };
        let operation = Operation::Compute(Opcode::Core(op), numeric);
        let constant = operands.get(1).map(|second| second.value.constant());
        match (op, constant) {
            // Code keeps a condition in a byte, and tests that.
            (Op::UConvert | Op::SConvert, _) | (Op::BitwiseAnd, Some(Some(1)))
                if self.is_flag(operands[0].node) =>
            {
                return operands[0].node;
            }
            (_, Some(Some(_))) if is_comparison(op) && self.is_flag(operands[0].node) => {
                return self.nodes.inputs(operands[0].node)[0];
            }
            (Op::IAdd | Op::ISub, Some(Some(step))) => {
                if let Some(joined) = self.joined_steps(operands[0], operation, step) {
                    return self.operation(position, operation, &joined, width);
                }
            }
            _ => {}
        }
        let node = self.operation(position, operation, operands, width);
        if matches!(op, Op::IMul | Op::SDiv | Op::UDiv | Op::SRem | Op::SMod | Op::UMod) {
            self.note_operator(node, operands, result);
        }
        node
    }

    /// Whether it chooses between two constants.
    fn is_flag(&self, node: NodeId) -> bool {
        node != NodeId::CONSTANT
            && matches!(self.nodes[node].operation, Operation::Select(_))
            && [1, 2].iter().all(|&input| matches!(self.nodes.constant(node, input), Some(0 | 1)))
    }

    /// `(i + 1) + 1` is `i + 2`, so a counter takes one addition however often its loop is unrolled.
    fn joined_steps(&self, sum: Datum, operation: Operation, step: i128) -> Option<[Datum; 2]> {
        if sum.node.position().is_none() || self.nodes[sum.node].operation != operation {
            return None;
        }
        let both = self.nodes.constant(sum.node, 1)?.checked_add(step.try_into().ok()?)?;
        let first = Value::UNKNOWN.from(self.nodes.inputs(sum.node)[0]);
        Some([first, Datum::constant(Value::Int(Int::constant(both)))])
    }

    pub fn note_operator(&mut self, node: NodeId, operands: &[Datum], result: Value) {
        let number = |position: usize| match operands.get(position).map(|operand| operand.value) {
            Some(Value::Int(int)) => self.symbols.number(int),
            Some(other) => {
                other.constant().and_then(|it| it.try_into().ok()).map_or(Number::ANY, Number::exactly)
            }
            None => Number::ANY,
        };
        if node != NodeId::CONSTANT {
            let varies = !matches!(result, Value::Int(int) if !self.symbols.facts(int).varies);
            let (value, operands) = (FxBuildHasher.hash_one(result), [0, 1].map(number));
            self.nodes.operators.push(Operator { node, value, operands, varies });
        }
    }

    /// The node that chooses between two values of `bits`.
    pub fn select(&mut self, position: Position, selector: NodeId, choices: [Datum; 2], bits: u32) -> NodeId {
        let selecting = Value::UNKNOWN.from(selector);
        if selector == NodeId::CONSTANT {
            return self.merge(position, choices);
        }
        let [a, b] = choices.map(|choice| match choice.value {
            Value::Aggregate(_) => Value::UNKNOWN.from(self.merge(position, [choice])),
            _ => choice,
        });
        self.operation(
            position,
            Operation::Select(bits.try_into().unwrap_or(u16::MAX)),
            &[selecting, a, b],
            bits,
        )
    }
}
