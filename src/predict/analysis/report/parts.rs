//! The memories that the back end splits a variable into.
//!
//! A struct without an attribute of its own falls apart: each array in it, and each member that has
//! attributes, is a memory. An array of such structs becomes one array for each of those members.

use super::catalog::{Catalog, Holds, member_place};
use crate::limits;
use crate::predict::graph::address::Address;
use crate::predict::graph::trace::Access;
use crate::translate::module::types::Shape;
use crate::translate::source::place::{Place, Storage};
use crate::translate::words::Id;
use smallvec::SmallVec;
use spirv::Op;

/// A variable with more is listed whole.
const PARTS: usize = 1024;

/// So is a larger one, whose offsets could overflow once they are padded.
const SPLIT_BYTES: u64 = 1 << 40;

#[derive(Debug, Clone)]
pub struct Part {
    /// The members that lead to it. The whole variable has none.
    pub path: Vec<Place>,
    pub type_id: Option<Id>,
    /// In the first element of each array around it.
    pub start: u64,
    /// Those arrays, the outermost first.
    pub within: Vec<Repeat>,
}

#[derive(Debug, Clone, Copy)]
pub struct Repeat {
    start: u64,
    stride: u64,
    pub count: u64,
}

/// The accesses to one memory of the hardware.
pub struct Share {
    pub accesses: Vec<Access>,
    /// The dimensions that the arrays around the part add to it.
    pub outer: SmallVec<[u64; 2]>,
}

pub fn of(catalog: &Catalog, variable: Id) -> Vec<Part> {
    let module = catalog.module;
    let type_id = module.pointee(variable);
    let whole = Part { path: Vec::new(), type_id, start: 0, within: Vec::new() };
    let is_kept_whole = type_id
        .is_none_or(|t| catalog.holds(t) != Some(Holds::AnnotatedMember) && module.element_type(t).is_some())
        || catalog.has_attributes(Place::Variable(variable))
        || module.variable(variable).is_none()
        || module.storage(variable) == Storage::DeviceGlobal
        || (type_id.and_then(|t| catalog.holds(t)) != Some(Holds::AnnotatedMember)
            && module.is_pieced(Place::Variable(variable)));
    let mut parts = Vec::new();
    if is_kept_whole || split(catalog, &mut whole.clone(), &mut parts).is_none() {
        return vec![whole];
    }
    let size = |part: &Part| module.size_of(part.type_id?);
    match &parts[..] {
        [] => vec![whole],
        [only]
            if size(only) == size(&whole)
                && only.path.last().is_none_or(|&last| !catalog.is_annotated(last)) =>
        {
            vec![whole]
        }
        _ => parts,
    }
}

/// Adds the parts of `outer`, which it leaves as it was. `None` past a limit.
fn split(catalog: &Catalog, outer: &mut Part, parts: &mut Vec<Part>) -> Option<()> {
    let (module, type_id, start) = (catalog.module, outer.type_id?, outer.start);
    if parts.len() >= PARTS || outer.path.len() + outer.within.len() > limits::TRACE_STEPS {
        return None;
    }
    if module.size_of(type_id).is_some_and(|size| size > SPLIT_BYTES) {
        return None;
    }
    let is_annotated = outer.path.last().is_some_and(|&member| catalog.is_annotated(member));
    match (catalog.holds(type_id), module.element_type(type_id)) {
        _ if is_annotated => parts.push(outer.clone()),
        (None | Some(Holds::SmallArray), _) => {}
        (Some(Holds::AnnotatedMember), Some(element)) => {
            let stride = module.size_of(element).filter(|&stride| stride > 0)?;
            outer.within.push(Repeat { start, stride, count: module.size_of(type_id)? / stride });
            outer.type_id = Some(element);
            split(catalog, outer, parts)?;
            outer.within.pop();
        }
        (Some(Holds::Array), element) if element.is_some() || module.is_union(type_id) => {
            parts.push(outer.clone())
        }
        _ => {
            for (index, offset) in (0..).zip(&module.layout(type_id)?.offsets) {
                outer.path.push(member_place(type_id, index));
                (outer.type_id, outer.start) = (module.member_type(type_id, index), start + offset);
                split(catalog, outer, parts)?;
                outer.path.pop();
            }
        }
    }
    (outer.type_id, outer.start) = (Some(type_id), start);
    Some(())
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
        let mut held = module.leading_types(module.pointee(reference)?);
        let pointee = held.find_map(|t| module.definition_as(t, Op::TypePointer))?.id(2)?;
        indexed_shape(catalog, pointee).filter(|shape| shape.bytes() == Some(bytes))
    })
}

impl Part {
    /// Its share of the accesses to the variable, with addresses from its own start. If the arrays
    /// around it have only constant indexes, each of their elements has a memory of its own.
    pub fn shares(&self, size: u64, accesses: &[Access]) -> Vec<Share> {
        let padded = size.next_power_of_two();
        let mut own: Vec<_> = accesses.iter().filter_map(|access| self.share(size, access)).collect();
        let stays_in_one = |access: &Access| {
            let address = &access.address;
            let moves_within = address.terms.iter().all(|term| term.factor.unsigned_abs() < padded);
            (address.is_constant() || (moves_within && !address.terms.is_empty()))
                && access.size.is_some_and(|bytes| bytes <= size)
        };
        if self.within.is_empty() || !own.iter().all(stays_in_one) {
            return vec![Share {
                accesses: own,
                outer: self.within.iter().map(|repeat| repeat.count).collect(),
            }];
        }
        own.sort_by_key(|access| access.anchor);
        let one = |accesses: &[Access]| {
            let start = -i64::from(accesses[0].anchor.unwrap_or(0)) * padded as i64;
            let moved = accesses
                .iter()
                .map(|access| Access { address: access.address.offset_by(start), ..access.clone() });
            Share { accesses: moved.collect(), outer: SmallVec::new() }
        };
        let shares: Vec<_> = own.chunk_by(|a, b| a.anchor == b.anchor).map(one).collect();
        if shares.is_empty() { vec![Share { accesses: own, outer: SmallVec::new() }] } else { shares }
    }

    /// The access as this part sees it, if it may touch it. Its anchor becomes the number of the
    /// element of the arrays around the part.
    fn share(&self, size: u64, access: &Access) -> Option<Access> {
        let whole = self.within.iter().fold(size, |bytes, repeat| bytes.saturating_mul(repeat.count));
        let anywhere = |bytes| Some(Access { address: Address::anywhere(1), size: bytes, ..access.clone() });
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
            let Some(inside) = inside else { return anywhere(Some(whole)) };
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
        Some(Access { address, size: Some(size), anchor: u32::try_from(element).ok(), ..access.clone() })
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
