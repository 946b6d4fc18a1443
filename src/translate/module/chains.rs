//! Access chains and casts.

use super::Indexed;
use crate::limits;
use crate::translate::words::{Id, Instruction, Word, grammar, numbers};
use spirv::Op;

/// An access chain, typed or untyped, as an instruction or as a constant expression.
pub struct Chain<'m> {
    pub base: Id,
    /// The type that the indexes walk, and that `element` steps over.
    pub base_type: Option<Id>,
    /// The index that steps over whole pointees.
    pub element: Option<Id>,
    pub indexes: &'m [Word],
}

impl Indexed<'_> {
    pub(crate) fn chain(&self, id: Id) -> Option<Chain<'_>> {
        let definition = self.definition(id)?;
        let (op, first) = grammar::operation(definition)?;
        let (has_element, base_at, base_type) = match grammar::untyped_chain_has_element(op) {
            Some(has_element) => (has_element, first + 1, definition.id(first)),
            None => (grammar::chain_has_element(op)?, first, self.stated_pointee(definition.id(first)?)),
        };
        Some(Chain {
            base: definition.id(base_at)?,
            base_type,
            element: if has_element { definition.id(base_at + 1) } else { None },
            indexes: definition.tail(base_at + 1 + usize::from(has_element)),
        })
    }

    /// The type that a pointer value points at. An untyped pointer takes it from the variable or
    /// chain that made it; one that was loaded or passed has none.
    pub(crate) fn pointee(&self, pointer: Id) -> Option<Id> {
        if let Some(stated) = self.stated_pointee(pointer) {
            return Some(stated);
        }
        self.type_of(pointer).filter(|pointer_type| pointer_type.is(Op::TypeUntypedPointerKHR))?;
        let source = self.without_casts(pointer);
        let Some(chain) = self.chain(source) else { return self.stated_pointee(source) };
        numbers(chain.indexes).try_fold(chain.base_type?, |outer, index| {
            self.element_type(outer)
                .or_else(|| self.member_type(outer, self.constant(Id(index))?.try_into().ok()?))
        })
    }

    fn stated_pointee(&self, pointer: Id) -> Option<Id> {
        if let Some(untyped) = self.definition_as(pointer, Op::UntypedVariableKHR) {
            return untyped.id(3);
        }
        self.type_of(pointer).filter(|pointer_type| pointer_type.is(Op::TypePointer))?.id(2)
    }

    /// The definition of `id`, if it is a variable, typed or untyped.
    pub(crate) fn variable(&self, id: Id) -> Option<Instruction<'_>> {
        self.definition(id).filter(|definition| definition.op().is_some_and(grammar::is_variable))
    }

    /// What `id` is a cast of.
    #[inline]
    pub(crate) fn cast_operand(&self, id: Id) -> Option<Id> {
        let definition = self.definition(id)?;
        let (op, first) = grammar::operation(definition)?;
        if grammar::is_cast(op) { definition.id(first) } else { None }
    }

    pub(crate) fn without_casts(&self, mut id: Id) -> Id {
        for _ in 0..limits::TRACE_STEPS {
            let Some(operand) = self.cast_operand(id) else { break };
            id = operand;
        }
        id
    }
}
