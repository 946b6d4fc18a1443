//! A whole run: from the host's arguments to the trace.

use super::code::{Action, Local, Operand, Role};
use super::machine::{Allocated, CallPath, Machine, Recorded};
use super::program::Program;
use super::symbols::{Int, Substitution};
use super::value::{Kind, Object, Pointer, Reach, Value};
use crate::predict::graph::number::Number;
use crate::predict::graph::trace::{Cause, Direction, Doubt, Site, Trace, When};
use crate::translate::words::{Id, Offset};
use rustc_hash::FxHashSet;
use spirv::StorageClass;

impl Program<'_> {
    /// Runs the functions that the host enters, and any that they start as tasks.
    pub fn trace(&self, entries: &[usize]) -> Trace {
        let functions = self.functions_for(entries);
        let mut machine =
            Machine::new(&functions, entries.first().map(|&entry| self.modes(entry)).unwrap_or_default());
        let mut started = FxHashSet::default();
        let mut pending: Vec<_> = entries.iter().rev().map(|&entry| (entry, Reach::Outside)).collect();
        while let Some((function, reach)) = pending.pop() {
            if started.insert(function) {
                machine.start(function, reach);
            }
            if pending.is_empty() {
                let taken = machine
                    .functions_run()
                    .into_iter()
                    .flat_map(|function| &functions.code(function).address_taken);
                pending
                    .extend(taken.filter(|task| !started.contains(task)).map(|&task| (task, Reach::Escaped)));
            }
        }
        if machine.is_exhausted() {
            machine.give_up(&started);
        }
        machine.finish()
    }
}

