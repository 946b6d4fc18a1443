//! Follows calls as if they were inlined, as the back end does.

use super::execute::byte_count;
use super::{Here, Machine};
use crate::predict::graph::access::{Cause, Direction, SMALL_BYTES, When};
use crate::predict::unfold::builder::Manner;
use crate::predict::unfold::code::{Block, Exit, Local, Role};
use crate::predict::unfold::stack::{Allocated, Birth, Frame};
use crate::predict::unfold::symbols::Int;
use crate::predict::unfold::values::{Datum, Kind, Object, Pointer, Value};
use crate::translate::words::Id;

/// The stack that one call or loop may need, and how much more to take when it is short.
const STACK_RESERVE: usize = 128 << 10;
const STACK_GROWTH: usize = 2 << 20;

/// Template unrollers nest calls thousands deep.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_RESERVE, STACK_GROWTH, work)
}

impl<'a> Machine<'a> {
    pub fn call(&mut self, function: usize, arguments: &[Datum], kind: Kind) -> Datum {
        let cause = match self.functions.code(function).role {
            Role::Ordinary if self.stack.is_running(function) => Cause::Recursion,
            Role::Ordinary => {
                let returned = with_stack(|| self.enter(function, arguments));
                return self.values.taken_for(self.here.position(), kind, returned);
            }
            Role::Instrumentation => return Datum::constant(self.values.unknown(kind)),
            Role::Fill => {
                let argument = |position: usize| arguments.get(position).copied().unwrap_or(Datum::UNDEFINED);
                self.fill(argument(0), argument(1), byte_count(argument(2)));
                return Datum::UNDEFINED;
            }
            Role::Irreducible => Cause::Irreducible,
            Role::Unmodelled => Cause::Unmodelled,
            Role::External => Cause::External,
        };
        let doubt = self.here.doubt(cause);
        self.findings.skipped.push((function, doubt));
        self.findings.missing.get_or_insert(doubt);
        if cause == Cause::External {
            let outer = self.here.doubt.replace(doubt);
            for &pointer in arguments.iter().filter(|argument| argument.value.is_pointer()) {
                self.touch(pointer, Direction::Load, None);
                self.touch(pointer, Direction::Store, None);
            }
            self.here.doubt = outer;
        }
        self.opaque(kind, arguments, cause)
    }

    /// Runs a function, and returns its result.
    pub fn enter(&mut self, function: usize, arguments: &[Datum]) -> Datum {
        let (code, caller) = (self.functions.code(function), self.here);
        self.here.context = caller.context.then(caller.at);
        if code.fuses_loops && caller.fused_phase.is_none() {
            self.here.fused_phase = Some(self.values.symbols.new_name());
        }
        let (first_node, loops) = (self.values.nodes.next(), self.builder.graph.loops.len());
        let calls = self.builder.graph.calls.count();
        if !self.stack.is_empty() {
            self.here.call = self.builder.graph.calls.add(caller.at, caller.call);
        }
        let frame = self.stack.push(function, code, self.birth(), arguments);
        self.values.steps += 1 + (code.locals.len() as u64 + u64::from(code.registers)) / 8;

        let returned = match &code.blocks[..] {
            [only @ Block { exit: Exit::Return(returned), .. }] if !self.is_exhausted() => {
                self.run_steps(frame, only);
                self.stack.get(frame, *returned)
            }
            _ => self.run_body(frame),
        };

        (frame.first_local..self.stack.locals.len() as u32).for_each(|local| _ = self.state.clear(local));
        self.stack.pop(function, frame);
        // Most calls leave nothing in the graph.
        if self.values.nodes.next() == first_node && self.builder.graph.loops.len() == loops {
            self.builder.graph.calls.truncate(calls);
        }
        // A loop in the function has started a new region, which goes on.
        let when = When { arm: caller.when.arm, ..self.here.when };
        self.here = Here { when, ..caller };
        returned
    }

    /// After a function that never returns, the caller goes on as it was. That is more than can happen.
    fn run_body(&mut self, frame: Frame<'a>) -> Datum {
        let before = self.state.clone();
        self.values.steps += before.weight();
        let entry = self.leave();
        let (state, returned) = match self.pass(frame, None, 0, entry).exits.pop() {
            Some((_, path)) => (path.state, path.returned),
            None => (before, Datum::UNDEFINED),
        };
        self.state = state;
        returned
    }

    /// A function's own copy of a struct has contents of its own. If the struct is a memory, the
    /// accesses count there, since without optimisation it is a temporary that is the copy.
    pub fn copy_argument(&mut self, argument: Datum, copy: Local) -> Datum {
        let local = self.stack.allocate(Local { is_small: copy.size <= SMALL_BYTES, ..copy }, self.birth());
        let own = Datum::constant(Value::Pointer(Pointer::start_of(Object::Local(local))));
        match argument.value {
            Value::Pointer(original) if !matches!(original.object, Object::Buffer(_)) => {
                self.stand_in(local, original)
            }
            _ => self.copy(own, argument, Some(copy.size), Manner::Copy),
        }
        own
    }

    /// A local that its function returns is built in the caller's variable, which so takes on its
    /// name and its attributes.
    pub fn adopt(&mut self, parameter: Value, variable: Id) {
        let Value::Pointer(Pointer { object: Object::Local(local), offset: Int::ZERO, .. }) = parameter
        else {
            self.builder.instance(variable, Birth { context: self.here.context, ..Birth::default() });
            return;
        };
        let module = self.program.module;
        let size = module.pointee(variable).and_then(|pointee| module.size_of(pointee));
        if let Some(Allocated { local, instance, .. }) = self.stack.locals.get_mut(local as usize)
            && Some(local.size) == size
        {
            self.findings.adopted.extend(local.variable.replace(variable).filter(|&old| old != variable));
            (local.may_be_memory, local.is_small, *instance) = (true, false, None);
        }
    }
}
