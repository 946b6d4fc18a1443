//! New types, constants and global variables, each declared once.

use super::code::Code;
use super::ids::Ids;
use super::sections::{Section, end_of};
use crate::translate::module::Indexed;
use crate::translate::words::{self, Id};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op;

/// An opcode, then the operands after the result id.
type TypeKey = SmallVec<[u32; 6]>;

#[derive(Default)]
pub struct Declarations {
    /// The module's types and ours. Declaring a scalar or function type twice is invalid.
    types: Option<FxHashMap<TypeKey, Id>>,
    /// Ours alone, by type and value. A constant may repeat one of the module's.
    constants: FxHashMap<(Id, u64), Id>,
    pub code: Code,
}

impl Declarations {
    pub fn type_id(&mut self, module: &Indexed, ids: &mut Ids, op: Op, operands: &[u32]) -> Id {
        let types = self.types.get_or_insert_with(|| declared_types(module));
        let key = [op as u32].iter().chain(operands).copied().collect();
        *types.entry(key).or_insert_with(|| {
            let id = ids.take(module);
            self.code.push(op, &[&[id.0], operands].concat());
            id
        })
    }

    #[inline]
    pub fn constant(&mut self, module: &Indexed, ids: &mut Ids, type_id: Id, value: &[u32]) -> Id {
        let number = value.iter().rev().fold(0, |high, &word| high << 32 | u64::from(word));
        *self.constants.entry((type_id, number)).or_insert_with(|| {
            let id = ids.take(module);
            self.code.push(Op::Constant, &[&[type_id.0, id.0], value].concat());
            id
        })
    }
}

/// The index lists only the types that have a size, so this walks the section. Two structs or
/// arrays of the same parts are different types, and are never reused.
fn declared_types(module: &Indexed) -> FxHashMap<TypeKey, Id> {
    let mut types = FxHashMap::default();
    let (mut at, end) = (end_of(module, Section::Annotations), end_of(module, Section::Declarations));
    while at < end {
        let definition = module.instruction(at);
        at = definition.end();
        let is_reusable = |op: Op| {
            op.is_type() && !matches!(op, Op::TypeStruct | Op::TypeStructContinuedINTEL | Op::TypeArray)
        };
        if definition.op().is_some_and(is_reusable)
            && let Some(id) = definition.id(0)
        {
            let key = [definition.opcode()].into_iter().chain(words::numbers(definition.tail(1)));
            types.entry(key.collect()).or_insert(id);
        }
    }
    types
}
