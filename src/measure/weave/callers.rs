//! Numbers the user's lines that call into a library. A library's function is passed that number, and passes
//! it on. So a read in `pipes.hpp`, or the stores of `std::swap`, count for the line that asked for them.

use super::roles::Role;
use super::tasks::{Action, Operation};
use super::{operands, targets};
use crate::measure::profile::map::Caller;
use crate::translate::flow::calls::{self, CallGraph};
use crate::translate::source::Module;
use crate::translate::words::{Id, Offset};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Callers {
    pub all: Vec<Caller>,
    /// By call or construction of a task. They count from 1.
    pub numbers: FxHashMap<Offset, u32>,
}

/// An instruction of the user's, with the object that it constructs and that task's function.
struct Entrance {
    at: Offset,
    task: Option<(Id, usize)>,
}

pub fn number(
    module: &Module,
    graph: &CallGraph,
    roles: &[Option<Role>],
    tasks: &FxHashMap<Offset, Operation>,
) -> Callers {
    let (mut entrances, mut constructors) = (Vec::new(), FxHashMap::default());
    let is_library = |function: usize| roles[function] == Some(Role::Library);
    for (&at, &Operation { object, action }) in tasks {
        match (action, module.function_index(at)) {
            (Action::Create(task), Some(function)) if is_library(function) => {
                _ = constructors.insert(function, task)
            }
            (Action::Create(task), _) => entrances.push(Entrance { at, task: Some((object, task)) }),
            _ => {}
        }
    }
    for call in module.each(&module.index.calls) {
        let Some(callee) = call.id(2).and_then(|callee| calls::function(module, callee)) else { continue };
        if is_library(callee) && !module.function_index(call.at).is_some_and(is_library) {
            // The constructor of a complete object may call that of a base.
            let task = [callee]
                .into_iter()
                .chain(graph.callees(callee).take(1))
                .find_map(|it| constructors.get(&it));
            entrances.push(Entrance { at: call.at, task: call.id(3).zip(task.copied()) });
        }
    }
    entrances.sort_unstable_by_key(|entrance| entrance.at);

    let (mut callers, mut known) = (Callers::default(), FxHashMap::default());
    for Entrance { at, task } in entrances {
        let location = module.users_line(at).as_ref().map(targets::line);
        let caller = Caller {
            location,
            task: task.and_then(|(object, function)| task_name(module, object, function)),
        };
        let number = *known.entry(caller).or_insert_with_key(|caller| {
            callers.all.push(caller.clone());
            callers.all.len() as u32
        });
        callers.numbers.insert(at, number);
    }
    callers
}

/// That of its variable, or else of its function.
fn task_name(module: &Module, object: Id, function: usize) -> Option<String> {
    // The objects of an array are constructed in a loop, which starts at the first.
    let root = operands::root(module, object);
    let first = module.definition_as(root, spirv::Op::Phi).and_then(|phi| phi.id(2));
    let variable = first.map_or(root, |first| operands::root(module, first));
    let name = module.variable(variable).and_then(|_| module.variable_name(variable));
    name.map(String::from)
        .or_else(|| Some((**module.function_name(&module.functions()[function])?).to_owned()))
}
