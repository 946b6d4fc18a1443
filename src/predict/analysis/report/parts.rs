//! The memories that the back end splits a variable into.
//!
//! A struct without an attribute of its own falls apart: each array in it, and each member that has
//! attributes, is a memory. An array of such structs becomes one array for each of those members:
//!
//! ```text
//! struct Lane { int fill; int slots[64]; } lanes[4];       a lane has 260 bytes
//! lanes[i].slots[j] is at 260·i + 4·j + 4                  and in the part `slots`, at 256·i + 4·j
//! ```
//!
//! If `i` is a constant in every access, each lane's `slots` is a memory of its own. Compilers call this
//! scalar replacement of aggregates.

use super::catalog::{Catalog, Holds};
use crate::limits;
use crate::predict::graph::access::{Access, SMALL_BYTES};
use crate::predict::graph::address::Address;
use crate::translate::module::types::Shape;
use crate::translate::source::Module;
use crate::translate::source::place::{Place, Storage};
use crate::translate::words::Id;
use smallvec::{SmallVec, smallvec};
use spirv::Op;
use std::borrow::Cow;
use std::ops::Range;

/// A variable with more is listed whole.
const PARTS: usize = 1024;

/// So is a larger one, whose offsets could overflow once they are padded.
const SPLIT_BYTES: u64 = 1 << 40;

/// How a variable falls apart.
pub struct Layout {
    pub parts: SmallVec<[Part; 1]>,
    /// The struct that the code takes it for, where the module has only bytes.
    pub seen_as: Option<Id>,
    /// Whether it stays whole though members of it have attributes, and it has none to override them.
    pub hides_attributes: bool,
}

#[derive(Debug, Clone)]
pub struct Part {
    /// The members that lead to it. The whole variable has none.
    pub path: Vec<Place>,
    pub type_id: Option<Id>,
    pub bytes: Option<u64>,
    /// In the first element of each array around it.
    pub start: u64,
    /// Those arrays, the outermost first.
    within: Vec<Repeat>,
}

#[derive(Debug, Clone, Copy)]
struct Repeat {
    start: u64,
    stride: u64,
    count: u64,
}

/// The accesses to one memory of the hardware.
pub struct Share<'g> {
    pub accesses: Cow<'g, [Access]>,
    /// The dimensions that the arrays around the part add to it.
    pub outer: SmallVec<[u64; 2]>,
}

impl Layout {
    pub fn of(catalog: &Catalog, variable: Id, accesses: &[Access]) -> Self {
        let (module, place) = (catalog.module, Place::Variable(variable));
        let own_type = module.pointee(variable);
        let whole = |type_id: Option<Id>| {
            let bytes = type_id.and_then(|type_id| module.size_of(type_id));
            Part { path: Vec::new(), type_id, bytes, start: 0, within: Vec::new() }
        };
        let unsplit =
            |hides_attributes| Self { parts: smallvec![whole(own_type)], seen_as: None, hides_attributes };
        if catalog.has_attributes(place) || module.is_return_slot(variable) {
            return unsplit(false);
        }
        let storage = catalog.storage(variable);
        let is_accessor = storage == Storage::WorkGroup && module.variable(variable).is_none();
        let mut seen = Vec::new();
        if storage == Storage::WorkGroup
            && own_type.and_then(|t| catalog.holds(t)) != Some(Holds::AnnotatedMember)
        {
            seen = annotated_types_seen(catalog, variable, accesses);
        }
        let seen_as = seen.iter().copied().find(|&seen| module.size_of(seen) == whole(own_type).bytes);
        let mut outer = whole(seen_as.or(own_type));
        let has_annotated = outer.type_id.and_then(|t| catalog.holds(t)) == Some(Holds::AnnotatedMember);
        let is_plain_whole = || storage == Storage::DeviceGlobal || module.is_pieced(place);
        let mut parts = Vec::new();
        if is_accessor
            || (!has_annotated && is_plain_whole())
            || split(catalog, place, &mut outer, &mut parts).is_none()
        {
            return unsplit(has_annotated || !seen.is_empty());
        }
        parts.retain(|part| part.is_memory(catalog, accesses));
        match &parts[..] {
            [] => unsplit(!seen.is_empty()),
            [only] if only.is_all_of(catalog, outer.bytes, accesses) => unsplit(!seen.is_empty()),
            _ => Self { parts: parts.into(), seen_as, hides_attributes: false },
        }
    }
}

