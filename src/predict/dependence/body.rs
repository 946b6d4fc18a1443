//! The dependence graph of one loop: its operations, and what each has to wait for.
//!
//! For `for (…) h[x[i]] += 1`, with `h` on the chip, the heart of it is one cycle:
//!
//! ```text
//! load h ──value──▶ add ──value──▶ store h ──memory, 1 iteration later──▶ load h
//! ```
//!
//! A loop inside it is one step. What never changes in it is left out, as it is computed beforehand.

use super::conflicts::{self, Conflict, Conflicts};
use super::flow::{Flow, Region};
use super::touch::{Storage, Touch};
use super::values::{Value, VertexId};
use crate::predict::graph::loops::LoopId;
use crate::predict::graph::node::Operation;

/// A position in [`Body::steps`].
pub type StepId = usize;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Step {
    Operation(VertexId),
    Loop(LoopId),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Link {
    /// The first step computes an input of the second. If a loop carries that, this is the vertex that does.
    Value(VertexId),
    /// Two accesses may touch the same bytes. They are positions in [`Body::touches`].
    Memory { earlier: usize, later: usize },
    /// The second cannot start before the first does.
    Order,
    /// An access cannot be taken back, so it waits until the loop is known to go on.
    Exit,
}

#[derive(Debug, Clone, Copy)]
pub struct Edge {
    pub from: StepId,
    pub to: StepId,
    /// In iterations. An edge of distance 0 leads to a later step.
    pub distance: u64,
    pub link: Link,
}

pub struct Body<'f> {
    pub flow: &'f Flow<'f>,
    /// In the order of the code.
    pub steps: Vec<Step>,
    /// In the order of the steps that they lead to.
    pub edges: Vec<Edge>,
    /// Those of the loops inside it included.
    pub touches: &'f [Touch<'f>],
    /// The step that says whether the loop goes on.
    pub exit: Option<StepId>,
    first_vertex: VertexId,
    /// For each vertex from that on, the step that it is, or is in.
    step_of: Vec<Option<u32>>,
}

fn is_plain_load(touch: &Touch) -> bool {
    !touch.is_store() && !touch.is_ordered() && touch.storage != Storage::Unknown
}

impl<'f> Body<'f> {
    pub fn of_loop(flow: &'f Flow<'f>, id: LoopId) -> Self {
        let (graph, region) = (flow.kernel.graph, &flow.loops[id as usize]);
        let mut body = Self::empty(flow, region, flow.touches_in(&graph.loops[id as usize].nodes));
        let Conflicts { pairs, is_disturbed } = conflicts::find(graph, &flow.values.arms, id, body.touches);
        let steady = body
            .touches
            .iter()
            .zip(is_disturbed)
            .filter(|&(it, is_disturbed)| !is_disturbed && is_plain_load(it));
        let steady: Vec<_> = steady.map(|(touch, _)| touch).collect();
        let is_steady = |vertex| steady.binary_search_by_key(&vertex, |touch| touch.vertex).is_ok();
        body.add_steps(region, |body, vertex| match flow.values.vertices[vertex].operation {
            Operation::Access(..) if is_steady(vertex) => {
                body.step_of_value(flow.values.inputs(vertex)[0]).is_some()
            }
            Operation::Carried(_)
            | Operation::Access(..)
            | Operation::Task(..)
            | Operation::Effect
            | Operation::Unknown => true,
            _ => flow.values.inputs(vertex).iter().any(|&input| body.step_of_value(input).is_some()),
        });
        // A load of what the loop never changes is made ahead of its condition, unless that could be a wild one.
        let is_tame = |touch: &&&Touch| {
            !touch.storage.is_off_chip() || touch.access.is_some_and(|it| graph.step(it, id).is_some())
        };
        let unguarded: Vec<_> = steady.iter().filter(is_tame).map(|touch| touch.vertex).collect();
        body.add_values(id, &unguarded);
        body.add_conflicts(&pairs);
        body.add_block_order();
        body.add_exit(region);
        body.edges.sort_by_key(|edge| edge.to);
        body
    }

