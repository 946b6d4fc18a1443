//! The graph so far. What a trial run adds to it can be taken back.

use super::branches::Branches;
use super::stack::{Birth, Context};
use super::symbols::Int;
use super::symbols::substitution::Substitution;
use super::trips::{self, Course};
use super::values::{Object, Pointer, Value, Values};
use crate::limits::report as limits;
use crate::predict::graph::access::{Access, CallId, Doubt, Instance, Site, When};
use crate::predict::graph::address::Address;
use crate::predict::graph::loops::{Loop, LoopId, Variable};
use crate::predict::graph::node::NodeId;
use crate::predict::graph::{Graph, Pipe};
use crate::translate::words::Id;
use rustc_hash::{FxHashMap, FxHashSet};

/// The way in which an access is made.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Manner {
    Plain,
    /// Volatile or atomic, so that no other access can stand in for it.
    Ordered,
    Copy,
    /// A copy from a constant.
    Initialiser,
    /// The same, where that is all zeros.
    Zeros,
    /// It sets every byte to one value.
    Fill,
}

/// An access, before its offset is made an address.
#[derive(Clone, Copy)]
pub struct Recorded {
    /// A position among the instances, or among the buffers.
    pub target: u32,
    pub pointer: Pointer,
    pub node: NodeId,
    pub site: Site,
    pub call: CallId,
    pub size: Option<u64>,
    pub when: When,
    pub is_certain: bool,
    pub manner: Manner,
}

impl Recorded {
    fn at(&self, address: Address, when: When) -> Access {
        let Self { node, site, call, size, is_certain, manner, .. } = *self;
        Access {
            node,
            site,
            address,
            anchor: self.pointer.anchor,
            size,
            when,
            is_certain,
            initialises: matches!(manner, Manner::Initialiser | Manner::Zeros),
            is_copy: matches!(manner, Manner::Copy | Manner::Initialiser | Manner::Zeros | Manner::Fill),
            is_fill: matches!(manner, Manner::Zeros | Manner::Fill),
            is_ordered: manner == Manner::Ordered,
            call,
        }
    }
}

/// A `task_sequence` object.
#[derive(Clone, Copy)]
pub struct Task {
    pub function: usize,
    pub context: Context,
    pub object: Option<Id>,
    /// The address of the object.
    pub this: Value,
}

impl Task {
    /// One that the host starts, or that nothing is seen to.
    pub fn without_object(function: usize) -> Self {
        Self { function, context: Context::default(), object: None, this: Value::Undefined }
    }
}

/// The lengths of the lists that a trial adds to.
#[derive(Clone, Copy)]
pub struct Mark {
    on_chip: usize,
    off_chip: usize,
    loops: usize,
    tasks: usize,
    calls: usize,
}

#[derive(Default)]
pub struct Builder {
    pub graph: Graph,
    pub on_chip: Vec<Recorded>,
    pub off_chip: Vec<Recorded>,
    pub tasks: Vec<Task>,
    /// For each loop of the graph, what its trips are worked out from, if it is rolled.
    courses: Vec<Course>,
    instances: FxHashMap<(Id, Context), u32>,
    pipes: FxHashMap<Id, u32>,
    /// The sites whose pointer came from unknown bytes. They matter only if a memory escapes.
    pub foreign_sites: FxHashSet<Site>,
    pub untraced_sites: FxHashSet<Site>,
}

impl Builder {
    pub fn mark(&self) -> Mark {
        let (on_chip, off_chip) = (self.on_chip.len(), self.off_chip.len());
        Mark {
            on_chip,
            off_chip,
            loops: self.courses.len(),
            tasks: self.tasks.len(),
            calls: self.graph.calls.count(),
        }
    }

    pub fn take_back(&mut self, mark: Mark) {
        self.on_chip.truncate(mark.on_chip);
        self.off_chip.truncate(mark.off_chip);
        self.graph.loops.truncate(mark.loops);
        self.courses.truncate(mark.loops);
        self.tasks.truncate(mark.tasks);
        self.graph.calls.truncate(mark.calls);
    }

    /// The length of its longest list.
    pub fn count(&self) -> usize {
        self.on_chip.len().max(self.off_chip.len()).max(self.courses.len())
    }

    /// The memory that a variable is in one context.
    pub fn instance(&mut self, variable: Id, birth: Birth) -> u32 {
        let instances = &mut self.graph.instances;
        let position = *self.instances.entry((variable, birth.context)).or_insert_with(|| {
            instances.push(Instance::new(variable, false));
            instances.len() as u32 - 1
        });
        instances[position as usize].is_in_pipeline |= birth.is_in_pipeline;
        instances[position as usize].declared_in = birth.within;
        position
    }

