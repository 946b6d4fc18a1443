//! The accesses to each struct member: the pointers that the compiler would annotate.

use super::candidates::{Candidate, Selected};
use crate::limits;
use crate::parallel;
use crate::translate::annotation::table::Family;
use crate::translate::annotation::{Annotations, LowerOptions};
use crate::translate::module::decorations::Target;
use crate::translate::source::Module;
use crate::translate::source::place::{Member, Place};
use crate::translate::words::{Id, Instruction, grammar};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

#[derive(Default)]
pub struct Members {
    pub candidates: Vec<Candidate>,
    /// What lambdas have captured, which the source cannot annotate.
    pub captured: Vec<Member>,
}

/// What one instruction tells.
enum Sighting {
    /// A pointer to a member.
    Pointer(Member, Pointer),
    /// A pointer loaded from a member.
    Load(Member, Id),
    /// An address that leads through a member, to something inside it.
    Passing(Member),
    /// An address in a global's pieces, which may be that of any member of this type.
    Unknown(Id),
}

#[derive(Clone, Copy)]
struct Pointer {
    id: Id,
    /// The first pointer to the member that this one is a cast of, or itself. They are one access.
    access: Id,
}

#[derive(Default)]
struct Accesses {
    pointers: Vec<Pointer>,
    loads: Vec<Target>,
    passings: usize,
}

pub fn find(annotations: &Annotations) -> Members {
    let module = annotations.module;
    if !module.each(&module.index.types).any(|definition| definition.is(Op::TypeStruct)) {
        return Members::default();
    }
    let mut members = FxHashMap::<(Member, Option<Id>), Accesses>::default();
    let mut unknown = FxHashMap::<Id, usize>::default();
    let key = |member: Member| (member, module.global_in_pieces(member));
    for sighting in sightings(annotations) {
        match sighting {
            Sighting::Pointer(member, pointer) => {
                members.entry(key(member)).or_default().pointers.push(pointer)
            }
            Sighting::Load(member, id) => members.entry(key(member)).or_default().loads.push(id.into()),
            Sighting::Passing(member) => members.entry(key(member)).or_default().passings += 1,
            Sighting::Unknown(type_id) => *unknown.entry(type_id).or_default() += 1,
        }
    }
    for name in module.each(&module.index.names).filter(|name| name.is(Op::MemberName)) {
        if let Some((structure, index)) = name.id(0).zip(name.operand(1))
            && module.member_type(structure, index).is_some()
        {
            members.entry(key(Member::new(structure, index))).or_default();
        }
    }
    let mut members: Vec<_> = members.into_iter().collect();
    members.sort_by_key(|&((member, global), _)| (member.key(), global));
    let (captured, members): (Vec<_>, Vec<_>) =
        members.into_iter().partition(|((member, _), _)| module.is_closure(member.structure));
    let candidates = parallel::map(&members, |((member, _), accesses)| {
        let mut candidate = candidate(annotations, *member, accesses);
        let own_type = module.member_type(member.structure, member.index);
        candidate.whole.folded_away += own_type.and_then(|own| unknown.get(&own)).unwrap_or(&0);
        candidate
    });
    Members { candidates, captured: captured.into_iter().map(|((member, _), _)| member).collect() }
}

fn sightings(annotations: &Annotations) -> Vec<Sighting> {
    let module = annotations.module;
    let in_code = parallel::chunks(module.functions(), |run| {
        let mut seen = Vec::new();
        for instruction in run.iter().flat_map(|function| module.body(function)) {
            look_at(module, instruction, &mut seen);
        }
        seen
    });
    let mut seen: Vec<_> = in_code.into_iter().flatten().collect();
    for constant in module.each(&module.index.constant_expressions) {
        look_at(module, constant, &mut seen);
    }
    // An annotation can show that a pointer is a member's where the code does not.
    for target in annotations.targets().into_iter().map(|annotated| annotated.target) {
        if target.member.is_none()
            && let Some(member) = module.member_of_cast(target.id)
        {
            seen.push(Sighting::Pointer(
                member,
                Pointer { id: target.id, access: first_pointer(module, target.id, member) },
            ));
        }
    }
    seen
}

