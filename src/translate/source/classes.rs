//! The class that the source declares an object with.
//!
//! Its SPIR-V type does not tell. A link gives all classes of one layout the same struct type, under
//! the name of the first: `std::array<int, 64>` and each `fpga_mem<int[64], …>` are then one.

use super::Module;
use super::debug::Node;
use super::member::Member;
use crate::limits;
use crate::translate::module::debug_sets::code;
use crate::translate::words::Id;
use spirv::Op;

/// The type itself, or for an array that of its elements.
fn without_arrays(declared: Node<'_>) -> Option<Node<'_>> {
    let types = std::iter::successors(Some(declared), |array| array.inner_type());
    types.take(limits::TRACE_STEPS).find(|node| node.code != code::ARRAY)
}

impl Module<'_> {
    /// The declared type of what `pointer` points at, without its array dimensions.
    pub(super) fn declared_pointee(&self, pointer: Id) -> Option<Node<'_>> {
        self.declared_pointee_within(pointer, limits::TRACE_STEPS)
    }

    fn declared_pointee_within(&self, pointer: Id, steps: usize) -> Option<Node<'_>> {
        let (pointer, steps) = (self.without_casts(pointer), steps.checked_sub(1)?);
        if let Some(load) = self.definition_as(pointer, Op::Load) {
            return without_arrays(self.declared_pointee_within(load.id(2)?, steps)?.inner_type()?);
        }
        let Some(chain) = self.chain(pointer) else {
            return without_arrays(self.declaration(pointer)?.declared_type()?);
        };
        self.declared_through(
            self.declared_pointee_within(chain.base, steps)?,
            &self.chain_path(pointer)?.members,
        )
    }

    /// The declared type that `members` lead to from `class`, without its array dimensions.
    pub(super) fn declared_through<'m>(&'m self, class: Node<'m>, members: &[Member]) -> Option<Node<'m>> {
        members.iter().try_fold(class, |class, member| {
            let bits = self.size_of(member.structure)?.checked_mul(8)?;
            let byte = self.layout(member.structure)?.offsets.get(member.index as usize)?;
            // A cast can have skipped the steps into first members.
            let firsts = std::iter::successors(Some(class), |outer| {
                without_arrays(outer.part_at(0)?.0.declared_type()?)
            });
            let class = firsts.take(limits::TRACE_STEPS).find(|class| class.class_bits() == Some(bits))?;
            without_arrays(class.part_at(byte.checked_mul(8)?)?.0.declared_type()?)
        })
    }
}
