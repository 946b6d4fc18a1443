//! What the analysis asks about types and constants.

use super::symbols::{Int, wrap};
use super::value::Kind;
use crate::limits;
use crate::translate::source::Module;
use crate::translate::words::Id;
use rustc_hash::FxHashMap;
use spirv::Op;
use std::ops::Range;

#[derive(Debug, Clone, Copy)]
pub struct Type {
    pub kind: Kind,
    pub size: Option<u64>,
    pub holds_integer: bool,
    pub holds_pointer: bool,
}

impl Type {
    const UNKNOWN: Self = Self { kind: Kind::Data, size: None, holds_integer: false, holds_pointer: false };
}

pub struct Types(FxHashMap<Id, Type>);

impl Types {
    pub fn of(module: &Module) -> Self {
        let mut types = Self(FxHashMap::default());
        for definition in module.each(&module.index.types) {
            let (Some(id), Some(op)) = (definition.id(0), definition.op()) else { continue };
            let (kind, parts) = match (op, definition.operand(1)) {
                (Op::TypeBool, _) => (Kind::Int(1), 0),
                (Op::TypeInt, Some(width @ 1..=64)) => (Kind::Int(width), 0),
                (Op::TypeInt | Op::TypeFloat, _) => (Kind::Data, 0),
                (Op::TypeStruct, _) => (Kind::Aggregate, usize::MAX),
                (Op::TypeArray | Op::TypeVector | Op::TypeMatrix, _) => (Kind::Aggregate, 1),
                _ => (Kind::Pointer, 0),
            };
            let mut parts = definition.ids(1).take(parts).map(|part| types.get(Some(part)));
            let holds_integer = matches!(kind, Kind::Int(_)) || parts.clone().any(|part| part.holds_integer);
            let holds_pointer = kind == Kind::Pointer || parts.any(|part| part.holds_pointer);
            let kind = if holds_integer || holds_pointer { kind } else { Kind::Data };
            types.0.insert(id, Type { kind, size: module.size_of(id), holds_integer, holds_pointer });
        }
        types
    }

    pub fn get(&self, type_id: Option<Id>) -> Type {
        type_id.and_then(|id| self.0.get(&id)).copied().unwrap_or(Type::UNKNOWN)
    }
}

/// The position and the start of the member that holds the byte at `offset`.
pub fn member_at(module: &Module, structure: Id, offset: u64) -> Option<(u32, u64)> {
    let starts = &module.layout(structure)?.offsets;
    let index = starts.partition_point(|&start| start <= offset).checked_sub(1)?;
    Some((index as u32, starts[index]))
}

/// The bytes of the outermost array that holds the byte at `offset`.
pub fn enclosing_array(module: &Module, mut type_id: Id, offset: u64) -> Option<Range<u64>> {
    let mut start = 0;
    for _ in 0..limits::TRACE_STEPS {
        if module.element_type(type_id).is_some() {
            return Some(start..start + module.size_of(type_id)?).filter(|array| array.contains(&offset));
        }
        if module.is_union(type_id) {
            return None;
        }
        let (index, member_start) = member_at(module, type_id, offset - start)?;
        (type_id, start) = (module.member_type(type_id, index)?, start + member_start);
    }
    None
}

/// The integer of `width` bits at `offset` in a constant, if one starts just there.
pub fn integer_in(module: &Module, mut constant: Id, mut offset: u64, width: u32) -> Option<Int> {
    for _ in 0..limits::TRACE_STEPS {
        let definition = module.definition(constant)?;
        let type_id = definition.id(0)?;
        let bytes = u64::from(width.div_ceil(8));
        let size = module.size_of(type_id).filter(|&size| offset.saturating_add(bytes) <= size)?;
        let index = match definition.op()? {
            Op::ConstantNull | Op::ConstantFalse => return Some(Int::ZERO),
            Op::ConstantTrue => return Some(Int::constant(wrap(1, width))),
            Op::Constant if size <= 8 => {
                return Some(Int::constant(wrap((module.constant(constant)? >> (8 * offset)) as i64, width)));
            }
            Op::ConstantComposite => match module.element_type(type_id) {
                Some(element) => {
                    let stride = module.size_of(element)?;
                    let index = offset.checked_div(stride)?;
                    offset %= stride;
                    index
                }
                None => {
                    let (index, start) = member_at(module, type_id, offset)?;
                    offset -= start;
                    index.into()
                }
            },
            _ => return None,
        };
        constant = definition.id(usize::try_from(index).ok()?.checked_add(2)?)?;
    }
    None
}
