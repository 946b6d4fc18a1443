//! Takes stock of kernels: the memories in the graph of each, and the annotated functions that it reaches.

use super::memory::Listed;
use super::rows::{Row, Rows, Shared};
use super::sites;
use super::tree::Calls;
use crate::predict::analysis::Analysis;
use crate::predict::design::kernel::Summary;
use crate::predict::graph::Graph;
use crate::predict::graph::access::{Instance, Site};
use crate::translate::source::demangle;
use crate::translate::source::place::{Place, Storage};
use crate::translate::words::Id;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// A kernel, before the report is narrowed to what was asked for.
pub struct Inventory {
    /// Without its merge groups and findings.
    pub summary: Summary,
    /// Largest first.
    pub memories: Vec<Listed>,
    /// These may touch any memory whose address has escaped.
    pub unresolved: Vec<Site>,
    /// These may also touch something that is no listed memory.
    pub mixed_sites: FxHashSet<Site>,
    /// The variables that the module has as bytes, with the types that the code takes them for.
    pub retyped: Vec<(Id, Id)>,
}

impl Analysis<'_> {
    /// `kernels` are positions in the call graph's list. The only others to be run are those that share a
    /// `device_global` with them.
    pub fn inventories(&self, kernels: &[usize]) -> Vec<Inventory> {
        let entries = &self.calls.kernels;
        let (globals, sharers) = self.shared_globals(kernels);
        let graphs = self.map(&sharers, |&kernel| self.graph(&[entries[kernel].function]));
        let mut shared = Shared::default();
        for graph in &graphs {
            let instances = graph.instances.iter().filter(|instance| globals.contains(&instance.variable));
            instances
                .for_each(|instance| shared.entry(instance.variable).or_default().push((graph, instance)));
        }
        let calls = Calls::new(self.catalog, self.calls);
        self.map(kernels, |&kernel| {
            let entry = &entries[kernel];
            let mut inventory = match sharers.binary_search(&kernel) {
                Ok(position) => self.inventory(&graphs[position], &shared),
                Err(_) => self.inventory(&self.graph(&[entry.function]), &shared),
            };
            let (functions, call_tree) = calls.walk(&[entry.function], |_| true);
            let (name, functions) = (Some(demangle::signature(entry.symbol)), calls.annotated(&functions));
            inventory.summary = Summary { name, functions, call_tree, ..inventory.summary };
            inventory
        })
    }

    /// Treats the functions that no kernel calls as one more kernel, and gives it the unused globals.
    /// `kernels` are all the others.
    pub fn unreached(&self, kernels: &[Inventory]) -> Inventory {
        let module = self.module;
        let is_reached = self.calls.reached_by_kernels();
        let functions: Vec<_> = (0..is_reached.len()).filter(|&function| !is_reached[function]).collect();
        let entries = self.calls.unreached_entries();

        let mut graph = self.graph(&entries);
        let named: FxHashSet<_> = graph.instances.iter().map(|instance| instance.variable).collect();
        let unused =
            module.variables_of(None).filter(|id| self.catalog.may_be_memory(*id) && !named.contains(id));
        graph.instances.extend(unused.map(|variable| Instance::new(variable, false)));
        let memories = kernels.iter().flat_map(|kernel| &kernel.memories).map(|listed| &listed.memory);
        let listed = memories.filter(|memory| memory.storage != Some(Storage::Local));
        let listed: FxHashSet<_> =
            listed.flat_map(|it| it.holders.iter().map(|holder| holder.id).chain([it.id])).map(Id).collect();
        graph.instances.retain(|instance| match module.function_index_of(instance.variable) {
            Some(function) => !is_reached[function],
            None => !listed.contains(&instance.variable),
        });
        graph.unresolved.retain(|site| module.function_index(site.at).is_some_and(|it| !is_reached[it]));

        let mut inventory = self.inventory(&graph, &Shared::default());
        let calls = Calls::new(self.catalog, self.calls);
        let (_, call_tree) =
            calls.walk(&[entries, functions.clone()].concat(), |function| !is_reached[function]);
        inventory.summary =
            Summary { functions: calls.annotated(&functions), call_tree, ..inventory.summary };
        inventory
    }

    /// The device globals that one of `kernels` shares with another kernel, and in order all that use those.
    fn shared_globals(&self, kernels: &[usize]) -> (FxHashSet<Id>, Vec<usize>) {
        let is_on_chip = |&id: &Id| {
            self.module.storage(id) == Storage::DeviceGlobal && self.catalog.is_plain_memory(id, [].iter())
        };
        let mut functions: FxHashMap<_, _> =
            self.module.variables_of(None).filter(is_on_chip).map(|id| (id, Vec::new())).collect();
        if !functions.is_empty() {
            for (function, used) in self.globals_used().iter().enumerate() {
                used.iter().for_each(|global| {
                    functions.get_mut(global).into_iter().for_each(|it| it.push(function))
                });
            }
        }
        let wanted: FxHashSet<_> = kernels.iter().collect();
        let (mut globals, mut sharers) = (FxHashSet::default(), BTreeSet::new());
        for (global, functions) in functions {
            let users = self.kernels_reaching(functions);
            if users.len() > 1 && users.iter().any(|user| wanted.contains(user)) {
                globals.insert(global);
                sharers.extend(users);
            }
        }
        (globals, sharers.into_iter().collect())
    }

    fn inventory<'g>(&self, graph: &'g Graph, shared: &Shared<'g>) -> Inventory {
        let Rows { all: rows, unlisted, retyped, .. } = Rows::of(self, graph, shared);
        let mut memories = Vec::with_capacity(rows.len());
        memories.extend(rows.iter().filter_map(|row| Listed::new(self, row, &graph.unresolved)));
        memories.sort_by_cached_key(|Listed { memory, .. }| {
            (Reverse(memory.bytes()), memory.target(), memory.offset)
        });
        let summary = Summary {
            bytes: self.declared_bytes(&rows),
            m20k: memories.iter().filter_map(|listed| listed.memory.m20k()).fold(0, u64::saturating_add),
            unresolved_sites: sites::unresolved_lines(self.module, &graph.unresolved),
            ..Summary::default()
        };
        let mixed_sites = graph.mixed_sites.iter().copied().chain(unlisted).collect();
        Inventory { summary, memories, unresolved: graph.unresolved.clone(), mixed_sites, retyped }
    }

    /// Each variable once: a member is counted in the variables that hold it.
    fn declared_bytes(&self, rows: &[Row]) -> u64 {
        let (module, catalog) = (self.module, self.catalog);
        let variables: FxHashSet<_> =
            rows.iter().flat_map(|row| &row.instances).map(|it| it.variable).collect();
        let is_declared = |&id: &Id| {
            (catalog.has_attributes(Place::Variable(id)) || !catalog.is_compiler_generated(id))
                && (module.variable(id).is_some() || module.is_return_slot(id))
        };
        let sizes =
            variables.into_iter().filter(is_declared).filter_map(|id| module.size_of(module.pointee(id)?));
        sizes.fold(0, u64::saturating_add)
    }
}
