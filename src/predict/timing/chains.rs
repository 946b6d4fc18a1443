//! The back end reorders a chain of one associative operation into a tree.
//!
//! Unrolled, `sum += a[k]` is 64 additions in a row, and the carried `sum` goes through them all. Reordered, the
//! 64 terms are added in 6 levels, and `sum` only in the last. So the links of a chain take no time, and its end
//! takes that of a tree over as many terms as count.

use super::delay::Delay;
use crate::predict::dependence::body::{Body, Link, StepId};
use crate::predict::graph::node::{Opcode, Operation};
use spirv::{Op, OpenclStd100Op as ClOp};

/// What a step is to a chain.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Part {
    /// It is in none, or it is the end of one.
    End,
    /// Only the next link of its chain uses it.
    Link,
    /// A product that only a sum uses, so that one DSP block does both.
    Factor,
}

/// The operation that stands for all those that it may be reordered with.
pub fn kind(operation: Operation) -> Option<Opcode> {
    let opcode = match operation {
        Operation::Compute(opcode, _) => opcode,
        // Choices in a row are one among many.
        Operation::Select(_) => return Some(Op::Select.into()),
        _ => return None,
    };
    Some(match opcode {
        Opcode::Core(Op::ISub) => Op::IAdd.into(),
        Opcode::Core(Op::FSub) => Op::FAdd.into(),
        Opcode::Core(
            Op::IAdd | Op::IMul | Op::FAdd | Op::FMul | Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor,
        )
        | Opcode::OpenCl(ClOp::fmin | ClOp::fmax) => opcode,
        _ => return None,
    })
}

/// Rounding makes the order of sums and products matter.
pub fn keeps_order(operation: Operation) -> bool {
    matches!(operation, Operation::Compute(Opcode::Core(_), numeric) if numeric.keeps_order)
}

/// The steps that compute the inputs of one, in the same iteration.
fn operands<'b>(body: &'b Body, step: StepId) -> impl Iterator<Item = StepId> + use<'b> {
    let edges =
        body.edges_to(step).iter().filter(|edge| matches!(edge.link, Link::Value(_)) && edge.distance == 0);
    edges.map(|edge| edge.from)
}

/// Who uses a step within the loop. What only the code after the loop uses does not count.
#[derive(Clone, Copy, PartialEq)]
enum Users {
    None,
    One(StepId),
    Several,
}

fn users(body: &Body) -> Vec<Users> {
    let mut users = vec![Users::None; body.steps.len()];
    for edge in body.edges.iter().filter(|edge| edge.distance > 0 && matches!(edge.link, Link::Value(_))) {
        users[edge.from] = Users::Several;
    }
    body.exit.into_iter().for_each(|exit| users[exit] = Users::Several);
    for step in (0..body.steps.len()).rev() {
        let is_pure = body
            .operation(step)
            .is_some_and(|it| !matches!(it, Operation::Access(..) | Operation::Task(..) | Operation::Effect));
        if users[step] != Users::None || !is_pure {
            for operand in operands(body, step) {
                users[operand] =
                    if users[operand] == Users::None { Users::One(step) } else { Users::Several };
            }
        }
    }
    users
}

/// One for each step, given the delay that each has by itself.
pub fn parts(body: &Body, delays: &[Delay]) -> Vec<Part> {
    let users = users(body);
    // For each step, the kind of the one operation that its result ends up in, past mere wiring.
    let mut feeds = vec![None; body.steps.len()];
    let mut parts = vec![Part::End; body.steps.len()];
    for step in (0..body.steps.len()).rev() {
        let (Users::One(user), Some(operation)) = (users[step], body.operation(step)) else { continue };
        feeds[step] =
            if is_wire(body, delays, user) { feeds[user] } else { body.operation(user).and_then(kind) };
        let own = kind(operation);
        if is_wire(body, delays, step) || (own.is_some() && own == feeds[step] && !keeps_order(operation)) {
            parts[step] = Part::Link;
        } else if (own, feeds[step]) == (Some(Op::FMul.into()), Some(Op::FAdd.into())) {
            parts[step] = Part::Factor;
        }
    }
    parts
}

/// Whether a step only passes on the bits of one other, as a conversion or a mask does.
fn is_wire(body: &Body, delays: &[Delay], step: StepId) -> bool {
    let passes_on = |it| matches!(it, Operation::Compute(..) | Operation::Merge);
    delays[step] == Delay::NONE
        && body.operation(step).is_some_and(passes_on)
        && operands(body, step).count() == 1
}

/// For each of `steps`, which are in order, how many times it takes its own delay. Only the terms count that
/// are among those steps. `terms` has room for all steps, and is zero.
pub fn levels(body: &Body, parts: &[Part], steps: &[StepId], terms: &mut [u64]) -> Vec<u64> {
    let level = |&step: &StepId| {
        let count = operands(body, step).map(|operand| terms[operand]).sum::<u64>().max(1);
        let is_link = parts[step] == Part::Link;
        terms[step] = if is_link { count } else { 1 };
        match body.operation(step).and_then(kind) {
            _ if is_link => 0,
            Some(_) => count.next_power_of_two().ilog2().max(1).into(),
            None => 1,
        }
    };
    let levels = steps.iter().map(level).collect();
    steps.iter().for_each(|&step| terms[step] = 0);
    levels
}
