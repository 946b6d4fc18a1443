//! A whole run: from the host's arguments to the graph.

use super::{Here, Machine};
use crate::predict::graph::access::{Cause, Direction, Doubt, Instance, SMALL_BYTES, Site, When};
use crate::predict::graph::loops::Loop;
use crate::predict::graph::node::{Nodes, Operation};
use crate::predict::graph::{Graph, Stage};
use crate::predict::unfold::branches::Branches;
use crate::predict::unfold::builder::{Manner, Task};
use crate::predict::unfold::code::{Action, Code, Local, Operand, Transfer};
use crate::predict::unfold::program::{Factors, Functions};
use crate::predict::unfold::values::{Datum, Kind, Object, Pointer, Reach, Source, Value};
use crate::translate::words::{Id, Offset};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use spirv::{SourceLanguage, StorageClass};

/// What a run finds that counts only at its end.
#[derive(Default)]
pub struct Findings {
    pub has_work_items: bool,
    /// The variables that have taken on the name of a local that a function returns.
    pub adopted: FxHashSet<Id>,
    /// The functions that were not run, and why.
    pub skipped: Vec<(usize, Doubt)>,
    /// The first reason why hardware of the running stage may be missing.
    pub missing: Option<Doubt>,
}

impl Functions<'_> {
    /// Runs the functions that the host enters, and any that they start as tasks.
    pub fn graph(&self, factors: &Factors) -> Graph {
        let attributes =
            self.entries.first().map(|&entry| self.program.attributes(entry)).unwrap_or_default();
        let mut machine = Machine::new(self, factors, attributes);
        let empty = machine.builder.mark();
        for &function in &self.entries {
            machine.run_stage(Task::without_object(function), true);
        }
        machine.run_tasks();
        if machine.is_exhausted() {
            machine.builder.take_back(empty);
            machine.give_up();
        }
        machine.finish()
    }
}

