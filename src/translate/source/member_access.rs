//! Which struct members an access chain leads through.

use super::Module;
use super::member::Member;
use crate::limits;
use crate::translate::module::chains::Chain;
use crate::translate::words::{Id, numbers};
use smallvec::SmallVec;
use spirv::Op;

/// The members that a pointer leads into, outermost first.
#[derive(Default)]
pub struct Path {
    pub members: SmallVec<[Member; 2]>,
    /// Whether the pointer is to the whole of the last one, rather than to a part of it.
    pub ends_at_member: bool,
}

impl Module<'_> {
    /// The member that an access chain enters last, and whether the chain ends there.
    pub(crate) fn last_member(&self, chain: Id) -> Option<(Member, bool)> {
        let path = self.chain_path(chain)?;
        Some((*path.members.last()?, path.ends_at_member))
    }

    pub(crate) fn chain_path(&self, chain: Id) -> Option<Path> {
        let mut path = self.classless_path(chain)?;
        self.classify(&mut path.members);
        Some(path)
    }

    /// The same, with every member in the first class of its struct.
    pub(super) fn classless_path(&self, chain: Id) -> Option<Path> {
        let Chain { base, base_type, element, indexes } = self.chain(chain)?;
        let mut current = base_type?;
        if indexes.is_empty() {
            if !self.is_byte(current) {
                return None;
            }
            let holder = self.without_casts(base);
            return self.path_to_byte(holder, self.constant(element?)?, chain);
        }
        let mut path = Path::default();
        for index in numbers(indexes).take(limits::TRACE_STEPS) {
            if let Some(element) = self.element_type(current) {
                path.ends_at_member = false;
                current = element;
            } else {
                let (structure, index) = (current, self.constant(Id(index))?.try_into().ok()?);
                current = self.member_type(structure, index)?;
                let through = if self.is_pieces(structure) { chain } else { base };
                path.members.push(Member::new(structure, index).through(through));
                path.ends_at_member = true;
            }
        }
        Some(path)
    }

    pub(super) fn is_byte(&self, type_id: Id) -> bool {
        self.definition_as(type_id, Op::TypeInt).is_some_and(|integer| integer.operand(1) == Some(8))
    }

    /// A constant takes the type of its initial value. Where that differs from the declared type, it
    /// is a nameless struct of pieces: the members of all its bases, or the start and zeros of an array.
    pub(crate) fn is_pieces(&self, type_id: Id) -> bool {
        self.definition_as(type_id, Op::TypeStruct).is_some() && !self.is_named(type_id)
    }

    /// The optimiser folds a constant path to a count of bytes from `holder`, and the front end does
    /// so for a second base class. The path ends at the outermost member that starts there.
    pub(super) fn path_to_byte(&self, holder: Id, mut byte: u64, pointer: Id) -> Option<Path> {
        let mut current = self.pointee(holder)?;
        let mut path = Path::default();
        for _ in 0..limits::TRACE_STEPS {
            let layout = self.layout(current).filter(|layout| byte < layout.size)?;
            if let Some(element) = self.element_type(current) {
                (current, byte) = (element, byte.checked_rem(self.size_of(element)?)?);
                continue;
            }
            let Some(index) = layout.offsets.partition_point(|&start| start <= byte).checked_sub(1) else {
                break;
            };
            byte -= layout.offsets[index];
            let structure = current;
            current = self.member_type(structure, index as u32)?;
            let is_piece = self.is_pieces(structure);
            let member =
                Member::new(structure, index as u32).through(if is_piece { pointer } else { holder });
            if is_piece && self.debug_piece(member).is_none() {
                continue;
            }
            path.members.push(member);
            if byte == 0 {
                path.ends_at_member = true;
                break;
            }
        }
        Some(path)
    }
}
