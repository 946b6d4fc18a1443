//! Gives each site a probe: the objects that a run should look among, and the line to count for.

use super::direct::{self, Alike, Direct};
use super::objects::{MOST_VIEWS, Objects};
use super::operands::{self, Operands, Size};
use super::roles;
use super::targets::{self, Home, Site};
use crate::measure::profile::map::{self, Access, Map, PointsTo};
use crate::parallel;
use crate::predict::analysis::Analysis;
use crate::predict::analysis::report::inventory::Inventory;
use crate::predict::analysis::report::memory::Listed;
use crate::translate::flow::calls::{self, CallGraph};
use crate::translate::source::place::Place;
use crate::translate::source::{Location, Module};
use crate::translate::words::{Id, Offset};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A count to make before an instruction.
#[derive(Clone, Copy)]
pub struct Count {
    pub at: Offset,
    pub probe: u32,
    pub operands: Operands,
    pub root: Id,
    /// Whether it counts for the line that has called its library.
    pub takes_caller: bool,
}

/// A variable whose address a work-item keeps in `slot` of its seat.
#[derive(Clone, Copy)]
pub struct Kept {
    pub variable: Id,
    pub slot: u32,
}

pub struct Probes {
    /// With its kernels, memories, objects and probes.
    pub map: Map,
    /// By function, and in module order.
    pub counts: Vec<Vec<Count>>,
    pub kept: Vec<Kept>,
    /// By kernel, the variables outside functions that are or hold its memories.
    pub globals: Vec<Vec<Id>>,
    pub warnings: Vec<String>,
}

/// That a site may touch a variable, when a kernel runs it.
struct Reach {
    site: Site,
    kernel: usize,
    memory: usize,
    /// `None` for a member that no variable of the kernel holds.
    variable: Option<Id>,
}

#[derive(PartialEq, Eq, Hash)]
struct ProbeKey {
    location: Option<Location>,
    access: Access,
    size: Size,
    members: Vec<usize>,
    points_to: PointsTo,
}

struct Planner<'m> {
    module: &'m Module<'m>,
    /// By memory.
    homes: Vec<Home>,
    objects: Objects<'m>,
    /// By function, how many kernels reach it.
    kernel_counts: Vec<usize>,
    /// See [`roles::cut_off_from_callers`].
    cut_off: Vec<Vec<bool>>,
    known: FxHashMap<ProbeKey, u32>,
    /// The counts that are not yet among those of their functions.
    indirect: Vec<(usize, Count)>,
    probes: Probes,
}

/// `kernels` are all of the module's.
pub fn plan(analysis: &Analysis, kernels: &[Inventory], is_reached: &[bool]) -> Probes {
    let Analysis { module, calls: graph, .. } = *analysis;
    let (mut map, mut positions, mut homes) = (Map::default(), FxHashMap::default(), Vec::new());
    for (kernel, entry) in kernels.iter().zip(&graph.kernels) {
        let position = |listed: &Listed| {
            let home =
                Home { place: roles::past_wrapper(module, graph, entry, listed.place), ..Home::of(listed) };
            *positions.entry(home).or_insert_with(|| {
                homes.push(home);
                map.memories.push(targets::entry(analysis.catalog, listed));
                map.memories.len() - 1
            })
        };
        let (name, memories) =
            (kernel.summary.name.clone().unwrap_or_default(), kernel.memories.iter().map(position));
        map.kernels.push(map::Kernel { name, memories: memories.collect(), ..map::Kernel::default() });
    }
    let retyped = kernels.iter().flat_map(|kernel| kernel.retyped.iter().copied()).collect();
    let mut planner = Planner {
        module,
        objects: Objects::new(module, &homes, retyped),
        homes,
        kernel_counts: vec![0; module.functions().len()],
        cut_off: roles::cut_off_from_callers(module, graph),
        known: FxHashMap::default(),
        indirect: Vec::new(),
        probes: Probes {
            map,
            counts: Vec::new(),
            kept: Vec::new(),
            globals: Vec::new(),
            warnings: Vec::new(),
        },
    };
    planner.add_direct_sites(is_reached);
    let sites = analysis.map(kernels, |kernel| planner.other_sites(kernel));
    let reaches = planner.reaches(graph, sites);
    for site in reaches.chunk_by(|a, b| (a.site.at, a.site.access) == (b.site.at, b.site.access)) {
        planner.add_site(site);
    }
    planner.finish()
}

