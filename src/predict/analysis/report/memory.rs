//! A row as the report has it: named, predicted and worded.

use super::declaration::Declaration;
use super::parts::Part;
use super::reason::{self, Evidence};
use super::rows::{Built, Row};
use super::sites::{self, Sites};
use crate::predict::analysis::Analysis;
use crate::predict::banking::banks::BankMap;
use crate::predict::banking::cache::Prediction;
use crate::predict::banking::demand::Counts;
use crate::predict::banking::footprint::Footprint;
use crate::predict::banking::ports::Pressure;
use crate::predict::banking::system::{self, Build, Ground, MemoryKind, WorstCycle};
use crate::predict::design::Memory;
use crate::predict::design::memory::{Bank, BankedSites, Holder};
use crate::predict::design::system::{Blocks, Cycle, CycleLine, System};
use crate::predict::graph::access::Site;
use crate::translate::module::decorations::Target;
use crate::translate::ram::blocks;
use crate::translate::ram::geometry::PortMode;
use crate::translate::source::place::{Description, Place, Storage, TargetKind};
use crate::translate::source::{Location, Module, demangle};
use crate::translate::words::Id;
use smallvec::SmallVec;
use smol_str::{SmolStr, format_smolstr};
use std::cmp::Reverse;
use std::sync::Arc;

/// A memory of the report, with what it stands for in the module.
pub struct Listed {
    pub memory: Memory,
    pub place: Place,
    pub field: Option<Field>,
    /// In module order.
    pub sites: Vec<Site>,
    pub declaration: Arc<Declaration>,
    /// One for each instance.
    pub predictions: SmallVec<[Arc<Prediction>; 1]>,
    /// The lines at which an unrolled loop fills or reads it in one go.
    sweeps: Vec<Location>,
}

/// A member without attributes that is split off a struct.
#[derive(Clone, Copy)]
pub struct Field {
    pub member: Place,
    /// Where it starts in its variable.
    pub start: u64,
    /// Its own, without the arrays around it.
    pub bytes: Option<u64>,
}

/// What says which memory a row is.
struct Identity {
    place: Place,
    target: Target,
    description: Description,
    known_as: Option<SmolStr>,
    field: Option<Field>,
}

impl Listed {
    /// `unresolved` are the sites of the kernel whose pointers could not be followed.
    pub fn new(analysis: &Analysis, row: &Row, unresolved: &[Site]) -> Option<Self> {
        let (module, declaration) = (analysis.module, &row.declaration);
        let Identity { place, target, description, known_as, field } = Identity::of(analysis, row)?;
        let sites = Sites::of(module, row, declaration.map, unresolved, description.function.as_ref());

        let built = row.built();
        let predictions: SmallVec<_> = built.iter().map(|built| row.predict(analysis, built)).collect();
        let systems = predictions.iter().map(|prediction: &Arc<Prediction>| &prediction.system);
        let (worst, system) =
            built.iter().zip(systems.clone()).min_by_key(|(_, it)| Reverse(it.gravity()))?;
        let storage = analysis.catalog.storage(worst.variable);
        let is_member = matches!(place, Place::Member(_));
        let bank =
            |(bank, Counts { loads, stores })| Bank { loads, stores, pressure: pressure_on(system, bank) };
        let (footprint, blocks) = if declaration.has_unknown_properties {
            (None, None)
        } else {
            let footprints = systems.clone().filter_map(|system| system.footprint);
            let mut blocks = systems.map(system::System::blocks);
            (
                footprints.reduce(Footprint::plus),
                blocks.try_fold(blocks::Blocks::default(), |sum, it| Some(sum.plus(it?))),
            )
        };
        let may_be_copied = system.kind == MemoryKind::Ram
            && system.ground != Ground::NeverRead
            && built.iter().any(|built| built.overlap.is_open(declaration.geometry()));
        let sweeps = sweep_lines(module, system, worst);
        let mut memory = Memory {
            id: target.id.0,
            member: target.member,
            known_as,
            storage: (!is_member || storage == Storage::DeviceGlobal).then_some(storage),
            holders: if is_member || field.is_some() { holders(analysis, row) } else { Vec::new() },
            offset: field.map(|field| field.start),
            declared: declaration.declared.clone(),
            system: System {
                instances: built.len() as u64,
                m20k: blocks.map(|blocks| blocks.m20k),
                mlab: blocks.map(|blocks| blocks.mlab),
                may_be_copied,
                m20k_range: if may_be_copied { footprint.map(|it| it.m20k_range) } else { None },
                ..worded(module, system, worst, declaration, description.location.as_ref())
            },
            description,
            advice: None,
            estimate: footprint.map(|footprint| footprint.estimate),
            counts: Some(sites.counts),
            unresolved: sites.unresolved,
            pressure: system.pressure(),
            bank_sites: sites.banks.map(|banks| (0..).zip(banks).map(bank).collect()),
            sites: sites.lines,
            by_predicted_banks: None,
            findings: Vec::new(),
        };
        if storage == Storage::WorkGroup && !row.takes_attributes() {
            memory.system.reason += reason::DEFAULT_SIZE;
        }
        Some(Self {
            memory,
            place,
            field,
            sites: sites.all,
            declaration: declaration.clone(),
            predictions,
            sweeps,
        })
    }

