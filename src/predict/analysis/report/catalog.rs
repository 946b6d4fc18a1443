//! What counts as a memory, and which annotations each has. Worked out once for all kernels.

use crate::parallel;
use crate::predict::banking::predict::SMALL_BYTES;
use crate::translate::annotation::lowering_cache::LoweringCache;
use crate::translate::annotation::table::Family;
use crate::translate::annotation::{Annotated, LowerOptions};
use crate::translate::module::decorations::Target;
use crate::translate::source::Module;
use crate::translate::source::place::{Member, Place, Storage};
use crate::translate::words::{Id, Instruction};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use smol_str::SmolStr;
use spirv::{Op, StorageClass};
use std::sync::Arc;

pub struct Catalog<'a> {
    pub module: &'a Module<'a>,
    annotated: FxHashMap<Place, Carriers>,
    /// Arrays, and the types that hold a member that is a memory.
    holders: FxHashMap<Id, Holds>,
    references: FxHashMap<Id, Id>,
}

/// What makes a type a memory, or splits it into some.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holds {
    /// An array of so few bytes that as a member it is part of a scalar, as in `ac_int`.
    SmallArray,
    Array,
    AnnotatedMember,
}

pub fn member_place(structure: Id, index: u32) -> Place {
    Place::Member(Member { structure, index, through: None })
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
            Some(memory_is(Op::TypeStruct).map_or(place, |holder| member_place(holder, 0)))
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
        let mut catalog = Self {
            module,
            annotated,
            holders: FxHashMap::default(),
            references: module.work_group_references(),
        };
        for definition in module.each(&module.index.types) {
            let holds = definition.id(0).and_then(|id| Some((id, catalog.judge(id, definition)?)));
            catalog.holders.extend(holds);
        }
        catalog
    }

    /// The parts of a type come before it.
    fn judge(&self, id: Id, definition: Instruction) -> Option<Holds> {
        if definition.is(Op::TypeArray) {
            let is_small = self.module.size_of(id).is_some_and(|bytes| bytes <= SMALL_BYTES);
            return self.holds(definition.id(1)?).max(Some(if is_small {
                Holds::SmallArray
            } else {
                Holds::Array
            }));
        }
        let in_member = |(index, part)| match self.holds(part) {
            _ if self.is_annotated(member_place(id, index)) => Some(Holds::AnnotatedMember),
            Some(Holds::SmallArray) if self.is_array_class(id) || self.module.stored_name(id).is_none() => {
                Some(Holds::SmallArray)
            }
            holds => holds.filter(|&holds| holds > Holds::SmallArray),
        };
        (0..).zip(definition.ids(1)).take_while(|_| definition.is(Op::TypeStruct)).filter_map(in_member).max()
    }

    /// The local by which the source knows a work-group memory that has no name of its own.
    pub fn reference_to(&self, place: Place) -> Option<Id> {
        let Place::Variable(memory) = place else { return None };
        self.references.get(&memory).copied()
    }

    pub fn holds(&self, type_id: Id) -> Option<Holds> {
        self.holders.get(&type_id).copied()
    }

    /// Whether a class stands for the array that it wraps.
    pub fn is_array_class(&self, type_id: Id) -> bool {
        self.module.stored_name(type_id).is_some_and(|name| name.starts_with(b"struct.std::array"))
    }

    pub fn has_attributes(&self, place: Place) -> bool {
        let texts = self.annotated.get(&place).into_iter().flat_map(|carriers| &carriers.texts);
        texts.flat_map(|texts| &**texts).any(|text| text.is_memory)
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
        let module = self.module;
        let is_listed = |definition: Instruction| match module.pointee(variable).and_then(|t| self.holds(t)) {
            holds if definition.operand(2) != Some(StorageClass::Function as u32) => {
                holds.is_some()
                    || matches!(module.storage(variable), Storage::WorkGroup | Storage::DeviceGlobal)
            }
            Some(Holds::AnnotatedMember) => true,
            holds => holds.is_some() && !self.is_compiler_generated(variable),
        };
        self.has_attributes(Place::Variable(variable)) || module.variable(variable).is_some_and(is_listed)
    }

    /// Whether a variable that may be a memory is one, though it has no attribute. `is_indexed` says
    /// that code reads it other than by copying it, which tells a table from an initial value.
    pub fn is_plain_memory(&self, variable: Id, is_indexed: bool) -> bool {
        let module = self.module;
        match module.storage(variable) {
            Storage::WorkGroup => true,
            Storage::DeviceGlobal => !self.points_off_chip(variable) && !self.describes_pipe(variable),
            Storage::Interface => false,
            Storage::Local => !self.is_compiler_generated(variable),
            Storage::Constant | Storage::Global => {
                let is_known =
                    module.symbol(variable).is_some() || self.is_annotated(Place::Variable(variable));
                is_indexed || (is_known && !self.is_compiler_generated(variable))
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

    /// The host can reach the descriptor of a host pipe, as it can a `device_global`.
    fn describes_pipe(&self, global: Id) -> bool {
        let symbol = self.module.symbol(global).unwrap_or_default();
        symbol.starts_with(b"_ZN4sycl") && symbol.ends_with(b"9m_StorageE")
    }

    /// A closure's arrays are copies of those that it captured.
    pub fn is_compiler_generated(&self, variable: Id) -> bool {
        self.module.is_compiler_generated(variable)
            || self.module.pointee(variable).is_some_and(|t| self.module.is_closure(t))
    }
}
