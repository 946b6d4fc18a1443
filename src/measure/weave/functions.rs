//! Puts the hooks into one function.

use super::counters::Counters;
use super::hooks::{Frame, Hooks};
use super::launch::Launch;
use super::operands;
use super::probes::{Count, Kept};
use super::roles::Role;
use super::tallies::Tally;
use super::tasks::{Action, Operation};
use crate::error::{Result, error};
use crate::translate::flow::calls;
use crate::translate::module::Function;
use crate::translate::source::Module;
use crate::translate::words::{self, Id, Instruction, Offset};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{FunctionControl, Op};
use std::ops::Range;

/// What goes into a function.
pub struct Work<'a> {
    pub function: &'a Function,
    pub role: Role,
    /// Its position among the traced functions.
    pub traced: Option<usize>,
    pub counts: &'a [Count],
    pub tally: Option<&'a Tally>,
    /// Its own variables and parameters, and for a kernel or task the globals too.
    pub kept: &'a [Kept],
}

pub struct Weaver<'m> {
    pub module: &'m Module<'m>,
    pub roles: &'m [Option<Role>],
    pub tasks: &'m FxHashMap<Offset, Operation>,
    /// The numbers of the user's calls into a library.
    pub callers: &'m FxHashMap<Offset, u32>,
    pub launch: Launch,
    pub hooks: Hooks<'m>,
    pub counters: Counters<'m>,
}