impl Machine<'_> {
    /// In module order.
    fn functions_run(&self) -> Vec<usize> {
        let mut functions: Vec<_> = self.is_running.keys().copied().collect();
        functions.sort_unstable();
        functions
    }

    fn start(&mut self, function: usize, reach: Reach) {
        let definition = &self.module.functions()[function];
        self.at = definition.start;
        self.when.stretch = self.next_number();
        self.when.phase = self.when.stretch;
        match self.functions.code(function).role {
            Role::Ordinary => {
                let arguments: Vec<_> =
                    self.module.parameters(definition).map(|id| self.argument(id, reach)).collect();
                let returned = self.enter(function, &arguments);
                self.lose(returned, Cause::Unfollowed);
                self.settle_losses();
            }
            Role::Irreducible => self.skipped.push((function, self.doubt_here(Cause::Irreducible))),
            _ => {}
        }
    }

    /// What the host passes lies off the chip, but for a struct's own bytes and a local accessor's memory.
    fn argument(&mut self, parameter: Id, reach: Reach) -> Value {
        let (module, types) = (self.module, &self.program.context.types);
        let kind = types.get(module.definition(parameter).and_then(|definition| definition.id(0))).kind;
        if kind != Kind::Pointer {
            let bytes = self.unknown_bytes(false);
            return self.taken_for(kind, bytes);
        }
        let class = module.type_of(parameter).and_then(|pointer| StorageClass::from_u32(pointer.operand(1)?));
        let type_id = module.pointee(parameter);
        match (reach, class, types.get(type_id).size) {
            (Reach::Outside, Some(StorageClass::Workgroup), _) => {
                self.has_work_items = true;
                self.instance(parameter, CallPath::default(), false);
                Value::Pointer(Pointer::start_of(Object::Global(parameter)))
            }
            (Reach::Outside, Some(StorageClass::Function), Some(size)) => {
                let local = Local { variable: None, type_id, size, may_be_memory: false, is_tracked: true };
                self.stack.push(Allocated {
                    local,
                    path: self.call_path,
                    is_in_pipeline: false,
                    has_escaped: false,
                });
                let (position, bytes) = (self.stack.len() as u32 - 1, self.unknown_bytes(false));
                self.write_local(position, 0..size, bytes);
                Value::Pointer(Pointer::start_of(Object::Local(position)))
            }
            (Reach::Outside, ..) => {
                let address = self.symbols.fresh(Number::ANY, 64, false);
                Value::Pointer(Pointer { offset: address, ..Pointer::start_of(Object::OffChip) })
            }
            _ => Value::Foreign(reach),
        }
    }

    /// Past the limit, all that was found is dropped, and the whole kernel counts as not run.
    fn give_up(&mut self, entries: &FxHashSet<usize>) {
        let doubt = Doubt { cause: Cause::StepLimit, at: Offset::default() };
        self.recorded.clear();
        self.trips.clear();
        self.trace
            .instances
            .iter_mut()
            .for_each(|instance| (instance.escape, instance.doubt) = (Some(doubt), Some(doubt)));
        self.skipped = entries.iter().map(|&entry| (entry, doubt)).collect();
    }

    /// In code that was not run, any site may touch any memory that it has the address of.
    fn sweep_skipped(&mut self) {
        let mut swept = FxHashSet::default();
        while let Some((function, doubt)) = self.skipped.pop() {
            if !swept.insert(function) {
                continue;
            }
            let code = self.functions.code(function);
            for local in code.locals.iter().filter(|local| local.may_be_memory) {
                let instance = self.instance(local.variable.unwrap_or(Id(0)), CallPath::default(), false);
                self.trace.instances[instance].escape = Some(doubt);
                self.cast_doubt(instance, doubt);
            }
            code.globals
                .iter()
                .chain(&code.stored_globals)
                .for_each(|&id| self.escape(Object::Global(id), doubt));
            self.skipped.extend(code.address_taken.iter().map(|&task| (task, doubt)));
            self.trips.extend(code.loops.iter().map(|it| (code.blocks[it.header].label, None)));
            for step in code.blocks.iter().flat_map(|block| &block.steps) {
                let (read, written) = match step.action {
                    Action::Load { from, .. } | Action::OrderedLoad { from, .. } => (Some(from), None),
                    Action::Store { to, .. } => (None, Some(to)),
                    Action::Copy { to, from, .. } => (Some(from), Some(to)),
                    Action::Transfer { pointer, direction: Direction::Load, .. } => (Some(pointer), None),
                    Action::Transfer { pointer, .. } => (None, Some(pointer)),
                    Action::Call { function, .. } => {
                        self.skipped.push((function, doubt));
                        continue;
                    }
                    _ => continue,
                };
                let is_scalar = |pointer| matches!(pointer, Operand::Local(local) if !code.locals[local as usize].may_be_memory);
                for (pointer, direction) in [(read, Direction::Load), (written, Direction::Store)] {
                    if pointer.is_some_and(|pointer| !is_scalar(pointer)) {
                        self.untraced_sites.insert(Site { at: step.at, direction });
                    }
                }
            }
        }
    }

    /// Lists the memories that the code declares or names, but does not touch.
    fn add_untouched(&mut self) {
        let mut listed: FxHashSet<_> =
            self.trace.instances.iter().map(|instance| instance.variable).collect();
        listed.extend(&self.adopted);
        for code in self.functions_run().into_iter().map(|function| self.functions.code(function)) {
            let doubt = Doubt { cause: Cause::Stored, at: Offset::default() };
            code.stored_globals.iter().for_each(|&id| self.escape(Object::Global(id), doubt));
            let locals =
                code.locals.iter().filter(|local| local.may_be_memory).filter_map(|local| local.variable);
            let globals = code.globals.iter().copied().filter(|&id| (self.program.context.may_be_memory)(id));
            for variable in locals.chain(globals).filter(|&variable| listed.insert(variable)) {
                self.instance(variable, CallPath::default(), false);
            }
        }
    }

    /// Gives each instance its accesses. The lanes of a SIMD kernel each make their own to what they share.
    fn add_accesses(&mut self) {
        let lanes = self.modes.simd_lanes.unwrap_or(1).min(crate::limits::report::SIMD_LANES);
        let in_lane = |lane: u32| Substitution::from_iter([(self.lane.symbol, Int::constant(lane.into()))]);
        let mut substitutions: Vec<_> = (0..lanes).map(in_lane).collect();
        for Recorded { instance, pointer, mut access } in std::mem::take(&mut self.recorded) {
            if !self.trace.is_single_task {
                access.when = When { phase: 0, is_pipelined: true, ..access.when };
            }
            let is_shared = matches!(pointer.object, Object::Global(_));
            for values in &mut substitutions[..if is_shared { lanes as usize } else { 1 }] {
                let varies = lanes > 1 && self.symbols.facts(pointer.offset).varies;
                let offset =
                    if varies { self.symbols.substitute(pointer.offset, values) } else { pointer.offset };
                let address = self.sums.address(&self.symbols, offset);
                self.trace.instances[instance].accesses.push(access.at(address, pointer.anchor));
            }
        }
    }

    fn finish(mut self) -> Trace {
        self.sweep_skipped();
        self.add_untouched();
        let is_shared = |id| {
            self.module.variable(id).is_some_and(|it| it.operand(2) == Some(StorageClass::Workgroup as u32))
        };
        let shares_memory = self.trace.instances.iter().any(|instance| is_shared(instance.variable));
        let has_work_items = self.has_work_items || shares_memory || self.modes.simd_lanes.is_some();
        self.trace.is_single_task = self.modes.is_single_task.unwrap_or(!has_work_items);
        self.add_accesses();

        let mut trace = self.trace;
        if trace.instances.iter().any(|instance| instance.escape.is_some()) {
            self.untraced_sites.extend(self.foreign_sites);
        }
        trace.unresolved = self.untraced_sites.into_iter().collect();
        trace.unresolved.sort_unstable();
        trace.trips = self.trips;
        trace
    }
}