    /// The memory that a variable is, if it has no context.
    pub fn only_instance(&mut self, variable: Id) -> u32 {
        self.instance(variable, Birth::default())
    }

    pub fn cast_doubt(&mut self, instance: u32, doubt: Doubt) {
        self.graph.instances[instance as usize].doubt.get_or_insert(doubt);
    }

    pub fn note_escape(&mut self, instance: u32, doubt: Doubt) {
        self.graph.instances[instance as usize].escape.get_or_insert(doubt);
    }

    pub fn has_escapes(&self) -> bool {
        self.graph.instances.iter().any(|instance| instance.escape.is_some())
    }

    pub fn pipe(&mut self, storage: Id, bytes: Option<u64>) -> u32 {
        *self.pipes.entry(storage).or_insert_with(|| {
            self.graph.pipes.push(Pipe { storage, bytes });
            self.graph.pipes.len() as u32 - 1
        })
    }

    pub fn add_loop(&mut self, started: Loop) -> LoopId {
        self.graph.loops.push(started);
        self.courses.push(Course::default());
        self.courses.len() as LoopId - 1
    }

    pub fn set_course(&mut self, id: LoopId, course: Course) {
        self.courses[id as usize] = course;
    }

    pub fn finish(mut self, mut values: Values, mut branches: Branches) -> Graph {
        trips::count(&mut self.graph.loops, &self.courses, &values.symbols);
        self.add_on_chip(&mut values, &mut branches);
        for access in &self.off_chip {
            let address = values.sums.address(&values.symbols, access.pointer.offset);
            values.buffers[access.target as usize].accesses.push(access.at(address, access.when));
        }
        if self.has_escapes() {
            self.untraced_sites.extend(&self.foreign_sites);
        }
        let mut graph = self.graph;
        // One that only a trial has touched may name a loop that was taken back.
        graph.instances.iter_mut().filter(|it| it.accesses.is_empty()).for_each(|it| it.declared_in = None);
        graph.unresolved = self.untraced_sites.into_iter().collect();
        graph.unresolved.sort_unstable();
        (graph.arms, graph.selectors) = branches.finish();

        let counters = self.courses.iter().flat_map(|course| &course.counters);
        let steps: FxHashMap<_, _> = counters.filter_map(|it| Some((it.progress?, it.step()?))).collect();
        let variable = |symbol| {
            let within = values.symbols.facts(Int { symbol, plus: 0 }).within?;
            let is_strided =
                values.symbols.is_strided(Int { symbol, plus: 0 }, &steps, limits::EXPRESSION_DEPTH);
            Some((symbol, Variable { within, step: steps.get(&symbol).copied(), is_strided }))
        };
        graph.variables = values.sums.symbols().filter_map(variable).collect();
        (graph.nodes, graph.buffers) = (values.nodes, values.buffers);
        graph
    }

    /// Gives each instance its accesses. The lanes of a SIMD kernel each make their own to what they share.
    fn add_on_chip(&mut self, values: &mut Values, branches: &mut Branches) {
        let count = values.attributes.simd_lanes.unwrap_or(1).min(limits::SIMD_LANES);
        let arms = branches.next();
        let in_lane = |lane: u32| {
            let substitution = Substitution::from_iter([(values.lane.symbol, Int::constant(lane.into()))]);
            (substitution, if lane == 0 { Vec::new() } else { branches.for_another_lane(arms) })
        };
        let mut lanes: Vec<_> = (0..count).map(in_lane).collect();
        let mut counts = vec![0; self.graph.instances.len()];
        self.on_chip.iter().for_each(|access| counts[access.target as usize] += 1);
        for (instance, count) in self.graph.instances.iter_mut().zip(counts) {
            instance.accesses.reserve_exact(count);
        }
        for access in &self.on_chip {
            let (mut when, offset) = (access.when, access.pointer.offset);
            if !self.graph.is_single_task {
                when = When { phase: 0, is_pipelined: true, ..when };
            }
            let is_shared = matches!(access.pointer.object, Object::Global(_));
            let varies = count > 1 && values.symbols.facts(offset).varies;
            for (substitution, twins) in &mut lanes[..if is_shared { count as usize } else { 1 }] {
                let offset = if varies { values.symbols.substitute(offset, substitution) } else { offset };
                let address = values.sums.address(&values.symbols, offset);
                let arm = twins.get(when.arm as usize).copied().unwrap_or(when.arm);
                self.graph.instances[access.target as usize]
                    .accesses
                    .push(access.at(address, When { arm, ..when }));
            }
        }
    }
}
