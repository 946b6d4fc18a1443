//! What counts as a memory, and which annotations each has. Worked out once for all kernels.

use super::pieces::Matcher;
use crate::parallel;
use crate::predict::graph::access::{Access, SMALL_BYTES};
use crate::translate::annotation::lowering_cache::LoweringCache;
use crate::translate::annotation::table::Family;
use crate::translate::annotation::{Annotated, LowerOptions};
use crate::translate::module::decorations::Target;
use crate::translate::source::Module;
use crate::translate::source::place::{Place, Storage};
use crate::translate::words::{Id, Instruction};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use smol_str::SmolStr;
use spirv::{Op, StorageClass};
use std::sync::Arc;

/// How the compiler names the temporaries that it passes.
const ARGUMENT_COPIES: [&str; 4] = ["agg.tmp", "byval-temp", "indirect-arg-temp", "ref.tmp"];

pub struct Catalog<'a> {
    pub module: &'a Module<'a>,
    annotated: FxHashMap<Place, Carriers>,
    /// Arrays, and the types that hold a member that is a memory.
    holders: FxHashMap<Id, Holds>,
    references: FxHashMap<Id, Id>,
    /// For the type of a constant in pieces, the struct with annotated members that it is one or several of.
    originals: FxHashMap<Id, Id>,
}

/// What makes a type a memory, or splits it into some.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holds {
    /// An array of so few bytes that as a member it is part of a scalar, as in `ac_int`.
    SmallArray,
    Array,
    AnnotatedMember,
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
        Place::Parameter(_) | Place::Value(_) if has_attributes => Some(
            memory_is(Op::TypeStruct)
                .map_or(place, |holder| Place::Member(module.member_of(place, holder, 0))),
        ),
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
            originals: FxHashMap::default(),
        };
        catalog.judge_types();
        catalog.originals = catalog.find_originals();
        if !catalog.originals.is_empty() {
            catalog.judge_types();
        }
        catalog
    }

    fn judge_types(&mut self) {
        for definition in self.module.each(&self.module.index.types) {
            let holds = definition.id(0).and_then(|id| Some((id, self.judge(id, definition)?)));
            self.holders.extend(holds);
        }
    }

    /// Pieces whose own members are annotated need none.
    fn find_originals(&self) -> FxHashMap<Id, Id> {
        let module = self.module;
        let is_bare = |id: Id| {
            let mut members =
                (0..).zip(module.definition(id).into_iter().flat_map(|it| module.constituents(it)));
            module.is_pieces(id) && !members.any(|(index, _)| self.has_annotated_member(id, index))
        };
        let types = module.each(&module.index.types).filter(|definition| definition.is(Op::TypeStruct));
        let mut matcher = None;
        let original = |pieces| {
            let original = matcher.get_or_insert_with(|| Matcher::new(module)).original(pieces)?;
            (self.holds(original) == Some(Holds::AnnotatedMember)).then_some((pieces, original))
        };
        types
            .filter_map(|definition| definition.id(0))
            .filter(|&id| is_bare(id))
            .filter_map(original)
            .collect()
    }

    pub fn original(&self, pieces: Id) -> Option<Id> {
        self.originals.get(&pieces).copied()
    }

    /// The parts of a type come before it.
    fn judge(&self, id: Id, definition: Instruction) -> Option<Holds> {
        if self.originals.contains_key(&id) {
            return Some(Holds::AnnotatedMember);
        }
        if definition.is(Op::TypeArray) {
            if self.module.is_array_of_tasks(id) {
                return None;
            }
            let is_small = self.module.size_of(id).is_some_and(|bytes| bytes <= SMALL_BYTES);
            return self.holds(definition.id(1)?).max(Some(if is_small {
                Holds::SmallArray
            } else {
                Holds::Array
            }));
        }
        let in_member = |(index, part)| match self.holds(part) {
            _ if self.has_annotated_member(id, index) => Some(Holds::AnnotatedMember),
            Some(Holds::SmallArray) if self.is_array_class(id) || self.module.stored_name(id).is_none() => {
                Some(Holds::SmallArray)
            }
            holds => holds.filter(|&holds| holds > Holds::SmallArray),
        };
        (0..)
            .zip(self.module.constituents(definition))
            .take_while(|_| definition.is(Op::TypeStruct))
            .filter_map(in_member)
            .max()
    }

    /// The local by which the source knows a work-group memory that has no name of its own.
    pub fn reference_to(&self, place: Place) -> Option<Id> {
        let Place::Variable(memory) = place else { return None };
        self.references.get(&memory).copied()
    }

    /// A parameter is a memory if it is a local accessor, or a task's copy of its argument.
    pub fn storage(&self, variable: Id) -> Storage {
        let module = self.module;
        if module.definition_as(variable, Op::FunctionParameter).is_none() {
            return module.storage(variable);
        }
        let class = module.type_of(variable).and_then(|pointer| pointer.operand(1));
        if class == Some(StorageClass::Workgroup as u32) { Storage::WorkGroup } else { Storage::Local }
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

    /// Whether it is annotated in any class that the struct stands for.
    fn has_annotated_member(&self, structure: Id, index: u32) -> bool {
        self.module.members_at(structure, index).any(|member| self.is_annotated(Place::Member(member)))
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
            Some(Holds::Array) if self.is_argument_copy(variable) => true,
            holds => holds.is_some() && !self.is_compiler_generated(variable),
        };
        self.has_attributes(Place::Variable(variable)) || module.variable(variable).is_some_and(is_listed)
    }

    /// Whether a variable that may be a memory is one, though it has no attribute. `reads` are its
    /// loads that are no copies, which tell a table from an initial value.
    pub fn is_plain_memory<'r>(&self, variable: Id, mut reads: impl Iterator<Item = &'r Access>) -> bool {
        let module = self.module;
        match module.storage(variable) {
            Storage::WorkGroup => true,
            Storage::DeviceGlobal => !self.points_off_chip(variable) && !self.describes_pipe(variable),
            Storage::Interface => false,
            Storage::Local => {
                !self.is_compiler_generated(variable)
                    || (self.is_argument_copy(variable) && reads.any(|read| !read.address.is_constant()))
            }
            Storage::Constant | Storage::Global => {
                let is_known =
                    module.symbol(variable).is_some() || self.is_annotated(Place::Variable(variable));
                (is_known && !self.is_compiler_generated(variable))
                    || reads.any(|it| !it.address.is_constant())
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

    /// Whether it is the temporary in which a struct is passed to a function.
    fn is_argument_copy(&self, variable: Id) -> bool {
        let name = self.module.symbol(variable).unwrap_or_default();
        ARGUMENT_COPIES.iter().any(|start| name.starts_with(start.as_bytes()))
            && !self.module.pointee(variable).is_some_and(|t| self.module.is_closure(t))
    }

    /// A closure's arrays are copies of those that it captured.
    pub fn is_compiler_generated(&self, variable: Id) -> bool {
        self.module.is_compiler_generated(variable)
            || self.module.pointee(variable).is_some_and(|t| self.module.is_closure(t))
    }
}
