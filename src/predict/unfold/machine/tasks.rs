//! `task_sequence` objects. Each is hardware of its own, which its member functions start and wait for.

use super::Machine;
use crate::predict::unfold::builder::Task;
use crate::predict::unfold::code::Operand;
use crate::predict::unfold::stack::Frame;
use crate::predict::unfold::values::{Object, Pointer, Value};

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

    /// That of the object in use. If the code hides the object, it is the only one of its function.
    pub fn stage_of(&mut self, frame: Frame, function: Option<usize>) -> Option<u32> {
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
            alike.next().filter(|_| alike.next().is_none())
        };
        let task = tasks.iter().rposition(is_this).or_else(only)?;
        Some((self.functions.entries.len() + task) as u32)
    }
}
