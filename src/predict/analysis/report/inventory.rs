//! The memories in a trace, each with its sites and its predicted system.

use super::catalog::{Catalog, Texts};
use super::memory::{Design, Field, Holder, Memory};
use super::parts::{self, Part, Share};
use super::reason;
use super::sites::{self, Line};
use crate::predict::banking::demand::Counts;
use crate::predict::banking::family::DeviceFamily;
use crate::predict::banking::predict::predict;
use crate::predict::banking::system::{MemoryKind, System};
use crate::predict::banking::workload::{Setting, Workload};
use crate::predict::graph::trace::{Arm, Cause, Direction, Doubt, Instance, Site, Trace};
use crate::translate::module::decorations::Target;
use crate::translate::module::types::Shape;
use crate::translate::ram::estimate::Estimate;
use crate::translate::source::demangle;
use crate::translate::source::place::{Description, Place, Storage, TargetKind};
use crate::translate::words::{Id, Offset};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::{SmolStr, format_smolstr};
use std::cmp::Reverse;
use std::sync::Arc;

/// What is the same for all the kernels of a module.
pub struct Survey<'a> {
    pub catalog: &'a Catalog<'a>,
    pub family: DeviceFamily,
    pub keeps_workloads: bool,
    /// The device globals that several kernels reach.
    pub shared: FxHashSet<Id>,
}

pub struct Inventory {
    /// Largest first.
    pub memories: Vec<Memory>,
    /// Each variable once: a member is counted in the variables that hold it.
    pub bytes: u64,
    pub unresolved: Vec<Line>,
    /// The sites of the variables that are traced but not listed.
    pub unlisted: Vec<Site>,
}

/// One memory of the hardware.
struct Built {
    variable: Id,
    share: Share,
    has_escaped: bool,
    doubt: Option<Doubt>,
    is_in_pipeline: bool,
}

/// All that one declaration gives rise to.
struct Row {
    place: Place,
    /// As its first instance has it.
    part: Part,
    design: Arc<Design>,
    instances: Vec<Built>,
}

/// The fields of a [`Memory`] that say which it is.
struct Identity {
    place: Place,
    target: Target,
    description: Description,
    known_as: Option<SmolStr>,
    storage: Option<Storage>,
    holders: Box<[Holder]>,
    field: Option<Field>,
}

struct Lister<'a> {
    survey: &'a Survey<'a>,
    arms: Arc<[Arm]>,
    unresolved: Vec<Site>,
    unlisted: Vec<Site>,
    is_single_task: bool,
    /// By the annotations, and the shape that the type gives.
    designs: FxHashMap<(Texts, Option<Shape>), Arc<Design>>,
    rows: Vec<Row>,
    /// By place, and for a field by its start.
    positions: FxHashMap<(Place, Option<u64>), usize>,
}

impl Survey<'_> {
    pub fn inventory(&self, trace: Trace) -> Inventory {
        let module = self.catalog.module;
        let mut lister = Lister {
            survey: self,
            arms: trace.arms.into(),
            unresolved: trace.unresolved,
            unlisted: Vec::new(),
            is_single_task: trace.is_single_task,
            designs: FxHashMap::default(),
            rows: Vec::new(),
            positions: FxHashMap::default(),
        };
        trace.instances.into_iter().for_each(|instance| lister.add(instance));
        let rows = std::mem::take(&mut lister.rows);

        let variables: FxHashSet<_> =
            rows.iter().flat_map(|row| &row.instances).map(|built| built.variable).collect();
        let declared = variables.into_iter().filter(|&id| {
            !self.catalog.is_compiler_generated(id) || self.catalog.has_attributes(Place::Variable(id))
        });
        let sized = declared.filter(|&id| module.variable(id).is_some() || module.is_return_slot(id));
        let bytes = sized.filter_map(|id| module.size_of(module.pointee(id)?)).fold(0, u64::saturating_add);

        let mut merged = FxHashMap::<_, usize>::default();
        for merge in rows.iter().filter_map(|row| row.design.geometry.merge.as_ref()) {
            *merged.entry(merge.name.clone()).or_default() += 1;
        }
        let is_merged =
            |row: &Row| row.design.geometry.merge.as_ref().is_some_and(|merge| merged[&merge.name] > 1);
        let mut memories: Vec<_> =
            rows.into_iter().filter_map(|row| lister.memory(is_merged(&row), row)).collect();
        memories.sort_by_cached_key(|it| (Reverse(it.bytes()), it.target, it.field.map(|field| field.start)));
        memories.shrink_to_fit();
        Inventory {
            memories,
            bytes,
            unlisted: std::mem::take(&mut lister.unlisted),
            unresolved: sites::lines(module, lister.unresolved.iter().map(|&site| (site, None))),
        }
    }
}