/// `group_local_memory` makes an array of bytes. These are the types with annotated members that the reference
/// to it points at, or that its loads and stores go through.
fn annotated_types_seen(catalog: &Catalog, variable: Id, accesses: &[Access]) -> Vec<Id> {
    let module = catalog.module;
    let pointer = |access: &Access| {
        let instruction = module.instruction(access.site.at);
        match instruction.op()? {
            Op::Load => instruction.id(2),
            Op::Store => instruction.id(0),
            _ => None,
        }
    };
    let mut pointers: Vec<_> = accesses.iter().filter_map(pointer).collect();
    pointers.sort_unstable();
    pointers.dedup();
    let chain = |pointer: Id| module.chain(module.without_casts(pointer));
    let chains =
        |pointer| std::iter::successors(chain(pointer), |it| chain(it.base)).take(limits::TRACE_STEPS);
    let indexed = pointers.into_iter().flat_map(chains).filter_map(|chain| chain.base_type);
    let referred = catalog.reference_to(Place::Variable(variable)).and_then(|it| referred_type(module, it));
    referred
        .into_iter()
        .chain(indexed)
        .filter(|&t| catalog.holds(t) == Some(Holds::AnnotatedMember))
        .collect()
}

/// Adds the parts of `outer`, which it leaves as it was. `None` past a limit.
fn split(catalog: &Catalog, variable: Place, outer: &mut Part, parts: &mut Vec<Part>) -> Option<()> {
    let (module, type_id, start) = (catalog.module, outer.type_id?, outer.start);
    let bytes = module.size_of(type_id).filter(|&bytes| bytes <= SPLIT_BYTES)?;
    if parts.len() >= PARTS || outer.path.len() + outer.within.len() > limits::TRACE_STEPS {
        return None;
    }
    let (holds, element) =
        (catalog.holds(type_id), catalog.original(type_id).or(module.element_type(type_id)));
    match element {
        _ if outer.is_annotated(catalog) => parts.push(Part { bytes: Some(bytes), ..outer.clone() }),
        // One scalar is a register, but those of many elements may be a memory.
        _ if holds < Some(Holds::Array) && outer.within.is_empty() => {}
        Some(element) if holds == Some(Holds::AnnotatedMember) || falls_apart(catalog, element) => {
            let stride = module.size_of(element).filter(|&stride| stride > 0)?;
            outer.within.push(Repeat { start, stride, count: bytes / stride });
            outer.type_id = Some(element);
            split(catalog, variable, outer, parts)?;
            outer.within.pop();
        }
        None if holds == Some(Holds::AnnotatedMember)
            || (holds == Some(Holds::Array) && !module.is_union(type_id)) =>
        {
            for (index, offset) in (0..).zip(&module.layout(type_id)?.offsets) {
                let holder = outer.path.last().copied().unwrap_or(variable);
                outer.path.push(Place::Member(module.member_of(holder, type_id, index)));
                (outer.type_id, outer.start) = (module.member_type(type_id, index), start + offset);
                split(catalog, variable, outer, parts)?;
                outer.path.pop();
            }
        }
        _ => parts.push(Part { bytes: Some(bytes), ..outer.clone() }),
    }
    (outer.type_id, outer.start) = (Some(type_id), start);
    Some(())
}

/// Whether the innermost elements of an array of `element` are structs with large arrays in them.
fn falls_apart(catalog: &Catalog, element: Id) -> bool {
    let module = catalog.module;
    let mut inward = module.leading_types(element);
    let innermost =
        inward.find(|&inner| module.element_type(inner).is_none() && !catalog.is_array_class(inner));
    innermost.is_some_and(|inner| catalog.holds(inner) == Some(Holds::Array) && !module.is_union(inner))
}