fn look_at(module: &Module, instruction: Instruction, seen: &mut Vec<Sighting>) {
    let Some(((op, _), id)) = grammar::operation(instruction).zip(instruction.id(1)) else { return };
    let (passed, reached) = if grammar::is_chain(op) {
        let path = module.chain_path(id).unwrap_or_default();
        let last = if path.ends_at_member { path.members.last().copied() } else { None };
        if last.is_some_and(|last| module.is_base_address(id, last)) {
            return;
        }
        (path.members, module.folded_member(id).or(last))
    } else if grammar::is_cast(op) && module.folded_address(id).is_some() {
        seen.extend(module.type_in_unknown_pieces(id).map(Sighting::Unknown));
        let entered = module.members_entered(id);
        let reached = entered.last().and_then(|_| module.folded_member(id));
        (entered, reached)
    } else {
        if op == Op::Load
            && let Place::Member(member) = module.place(id.into())
            && module.folded_member(id).is_none()
        {
            seen.push(Sighting::Load(member, id));
        }
        return;
    };
    seen.extend(passed.into_iter().filter(|&member| Some(member) != reached).map(Sighting::Passing));
    if let Some(member) = reached {
        seen.push(Sighting::Pointer(member, Pointer { id, access: first_pointer(module, id, member) }));
    }
}

fn first_pointer(module: &Module, pointer: Id, member: Member) -> Id {
    let sources = std::iter::successors(Some(pointer), |&cast| module.cast_operand(cast));
    let is_to_member = |&source: &Id| {
        module.folded_member(source).or_else(|| Some(module.last_member(source)?.0)) == Some(member)
    };
    sources.take(limits::TRACE_STEPS).skip(1).filter(is_to_member).last().unwrap_or(pointer)
}

/// Puts new annotations where the compiler would: on each access, or for a reference on each
/// pointer loaded from it. Shaders annotate the member of the type itself.
fn candidate(annotations: &Annotations, member: Member, accesses: &Accesses) -> Candidate {
    let module = annotations.module;
    let info = module.member_info(member);
    let name = info.name.or_else(|| module.numbered_member(member));
    let own = Target { id: member.structure, member: Some(member.index) };
    let describes_member = |target: Target| {
        let annotated = annotations.on(target);
        let strings = annotated.lower(LowerOptions::STORED);
        strings.iter().any(|string| annotated.family(string) != Some(Family::LoadStore))
    };
    let annotated: Vec<_> =
        accesses.pointers.iter().filter(|pointer| describes_member(pointer.id.into())).collect();
    let place = Place::Member(member);
    let mut whole = if describes_member(own) || (module.stored_name(own).is_some() && annotated.is_empty()) {
        return Candidate { name, whole: Selected::new(place, [own]) };
    } else if info.is_reference || accesses.loads.iter().any(|&load| describes_member(load)) {
        Selected::new(place, accesses.loads.iter().copied())
    } else {
        // An access that has an annotation keeps it where it is.
        let taken: FxHashSet<_> = annotated.iter().flat_map(|pointer| [pointer.access, pointer.id]).collect();
        let is_taken = |pointer: &Pointer| {
            let sources = std::iter::successors(Some(pointer.access), |&cast| module.cast_operand(cast));
            sources.take(limits::TRACE_STEPS).any(|source| taken.contains(&source))
        };
        let free =
            accesses.pointers.iter().filter(|pointer| !is_taken(pointer)).map(|pointer| pointer.access);
        let mut ids: Vec<_> = annotated.iter().map(|pointer| pointer.id).chain(free).collect();
        ids.sort_unstable();
        ids.dedup();
        Selected::new(place, ids.into_iter().map(Target::from))
    };
    whole.folded_away = accesses.passings;
    Candidate { name, whole }
}
