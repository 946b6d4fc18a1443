//! The products of integers that a common factor saves, as in LLVM's reassociation.
//!
//! The index `z * h * w + y * w + x` is built as `(z * h + y) * w + x`, with two multipliers and not three.

use super::{Source, Survey};
use crate::predict::graph::node::{NodeId, Opcode, Operation};
use crate::translate::words::Id;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::Op;

/// A long sum remembers only its last factors, so that the search stays linear.
const MOST_FACTORS: usize = 8;

/// A value that could be taken out of a term.
#[derive(Clone, Copy)]
struct Factor {
    value: NodeId,
    /// It tells apart the members of a struct, which all have one node.
    name: Option<Id>,
    /// The product that brings it in.
    product: NodeId,
}

type Factors = SmallVec<[Factor; 2]>;

pub fn saved_products(survey: &Survey, source: &impl Source) -> FxHashSet<NodeId> {
    let nodes = &survey.graph.nodes;
    let is =
        |node, op| matches!(nodes.operation(node), Some(Operation::Compute(Opcode::Core(it), _)) if it == op);
    let mut uses = vec![0u8; nodes.len()];
    let used = survey.live_nodes().flat_map(|node| survey.operands(node)).chain(survey.kept_values());
    used.filter_map(NodeId::position).for_each(|it| uses[it] = uses[it].saturating_add(1));

    let (mut saved, mut open) = (FxHashSet::default(), FxHashMap::<NodeId, Factors>::default());
    for node in survey.live_nodes().filter(|&node| is(node, Op::IMul) || is(node, Op::IAdd)) {
        let mut operands = survey.operands(node);
        let Some((a, b)) = operands.next().zip(operands.next()) else { continue };
        // A factor of one term of a sum is none of a product with that sum.
        let [mut factors, right] = [a, b].map(|it| {
            open.remove(&it).filter(|_| is(node, Op::IAdd) || is(it, Op::IMul)).unwrap_or_default()
        });
        if is(node, Op::IMul) {
            if a != NodeId::CONSTANT && b != NodeId::CONSTANT {
                let named = [a, b].into_iter().zip(source.factor_names(nodes[node].position.at));
                factors.extend(named.map(|(value, name)| Factor { value, name, product: node }));
            }
        } else if let Some(common) = factors
            .iter()
            .find(|it| right.iter().any(|other| (other.value, other.name) == (it.value, it.name)))
        {
            saved.insert(common.product);
            factors.clear();
        }
        factors.extend(right);
        factors.drain(..factors.len().saturating_sub(MOST_FACTORS));
        // What has another use is built as it stands.
        if !factors.is_empty() && node.position().is_some_and(|it| uses[it] == 1) {
            open.insert(node, factors);
        }
    }
    saved
}
