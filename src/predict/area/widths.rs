//! How many of the lowest bits of each integer are used, as LLVM's analysis of demanded bits finds.
//!
//! In `short y = a * b + c`, C++ computes with 32 bits. But no bit of a sum or a product depends on a higher one of
//! its operands, so 16 of the product are enough, and 16 of each factor.

use super::{Source, Survey};
use crate::predict::graph::node::{NodeId, Opcode, Operation};
use spirv::Op;

const ALL: u32 = u32::MAX;

pub struct Widths {
    used: Vec<u32>,
    /// Whether only a work-group's size, a loop's trips or a table's contents can make it narrower than its type.
    is_veiled: Vec<bool>,
}

impl Widths {
    pub fn of(survey: &Survey, source: &impl Source) -> Self {
        let nodes = &survey.graph.nodes;
        let mut widths = Self { used: vec![0; nodes.len()], is_veiled: veiled(survey) };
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
            self.used[position] = self.used[position].max(bits);
        }
    }

    /// It may be more than the node has.
    pub fn used(&self, node: NodeId) -> u32 {
        node.position().map_or(ALL, |position| self.used[position])
    }

    /// Whether the back end picks a multiplier without knowing the bounds of this factor.
    pub fn is_veiled(&self, node: NodeId) -> bool {
        node.position().is_some_and(|position| self.is_veiled[position])
    }
}

/// A narrow type, a mask, a quotient or a right shift shows the back end a bound. Sums and products do not.
fn veiled(survey: &Survey) -> Vec<bool> {
    let nodes = &survey.graph.nodes;
    let mut is_veiled = vec![false; nodes.len()];
    for (node, position) in survey.live_nodes().filter_map(|node| Some((node, node.position()?))) {
        let any_from =
            |first| survey.operands(node).skip(first).any(|it| it.position().is_some_and(|it| is_veiled[it]));
        is_veiled[position] = match nodes[node].operation {
            Operation::Input | Operation::Access(..) | Operation::Carried(_) => true,
            Operation::Compute(
                Opcode::Core(
                    Op::IAdd
                    | Op::ISub
                    | Op::IMul
                    | Op::SNegate
                    | Op::ShiftLeftLogical
                    | Op::SConvert
                    | Op::UConvert,
                ),
                from,
            ) if from.bits >= 32 => any_from(0),
            Operation::Select(_) => any_from(1),
            Operation::Merge => any_from(0),
            _ => false,
        };
    }
    is_veiled
}
