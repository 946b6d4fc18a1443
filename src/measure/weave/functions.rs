//! Puts the hooks into one function.

use super::hooks::Hooks;
use super::launch::Launch;
use super::operands;
use super::probes::{Count, Kept};
use super::roles::Role;
use crate::error::{Result, error};
use crate::translate::flow::calls;
use crate::translate::module::Function;
use crate::translate::source::Module;
use crate::translate::words::{self, Id, Instruction};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{FunctionControl, Op};

/// What goes into a function.
pub struct Work<'a> {
    pub function: &'a Function,
    pub role: Role,
    /// Its position among the traced functions.
    pub traced: Option<usize>,
    pub counts: &'a [Count],
    /// Its own variables and parameters, and for a kernel or task the globals too.
    pub kept: &'a [Kept],
}

pub struct Weaver<'m> {
    pub module: &'m Module<'m>,
    pub roles: &'m [Option<Role>],
    pub launch: Launch,
    pub hooks: Hooks<'m>,
}

/// What the start of a function leaves for the rest.
struct Frame {
    seat: Id,
    call: Option<Id>,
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
        let frame = self.begin(work, label)?;
        let start = code.peek().map_or(work.function.end, |first| first.at);
        let marked = self.with_lifetimes(work);
        let is_early =
            |kept: &Kept| module.definition(kept.variable).is_some_and(|variable| variable.at < start);
        for &kept in work.kept.iter().filter(|kept| is_early(kept) && !marked.contains(&kept.variable)) {
            self.hooks.keep(frame.seat, kept);
        }

        let kept: FxHashMap<_, _> = work.kept.iter().map(|&kept| (kept.variable, kept)).collect();
        let shortcuts = self.hooks.shortcuts(frame.seat);
        let mut counts = work.counts.iter().peekable();
        // Hooks gather in the builder, and go in before the next instruction.
        for instruction in code {
            while let Some(count) = counts.next_if(|count| count.at <= instruction.at) {
                self.hooks.count(module, frame.seat, shortcuts, count);
            }
            let subject = || kept.get(&operands::root(module, instruction.id(0)?)).copied();
            let mut replaced = instruction.at..instruction.at;
            let mut born = None;
            match instruction.op() {
                Some(Op::Return | Op::ReturnValue) => self.end(work, &frame),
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
                Some(Op::FunctionCall) if self.takes_seat(instruction) => {
                    self.hooks.builder.code.push_parts(
                        Op::FunctionCall,
                        instruction.tail(0),
                        &[frame.seat.0],
                    );
                    replaced.end = instruction.end();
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

    fn takes_seat(&self, call: Instruction) -> bool {
        let callee = call.id(2).and_then(|callee| calls::function(self.module, callee));
        callee.is_some_and(|callee| self.roles[callee] == Some(Role::Called))
    }

    fn change_signature(&mut self, role: Role, head: Instruction) -> Result<()> {
        let b = &mut self.hooks.builder;
        // A call to a function that claims to have no effect could be dropped.
        let control = head.operand(2).unwrap_or(0);
        b.patch.set_operand(head.at, 2, control & !(FunctionControl::PURE | FunctionControl::CONST).bits());
        if role != Role::Called {
            return Ok(());
        }
        let old_type = head.id(3).and_then(|id| self.module.definition_as(id, Op::TypeFunction));
        let old_type = old_type
            .ok_or_else(|| error!(Malformed, "byte {}: the function has no type", head.at.bytes()))?;
        let parts: Vec<_> = words::numbers(old_type.tail(1)).chain([b.long.0]).collect();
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

    fn begin(&mut self, work: &Work, label: Instruction) -> Result<Frame> {
        let seat = match work.role {
            Role::Kernel(kernel) => {
                let launch = self.launch.read(&mut self.hooks.builder);
                self.hooks.enter(kernel, Some(launch))
            }
            Role::Task(kernel) => self.hooks.enter(kernel, None),
            Role::Called => {
                let seat = self.hooks.builder.compute(Op::FunctionParameter, &[]);
                self.hooks.builder.put(label.at..label.at)?;
                seat
            }
        };
        Ok(Frame { seat, call: work.traced.map(|function| self.hooks.begin_call(seat, function)) })
    }

    fn end(&mut self, work: &Work, frame: &Frame) {
        work.kept.iter().for_each(|&kept| self.hooks.forget(frame.seat, kept));
        if let Some(call) = frame.call {
            self.hooks.end_call(call);
        }
        if work.role != Role::Called {
            self.hooks.leave(frame.seat, matches!(work.role, Role::Kernel(_)));
        }
    }
}
