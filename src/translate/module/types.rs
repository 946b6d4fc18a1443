//! Sizes and shapes of types, by the C layout that the compiler uses.

use super::Indexed;
use crate::limits;
use crate::translate::words::{Id, Instruction};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{AddressingModel, Op};
use std::fmt;

#[derive(Debug, Clone)]
pub struct Layout {
    pub size: u64,
    pub(super) align: u64,
    /// The size of the smallest scalar inside.
    pub finest: u64,
    /// Where each member of a struct starts.
    pub offsets: Box<[u64]>,
}

pub type Layouts = FxHashMap<Id, Layout>;

/// What `sizeinfo` says: the bytes of one element, then the array dimensions, outermost first.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Shape {
    pub element: u64,
    pub dimensions: SmallVec<[u64; 2]>,
}

impl Shape {
    pub fn bytes(&self) -> Option<u64> {
        self.dimensions.iter().try_fold(self.element, |bytes, &count| bytes.checked_mul(count))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.element)?;
        self.dimensions.iter().try_for_each(|count| write!(f, ",{count}"))
    }
}

fn scalar(bytes: u64) -> Layout {
    let align = bytes.next_power_of_two().min(8);
    let size = bytes.next_multiple_of(align);
    Layout { size, align, finest: size, offsets: Box::default() }
}

impl Indexed<'_> {
    /// `None` if the type has no size, its size overflows, or it contains itself.
    pub(crate) fn layout(&self, type_id: Id) -> Option<&Layout> {
        // A type's parts precede it, so one pass does without recursion.
        let layouts = self.layouts.get_or_init(|| {
            let mut layouts = Layouts::default();
            for definition in self.each(&self.index.types) {
                let layout = definition.id(0).zip(self.lay_out(definition, &layouts));
                layouts.extend(layout);
            }
            layouts
        });
        layouts.get(&type_id)
    }

    fn lay_out(&self, definition: Instruction, known: &Layouts) -> Option<Layout> {
        let repeated = |count: u64| {
            let element = known.get(&definition.id(1)?)?;
            let size = element.size.checked_mul(count)?;
            Some(Layout { size, offsets: Box::default(), ..*element })
        };
        match definition.op()? {
            Op::TypeBool => Some(scalar(1)),
            Op::TypeInt | Op::TypeFloat => Some(scalar(u64::from(definition.operand(1)?).div_ceil(8))),
            Op::TypeVector => {
                let vector = repeated(u64::from(definition.operand(2)?).next_power_of_two())?;
                Some(Layout { align: vector.size.max(1), ..vector })
            }
            Op::TypeMatrix => repeated(definition.operand(2)?.into()),
            Op::TypeArray => repeated(self.constant(definition.id(2)?)?),
            Op::TypeStruct => self.lay_out_struct(definition, known),
            _ => {
                let addressing = self.instruction(self.index.memory_model?).operand(0)?;
                Some(scalar(if addressing == AddressingModel::Physical32 as u32 { 4 } else { 8 }))
            }
        }
    }

    fn lay_out_struct(&self, definition: Instruction, known: &Layouts) -> Option<Layout> {
        let packed = self.is_packed(definition.id(0)?);
        let (mut size, mut align, mut finest) = (0u64, 1, u64::MAX);
        let mut offsets = Vec::new();
        for member in self.constituents(definition) {
            let member = known.get(&member)?;
            let member_align = if packed { 1 } else { member.align };
            let offset = size.checked_next_multiple_of(member_align)?;
            offsets.push(offset);
            size = offset.checked_add(member.size)?;
            (align, finest) = (align.max(member_align), finest.min(member.finest));
        }
        let size = size.checked_next_multiple_of(align)?;
        Some(Layout { size, align, finest: finest.min(size), offsets: offsets.into() })
    }

    pub(crate) fn size_of(&self, type_id: Id) -> Option<u64> {
        self.layout(type_id).map(|layout| layout.size)
    }

    /// The bytes that a load or store touches. An integer of 24 bits leaves its fourth alone, and
    /// the compiler puts the next member there.
    pub(crate) fn accessed_size(&self, type_id: Id) -> Option<u64> {
        match self.definition_as(type_id, Op::TypeInt) {
            Some(integer) => Some(integer.operand(1)?.div_ceil(8).into()),
            None => self.size_of(type_id),
        }
    }

    /// The shape that the type alone gives.
    pub(crate) fn shape(&self, mut type_id: Id) -> Option<Shape> {
        self.layout(type_id)?;
        let mut dimensions = SmallVec::new();
        for _ in 0..limits::TRACE_STEPS {
            let Some(array) = self.definition_as(type_id, Op::TypeArray) else {
                return Some(Shape { element: self.size_of(type_id)?, dimensions });
            };
            dimensions.push(self.constant(array.id(2)?)?);
            type_id = array.id(1)?;
        }
        None
    }

    /// The type of a value. Types and the like have none: their first operand is their own id.
    pub(crate) fn type_of(&self, value: Id) -> Option<Instruction<'_>> {
        let type_id = self.definition(value)?.id(0).filter(|&first| first != value)?;
        self.definition(type_id)
    }

    pub(crate) fn is_pointer(&self, value: Id) -> bool {
        self.type_of(value).is_some_and(|t| t.is(Op::TypePointer) || t.is(Op::TypeUntypedPointerKHR))
    }

    pub(crate) fn member_type(&self, structure: Id, member: u32) -> Option<Id> {
        let mut index = member as usize;
        for run in self.constituent_runs(self.definition_as(structure, Op::TypeStruct)?) {
            match run.get(index) {
                Some(&word) => return Some(Id(u32::from_le_bytes(word))),
                None => index -= run.len(),
            }
        }
        None
    }

    /// The type of each element of an array, vector or matrix.
    pub(crate) fn element_type(&self, composite: Id) -> Option<Id> {
        let definition = self.definition(composite)?;
        let indexed = matches!(
            definition.op()?,
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypeVector | Op::TypeMatrix
        );
        if indexed { definition.id(1) } else { None }
    }

    /// The type itself, or for an array the type of its innermost elements.
    pub(crate) fn innermost_element(&self, type_id: Id) -> Id {
        let elements = std::iter::successors(Some(type_id), |&outer| self.element_type(outer));
        elements.take(limits::TRACE_STEPS).last().unwrap_or(type_id)
    }

    /// The type, then each type that starts where it does: first members and elements.
    pub(crate) fn leading_types(&self, type_id: Id) -> impl Iterator<Item = Id> {
        let inner = |&outer: &Id| self.member_type(outer, 0).or_else(|| self.element_type(outer));
        std::iter::successors(Some(type_id), inner).take(limits::TRACE_STEPS)
    }
}
