//! Sorts the variables of a graph into the rows of the report: one for each declaration, with all the memories
//! of the hardware that it gives rise to.
//!
//! With `struct Ring { int head; int slots[64]; }`, a function that declares `Ring ring` and is called twice
//! gives two instances in the graph. They make one row, `ring.slots`, that is built twice.

use super::catalog::Texts;
use super::declaration::{Declaration, Spelling};
use super::parts::{self, Layout, Part, Share};
use super::reason::Uncertainty;
use crate::predict::analysis::Analysis;
use crate::predict::banking::cache::Prediction;
use crate::predict::banking::copies::{Overlap, Overlaps};
use crate::predict::banking::usage::{Client, Usage};
use crate::predict::banking::workload::Setting;
use crate::predict::graph::Graph;
use crate::predict::graph::access::{Access, Direction, Doubt, Instance, Site};
use crate::translate::module::types::Shape;
use crate::translate::source::place::{Place, Storage};
use crate::translate::words::Id;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op;
use std::borrow::Cow;
use std::sync::Arc;

/// The size of a local accessor is fixed when the hardware is built, before the host asks for any.
const ACCESSOR_BYTES: u64 = 16 << 10;

/// For each `device_global` that several kernels access, what it is in the graph of each.
pub type Shared<'g> = FxHashMap<Id, Vec<(&'g Graph, &'g Instance)>>;

/// All that one declaration gives rise to.
pub struct Row<'g> {
    pub place: Place,
    /// As its first instance has it.
    pub part: Part,
    pub declaration: Arc<Declaration>,
    pub instances: SmallVec<[Built<'g>; 1]>,
}

/// One memory of the hardware.
pub struct Built<'g> {
    pub variable: Id,
    pub graph: &'g Graph,
    pub share: Share<'g>,
    /// The accesses of other kernels.
    pub others: Vec<(&'g Graph, Cow<'g, [Access]>)>,
    pub has_escaped: bool,
    pub uncertainty: Option<Uncertainty>,
    pub overlap: Overlap,
}

#[derive(Default)]
pub struct Rows<'g> {
    pub all: Vec<Row<'g>>,
    /// The sites of the variables that are in the graph, but are no memories.
    pub unlisted: Vec<Site>,
    /// The variables that the module has as bytes, with the types that the code takes them for.
    pub retyped: Vec<(Id, Id)>,
    /// By place, and for a field by its start.
    positions: FxHashMap<(Place, Option<u64>), usize>,
}

/// An address that escapes matters only if some pointer cannot be followed.
fn escape(graph: &Graph, instance: &Instance) -> Option<Doubt> {
    if graph.unresolved.is_empty() { None } else { instance.escape }
}

impl<'g> Rows<'g> {
    pub fn of(analysis: &Analysis, graph: &'g Graph, shared: &Shared<'g>) -> Self {
        let (mut rows, overlaps) = (Self::default(), Overlaps::new(graph));
        for instance in &graph.instances {
            let users = shared.get(&instance.variable).into_iter().flatten().copied();
            let others: Vec<_> = users.filter(|&(other, _)| !std::ptr::eq(other, graph)).collect();
            rows.add(analysis, graph, instance, &others, &overlaps);
        }
        rows.doubt_declarations();
        rows
    }