    /// Where the attributes leave the banking open, places the sites in the banks that are predicted.
    pub fn map_predicted_banks(&mut self, module: &Module, row: &Row, unresolved: &[Site]) {
        if self.declaration.map.is_some() {
            return;
        }
        let Some(map) = self.predicted_map() else { return };
        let sites = Sites::of(module, row, Some(map), unresolved, self.memory.description.function.as_ref());
        self.memory.by_predicted_banks =
            sites.banks.map(|banks| Box::new(BankedSites { banks, sites: sites.lines }));
    }

    /// `None` unless each instance has the same banks, and keeps each byte at its declared offset.
    fn predicted_map(&self) -> Option<BankMap> {
        let element = self.declaration.shape.as_ref()?.element;
        let mut bankings = self.predictions.iter().map(|prediction| {
            let build = prediction.system.build.as_ref()?;
            (prediction.system.parts == 1 && build.element == Some(element)).then_some(build.banking)
        });
        let first = bankings.next()??;
        let is_banked = first.banks > 1 && bankings.all(|banking| banking == Some(first));
        if is_banked { BankMap::of(first, self.memory.bytes()) } else { None }
    }

    pub fn is_swept(&self) -> bool {
        !self.sweeps.is_empty()
    }

    /// `line 42`, or `lines 42 and 44`.
    pub fn sweep_lines(&self) -> String {
        reason::named_lines(&Vec::from_iter(&self.sweeps), self.memory.location())
    }

    /// The compiler drops an attribute from a parameter, as a local accessor is.
    pub fn takes_attributes(&self) -> bool {
        !matches!(self.place, Place::Parameter(_))
    }

    /// What an attribute for it would go on.
    pub fn declared_place(&self) -> Place {
        self.field.map_or(self.place, |field| field.member)
    }
}

impl Identity {
    fn of(analysis: &Analysis, row: &Row) -> Option<Self> {
        let (module, catalog) = (analysis.module, analysis.catalog);
        let (place, target) = match row.place {
            Place::Variable(id) | Place::Parameter(id) => (row.place, id.into()),
            member => catalog.first_target(member)?,
        };
        let (mut description, mut known_as, mut field) = (module.describe(place, target.id), None, None);
        if let Place::Parameter(id) = place
            && !module.is_local_accessor(id)
            && let Some(slot) = module.slot_of(id).filter(|&slot| module.is_declared(slot))
        {
            (description.name, description.location) = (module.variable_name(slot), module.declared_at(slot));
        }
        if let Some(reference) = catalog.reference_to(place) {
            let reference = module.describe(Place::Variable(reference), reference);
            (description.function, description.location) = (reference.function, reference.location);
            known_as = reference.name;
        }
        if let Some(&member) = row.part.path.last()
            && row.part.is_field_of(place)
        {
            field = Some(Field { member, start: row.part.start, bytes: row.part.bytes });
            let path = member_path(analysis, &row.part);
            let names = [&mut description.name, &mut known_as].into_iter().flatten();
            names.for_each(|name| *name = format_smolstr!("{name}{path}"));
            description.kind = TargetKind::Member;
        }
        Some(Self { place, target, description, known_as, field })
    }
}

/// How the source would reach a part from its variable: the `.slots` of `ring.slots`.
fn member_path(analysis: &Analysis, part: &Part) -> String {
    let step = |&place: &Place| match place {
        Place::Member(member) if !analysis.catalog.is_array_class(member.structure) => {
            match analysis.module.member_info(member).name {
                Some(name) => format!(".{}", demangle::split_scope(&name).1),
                None => format!(".{}", member.index),
            }
        }
        _ => String::new(),
    };
    part.path.iter().map(step).collect()
}

