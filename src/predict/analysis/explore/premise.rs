//! Changes to the source that no rule can make, or that need a promise. The search is run again as if each had
//! been made, and what it would gain is named beside the points. None is ever part of a point.

use super::design::Design;
use super::front::Combination;
use super::model::Subject;
use super::rules::{Edits, Setting};
use super::space::Group;
use crate::escape::printable;
use crate::grouping::distinct;
use crate::predict::analysis::advise::wording;
use crate::predict::banking::tuning::Plan;
use crate::predict::graph::Graph;
use crate::predict::graph::loops::Loop;
use crate::predict::graph::node::{NodeId, Nodes, Opcode, Operation};
use crate::predict::timing::schedule::{Carrier, Limit, Recurrence, Schedules};
use crate::translate::render::style::{line_name, short_location};
use crate::translate::source::demangle;
use crate::translate::words::{Id, Offset};
use rustc_hash::FxHashSet;
use serde::Serialize;
use spirv::Op;
use std::sync::Arc;

/// The places that one sentence names.
const NAMED: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Premise {
    /// Arrays are transposed or padded, or their fills rolled, as `advise` would have them.
    Layout,
    PartialSums,
    Restrict,
}

/// One place at which a design takes a premise for granted.
#[derive(Clone)]
pub enum Reliance {
    Layout { array: usize, plan: Arc<Plan> },
    PartialSums { variable: Option<Id>, at: Offset },
    Restrict { kernel: usize },
}

/// A change to the source, with the fastest design that the model finds after it.
#[derive(Debug, Clone, Serialize)]
pub struct SourceChange {
    pub(crate) kind: Premise,
    pub(crate) message: String,
    pub(crate) cycles: u64,
    pub(crate) m20k: u64,
    pub(crate) dsp: u64,
    /// What that design changes besides.
    pub(crate) changes: Vec<Setting>,
}

impl Premise {
    pub const ALL: [Self; 3] = [Self::Layout, Self::PartialSums, Self::Restrict];

    pub fn adjust_graph(self, graph: &mut Graph) {
        if self == Self::Restrict {
            graph.buffers.iter_mut().for_each(|buffer| buffer.is_restrict = true);
        }
    }

    /// With as many partial sums as a sum's interval, each has that long for its addition. A tree adds them up.
    pub fn adjust_schedules(self, graph: &Graph, schedules: &mut Schedules) -> Vec<Reliance> {
        let mut reliances = Vec::new();
        if self != Self::PartialSums {
            return reliances;
        }
        for (it, schedule) in graph.loops.iter().zip(&mut schedules.loops) {
            if let Some(schedule) = schedule
                && let Some(Limit::Recurrence(recurrence)) = &schedule.limit
                && let Some(carried) = reduction(graph, it, recurrence)
            {
                schedule.latency += recurrence.interval * u64::from(recurrence.interval.ilog2() + 1);
                (schedule.interval, schedule.interleaved, schedule.limit) = (Some(1), 1, None);
                let variable = graph.nodes.holder(carried).map(|holder| holder.variable);
                reliances.push(Reliance::PartialSums { variable, at: it.at });
            }
        }
        reliances
    }
}

/// The carried value, if the recurrence only adds to it or only multiplies it, and the loop has no other use for it.
fn reduction(graph: &Graph, it: &Loop, recurrence: &Recurrence) -> Option<NodeId> {
    let (Carrier::Value(carried), nodes) = (recurrence.carrier, &graph.nodes) else { return None };
    let is_one_of = |operation, ops: &[Op]| match operation {
        Operation::Compute(Opcode::Core(op), _) => ops.contains(&op),
        _ => matches!(operation, Operation::Carried(_)),
    };
    let only = |ops: &[Op]| recurrence.path.iter().all(|step| is_one_of(step.operation, ops));
    let own: FxHashSet<_> = recurrence.path.iter().map(|step| step.node).chain([carried]).collect();
    let mut others = Nodes::between(&it.nodes).filter(|node| !own.contains(node));
    let is_used = others.any(|node| {
        nodes.inputs(node).iter().any(|input| own.contains(input))
            && !matches!(nodes[node].operation, Operation::Merge | Operation::Select(_))
    });
    ((only(&[Op::FAdd, Op::FSub]) || only(&[Op::FMul]) || only(&[Op::IMul])) && !is_used).then_some(carried)
}

impl Reliance {
    fn step(&self, subject: &Subject) -> Option<String> {
        let module = subject.analysis.module;
        Some(match self {
            Self::Layout { array, plan } => {
                let array = &subject.arrays.all[*array];
                let name = printable(array.listed.memory.name().unwrap_or("an array"));
                format!("for `{name}`, {}", wording::steps(array.listed, plan.rewrite()?, &array.keys))
            }
            Self::PartialSums { variable, at } => {
                let name = variable.and_then(|it| module.variable_name(it));
                let name = name.map_or("the result".to_owned(), |name| format!("`{}`", printable(&*name)));
                let line =
                    module.function_index(*at).and_then(|it| module.line_in(&module.functions()[it], *at));
                let place = line.map(|line| format!(" at {}", short_location(&line))).unwrap_or_default();
                format!("keep {name} as partial results in a shift register, in the loop{place}")
            }
            Self::Restrict { kernel } => {
                let name = demangle::signature(subject.analysis.calls.kernels[*kernel].symbol);
                format!("give `{}` `[[intel::kernel_args_restrict]]`", line_name(&name))
            }
        })
    }
}

impl SourceChange {
    pub(super) fn new(
        kind: Premise,
        subject: &Subject,
        groups: &[Group],
        best: &Combination<&Design>,
    ) -> Self {
        let steps = best.design.iter().flat_map(|it| &it.reliances).filter_map(|it| it.step(subject));
        let steps = distinct(steps);
        let mut message = steps[..steps.len().min(NAMED)].join("; ");
        if steps.len() > NAMED {
            message += &format!("; and the like in {} more places", steps.len() - NAMED);
        }
        message += match kind {
            Premise::Layout => "",
            Premise::PartialSums => "; floats are then rounded in another order",
            Premise::Restrict => ", but only if no two of its arguments ever overlap",
        };
        let (figures, changes) = (best.figures, Edits::of(subject, groups, &best.design).settings);
        let (cycles, m20k, dsp) = (figures.cycles, figures.cost.m20k, figures.cost.dsp);
        Self { kind, message, cycles, m20k, dsp, changes }
    }

    /// What to change. It is safe to print.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Those that exploring the changed source is predicted to reach.
    pub fn cycles(&self) -> u64 {
        self.cycles
    }
}
