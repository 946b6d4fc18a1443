//! The values of constants and of global variables.

use super::decoder::Decoder;
use crate::predict::unfold::symbols::Int;
use crate::predict::unfold::symbols::fold::wrap_wide;
use crate::predict::unfold::values::{Kind, Object, Pointer, Reach, Source, Value};
use crate::translate::flow::calls;
use crate::translate::source::place::Storage;
use crate::translate::words::{Id, Instruction, grammar, numbers};
use rustc_hash::FxHashSet;
use spirv::Op;

impl Decoder<'_> {
    /// The value of a constant or of a global variable.
    pub fn global(&mut self, id: Id, depth: usize) -> Option<Value> {
        let (module, depth) = (self.module, depth.checked_sub(1)?);
        let definition = module.definition(id)?;
        let value_type = self.result_type(definition);
        match definition.op()? {
            _ if self.program.decorations.is_unmodelled(id) && module.variable(id).is_none() => {
                self.note_addresses(vec![id]);
                None
            }
            Op::Constant => match value_type.width() {
                Some(width) => Some(Value::integer(literal(definition, width)?, width)),
                None => Some(Value::bytes(Source::Constant(id))),
            },
            Op::ConstantTrue => Some(Value::Int(Int::constant(-1))),
            Op::ConstantFalse => Some(Value::Int(Int::ZERO)),
            Op::ConstantNull if value_type.kind != Kind::Bytes => {
                Some(Value::integer(0, value_type.width()?))
            }
            Op::ConstantNull | Op::ConstantComposite => {
                self.note_addresses_in(id);
                Some(Value::bytes(Source::Constant(id)))
            }
            Op::Function | Op::ConstantFunctionPointerINTEL => {
                self.code.address_taken.extend(calls::function(module, id));
                None
            }
            op if grammar::is_variable(op) && module.function_of(id).is_none() => {
                if module.storage(id) == Storage::Interface && !module.is_built_in(id) {
                    return Some(Value::Foreign(Reach::Outside));
                }
                self.code.globals.push(id);
                initial_value(definition).into_iter().for_each(|value| self.note_addresses_in(value));
                Some(Value::Pointer(Pointer::start_of(Object::Global(id))))
            }
            Op::SpecConstantOp => {
                let value = self.constant_expression(id, definition, depth);
                if value.is_none() {
                    self.note_addresses(vec![id]);
                }
                value
            }
            _ => None,
        }
    }

    fn constant_expression(&mut self, id: Id, definition: Instruction, depth: usize) -> Option<Value> {
        let module = self.module;
        let (op, first) = grammar::operation(definition)?;
        if keeps_value(op) && self.type_of(definition.id(first)).size == self.result_type(definition).size {
            return self.global(definition.id(first)?, depth);
        }
        let chain = module.chain(id)?;
        let Value::Pointer(base) = self.global(chain.base, depth)? else { return None };
        let mut index = |id| match self.global(id, depth)? {
            Value::Int(index) => index.value(),
            _ => None,
        };
        let (mut current, mut offset) = (chain.base_type?, base.offset.value()?);
        if let Some(element) = chain.element {
            offset = offset.wrapping_add(index(element)?.wrapping_mul(module.size_of(current)? as i64));
        }
        let mut anchor = base.anchor;
        for id in numbers(chain.indexes).map(Id) {
            if let Some(element) = module.element_type(current) {
                anchor = u32::try_from(offset).ok();
                offset = offset.wrapping_add(index(id)?.wrapping_mul(module.size_of(element)? as i64));
                current = element;
            } else {
                let member = u32::try_from(index(id)?).ok()?;
                offset = offset.wrapping_add(*module.layout(current)?.offsets.get(member as usize)? as i64);
                (current, anchor) = (module.member_type(current, member)?, u32::try_from(offset).ok());
            }
        }
        Some(Value::Pointer(Pointer { offset: Int::constant(offset), anchor, ..base }))
    }

    fn note_addresses_in(&mut self, constant: Id) {
        if self.type_of(Some(constant)).holds_pointer {
            self.note_addresses(vec![constant]);
        }
    }

    /// The addresses inside constants are not followed.
    fn note_addresses(&mut self, mut pending: Vec<Id>) {
        let mut seen = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            let Some(definition) = self.module.definition(id) else { continue };
            match definition.op() {
                Some(Op::ConstantComposite | Op::SpecConstantComposite) => {
                    pending.extend(self.module.constituents(definition))
                }
                Some(Op::SpecConstantOp) => pending.extend(definition.ids(3)),
                Some(op) if grammar::is_variable(op) => {
                    self.code.stored_globals.push(id);
                    pending.extend(initial_value(definition));
                }
                _ => self.code.address_taken.extend(calls::function(self.module, id)),
            }
        }
    }
}

/// The value of an integer constant. `None` if it needs more than 128 bits, or has too few words.
fn literal(constant: Instruction, width: u32) -> Option<i128> {
    let words = constant.tail(2).get(..width.div_ceil(32) as usize)?;
    let mut from_the_top = words.iter().rev().map(|&word| i128::from(u32::from_le_bytes(word)));
    let top = wrap_wide(from_the_top.next()?, (width - 1) % 32 + 1);
    from_the_top.try_fold(top, |value, word| Some(value.checked_mul(1 << 32)? | word))
}

/// Whether the result is the operand, as far as addresses go.
pub fn keeps_value(op: Op) -> bool {
    grammar::is_cast(op)
        || matches!(op, Op::ConvertPtrToU | Op::ConvertUToPtr | Op::FPGARegALTERA | Op::ExpectKHR)
}

pub fn initial_value(variable: Instruction) -> Option<Id> {
    variable.id(if variable.is(Op::Variable) { 3 } else { 4 })
}
