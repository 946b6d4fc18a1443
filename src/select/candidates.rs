//! Everything that a variable's name can select, annotated or not.

use crate::annotation::table::Family;
use crate::annotation::{Annotations, LowerOptions};
use crate::module::Function;
use crate::module::decorations::Target;
use crate::parallel;
use crate::source::Module;
use crate::source::place::{Member, Place};
use crate::words::{Id, Instruction, grammar};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use spirv::Op;

/// A variable, a parameter or a struct member, with the targets that carry its annotations.
pub struct Candidate {
    pub name: Option<SmolStr>,
    pub place: Place,
    /// One for a variable. For a member, each access.
    pub targets: smallvec::SmallVec<[Target; 1]>,
}

impl Candidate {
    /// Whether a wildcard should pass it by.
    pub fn may_be_compiler_generated(&self, module: &Module) -> bool {
        matches!(self.place, Place::Variable(id) | Place::Parameter(id) if module.may_be_compiler_generated(id))
    }
}

pub fn all(annotations: &Annotations) -> Vec<Candidate> {
    let module = annotations.module;
    let mut all = parallel::flat_chunks(module.functions(), |run| {
        run.iter().flat_map(|function| variables(module, Some(function))).collect()
    });
    all.splice(..0, variables(module, None));
    all.extend(members(annotations));
    all
}

fn variables(module: &Module, function: Option<&Function>) -> Vec<Candidate> {
    let candidate = |id: Id, place| Candidate {
        name: module.variable_name(id),
        place,
        targets: smallvec::smallvec![id.into()],
    };
    let mut found: Vec<_> =
        module.variables_of(function).map(|id| candidate(id, Place::Variable(id))).collect();
    let parameters = function.into_iter().flat_map(|function| module.parameters(function));
    found.extend(
        parameters
            .map(|id| candidate(id, module.place(id.into())))
            .filter(|parameter| parameter.name.is_some()),
    );
    found
}

/// The access chains that end at a member, and the pointers loaded through them.
#[derive(Default)]
struct Accesses {
    chains: Vec<Target>,
    loads: Vec<Target>,
}

fn members(annotations: &Annotations) -> Vec<Candidate> {
    let module = annotations.module;
    if !module.each(&module.index.types).any(|definition| definition.is(Op::TypeStruct)) {
        return Vec::new();
    }
    let access = |pointer: Instruction| match module.place(pointer.id(1)?.into()) {
        Place::Member(member) => Some((member, pointer.id(1)?, pointer.is(Op::Load))),
        _ => None,
    };
    let in_code = parallel::chunks(module.functions(), |run| {
        let code = run.iter().flat_map(|function| module.body(function));
        let pointers = code.filter(|&instruction| match instruction.op() {
            None => false,
            Some(op) if grammar::is_cast(op) => opens_a_global(annotations, instruction).unwrap_or(false),
            Some(op) => op == Op::Load || grammar::is_chain(op),
        });
        pointers.filter_map(access).collect::<Vec<_>>()
    });
    let constants = module.each(&module.index.constant_expressions);
    let constants = constants.filter(|&constant| constant.id(1).is_some_and(|id| module.chain(id).is_some()));
    let mut members = FxHashMap::<Member, Accesses>::default();
    for (member, id, is_load) in in_code.into_iter().flatten().chain(constants.filter_map(access)) {
        let accesses = members.entry(member).or_default();
        if is_load { &mut accesses.loads } else { &mut accesses.chains }.push(id.into());
    }
    for name in module.each(&module.index.names).filter(|name| name.is(Op::MemberName)) {
        if let Some((structure, index)) = name.id(0).zip(name.operand(1))
            && module.member_type(structure, index).is_some()
        {
            members.entry(Member { structure, index, through: None }).or_default();
        }
    }
    let mut members: Vec<_> =
        members.into_iter().filter(|(member, _)| !module.is_closure(member.structure)).collect();
    members.sort_by_key(|(member, _)| (member.structure, member.index));
    parallel::map(&members, |(member, accesses)| candidate(annotations, *member, accesses))
}

/// Whether a cast is an access to the first member of a global: it is annotated as one, or it is
/// the step that gives the global that member's type.
fn opens_a_global(annotations: &Annotations, cast: Instruction) -> Option<bool> {
    let module = annotations.module;
    let (id, operand) = (cast.id(1)?, cast.id(2)?);
    let member = module.first_member_of_global(id)?;
    let is_annotated = |id: Id| !annotations.on(id.into()).decorations.is_empty();
    let is_first_step = Some(operand) == member.through
        || (module.definition(operand)?.id(2) == member.through && !is_annotated(operand));
    Some(is_annotated(id) || (is_first_step && module.pointee(id) == module.member_type(member.structure, 0)))
}

/// Puts new annotations where the compiler would: on each access, or for a reference on each
/// pointer loaded from it. Shaders annotate the member of the type itself.
fn candidate(annotations: &Annotations, member: Member, accesses: &Accesses) -> Candidate {
    let module = annotations.module;
    let info = module.member_info(member);
    let own = Target { id: member.structure, member: Some(member.index) };
    let describes_member = |&target: &Target| {
        let annotated = annotations.on(target);
        annotated
            .lower(LowerOptions::STORED)
            .iter()
            .any(|string| annotated.family(string) != Some(Family::LoadStore))
    };
    let on_type = describes_member(&own)
        || (module.stored_name(own).is_some() && !accesses.chains.iter().any(describes_member));
    let targets = if on_type {
        smallvec::smallvec![own]
    } else if info.is_reference || accesses.loads.iter().any(describes_member) {
        accesses.loads[..].into()
    } else {
        accesses.chains[..].into()
    };
    Candidate { name: info.name, place: Place::Member(member), targets }
}
