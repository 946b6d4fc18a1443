//! The call graph: which functions, and so which globals, each kernel reaches.

use crate::limits;
use crate::parallel;
use crate::translate::module::Function;
use crate::translate::module::variants::EntryPoint;
use crate::translate::source::Module;
use crate::translate::words::{Id, grammar};
use petgraph::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed, Visitable, Walker};
use spirv::{Capability, Op};

/// An entry point. The compiler makes it an unnamed wrapper around the function of the same name.
pub struct Kernel<'m> {
    pub symbol: &'m [u8],
    /// A position in [`Module::functions`], like every function here.
    pub function: usize,
}

pub struct CallGraph<'m> {
    graph: DiGraph<(), ()>,
    pub kernels: Vec<Kernel<'m>>,
}

impl<'m> CallGraph<'m> {
    pub fn of(module: &'m Module<'m>) -> Self {
        let functions = module.functions();
        let calls = module.each(&module.index.calls);
        let mut edges: Vec<_> = calls
            .filter_map(|call| Some((module.function_index(call.at)?, function(module, call.id(2)?)?)))
            .collect();
        if !module.index.function_pointers.is_empty() || module.has_capability(Capability::TaskSequenceALTERA)
        {
            // Whoever takes a function's address, as a task sequence does, counts as its caller.
            for (caller, body) in functions.iter().enumerate() {
                let taken = operands(module, body).filter_map(|id| function(module, id));
                edges.extend(taken.map(|callee| (caller, callee)));
            }
        }
        let mut graph = DiGraph::with_capacity(functions.len(), edges.len());
        functions.iter().for_each(|_| _ = graph.add_node(()));
        let mut seen = rustc_hash::FxHashSet::default();
        edges.retain(|&edge| seen.insert(edge));
        // petgraph lists the newest edge first.
        graph.extend_with_edges(
            edges.into_iter().rev().map(|(caller, callee)| (caller as u32, callee as u32)),
        );
        let kernel = |entry: EntryPoint<'m>| {
            Some(Kernel { symbol: entry.symbol, function: function(module, entry.function)? })
        };
        Self { graph, kernels: module.entry_points().into_iter().filter_map(kernel).collect() }
    }

    /// What a function calls, in the order of the first calls.
    pub fn callees(&self, function: usize) -> impl Iterator<Item = usize> {
        self.graph.neighbors(NodeIndex::new(function)).map(NodeIndex::index)
    }

    fn callers(&self, function: usize) -> impl Iterator<Item = usize> {
        self.graph.neighbors_directed(NodeIndex::new(function), Incoming).map(NodeIndex::index)
    }

    pub fn with_several_callers(&self) -> impl Iterator<Item = usize> {
        (0..self.graph.node_count()).filter(|&function| self.callers(function).nth(1).is_some())
    }

    /// For each function, whether it is one of `roots` or is called from one, however indirectly.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = usize>) -> Vec<bool> {
        self.marks(self.search(roots).iter(&self.graph))
    }

    /// The same for one root, as a list. It takes no time for the functions that are not in it.
    pub fn reach_of(&self, root: usize) -> impl Iterator<Item = usize> {
        self.search([root]).iter(&self.graph).map(NodeIndex::index)
    }

    /// For each function, whether any kernel reaches it.
    pub fn reached_by_kernels(&self) -> Vec<bool> {
        self.reached_from(self.kernels.iter().map(|kernel| kernel.function))
    }

    /// The functions that no kernel reaches and that none of their kind calls.
    pub fn unreached_entries(&self) -> Vec<usize> {
        let is_reached = self.reached_by_kernels();
        let has_caller = |function| self.callers(function).next().is_some();
        (0..is_reached.len()).filter(|&function| !is_reached[function] && !has_caller(function)).collect()
    }

    /// For each function, whether it is one of `leaves` or calls one, however indirectly.
    pub fn leading_to(&self, leaves: impl IntoIterator<Item = usize>) -> Vec<bool> {
        self.marks(self.search(leaves).iter(Reversed(&self.graph)))
    }

    fn search(
        &self,
        starts: impl IntoIterator<Item = usize>,
    ) -> Dfs<NodeIndex, <DiGraph<(), ()> as Visitable>::Map> {
        Dfs::from_parts(starts.into_iter().map(NodeIndex::new).collect(), self.graph.visit_map())
    }

    fn marks(&self, nodes: impl Iterator<Item = NodeIndex>) -> Vec<bool> {
        let mut marks = vec![false; self.graph.node_count()];
        nodes.for_each(|node| marks[node.index()] = true);
        marks
    }
}

/// The function that `id` is, or points at.
pub fn function(module: &Module, id: Id) -> Option<usize> {
    let definition = module.definition(module.without_casts(id))?;
    let id = if definition.is(Op::ConstantFunctionPointerINTEL) { definition.id(2)? } else { id };
    module.function_index(module.definition_as(id, Op::Function)?.at)
}

/// The values that a function's code uses. Debug information is not code.
fn operands<'m>(module: &'m Module<'m>, function: &Function) -> impl Iterator<Item = Id> + use<'m> {
    let code = module.body(function).filter(|&instruction| !module.is_debug(instruction));
    code.flat_map(grammar::value_operands).map(|(_, id)| id)
}

/// For each function, the global variables that its code names, directly or in a constant.
pub fn globals_used(module: &Module) -> Vec<Vec<Id>> {
    let code_start = module.functions().first().map(|function| function.start);
    let has_globals = module.index.variables.first().is_some_and(|&first| Some(first) < code_start);
    parallel::map(module.functions(), |function| {
        let (mut used, mut pending) = (Vec::new(), Vec::new());
        if has_globals {
            pending.extend(
                operands(module, function).filter(|&id| module.index.definitions.get(id) < code_start),
            );
        }
        let mut steps = pending.len() * 4 + limits::TRACE_STEPS;
        while let Some(id) = pending.pop()
            && steps > 0
        {
            steps -= 1;
            match module.definition(id) {
                Some(variable) if variable.is(Op::Variable) || variable.is(Op::UntypedVariableKHR) => {
                    used.push(id)
                }
                Some(expression) if expression.is(Op::SpecConstantOp) => pending.extend(expression.id(3)),
                _ => {}
            }
        }
        used.sort_unstable();
        used.dedup();
        used
    })
}
