//! What the analysis asks about types and constants.

use super::symbols::{Int, wrap};
use super::values::Kind;
use crate::limits;
use crate::predict::graph::node::Numeric;
use crate::translate::source::Module;
use crate::translate::words::{Id, Instruction};
use rustc_hash::FxHashMap;
use spirv::Op;
use std::ops::Range;

#[derive(Debug, Clone, Copy)]
pub struct Type {
    pub kind: Kind,
    /// With its padding, as in an array.
    pub size: Option<u64>,
    /// What a load or store touches.
    pub accessed: Option<u64>,
    pub numeric: Numeric,
    /// For a vector, the type of its components.
    pub component: Option<Id>,
    pub holds_integer: bool,
    pub holds_pointer: bool,
}

impl Type {
    pub const NONE: Self = Self {
        kind: Kind::Bytes,
        size: None,
        accessed: None,
        numeric: Numeric { is_float: false, bits: 0, components: 1, keeps_order: false },
        component: None,
        holds_integer: false,
        holds_pointer: false,
    };

    pub const BOOLEAN: Self = Self { kind: Kind::Int(1), size: Some(1), accessed: Some(1), ..Self::NONE };

    pub const POINTER: Self =
        Self { kind: Kind::Pointer, size: Some(8), accessed: Some(8), holds_pointer: true, ..Self::NONE };

    pub fn integer_kind(width: u32) -> Kind {
        if width <= 64 { Kind::Int(width) } else { Kind::Wide(width) }
    }

    /// Of an integer or a pointer.
    pub fn width(self) -> Option<u32> {
        match self.kind {
            Kind::Int(width) | Kind::Wide(width) => Some(width),
            Kind::Pointer => Some(64),
            Kind::Bytes => None,
        }
    }
}

pub struct Types<'m> {
    module: &'m Module<'m>,
    known: FxHashMap<Id, Type>,
}

impl<'m> Types<'m> {
    pub fn of(module: &'m Module<'m>) -> Self {
        let mut types = Self { module, known: FxHashMap::default() };
        for definition in module.each(&module.index.types) {
            let Some(id) = definition.id(0) else { continue };
            types.known.insert(
                id,
                Type {
                    size: module.size_of(id),
                    accessed: module.accessed_size(id),
                    ..types.defined_by(definition)
                },
            );
        }
        types
    }

    fn defined_by(&self, definition: Instruction) -> Type {
        let numeric = |is_float, bits: u32| Numeric {
            is_float,
            bits: bits.try_into().unwrap_or(u16::MAX),
            components: 1,
            keeps_order: false,
        };
        let integer = |width| Type {
            kind: Type::integer_kind(width),
            numeric: numeric(false, width),
            holds_integer: true,
            ..Type::NONE
        };
        let holding = |whole: Type, part: Id| {
            let part = self.get(Some(part));
            let (holds_integer, holds_pointer) =
                (whole.holds_integer || part.holds_integer, whole.holds_pointer || part.holds_pointer);
            Type { holds_integer, holds_pointer, ..whole }
        };
        match (definition.op(), definition.operand(1)) {
            (Some(Op::TypeBool), _) => integer(1),
            (Some(Op::TypeInt), Some(width @ 1..)) => integer(width),
            (Some(Op::TypeFloat), Some(bits)) => Type { numeric: numeric(true, bits), ..Type::NONE },
            (Some(Op::TypeInt), _) => Type::NONE,
            (Some(Op::TypeStruct), _) => self.module.constituents(definition).fold(Type::NONE, holding),
            (Some(Op::TypeArray | Op::TypeMatrix), Some(part)) => holding(Type::NONE, Id(part)),
            (Some(Op::TypeVector), Some(part)) => match definition.operand(2).map(u8::try_from) {
                Some(Ok(components @ 1..)) => {
                    let numeric = Numeric { components, ..self.get(Some(Id(part))).numeric };
                    holding(Type { numeric, component: Some(Id(part)), ..Type::NONE }, Id(part))
                }
                _ => holding(Type::NONE, Id(part)),
            },
            _ => Type::POINTER,
        }
    }

    #[inline]
    pub fn get(&self, type_id: Option<Id>) -> Type {
        let Some(id) = type_id else { return Type::NONE };
        match self.known.get(&id) {
            Some(&known) => known,
            // A pipe is a handle, and goes as a pointer does.
            None if self.is_pipe(id) => Type::POINTER,
            None => Type::NONE,
        }
    }

    #[cold]
    fn is_pipe(&self, type_id: Id) -> bool {
        self.module.definition_as(type_id, Op::TypePipe).is_some()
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
        let index = usize::try_from(index).ok()?;
        constant =
            definition.id(index.checked_add(2)?).or_else(|| module.constituents(definition).nth(index))?;
    }
    None
}
