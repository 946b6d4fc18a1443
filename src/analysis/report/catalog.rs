//! What counts as a memory, and which annotations each has. Worked out once for all kernels.

use super::members::{self, Members};
use crate::annotation::lowering_cache::LoweringCache;
use crate::annotation::table::Family;
use crate::annotation::{Annotated, LowerOptions};
use crate::module::decorations::Target;
use crate::parallel;
use crate::source::Module;
use crate::source::place::{Place, Storage};
use crate::words::Id;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use smol_str::SmolStr;
use spirv::Op;
use std::sync::Arc;

/// The base of `sycl::id` and `sycl::range`, which are indexes rather than storage.
const INDEX_CLASS: &str = "sycl::_V1::detail::array";

pub struct Catalog<'a> {
    pub module: &'a Module<'a>,
    pub members: Members,
    annotated: FxHashMap<Place, Carriers>,
    /// Arrays, and structs that hold one other than in a member that is a memory of its own.
    array_types: FxHashSet<Id>,
}

/// The targets that stand for one place.
struct Carriers {
    first: Target,
    /// Those of each target that differs from the one before.
    texts: SmallVec<[Texts; 1]>,
}

/// An annotation string, and whether it holds memory attributes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Text {
    pub bytes: Vec<u8>,
    pub is_memory: bool,
}

pub type Texts = Arc<[Text]>;

fn texts(annotated: &Annotated) -> Texts {
    let texts = annotated.lower(LowerOptions::default()).into_iter().map(|string| Text {
        is_memory: annotated.family(&string) == Some(Family::Memory),
        bytes: string.text.into_owned(),
    });
    texts.collect()
}

/// The place that annotations on `place` describe, unless it is a scalar member with no memory attribute.
fn described(module: &Module, place: Place, texts: &[Text]) -> Option<Place> {
    let has_attributes = texts.iter().any(|text| text.is_memory);
    let memory_is = |op| module.memory_type(place).filter(|&t| module.definition_as(t, op).is_some());
    match place {
        Place::Member(_) => (has_attributes || memory_is(Op::TypeArray).is_some()).then_some(place),
        // A pointer to a union, or after early optimisations to a struct, stands for its first member.
        Place::Parameter(_) | Place::Value(_) if has_attributes => {
            Some(memory_is(Op::TypeStruct).map_or(place, |holder| members::place(holder, 0)))
        }
        _ => Some(place),
    }
}

impl<'a> Catalog<'a> {
    pub fn new(module: &'a Module<'a>, targets: &[Annotated]) -> Self {
        let lowered = parallel::map_with(targets, |alike: &mut LoweringCache<_>, annotated| {
            let place = module.place(annotated.target);
            let texts = alike.get(annotated, place, || texts(annotated));
            Some((described(module, place, &texts)?, annotated.target, texts))
        });
        let mut annotated = FxHashMap::<_, Carriers>::default();
        for (place, first, texts) in lowered.into_iter().flatten() {
            let carriers = annotated.entry(place).or_insert(Carriers { first, texts: SmallVec::new() });
            if carriers.texts.last() != Some(&texts) {
                carriers.texts.push(texts);
            }
        }
        let memories = annotated.keys().filter_map(|place| match place {
            Place::Member(member) => Some((member.structure, member.index)),
            _ => None,
        });
        let members = Members::new(module, memories.collect());
        Self { module, array_types: array_types(module, &members), members, annotated }
    }

    pub fn is_annotated(&self, place: Place) -> bool {
        self.annotated.contains_key(&place)
    }

    /// The place as its first annotated target reaches it, with that target.
    pub fn first_target(&self, place: Place) -> Option<(Place, Target)> {
        self.annotated.get_key_value(&place).map(|(&place, carriers)| (place, carriers.first))
    }

    /// The strings of all the targets that stand for a place. What they repeat is given once.
    pub fn texts(&self, place: Place) -> Texts {
        match self.annotated.get(&place).map_or(&[][..], |carriers| &carriers.texts) {
            [] => Texts::default(),
            [only] => only.clone(),
            [first, others @ ..] => {
                let mut seen: FxHashSet<_> = first.iter().collect();
                let others = others.iter().flat_map(|texts| &**texts).filter(|&text| seen.insert(text));
                first.iter().chain(others).cloned().collect()
            }
        }
    }

    /// A quick test that no variable fails if it is a memory or holds one.
    pub fn may_be_memory(&self, variable: Id) -> bool {
        let holds_one = |t| self.array_types.contains(&t) || self.members.are_in(t);
        self.module.pointee(variable).is_some_and(holds_one)
            || self.is_annotated(Place::Variable(variable))
            || matches!(self.module.storage(variable), Storage::WorkGroup | Storage::DeviceGlobal)
    }

    /// Whether a variable without memory attributes is a memory all the same. `is_indexed` says
    /// that code reads it other than by copying it, which tells a table from an initial value.
    pub fn is_plain_memory(&self, variable: Id, is_indexed: bool) -> bool {
        let module = self.module;
        let is_array = module.pointee(variable).is_some_and(|t| self.array_types.contains(&t));
        match module.storage(variable) {
            Storage::WorkGroup => true,
            Storage::DeviceGlobal => !self.points_off_chip(variable),
            Storage::Interface => false,
            Storage::Local => is_array && !self.is_compiler_generated(variable),
            Storage::Constant | Storage::Global => {
                let is_known =
                    module.symbol(variable).is_some() || self.is_annotated(Place::Variable(variable));
                is_array && (is_indexed || (is_known && !self.is_compiler_generated(variable)))
            }
        }
    }

    /// Without `device_image_scope`, a `device_global` holds only an address and the initial value.
    fn points_off_chip(&self, device_global: Id) -> bool {
        let module = self.module;
        let types = module.pointee(device_global).into_iter().flat_map(|outer| module.leading_types(outer));
        let holder = types
            .filter_map(|t| module.definition_as(t, Op::TypeStruct))
            .find(|holder| holder.tail(1).len() > 1);
        holder.is_some_and(|holder| {
            let is_base = |name: SmolStr| name.ends_with("::device_global_base");
            holder.id(0).and_then(|id| module.type_name(id)).is_none_or(is_base)
                && holder.id(1).is_some_and(|first| module.definition_as(first, Op::TypePointer).is_some())
        })
    }

    /// A closure's arrays are copies of those that it captured.
    pub fn is_compiler_generated(&self, variable: Id) -> bool {
        self.module.is_compiler_generated(variable)
            || self.module.pointee(variable).is_some_and(|t| self.module.is_closure(t))
    }
}

fn array_types(module: &Module, members: &Members) -> FxHashSet<Id> {
    let mut found = FxHashSet::default();
    for definition in module.each(&module.index.types) {
        let Some(id) = definition.id(0) else { continue };
        let is_plain_array = |(index, part)| found.contains(&part) && !members.is_memory(id, index);
        let holds_array = definition.is(Op::TypeStruct)
            && (0..).zip(definition.ids(1)).any(is_plain_array)
            && module.type_name(id).is_none_or(|name| name != INDEX_CLASS);
        if holds_array || definition.is(Op::TypeArray) {
            found.insert(id);
        }
    }
    found
}
