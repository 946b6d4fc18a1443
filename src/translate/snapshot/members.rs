//! The lines for struct members. The compiler annotates each access, but how many there are is a
//! matter of the code. So accesses are counted only where they disagree.

use super::annotations::spelled;
use super::scopes::{NO_NAME, StableName};
use super::sections::{Line, Rank, Subject};
use crate::translate::diff::meaning::Meaning;
use crate::translate::module::decorations::Target;
use crate::translate::source::Module;
use crate::translate::source::place::Member;
use crate::translate::words::{Id, grammar};
use rustc_hash::FxHashMap;
use spirv::Op;

#[derive(Default)]
pub struct Members {
    /// Unrelated constants can share the type of their pieces, so those go by their global too.
    accesses: FxHashMap<(Member, Option<Id>), Accesses>,
}

#[derive(Default)]
struct Accesses {
    annotated: FxHashMap<Target, Meaning>,
    bare: usize,
    /// Whether it is annotated on the pointers that are loaded from it.
    is_reference: bool,
    /// Whether it is annotated in its type, as in a shader, which serves all accesses.
    is_on_type: bool,
}

impl Members {
    pub fn add(&mut self, module: &Module, member: Member, target: Target, meaning: Meaning) {
        let global = module.global_in_pieces(member);
        let accesses = self.accesses.entry((member, global)).or_default();
        // Casts of one constant can stand for different accesses.
        let is_own_access = target.member.is_some() || module.folded_member(target.id).is_some();
        let access = if is_own_access { target } else { module.without_casts(target.id).into() };
        accesses.is_on_type |= target.member.is_some();
        accesses.is_reference |= module.definition_as(access.id, Op::Load).is_some();
        let known = accesses.annotated.entry(access).or_default();
        *known = std::mem::take(known).union(meaning);
    }

    pub fn add_lines(mut self, module: &Module, lines: &mut Vec<Line>) {
        self.count_bare_accesses(module);
        for ((member, _), accesses) in &self.accesses {
            let name = name_of(module, *member);
            let total = accesses.annotated.len() + accesses.bare;
            let mut counts = FxHashMap::<&Meaning, usize>::default();
            accesses.annotated.values().for_each(|meaning| *counts.entry(meaning).or_default() += 1);
            for (meaning, count) in counts {
                let mut says = spelled(meaning);
                if count < total {
                    says += &format!(" on {count} of {total} accesses");
                }
                lines.push(Line {
                    subject: Subject::Member,
                    name: name.clone(),
                    rank: Rank::Unordered,
                    says,
                });
            }
        }
    }

    /// A tool that drops the annotations of one access is what a snapshot is there to catch.
    fn count_bare_accesses(&mut self, module: &Module) {
        if self.accesses.values().all(|accesses| accesses.is_on_type) {
            return;
        }
        let has_references = self.accesses.values().any(|accesses| accesses.is_reference);
        for instruction in module.functions().iter().flat_map(|function| module.body(function)) {
            let step = match instruction.op() {
                Some(Op::Load) if has_references => instruction.id(2).map(|it| module.without_casts(it)),
                Some(op) if grammar::is_chain(op) => instruction.id(1),
                _ => continue,
            };
            // A step by bytes may be that of a `memcpy` of the whole struct.
            let step = step.filter(|&step| module.chain(step).is_some_and(|chain| !chain.indexes.is_empty()));
            if let Some((member, true)) = step.and_then(|step| module.last_member(step))
                && let Some(accesses) = self.accesses.get_mut(&(member, None))
                && !accesses.is_on_type
                && accesses.is_reference == instruction.is(Op::Load)
                && instruction.id(1).is_some_and(|id| !accesses.annotated.contains_key(&id.into()))
            {
                accesses.bare += 1;
            }
        }
    }
}

fn name_of(module: &Module, member: Member) -> String {
    let (info, index) = (module.member_info(member), member.index);
    let is_declared = info.location.is_some()
        || module.stored_name(Target { id: member.structure, member: Some(index) }).is_some();
    let name = match info.name {
        // It is named after an access, whose number any code before it changes: `rows17`.
        Some(name) if !is_declared && name.ends_with(|c: char| c.is_ascii_digit()) => {
            format!("{}.{index}", name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
        }
        Some(name) => name.into(),
        None => format!("{}.{index}", module.type_name(member.structure).as_deref().unwrap_or(NO_NAME)),
    };
    StableName::of(&name).text
}
