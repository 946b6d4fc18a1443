//! Gives each site a probe: the objects that a run should look among, and the line to count for.

use super::objects::{MOST_VIEWS, Objects};
use super::operands::{self, Operands, Size};
use super::roles;
use super::targets::{self, Site};
use crate::flow::calls::{self, CallGraph};
use crate::profile::map::{self, Access, Aim, Map};
use crate::source::place::Place;
use crate::source::{Location, Module};
use crate::words::{Id, Offset};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A count to make before an instruction.
pub struct Count {
    pub at: Offset,
    pub probe: u32,
    pub operands: Operands,
    pub root: Id,
    pub is_direct: bool,
}

/// A variable whose address a work-item keeps in `slot` of its seat.
#[derive(Clone, Copy)]
pub struct Kept {
    pub variable: Id,
    pub slot: u32,
}

pub struct Probes {
    /// Without its functions.
    pub map: Map,
    /// In module order.
    pub counts: Vec<Count>,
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
    member: Option<usize>,
    aim: Aim,
}

struct Planner<'m> {
    module: &'m Module<'m>,
    memories: FxHashMap<Place, usize>,
    has_members: bool,
    objects: Objects<'m>,
    /// By function, how many kernels reach it.
    kernel_counts: Vec<usize>,
    known: FxHashMap<ProbeKey, u32>,
    probes: Probes,
}

pub fn plan<'m>(module: &'m Module<'m>, graph: &CallGraph, mut kernels: Vec<targets::Kernel>) -> Probes {
    for (kernel, entry) in kernels.iter_mut().zip(&graph.kernels) {
        for memory in &mut kernel.memories {
            memory.place = roles::past_wrapper(module, graph, entry, memory.place);
        }
    }
    let (mut map, mut memories) = (Map::default(), FxHashMap::default());
    for kernel in &kernels {
        let position = |memory: &targets::Memory| {
            *memories.entry(memory.place).or_insert_with(|| {
                map.memories.push(memory.entry.clone());
                map.memories.len() - 1
            })
        };
        let listed = kernel.memories.iter().map(position).collect();
        map.kernels.push(map::Kernel { name: kernel.name.clone(), memories: listed });
    }
    let mut planner = Planner {
        module,
        has_members: memories.keys().any(|place| matches!(place, Place::Member(_))),
        objects: Objects::new(module, &memories),
        memories,
        kernel_counts: vec![0; module.functions().len()],
        known: FxHashMap::default(),
        probes: Probes {
            map,
            counts: Vec::new(),
            kept: Vec::new(),
            globals: Vec::new(),
            warnings: Vec::new(),
        },
    };
    let reaches = planner.reaches(graph, kernels);
    for site in reaches.chunk_by(|a, b| (a.site.at, a.site.access) == (b.site.at, b.site.access)) {
        planner.add_site(site);
    }
    planner.finish()
}

impl Planner<'_> {
    /// Sorted by site, then by kernel.
    fn reaches(&mut self, graph: &CallGraph, kernels: Vec<targets::Kernel>) -> Vec<Reach> {
        let module = self.module;
        let globals_used = if self.has_members { calls::globals_used(module) } else { Vec::new() };
        let mut reaches = Vec::new();
        for (kernel, (target, entry)) in kernels.into_iter().zip(&graph.kernels).enumerate() {
            let mut holders = FxHashMap::<usize, Vec<Id>>::default();
            let is_reached = graph.reached_from([entry.function]);
            for function in (0..is_reached.len()).filter(|&function| is_reached[function]) {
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
            for targets::Memory { place, sites, .. } in target.memories {
                let memory = self.memories[&place];
                let mut variables = match place {
                    Place::Variable(id) | Place::Parameter(id) => vec![id],
                    _ => holders.remove(&memory).unwrap_or_default(),
                };
                variables.sort_unstable();
                variables.dedup();
                globals.extend(variables.iter().filter(|&&variable| module.function_of(variable).is_none()));
                for site in sites {
                    let reach = |variable| Reach { site, kernel, memory, variable };
                    reaches.extend(variables.iter().copied().map(Some).map(reach));
                    reaches.extend(variables.is_empty().then(|| reach(None)));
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
        let unmeasured = reaches.iter().filter(|reach| operands.is_none() || reach.variable.is_none());
        for memory in distinct(unmeasured.map(|reach| reach.memory)) {
            self.probes.map.memories[memory].unmeasured_sites += 1;
        }
        let Some((operands, function)) = operands.zip(module.function_index(at)) else { return };
        let root = operands::root(module, operands.pointer);

        // A returned local lives in its caller's variable, and an access to it counts for both.
        let mut variables = distinct(reaches.iter().filter_map(|reach| reach.variable));
        let is_returned =
            |variable: &Id| module.variable(*variable).is_none() && module.is_return_slot(*variable);
        let returned: SmallVec<[Id; 2]> = variables.iter().copied().filter(is_returned).collect();
        variables.retain(|variable| !returned.contains(variable));
        let is_exclusive = returned.is_empty()
            && reaches.iter().all(|reach| reach.site.is_exclusive && reach.variable.is_some())
            && reaches.chunk_by(|a, b| a.kernel == b.kernel).count() == self.kernel_counts[function];

        for group in returned.chunks(1).chain([&variables[..]]).filter(|group| !group.is_empty()) {
            let key = ProbeKey {
                location: module.line_in(&module.functions()[function], at),
                access,
                size: operands.size,
                member: self.member_entered(operands.pointer),
                aim: self.aim(root, group, is_exclusive),
            };
            let is_direct = key.aim.is_direct;
            let probe = self.probe(key);
            self.probes.counts.push(Count { at, probe, operands, root, is_direct });
        }
    }

    fn aim(&mut self, root: Id, variables: &[Id], is_exclusive: bool) -> Aim {
        if variables.contains(&root) {
            let candidates = SmallVec::from_slice(&[self.objects.position(root)]);
            return Aim { candidates, is_direct: true, is_exclusive: true };
        }
        let candidates: SmallVec<_> =
            variables.iter().map(|&variable| self.objects.position(variable)).collect();
        candidates.iter().for_each(|&object| self.objects.give_slot(object));
        let is_exclusive =
            is_exclusive && !variables.iter().any(|&variable| self.objects.may_be_copied(variable));
        Aim { candidates, is_direct: false, is_exclusive }
    }

    /// The innermost member on the way to a pointer that is a memory.
    fn member_entered(&self, pointer: Id) -> Option<usize> {
        if !self.has_members {
            return None;
        }
        let members =
            operands::lineage(self.module, pointer).filter_map(|step| self.module.last_member(step));
        members.into_iter().find_map(|(member, _)| self.memories.get(&Place::Member(member)).copied())
    }

    fn probe(&mut self, key: ProbeKey) -> u32 {
        let probes = &mut self.probes.map.probes;
        *self.known.entry(key).or_insert_with_key(|key| {
            let location = key.location.as_ref().map(targets::line);
            probes.push(map::Probe {
                location,
                access: key.access,
                member: key.member,
                aim: key.aim.clone(),
            });
            probes.len() as u32 - 1
        })
    }

    fn finish(self) -> Probes {
        let Self { mut probes, objects, .. } = self;
        let slots = objects.variables.iter().zip(&objects.entries);
        probes.kept =
            slots.filter_map(|(&variable, object)| Some(Kept { variable, slot: object.slot? })).collect();
        probes.map.objects = objects.entries;
        if objects.is_cut {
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
