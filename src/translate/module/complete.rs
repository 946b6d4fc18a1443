//! Refuses a module that was cut between two instructions, or whose groups cannot be expanded.

use super::Indexed;
use crate::error::{Result, error};
use crate::parallel;
use crate::translate::words::{Id, Instruction, header};
use spirv::{Decoration, Op};

impl Indexed<'_> {
    pub(super) fn check_complete(&self, base: usize) -> Result<()> {
        let version = self.header(header::VERSION);
        if version >> 16 != 1 {
            let byte = base + header::VERSION * 4;
            return Err(error!(
                Malformed,
                "byte {byte}: the version word is {version:#010x}, which is not SPIR-V 1.x"
            )
            .with_offset(byte));
        }
        if self.index.memory_model.is_none() {
            return Err(error!(Malformed, "the module is cut short or damaged: it has no OpMemoryModel"));
        }
        let defined = |user: Instruction, id: Id, role: &str| match self.index.definitions.get(id) {
            Some(_) => Ok(()),
            None => Err(error!(
                Malformed,
                "the module is cut short or damaged: {role} {id}, used at byte {}, is never defined",
                base + user.at.bytes()
            )
            .with_offset(base + user.at.bytes())),
        };
        let index = &self.index;
        let uses = [
            (&index.entry_points, 1, "the entry point"),
            (&index.conditional_entry_points, 2, "the entry point"),
            (&index.calls, 2, "the called function"),
            (&index.function_pointers, 2, "the function"),
            (&index.names, 0, "the named id"),
            (&index.types, 0, "the pointer type"),
        ];
        let check_uses = || {
            for (users, operand, role) in uses {
                for user in self.each(users) {
                    user.id(operand).map_or(Ok(()), |id| defined(user, id, role))?;
                }
            }
            Ok(())
        };
        let (uses, decorations) =
            parallel::join(self.stored.len(), check_uses, || self.check_decorations(defined, base));
        uses.and(decorations)
    }

    fn check_decorations(
        &self,
        defined: impl Fn(Instruction, Id, &str) -> Result<()>,
        base: usize,
    ) -> Result<()> {
        let index = &self.index;
        for user in self.each(&index.decorations) {
            if !is_on_arithmetic(user) {
                user.id(0).map_or(Ok(()), |id| defined(user, id, "the annotated id"))?;
            }
            for (_, target) in super::decorations::group_targets(user) {
                defined(user, target.id, "the annotated id")?;
                if self.definition_as(target.id, Op::DecorationGroup).is_some() {
                    let byte = base + user.at.bytes();
                    return Err(error!(
                        Malformed,
                        "byte {byte}: a decoration group is applied to the group {}", target.id
                    )
                    .with_offset(byte));
                }
            }
        }
        if let Some(group) =
            index.groups.iter().find(|&&group| self.definition_as(group, Op::DecorationGroup).is_none())
        {
            return Err(error!(
                Malformed,
                "the module is damaged: {group} is both a decoration group and something else"
            ));
        }
        if index.groups.is_empty() { Ok(()) } else { self.check_group_expansion() }
    }
}

/// icpx can leave such a decoration behind when it drops the instruction.
fn is_on_arithmetic(decoration: Instruction) -> bool {
    use Decoration::{FPFastMathMode, FPRoundingMode, NoSignedWrap, NoUnsignedWrap, SaturatedConversion};
    let kinds = [SaturatedConversion, FPRoundingMode, FPFastMathMode, NoSignedWrap, NoUnsignedWrap];
    decoration.is(Op::Decorate) && kinds.iter().any(|&kind| decoration.operand(1) == Some(kind as u32))
}