impl Weaver<'_> {
    pub fn weave(&mut self, work: &Work) -> Result<()> {
        let module = self.module;
        let mut code = module.body(work.function).peekable();
        let Some(head) = code.next() else { return Ok(()) };
        let Some(label) = code.find(|instruction| instruction.is(Op::Label)) else {
            return Err(error!(Malformed, "the kernel {} has no body", work.function.id));
        };
        self.change_signature(work.role, head)?;

        // Variables must come first in a function.
        let leads = |instruction: &Instruction| {
            matches!(instruction.op(), Some(Op::Variable | Op::UntypedVariableKHR | Op::Line | Op::NoLine))
                || module.is_debug(*instruction)
        };
        while code.next_if(leads).is_some() {}
        let frame = self.begin(work.role, label)?;
        let call = work.traced.map(|function| self.hooks.begin_call(frame.seat, function));
        self.counters.begin(&mut self.hooks.builder, frame, work.tally, work.role == Role::Library);
        let start = code.peek().map_or(work.function.end, |first| first.at);
        let marked = self.with_lifetimes(work);
        let is_early =
            |kept: &Kept| module.definition(kept.variable).is_some_and(|variable| variable.at < start);
        for &kept in work.kept.iter().filter(|kept| is_early(kept) && !marked.contains(&kept.variable)) {
            self.hooks.keep(frame.seat, kept);
        }

        let kept: FxHashMap<_, _> = work.kept.iter().map(|&kept| (kept.variable, kept)).collect();
        let mut steps = work.tally.iter().flat_map(|tally| &tally.steps).peekable();
        let mut counts = work.counts.iter().peekable();
        // Hooks gather in the builder, and go in before the next instruction.
        for instruction in code {
            while let Some(step) = steps.next_if(|step| step.at <= instruction.at) {
                self.counters.step(&mut self.hooks.builder, step);
            }
            while let Some(count) = counts.next_if(|count| count.at <= instruction.at) {
                self.counters.count(&mut self.hooks, frame, count);
            }
            let subject = || kept.get(&operands::root(module, instruction.id(0)?)).copied();
            let mut replaced = instruction.at..instruction.at;
            let mut born = None;
            match instruction.op() {
                Some(Op::Return | Op::ReturnValue) => self.end(work, frame.seat, call),
                Some(Op::LifetimeStart) => born = subject(),
                Some(Op::LifetimeStop) => {
                    if let Some(kept) = subject() {
                        self.hooks.forget(frame.seat, kept);
                    }
                }
                Some(Op::Variable | Op::UntypedVariableKHR) => {
                    born = instruction
                        .id(1)
                        .filter(|id| !marked.contains(id))
                        .and_then(|id| kept.get(&id).copied())
                }
                Some(Op::FunctionCall) => {
                    let callee = instruction.id(2).and_then(|callee| calls::function(module, callee));
                    replaced = self.pass_seat(instruction, Op::FunctionCall, callee, frame);
                }
                Some(
                    Op::TaskSequenceCreateALTERA
                    | Op::TaskSequenceAsyncALTERA
                    | Op::TaskSequenceReleaseALTERA,
                ) => {
                    replaced = self.tell_of_task(instruction, frame);
                }
                _ => {}
            }
            if !self.hooks.builder.code.is_empty() {
                self.hooks.builder.put(replaced)?;
            }
            if let Some(kept) = born {
                self.hooks.keep(frame.seat, kept);
            }
        }
        Ok(())
    }

    /// Writes a call anew if its callee takes a seat. Returns what that replaces.
    fn pass_seat(&mut self, call: Instruction, op: Op, callee: Option<usize>, frame: Frame) -> Range<Offset> {
        let added = callee.and_then(|callee| self.roles[callee]).map_or(0, Role::parameters);
        if added == 0 {
            return call.at..call.at;
        }
        let arguments = [frame.seat.0, self.caller(call, frame).0];
        self.hooks.builder.code.push_parts(op, call.tail(0), &arguments[..added]);
        call.at..call.end()
    }

    /// Returns what the new code replaces.
    fn tell_of_task(&mut self, instruction: Instruction, frame: Frame) -> Range<Offset> {
        let Some(&operation) = self.tasks.get(&instruction.at) else { return instruction.at..instruction.at };
        let caller = self.caller(instruction, frame);
        let seat = self.hooks.task(frame.seat, operation, caller);
        let started = if let Action::Start(function) = operation.action { Some(function) } else { None };
        self.pass_seat(instruction, Op::TaskSequenceAsyncALTERA, started, Frame { seat, ..frame })
    }

    /// The user's line that stands for an instruction.
    fn caller(&mut self, instruction: Instruction, frame: Frame) -> Id {
        self.callers
            .get(&instruction.at)
            .map_or(frame.caller, |&number| self.hooks.builder.number(number.into()))
    }

    fn change_signature(&mut self, role: Role, head: Instruction) -> Result<()> {
        let b = &mut self.hooks.builder;
        // A call to a function that claims to have no effect could be dropped.
        let control = head.operand(2).unwrap_or(0);
        b.patch.set_operand(head.at, 2, control & !(FunctionControl::PURE | FunctionControl::CONST).bits());
        if role.parameters() == 0 {
            return Ok(());
        }
        let old_type = head.id(3).and_then(|id| self.module.definition_as(id, Op::TypeFunction));
        let old_type = old_type
            .ok_or_else(|| error!(Malformed, "byte {}: the function has no type", head.at.bytes()))?;
        let added = std::iter::repeat_n(b.long.0, role.parameters());
        let parts: Vec<_> = words::numbers(old_type.tail(1)).chain(added).collect();
        let new_type = b.patch.type_id(Op::TypeFunction, &parts);
        b.patch.set_operand(head.at, 3, new_type.0);
        Ok(())
    }

    /// The variables that live only between markers, and so may share their address with others.
    fn with_lifetimes(&self, work: &Work) -> FxHashSet<Id> {
        if work.kept.is_empty() {
            return FxHashSet::default();
        }
        let starts = self.module.body(work.function).filter(|instruction| instruction.is(Op::LifetimeStart));
        starts.filter_map(|start| Some(operands::root(self.module, start.id(0)?))).collect()
    }

    fn begin(&mut self, role: Role, label: Instruction) -> Result<Frame> {
        let b = &mut self.hooks.builder;
        let (seat, caller) = match role {
            Role::Kernel(kernel) => {
                let launch = self.launch.read(b);
                (self.hooks.enter(kernel, Some(launch)), None)
            }
            Role::Task(kernel) => (self.hooks.enter(kernel, None), None),
            Role::Called | Role::Library => {
                let seat = b.compute(Op::FunctionParameter, &[]);
                let caller = (role == Role::Library).then(|| b.compute(Op::FunctionParameter, &[]));
                b.put(label.at..label.at)?;
                (seat, caller)
            }
        };
        Ok(self.hooks.frame(seat, caller))
    }

    /// `call` is that of a traced function.
    fn end(&mut self, work: &Work, seat: Id, call: Option<Id>) {
        work.kept.iter().for_each(|&kept| self.hooks.forget(seat, kept));
        if let Some(call) = call {
            self.hooks.end_call(call);
        }
        if let Role::Kernel(_) | Role::Task(_) = work.role {
            self.hooks.leave(seat, matches!(work.role, Role::Kernel(_)));
        }
    }
}
