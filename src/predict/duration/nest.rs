//! The rolled loops of a kernel as a tree under its stages, and the longest way through their branches.

use crate::predict::graph::Graph;
use crate::predict::graph::access::{Arm, ArmId, Direction, WHOLE_KERNEL};
use crate::predict::graph::loops::{Loop, LoopId};
use crate::predict::graph::node::{NodeId, Nodes, Operation};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

/// Code without the rolled loops inside it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Stage(usize),
    Loop(LoopId),
}

/// A value for each stage and for each loop.
pub struct ByScope<T> {
    values: Vec<T>,
    stages: usize,
}

impl<T: Clone + Default> ByScope<T> {
    pub fn new(graph: &Graph) -> Self {
        let stages = graph.stages.len();
        Self { values: vec![T::default(); stages + graph.loops.len()], stages }
    }
}

impl<T> ByScope<T> {
    fn position(&self, scope: Scope) -> usize {
        match scope {
            Scope::Stage(stage) => stage,
            Scope::Loop(id) => self.stages + id as usize,
        }
    }
}

impl<T> Index<Scope> for ByScope<T> {
    type Output = T;

    fn index(&self, scope: Scope) -> &T {
        &self.values[self.position(scope)]
    }
}

impl<T> IndexMut<Scope> for ByScope<T> {
    fn index_mut(&mut self, scope: Scope) -> &mut T {
        let position = self.position(scope);
        &mut self.values[position]
    }
}

pub struct Nest<'g> {
    pub graph: &'g Graph,
    /// Each just before those inside it.
    pub rolled: Vec<LoopId>,
    inner: ByScope<SmallVec<[LoopId; 4]>>,
    /// For each stage.
    pub calls: Vec<TaskCalls>,
}

/// The `async`s and the `get`s of one task object.
#[derive(Debug, Clone, Default)]
pub struct TaskCalls {
    pub starts: Vec<NodeId>,
    pub waits: Vec<NodeId>,
}

impl TaskCalls {
    /// Where the code hides which object it calls, that is any whose own calls are not seen.
    fn of_stages(graph: &Graph) -> Vec<Self> {
        let (mut all, mut hidden) = (vec![Self::default(); graph.stages.len()], Self::default());
        let stages = if graph.stages.len() > 1 { &graph.stages[..] } else { &[] };
        for node in stages.iter().flat_map(|stage| Nodes::between(&stage.nodes)) {
            if let Operation::Task(direction, task) = graph.nodes[node].operation {
                let calls = task.and_then(|task| all.get_mut(task as usize)).unwrap_or(&mut hidden);
                if direction == Direction::Store { &mut calls.starts } else { &mut calls.waits }.push(node);
            }
        }
        all.iter_mut()
            .skip(1)
            .filter(|calls| calls.starts.is_empty())
            .for_each(|calls| *calls = hidden.clone());
        all
    }
}

impl<'g> Nest<'g> {
    pub fn of(graph: &'g Graph) -> Self {
        let is_rolled = |&id: &LoopId| graph.loops[id as usize].copies.is_some() && !graph.stages.is_empty();
        let rolled = (0..graph.loops.len() as LoopId).filter(is_rolled).collect();
        let mut nest = Self { graph, rolled, inner: ByScope::new(graph), calls: TaskCalls::of_stages(graph) };
        for &id in &nest.rolled {
            let around = nest.around(id);
            nest.inner[around].push(id);
        }
        nest
    }

    pub fn get(&self, id: LoopId) -> &'g Loop {
        &self.graph.loops[id as usize]
    }

    /// The loops just inside a scope, in the order of the code.
    pub fn inner(&self, scope: Scope) -> &[LoopId] {
        &self.inner[scope]
    }

    pub fn around(&self, id: LoopId) -> Scope {
        self.get(id)
            .parent
            .map_or_else(|| Scope::Stage(self.graph.stage_of(self.get(id).nodes.start)), Scope::Loop)
    }

    pub fn scope_of(&self, node: NodeId) -> Scope {
        let innermost = self.graph.loops_around(node).next();
        innermost.map_or_else(|| Scope::Stage(self.graph.stage_of(node)), Scope::Loop)
    }

    /// Adds up amounts that lie in arms of branches. Of the arms of one branch, only the greatest counts.
    pub fn longest_way(&self, amounts: impl IntoIterator<Item = (ArmId, f64)>) -> f64 {
        let (mut always, mut by_arm) = (0.0, BTreeMap::<ArmId, f64>::new());
        for (arm, amount) in amounts {
            *if arm == WHOLE_KERNEL { &mut always } else { by_arm.entry(arm).or_default() } += amount;
        }
        // An arm comes after the one that its branch is in, so the last has no inner arm left.
        while let Some((last, amount)) = by_arm.pop_last() {
            let Arm { parent, first } = self.graph.arms[last as usize];
            let greatest = by_arm.split_off(&first).into_values().fold(amount, f64::max);
            let is_settled = parent == WHOLE_KERNEL || by_arm.is_empty();
            *if is_settled { &mut always } else { by_arm.entry(parent).or_default() } += greatest;
        }
        always
    }
}