    fn empty(flow: &'f Flow<'f>, region: &Region, touches: &'f [Touch<'f>]) -> Self {
        let (first_vertex, step_of) = (region.vertices.start, Vec::with_capacity(region.vertices.len()));
        Self { flow, steps: Vec::new(), edges: Vec::new(), touches, exit: None, first_vertex, step_of }
    }

    /// `None` for what is not computed in each iteration.
    pub fn step(&self, vertex: VertexId) -> Option<StepId> {
        Some((*self.step_of.get(vertex.checked_sub(self.first_vertex)?)?)? as StepId)
    }

    /// What a step does, unless it is a loop.
    pub fn operation(&self, step: StepId) -> Option<Operation> {
        self.vertex(step).map(|vertex| self.flow.values.vertices[vertex].operation)
    }

    pub fn vertex(&self, step: StepId) -> Option<VertexId> {
        if let Step::Operation(vertex) = self.steps[step] { Some(vertex) } else { None }
    }

    pub fn edges_to(&self, step: StepId) -> &[Edge] {
        let from = |step| self.edges.partition_point(|edge| edge.to < step);
        &self.edges[from(step)..from(step + 1)]
    }

    fn step_of_value(&self, value: Value) -> Option<StepId> {
        self.step(value.vertex()?)
    }

    fn add_steps(&mut self, region: &Region, varies: impl Fn(&Self, VertexId) -> bool) {
        let flow = self.flow;
        let mut inner =
            region.inner.iter().map(|&id| (id, flow.loops[id as usize].vertices.clone())).peekable();
        loop {
            let (vertex, step) = (self.first_vertex + self.step_of.len(), Some(self.steps.len() as u32));
            if let Some((id, vertices)) = inner.next_if(|(_, vertices)| vertices.start == vertex) {
                self.step_of.extend(vertices.map(|_| step));
                self.steps.push(Step::Loop(id));
            } else if vertex >= region.vertices.end {
                return;
            } else if flow.is_live[vertex] && varies(self, vertex) {
                self.step_of.push(step);
                self.steps.push(Step::Operation(vertex));
            } else {
                self.step_of.push(None);
            }
        }
    }

    /// `unguarded` are in order.
    fn add_values(&mut self, own: LoopId, unguarded: &[VertexId]) {
        let flow = self.flow;
        for to in 0..self.steps.len() {
            let (vertices, entered) = match self.steps[to] {
                Step::Operation(vertex) => (vertex..vertex + 1, None),
                Step::Loop(id) => (flow.loops[id as usize].vertices.clone(), flow.loops[id as usize].entered),
            };
            self.add_edge(entered.and_then(|it| self.step(it)), to, 0, Link::Order);
            for vertex in vertices.filter(|&vertex| flow.is_live[vertex]) {
                let is_carried = flow.values.vertices[vertex].operation == Operation::Carried(own);
                let inputs = match flow.values.inputs(vertex) {
                    [_, next @ ..] if is_carried => next,
                    [address @ .., _] if unguarded.binary_search(&vertex).is_ok() => address,
                    all => all,
                };
                for &input in inputs {
                    self.add_edge(self.step_of_value(input), to, is_carried.into(), Link::Value(vertex));
                }
            }
        }
    }

    fn add_edge(&mut self, from: Option<StepId>, to: StepId, distance: u64, link: Link) {
        if let Some(from) = from.filter(|&from| distance > 0 || from < to) {
            self.edges.push(Edge { from, to, distance, link });
        }
    }

    fn add_conflicts(&mut self, pairs: &[Conflict]) {
        for &Conflict { from: earlier, to: later, distance, is_fused } in pairs {
            let link = if is_fused { Link::Order } else { Link::Memory { earlier, later } };
            if let Some(to) = self.step(self.touches[later].vertex) {
                self.add_edge(self.step(self.touches[earlier].vertex), to, distance, link);
            }
        }
    }

    /// An iteration goes through the loops inside it one by one, and accesses stay between the same two.
    fn add_block_order(&mut self) {
        let (mut last_loop, mut accesses) = (None, Vec::new());
        for step in 0..self.steps.len() {
            match self.operation(step) {
                None => {
                    accesses.drain(..).for_each(|access| self.add_edge(Some(access), step, 0, Link::Order));
                    self.add_edge(last_loop.replace(step), step, 0, Link::Order);
                }
                Some(Operation::Access(..) | Operation::Task(..)) => {
                    self.add_edge(last_loop, step, 0, Link::Order);
                    accesses.push(step);
                }
                Some(_) => {}
            }
        }
    }

    fn add_exit(&mut self, region: &Region) {
        self.exit = region.exit.and_then(|exit| self.step(exit));
        for step in 0..self.steps.len() {
            if let Some(Operation::Access(..) | Operation::Task(..)) = self.operation(step) {
                self.add_edge(self.exit, step, 1, Link::Exit);
            }
        }
    }
}