impl Lister<'_> {
    fn add(&mut self, mut instance: Instance) {
        let (catalog, variable) = (self.survey.catalog, instance.variable);
        let module = catalog.module;
        let is_accessor = module.variable(variable).is_none() && !module.is_return_slot(variable);
        let whole = if is_accessor { Place::Parameter(variable) } else { Place::Variable(variable) };
        let is_indexed =
            instance.accesses.iter().any(|it| it.site.direction == Direction::Load && !it.is_copy);
        let is_listed =
            is_accessor || catalog.has_attributes(whole) || catalog.is_plain_memory(variable, is_indexed);
        let escape = if self.unresolved.is_empty() { None } else { instance.escape };
        let shared = self
            .survey
            .shared
            .contains(&variable)
            .then_some(Doubt { cause: Cause::SharedByKernels, at: Offset::default() });
        if !is_listed {
            self.unlisted.extend(instance.accesses.iter().map(|access| access.site));
        }
        for part in parts::of(catalog, variable) {
            let member = part.path.last().copied().filter(|&member| catalog.is_annotated(member));
            if member.is_none() && !is_listed {
                continue;
            }
            let shares = match part.type_id.and_then(|t| module.size_of(t)) {
                Some(size) if !part.path.is_empty() => part.shares(size, &instance.accesses),
                _ => vec![Share {
                    accesses: std::mem::take(&mut instance.accesses),
                    outer: Default::default(),
                }],
            };
            let row = self.row(member.unwrap_or(whole), part);
            row.instances.extend(shares.into_iter().map(|share| Built {
                variable,
                share,
                has_escaped: escape.is_some(),
                doubt: instance.doubt.or(escape).or(shared),
                is_in_pipeline: instance.is_in_pipeline,
            }));
        }
    }

    fn row(&mut self, place: Place, part: Part) -> &mut Row {
        let catalog = self.survey.catalog;
        let is_field = !part.path.is_empty() && !matches!(place, Place::Member(_));
        let position =
            *self.positions.entry((place, is_field.then_some(part.start))).or_insert(self.rows.len());
        if position == self.rows.len() {
            let key = match place {
                _ if is_field => (Texts::default(), part.type_id.and_then(|t| catalog.module.shape(t))),
                // The host chooses the size of a local accessor.
                Place::Parameter(_) => (catalog.texts(place), None),
                _ => (
                    catalog.texts(place),
                    parts::referred_shape(catalog, place).or_else(|| catalog.module.source_shape(place)),
                ),
            };
            let design = self
                .designs
                .entry(key)
                .or_insert_with_key(|(texts, shape)| Design::new(texts, shape.clone()).into());
            self.rows.push(Row { place, part, design: design.clone(), instances: Vec::new() });
        }
        &mut self.rows[position]
    }

    fn workload(&self, row: &Row, built: &Built, is_merged: bool) -> Workload {
        let (catalog, declared) = (self.survey.catalog, row.design.shape.as_ref());
        let mut shape = match declared {
            Some(declared) if declared.dimensions.is_empty() && catalog.reference_to(row.place).is_none() => {
                row.part.type_id.and_then(|t| parts::indexed_shape(catalog, t))
            }
            _ => declared.cloned(),
        };
        if let Some(shape) = &mut shape {
            shape.dimensions.insert_many(0, built.share.outer.iter().copied());
        }
        let storage = if let Place::Parameter(_) = row.place {
            Storage::WorkGroup
        } else {
            catalog.module.storage(built.variable)
        };
        let setting = Setting {
            shape,
            arms: self.arms.clone(),
            is_single_task: self.is_single_task,
            is_private: storage == Storage::Local,
            is_host_writable: matches!(storage, Storage::DeviceGlobal | Storage::Global),
            doubt: built.doubt.or(is_merged.then_some(Doubt { cause: Cause::Merged, at: Offset::default() })),
        };
        Workload::new(setting, &built.share.accesses)
    }

    fn memory(&self, is_merged: bool, mut row: Row) -> Option<Memory> {
        let (module, design) = (self.survey.catalog.module, row.design.clone());
        let Identity { place, target, description, known_as, storage, holders, field } =
            self.identity(&row)?;
        let has_escaped = row.instances.iter().any(|built| built.has_escaped);
        let accesses = row.instances.iter().flat_map(|built| &built.share.accesses);
        let sites =
            sites::count(module, accesses, design.map, if has_escaped { &self.unresolved } else { &[] });

        // Instances that nothing touches are not built, but one has to stand for the row.
        let is_used = |built: &Built| !built.share.accesses.is_empty() || built.doubt.is_some();
        row.instances.sort_by_key(|built| !is_used(built));
        row.instances.truncate(row.instances.iter().filter(|built| is_used(built)).count().max(1));
        let workloads: Vec<_> =
            row.instances.iter().map(|built| self.workload(&row, built, is_merged)).collect();
        let systems: Vec<_> =
            workloads.iter().map(|it| predict(it, &design.geometry, self.survey.family)).collect();
        let estimate = systems.iter().filter_map(|system| system.estimate).reduce(Estimate::plus);
        let system = systems
            .into_iter()
            .min_by_key(|it| Reverse((it.verdict, it.kind == MemoryKind::Ram, it.blocks())))?;
        let worst_lines = self.worst_lines(&system);
        let is_overlapped =
            storage == Some(Storage::WorkGroup) || row.instances.iter().any(|built| built.is_in_pipeline);
        Some(Memory {
            reason: reason::sentence(module, &system, &worst_lines, description.location.as_ref()).into(),
            may_be_copied: is_overlapped
                && system.kind == MemoryKind::Ram
                && design.geometry.private_copies.is_none(),
            instances: workloads.len() as u64,
            workloads: if self.survey.keeps_workloads { workloads } else { Vec::new() },
            suggestion: None,
            known_as,
            place,
            target,
            description,
            storage,
            holders,
            field,
            design,
            sites,
            system,
            worst_lines,
            estimate,
        })
    }

    fn identity(&self, row: &Row) -> Option<Identity> {
        let (catalog, module) = (self.survey.catalog, self.survey.catalog.module);
        let (place, target, storage) = match row.place {
            Place::Variable(id) => (row.place, id.into(), Some(module.storage(id))),
            Place::Parameter(id) => (row.place, id.into(), Some(Storage::WorkGroup)),
            member => catalog.first_target(member).map(|(place, target)| (place, target, None))?,
        };
        let (mut description, mut known_as, mut field) = (module.describe(place, target.id), None, None);
        if let Some(reference) = catalog.reference_to(place) {
            let reference = module.describe(Place::Variable(reference), reference);
            (description.function, description.location) = (reference.function, reference.location);
            known_as = reference.name;
        }
        let is_annotated_member = storage.is_none();
        if let (Some(&member), false) = (row.part.path.last(), is_annotated_member) {
            field = Some(Field { start: row.part.start, member });
            description = self.describe_field(description, &row.part);
        }
        let holders = if is_annotated_member || field.is_some() { self.holders(row) } else { Box::default() };
        Some(Identity { place, target, description, known_as, storage, holders, field })
    }

    fn holders(&self, row: &Row) -> Box<[Holder]> {
        let catalog = self.survey.catalog;
        let mut variables: Vec<_> = row.instances.iter().map(|built| built.variable).collect();
        variables.sort_unstable();
        variables.dedup();
        variables.retain(|&id| !catalog.is_compiler_generated(id));
        variables.into_iter().map(|id| Holder { id: id.0, name: catalog.module.variable_name(id) }).collect()
    }

    /// Names it as the source would reach it: `ring.slots`.
    fn describe_field(&self, variable: Description, part: &Part) -> Description {
        let module = self.survey.catalog.module;
        let step = |&place: &Place| {
            let Place::Member(member) = place else { return SmolStr::default() };
            let name = module.member_info(member).name;
            name.map_or_else(
                || format_smolstr!(".{}", member.index),
                |name| format_smolstr!(".{}", demangle::split_scope(&name).1),
            )
        };
        let path: String = part.path.iter().map(step).map(String::from).collect();
        let name = variable.name.as_ref().map(|name| format_smolstr!("{name}{path}"));
        Description { kind: TargetKind::Member, name, ..variable }
    }

    fn worst_lines(&self, system: &System) -> Box<[Line]> {
        let module = self.survey.catalog.module;
        let sites = system.build.iter().flat_map(|build| &build.worst).flat_map(|worst| &worst.sites);
        let mut lines: Vec<_> = sites
            .map(|&(site, words)| Line {
                function: None,
                location: module.line_of(site.at),
                banks: None,
                counts: Counts::of(site.direction, words),
            })
            .collect();
        lines.sort_by(|a, b| a.location.cmp(&b.location));
        lines.dedup_by(|later, first| {
            let is_same = later.location == first.location;
            if is_same {
                first.counts = first.counts.plus(later.counts);
            }
            is_same
        });
        lines.into()
    }
}
