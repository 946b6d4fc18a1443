//! Access chains and casts.

use super::Indexed;
use crate::limits;
use crate::words::{Id, Word, grammar};

/// An access chain, as an instruction or as a constant expression.
pub struct Chain<'m> {
    pub base: Id,
    /// The index that steps over whole pointees.
    pub element: Option<Id>,
    pub indexes: &'m [Word],
}

impl Indexed<'_> {
    pub(crate) fn chain(&self, id: Id) -> Option<Chain<'_>> {
        let definition = self.definition(id)?;
        let (op, base) = grammar::operation(definition)?;
        let has_element = grammar::chain_has_element(op)?;
        Some(Chain {
            base: definition.id(base)?,
            element: definition.id(base + 1).filter(|_| has_element),
            indexes: definition.tail(base + 1 + usize::from(has_element)),
        })
    }

    pub(crate) fn without_casts(&self, mut id: Id) -> Id {
        for _ in 0..limits::TRACE_STEPS {
            let operand = self.definition(id).and_then(|definition| {
                let (op, first) = grammar::operation(definition)?;
                definition.id(first).filter(|_| grammar::is_cast(op))
            });
            let Some(operand) = operand else { break };
            id = operand;
        }
        id
    }
}
