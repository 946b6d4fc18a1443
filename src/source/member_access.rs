//! Which struct member an access chain leads to.

use super::Module;
use super::place::Member;
use crate::limits;
use crate::module::chains::Chain;
use crate::words::{Id, numbers};
use spirv::{Op, StorageClass};

impl Module<'_> {
    /// The member that an access chain enters last, and whether the chain ends there.
    pub(crate) fn last_member(&self, chain: Id) -> Option<(Member, bool)> {
        let Chain { base, base_type, element, indexes } = self.chain(chain)?;
        let mut current = base_type?;
        if indexes.is_empty() {
            self.definition_as(current, Op::TypeInt).filter(|integer| integer.operand(1) == Some(8))?;
            return self.member_at_byte(self.without_casts(base), self.constant(element?)?);
        }
        let mut last = None;
        for index in numbers(indexes).take(limits::TRACE_STEPS) {
            if let Some(element) = self.element_type(current) {
                last = last.map(|(member, _)| (member, false));
                current = element;
            } else {
                let (structure, index) = (current, self.constant(Id(index))?.try_into().ok()?);
                current = self.member_type(structure, index)?;
                last = Some((Member { structure, index, through: Some(base) }, true));
            }
        }
        last
    }

    /// The front end folds the path to a global's first member away, so a cast in a function stands
    /// for that member. What is said of the global itself is always on the variable.
    pub(crate) fn first_member_of_global(&self, cast: Id) -> Option<Member> {
        let global = self.without_casts(cast);
        let variable = self.variable(global).filter(|_| global != cast)?;
        let is_local = matches!(
            variable.operand(2).and_then(StorageClass::from_u32)?,
            StorageClass::Function | StorageClass::Private | StorageClass::Workgroup
        );
        if is_local || self.function_of(cast).is_none() {
            return None;
        }
        // A wrapper has one member. Past any other struct, more than one member could be meant.
        let mut structs = self
            .leading_types(self.pointee(global)?)
            .filter_map(|t| self.definition_as(t, Op::TypeStruct))
            .peekable();
        while let Some(definition) = structs.next() {
            let structure =
                definition.id(0).filter(|&id| self.stored_name(id).is_some() && !self.is_union(id))?;
            if structs.peek().is_none() {
                return Some(Member { structure, index: 0, through: Some(global) });
            } else if definition.tail(1).len() > 1 {
                break;
            }
        }
        None
    }

    /// The optimiser folds a constant path into a global to a count of bytes. Of the members that
    /// start there this gives the outermost, as an optimised chain does.
    fn member_at_byte(&self, pointer: Id, mut byte: u64) -> Option<(Member, bool)> {
        let mut current = self.pointee(pointer)?;
        let mut last = None;
        for _ in 0..limits::TRACE_STEPS {
            let layout = self.layout(current).filter(|layout| byte < layout.size)?;
            if let Some(element) = self.element_type(current) {
                (current, byte) = (element, byte.checked_rem(self.size_of(element)?)?);
                continue;
            }
            // A struct without a name is only the pieces of an initial value.
            let index = layout.offsets.partition_point(|&start| start <= byte).checked_sub(1);
            let Some(index) = index.filter(|_| self.stored_name(current).is_some()) else { break };
            let member = Member { structure: current, index: index as u32, through: Some(pointer) };
            byte -= layout.offsets[index];
            if byte == 0 {
                return Some((member, true));
            }
            (current, last) = (self.member_type(current, member.index)?, Some((member, false)));
        }
        last
    }
}
