//! The struct that the type of a constant stands for.
//!
//! A global takes the type of its initial value, and the compiler writes a value that ends in zeros in pieces:
//!
//! ```text
//! struct Filter { int gain; int taps[32]; };
//! constexpr Filter filters[2] = {{1, {3, 5}}, {2, {1, 2, …, 32}}};
//!     has the type { { int, { int, int, int[30] } }, Filter }
//! ```
//!
//! The attributes of `taps` hold for the first element too, so its nameless struct is matched against the
//! named ones, member by member.

use crate::limits;
use crate::translate::source::Module;
use crate::translate::words::{Id, Instruction};
use spirv::Op;

/// Pairs of types that may be compared, for each struct of the module.
const STEPS_PER_STRUCT: usize = 256;

pub struct Matcher<'m> {
    module: &'m Module<'m>,
    named: Vec<Id>,
    steps: usize,
    depth: usize,
}

impl<'m> Matcher<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        let structs = module.each(&module.index.types).filter(|definition| definition.is(Op::TypeStruct));
        let mut named: Vec<_> = structs.filter_map(|definition| definition.id(0)).collect();
        let steps = named.len() * STEPS_PER_STRUCT;
        named.retain(|&id| !module.is_pieces(id));
        Self { module, named, steps, depth: 0 }
    }

    /// The struct that `pieces` is one or several of. `None` if another would fit as well.
    pub fn original(&mut self, pieces: Id) -> Option<Id> {
        let (bytes, mut fitting) = (self.module.size_of(pieces)?, Vec::new());
        for position in 0..self.named.len() {
            self.steps = self.steps.checked_sub(1)?;
            let candidate = self.named[position];
            let divides =
                self.module.size_of(candidate).is_some_and(|size| bytes.checked_rem(size) == Some(0));
            if divides && self.is_run_of(pieces, candidate) {
                // One of the pieces may name it, as the second does above.
                if self.module.constituents(self.module.definition(pieces)?).any(|piece| piece == candidate) {
                    return Some(candidate);
                }
                fitting.push(candidate);
            }
        }
        (fitting.len() == 1 && self.steps > 0).then(|| fitting[0])
    }

    /// Whether `value` is the type of some elements of an array of `element`.
    fn is_run_of(&mut self, value: Id, element: Id) -> bool {
        self.is_value_of(value, element)
            || self.inside(value, |matcher, value| match value.op() {
                Some(Op::TypeArray) => value.id(1).is_some_and(|inner| matcher.is_run_of(inner, element)),
                _ => matcher.module.constituents(value).all(|piece| matcher.is_run_of(piece, element)),
            })
    }

    fn is_value_of(&mut self, value: Id, declared: Id) -> bool {
        let module = self.module;
        if value == declared || module.size_of(value) != module.size_of(declared) {
            return value == declared;
        }
        let Some(declared) = module.definition(declared) else { return false };
        self.inside(value, |matcher, pieces| match (pieces.op(), declared.op()) {
            (_, Some(Op::TypeArray)) => {
                declared.id(1).is_some_and(|element| matcher.is_run_of(value, element))
            }
            (Some(Op::TypeStruct), Some(Op::TypeStruct)) => {
                let [pieces, members] = [pieces, declared].map(|it| Vec::from_iter(module.constituents(it)));
                pieces.len() == members.len()
                    && pieces
                        .into_iter()
                        .zip(members)
                        .all(|(piece, member)| matcher.is_value_of(piece, member))
            }
            _ => false,
        })
    }

    /// Tests the definition of an array or of a nameless struct, within the limits.
    fn inside(&mut self, value: Id, test: impl FnOnce(&mut Self, Instruction<'m>) -> bool) -> bool {
        let module = self.module;
        let definition =
            module.definition(value).filter(|it| it.is(Op::TypeArray) || module.is_pieces(value));
        let Some(definition) = definition else { return false };
        if self.steps == 0 || self.depth == limits::TRACE_STEPS {
            return false;
        }
        (self.steps, self.depth) = (self.steps - 1, self.depth + 1);
        let holds = test(self, definition);
        self.depth -= 1;
        holds
    }
}