impl Machine<'_> {
    /// A function whose address is taken, though by no task object that was run, may be called at any time.
    fn run_tasks(&mut self) {
        let mut next = 0;
        while !self.is_exhausted() {
            if next == self.builder.tasks.len() {
                let mut started: FxHashSet<_> =
                    self.builder.graph.stages.iter().map(|stage| stage.function).collect();
                let run = self.stack.functions_run();
                let taken = run.into_iter().flat_map(|function| &self.functions.code(function).address_taken);
                let others = taken.filter(|&&function| started.insert(function));
                self.builder.tasks.extend(others.map(|&function| Task::without_object(function)));
            }
            let Some(&task) = self.builder.tasks.get(next) else { break };
            self.run_stage(task, false);
            next += 1;
        }
    }

    fn run_stage(&mut self, Task { function, context, object, .. }: Task, is_entry: bool) {
        let (module, first) = (self.program.module, self.values.nodes.next());
        let (definition, region) = (&module.functions()[function], self.values.symbols.new_name());
        let (stage, first_loop) = (self.builder.graph.stages.len() as u32, self.builder.graph.loops.len());
        let when = When { stage, region, phase: region, interval: 1, ..When::default() };
        self.here = Here { at: definition.start, context, when, ..Here::default() };

        // A task can be given only those addresses on the chip that have escaped.
        let may_be_on_chip = !is_entry && self.builder.has_escapes();
        let argument = |parameter| self.argument(parameter, is_entry, may_be_on_chip);
        let arguments: SmallVec<[Datum; 8]> = module.parameters(definition).map(argument).collect();
        let returned = self.call(function, &arguments, Kind::Bytes);
        if returned != Datum::UNDEFINED && returned != Datum::constant(Value::UNKNOWN) {
            self.effect(Operation::Effect, Kind::Bytes, &[returned], Cause::Unfollowed);
        }
        self.settle_escapes();
        let loops = &self.builder.graph.loops[first_loop..];
        let not_unrolled = loops.iter().find_map(|it| Some(Doubt { cause: it.doubt?, at: it.at }));
        let (nodes, doubt) = (first..self.values.nodes.next(), self.findings.missing.take().or(not_unrolled));
        self.builder.graph.stages.push(Stage { function, object, nodes, doubt });
    }

    /// What the host passes lies off the chip, but for a struct's own bytes and a local accessor's memory.
    fn argument(&mut self, parameter: Id, is_entry: bool, may_be_on_chip: bool) -> Datum {
        let (module, types) = (self.program.module, &self.program.types);
        let kind = types.get(module.definition(parameter).and_then(|definition| definition.id(0))).kind;
        let given = if may_be_on_chip {
            self.values.unknown_bytes()
        } else {
            Value::bytes(Source::Argument(parameter))
        };
        let input = self.values.nodes.add(self.here.position(), Operation::Input, &[]);
        let class = module.type_of(parameter).and_then(|pointer| StorageClass::from_u32(pointer.operand(1)?));
        let (type_id, is_by_value) =
            (module.pointee(parameter), self.program.decorations.is_by_value(parameter));
        let object = match (kind, class, types.get(type_id).size) {
            (Kind::Pointer, Some(StorageClass::Workgroup), _) if is_entry => {
                self.builder.only_instance(parameter);
                Object::Global(parameter)
            }
            (Kind::Pointer, Some(StorageClass::Function), Some(size))
                if !is_entry && size > SMALL_BYTES && is_by_value =>
            {
                return self.task_copy(parameter, size, given.from(input));
            }
            (Kind::Pointer, Some(StorageClass::Function), Some(size)) if is_by_value || !may_be_on_chip => {
                let local = self.stack.allocate(Local::unnamed(type_id, size), self.birth());
                self.write_local(local, 0..size, given.from(input));
                Object::Local(local)
            }
            (Kind::Pointer, ..) if may_be_on_chip => return Value::Foreign(Reach::Escaped).from(input),
            _ => return self.values.value_as(kind, given).from(input),
        };
        Datum::constant(Value::Pointer(Pointer::start_of(object)))
    }

    /// A task keeps a large argument in a memory of its own, and gets the address of that.
    fn task_copy(&mut self, parameter: Id, size: u64, given: Datum) -> Datum {
        let unnamed = Local::unnamed(self.program.module.pointee(parameter), size);
        let copy = Local { variable: Some(parameter), may_be_memory: true, is_small: false, ..unnamed };
        let local = self.stack.allocate(copy, self.birth());
        let address = Datum::constant(Value::Pointer(Pointer::start_of(Object::Local(local))));
        self.store(address, Transfer { size: Some(size), manner: Manner::Copy }, given);
        address
    }

    /// Past the limit, all that was found is dropped, and the whole kernel counts as not run.
    fn give_up(&mut self) {
        let (doubt, graph) =
            (Doubt { cause: Cause::StepLimit, at: Offset::default() }, &mut self.builder.graph);
        graph
            .instances
            .iter_mut()
            .for_each(|instance| (instance.escape, instance.doubt) = (Some(doubt), Some(doubt)));
        self.findings.skipped = graph.stages.iter().map(|stage| (stage.function, doubt)).collect();
        (self.values.nodes, self.branches) = (Nodes::default(), Branches::new());
        self.here = Here::default();
        for stage in &mut graph.stages {
            let node = self.values.nodes.add(self.here.position(), Operation::Unknown, &[]);
            (stage.nodes, stage.doubt) = (node..self.values.nodes.next(), Some(doubt));
        }
    }

    /// In code that was not run, any site may touch any memory that it has the address of.
    fn sweep_skipped(&mut self) {
        let mut swept = FxHashSet::default();
        while let Some((function, doubt)) = self.findings.skipped.pop() {
            if !swept.insert(function) {
                continue;
            }
            let code = self.functions.code(function);
            for variable in code.memories() {
                let instance = self.builder.only_instance(variable);
                self.builder.note_escape(instance, doubt);
                self.builder.cast_doubt(instance, doubt);
            }
            code.globals
                .iter()
                .chain(&code.stored_globals)
                .for_each(|&id| self.escape(Object::Global(id), doubt));
            self.findings.skipped.extend(code.callees().map(|callee| (callee, doubt)));
            self.builder.untraced_sites.extend(sites(code));
            let end = self.values.nodes.next();
            for it in &code.loops {
                let unseen = Loop::new(code.blocks[it.header].label, it.at, end);
                self.builder.add_loop(Loop { controls: it.controls, doubt: Some(doubt.cause), ..unseen });
            }
        }
    }

    /// Lists the memories that the code declares or names, but does not touch.
    fn add_untouched(&mut self) {
        let mut listed: FxHashSet<_> = self.builder.graph.instances.iter().map(|it| it.variable).collect();
        listed.extend(&self.findings.adopted);
        for code in self.stack.functions_run().into_iter().map(|function| self.functions.code(function)) {
            let doubt = Doubt { cause: Cause::Stored, at: Offset::default() };
            code.stored_globals.iter().for_each(|&id| self.escape(Object::Global(id), doubt));
            for variable in code.memories().filter(|&variable| listed.insert(variable)) {
                self.builder.only_instance(variable);
            }
            code.globals.iter().for_each(|&id| _ = self.global(id));
        }
    }

    fn finish(mut self) -> Graph {
        self.sweep_skipped();
        self.add_untouched();
        let (module, attributes, graph) =
            (self.program.module, self.values.attributes, &mut self.builder.graph);
        let is_shared =
            |id| module.type_of(id).is_some_and(|it| it.operand(1) == Some(StorageClass::Workgroup as u32));
        let is_used = |it: &&Instance| !it.accesses.is_empty() || it.escape.is_some();
        let shares_memory = graph.instances.iter().filter(is_used).any(|it| is_shared(it.variable));
        let has_work_items = self.findings.has_work_items || shares_memory || attributes.simd_lanes.is_some();
        graph.is_single_task =
            attributes.max_work_dimensions.map_or(!has_work_items, |dimensions| dimensions == 0);
        graph.attributes = attributes;
        let language = module.index.source.and_then(|at| module.instruction(at).operand(0));
        graph.is_opencl_c = language == Some(SourceLanguage::OpenCL_C as u32);
        self.builder.finish(self.values, self.branches)
    }
}

/// The sites of a function that may touch a memory.
fn sites(code: &Code) -> Vec<Site> {
    let is_scalar =
        |pointer| matches!(pointer, Operand::Local(local) if !code.locals[local as usize].may_be_memory);
    let mut sites = Vec::new();
    for step in code.blocks.iter().flat_map(|block| &block.steps) {
        let (read, written) = match step.action {
            Action::Load { from, .. }
            | Action::Touch { pointer: from, direction: Direction::Load, .. }
            | Action::Pipe { packet: from, direction: Direction::Store, .. } => (Some(from), None),
            Action::Store { to, .. }
            | Action::Touch { pointer: to, .. }
            | Action::Pipe { packet: to, .. } => (None, Some(to)),
            Action::Copy { to, from, .. } => (Some(from), Some(to)),
            _ => continue,
        };
        for (pointer, direction) in [(read, Direction::Load), (written, Direction::Store)] {
            if pointer.is_some_and(|pointer| !is_scalar(pointer)) {
                sites.push(Site { at: step.at, direction });
            }
        }
    }
    sites
}
