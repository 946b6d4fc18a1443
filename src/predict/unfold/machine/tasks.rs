//! `task_sequence` objects. Each is hardware of its own, which its member functions start and wait for.

use super::Machine;
use crate::predict::graph::access::{Cause, Direction};
use crate::predict::graph::node::Operation;
use crate::predict::unfold::builder::{Manner, Task};
use crate::predict::unfold::code::{Operand, Transfer};
use crate::predict::unfold::stack::Frame;
use crate::predict::unfold::values::{Datum, Kind, Object, Pointer, Value};

impl Machine<'_> {
    /// The object whose member function is running, unless the optimiser has inlined that.
    fn this(&self, frame: Frame) -> Value {
        self.stack.get(frame, Operand::Register(frame.code.parameters.min(1))).value
    }

    pub fn add_task(&mut self, frame: Frame, function: usize) {
        let this = self.this(frame);
        let object = match this {
            Value::Pointer(Pointer { object: Object::Local(local), .. }) => {
                self.stack.locals.get(local as usize).and_then(|allocated| allocated.local.variable)
            }
            _ => None,
        };
        self.builder.tasks.push(Task {
            function,
            context: self.here.context.then(self.here.at),
            object,
            this,
        });
    }

    /// Starts a task with the last of `operands` as its arguments, or waits for its result.
    pub fn use_task(
        &mut self,
        frame: Frame,
        direction: Direction,
        function: Option<usize>,
        mut operands: Vec<Datum>,
        kind: Kind,
    ) -> Datum {
        let task = self.task_in_use(frame, function);
        if let Some(function) = function.or(task.map(|task| self.builder.tasks[task].function))
            && direction == Direction::Store
        {
            self.pass_by_value(function, &mut operands);
        }
        let stage = task.map(|task| (self.functions.entries.len() + task) as u32);
        self.effect(Operation::Task(direction, stage), kind, &operands, Cause::Unfollowed)
    }

    /// The code gives the address of a struct, but the task gets its bytes, so the address does not escape.
    fn pass_by_value(&mut self, function: usize, operands: &mut [Datum]) {
        let (program, module) = (self.program, self.program.module);
        let parameters: Vec<_> = module.parameters(&module.functions()[function]).collect();
        for (&parameter, argument) in parameters.iter().rev().zip(operands.iter_mut().rev()) {
            if program.decorations.is_by_value(parameter) && argument.value.is_pointer() {
                let size = program.types.get(module.pointee(parameter)).size;
                *argument = self.load(*argument, Transfer { size, manner: Manner::Copy }, Kind::Bytes);
            }
        }
    }

    /// Its position among the tasks. If the code hides the object, it is the only one of its function.
    fn task_in_use(&mut self, frame: Frame, function: Option<usize>) -> Option<usize> {
        let (tasks, this) = (&self.builder.tasks, self.this(frame));
        self.values.steps += tasks.len() as u64 / 64;
        let is_this = |task: &Task| match (task.this, this) {
            (Value::Pointer(a), Value::Pointer(b)) => {
                (a.object, a.offset) == (b.object, b.offset) && task.object.is_some()
            }
            _ => false,
        };
        let only = || {
            let mut alike =
                (0..tasks.len()).filter(|&task| function.is_none_or(|it| it == tasks[task].function));
            match (alike.next(), alike.next()) {
                (only, None) => only,
                _ => None,
            }
        };
        tasks.iter().rposition(is_this).or_else(only)
    }
}
