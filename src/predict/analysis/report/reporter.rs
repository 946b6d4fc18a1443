//! Traces the kernels of one module, and takes stock of each.

use super::catalog::Catalog;
use super::inventory::Survey;
use super::kernel::{Kernel, Pointers};
use super::tree::Calls;
use crate::predict::banking::family::DeviceFamily;
use crate::predict::graph::trace::Instance;
use crate::predict::unfold::{Program, Purpose};
use crate::translate::flow::calls::{self, CallGraph};
use crate::translate::source::place::Storage;
use crate::translate::source::{Module, demangle};
use crate::translate::words::Id;
use rustc_hash::FxHashSet;

/// What a report is made for, besides being shown.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Use {
    Showing,
    Advice,
    Weaving,
}

pub struct Reporter<'a> {
    program: Program<'a>,
    survey: Survey<'a>,
    calls: Calls<'a>,
}

impl<'a> Reporter<'a> {
    pub fn new(
        catalog: &'a Catalog<'a>,
        graph: &'a CallGraph<'a>,
        may_be_memory: &'a (dyn Fn(Id) -> bool + Sync),
        wanted: Use,
        family: DeviceFamily,
    ) -> Self {
        let purpose = if wanted == Use::Weaving { Purpose::Strays } else { Purpose::Accesses };
        let shared = shared_device_globals(catalog.module, graph);
        Self {
            program: Program::new(catalog.module, graph, purpose, may_be_memory),
            survey: Survey { catalog, family, keeps_workloads: wanted == Use::Advice, shared },
            calls: Calls::new(catalog, graph),
        }
    }

    pub fn kernel(&self, entry: &calls::Kernel) -> Kernel {
        let (functions, call_tree) = self.calls.walk(&[entry.function], |_| true);
        let mut trace = self.program.trace(&[entry.function]);
        let (unresolved, mut strays) = (trace.unresolved.clone(), std::mem::take(&mut trace.strays));
        let inventory = self.survey.inventory(trace);
        let mut pointers = Pointers::default();
        if self.program.purpose == Purpose::Strays {
            strays.extend(&inventory.unlisted);
            pointers = Pointers { unresolved, strays };
        }
        let (name, annotated) = (demangle::signature(entry.symbol), self.calls.annotated(&functions));
        Kernel { pointers, ..Kernel::new(Some(name), annotated, call_tree, inventory) }
    }

    /// Treats the functions that no kernel calls as one more kernel, and gives it the unused globals.
    pub fn unreached(&self, kernels: &[Kernel]) -> Kernel {
        let (catalog, graph) = (self.survey.catalog, self.calls.graph);
        let module = catalog.module;
        let is_reached = graph.reached_by_kernels();
        let functions: Vec<_> = (0..is_reached.len()).filter(|&function| !is_reached[function]).collect();
        let entries = graph.unreached_entries();

        let mut trace = self.program.trace(&entries);
        let named: FxHashSet<_> = trace.instances.iter().map(|instance| instance.variable).collect();
        let unused =
            module.variables_of(None).filter(|&id| catalog.may_be_memory(id) && !named.contains(&id));
        trace.instances.extend(unused.map(|variable| Instance::new(variable, false)));
        let listed = kernels
            .iter()
            .flat_map(|kernel| &kernel.memories)
            .filter(|it| it.storage != Some(Storage::Local));
        let listed =
            listed.flat_map(|it| it.holders.iter().map(|holder| Id(holder.id)).chain([it.target.id]));
        let listed: FxHashSet<_> = listed.collect();
        trace.instances.retain(|instance| match module.function_index_of(instance.variable) {
            Some(function) => !is_reached[function],
            None => !listed.contains(&instance.variable),
        });
        trace
            .unresolved
            .retain(|site| module.function_index(site.at).is_some_and(|function| !is_reached[function]));
        let call_tree =
            self.calls.walk(&[&entries[..], &functions[..]].concat(), |function| !is_reached[function]).1;
        Kernel::new(None, self.calls.annotated(&functions), call_tree, self.survey.inventory(trace))
    }
}

fn shared_device_globals(module: &Module, graph: &CallGraph) -> FxHashSet<Id> {
    let mut globals: FxHashSet<_> =
        module.variables_of(None).filter(|&id| module.storage(id) == Storage::DeviceGlobal).collect();
    if !globals.is_empty() {
        let used = calls::globals_used(module);
        globals.retain(|global| {
            let leads_to_it =
                graph.leading_to((0..used.len()).filter(|&function| used[function].contains(global)));
            graph.kernels.iter().filter(|kernel| leads_to_it[kernel.function]).count() > 1
        });
    }
    globals
}
