//! The memories in a trace, each with its geometry and its sites.

use super::banks::Banking;
use super::catalog::{Catalog, Text, Texts};
use super::estimate::{Estimate, estimate};
use super::geometry::Geometry;
use super::ports::{Pressure, pressure};
use super::sites::{self, Counts, Line};
use super::trace::{Hit, Span, Trace};
use crate::annotation::table::Key;
use crate::annotation::text::{self, Group};
use crate::module::decorations::Target;
use crate::module::types::Shape;
use crate::source::Module;
use crate::source::place::{Description, Place, Storage};
use crate::words::Id;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;
use spirv::Op;
use std::cmp::Reverse;
use std::sync::Arc;

#[derive(Debug, Clone)]
pub struct Memory {
    pub place: Place,
    /// The variable, or a member's first annotated access.
    pub target: Target,
    pub description: Description,
    /// `None` for a member.
    pub storage: Option<Storage>,
    /// The variables that a member is part of.
    pub holders: Box<[Holder]>,
    pub design: Arc<Design>,
    pub estimate: Option<Estimate>,
    pub counts: Counts,
    /// The share of `counts` that is there only because the memory's address escapes.
    pub unresolved: Counts,
    pub lines: Box<[Line]>,
    pub banks: Option<Box<[Bank]>>,
}

/// What a memory's declaration fixes. The instantiations of a template often share it.
#[derive(Debug)]
pub struct Design {
    pub annotations: Texts,
    pub shape: Option<Shape>,
    pub geometry: Geometry,
}

/// By the annotations, and the shape that the type gives.
type Designs = FxHashMap<(Texts, Option<Shape>), Arc<Design>>;

impl Design {
    fn new(annotations: &Texts, of_type: Option<Shape>) -> Self {
        let attributes = annotations.iter().filter(|text| text.is_memory);
        let groups: text::Groups =
            attributes.filter_map(|text| text::groups(&text.bytes)).flatten().collect();
        // sizeinfo knows the declared dimensions best, but may describe just one member of the type.
        let stated = text::find(&groups, Key::Sizeinfo).and_then(Group::shape);
        let shape = stated
            .filter(|stated| of_type.as_ref().is_none_or(|of_type| of_type.bytes() == stated.bytes()))
            .or(of_type);
        Self { annotations: annotations.clone(), geometry: Geometry::new(&groups, shape.as_ref()), shape }
    }
}

#[derive(Debug, Clone, serde::Serialize)]
pub struct Holder {
    pub id: u32,
    pub name: Option<SmolStr>,
}

#[derive(Debug, Clone, Copy, serde::Serialize)]
pub struct Bank {
    #[serde(flatten)]
    pub counts: Counts,
    pub pressure: Pressure,
}

impl Memory {
    pub fn bytes(&self) -> Option<u64> {
        self.design.shape.as_ref()?.bytes()
    }

    /// That of its busiest bank.
    pub fn pressure(&self) -> Option<Pressure> {
        self.banks.as_ref()?.iter().map(|bank| bank.pressure).max()
    }
}

pub struct Inventory {
    /// Largest first.
    pub memories: Vec<Memory>,
    /// Each variable once: a member is counted in the variables that hold it.
    pub bytes: u64,
    pub unresolved: Vec<Line>,
}

/// Lists the memories of a trace that are `wanted`.
pub fn inventory(catalog: &Catalog, mut trace: Trace, wanted: impl Fn(Place) -> bool) -> Inventory {
    let module = catalog.module;
    let holders = add_members(catalog, &mut trace, &wanted);
    let unresolved = sites::lines(module, trace.unresolved.iter().map(|&site| (site, None)));
    let unresolved_counts = Counts::sum(&unresolved);
    let mut hits = FxHashMap::<Place, Vec<&Hit>>::default();
    trace.hits.iter().for_each(|hit| hits.entry(hit.place).or_default().push(hit));

    let mut designs = Designs::default();
    let listed = trace.places.iter().filter(|&&place| wanted(place)).filter_map(|&place| {
        let (texts, mut hits) = (catalog.texts(place), hits.remove(&place).unwrap_or_default());
        is_memory(catalog, place, &texts, &hits).then_some(())?;
        let has_escaped = trace.escaped.contains(&place);
        hits.retain(|hit| !has_escaped || trace.unresolved.binary_search(&hit.site).is_err());
        hits.sort_by_key(|hit| hit.site);
        let holders = holders.get(&place).into_iter().flatten();
        let holders = holders.map(|&id| Holder { id: id.0, name: module.variable_name(id) }).collect();
        let unresolved = if has_escaped { unresolved_counts } else { Counts::default() };
        memory(catalog, &mut designs, place, texts, &hits, unresolved, holders)
    });
    let mut memories: Vec<_> = listed.collect();
    memories.sort_by_cached_key(|memory| (Reverse(memory.bytes()), memory.target));
    memories.shrink_to_fit();

    let variables =
        memories.iter().map(|memory| memory.place).filter(|place| matches!(place, Place::Variable(_)));
    let variables: FxHashSet<_> =
        variables.chain(holders.into_values().flatten().map(Place::Variable)).collect();
    let sizes = without_aliases(module, variables, &trace.hits)
        .filter_map(|variable| module.size_of(module.memory_type(variable)?));
    Inventory { memories, bytes: sizes.fold(0, u64::saturating_add), unresolved }
}

