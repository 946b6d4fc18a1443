//! Entry points, capabilities and extensions, which can each be conditional.
//!
//! With SPV_INTEL_function_variants one module holds code for several devices. A boolean
//! specialisation constant is the *condition* under which a declaration or a function is there.

use super::Indexed;
use crate::limits;
use crate::translate::words::{Id, Instruction, Word, grammar, numbers, split_string};
use spirv::{Capability, Decoration, Op};

#[derive(Clone, Copy)]
pub struct EntryPoint<'m> {
    pub instruction: Instruction<'m>,
    pub function: Id,
    pub symbol: &'m [u8],
    /// The ids of the global variables that it lists.
    pub interface: &'m [Word],
}

/// A capability or an extension that the module declares.
#[derive(Clone, Copy)]
pub struct Declared<T> {
    pub what: T,
    /// `None` if every variant has it.
    pub condition: Option<Id>,
}

impl Indexed<'_> {
    /// In module order.
    pub(crate) fn entry_points(&self) -> Vec<EntryPoint<'_>> {
        let mut all = [&self.index.entry_points[..], &self.index.conditional_entry_points].concat();
        all.sort_unstable();
        let read = |at| {
            let instruction = self.instruction(at);
            let model = usize::from(instruction.is(Op::ConditionalEntryPointINTEL));
            let (symbol, interface) = split_string(instruction.tail(model + 2));
            Some(EntryPoint { instruction, function: instruction.id(model + 1)?, symbol, interface })
        };
        all.into_iter().filter_map(read).collect()
    }

    pub(crate) fn capabilities(&self) -> impl Iterator<Item = Declared<u32>> {
        let plain = self.each(&self.index.capabilities).map(|it| (it.operand(0), None));
        let conditional =
            self.conditional(Op::ConditionalCapabilityINTEL).map(|it| (it.operand(1), it.id(0)));
        plain.chain(conditional).filter_map(|(what, condition)| Some(Declared { what: what?, condition }))
    }

    pub(crate) fn extensions(&self) -> impl Iterator<Item = Declared<&[u8]>> {
        let plain = self.each(&self.index.extensions).map(|it| (it.string(0), None));
        let conditional = self.conditional(Op::ConditionalExtensionINTEL).map(|it| (it.string(1), it.id(0)));
        plain.chain(conditional).map(|(what, condition)| Declared { what, condition })
    }

    fn conditional(&self, op: Op) -> impl Iterator<Item = Instruction<'_>> {
        self.each(&self.index.conditional_declarations).filter(move |declaration| declaration.is(op))
    }

    /// Whether any variant has it.
    pub(crate) fn has_capability(&self, capability: Capability) -> bool {
        self.capabilities().any(|declared| declared.what == capability as u32)
    }

    /// The condition of `id` or of the function around it, if any declaration has a condition.
    pub(crate) fn condition_of(&self, id: Id) -> Option<Id> {
        self.index.conditional_declarations.first()?;
        let own = |id| numbers(self.trait_operands(id, Decoration::ConditionalINTEL as u32)?).next();
        self.function_of(id).and_then(|function| own(function.id)).or_else(|| own(id)).map(Id)
    }

    /// Whether one of `declarations` is there in each variant in which `condition` holds. The linker
    /// writes what several variants share as their conditions joined by `LogicalOr`.
    pub(crate) fn covers<T>(
        &self,
        declarations: impl Iterator<Item = Declared<T>>,
        condition: Option<Id>,
    ) -> bool {
        let mut covered = Vec::new();
        for declared in declarations {
            match declared.condition {
                Some(condition) => covered.extend(self.alternatives(condition)),
                None => return true,
            }
        }
        condition.is_some_and(|it| self.alternatives(it).iter().all(|variant| covered.contains(variant)))
    }

    /// `a || (b || c)` as `a`, `b` and `c`.
    fn alternatives(&self, condition: Id) -> Vec<Id> {
        let (mut found, mut pending) = (Vec::new(), vec![condition]);
        for _ in 0..limits::TRACE_STEPS {
            let Some(id) = pending.pop() else { break };
            match self.definition(id).and_then(|it| Some((it, grammar::operation(it)?))) {
                Some((either, (Op::LogicalOr, first))) if either.id(first + 1).is_some() => {
                    pending.extend(either.ids(first).take(2))
                }
                _ => found.push(id),
            }
        }
        found.extend(pending);
        found
    }
}
