//! Takes stock of kernels: the memories in the graph of each, and the annotated functions that it reaches.

use super::cost::{self, Contribution};
use super::memory::Listed;
use super::rows::{Row, Rows, Shared};
use super::sites;
use super::tree::Calls;
use super::{cycles, loops};
use crate::predict::analysis::Analysis;
use crate::predict::banking::built::{BuiltKernel, BuiltMemory};
use crate::predict::design::kernel::{Stage, Summary};
use crate::predict::duration::trip_counts::TripCounts;
use crate::predict::graph::Graph;
use crate::predict::graph::access::{Instance, Site};
use crate::predict::timing;
use crate::translate::source::demangle;
use crate::translate::source::place::{Place, Storage};
use crate::translate::words::Id;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::{SmolStr, format_smolstr};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// A kernel, before the report is narrowed to what was asked for.
pub struct Inventory {
    /// Without its merge groups and findings.
    pub summary: Summary,
    /// Largest first.
    pub memories: Vec<Listed>,
    pub contribution: Contribution,
    /// These may touch any memory whose address has escaped.
    pub unresolved: Vec<Site>,
    /// These may also touch something that is no listed memory.
    pub mixed_sites: FxHashSet<Site>,
    /// The variables that the module has as bytes, with the types that the code takes them for.
    pub retyped: Vec<(Id, Id)>,
}