/// A returned local is built in its caller's variable. If that is counted, it shares their sites.
fn without_aliases(module: &Module, counted: FxHashSet<Place>, hits: &[Hit]) -> impl Iterator<Item = Place> {
    let is_slot = |place: &Place| matches!(*place, Place::Variable(id) if module.is_return_slot(id));
    let (slots, own): (FxHashSet<_>, FxHashSet<_>) = counted.into_iter().partition(is_slot);
    let hits = if slots.is_empty() { &[] } else { hits };
    let sites: FxHashSet<_> =
        hits.iter().filter(|hit| own.contains(&hit.place)).map(|hit| hit.site.at).collect();
    let aliases: FxHashSet<_> =
        hits.iter().filter(|hit| sites.contains(&hit.site.at)).map(|hit| hit.place).collect();
    own.into_iter().chain(slots.into_iter().filter(move |slot| !aliases.contains(slot)))
}

/// Adds the members inside the trace's variables, and returns the variables that hold each.
fn add_members(
    catalog: &Catalog,
    trace: &mut Trace,
    wanted: impl Fn(Place) -> bool,
) -> FxHashMap<Place, Vec<Id>> {
    let mut holders = FxHashMap::<Place, Vec<Id>>::default();
    for outer in trace.places.iter().copied().filter(|&place| wanted(place)).collect::<Vec<_>>() {
        for (member, _) in catalog.members.touched(catalog.module, outer, Span::ANYWHERE) {
            trace.places.insert(member);
            if trace.escaped.contains(&outer) {
                trace.escaped.insert(member);
            }
            match outer {
                Place::Variable(id) if !catalog.is_compiler_generated(id) => {
                    holders.entry(member).or_default().push(id)
                }
                _ => {}
            }
        }
    }
    for variables in holders.values_mut() {
        variables.sort_unstable();
        variables.dedup();
    }
    holders
}

fn is_memory(catalog: &Catalog, place: Place, texts: &[Text], hits: &[&Hit]) -> bool {
    let is_load = |hit: &&Hit| catalog.module.instruction(hit.site.at).is(Op::Load);
    match place {
        Place::Variable(id) => {
            texts.iter().any(|text| text.is_memory) || catalog.is_plain_memory(id, hits.iter().any(is_load))
        }
        Place::Member(member) => catalog.members.is_memory(member.structure, member.index),
        _ => true,
    }
}

fn memory(
    catalog: &Catalog,
    designs: &mut Designs,
    place: Place,
    texts: Texts,
    hits: &[&Hit],
    unresolved: Counts,
    holders: Box<[Holder]>,
) -> Option<Memory> {
    let module = catalog.module;
    let (place, target, storage) = match place {
        Place::Variable(id) => (place, id.into(), Some(module.storage(id))),
        Place::Parameter(id) => (place, id.into(), Some(Storage::WorkGroup)),
        _ => catalog.first_target(place).map(|(place, target)| (place, target, None))?,
    };
    // The host chooses the size of a local accessor.
    let shape = module.source_shape(place).filter(|_| !matches!(place, Place::Parameter(_)));
    let design = designs.entry((texts, shape));
    let design = design.or_insert_with_key(|(texts, shape)| Design::new(texts, shape.clone()).into()).clone();
    let (geometry, bytes) = (&design.geometry, design.shape.as_ref().and_then(Shape::bytes));
    let sites = sites::count(module, hits, Banking::new(geometry, bytes), unresolved);
    let bank = |&counts: &Counts| Bank { counts, pressure: pressure(geometry, counts) };
    Some(Memory {
        place,
        target,
        description: module.describe(place, target.id),
        storage,
        holders,
        estimate: estimate(geometry, bytes, sites.banks.as_deref()),
        counts: sites.counts,
        unresolved,
        lines: sites.lines.into(),
        banks: sites.banks.map(|banks| banks.iter().map(bank).collect()),
        design,
    })
}
