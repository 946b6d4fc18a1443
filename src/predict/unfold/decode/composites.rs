//! The parts of structs, arrays and vectors: their values, and their addresses.

use super::decoder::Decoder;
use crate::predict::unfold::code::{Action, Move, Operand, Part};
use crate::predict::unfold::types::Type;
use crate::translate::words::{Id, Instruction, numbers};
use smallvec::SmallVec;
use spirv::Op;

/// A value with its type.
#[derive(Clone, Copy)]
pub struct Typed {
    pub operand: Operand,
    pub value_type: Type,
}

impl Decoder<'_> {
    pub fn typed(&mut self, id: Option<Id>) -> Typed {
        Typed { operand: id.map_or(Operand::UNKNOWN, |id| self.operand(id)), value_type: self.type_of(id) }
    }

    /// The type of a vector's components, or that of a scalar.
    pub fn scalar_type(&self, value_type: Type) -> Type {
        value_type.component.map_or(value_type, |component| self.program.types.get(Some(component)))
    }

    /// A component of a vector. A scalar is each of its own.
    pub fn component(&mut self, vector: Typed, index: u32) -> Option<Typed> {
        if vector.value_type.component.is_none() {
            return Some(vector);
        }
        let value_type = self.scalar_type(vector.value_type);
        let (whole, size) = (vector.value_type.size?, value_type.size?);
        let part = Part { value: vector.operand, offset: size * u64::from(index), size };
        let operand = self.computed(value_type, Action::Extract { kind: value_type.kind, whole, part });
        Some(Typed { operand, value_type })
    }

    /// A vector from each of its components, or a scalar from its only one.
    pub fn by_component(
        &mut self,
        result: Type,
        mut component: impl FnMut(&mut Self, u32) -> Option<Operand>,
    ) -> Option<Operand> {
        if result.component.is_none() {
            return component(self, 0);
        }
        let size = self.scalar_type(result).size?;
        let part =
            |index: u32| Some(Part { value: component(self, index)?, offset: size * u64::from(index), size });
        let parts = (0..result.numeric.components.into()).map(part).collect::<Option<_>>()?;
        Some(self.computed(result, Action::Compose(parts)))
    }

    /// The result of an instruction that takes a value apart or puts one together.
    pub fn composite(&mut self, instruction: Instruction, op: Op) -> Option<Operand> {
        let result = self.result_type(instruction);
        let action = match op {
            Op::CompositeExtract => {
                let (offset, size) = self.part_of(instruction.id(2)?, instruction, 3)?;
                let (whole, value) = (self.type_of(instruction.id(2)).size?, self.operand_at(instruction, 2));
                Action::Extract { kind: result.kind, whole, part: Part { value, offset, size } }
            }
            Op::CompositeInsert => {
                let (offset, size) = self.part_of(instruction.id(3)?, instruction, 4)?;
                let old = Part { value: self.operand_at(instruction, 3), offset: 0, size: result.size? };
                Action::Compose([old, Part { value: self.operand_at(instruction, 2), offset, size }].into())
            }
            Op::CompositeConstruct => Action::Compose(self.constituents(instruction)?),
            Op::VectorShuffle => return self.shuffle(instruction),
            Op::VectorExtractDynamic => {
                let [vector, index] = [2, 3].map(|position| self.typed(instruction.id(position)));
                let first = self.component(vector, 0)?.operand;
                return (1..vector.value_type.numeric.components.into()).try_fold(
                    first,
                    |so_far, position| {
                        let component = self.component(vector, position)?.operand;
                        self.if_index_is(index, position, result, [component, so_far])
                    },
                );
            }
            Op::VectorInsertDynamic => {
                let [vector, new, index] = [2, 3, 4].map(|position| self.typed(instruction.id(position)));
                return self.by_component(result, |decoder, position| {
                    let old = decoder.component(vector, position)?.operand;
                    decoder.if_index_is(index, position, new.value_type, [new.operand, old])
                });
            }
            _ => return None,
        };
        Some(self.computed(result, action))
    }

    /// The first of `choices` if `index` is `position`, and else the second.
    fn if_index_is(
        &mut self,
        index: Typed,
        position: u32,
        result: Type,
        [a, b]: [Operand; 2],
    ) -> Option<Operand> {
        let (width, position) = (index.value_type.width()?, self.integer(position.into()));
        let condition = self.computed(
            Type::BOOLEAN,
            Action::Compute { op: Op::IEqual, width, a: index.operand, b: position },
        );
        Some(self.computed(result, Action::Select { kind: result.kind, size: result.size?, condition, a, b }))
    }

    fn shuffle(&mut self, instruction: Instruction) -> Option<Operand> {
        let [first, second] = [2, 3].map(|position| self.typed(instruction.id(position)));
        let [in_first, in_second] = [first, second].map(|it| u32::from(it.value_type.numeric.components));
        self.by_component(self.result_type(instruction), |decoder, position| {
            Some(match instruction.operand(4 + position as usize)? {
                index if index < in_first => decoder.component(first, index)?.operand,
                index if index < in_first + in_second => decoder.component(second, index - in_first)?.operand,
                _ => Operand::UNKNOWN,
            })
        })
    }

    /// A vector may be made of shorter ones, which follow each other with no padding.
    fn constituents(&mut self, construct: Instruction) -> Option<Box<[Part]>> {
        let module = self.module;
        let (members, result) = (&module.layout(construct.id(0)?)?.offsets, self.result_type(construct));
        let mut end = 0u64;
        let part = |(index, id): (usize, Id)| {
            let Typed { operand, value_type } = self.typed(Some(id));
            let is_short_vector = result.component.is_some() && value_type.numeric.components == 3;
            if is_short_vector {
                return None;
            }
            let (offset, size) = (members.get(index).copied().unwrap_or(end), value_type.size?);
            end = offset.checked_add(size)?;
            Some(Part { value: operand, offset, size })
        };
        module.constituents(construct).enumerate().map(part).collect()
    }

    /// The offset and size of what the literal indexes from `first` on select in `composite`.
    fn part_of(&self, composite: Id, instruction: Instruction, first: usize) -> Option<(u64, u64)> {
        let module = self.module;
        let (mut current, mut offset) = (module.definition(composite)?.id(0)?, 0u64);
        for index in numbers(instruction.tail(first)) {
            let (inner, start) = match module.element_type(current) {
                Some(element) => (element, module.size_of(element)?.checked_mul(index.into())?),
                None => (
                    module.member_type(current, index)?,
                    *module.layout(current)?.offsets.get(index as usize)?,
                ),
            };
            (current, offset) = (inner, offset.checked_add(start)?);
        }
        let size = module.size_of(current)?;
        offset.checked_add(size).map(|_| (offset, size))
    }

    pub fn chain(&mut self, id: Id) -> Option<Action> {
        let module = self.module;
        let chain = module.chain(id)?;
        let mut moves = SmallVec::new();
        if let Some(element) = chain.element.filter(|&element| module.constant(element) != Some(0)) {
            let step = self.index(element, chain.base_type);
            moves.push(step.map_or(Move::Unknown, |(index, width, stride)| Move::Step {
                index,
                width,
                stride,
            }));
        }
        let mut current = chain.base_type;
        for index in numbers(chain.indexes).map(Id) {
            // A shader's type may state a layout of its own.
            current = current.filter(|&outer| !self.program.decorations.is_unmodelled(outer));
            if let Some(element) = current.and_then(|outer| module.element_type(outer)) {
                let step = self.index(index, Some(element));
                moves.push(step.map_or(Move::Unknown, |(index, width, stride)| Move::Element {
                    index,
                    width,
                    stride,
                }));
                current = Some(element);
                continue;
            }
            let member = current.zip(module.constant(index).and_then(|index| u32::try_from(index).ok()));
            let start = member.and_then(|(outer, index)| module.layout(outer)?.offsets.get(index as usize));
            moves.push(start.map_or(Move::Unknown, |&start| Move::Member(start)));
            current = member.and_then(|(outer, index)| module.member_type(outer, index));
        }
        Some(Action::Chain { base: self.operand(chain.base), moves })
    }

    /// An index, with its width and the size of what it counts.
    fn index(&mut self, index: Id, counted: Option<Id>) -> Option<(Operand, u32, u64)> {
        let (width, stride) = (
            self.type_of(Some(index)).width().filter(|&width| width <= 64)?,
            self.program.types.get(counted).size?,
        );
        Some((self.operand(index), width, stride))
    }
}