/// How much is asked about each kernel.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Memories,
    /// Its cost, loops and cycles too.
    Whole(&'a TripCounts),
    /// Also which sites touch each predicted bank, which a page shows beside the advice.
    Advice(&'a TripCounts),
}

impl Analysis<'_> {
    /// `kernels` are positions in the call graph's list. The only others to be run are those that share a
    /// `device_global` with them.
    pub fn inventories(&self, kernels: &[usize], scope: Scope) -> Vec<Inventory> {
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
                Ok(position) => self.inventory(&graphs[position], &shared, scope),
                Err(_) => self.inventory(&self.graph(&[entry.function]), &shared, scope),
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

        let memories = kernels.iter().flat_map(|kernel| &kernel.memories).map(|listed| &listed.memory);
        let listed = memories.filter(|memory| memory.storage != Some(Storage::Local));
        let listed: FxHashSet<_> =
            listed.flat_map(|it| it.holders.iter().map(|holder| holder.id).chain([it.id])).map(Id).collect();
        let is_own = |variable: Id| match module.function_index_of(variable) {
            Some(function) => !is_reached[function],
            None => !listed.contains(&variable),
        };

        let mut graph = self.graph(&entries);
        let named: FxHashSet<_> = graph.instances.iter().map(|instance| instance.variable).collect();
        let is_unused = |&id: &Id| self.catalog.may_be_memory(id) && !named.contains(&id) && is_own(id);
        let unused = module.variables_of(None).filter(is_unused);
        graph.instances.extend(unused.map(|variable| Instance::new(variable, false)));
        graph.unresolved.retain(|site| module.function_index(site.at).is_some_and(|it| !is_reached[it]));

        let trips = TripCounts::default();
        let mut inventory = self.inventory_of(&graph, &Shared::default(), Scope::Whole(&trips), is_own);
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
                for global in used {
                    if let Some(users) = functions.get_mut(global) {
                        users.push(function);
                    }
                }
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

    pub fn inventory<'g>(&self, graph: &'g Graph, shared: &Shared<'g>, scope: Scope) -> Inventory {
        self.inventory_of(graph, shared, scope, |_| true)
    }

    /// The variables that are not its own are listed elsewhere, but its loops still wait for them.
    fn inventory_of<'g>(
        &self,
        graph: &'g Graph,
        shared: &Shared<'g>,
        scope: Scope,
        is_own: impl Fn(Id) -> bool,
    ) -> Inventory {
        let Rows { all: rows, unlisted, retyped, .. } = Rows::of(self, graph, shared);
        let (listed_rows, mut memories) = self.listed(graph, &rows);
        let mut summary = Summary {
            bytes: self.declared_bytes(&rows, &is_own),
            unresolved_sites: sites::unresolved_lines(self.module, &graph.unresolved),
            ..Summary::default()
        };
        let mut contribution = Contribution::default();
        if let Scope::Advice(_) = scope {
            for (listed, row) in memories.iter_mut().zip(&listed_rows) {
                listed.map_predicted_banks(self.module, row, &graph.unresolved);
            }
        }
        if let Scope::Whole(trips) | Scope::Advice(trips) = scope {
            let kernel = self.built_kernel(graph, &listed_rows, &memories);
            let schedules = timing::schedules(&kernel);
            summary.stages = self.stages(graph);
            summary.loops = loops::describe(self, &kernel, &schedules, &memories, &summary.stages);
            cycles::add(self, &kernel, &schedules, trips, &mut summary);
            contribution = cost::add(self, &kernel, &mut memories, &mut summary);
        }
        let mut are_own = listed_rows.iter().map(|row| row.instances.iter().any(|it| is_own(it.variable)));
        memories.retain(|_| are_own.next() == Some(true));
        summary.m20k =
            memories.iter().filter_map(|listed| listed.memory.system.m20k).fold(0, u64::saturating_add);
        let mixed_sites = graph.mixed_sites.iter().copied().chain(unlisted).collect();
        Inventory {
            summary,
            memories,
            contribution,
            unresolved: graph.unresolved.clone(),
            mixed_sites,
            retyped,
        }
    }

    /// The rows that are memories, and those memories, the largest first.
    pub fn listed<'r, 'g>(&self, graph: &Graph, rows: &'r [Row<'g>]) -> (Vec<&'r Row<'g>>, Vec<Listed>) {
        let mut listed = Vec::with_capacity(rows.len());
        listed.extend(rows.iter().filter_map(|row| Some((row, Listed::new(self, row, &graph.unresolved)?))));
        listed.sort_by_cached_key(|(_, Listed { memory, .. })| {
            (Reverse(memory.bytes()), memory.target(), memory.offset)
        });
        listed.into_iter().unzip()
    }

    pub fn built_kernel<'r>(&self, graph: &'r Graph, rows: &[&'r Row], listed: &[Listed]) -> BuiltKernel<'r> {
        let mut memories = Vec::with_capacity(rows.len());
        for (position, (row, listed)) in rows.iter().zip(listed).enumerate() {
            let instances = row.built().into_iter().zip(&listed.predictions);
            memories.extend(instances.map(|(built, prediction)| BuiltMemory {
                row: position,
                variable: built.variable,
                accesses: &built.share.accesses,
                prediction: prediction.clone(),
                is_shared: !built.others.is_empty(),
            }));
        }
        BuiltKernel { graph, family: self.family, memories }
    }

    /// Those of the graph, with their names alone. Where several share one, the later are numbered.
    pub fn stages(&self, graph: &Graph) -> Vec<Stage> {
        let (module, mut seen) = (self.module, FxHashMap::<SmolStr, usize>::default());
        let mut stages = vec![Stage::default(); graph.stages.len()];
        for (stage, task) in stages.iter_mut().zip(&graph.stages).skip(1) {
            let function =
                || module.function_name(&module.functions()[task.function]).map(|it| SmolStr::new(&**it));
            let name = task.object.and_then(|object| module.variable_name(object)).or_else(function);
            let name = name.unwrap_or(SmolStr::new_static("task"));
            let count = *seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            stage.name = Some(if count == 1 { name } else { format_smolstr!("{name} #{count}") });
        }
        stages
    }

    /// Each variable once: a member is counted in the variables that hold it.
    fn declared_bytes(&self, rows: &[Row], is_own: impl Fn(Id) -> bool) -> u64 {
        let (module, catalog) = (self.module, self.catalog);
        // The type of a parameter does not tell the size of a local accessor.
        let (parameters, others): (Vec<_>, Vec<_>) =
            rows.iter().partition(|row| matches!(row.place, Place::Parameter(_)));
        let variables: FxHashSet<_> = others
            .iter()
            .flat_map(|row| &row.instances)
            .map(|it| it.variable)
            .filter(|&id| is_own(id))
            .collect();
        let is_declared = |&id: &Id| {
            (catalog.has_attributes(Place::Variable(id)) || !catalog.is_compiler_generated(id))
                && (module.variable(id).is_some() || module.is_return_slot(id))
        };
        let sizes =
            variables.into_iter().filter(is_declared).filter_map(|id| module.size_of(module.pointee(id)?));
        sizes
            .chain(parameters.iter().filter_map(|row| row.declaration.declared.bytes))
            .fold(0, u64::saturating_add)
    }
}
