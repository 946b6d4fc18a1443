//! Works an integer out again for one SIMD lane.

use super::{Int, Origin, Symbols};
use crate::limits::report as limits;
use crate::predict::graph::address::Symbol;
use rustc_hash::FxHashMap;

/// What stands for some symbols, and for what was worked out from them.
pub type Substitution = FxHashMap<Symbol, Int>;

impl Symbols {
    /// `int`, worked out again with other values for some symbols. Any other symbol that varies
    /// between lanes becomes a new one.
    pub fn substitute(&mut self, int: Int, values: &mut Substitution) -> Int {
        self.substitute_within(int, values, limits::EXPRESSION_DEPTH)
    }

    fn substitute_within(&mut self, int: Int, values: &mut Substitution, depth: u32) -> Int {
        let facts = *self.facts(int);
        if let Some(known) = values.get(&int.symbol) {
            return known.offset_by(int.plus, facts.width);
        }
        let mut part = |part| self.substitute_within(part, values, depth - 1);
        let value = match if depth == 0 { Origin::Opaque } else { facts.origin } {
            Origin::Operation { op, width, a, b } => {
                let (a, b) = (part(a), part(b));
                self.compute(op, width, a, b)
            }
            Origin::Conversion { is_signed, from, to, a } => {
                let a = part(a);
                self.convert(is_signed, from, to, a)
            }
            Origin::Selection { condition, width, a, b } => {
                let (condition, a, b) = (part(condition), part(a), part(b));
                self.select(condition, width, a, b)
            }
            Origin::Opaque | Origin::Choice(..) | Origin::Read { .. } if facts.varies => {
                self.fresh(facts.number, facts.width, true)
            }
            Origin::Opaque | Origin::Choice(..) | Origin::Read { .. } => int.bare(),
        };
        values.insert(int.symbol, value);
        value.offset_by(int.plus, facts.width)
    }
}
