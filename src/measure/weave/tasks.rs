//! The `task_sequence` objects. Each gets a seat of its own as it is constructed, and its `async` passes that
//! to the task's function as one more argument. So two objects of one function count apart.

use crate::translate::flow::calls;
use crate::translate::source::Module;
use crate::translate::words::{Id, Instruction, Offset};
use rustc_hash::FxHashMap;
use spirv::{Capability, Op};

#[derive(Clone, Copy)]
pub struct Operation {
    /// A pointer to the `task_sequence`.
    pub object: Id,
    pub action: Action,
}

/// The numbers are positions among the module's functions.
#[derive(Clone, Copy)]
pub enum Action {
    Create(usize),
    Start(usize),
    Release,
}

/// By instruction. There are none in a module that calls through a pointer, since it may so call a task's
/// function, which must then keep its signature.
pub fn operations(module: &Module) -> FxHashMap<Offset, Operation> {
    let code = || module.functions().iter().flat_map(|function| module.body(function));
    if !module.has_capability(Capability::TaskSequenceALTERA)
        || code().any(|it| it.is(Op::FunctionPointerCallINTEL))
    {
        return FxHashMap::default();
    }
    code().filter_map(|instruction| Some((instruction.at, operation(module, instruction)?))).collect()
}

/// In the form of icpx 2024, whose emulator is the one that runs tasks: the object comes before the function.
fn operation(module: &Module, instruction: Instruction) -> Option<Operation> {
    let function = |position| {
        let function = calls::function(module, instruction.id(position)?)?;
        module.body(&module.functions()[function]).any(|it| it.is(Op::Label)).then_some(function)
    };
    let (position, action) = match instruction.op()? {
        Op::TaskSequenceCreateALTERA => (2, Action::Create(function(3)?)),
        Op::TaskSequenceAsyncALTERA => (0, Action::Start(function(1)?)),
        Op::TaskSequenceReleaseALTERA => (0, Action::Release),
        _ => return None,
    };
    Some(Operation { object: instruction.id(position).filter(|&object| module.is_pointer(object))?, action })
}

impl Operation {
    pub fn function(self) -> Option<usize> {
        match self.action {
            Action::Create(function) | Action::Start(function) => Some(function),
            Action::Release => None,
        }
    }
}
