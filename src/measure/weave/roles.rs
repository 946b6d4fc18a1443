//! Where each function gets its seat.

use crate::translate::flow::calls::{self, CallGraph, Kernel};
use crate::translate::source::Module;
use crate::translate::source::place::Place;
use rustc_hash::FxHashSet;
use spirv::{Capability, Op};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// From its caller, as one more parameter.
    Called,
    /// The same, with the number of the user's call after it.
    Library,
    /// From the host, as a work-item of the kernel at this position.
    Kernel(usize),
    /// From the host, on behalf of this kernel. Its address is taken, so its signature must stay.
    Task(usize),
}

impl Role {
    /// How many parameters its function gains.
    pub fn parameters(self) -> usize {
        match self {
            Self::Called => 1,
            Self::Library => 2,
            Self::Kernel(_) | Self::Task(_) => 0,
        }
    }
}

/// By function; `None` for one that needs no seat, and stays as it is. `hooked` are those with hooks of their own.
/// `started` are those to which a task object passes a seat.
pub fn assign(
    module: &Module,
    graph: &CallGraph,
    hooked: impl IntoIterator<Item = usize>,
    started: &FxHashSet<usize>,
) -> Vec<Option<Role>> {
    let needs_seat = graph.leading_to(hooked);
    let called = |function| if module.is_library(function) { Role::Library } else { Role::Called };
    let functions = module.functions().iter().zip(&needs_seat);
    let mut roles: Vec<_> = functions.map(|(function, needs)| needs.then(|| called(function))).collect();
    let mut tasks = address_taken(module);
    tasks.retain(|task| needs_seat[*task] && !started.contains(task));
    tasks.iter().for_each(|&task| roles[task] = Some(Role::Task(0)));
    if !tasks.is_empty() {
        // Backwards, so that a task belongs to the first kernel that reaches it.
        for (position, kernel) in graph.kernels.iter().enumerate().rev() {
            for function in graph.reach_of(kernel.function) {
                if let Some(Role::Task(owner)) = &mut roles[function] {
                    *owner = position;
                }
            }
        }
    }
    for (position, kernel) in graph.kernels.iter().enumerate() {
        roles[kernel.function] = None;
        roles[body(module, graph, kernel)] = Some(Role::Kernel(position));
    }
    roles
}

/// The translator makes an entry point a wrapper around the function of the same name, and drops
/// the wrapper as it reads the module back.
fn body(module: &Module, graph: &CallGraph, kernel: &Kernel) -> usize {
    let is_namesake = |&callee: &usize| module.symbol(module.functions()[callee].id) == Some(kernel.symbol);
    let mut callees = graph.callees(kernel.function);
    callees.next().filter(|only| is_namesake(only) && callees.next().is_none()).unwrap_or(kernel.function)
}

/// The same place, unless it is a parameter of such a wrapper: then that of the function inside.
pub fn past_wrapper(module: &Module, graph: &CallGraph, kernel: &Kernel, place: Place) -> Place {
    let Place::Parameter(parameter) = place else { return place };
    let [outer, inner] = [kernel.function, body(module, graph, kernel)]
        .map(|function| module.parameters(&module.functions()[function]));
    outer
        .zip(inner)
        .find(|&(outer, _)| outer == parameter)
        .map_or(place, |(_, inner)| Place::Parameter(inner))
}

/// For each function whose address is taken and that takes a pointer, the functions that it reaches.
/// They have a seat of their own, which knows none of its callers' variables.
pub fn cut_off_from_callers(module: &Module, graph: &CallGraph) -> Vec<Vec<bool>> {
    let mut tasks = address_taken(module);
    tasks.sort_unstable();
    tasks.dedup();
    tasks.retain(|&task| {
        module.parameters(&module.functions()[task]).any(|parameter| module.is_pointer(parameter))
    });
    tasks.into_iter().map(|task| graph.reached_from([task])).collect()
}

fn address_taken(module: &Module) -> Vec<usize> {
    let mut takers: Vec<_> = module.each(&module.index.function_pointers).collect();
    if module.has_capability(Capability::TaskSequenceALTERA) {
        let code = module.functions().iter().flat_map(|function| module.body(function));
        takers.extend(code.filter(|instruction| instruction.is(Op::TaskSequenceCreateALTERA)));
    }
    takers.into_iter().filter_map(|taker| calls::function(module, taker.id(2)?)).collect()
}