/// The bytes of each member in an element of `shape`, if `type_id` is an array of structs. The members of
/// an inner struct count one by one.
pub fn members(module: &Module, type_id: Id, shape: &Shape) -> Vec<Range<u64>> {
    let element = module.leading_types(type_id).find(|&inner| module.size_of(inner) == Some(shape.element));
    let is_struct =
        |type_id| module.definition_as(type_id, Op::TypeStruct).is_some() && !module.is_union(type_id);
    let Some(element) = element.filter(|&element| is_struct(element)) else { return Vec::new() };
    let (mut members, mut pending) = (Vec::new(), vec![(element, 0)]);
    for _ in 0..PARTS {
        let Some((inner, start)) = pending.pop() else { return members };
        let Some(layout) = module.layout(inner).filter(|it| it.offsets.len() <= PARTS) else { break };
        if is_struct(inner) {
            let member = |(index, offset)| Some((module.member_type(inner, index as u32)?, start + offset));
            pending.extend(layout.offsets.iter().enumerate().rev().filter_map(member));
        } else if layout.size > 0 {
            members.push(start..start + layout.size);
        }
    }
    Vec::new()
}

/// The shape that indexes see: a class that only wraps an array stands for it.
pub fn indexed_shape(catalog: &Catalog, mut type_id: Id) -> Option<Shape> {
    let (module, mut dimensions) = (catalog.module, SmallVec::<[u64; 2]>::new());
    let mut shape = Shape { element: module.size_of(type_id)?, dimensions: SmallVec::new() };
    for _ in 0..limits::TRACE_STEPS {
        let definition = module.definition(type_id)?;
        let unwraps = dimensions.is_empty() || catalog.is_array_class(type_id);
        if definition.is(Op::TypeArray) {
            dimensions.push(module.constant(definition.id(2)?)?);
            shape = Shape { element: module.size_of(definition.id(1)?)?, dimensions: dimensions.clone() };
        } else if !(definition.is(Op::TypeStruct) && definition.tail(1).len() == 1 && unwraps) {
            break;
        }
        type_id = definition.id(1)?;
    }
    Some(shape)
}

/// What the reference to a work-group memory takes its bytes for. The declaration comes first, since
/// the translator only infers what a pointer points at, and falls back on bytes.
pub fn referred_shape(catalog: &Catalog, place: Place) -> Option<Shape> {
    let (module, reference) = (catalog.module, catalog.reference_to(place)?);
    let bytes = module.size_of(module.memory_type(place)?)?;
    module.referred_array(reference, bytes).or_else(|| {
        indexed_shape(catalog, referred_type(module, reference)?).filter(|shape| shape.bytes() == Some(bytes))
    })
}

fn referred_type(module: &Module, reference: Id) -> Option<Id> {
    let mut held = module.leading_types(module.pointee(reference)?);
    held.find_map(|t| module.definition_as(t, Op::TypePointer))?.id(2)
}

impl Part {
    /// Whether it is a member without attributes, in the row of `place`.
    pub fn is_field_of(&self, place: Place) -> bool {
        !self.path.is_empty() && !matches!(place, Place::Member(_))
    }

    fn is_annotated(&self, catalog: &Catalog) -> bool {
        self.path.last().is_some_and(|&member| catalog.is_annotated(member))
    }

    /// Its bytes in all the elements of the arrays around it.
    fn total_bytes(&self) -> u64 {
        self.within.iter().fold(self.bytes.unwrap_or(0), |bytes, repeat| bytes.saturating_mul(repeat.count))
    }

    /// A scalar or a small array is one only if it is repeated often enough, and picked at run time.
    fn is_memory(&self, catalog: &Catalog, accesses: &[Access]) -> bool {
        let is_picked = || self.moved(accesses).iter().any(|(_, access)| !access.address.terms.is_empty());
        self.is_annotated(catalog)
            || self.type_id.and_then(|type_id| catalog.holds(type_id)) >= Some(Holds::Array)
            || (self.total_bytes() > SMALL_BYTES && is_picked())
    }

    /// Whether it is just the variable of `bytes` bytes again, as the array in a class that wraps one is.
    fn is_all_of(&self, catalog: &Catalog, bytes: Option<u64>, accesses: &[Access]) -> bool {
        Some(self.total_bytes()) == bytes
            && !self.is_annotated(catalog)
            && (self.within.is_empty() || !self.has_constant_elements(&self.moved(accesses)))
    }