fn holders(analysis: &Analysis, row: &Row) -> Vec<Holder> {
    let mut variables: Vec<_> = row.instances.iter().map(|built| built.variable).collect();
    variables.sort_unstable();
    variables.dedup();
    variables.retain(|&id| !analysis.catalog.is_compiler_generated(id));
    let named_after = |id: Id| analysis.catalog.reference_to(Place::Variable(id)).unwrap_or(id);
    let holder = |id: Id| Holder { id: id.0, name: analysis.module.variable_name(named_after(id)) };
    variables.into_iter().map(holder).collect()
}

fn sweep_lines(module: &Module, system: &system::System, built: &Built) -> Vec<Location> {
    let firsts = system.sweeps.iter().filter_map(|&origin| built.access(origin));
    let mut lines: Vec<_> = firsts
        .filter_map(|(graph, first)| module.users_line(sites::shown_at(module, graph, first)))
        .collect();
    lines.sort_unstable();
    lines.dedup();
    lines
}

/// `None` unless the accesses are known.
fn pressure_on(system: &system::System, bank: u64) -> Option<Pressure> {
    let runs = &system.pressure().and(system.build.as_ref())?.runs;
    runs.get(runs.partition_point(|run| run.last < bank)).map(|run| run.pressure)
}

/// The system of one instance, with lines in place of its requests. `home` is where it is declared.
fn worded(
    module: &Module,
    system: &system::System,
    built: &Built,
    declaration: &Declaration,
    home: Option<&Location>,
) -> System {
    let (build, geometry) = (system.build.as_ref(), declaration.geometry());
    let worst_cycle = build.and_then(|build| Some(cycle(module, build, build.worst.as_ref()?, built)));
    let lines = worst_cycle.as_ref().map_or(&[][..], |cycle| &cycle.lines);
    System {
        kind: system.kind,
        verdict: system.verdict,
        reason: reason::sentence(module, system, &Evidence { lines, uncertainty: built.uncertainty, home }),
        reads: system.accesses.map(|accesses| accesses.loads),
        writes: system.accesses.map(|accesses| accesses.stores),
        banks: build.map(|build| build.banking.banks).or(geometry.banks),
        bank_width: build.map(|build| build.banking.width).or(geometry.bank_width),
        replicates: build
            .map(|build| build.replicates)
            .or(system.footprint.and_then(|it| it.estimate.replicates)),
        private_copies: build.map(|build| build.copies),
        m20k: None,
        mlab: None,
        instances: 1,
        may_be_copied: false,
        m20k_range: None,
        split_into: (system.parts > 1).then_some(system.parts),
        shared_by: (!built.others.is_empty()).then_some(built.others.len() as u64 + 1),
        blocks: build.map(|build| Blocks {
            used_banks: build.used_banks,
            depth: build.depth,
            pump: build.ports.pump,
            port_mode: Some(if build.ports.is_simple { PortMode::SimpleDual } else { PortMode::TrueDual }),
            element_bytes: build.element,
            word_reads: build.words.loads,
            word_writes: build.words.stores,
            address_bits: build.depth.and_then(|depth| build.banking.fields(depth, Some(build.copies))),
            bank_runs: build.runs.clone(),
            worst_cycle,
        }),
    }
}

fn cycle(module: &Module, build: &Build, worst: &WorstCycle, built: &Built) -> Cycle {
    let mut by_line = Vec::<(Option<Location>, Counts)>::new();
    for (graph, access) in worst.origins.iter().filter_map(|&origin| built.access(origin)) {
        let (location, word) =
            (module.users_line(sites::shown_at(module, graph, access)), Counts::of(access.site.direction, 1));
        match by_line.last_mut() {
            Some((last, words)) if *last == location => *words = words.plus(word),
            _ => by_line.push((location, word)),
        }
    }
    let line = |(location, Counts { loads, stores })| CycleLine { location, reads: loads, writes: stores };
    let write_ports = build.ports.for_stores(worst.demand.loads > 0);
    Cycle {
        bank: worst.bank,
        reads: worst.demand.loads,
        writes: worst.demand.stores,
        read_ports: build.ports.for_loads(worst.demand.stores.min(write_ports)) * build.replicates,
        write_ports,
        lines: sites::summed(by_line).into_iter().map(line).collect(),
    }
}