    fn add(
        &mut self,
        analysis: &Analysis,
        graph: &'g Graph,
        instance: &'g Instance,
        others: &[(&'g Graph, &'g Instance)],
        overlaps: &Overlaps,
    ) {
        let (module, catalog, variable) = (analysis.module, analysis.catalog, instance.variable);
        let is_parameter = module.variable(variable).is_none() && !module.is_return_slot(variable);
        let whole = if is_parameter { Place::Parameter(variable) } else { Place::Variable(variable) };
        let reads = instance.accesses.iter().filter(|it| it.site.direction == Direction::Load && !it.is_copy);
        let is_listed =
            is_parameter || catalog.has_attributes(whole) || catalog.is_plain_memory(variable, reads);
        if !is_listed {
            self.unlisted.extend(instance.accesses.iter().map(|access| access.site));
        }
        let Layout { parts, seen_as, hides_attributes } = Layout::of(catalog, variable, &instance.accesses);
        self.retyped.extend(seen_as.map(|type_id| (variable, type_id)));
        let mut users = [(graph, instance)].into_iter().chain(others.iter().copied());
        let doubt = users.find_map(|(graph, instance)| instance.doubt.or(escape(graph, instance)));
        let uncertainty = doubt.map(Uncertainty::Code).or(hides_attributes.then_some(Uncertainty::Unsplit));
        let overlap = match catalog.storage(variable) {
            Storage::Local => overlaps.of_private(instance),
            // The size of a local accessor is only a bound, so one copy is counted.
            Storage::WorkGroup if is_parameter => Overlap::of(1),
            Storage::WorkGroup => overlaps.of_shared(|at| module.instruction(at).is(Op::ControlBarrier)),
            _ => Overlap::default(),
        };
        for part in parts {
            let member = part.path.last().copied().filter(|&member| catalog.is_annotated(member));
            if member.is_none() && !is_listed {
                continue;
            }
            let shares = match others {
                [] => part.shares(&instance.accesses),
                _ => smallvec::smallvec![part.one_share(&instance.accesses)],
            };
            let is_confused =
                matches!(member, Some(Place::Member(it)) if analysis.module.is_of_several_classes(it));
            let uncertainty = uncertainty.or(is_confused.then_some(Uncertainty::SeveralClasses));
            let theirs = |&(graph, it): &(_, &'g Instance)| (graph, part.one_share(&it.accesses).accesses);
            let built = shares.into_iter().map(|share| Built {
                variable,
                graph,
                share,
                others: others.iter().map(theirs).collect(),
                has_escaped: escape(graph, instance).is_some(),
                uncertainty,
                overlap,
            });
            let built: SmallVec<[_; 1]> = built.collect();
            self.row(analysis, member.unwrap_or(whole), part, &built[0].share).instances.extend(built);
        }
    }

    fn row(&mut self, analysis: &Analysis, place: Place, part: Part, share: &Share) -> &mut Row<'g> {
        let (module, catalog) = (analysis.module, analysis.catalog);
        let (is_field, outer) = (part.is_field_of(place), &share.outer[..]);
        let position =
            *self.positions.entry((place, is_field.then_some(part.start))).or_insert(self.all.len());
        if position == self.all.len() {
            let shape = match place {
                _ if is_field => part.type_id.and_then(|t| module.shape(t)).map(|shape| within(outer, shape)),
                Place::Parameter(id) if catalog.storage(id) == Storage::WorkGroup => {
                    Some(accessor_shape(part.bytes, &share.accesses))
                }
                _ => parts::referred_shape(catalog, place).or_else(|| module.source_shape(place)),
            };
            let declaration = analysis.declarations.get(Spelling {
                annotations: if is_field { Texts::default() } else { catalog.texts(place) },
                wrapped: part
                    .type_id
                    .and_then(|t| parts::indexed_shape(catalog, t))
                    .map(|it| within(if is_field { outer } else { &[] }, it)),
                shape,
                is_fpga_mem: module.takes_properties(part.path.last().copied().unwrap_or(place)),
            });
            self.all.push(Row { place, part, declaration, instances: SmallVec::new() });
        }
        &mut self.all[position]
    }

    fn doubt_declarations(&mut self) {
        let mut sizes = FxHashMap::<_, usize>::default();
        for merge in self.all.iter().filter_map(|row| row.declaration.geometry().merge.as_ref()) {
            *sizes.entry(merge.name.clone()).or_default() += 1;
        }
        for Row { declaration, instances, .. } in &mut self.all {
            let is_merged = declaration.geometry().merge.as_ref().is_some_and(|merge| sizes[&merge.name] > 1);
            for built in instances {
                if declaration.has_unknown_properties {
                    built.uncertainty = Some(Uncertainty::UnknownProperties);
                } else if is_merged {
                    built.uncertainty.get_or_insert(Uncertainty::Merged);
                }
            }
        }
    }
}

