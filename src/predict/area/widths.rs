//! How many of the lowest bits of each integer are used, as LLVM's analysis of demanded bits finds.
//!
//! In `short y = a * b + c`, C++ computes with 32 bits. But no bit of a sum or a product depends on a higher one of
//! its operands, so 16 of the product are enough, and 16 of each factor.

use super::{Source, Survey};
use crate::predict::graph::node::{NodeId, Opcode, Operation};
use spirv::Op;

const ALL: u32 = u32::MAX;

pub struct Widths(Vec<u32>);

impl Widths {
    pub fn of(survey: &Survey, source: &impl Source) -> Self {
        let nodes = &survey.graph.nodes;
        let mut widths = Self(vec![0; nodes.len()]);
        survey.kept_values().for_each(|value| widths.demand(value, ALL));
        let exits = survey.graph.loops.iter().flat_map(|it| &it.exits);
        exits.chain(&survey.graph.selectors).for_each(|&test| widths.demand(test, ALL));
        let live: Vec<_> = survey.live_nodes().collect();
        // Only a carried value has an input that comes later, and it keeps all of that.
        for &carried in live.iter().filter(|&&node| matches!(nodes[node].operation, Operation::Carried(_))) {
            survey.operands(carried).for_each(|input| widths.demand(input, ALL));
        }
        for &node in live.iter().rev() {
            let used = widths.used(node);
            let constant = || nodes.constant(node, 1).and_then(|it| u32::try_from(it).ok());
            let each = match nodes[node].operation {
                Operation::Compute(Opcode::Core(op), _) => match op {
                    Op::IAdd
                    | Op::ISub
                    | Op::IMul
                    | Op::SNegate
                    | Op::Not
                    | Op::BitwiseOr
                    | Op::BitwiseXor => used,
                    Op::BitwiseAnd => {
                        constant().map_or(used, |mask| used.min(u32::BITS - mask.leading_zeros()))
                    }
                    Op::ShiftLeftLogical => constant().map_or(ALL, |shift| used.saturating_sub(shift)),
                    Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                        constant().map_or(ALL, |shift| used.saturating_add(shift))
                    }
                    Op::SConvert | Op::UConvert => {
                        used.min(source.result_bits(nodes[node].position.at).unwrap_or(ALL))
                    }
                    _ => ALL,
                },
                Operation::Select(_) => used.max(1),
                _ => ALL,
            };
            survey.operands(node).for_each(|input| widths.demand(input, each));
        }
        widths
    }

    fn demand(&mut self, node: NodeId, bits: u32) {
        if let Some(position) = node.position() {
            self.0[position] = self.0[position].max(bits);
        }
    }

    /// It may be more than the node has.
    pub fn used(&self, node: NodeId) -> u32 {
        node.position().map_or(ALL, |position| self.0[position])
    }
}