impl Planner<'_> {
    fn add_direct_sites(&mut self, is_reached: &[bool]) {
        let (module, wholes) = (self.module, &self.objects.wholes);
        let found =
            parallel::map(module.functions(), |function| match is_reached[function.position as usize] {
                true => Direct::of(module, function, wholes),
                false => Direct::default(),
            });
        for Direct { mut counts, probes } in found {
            let first = self.probes.map.probes.len() as u32;
            for Alike { variable, access, location, .. } in probes {
                let (location, points_to) =
                    (location.as_ref().map(targets::line), self.points_to(variable, &[variable], true));
                self.probes.map.probes.push(map::Probe { location, access, members: Vec::new(), points_to });
            }
            counts.iter_mut().for_each(|count| count.probe += first);
            self.probes.counts.push(counts);
        }
    }

    fn is_direct(&self, at: Offset) -> bool {
        let function = self.module.function_index(at);
        function.is_some_and(|function| direct::is_among(&self.probes.counts[function], at))
    }

    /// By memory, the sites that a direct probe does not settle. None does for a member of its variable.
    fn other_sites(&self, kernel: &Inventory) -> Vec<Vec<Site>> {
        let sites = |listed: &Listed| {
            let is_member = matches!(listed.declared_place(), Place::Member(_));
            targets::sites(kernel, listed, |at| is_member || !self.is_direct(at))
        };
        kernel.memories.iter().map(sites).collect()
    }

    /// Sorted by site, then by kernel. `sites` are by kernel and memory.
    fn reaches(&mut self, graph: &CallGraph, sites: Vec<Vec<Vec<Site>>>) -> Vec<Reach> {
        let module = self.module;
        let has_members = self.homes.iter().any(|home| matches!(home.place, Place::Member(_)));
        let globals_used = if has_members { calls::globals_used(module) } else { Vec::new() };
        let mut reaches = Vec::new();
        for (kernel, (sites, entry)) in sites.into_iter().zip(&graph.kernels).enumerate() {
            let mut holders = FxHashMap::<usize, Vec<Id>>::default();
            for function in graph.reach_of(entry.function) {
                self.kernel_counts[function] += 1;
                let Some(globals) = globals_used.get(function) else { continue };
                for &variable in self.objects.holders_in(&module.functions()[function]).iter().chain(globals)
                {
                    for view in self.objects.members_of(variable) {
                        holders.entry(view.memory).or_default().push(variable);
                    }
                }
            }
            let (first, mut globals) = (reaches.len(), Vec::new());
            for (sites, &memory) in sites.into_iter().zip(&self.probes.map.kernels[kernel].memories) {
                let mut variables = holders.remove(&memory).unwrap_or_default();
                variables.extend(self.objects.owners(memory));
                variables.sort_unstable();
                variables.dedup();
                globals.extend(variables.iter().filter(|&&variable| module.function_of(variable).is_none()));
                for site in sites {
                    let reach = |variable| Reach { site, kernel, memory, variable };
                    reaches.extend(variables.iter().copied().map(Some).map(reach));
                    if variables.is_empty() {
                        reaches.push(reach(None));
                    }
                }
            }
            // Kernels seldom interleave, and then the sort of the whole only has to merge.
            reaches[first..].sort_by_key(|reach| (reach.site.at, reach.site.access));
            globals.sort_unstable();
            globals.dedup();
            self.probes.globals.push(globals);
        }
        reaches.sort_by_key(|reach| (reach.site.at, reach.site.access));
        reaches
    }

    fn add_site(&mut self, reaches: &[Reach]) {
        let (module, Site { at, access, .. }) = (self.module, reaches[0].site);
        let operands = operands::of(module, module.instruction(at), access);
        let unmeasured =
            reaches.iter().filter(|reach| operands.is_none() || !self.is_always_found(at, reach));
        for memory in distinct(unmeasured.map(|reach| reach.memory)) {
            self.probes.map.memories[memory].unmeasured_sites += 1;
        }
        let variables = distinct(reaches.iter().filter_map(|reach| reach.variable));
        let (Some(operands), Some(function)) = (operands, module.function_index(at)) else { return };
        if variables.is_empty() || self.is_direct(at) {
            return;
        }
        let is_exclusive = reaches.iter().all(|reach| reach.site.is_exclusive && reach.variable.is_some())
            && reaches.chunk_by(|a, b| a.kernel == b.kernel).count() == self.kernel_counts[function];
        let root = operands::root(module, operands.pointer);
        let members = self.members_entered(operands.pointer, reaches);
        let points_to = self.points_to(root, &variables, is_exclusive);
        let location = module.users_line(at);
        let takes_caller = direct::takes_caller(module, &module.functions()[function], location.as_ref());
        let probe = self.probe(ProbeKey { location, access, size: operands.size, members, points_to });
        self.indirect.push((function, Count { at, probe, operands, root, takes_caller }));
    }

    /// Whether a probe at `at` always has the address of the variable that it may touch.
    fn is_always_found(&self, at: Offset, reach: &Reach) -> bool {
        let Some(variable) = reach.variable else { return false };
        match (self.module.function_index(at), self.module.function_index_of(variable)) {
            (Some(site), Some(owner)) => self.cut_off.iter().all(|reached| !reached[site] || reached[owner]),
            _ => true,
        }
    }

    fn points_to(&mut self, root: Id, variables: &[Id], is_exclusive: bool) -> PointsTo {
        if variables.contains(&root) {
            let candidates = SmallVec::from_slice(&[self.objects.position(root)]);
            return PointsTo { candidates, is_direct: true, is_exclusive: true };
        }
        let candidates: SmallVec<_> =
            variables.iter().map(|&variable| self.objects.position(variable)).collect();
        candidates.iter().for_each(|&object| self.objects.give_slot(object));
        let is_exclusive =
            is_exclusive && !variables.iter().any(|&variable| self.objects.may_be_elsewhere(variable));
        PointsTo { candidates, is_direct: false, is_exclusive }
    }

    /// Those of a site's memories that are the innermost such member on the way to its pointer.
    fn members_entered(&self, pointer: Id, reaches: &[Reach]) -> Vec<usize> {
        let is_member = |&memory: &usize| matches!(self.homes[memory].member(), Place::Member(_));
        let members = distinct(reaches.iter().map(|reach| reach.memory).filter(is_member));
        if members.is_empty() {
            return Vec::new();
        }
        let entered =
            operands::lineage(self.module, pointer).filter_map(|step| self.module.last_member(step));
        let mut each = entered.map(|(entered, _)| {
            members
                .iter()
                .copied()
                .filter(|&memory| self.homes[memory].member() == Place::Member(entered))
                .collect()
        });
        each.find(|found: &Vec<_>| !found.is_empty()).unwrap_or_default()
    }

    fn probe(&mut self, key: ProbeKey) -> u32 {
        let probes = &mut self.probes.map.probes;
        *self.known.entry(key).or_insert_with_key(|key| {
            let location = key.location.as_ref().map(targets::line);
            probes.push(map::Probe {
                location,
                access: key.access,
                members: key.members.clone(),
                points_to: key.points_to.clone(),
            });
            probes.len() as u32 - 1
        })
    }

    fn finish(self) -> Probes {
        let Self { mut probes, objects, homes, indirect, .. } = self;
        for more in indirect.chunk_by(|(a, _), (b, _)| a == b) {
            let counts = &mut probes.counts[more[0].0];
            counts.extend(more.iter().map(|&(_, count)| count));
            counts.sort_by_key(|count| count.at);
        }
        let slots = objects.variables.iter().zip(&objects.entries);
        probes.kept =
            slots.filter_map(|(&variable, object)| Some(Kept { variable, slot: object.slot? })).collect();
        probes.map.objects = objects.entries;
        if objects.is_cut {
            // Any member may have an instance among those that were left out.
            let memories = probes.map.memories.iter_mut().zip(homes);
            for (memory, _) in memories.filter(|(_, home)| matches!(home.place, Place::Member(_))) {
                memory.unmeasured_sites = memory.unmeasured_sites.max(1);
            }
            probes.warnings.push(format!(
                "a variable has more than {MOST_VIEWS} members that are memories, or nests them too deep; the rest are not counted"
            ));
        }
        probes
    }
}

fn distinct<T: Ord + Copy>(items: impl Iterator<Item = T>) -> SmallVec<[T; 2]> {
    let mut items: SmallVec<[T; 2]> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}