/// Where the module has it as bytes, its narrowest access tells its element.
fn accessor_shape(pointee: Option<u64>, accesses: &[Access]) -> Shape {
    let narrowest =
        || accesses.iter().filter_map(|access| access.size).min().filter(|it| it.is_power_of_two());
    let element = pointee.filter(|&bytes| bytes > 1).or_else(narrowest).unwrap_or(1);
    Shape { element, dimensions: smallvec::smallvec![(ACCESSOR_BYTES / element).max(1)] }
}

/// An array of `outer` dimensions of `shape`.
fn within(outer: &[u64], mut shape: Shape) -> Shape {
    shape.dimensions.insert_from_slice(0, outer);
    shape
}

impl Row<'_> {
    /// Instances that nothing touches are not built, but one has to stand for the row.
    pub fn built(&self) -> SmallVec<[&Built<'_>; 1]> {
        let is_used = |built: &&Built| {
            built.uncertainty.is_some() || built.clients().any(|(_, accesses)| !accesses.is_empty())
        };
        let used: SmallVec<_> = self.instances.iter().filter(is_used).collect();
        if used.is_empty() { self.instances.iter().take(1).collect() } else { used }
    }

    /// What an attribute for it would go on.
    pub fn declared_place(&self) -> Place {
        match self.part.path.last() {
            Some(&member) if self.part.is_field_of(self.place) => member,
            _ => self.place,
        }
    }

    /// The compiler drops an attribute from a parameter, as a local accessor is.
    pub fn takes_attributes(&self) -> bool {
        !matches!(self.place, Place::Parameter(_))
    }

    pub fn predict(&self, analysis: &Analysis, built: &Built) -> Arc<Prediction> {
        let (catalog, declared) = (analysis.catalog, self.declaration.shape.as_ref());
        let wraps_array =
            |shape: &Shape| shape.dimensions.is_empty() && catalog.reference_to(self.place).is_none();
        let shape = if self.part.is_field_of(self.place) || declared.is_some_and(wraps_array) {
            self.part.type_id.and_then(|type_id| parts::indexed_shape(catalog, type_id))
        } else {
            declared.cloned()
        };
        let shape = shape.map(|shape| within(&built.share.outer, shape));
        let members = match (&shape, self.part.type_id) {
            (Some(shape), Some(type_id)) if !self.declaration.geometry().is_memory => {
                parts::members(analysis.module, type_id, shape)
            }
            _ => Vec::new(),
        };
        let storage = catalog.storage(built.variable);
        let setting = Setting {
            shape,
            members,
            overlap: built.overlap,
            is_single_task: built.clients().all(|(graph, _)| graph.is_single_task),
            is_private: storage == Storage::Local,
            is_host_writable: matches!(storage, Storage::DeviceGlobal | Storage::Global),
            is_in_doubt: built.uncertainty.is_some(),
        };
        let clients = built.clients().map(|(graph, accesses)| Client { accesses, graph });
        self.declaration.predictor.predict(Usage::new(setting, &clients.collect::<SmallVec<[_; 1]>>()))
    }
}

impl Built<'_> {
    /// Its own kernel comes first.
    pub fn clients(&self) -> impl Iterator<Item = (&Graph, &[Access])> {
        let others = self.others.iter().map(|(graph, accesses)| (*graph, &**accesses));
        [(self.graph, &*self.share.accesses)].into_iter().chain(others)
    }

    /// The access that a request of its usage stands for.
    pub fn access(&self, origin: u32) -> Option<(&Graph, &Access)> {
        let mut position = origin as usize;
        for (graph, accesses) in self.clients() {
            match accesses.get(position) {
                Some(access) => return Some((graph, access)),
                None => position -= accesses.len(),
            }
        }
        None
    }
}