    /// Its share of the accesses to the variable, with addresses from its own start. If the arrays
    /// around it have only constant indexes, each of their elements has a memory of its own.
    pub fn shares<'g>(&self, accesses: &'g [Access]) -> SmallVec<[Share<'g>; 1]> {
        let mut moved = if self.within.is_empty() { Vec::new() } else { self.moved(accesses) };
        if !self.has_constant_elements(&moved) {
            return smallvec![self.one_share(accesses)];
        }
        moved.sort_by_key(|&(element, _)| element);
        let from_own_start = |(element, access): &(u64, Access)| Access {
            address: access
                .address
                .offset_by(element.wrapping_mul(self.padded_bytes()).wrapping_neg() as i64),
            ..access.clone()
        };
        let by_element = moved.chunk_by(|(a, _), (b, _)| a == b);
        by_element
            .map(|it| Share { accesses: it.iter().map(from_own_start).collect(), outer: smallvec![] })
            .collect()
    }

    /// Its share as one memory, whatever the indexes of the arrays around it.
    pub fn one_share<'g>(&self, accesses: &'g [Access]) -> Share<'g> {
        if self.path.is_empty() {
            return Share { accesses: accesses.into(), outer: smallvec![] };
        }
        let accesses = self.moved(accesses).into_iter().map(|(_, access)| access).collect();
        Share { accesses, outer: self.within.iter().map(|repeat| repeat.count).collect() }
    }

    fn padded_bytes(&self) -> u64 {
        self.bytes.unwrap_or(0).next_power_of_two()
    }

    fn has_constant_elements(&self, moved: &[(u64, Access)]) -> bool {
        let stays_in_one = |(_, Access { address, size, .. }): &(u64, Access)| {
            let moves_within =
                address.terms.iter().all(|term| term.factor.unsigned_abs() < self.padded_bytes());
            (address.is_constant() || (moves_within && !address.terms.is_empty()))
                && size.is_some()
                && *size <= self.bytes
        };
        !moved.is_empty() && moved.iter().all(stays_in_one)
    }

    fn moved(&self, accesses: &[Access]) -> Vec<(u64, Access)> {
        accesses.iter().filter_map(|access| self.share(self.bytes?, access)).collect()
    }

    /// The access as this part sees it, if it may touch it, after the number of its element in the arrays around.
    fn share(&self, size: u64, access: &Access) -> Option<(u64, Access)> {
        let seen = |address, size| Access { address, size, anchor: None, ..access.clone() };
        let anywhere = |bytes| Some((0, seen(Address::anywhere(1), bytes)));
        let is_constant = access.address.is_constant();
        let position = if is_constant {
            u64::try_from(access.address.constant).ok()
        } else {
            access.anchor.map(u64::from)
        };
        let (Some(mut position), Some(bytes)) = (position, access.size) else { return anywhere(access.size) };
        let mut element = 0;
        for repeat in &self.within {
            if position.saturating_add(bytes) <= repeat.start
                || position >= repeat.start + repeat.stride * repeat.count
            {
                return None;
            }
            let inside = position
                .checked_sub(repeat.start)
                .filter(|inside| inside % repeat.stride + bytes <= repeat.stride);
            let Some(inside) = inside else { return anywhere(Some(self.total_bytes())) };
            (element, position) =
                (element * repeat.count + inside / repeat.stride, repeat.start + inside % repeat.stride);
        }
        let (from, to) = (position.max(self.start), position.saturating_add(bytes).min(self.start + size));
        if from >= to {
            return None;
        }
        let mut address = access.address.offset_by((from - position) as i64 - self.start as i64);
        if !self.within.is_empty() {
            address = address.relaid(|offset| self.relaid(offset, size.next_power_of_two()));
        }
        let size = if is_constant || position < self.start { to - from } else { bytes.min(size) };
        Some((element, seen(address, Some(size))))
    }

    /// An offset in the array of structs, as one in an array of this part alone.
    fn relaid(&self, mut offset: i64, padded: u64) -> i64 {
        let mut element = 0i64;
        for repeat in &self.within {
            element = element.wrapping_mul(repeat.count as i64).wrapping_add(offset / repeat.stride as i64);
            offset %= repeat.stride as i64;
        }
        element.wrapping_mul(padded as i64).wrapping_add(offset)
    }
}
